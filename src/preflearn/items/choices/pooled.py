"""One set of scores and effects for everybody, by Laplace's method under the prior of scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.data.rows import Coded
from preflearn.inference.contracts import Bordered
from preflearn.inference.methods.approximation import Start
from preflearn.inference.methods.laplace import Mode, laplace
from preflearn.inference.methods.sandwich import Sandwich
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.stages import ChoiceLikelihood, StageCurvature
from preflearn.inference.observations.votes import EFFECT_PRECISION
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.scores import ScorePosterior
from preflearn.inference.posteriors.widened import Robustness, Widened, coupled
from preflearn.inference.priors.effects import JointSystem, Spread, WithEffects
from preflearn.inference.priors.scores import MOST_EXACT_IN_STEPS, ScorePrior, ScoreSystem
from preflearn.items.bradley_terry.scale import learn_scale
from preflearn.items.effects import effect_interval
from preflearn.support.arrays import Bools, Floats
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored

_N_PROBES = 4
#: As a share of the choices' total weight: a precision that is flat, but keeps all in range.
_FLAT = 1e-14
#: An effect whose precision is below this share of that weight is not bounded by the choices.
_UNBOUNDED = 1e-9


@stored("pooled-choices")
@dataclass(frozen=True, eq=False)
class PooledFit:
    """The mode `mean`, of the scores and then the coefficients, and the Gaussian about it."""

    mean: Floats
    scale: float | None
    curvature: StageCurvature
    spread: Spread
    robust: Robustness | None
    n_groups: int
    log_likelihood: float
    converged: bool

    @property
    def doubt(self) -> str | None:
        doubt = "The fit did not converge, so scores and intervals may be off."
        return None if self.converged else doubt

    def effects(self, readout: Floats, level: float) -> tuple[Floats, Floats, Floats, Floats]:
        """Give the effects, their standard errors, and the ends of their intervals."""
        effect = readout @ self.mean[self.curvature.design.size :]
        std = np.sqrt(linalg.row_squares(readout @ self.spread.effects))
        return effect, std, *effect_interval(effect, std, self.n_groups, level)

    @property
    def posterior(self) -> Posterior:
        """That of the scores."""
        joint = coupled(self._given_effects, self.spread.latent)
        return joint if self.robust is None else Widened(joint, self.robust)

    def draw(self, n_draws: int) -> Floats:
        """Give joint draws that are the same at each call, in pairs mirrored about the mode."""
        rng, given = np.random.default_rng(0), self._given_effects
        factors = rng.standard_normal((n_draws // 2, self.spread.effects.shape[1]))
        scores = given.draw(n_draws // 2, rng) - given.mean + factors @ self.spread.latent.T
        if self.robust is not None:
            scores *= self.robust.factor
        scores -= scores.mean(axis=1, keepdims=True)
        moves = np.hstack([scores, factors @ self.spread.effects.T])
        return self.mean + np.vstack([moves, -moves])

    @cached_property
    def _given_effects(self) -> ScorePosterior:
        size = self.curvature.design.size
        system = _scores_prior(size, self.scale or math.inf).condition(self.curvature)
        return ScorePosterior(self.mean[:size], system)


@dataclass(frozen=True, eq=False)
class PooledMode:
    """The mode at one prior scale, as `learn_scale` reads it."""

    mode: Mode[Bordered, JointSystem]

    @property
    def mean(self) -> Floats:
        return self.mode.mean[: len(self.mode.curvature.border)]

    @property
    def weights(self) -> Floats:
        return self.mode.weights[: len(self.mean)]

    @property
    def restart(self) -> Start:
        return Start(self.mode.mean, expansion=self.mode.expansion)

    @property
    def system(self) -> ScoreSystem:
        return _StageSystem(self.mode.system.inner.ridge, self.mode.curvature.inner)


class _StageSystem(ScoreSystem):
    def n_determined(self) -> float:
        """For many items, Hutchinson's estimate of the trace, which needs no pairs."""
        if self.size <= MOST_EXACT_IN_STEPS:
            return super().n_determined()
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (self.size, _N_PROBES))
        trace = np.vdot(probes, self.covariance_times(probes, 1e-8)) / _N_PROBES
        return self.size - 1 - self.ridge * float(trace)


@dataclass(frozen=True, eq=False)
class PooledProblem:
    """Choices and a prior `scale`, which is `None` for a flat prior and `"auto"` to learn it."""

    observed: ChoiceLikelihood
    scale: float | str | None
    progress: Progress = silent

    def confounded(self) -> Bools:
        """Mark the coefficients that the scores, or the other coefficients, explain as well."""
        if not self._n_effects:
            return np.zeros(0, dtype=bool)
        curvature = self.observed.expand_at(np.zeros(len(self.observed.item))).curvature
        return self._unbounded(self._prior(math.inf, flat=True).condition(curvature))

    def separating(self, found: PooledMode) -> Bools:
        """Mark the coefficients along which the likelihood rises without end."""
        if self.scale is not None and self._n_effects:
            found = self._fit(found.system.ridge**-0.5, found.restart, flat=True)
        return self._unbounded(found.mode.system)

    def solve(self) -> PooledMode:
        if isinstance(self.scale, str) and self.observed.size > 1:
            return learn_scale(self._fit, self._fit(1.0, Start()))
        scale = 1.0 if isinstance(self.scale, str) else self.scale or math.inf
        return self._fit(scale, Start(), flat=self.scale is None)

    def finish(self, found: PooledMode, group: Coded | None) -> PooledFit:
        """`group` has an entry for each question, and asks for cluster-robust errors."""
        mode, spread, robust = found.mode, found.mode.system.spread, None
        if group := group and group.used():
            plain = ScorePosterior(found.mean, found.system)
            sandwich = self._sandwich(mode, group)
            spread, robust = sandwich.widen(plain, mode.curvature, spread, mode.system.precision)
        return PooledFit(
            mode.mean,
            found.system.ridge**-0.5 if isinstance(self.scale, str) else self.scale,
            *(mode.curvature.inner, spread, robust, len(group.names) if group else 0),
            self.observed.by_entry(self.observed.utility(mode.mean))[0],
            bool(mode.converged),
        )

    @property
    def _n_effects(self) -> int:
        return int(self.observed.columns.shape[1])

    @cached_property
    def _total(self) -> float:
        return float(self.observed.stages.weight.sum())

    def _prior(self, scale: float, flat: bool) -> WithEffects:
        precision = _FLAT * self._total if flat else EFFECT_PRECISION
        scores = _scores_prior(self.observed.size, scale)
        return WithEffects(scores, np.full(self._n_effects, precision))

    def _fit(self, scale: float, start: Start, flat: bool = False) -> PooledMode:
        prior, tolerance = self._prior(scale, flat), 1e-12 * min(self._total, 1)
        mode = laplace(
            prior,
            self.observed,
            start=start.latent,
            at_start=start.expansion,
            tolerance=tolerance,
            progress=self.progress,
        )
        return PooledMode(mode)

    def _unbounded(self, system: JointSystem) -> Bools:
        return linalg.row_squares(system.spread.effects) * self._total * _UNBOUNDED > 1

    def _sandwich(self, mode: Mode[Bordered, JointSystem], group: Coded) -> Sandwich:
        observed, count = self.observed, len(group.names)
        _, slope, curvature = observed.by_entry(observed.utility(mode.mean))
        cluster = group.values[observed.stages.question]

        def summed(values: Floats, column: Any, width: int) -> Any:
            return sparse.csr_array((values, (cluster, column)), shape=(count, width))

        by_effect = summed(slope, np.arange(len(slope)), len(slope)) @ observed.columns
        by_score = summed(slope, observed.item, observed.size)
        squares = summed(curvature.by_entry, observed.item, observed.size).power(2).sum(axis=0)
        return Sandwich(
            sparse.hstack([by_score, sparse.csr_array(by_effect)], format="csr"),
            curvature.diagonal,
            curvature.diagonal**2 / np.maximum(squares, 1e-300),
            *(mode.curvature, mode.curvature, 1.0, float(count), count),
        )


def _scores_prior(size: int, scale: float) -> ScorePrior:
    """A lone score is 0 under any prior, and a proper one keeps its system regular."""
    return ScorePrior(size, scale**-2 if size > 1 else 1.0)
