"""What a model remembers of how its questions were put, so that the next one can follow on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.data.rows import Rows
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored


@stored("questions-asked")
@dataclass(frozen=True, eq=False)
class Asked:
    """A summary of the comparisons so far, which merging repeated pairs would lose.

    Attributes
    ----------
    side_lead : (n,) floats
        How many more times each item was shown first than second, in the ordered rows.
    last_pair : (2,) or (0,) integers
        The items of the last question. There is none if the rows are not in the order of asking.
    """

    side_lead: Floats
    last_pair: Ints

    @classmethod
    def nothing(cls, n_items: int) -> Self:
        return cls(np.zeros(n_items), np.zeros(0, dtype=np.int64))

    def extended(self, rows: Rows, n_items: int, merged: Rows | None = None) -> Self:
        """Add rows that point into the `n_items`. `merged` has the same, with their order kept."""
        sides = merged or rows
        shown = sides.weight * sides.ordered
        lead = np.pad(self.side_lead, (0, n_items - len(self.side_lead)))
        lead += np.bincount(sides.first, shown, n_items) - np.bincount(sides.second, shown, n_items)
        return type(self)(lead, _last_question(rows) if rows else self.last_pair)


def _last_question(rows: Rows) -> Ints:
    """Counts, rankings and rows sorted by pair do not tell what was asked last."""
    pair = [rows.first[-1], rows.second[-1]]
    repeated = len(rows) > 1 and {rows.first[-2], rows.second[-2]} == set(pair)
    unknown = repeated or rows.weight[-1] != 1 or rows.ranking is not None
    return np.array([] if unknown else pair, dtype=np.int64)
