"""The posterior at some points as a sampler knows it: a mixture with one Gaussian for each draw.

A draw fixes the latent values of the observed points. At other points, the prior leaves a Gaussian
remainder about them, which is integrated and not sampled.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.inference.numerics import linalg
from preflearn.inference.posteriors.base import Chance, GaussianPosterior, Posterior
from preflearn.inference.priors.dense import DensePrior
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.memory import check_memory

_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Remainder:
    """What the observed points leave open: the prior's covariance less `explained' explained`."""

    prior: GaussianPosterior
    explained: Floats

    def marginal_variance(self) -> Floats:
        lost = linalg.row_squares(self.explained.T)
        return np.asarray(np.maximum(self.prior.marginal_variance() - lost, 0))

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        lost = linalg.gap_squares(self.explained.T, first, second)
        return np.asarray(np.maximum(self.prior.gap_variance(first, second) - lost, 0))

    def covariance_times(self, vectors: Floats) -> Floats:
        return self.prior.covariance_times(vectors) - self.explained.T @ (self.explained @ vectors)

    def deviations(self, n_draws: int, rng: np.random.Generator) -> Floats:
        size = len(self.prior.mean)
        check_memory(40 * size**2, f"Joint draws at {size:,} points", "Ask for fewer at once.")
        covariance = self.covariance_times(np.eye(size))
        return DensePrior(self.prior.mean, covariance).deviations(n_draws, rng)


@dataclass(frozen=True, eq=False)
class KernelDraws:
    """The draws made under one kernel: `(s, q)` conditional means, and the remainder they share."""

    centres: Floats
    remainder: Remainder | None = None

    def variances(self, first: Ints, second: Ints | None) -> Floats:
        if self.remainder is None:
            return np.zeros(len(first))
        if second is None:
            return self.remainder.marginal_variance()[first]
        return self.remainder.gap_variance(first, second)

    def seen(self, first: Ints, second: Ints | None) -> Floats:
        return self.centres[:, first] - (0 if second is None else self.centres[:, second])


class SampledPosterior(Posterior):
    """`parts` may work anew at each call, since a factor for every kernel may fill the memory."""

    def __init__(self, parts: Callable[[], Iterable[KernelDraws]]) -> None:
        self._parts = parts
        self._centres = np.vstack([part.centres for part in parts()])
        self.mean = self._centres.mean(axis=0)

    def marginal_variance(self) -> Floats:
        return self._marginal_variance

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        return linalg.gap_variances(self._covariance, first, second)

    def covariance_times(self, vectors: Floats) -> Floats:
        spread = self._centres - self._centres.mean(axis=0)
        total = spread.T @ (spread @ vectors)
        for part in self._parts():
            if part.remainder is not None:
                total += len(part.centres) * part.remainder.covariance_times(vectors)
        return np.asarray(total / len(spread))

    def covariance_with_average(self, fitted: Self) -> Floats:
        total = (fitted._centres.mean(axis=1) - fitted.mean.mean()) @ (self._centres - self.mean)
        for here, there in zip(self._parts(), fitted._parts(), strict=False):
            if here.remainder is not None and there.remainder is not None:
                shared = here.remainder.prior.covariance_with_average(there.remainder.prior)
                lost = there.remainder.explained.mean(axis=1) @ here.remainder.explained
                total += len(here.centres) * (shared - lost)
        return np.asarray(total / len(self._centres))

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Give the kept draws in order if all are asked for, and else each about equally often."""
        n_kept = len(self._centres)
        chosen = np.arange(n_kept)
        if n_draws != n_kept:
            chosen = np.resize(rng.permutation(n_kept), n_draws)
        draws, start = self._centres[chosen], 0
        for part in self._parts():
            rows = (chosen >= start) & (chosen < start + len(part.centres))
            start += len(part.centres)
            if part.remainder is not None and rows.any():
                draws[rows] += part.remainder.deviations(int(rows.sum()), rng)
        return draws

    def variance_from(self, origin: int) -> Floats:
        column = self.covariance_times(np.eye(len(self.mean), 1, -origin))[:, 0]
        variance: Floats = np.maximum(self.marginal_variance() + column[origin] - 2 * column, 0)
        variance[origin] = 0
        return variance

    def interval(
        self, score: Floats, std: Floats, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats]:
        zero = draws.mean(axis=1) if origin is None else draws[:, origin]
        low, high = np.quantile(draws - zero[:, None], [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.minimum(low, score), np.maximum(high, score)

    def p_ahead(self, gap: float, std: float, draws: Floats, first: int, second: int) -> float:
        # One draw more on each side, so that finitely many never give certainty.
        return float((np.sign(draws[:, first] - draws[:, second]).sum() / (len(draws) + 2) + 1) / 2)

    def expected(
        self,
        chance: Chance,
        first: Ints,
        second: Ints | None = None,
        shift: Floats | float = 0.0,
        extra: Floats | float = 0.0,
    ) -> Floats:
        shift, extra = np.broadcast_to(shift, len(first)), np.broadcast_to(extra, len(first))
        total = np.zeros_like(chance(shift, extra * 0))
        for part in self._parts():
            step = max(1, _BLOCK_CELLS // max(len(part.centres), len(self.mean)))
            for at in blocks(len(first), step):
                ends = first[at], None if second is None else second[at]
                variance = np.maximum(part.variances(*ends) + extra[at], 0)
                total[at] += chance(part.seen(*ends) + shift[at], variance).sum(axis=0)
        return total / len(self._centres)

    @cached_property
    def _marginal_variance(self) -> Floats:
        every = np.arange(len(self.mean))
        left = sum(len(part.centres) * part.variances(every, None) for part in self._parts())
        return np.asarray(self._centres.var(axis=0) + left / len(self._centres))

    @cached_property
    def _covariance(self) -> Floats:
        size = len(self.mean)
        what = f"The joint distribution of {size:,} points"
        check_memory(32 * size**2, what, "Ask for fewer at once, or use inference='ep'.")
        return self.covariance_times(np.eye(size))


class DrawnScores(SampledPosterior):
    """Centred scores known through `(s, n)` draws alone, about a `mean` that may be found apart."""

    def __init__(self, mean: Floats, draws: Floats) -> None:
        super().__init__([KernelDraws(draws)].copy)
        self.mean = mean

    def rank_draws(self, rng: np.random.Generator) -> Floats:
        return self._centres
