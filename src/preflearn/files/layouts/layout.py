"""What a layout is, and what it finds in a table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from preflearn.data.ranges import join_ranges
from preflearn.files.tables.cells import Cells
from preflearn.files.tables.table import Table
from preflearn.files.tables.words import WEIGHT, Words
from preflearn.support.arrays import Floats, Ints

#: The places of a ranking from the best, each a list of tied names.
Order = list[list[str]]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Comparisons by name. `row` is the table's row for each, and `count` how often it was made.

    `items` holds any names that the layout lists, whether or not they were compared.
    """

    first: Cells
    second: Cells
    outcome: Floats
    row: Ints
    ordered: bool
    count: Floats | None = None
    items: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Rankings:
    """Rankings by name: an entry for each ranked item, where a lower `place` is better.

    `row` is the table's row for each ranking, and `items` is as in `Pairs`.
    """

    ranking: Ints
    item: Cells
    place: Floats
    row: Ints
    items: Sequence[str] = ()

    @classmethod
    def of_orders(cls, orders: Sequence[Order], codes: Ints, items: Sequence[str]) -> "Rankings":
        """Give row `i` the order `orders[codes[i]]`."""
        entries = [
            (at, place, name)
            for at, order in enumerate(orders)
            for place, names in enumerate(order, start=1)
            for name in names
        ]
        sizes = np.bincount([at for at, _, _ in entries], minlength=len(orders))
        ranking, entry = join_ranges((np.cumsum(sizes) - sizes)[codes], sizes[codes])
        item = Cells.of(name for _, _, name in entries).take(entry)
        places = np.array([place for _, place, _ in entries], dtype=float)
        return cls(ranking, item, places[entry], np.arange(len(codes)), items)


@dataclass(frozen=True)
class Layout(ABC):
    """A settled reading of the columns in `used`. It holds names only, so suits any like table."""

    used: tuple[str, ...]

    #: Whether one answer takes several rows, so that a file cannot be read in batches.
    spans_rows: ClassVar[bool] = False
    #: Whether each row is a judge, unless a column names the judges.
    row_is_judge: ClassVar[bool] = False
    takes_outcome_codes: ClassVar[bool] = False
    #: The headers under which a column beside this layout says how often its row counts.
    weight_words: ClassVar[Words] = WEIGHT

    @property
    @abstractmethod
    def summary(self) -> str:
        """The reading in a few words."""

    @abstractmethod
    def read(self, table: Table) -> Pairs | Rankings: ...


def answered_pairs(table: Table, sides: Sequence[str], outcome: Floats, ordered: bool) -> Pairs:
    """A comparison for each row of two item columns. A row whose outcome is NaN is left out."""
    first, second = (table[name].cells for name in sides)
    unanswered = np.isnan(outcome)
    for name in (name for name in sides if "" in table[name].cells.texts):
        rule = "a comparison needs two items. Fill the cell, or remove the row."
        table.refuse(table[name].cells.blank & ~unanswered, table[name], rule)
    if not unanswered.any():
        return Pairs(first, second, outcome, np.arange(len(table)), ordered)
    table.note_left_out(np.flatnonzero(unanswered), "unanswered row", "with no outcome")
    rows = np.flatnonzero(~unanswered)
    return Pairs(first.take(rows), second.take(rows), outcome[rows], rows, ordered)
