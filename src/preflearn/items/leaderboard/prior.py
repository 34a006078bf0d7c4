"""Independent priors on the scores and the effects, in the form that Laplace and EP ask for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.inference.contracts import Curvature, Move, solve_iteratively
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.priors.laplacian import Laplacian, ScorePrecision
from preflearn.support.arrays import Floats

#: Up to this many items, every step of a fit uses exact variances. Beyond, only the last does.
MOST_EXACT_IN_STEPS = 200
_ROUNDS = 6
_MOST_STEPS = 5000


@dataclass(frozen=True, eq=False)
class IndependentPrior:
    """Centred scores of precision `ridge`, then effects with their own. Zero is a flat prior."""

    n_items: int
    ridge: float
    effect_precision: Floats

    @property
    def mean(self) -> Floats:
        return np.zeros(self.n_items + len(self.effect_precision))

    @cached_property
    def precision(self) -> Floats:
        return np.concatenate([np.full(self.n_items, self.ridge), self.effect_precision])

    def condition(self, curvature: Curvature) -> "IndependentSystem":
        return IndependentSystem(self, curvature)


@dataclass(frozen=True, eq=False)
class IndependentSystem:
    """The prior with a curvature. Variances and the determinant need that to be of sites."""

    prior: IndependentPrior
    curvature: Curvature

    def solve(self, residual: Floats, tolerance: float) -> Move:
        precision, scores = self.prior.precision, slice(self.prior.n_items)
        curvature = self.curvature
        if isinstance(curvature, SiteCurvature):
            if self.prior.n_items <= MOST_EXACT_IN_STEPS:
                latent = self._scores.covariance @ residual
                return Move(latent, precision * latent)
            curvature = self._scores.laplacian
        diagonal = np.maximum(curvature.diagonal + precision, 1e-300)

        def precondition(vector: Floats) -> Move:
            latent = vector.copy()
            latent[scores] -= latent[scores].mean()
            latent /= diagonal
            latent[scores] -= latent[scores].mean()
            return Move(latent, precision * latent)

        # Newton's loose steps end early where the graph is a long chain, so ask for more.
        tolerance = min(tolerance, 1e-6)
        return solve_iteratively(curvature, precondition, residual, tolerance, _MOST_STEPS)[0]

    def log_determinant(self) -> float:
        free = self.prior.n_items - 1
        return self._scores.log_determinant() - free * float(np.log(self.prior.ridge))

    def site_variances(self) -> Floats:
        if self.prior.n_items <= MOST_EXACT_IN_STEPS:
            return self._scores.laplacian.design.variances(self._scores.covariance)
        return self._scores.local_variances(_ROUNDS)[1]

    @cached_property
    def _scores(self) -> ScorePrecision:
        assert isinstance(self.curvature, SiteCurvature)
        laplacian = Laplacian(self.curvature.design, self.curvature.precision)
        return ScorePrecision(laplacian, self.prior.ridge)


def n_determined(scores: ScorePrecision) -> float:
    """Give how many of the scores the data determine, as against the prior: tr(H S)."""
    if scores.size <= MOST_EXACT_IN_STEPS:
        return scores.size - 1 - scores.ridge * float(np.trace(scores.covariance))
    crowded = len(scores.laplacian.design) > 10 * scores.size
    variance = scores.local_variances(1 if crowded else _ROUNDS)[0]
    return (scores.size - 1) * (1 - scores.ridge * float(variance.mean()))
