"""Comparisons that lie in parts, and need never be all in memory at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from preflearn.data.comparisons import Comparisons, Rows
from preflearn.data.items import ItemTable
from preflearn.data.names import factorize, number_keys
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints, Names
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
    judges: Names | None = None
    groups: Names | None = None

    def __len__(self) -> int:
        return len(self.rows.first)

    def __sizeof__(self) -> int:
        names = (self.items, self.judges, self.groups)
        arrays = sum(column.nbytes for column in _columns(self.rows) if column is not None)
        return arrays + sum(64 * len(each) for each in names if each is not None)

    @classmethod
    def joined(cls, number: int, parts: Sequence[Self]) -> Self:
        """Put parts end to end. Equal names are one item, judge or group; rankings stay apart."""
        rows = [part.rows for part in parts]
        first, second = [r.first for r in rows], [r.second for r in rows]
        items = None
        if parts[0].items is not None:
            items, (first, second) = _renamed([part.items for part in parts], first, second)
        judges, (judge,) = _renamed([part.judges for part in parts], [r.judge for r in rows])
        groups, (group,) = _renamed([part.groups for part in parts], [r.group for r in rows])
        ranking, start = [], 0
        for column in (r.ranking for r in rows if r.ranking is not None):
            ranking.append(column.astype(np.int64) + start)
            start = int(ranking[-1].max()) + 1
        kept = ([getattr(r, name) for r in rows] for name in ("outcome", "weight", "ordered"))
        every: list[Any] = [
            np.concatenate(column) if column else None
            for column in (first, second, *kept, judge, group, ranking)
        ]
        return cls(number, Rows(*every), items, judges, groups)

    def narrowed(self) -> Self:
        """Hold each column in the smallest type that keeps its values: about 10 bytes a row."""
        narrow: list[Any] = [None if c is None else _narrow(c) for c in _columns(self.rows)]
        return replace(self, rows=Rows(*narrow))

    def chunks(self, n_items: int) -> Iterator[Rows]:
        """Give the rows in their usual types, few at a time but enough to outweigh the items."""
        size = max(_CHUNK, n_items)
        for start in range(0, len(self), size):
            yield _widened(self.rows.take(slice(start, start + size)))


@dataclass(frozen=True, eq=False)
class OpenParts:
    """The table of all items, and the parts: each a `Part` that points into that table.

    `dependent` says whether the rows belong to groups or rankings.
    """

    table: ItemTable
    parts: Shards
    n_rows: int
    dependent: bool

    def gathered(self) -> Comparisons:
        """Bring every row into this process."""
        what = f"Holding all {self.n_rows:,} comparisons"
        check_memory(120 * self.n_rows, what, "Only ranking can work on them part by part.")
        whole = Part.joined(0, [part for part in self.parts.gather(_itself) if len(part)])
        rows = _widened(whole.rows)
        judges, judge = _in_usual_order(whole.judges, rows.judge)
        groups, group = _in_usual_order(whole.groups, rows.group)
        return Comparisons._build(
            self.table, replace(rows, judge=judge, group=group), judges, groups
        )

    def in_memory(self, *, needed_for: str | None = None) -> Comparisons | None:
        """Give comparisons with the same likelihood, or `None` if they would be too many.

        If the fit cannot go on without them, `needed_for` names what needs them.
        """
        if self.dependent:
            if self.n_rows > MOST_GATHERED:
                raise PreferenceDataError(
                    f"Intervals for groups or rankings need the comparisons in memory, and these "
                    f"parts hold {self.n_rows:,}, where the limit is {MOST_GATHERED:,}. Leave out "
                    "the group, or read them whole with read_comparisons."
                )
            return self.gathered()
        size = len(self.table)
        bound = min(self.n_rows, size * (size - 1) // 2)
        if bound > (MOST_GATHERED if needed_for else MOST_TALLIED):
            if needed_for is None:
                return None
            raise PreferenceDataError(
                f"These parts may hold {bound:,} distinct pairs, which is too many for "
                f"{needed_for}. Use a sparse model with Laplace inference."
            )
        keys, weight = _summed(self.parts.gather(_tally, size))
        rest, kind = np.divmod(keys, 3)
        first, second = np.divmod(rest // 2, size)
        rows = Rows(first, second, kind / 2, weight, rest % 2 == 1)
        return Comparisons._build(self.table, rows)


class ComparisonParts(ABC):
    """Comparisons in parts. A model fits on them by summing a small statistic of each part."""

    @abstractmethod
    def opened(self, progress: Progress) -> AbstractContextManager[OpenParts]:
        """Read every part once, where it will be used, and keep it there until exit."""


def refuse_outcomes(y: Any) -> None:
    if y is not None:
        raise PreferenceDataError("y cannot replace the outcomes of comparisons in parts.")


def _tally(part: Part, size: int) -> tuple[Ints, Floats]:
    """Give the weight of the losses, ties and wins of each pair, as shown."""

    def of_chunk(rows: Rows) -> tuple[Ints, Floats]:
        keys = 3 * (2 * (rows.first.astype(np.int64) * size + rows.second) + rows.ordered)
        if not (soft := 2 * rows.outcome % 1 > 0).any():
            return keys + (2 * rows.outcome).astype(np.int64), rows.weight
        # A soft vote is part of a win and part of a loss.
        kind = np.where(soft, 2, 2 * rows.outcome).astype(np.int64)
        won, lost = np.where(soft, rows.outcome, 1), 1 - rows.outcome[soft]
        weights = [rows.weight * won, rows.weight[soft] * lost]
        return np.concatenate([keys + kind, keys[soft]]), np.concatenate(weights)

    return _summed(map(of_chunk, part.chunks(size)))


def _summed(tallies: Iterator[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Add weights of equal keys, merging often enough that memory follows the distinct keys."""

    def merge(held: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
        keys, weights = map(np.concatenate, zip(*held, strict=True))
        distinct, position = number_keys(keys)
        return distinct, np.bincount(position, weights, len(distinct)).astype(np.float64)

    held: list[tuple[Ints, Floats]] = [(np.empty(0, np.int64), np.empty(0))]
    n_new = 0
    for tally in tallies:
        held.append(tally)
        if (n_new := n_new + len(tally[0])) > max(len(held[0][0]), 16 * _CHUNK):
            held, n_new = [merge(held)], 0
    return merge(held)


def _itself(part: Part) -> Part:
    return part


def _columns(rows: Rows) -> list[Any]:
    return [getattr(rows, field.name) for field in fields(rows)]


def _renamed(names: list[Any], *columns: list[Any]) -> tuple[Names | None, list[list[Ints]]]:
    """Point each part's columns, which use that part's names, into the names of all parts."""
    if all(own is None for own in names):
        return None, [[] for _ in columns]
    texts = [list(map(str, own.tolist())) for own in names]
    every = sorted(set().union(*texts))
    position_of = {name: position for position, name in enumerate(every)}
    kind = np.min_scalar_type(len(every))
    places = [np.fromiter(map(position_of.__getitem__, own), kind, len(own)) for own in texts]
    return np.array(every, dtype=object), [
        [place[codes] for place, codes in zip(places, column, strict=True)] for column in columns
    ]


def _in_usual_order(names: Names | None, codes: Ints | None) -> tuple[Names | None, Ints | None]:
    if names is None:
        return None, None
    ordered, position = factorize(names, "a name")
    return ordered, position[codes]


def _narrow(column: Any) -> Any:
    if column.dtype.kind in "iu":
        return column.astype(np.min_scalar_type(int(column.max(initial=0))))
    if column.dtype.kind == "f" and column.max(initial=0) < 1e30:
        if column.max(initial=0) < 256 and ((whole := column.astype(np.uint8)) == column).all():
            return whole
        if ((single := column.astype(np.float32)) == column).all():
            return single
    return column


def _widened(rows: Rows) -> Rows:
    first, second, outcome, weight, ordered, *labels = _columns(rows)
    return Rows(
        first.astype(np.intp),
        second.astype(np.intp),
        outcome.astype(np.float64),
        weight.astype(np.float64),
        ordered,
        *(None if column is None else column.astype(np.intp) for column in labels),
    )
