"""What every table of results offers: it prints, shows in a notebook, and becomes a data frame."""

import html
from abc import ABC, abstractmethod
from typing import Any

from preflearn.support.arrays import Floats
from preflearn.support.text import printable
from preflearn.support.text_table import TextTable, number

_ROWS_SHOWN = 60


class ResultTable(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    def to_pandas(self) -> Any:
        """Give the table as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def to_polars(self) -> Any:
        """Give the table as a Polars frame."""
        import polars as pl

        return pl.DataFrame({key: column.tolist() for key, column in self._columns().items()})

    def __repr__(self) -> str:
        return "\n".join([str(self._text(_ROWS_SHOWN)), *map(printable, self._under())])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._under())
        return self._text(_ROWS_SHOWN).to_html() + notes

    @abstractmethod
    def _columns(self) -> dict[str, Any]:
        """Give the arrays, by the names of the frame's columns."""

    @abstractmethod
    def _text(self, most: int | None) -> TextTable:
        """Lay out the first `most` rows for a reader."""

    def _footnotes(self) -> tuple[str, ...]:
        return ()

    def _under(self) -> list[str]:
        hidden = len(self) - _ROWS_SHOWN
        more = [f"... and {hidden:,} more; to_pandas() has them all."] if hidden > 0 else []
        return [*more, *self._footnotes()]


def columns_of(table: ResultTable) -> dict[str, Any]:
    return table._columns()


def text_of(table: ResultTable, most: int | None = None) -> TextTable:
    return table._text(most)


def intervals(low: Floats, high: Floats, digits: int = 3) -> list[str]:
    return [f"{number(a, digits)} to {number(b, digits)}" for a, b in zip(low, high, strict=True)]
