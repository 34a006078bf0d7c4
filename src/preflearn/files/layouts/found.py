"""What a layout is, and what it finds in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from preflearn.files.cells import Cells
from preflearn.files.table import Table
from preflearn.files.words import brief
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import printable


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
    def of_orders(
        cls, orders: Sequence[Sequence[Sequence[str]]], items: Sequence[str] = ()
    ) -> "Rankings":
        """Take an order for each row: its places from the best, each a list of tied names."""
        entries = [
            (row, place, name)
            for row, order in enumerate(orders)
            for place, names in enumerate(order, start=1)
            for name in names
        ]
        return cls(
            np.array([row for row, _, _ in entries], dtype=np.intp),
            Cells.of(name for _, _, name in entries),
            np.array([place for _, place, _ in entries], dtype=float),
            np.arange(len(orders)),
            items,
        )


class Layout(Protocol):
    """A settled reading of a table's columns. It holds names only, so it suits any like table."""

    @property
    def used(self) -> tuple[str, ...]:
        """The columns that hold the preferences."""

    @property
    def summary(self) -> str:
        """The reading in a few words."""

    def read(self, table: Table) -> Pairs | Rankings: ...


def shown(names: Sequence[str]) -> str:
    """Columns for a note: `left, right, winner`, or the ends of a long run."""
    short = [printable(brief(name)) for name in names]
    if len(short) <= 5:
        return ", ".join(short)
    return f"{len(short):,} columns, {short[0]} to {short[-1]}"


def answered_pairs(table: Table, sides: tuple[str, str], outcome: Floats, ordered: bool) -> Pairs:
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
