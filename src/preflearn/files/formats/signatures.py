"""Telling a study from a table by its first bytes, with no heavy import."""

import os
from pathlib import Path

SQLITE = b"SQLite format 3\0"


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is an SQLite file, as a study is. A pipe is left unread."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as stream:
            return stream.read(len(SQLITE)) == SQLITE
    except OSError:
        return False
