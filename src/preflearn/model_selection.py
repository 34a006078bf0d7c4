"""Splitters for comparisons. Each asks a different question of a model.

All work wherever scikit-learn takes `cv=`.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from preflearn.data.choices import Choices, options_of
from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.names import factorize
from preflearn.data.options import Options
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Ints
from preflearn.support.options import (
    RandomState,
    as_generator,
    check_between,
    check_choice,
    check_count,
)
from preflearn.support.text import counted

__all__ = ["ComparisonKFold", "ItemKFold", "JudgeKFold", "TimeSplit"]


class _ShuffledKFold(BaseCrossValidator):  # type: ignore[misc]
    """Deals units (rows, groups, judges or items) to folds at random, equally many to each."""

    _takes_choices = True

    def __init__(self, n_splits: int = 5, *, random_state: RandomState = None) -> None:
        self.n_splits = n_splits
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of folds."""
        return check_count("n_splits", self.n_splits, at_least=2)

    def split(
        self, X: Comparisons | Choices, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Give the positions of the training and the test comparisons, or questions, of each fold.

        `groups`, a name for each comparison, takes the place of the data's own groups
        (`ComparisonKFold`) or judges (`JudgeKFold`).
        """
        if not (isinstance(X, Choices) and self._takes_choices):
            _check_comparisons(X)
        given = None if groups is None else factorize(groups, "groups")[1]
        if given is not None and len(given) != len(X):
            raise PreferenceDataError(
                f"groups has {counted(len(given), 'entry', 'entries')}, but there are "
                f"{counted(len(X), 'comparison')}."
            )
        return self._split(X, given)

    def _split(self, votes: Any, groups: Ints | None) -> Iterator[tuple[Ints, Ints]]:
        raise NotImplementedError

    def _deal(self, units: Ints, noun: str, *, each: int = 1) -> Ints:
        """Give a fold for each entry of `units`. Equal entries share one."""
        n_splits = self.get_n_splits()
        distinct, index = np.unique(units, return_inverse=True)
        if len(distinct) < each * n_splits:
            raise PreferenceDataError(
                f"{n_splits} folds need at least {counted(each * n_splits, noun)}, but the data "
                f"has {len(distinct)}. Use fewer folds, or more data."
            )
        order = as_generator(self.random_state, default=0).permutation(len(distinct))
        folds: Ints = order[index] % n_splits
        return folds

    def _each_fold(self, folds: Ints) -> Iterator[tuple[Ints, Ints]]:
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


class ComparisonKFold(_ShuffledKFold):
    """How well are new comparisons of the same items predicted?

    The comparisons are shuffled. The pairs of one ranking, and the comparisons of one `group`,
    stay in one fold, since they would give each other away. A row stays whole whatever its weight.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    random_state : int, generator or None
        `None` is a fixed seed, so that two models meet the same folds.

    Examples
    --------
    >>> votes = Comparisons.from_rankings([["a", "b", "c"], ["b", "a", "c"]])
    >>> sorted(test.tolist() for _, test in ComparisonKFold(2).split(votes))
    [[0, 1, 2], [3, 4, 5]]
    """

    def _split(
        self, votes: Comparisons | Choices, groups: Ints | None
    ) -> Iterator[tuple[Ints, Ints]]:
        rows = _columns(votes)
        own = rows.group.values if rows.group else None
        whole = (
            (rows.ranking, "ranking")
            if isinstance(rows, Rows)
            else (np.arange(len(rows)), "question")
        )
        for units, noun in ((groups, "group"), (own, "group"), whole):
            if units is not None:
                return self._each_fold(self._deal(units, noun))
        return self._each_fold(self._deal(np.arange(len(votes)), "comparison"))


class JudgeKFold(_ShuffledKFold):
    """How well are the choices of new judges predicted?

    All the comparisons of a judge are in one fold.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    random_state : int, generator or None
        `None` is a fixed seed, so that two models meet the same folds.

    Examples
    --------
    >>> votes = Comparisons(["a", "b", "a"], ["b", "c", "c"], judge=["ann", "bo", "ann"])
    >>> sorted(test.tolist() for _, test in JudgeKFold(2).split(votes))
    [[0, 2], [1]]
    """

    def _split(
        self, votes: Comparisons | Choices, groups: Ints | None
    ) -> Iterator[tuple[Ints, Ints]]:
        own = _columns(votes).judge
        judges = own.values if own and groups is None else groups
        if judges is None:
            raise PreferenceDataError(
                "Holding out judges needs to know who made each comparison. Give judge= (--judge)."
            )
        return self._each_fold(self._deal(judges, "judge"))


class ItemKFold(_ShuffledKFold):
    """How well are items that were never compared predicted, from their features?

    The compared items are dealt to the folds. A fold trains on the comparisons that touch none of
    its items.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    new : "both" or "either"
        Which items of a test comparison must be held out. With `"both"`, no test item is in any
        training comparison, and about one comparison in `n_splits` is ever tested. `"either"` also
        tests new items against known ones, so most comparisons are tested in two folds.
    random_state : int, generator or None
        `None` is a fixed seed, so that two models meet the same folds.

    Examples
    --------
    >>> votes = Comparisons.from_rankings([["a", "b", "c", "d"]])
    >>> [(len(train), len(test)) for train, test in ItemKFold(2).split(votes)]
    [(1, 1), (1, 1)]
    """

    _takes_choices = False

    def __init__(
        self, n_splits: int = 5, *, new: str = "both", random_state: RandomState = None
    ) -> None:
        super().__init__(n_splits, random_state=random_state)
        self.new = new

    def _split(self, votes: Comparisons, groups: Ints | None) -> Iterator[tuple[Ints, Ints]]:
        check_choice("new", self.new, ("both", "either"))
        if groups is not None:
            raise PreferenceDataError("ItemKFold splits by item, and takes no groups.")
        needed = 2 if self.new == "both" else 1
        sides = np.concatenate([votes.first_index, votes.second_index])
        folds = self._deal(sides, "compared item", each=needed).reshape(2, -1)
        splits = []
        for fold in range(self.n_splits):
            n_new = (folds == fold).sum(axis=0)
            train, test = np.flatnonzero(n_new == 0), np.flatnonzero(n_new >= needed)
            if not len(test):
                raise PreferenceDataError(
                    f"No two of the items held out in fold {fold + 1} were compared with each "
                    'other. Use fewer folds, or new="either".'
                )
            if not len(train):
                raise PreferenceDataError(
                    f"Every comparison touches an item held out in fold {fold + 1}, so nothing is "
                    "left to train on. Hold out comparisons, not items."
                )
            splits.append((train, test))
        return iter(splits)


class TimeSplit(BaseCrossValidator):  # type: ignore[misc]
    """How well are later comparisons predicted from earlier ones?

    The latest comparisons are cut into stretches of about equally many. Each is the test of one
    fold, which trains on all that is earlier. Comparisons of one time stay together, and the rows
    may come in any order.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    test_size : float
        The share of the comparisons that are tested, in all folds together.

    Examples
    --------
    >>> votes = Comparisons(list("abab"), list("baba"), time=[2024, 2021, 2023, 2022])
    >>> [(train.tolist(), test.tolist()) for train, test in TimeSplit(2).split(votes)]
    [([1, 3], [2]), ([1, 2, 3], [0])]
    """

    def __init__(self, n_splits: int = 5, *, test_size: float = 0.5) -> None:
        self.n_splits = n_splits
        self.test_size = test_size

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of folds."""
        return check_count("n_splits", self.n_splits)

    def split(
        self, X: Comparisons, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """Give the positions of the training and the test comparisons of each fold."""
        _check_comparisons(X)
        n_splits, share = self.get_n_splits(), check_between("test_size", self.test_size, 0, 1)
        if X.time is None:
            raise PreferenceDataError(
                "Holding out time needs to know when each comparison was made. Give time= (--time)."
            )
        _, step, counts = np.unique(X.time, return_inverse=True, return_counts=True)
        if len(counts) <= n_splits:
            raise PreferenceDataError(
                f"{counted(n_splits, 'fold')} need at least {n_splits + 1} different times, but "
                f"the data has {len(counts)}. Use fewer folds, or more data."
            )
        folds, before = np.arange(n_splits), np.cumsum(counts) - counts
        wanted = np.round(len(X) * (1 - share + share * folds / n_splits))
        # Every stretch, and the first training part, gets at least one time.
        spare = np.clip(np.searchsorted(before, wanted) - folds, 1, len(counts) - n_splits)
        cuts = [*(np.maximum.accumulate(spare) + folds), len(counts)]
        return (
            (np.flatnonzero(step < start), np.flatnonzero((start <= step) & (step < end)))
            for start, end in pairwise(cuts)
        )


def _columns(data: Comparisons | Choices) -> Rows | Options:
    return options_of(data) if isinstance(data, Choices) else rows_of(data)


def _check_comparisons(X: object) -> None:
    if not isinstance(X, Comparisons):
        raise PreferenceDataError(
            f"Expected a Comparisons, not {type(X).__name__}. For rows of features, use "
            "scikit-learn's splitters."
        )
