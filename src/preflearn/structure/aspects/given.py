"""Maximum likelihood weights for given aspects, and the test against Bradley-Terry."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, expit, logit, xlogy

from preflearn.structure.aspects.rule import choice_chances, deviance, leads, matching_scores
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.stored import stored

#: The information matrix takes pairs times aspects squared.
MOST_ITEMS = 200

#: A log weight's bound. The likelihood is flat far out, where an unbounded search runs away.
_BOUND = 15.0
_N_STARTS = 10
#: The standard error of a log weight that the votes say nothing about.
_UNKNOWN_STD = 10.0


@stored("bradley-terry-test")
@dataclass(frozen=True)
class BradleyTerryTest:
    """Whether shared aspects explain the votes better than one score for each item does.

    Attributes
    ----------
    deviance : float
        Bradley-Terry's deviance, at the same lapse.
    statistic : float
        How much lower the aspects' deviance is.
    degrees_of_freedom : int
        How many more free weights the aspects have.
    p_value : float
        The chance of so large a statistic under Bradley-Terry. It is NaN where the test does not
        hold: if an item has no aspect of its own, or if the aspects were chosen from these votes.
    """

    deviance: float
    statistic: float
    degrees_of_freedom: int
    p_value: float


@stored("aspect-weights")
@dataclass(frozen=True, eq=False)
class AspectWeights:
    """Fitted weights that sum to 1, and the normal approximation about them.

    The covariance of the log weights is `root @ root.T`. `n_free` is how many directions in them
    the votes determine, and `undetermined` marks the weights that have a part in another.
    """

    aspects: Ints
    weights: Floats
    root: Floats
    undetermined: Bools
    lapse: float
    deviance: float
    n_free: int
    converged: bool
    n_draws: int = 1000

    @property
    def std(self) -> Floats:
        """The weights' standard errors, given that they sum to 1."""
        relative = self.root - self.weights @ self.root
        return np.where(self.undetermined, np.nan, self.weights * np.linalg.norm(relative, axis=1))

    @cached_property
    def chances(self) -> Floats:
        return choice_chances(leads(self.aspects, self.weights), self.lapse)

    @cached_property
    def scores(self) -> Floats:
        return matching_scores(self.chances)[0]

    @cached_property
    def drawn_scores(self) -> Floats:
        """Normal draws, by the delta method."""
        items = np.arange(len(self.aspects))
        slopes = np.array([self._slopes(np.full_like(items, i), items).sum(axis=0) for i in items])
        steps = np.linalg.solve(matching_scores(self.chances)[1], slopes)
        return self.scores + self._noise(4000) @ (steps @ self.root).T

    def draw_chances(self, first: Ints, second: Ints) -> Floats:
        """Give `(n_draws, m)` chances whose log odds are normal, by the delta method."""
        chance = self.chances[first, second]
        slopes = self._slopes(first, second) / np.maximum(chance * (1 - chance), 1e-300)[:, None]
        drawn: Floats = expit(logit(chance) + self._noise(self.n_draws) @ (slopes @ self.root).T)
        return drawn

    def _slopes(self, first: Ints, second: Ints) -> Floats:
        return _slopes(self.aspects, self.weights, self.lapse, first, second)

    def _noise(self, n_draws: int) -> Floats:
        """Standard normal draws. Where there are enough, their covariance is made exact."""
        noise = np.random.default_rng(0).standard_normal((n_draws, len(self.weights)))
        if n_draws <= 2 * len(self.weights):
            return noise
        whitened: Floats = math.sqrt(n_draws) * np.linalg.qr(noise - noise.mean(axis=0))[0]
        return whitened


def fit_weights(
    wins: Floats, aspects: Ints, lapse: float, rng: np.random.Generator
) -> AspectWeights:
    """Take the best of several bounded searches, since the likelihood is not concave."""
    size = aspects.shape[1]
    n_starts = _N_STARTS if (aspects.sum(axis=0) > 1).any() or lapse else 1
    starts = [np.zeros(size), *rng.normal(0, 1.5, (n_starts - 1, size))]
    searches = [search(wins, aspects, lapse, start) for start in starts]
    least = min(value for value, _, _ in searches)
    # Among equally good ends the first wins, so that the seed matters only where it must.
    value, log_weights, converged = next(end for end in searches if end[0] < least + 1e-4)
    weights = np.exp(log_weights) / np.exp(log_weights).sum()

    first, second = np.nonzero(np.triu(wins + wins.T))
    chance = choice_chances(leads(aspects, weights), lapse)[first, second]
    precision = (wins + wins.T)[first, second] / np.maximum(chance * (1 - chance), 1e-300)
    slopes = np.sqrt(precision)[:, None] * _slopes(aspects, weights, lapse, first, second)
    # Rank is read at weights in general position, where none is so small as to pass for absent.
    general = _slopes(
        aspects, np.random.default_rng(0).uniform(1, 2, int(size)), 0.0, first, second
    )
    values, vectors = np.linalg.eigh(general.T @ general)
    null_space = vectors[:, values <= 1e-10 * values[-1]]
    # The common scale is always free. A weight is determined if it moves only with the majority.
    undetermined = np.abs(null_space - np.median(null_space, axis=0)).max(axis=1) > 1e-6
    values, vectors = np.linalg.eigh(slopes.T @ slopes)
    root = vectors / np.sqrt(np.maximum(values, _UNKNOWN_STD**-2))
    n_free = size - null_space.shape[1]
    return AspectWeights(aspects, weights, root, undetermined, lapse, value, n_free, converged)


def compare_with_bradley_terry(
    wins: Floats, fit: AspectWeights, *, chosen: bool
) -> BradleyTerryTest:
    """Give the likelihood ratio test. `chosen` says that the aspects came from these votes."""
    plain = fit_weights(
        wins, np.eye(len(wins), dtype=np.int64), fit.lapse, np.random.default_rng(0)
    )
    statistic, freedom = plain.deviance - fit.deviance, fit.n_free - plain.n_free
    nested = fit.aspects[:, fit.aspects.sum(axis=0) == 1].any(axis=1).all()
    p_value = math.nan
    if nested and not chosen:
        statistic = max(statistic, 0.0) if freedom else 0.0
        p_value = float(chdtrc(freedom, statistic)) if freedom else 1.0
    return BradleyTerryTest(plain.deviance, statistic, freedom, p_value)


def search(wins: Floats, aspects: Ints, lapse: float, start: Floats) -> tuple[float, Floats, bool]:
    """Give the deviance, the log weights, and whether the search ended at a stationary point."""
    has = aspects.astype(np.float64)
    shares = wins * (len(wins) / wins.sum())

    def loss(log_weights: Floats) -> tuple[float, Floats]:
        weights = np.exp(log_weights)
        lead = leads(has, weights)
        chances, total = choice_chances(lead, lapse), lead + lead.T
        pull = shares / np.maximum(chances, 1e-300)
        by_lead = (1 - 2 * lapse) * (pull - pull.T) * lead.T / np.where(total > 0, total, 1) ** 2
        gradient = weights * (has * (by_lead @ (1 - has))).sum(axis=0)
        return -float(xlogy(shares, chances).sum()), -gradient

    bounds = [(-_BOUND, _BOUND)] * len(start)
    options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 2000, "maxcor": 30}
    end = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    slope = np.abs(end.x - np.clip(end.x - end.jac, -_BOUND, _BOUND)).max()
    return (
        deviance(wins, choice_chances(leads(has, np.exp(end.x)), lapse)),
        end.x,
        bool(slope < 1e-4),
    )


def _slopes(aspects: Ints, weights: Floats, lapse: float, first: Ints, second: Ints) -> Floats:
    """Give the `(m, K)` derivatives of some pairs' chances by the log weights."""
    side = aspects[first] - aspects[second]
    ahead, behind = (side > 0) * weights, (side < 0) * weights
    lead, lag = ahead.sum(axis=1, keepdims=True), behind.sum(axis=1, keepdims=True)
    total = np.where(lead + lag > 0, lead + lag, 1)
    slopes: Floats = (1 - 2 * lapse) * (ahead * lag - behind * lead) / total**2
    return slopes
