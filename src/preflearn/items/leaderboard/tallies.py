"""Votes merged by pair, which is all that the Bradley-Terry likelihood needs of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.data.names import number_keys
from preflearn.data.rows import Rows
from preflearn.inference.observations.design import Design
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored


@stored("tallies")
@dataclass(frozen=True, eq=False)
class Tallies:
    """For each pair in `design`: the `weight` of its votes, and the first item's mean `outcome`.

    `side` is 1 where the pair's first item was shown first, -1 where its second was, and 0 where
    there was no order. `tie_weight` is the weight of all the ties.
    """

    design: Design
    side: Ints
    outcome: Floats
    weight: Floats
    tie_weight: float

    @classmethod
    def of(cls, rows: Rows, n_items: int) -> Self:
        """Take rows as they stand."""
        design, ties = Design(n_items, rows.first, rows.second), rows.tie_weight
        side = rows.ordered.astype(np.int8)
        return cls(design, side, rows.outcome, rows.weight, float(ties.sum()))

    def __len__(self) -> int:
        return len(self.weight)

    def merged(self) -> Self:
        """Give an entry for each distinct pair and side, sorted, with the lower item first."""
        size, (first, second) = self.design.size, self.design.columns
        turn = np.sign(second - first)
        keys = np.minimum(first, second).astype(np.int64) * size + np.maximum(first, second)
        distinct, entry = number_keys(3 * keys + turn * self.side + 1)
        weight = np.bincount(entry, self.weight, len(distinct)).astype(np.float64)
        share = np.where(turn > 0, self.outcome, 1 - self.outcome)
        points = np.bincount(entry, self.weight * share, len(distinct))
        if not (used := weight > 0).all():
            distinct, points, weight = distinct[used], points[used], weight[used]
        pair = distinct // 3
        low = pair // size
        side = (distinct - 3 * pair - 1).astype(np.int8)
        design = Design(size, low, pair - low * size)
        return type(self)(design, side, points / weight, weight, self.tie_weight)

    def unordered(self) -> Self:
        """Merge the sides of each pair too."""
        return replace(self, side=np.zeros_like(self.side)).merged() if self.side.any() else self

    def followed_by(self, later: "Tallies") -> Self:
        """Join votes about the same items, or about those and more."""
        columns = map(np.concatenate, zip(self.design.columns, later.design.columns, strict=True))
        return type(self)(
            Design(later.design.size, *columns),
            np.concatenate([self.side, later.side]),
            np.concatenate([self.outcome, later.outcome]),
            np.concatenate([self.weight, later.weight]),
            self.tie_weight + later.tie_weight,
        )

    def n_comparisons(self) -> Floats:
        return self.design.degrees(self.weight)
