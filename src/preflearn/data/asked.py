"""What a model remembers of how its questions were put, so that the next one can follow on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored


@stored("asked")
@dataclass(frozen=True, eq=False)
class Asked:
    """A summary of the comparisons so far, which merging repeated pairs would lose.

    Attributes
    ----------
    side_lead : (n,) floats
        How many more times each item was shown first than second, in the ordered rows.
    last_pair : (2,) or (0,) integers
        The items of the last question. There is none if the rows are not in the order of asking.
    tie_weight : float
        The total weight of the ties.
    """

    side_lead: Floats
    last_pair: Ints
    tie_weight: float

    @classmethod
    def nothing(cls, n_items: int) -> Self:
        return cls(np.zeros(n_items), np.zeros(0, dtype=np.int64), 0.0)

    @classmethod
    def of(cls, votes: Comparisons) -> Self:
        size = len(votes.items)
        return cls.nothing(size).extended(votes.first_index, votes.second_index, votes, size)

    def extended(self, first: Ints, second: Ints, votes: Comparisons, n_items: int) -> Self:
        """Add `votes`, whose items are `first` and `second` among the model's `n_items`."""
        shown = votes.weight * votes.ordered
        lead = np.pad(self.side_lead, (0, n_items - len(self.side_lead)))
        lead += np.bincount(first, shown, n_items) - np.bincount(second, shown, n_items)
        last = _last_question(first, second, votes) if len(first) else self.last_pair
        return type(self)(lead, last, self.tie_weight + float(rows_of(votes).tie_weight.sum()))


def _last_question(first: Ints, second: Ints, votes: Comparisons) -> Ints:
    """Counts, rankings and rows sorted by pair do not tell what was asked last."""
    pair = [first[-1], second[-1]]
    repeated = len(first) > 1 and {first[-2], second[-2]} == set(pair)
    unknown = repeated or votes.weight[-1] != 1 or rows_of(votes).ranking is not None
    return np.array([] if unknown else pair, dtype=np.int64)
