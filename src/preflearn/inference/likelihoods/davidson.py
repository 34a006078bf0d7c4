"""Davidson's (1970) likelihood for comparisons that may end in a tie."""

from dataclasses import dataclass

import numpy as np

from preflearn.inference.likelihoods.base import Derivatives, Likelihood, Tilted
from preflearn.inference.likelihoods.quadrature import tilted_moments
from preflearn.support.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(48)


@dataclass(frozen=True)
class Davidson(Likelihood):
    """A loss, a tie and a win have the odds exp(-z / 2) : nu : exp(z / 2).

    A site's outcome counts a tie as half a win. Its log likelihood leaves out the term
    `ties * log(nu)`, which does not depend on z.
    """

    nu: float

    def chances(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Give the chances of a loss, a tie and a win."""
        root = np.exp(-np.abs(z) / 2)
        likelier = 1 / (1 + root * (self.nu + root))
        upset, ahead = root**2 * likelier, z > 0
        tie = self.nu * root * likelier
        return np.where(ahead, upset, likelier), tie, np.where(ahead, likelier, upset)

    def expected_chances(self, mean: Floats, variance: Floats) -> Floats:
        """Give `(m, 3)` chances of a loss, a tie and a win, where z is normal."""
        total, spread = np.zeros((3, len(mean))), np.sqrt(variance)
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            total += weight * np.array(self.chances(mean + node * spread))
        total[0] = np.where(mean == 0, total[2], total[0])
        return total.T

    def log_prob(self, z: Floats, outcome: Floats, weight: Floats) -> Floats:
        half = np.abs(z) / 2
        root = np.exp(-half)
        return weight * ((outcome - 0.5) * z - half - np.log1p(root * (self.nu + root)))

    def derivatives(self, z: Floats, outcome: Floats, weight: Floats) -> Derivatives:
        loss, tie, win = self.chances(z)
        lead = (win - loss) / 2
        return Derivatives(
            self.log_prob(z, outcome, weight),
            weight * (outcome - 0.5 - lead),
            weight * (win * loss + tie * (win + loss) / 4),
            weight * lead * (2 * lead**2 + 0.75 * tie - 0.5),
        )

    def tilted(self, mean: Floats, variance: Floats, outcome: Floats, weight: Floats) -> Tilted:
        return Tilted(*tilted_moments(self, mean, np.maximum(variance, 1e-12), outcome, weight))

    def predict(self, mean: Floats, variance: Floats) -> Floats:
        loss, _, win = self.expected_chances(mean, variance).T
        return np.asarray(0.5 + (win - loss) / 2)
