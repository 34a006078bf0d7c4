"""Comparisons that lie in parts, and need never be all in memory at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from preflearn.data.comparisons import Comparisons, assemble
from preflearn.data.items import ItemTable
from preflearn.data.merging import Key, merged
from preflearn.data.rows import Coded, Rows
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Names, blocks
from preflearn.support.memory import check_memory
from preflearn.support.progress import Progress
from preflearn.support.shards import Shards

#: Up to this many rows, or possible pairs, the parts' tallies are summed and fitted in memory.
MOST_TALLIED = 1_000_000
#: The same, for a fit that cannot do without every pair.
MOST_GATHERED = 5_000_000
#: Rows are worked on this many at a time, so that the temporary arrays stay in the cache.
_CHUNK = 2**16


@dataclass(frozen=True, eq=False)
class Part:
    """Rows that point into `items`, or once that is `None`, into the table of all the items.

    `number` is the part's place among the parts.
    """

    number: int
    rows: Rows
    items: Names | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __sizeof__(self) -> int:
        sizes = [0 if self.items is None else 64 * len(self.items)]
        self.rows.map(lambda column: sizes.append(column.nbytes))
        coded = (self.rows.judge, self.rows.group, self.rows.subset)
        return sum(sizes) + sum(64 * len(column.names) for column in coded if column)

    @classmethod
    def joined(cls, number: int, parts: Sequence[Self]) -> Self:
        """Put parts end to end. Equal names are one item."""
        rows = Rows.joined([part.rows for part in parts])
        named = [(part.items, part.rows) for part in parts if part.items is not None]
        if not named:
            return cls(number, rows)
        first = Coded.joined([Coded(items, own.first) for items, own in named])
        second = Coded.joined([Coded(items, own.second) for items, own in named])
        return cls(number, replace(rows, first=first.values, second=second.values), first.names)

    def narrowed(self) -> Self:
        """Hold each column in the smallest type that keeps its values: about 10 bytes a row."""
        return replace(self, rows=self.rows.map(_narrow))

    def chunks(self, n_items: int) -> Iterator[Rows]:
        """Give the rows in their usual types, few at a time but enough to outweigh the items."""
        for at in blocks(len(self), max(_CHUNK, n_items)):
            yield _widened(self.rows.take(at))


@dataclass(frozen=True, eq=False)
class OpenParts:
    """The table of all items, and the parts: each a `Part` that points into that table.

    The flags say what the rows have: judges, groups or rankings (`dependent`), covariates
    (`controlled`), subsets, and survey weights.
    """

    table: ItemTable
    parts: Shards
    n_rows: int
    dependent: bool
    controlled: bool = False
    in_subsets: bool = False
    surveyed: bool = False

    @property
    def needs_every_row(self) -> bool:
        """Whether no tally can stand for the rows, or they are few enough to hold anyway."""
        return self.in_subsets or self.surveyed or (self.dependent and self.n_rows <= MOST_TALLIED)

    def gathered(self) -> Comparisons:
        """Bring every row into this process."""
        what = f"Holding all {self.n_rows:,} comparisons"
        check_memory(120 * self.n_rows, what, "Only ranking can work on them part by part.")
        pieces = [part.rows for part in self.parts.gather(_itself) if len(part)]
        return assemble(self.table, _widened(Rows.joined(pieces)))

    def sampled(self, most: int) -> tuple[Rows, float]:
        """Return about `most` rows, drawn at random, and their share of all."""
        share = min(most / max(self.n_rows, 1), 1.0)
        pieces = [rows for rows in self.parts.gather(_sampled, share) if len(rows)]
        return _widened(Rows.joined(pieces)), share

    def tallied(self, *, needed_for: str | None = None) -> Rows | None:
        """Return merged rows with the same likelihood, or `None` if they would be too many.

        If the fit cannot go on without them, `needed_for` names what needs them.
        """
        size = len(self.table)
        bound = self.n_rows if self.controlled else min(self.n_rows, size * (size - 1) // 2)
        if bound > (MOST_GATHERED if needed_for else MOST_TALLIED):
            if needed_for is None:
                return None
            raise PreferenceDataError(
                f"These parts may hold {bound:,} distinct pairs, which is too many for "
                f"{needed_for}. Use a sparse model with Laplace inference."
            )
        return _summed(self.parts.gather(_tally, size), size)


class ComparisonParts(ABC):
    """Comparisons in parts. A model fits on them by summing a small statistic of each part."""

    @abstractmethod
    def opened(self, progress: Progress) -> AbstractContextManager[OpenParts]:
        """Read every part once, where it will be used, and keep it there until exit."""


def refuse_outcomes(y: Any, sample_weight: Any) -> None:
    if y is not None:
        raise PreferenceDataError("y cannot replace the outcomes of comparisons in parts.")
    if sample_weight is not None:
        raise PreferenceDataError(
            "Comparisons in parts take no sample_weight. Give their files a column of weights."
        )


def _tally(part: Part, size: int) -> Rows | None:
    return _summed(part.chunks(size), size) if len(part) else None


def _summed(pieces: Iterator[Rows | None], size: int) -> Rows:
    """Merge rows as they arrive, often enough that memory follows the distinct ones."""
    by: tuple[Key, ...] = ("ordered", "covariates")
    held: list[Rows] = []
    n_new = 0
    for rows in filter(None, pieces):
        held.append(rows)
        if (n_new := n_new + len(rows)) > max(len(held[0]), 16 * _CHUNK):
            held, n_new = [merged(Rows.joined(held), size, *by)], 0
    return merged(Rows.joined(held), size, *by)


def _sampled(part: Part, share: float) -> Rows:
    if share == 1:
        return part.rows
    return part.rows.take(np.random.default_rng(part.number).random(len(part)) < share)


def _itself(part: Part) -> Part:
    return part


def _narrow(column: Any) -> Any:
    if column.dtype.kind in "iu":
        return column.astype(np.min_scalar_type(int(column.max(initial=0))))
    if column.dtype.kind == "f" and (largest := np.abs(column).max(initial=0)) < 1e30:
        for kind in (np.int8, np.float32)[int(largest > 127) :]:
            if ((narrow := column.astype(kind)) == column).all():
                return narrow
    return column


def _widened(rows: Rows) -> Rows:
    def usual(column: Any) -> Any:
        if column.dtype in (np.int8, np.float32):
            return column.astype(np.float64)
        return column.astype(np.intp) if column.dtype.kind == "u" else column

    return rows.map(usual)
