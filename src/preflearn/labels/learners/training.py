"""What every pair learner is given, how it is cut into tasks, and what a learner gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from preflearn.data.label_forms import Form, PairLists
from preflearn.data.label_preferences import LabelPreferences, form_of
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.progress import Progress, silent
from preflearn.support.tasks import Sharing, map_tasks

Result = TypeVar("Result")

# Where a pair concerns less than this share of the rows, a task works on its own rows alone.
_THIN = 0.1
_WORTH_SHARING = 50_000  # preferences
_WORTH_LOGISTIC_THREADS = 4_000_000  # preferences times columns


class PairModel(Protocol):
    """A fitted learner."""

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        """Give the `(n, k)` chances that each pair's first label wins.

        Trees read the `raw` features, with their categories and gaps, and the others `encoded`.
        """


@dataclass(frozen=True)
class Workers:
    """Where tasks run, and who hears of their progress."""

    n_jobs: int | None = None
    progress: Progress = silent
    prefer: Sharing = "threads"

    def for_logistic(self, training: "Training", n_columns: int) -> Self:
        """Small logistic fits are mostly Python, and threads would only hinder each other."""
        is_small = training.preferences.n_preferences * n_columns < _WORTH_LOGISTIC_THREADS
        return replace(self, prefer="in turn") if is_small else self

    def map(
        self, label: str, function: Callable[..., Result], tasks: Sequence[Any], *shared: Any
    ) -> list[Result]:
        return map_tasks(function, tasks, *shared, label=label, **vars(self))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A few pairs' outcomes in the rows that concern any of them.

    Attributes
    ----------
    rows : (m,) integers, or the slice of all rows
    net, total : (b, m) single floats
        The weight with which each pair's first label won, less and plus that with which it lost.
    """

    rows: Ints | slice
    net: Floats
    total: Floats


@dataclass(frozen=True, eq=False)
class Training:
    """The preferences, the rows' weights, and the k label pairs that were seen."""

    preferences: Form
    labels: Names
    weight: Floats
    first: Ints
    second: Ints

    @classmethod
    def of(cls, Y: LabelPreferences, weight: Floats) -> Self:
        preferences = form_of(Y)
        training = cls(preferences, Y.labels, weight.astype(np.float64), *preferences.seen_pairs())
        heaviest = weight.max()
        if not preferences.is_plain:
            row, _, _, stated = preferences.triples()
            heaviest = (stated * weight[row]).max()
        if not 1e-12 <= heaviest <= 1e12:
            raise PreferenceDataError(
                f"Weights count repeats, but the largest is {heaviest:.3g}. Scale them nearer to 1."
            )
        return training

    @property
    def n_pairs(self) -> int:
        return len(self.first)

    @cached_property
    def rows_per_pair(self) -> float:
        return self.preferences.n_preferences / self.n_pairs

    @property
    def is_thin(self) -> bool:
        return self.rows_per_pair < _THIN * len(self.weight)

    def n_blocks(self, n_pairs: int, most: int) -> int:
        """Count the blocks, of at most `most` pairs, that bound the memory and the idle cells."""
        size = min(most, 16 if self.is_thin else most, int(2**22 / self.rows_per_pair) + 1)
        return -(-n_pairs // size)

    def blocks(self, most: int) -> list[Ints]:
        """Cut the pairs into tasks of equal size, in a number that two or four workers share."""
        count = self.n_blocks(self.n_pairs, most)
        if self.n_pairs * self.rows_per_pair > _WORTH_SHARING:
            count = min(count + -count % 4, self.n_pairs)
        return np.array_split(np.arange(self.n_pairs), count)

    def lists(self, pairs: Ints) -> PairLists:
        """List these pairs' preferences, with the rows' weights multiplied in."""
        found = self.preferences.lists(self.first[pairs], self.second[pairs])
        return PairLists(found.start, found.row, found.sign, found.weight * self.weight[found.row])

    def outcomes(self, pairs: Ints) -> Outcomes:
        if self.preferences.is_plain and not self.is_thin:
            signs = self.preferences.signs(self.first[pairs], self.second[pairs])
            net = np.multiply(signs, self.weight.astype(np.float32), dtype=np.float32)
            return Outcomes(slice(None), net, np.abs(net))
        found = self.lists(pairs)
        rows, position = np.unique(found.row, return_inverse=True)
        sides = np.zeros((2, len(pairs), len(rows)), np.float32)
        sides[(found.sign < 0).view(np.int8), found.pair, position] = found.weight
        return Outcomes(rows, sides[0] - sides[1], sides[0] + sides[1])


def check_arrays(what: str, **kinds: tuple[Any, type, tuple[int, ...]]) -> None:
    """Refuse stored arrays that lack the type and shape which compiled code counts on."""
    for name, (array, dtype, shape) in kinds.items():
        if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape):
            raise ValueError(f"the array {name!r} of its {what} has the wrong type or shape")


def is_within(values: Ints | Floats, low: Any, high: Any) -> bool:
    """Say whether `low <= values < high` throughout."""
    return bool(((values >= low) & (values < high)).all())
