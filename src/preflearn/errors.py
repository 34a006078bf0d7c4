"""The library's one error and one warning."""

import os
import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class PreferenceDataError(ValueError):
    """The data, or an option given with it, cannot be used. The message names the cause."""


class PreferenceWarning(UserWarning):
    """The data can be used, but something about it or about the fit is doubtful."""


class RowError(PreferenceDataError):
    """Bad data in one row. A reader catches it to name the file's line in place of the row."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"Row {self.row} (counting from 0): {self.cause}"


def warn(message: str) -> None:
    """Give a `PreferenceWarning` that points at the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, PreferenceWarning, stacklevel=level)
