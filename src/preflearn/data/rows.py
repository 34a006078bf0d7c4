"""Comparisons as columns of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from preflearn.data.names import factorize, number_keys
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.stored import stored


@stored("coded-column")
@dataclass(frozen=True, eq=False)
class Coded:
    """A column of names, as the distinct `names` and each row's position among them."""

    names: Names
    values: Ints

    @classmethod
    def of(cls, column: Any, what: str) -> Self:
        return cls(*factorize(column, what))

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        """Put columns end to end. Equal names are one name."""
        if all(column.names is columns[0].names for column in columns):
            return cls(columns[0].names, np.concatenate([column.values for column in columns]))
        every = cls.of([name for column in columns for name in column.names.tolist()], "a name")
        position = every.values.astype(np.min_scalar_type(len(every.names)))
        places = np.split(position, np.cumsum([len(column.names) for column in columns]))
        values = [place[column.values] for place, column in zip(places, columns, strict=False)]
        return cls(every.names, np.concatenate(values))

    def spelled(self) -> Names:
        return self.names[self.values]

    def used(self) -> Self:
        """Drop the names that no row has."""
        present, values = number_keys(self.values)
        return type(self)(self.names[present], values)


@stored("covariates")
@dataclass(frozen=True, eq=False)
class Covariates:
    """Named columns of `values`: for each comparison, the first item's less the second's."""

    names: tuple[str, ...]
    values: Floats

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        return cls(columns[0].names, np.concatenate([column.values for column in columns]))


@stored("rows")
@dataclass(frozen=True, eq=False)
class Rows:
    """The columns of `Comparisons`, an entry a comparison, with each item as its position.

    `ranking` numbers the ranking that a pair came from. `tied` is how much of a merged row's weight
    was ties, which its mean outcome no longer shows. `survey_weight` is as given, and not scaled.
    Where sides are teams, `mates` has their further players, in the form of `ends`. A `margin` is
    NaN where only the outcome is known. `leads` marks the pairs of each ranking's sole winner.
    """

    first: Ints
    second: Ints
    outcome: Floats
    weight: Floats
    ordered: Bools
    judge: Coded | None = None
    group: Coded | None = None
    ranking: Ints | None = None
    covariates: Covariates | None = None
    subset: Coded | None = None
    time: Any = None
    tied: Floats | None = None
    survey_weight: Floats | None = None
    mates: Ints | None = None
    margin: Floats | None = None
    leads: Bools | None = None

    def __len__(self) -> int:
        return len(self.first)

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """Put rows end to end, with the columns that all of them have. Rankings stay apart."""
        columns: dict[str, Any] = {}
        for name in (field.name for field in fields(cls)):
            parts = [getattr(rows, name) for rows in pieces]
            if name == "tied" and any(part is not None for part in parts):
                parts = [rows.tie_weight for rows in pieces]
            if name == "mates" and any(part is not None for part in parts):
                width = max(rows.ends.shape[1] for rows in pieces)
                parts = [padded(rows.ends, width)[:, 2:] for rows in pieces]
            if any(part is None for part in parts):
                continue
            if name == "ranking":
                starts = np.cumsum([0, *(int(part.max(initial=0)) + 1 for part in parts)])
                parts = [part + start for part, start in zip(parts, starts, strict=False)]
            columns[name] = joined(parts)
        return cls(**columns)

    @property
    def players(self) -> list[Ints]:
        """A column for each side in turn, with -1 where a side has no more."""
        return [self.first, self.second, *(() if self.mates is None else self.mates.T)]

    @property
    def ends(self) -> Ints:
        """The `players`, as one array."""
        return np.column_stack(self.players)

    @property
    def extra_players(self) -> Floats:
        """How many more the first side has than the second."""
        return np.asarray((self.ends >= 0) @ side_signs(self.ends))

    @property
    def signed_margin(self) -> Floats:
        """The margin, with the sign of the outcome. That of a win is above 0, or else infinite."""
        size = np.full(len(self), np.nan) if self.margin is None else np.abs(self.margin)
        size = np.where(np.isnan(size), np.inf, np.maximum(size, np.finfo(float).tiny))
        return np.where(self.outcome == 0.5, 0, np.copysign(size, self.outcome - 0.5))

    @property
    def tie_weight(self) -> Floats:
        return self.weight * (self.outcome == 0.5) if self.tied is None else self.tied

    def as_pairs(self) -> Self:
        """Return a row for each two opponents, which tells who met and beat whom."""
        if self.mates is None:
            return self
        ends = self.ends
        row, ours, theirs = np.nonzero((ends[:, ::2, None] >= 0) & (ends[:, None, 1::2] >= 0))
        first, second = ends[row, 2 * ours], ends[row, 2 * theirs + 1]
        return replace(self.take(row), first=first, second=second, mates=None)

    def degrees(self, n_items: int) -> Floats:
        """Give the total weight of the comparisons that each item takes part in."""
        return np.asarray(self._by_side(self.weight, n_items).sum(axis=0))

    def places(self, n_items: int) -> Floats:
        """Give the `(2, n)` weights with which each item was shown first, and second."""
        return self._by_side(self.weight * self.ordered, n_items)

    def _by_side(self, values: Floats, n_items: int) -> Floats:
        totals = np.zeros((2, n_items + 1))  # The last is for the players that a side lacks.
        for column, players in enumerate(self.players):
            np.add.at(totals[column % 2], players, values.astype(np.float64, copy=False))
        return totals[:, :-1]

    def map(self, change: Callable[[Any], Any]) -> Self:
        """Apply a function to the array of every column."""
        return type(self)(*(_mapped(getattr(self, field.name), change) for field in fields(self)))

    def take(self, key: Any) -> Self:
        return self.map(lambda column: column[key])

    def renumbered(self, position: Ints) -> Self:
        """Give the same rows, with item i moved to `position[i]`."""
        mates = None if self.mates is None else np.append(position, -1)[self.mates]
        return replace(self, first=position[self.first], second=position[self.second], mates=mates)

    def as_wins(self) -> Self:
        """Give ordered rows with the winner first. An outcome y is y wins and 1 - y losses."""
        weight = np.concatenate([self.weight * self.outcome, self.weight * (1 - self.outcome)])
        real = np.flatnonzero(weight > 0)
        won, rows = real < len(self), self.take(real % max(len(self), 1))
        return type(self)(
            np.where(won, rows.first, rows.second),
            np.where(won, rows.second, rows.first),
            np.ones(len(real)),
            weight[real],
            np.ones(len(real), dtype=bool),
            rows.judge,
        )


def side_signs(ends: Ints) -> Floats:
    """Return 1 for each column of the first side, and -1 for those of the second."""
    return np.resize([1.0, -1.0], ends.shape[1])


def padded(ends: Ints, width: int) -> Ints:
    return np.pad(ends, [(0, 0), (0, width - ends.shape[1])], constant_values=-1)


def joined(columns: Sequence[Any]) -> Any:
    """Put columns of one kind end to end."""
    if isinstance(columns[0], Coded | Covariates):
        return type(columns[0]).joined(columns)
    return None if columns[0] is None else np.concatenate(columns)


def taken(column: Any, rows: Any) -> Any:
    return _mapped(column, lambda values: values[rows])


def _mapped(column: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(column, Coded | Covariates):
        return replace(column, values=change(column.values))
    return None if column is None else change(column)
