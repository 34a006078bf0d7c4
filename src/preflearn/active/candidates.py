"""The pairs worth asking about, and the greedy choice of a batch among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from preflearn.active.gain import expected_best, expected_shrinkage, information_gain
from preflearn.arrays import Bools, Floats, Ints
from preflearn.inference.contracts import Belief

GOALS = ("ranking", "best")
#: Up to this many items, every pair is weighed.
MOST_ITEMS_FOR_ALL_PAIRS = 1000

_N_PROMISING = 600
_FIRST_LOOK = 1024
# Breaks ties at random. It is above rounding error, and below any difference that matters.
_JITTER = 1e-10

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs of items under one belief, from the most valuable question to the least.

    `value` is each pair's worth if it is asked alone, and includes its `jitter`.
    """

    belief: Belief
    goal: str
    noise: float
    first: Ints
    second: Ints
    variance: Floats
    jitter: Floats
    value: Floats

    @classmethod
    def of(
        cls,
        belief: Belief,
        goal: str,
        noise: float,
        among: Ints,
        rng: np.random.Generator,
        at_least: int = 1,
    ) -> Self:
        """Weigh the pairs of the items `among`: all, or a shortlist of `at_least` or more."""
        if len(among) <= MOST_ITEMS_FOR_ALL_PAIRS:
            first, second = (among[side] for side in np.triu_indices(len(among), 1))
        else:
            first, second = _shortlist(belief, goal, rng.permutation(among), at_least)
        variance = np.maximum(belief.gap_variance(first, second), 0)
        jitter = _JITTER * rng.random(len(first))
        value = _worth(goal, noise, belief.mean[first], belief.mean[second], variance) + jitter
        order = np.argsort(-value)
        columns = (column[order] for column in (first, second, variance, jitter, value))
        return cls(belief, goal, noise, *columns)

    def choose(
        self,
        n: int,
        *,
        pending: Sequence[Pair] = (),
        barred: Iterable[Pair] = (),
        resting: Bools | None = None,
    ) -> list[Pair]:
        """Give up to `n` distinct pairs, each the best given that those before it will be answered.

        `pending` pairs have been asked already. No `barred` pair is chosen, and none with an item
        marked in `resting`.
        """
        batch = _Batch(self, _codes(barred), resting)
        if pending:
            batch.expect(pending)
        chosen: list[Pair] = []
        while len(chosen) < n and (best := batch.take_best()) is not None:
            chosen.append(best)
            if len(chosen) < n:
                batch.expect([best])
        return chosen


@dataclass(eq=False)
class _Batch:
    """The candidates' worth, once some answers are expected.

    An expected answer only lowers variances, so a pair's worth alone bounds its worth in a batch.
    Only the leading candidates are therefore kept up to date: as many as could still be the best.
    """

    candidates: Candidates
    barred: Ints
    resting: Bools | None
    #: The covariance has lost u u' for each u here.
    updates: list[Floats] = field(default_factory=list)
    variance: Floats = field(default_factory=lambda: np.zeros(0))
    closed: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))

    def expect(self, pairs: Sequence[Pair]) -> None:
        pool, mean = self.candidates, self.candidates.belief.mean
        contrasts = np.zeros((len(mean), len(pairs)))
        for column, (a, b) in enumerate(pairs):
            contrasts[[a, b], column] = 1, -1
        seen = slice(len(self.variance))
        for (a, b), u in zip(pairs, pool.belief.covariance_times(contrasts).T, strict=True):
            for earlier in self.updates:
                u = u - (earlier[a] - earlier[b]) * earlier
            u = u * np.sqrt(expected_shrinkage(mean[a] - mean[b], max(u[a] - u[b], 0), pool.noise))
            self.updates.append(u)
            self.variance -= (u[pool.first[seen]] - u[pool.second[seen]]) ** 2

    def take_best(self) -> Pair | None:
        pool, mean = self.candidates, self.candidates.belief.mean
        while True:
            size = len(self.variance)
            first, second = pool.first[:size], pool.second[:size]
            variance = np.maximum(self.variance, 0)
            value = _worth(pool.goal, pool.noise, mean[first], mean[second], variance)
            value = np.where(self.closed, -np.inf, value + pool.jitter[:size])
            if size == len(pool.value) or value.max(initial=-np.inf) >= pool.value[size]:
                break
            self._look_further(slice(size, max(2 * size, _FIRST_LOOK)))
        if self.closed.all():
            return None
        best = value.argmax()
        self.closed[best] = True
        return int(first[best]), int(second[best])

    def _look_further(self, more: slice) -> None:
        pool = self.candidates
        first, second, variance = pool.first[more], pool.second[more], pool.variance[more].copy()
        for u in self.updates:
            variance -= (u[first] - u[second]) ** 2
        closed = np.isin(_code(first, second), self.barred)
        if self.resting is not None:
            closed |= self.resting[first] | self.resting[second]
        self.variance = np.concatenate([self.variance, variance])
        self.closed = np.concatenate([self.closed, closed])


def take_sides(pairs: Iterable[Pair], side_lead: Floats, rng: np.random.Generator) -> list[Pair]:
    """Put first the item that has been first less often. `side_lead` is firsts less seconds."""
    lead, placed = side_lead.copy(), []
    for a, b in pairs:
        swap = lead[a] > lead[b] if lead[a] != lead[b] else rng.random() < 0.5
        first, second = (b, a) if swap else (a, b)
        lead[first] += 1
        lead[second] -= 1
        placed.append((first, second))
    return placed


def _worth(goal: str, noise: float, first: Floats, second: Floats, variance: Floats) -> Floats:
    if goal == "best":
        return expected_best(np.maximum(first, second), first - second, variance)
    return information_gain(first - second, variance, noise)


def _shortlist(belief: Belief, goal: str, among: Ints, at_least: int) -> tuple[Ints, Ints]:
    """All pairs of the most promising items, and every item with its neighbours in the ranking."""
    mean, std = belief.mean[among], np.sqrt(belief.variance()[among])
    by_score = among[np.argsort(-mean, kind="stable")]
    promise = mean + 2 * std if goal == "best" else std
    promising = np.union1d(among[np.argsort(-promise, kind="stable")[:_N_PROMISING]], by_score[:1])
    codes = [_code(*(promising[side] for side in np.triu_indices(len(promising), 1)))]
    for step in range(1, min(2 * at_least // len(among) + 3, len(among))):
        codes.append(_code(by_score[:-step], by_score[step:]))
    distinct = np.unique(np.concatenate(codes))
    return distinct >> 32, distinct & 0xFFFFFFFF


def _code(first: Ints, second: Ints) -> Ints:
    """One integer for a pair, whichever way round it is."""
    code: Ints = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    return code


def _codes(pairs: Iterable[Pair]) -> Ints:
    return _code(*np.array(list(pairs), dtype=np.int64).reshape(-1, 2).T)
