"""The pairs worth asking about, and the greedy choice of a batch among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.active.gain import expected_best, expected_shrinkage, information_gain
from preflearn.errors import PreferenceDataError
from preflearn.inference.posteriors.base import Posterior
from preflearn.support.arrays import Bools, Floats, Ints, blocks
from preflearn.support.memory import check_memory

GOALS = ("ranking", "best")
#: Up to this many items, every pair is weighed.
MOST_ITEMS_FOR_ALL_PAIRS = 1000

_N_PROMISING = 600
_FIRST_LOOK = 1024
# The temporaries of this many pairs stay in the processor's cache.
_BLOCK = 8192
# Breaks ties at random. It is above rounding error, and below any difference that matters.
_JITTER = 1e-10

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs of items, each with its gap's `variance` and its `value` if asked alone."""

    posterior: Posterior
    goal: str
    noise: float
    first: Ints
    second: Ints
    variance: Floats
    value: Floats

    @classmethod
    def of(
        cls,
        posterior: Posterior,
        goal: str,
        noise: float,
        among: Ints,
        rng: np.random.Generator,
        at_least: int = 1,
        pairs: tuple[Ints, Ints] | None = None,
    ) -> Self:
        """Weigh the pairs of the items `among`: `pairs`, all, or `at_least` that many."""
        if pairs is not None:
            first, second = pairs
        elif len(among) <= MOST_ITEMS_FOR_ALL_PAIRS:
            first, second = (among[side] for side in np.triu_indices(len(among), 1))
        else:
            first, second = _shortlist(posterior, goal, rng.permutation(among), at_least)
        variance = np.maximum(posterior.gap_variance(first, second), 0)
        value, mean = _JITTER * rng.random(len(first)), posterior.mean
        for part in blocks(len(value), _BLOCK):
            value[part] += _worth(
                goal, noise, mean[first[part]], mean[second[part]], variance[part]
            )
        if not np.isfinite(value).all():
            raise PreferenceDataError(
                "The model's scores are not finite, so no pair can be chosen."
            )
        return cls(posterior, goal, noise, first, second, variance, value)

    def choose(
        self,
        n: int,
        *,
        pending: Sequence[Pair] = (),
        barred: Iterable[Pair] = (),
        resting: Bools | None = None,
        repeat: bool = False,
    ) -> list[Pair]:
        """Return up to `n` pairs, each the best given that those before it will be answered.

        `pending` pairs have been asked already. No `barred` pair is chosen, and none with an item
        marked in `resting`. Without `repeat`, they are distinct.
        """
        size = len(self.posterior.mean)
        what, mend = f"A batch of {n:,} pairs", "Ask for fewer at a time."
        check_memory(16 * size * min(n, 2 * size), what, mend)
        batch = _Batch(self, _codes(barred), resting)
        if pending:
            batch.expect(pending)
        chosen: list[Pair] = []
        while len(chosen) < n and (best := batch.take_best(repeat)) is not None:
            chosen.append(best)
            if len(chosen) < n:
                batch.expect([best])
        return chosen


class _Batch:
    """The candidates' worth, once some answers are expected.

    An expected answer only lowers variances, so a pair's worth alone bounds its worth in a batch.
    Only the leading candidates are therefore kept up to date: as many as could still be the best.
    """

    def __init__(self, pool: Candidates, barred: Ints, resting: Bools | None) -> None:
        self.pool, self.barred, self.resting = pool, barred, resting
        #: The covariance has lost u u' for each row u.
        self.updates: Floats = np.zeros((0, len(pool.posterior.mean)))
        #: The values of the candidates not yet looked at, and minus infinity for the others.
        self.unseen = pool.value.copy()
        self.bound = self.unseen.max(initial=-np.inf)
        self.first, self.second = pool.first[:0], pool.second[:0]
        #: A leader's value is its worth at `variance`, plus `offset`: its jitter, until taken.
        self.variance, self.offset = np.zeros(0), np.zeros(0)

    def expect(self, pairs: Sequence[Pair]) -> None:
        posterior, noise = self.pool.posterior, self.pool.noise
        contrasts = np.zeros((len(posterior.mean), len(pairs)))
        for column, (a, b) in enumerate(pairs):
            contrasts[[a, b], column] = 1, -1
        for (a, b), u in zip(pairs, posterior.covariance_times(contrasts).T, strict=True):
            u = u - (self.updates[:, a] - self.updates[:, b]) @ self.updates
            gap = posterior.mean[a] - posterior.mean[b]
            u = u * np.sqrt(expected_shrinkage(gap, max(u[a] - u[b], 0), noise))
            self.updates = np.vstack([self.updates, u])
            if len(self.updates) > 2 * len(u):
                # The triangular factor gives the same sum, in fewer rows.
                self.updates = np.asarray(np.linalg.qr(self.updates, mode="r"))
            self.variance -= (u[self.first] - u[self.second]) ** 2

    def take_best(self, stays: bool) -> Pair | None:
        while True:
            value = self._worth(self.first, self.second, self.variance) + self.offset
            if (highest := value.max(initial=-np.inf)) >= self.bound:
                break
            self._look_further()
        if highest == -np.inf:
            return None
        best = value.argmax()
        if not stays:
            self.offset[best] = -np.inf
        return int(self.first[best]), int(self.second[best])

    def _look_further(self) -> None:
        pool, count = self.pool, min(max(len(self.first), _FIRST_LOOK), len(self.unseen))
        more = np.argpartition(self.unseen, -count)[-count:]
        more = more[self.unseen[more] > -np.inf]
        self.unseen[more] = -np.inf
        self.bound = self.unseen.max()
        first, second, variance = pool.first[more], pool.second[more], pool.variance[more]
        offset = pool.value[more] - self._worth(first, second, variance)
        offset[np.isin(_code(first, second), self.barred)] = -np.inf
        if self.resting is not None:
            offset[self.resting[first] | self.resting[second]] = -np.inf
        for u in self.updates:
            variance -= (u[first] - u[second]) ** 2
        self.first, self.second = np.append(self.first, first), np.append(self.second, second)
        self.variance = np.append(self.variance, variance)
        self.offset = np.append(self.offset, offset)

    def _worth(self, first: Ints, second: Ints, variance: Floats) -> Floats:
        pool, mean = self.pool, self.pool.posterior.mean
        return _worth(pool.goal, pool.noise, mean[first], mean[second], np.maximum(variance, 0))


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


def _shortlist(posterior: Posterior, goal: str, among: Ints, at_least: int) -> tuple[Ints, Ints]:
    """All pairs of the most promising items, and every item with its neighbours in the ranking."""
    mean, std = posterior.mean[among], np.sqrt(posterior.variance()[among])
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
