"""Which of the aspects that the sampler proposes the votes support.

The aspects were picked from all the groups of items that there are, so each test is corrected for
that choice: a group gets a share of the level in proportion to its prior (weighted Bonferroni).
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, comb, expit, ndtr

from preflearn.structure.aspects.given import search
from preflearn.structure.aspects.rule import deviance
from preflearn.support.arrays import Bools, Floats

_LEVEL = 0.05
#: Once some aspects pass, one that this share of the draws hold needs only the uncorrected test.
_COMMON = 0.25
#: The rival model, of one score for each item, may have up to this lapse.
_MOST_LAPSE = 0.05


def supported_aspects(wins: Floats, shared: Floats, support: Floats, lapse: float) -> Bools:
    """Say which `shared` aspects, best `support` first, the votes need beside the items' own."""
    n_items, sizes = len(wins), shared.sum(axis=0)
    prior = 1 / (sizes * comb(n_items, sizes) * sum(1 / size for size in range(2, n_items)))

    def misfit(kept: Bools, lapse: float = lapse) -> float:
        aspects = np.hstack([np.eye(n_items), shared[:, kept]]).astype(np.int64)
        return search(wins, aspects, lapse, np.zeros(aspects.shape[1]))[0]

    kept = np.ones(len(sizes), dtype=bool)
    best = misfit(kept)
    n_pairs = int(np.count_nonzero(np.triu(wins + wins.T)))
    dispersion = _dispersion(best, n_pairs - (n_items - 1))
    for aspect in reversed(range(len(kept))):
        kept[aspect] = False
        without = misfit(kept)
        level = _LEVEL / 2 if support[aspect] >= _COMMON else _LEVEL * prior[aspect]
        kept[aspect] = _p_value((without - best) / dispersion, 1) < level
        best = best if kept[aspect] else without

    one_score, its_lapse = _fit_one_score(wins, max(lapse, _MOST_LAPSE))
    for count, last in enumerate(np.flatnonzero(kept), start=1):
        first = kept & (np.arange(len(kept)) <= last)
        level = _LEVEL * 0.5**count * math.factorial(count) * prior[first].prod()
        least = min(misfit(first, lapse), misfit(first, its_lapse))
        if _p_value((one_score - least) / dispersion, count) < level:
            return kept
    return np.zeros_like(kept)


def _p_value(statistic: float, n_weights: int) -> float:
    """Bound the likelihood ratio test of weights that cannot be negative (Perlman 1969)."""
    if statistic <= 0:
        return 1.0
    fewer = chdtrc(n_weights - 1, statistic) if n_weights > 1 else 0.0
    return float(fewer + chdtrc(n_weights, statistic)) / 2


def _dispersion(misfit: float, freedom: int) -> float:
    """Give the factor by which the counts scatter more than independent votes, if they do."""
    return misfit / freedom if freedom > 0 and chdtrc(freedom, misfit) < _LEVEL else 1.0


def _fit_one_score(wins: Floats, most_lapse: float) -> tuple[float, float]:
    """Give the deviance and the lapse of one score for each item, under the better of two links.

    Against Bradley-Terry alone, aspects would be found wherever its link or lapse is wrong.
    """
    shares = wins * (len(wins) / wins.sum())

    def chances(point: Floats, probit: bool) -> tuple[Floats, Floats, Floats]:
        """Give the pairs' chances, and their derivatives by the gap and by the lapse."""
        gap, lapse = point[:-1, None] - point[:-1], point[-1]
        link = ndtr(gap) if probit else expit(gap)
        slope = np.exp(-(gap**2) / 2) / math.sqrt(2 * math.pi) if probit else link * (1 - link)
        return lapse + (1 - 2 * lapse) * link, (1 - 2 * lapse) * slope, 1 - 2 * link

    def loss(point: Floats, probit: bool) -> tuple[float, Floats]:
        chance, by_gap, by_lapse = chances(point, probit)
        pull = shares / chance
        by_score = ((pull - pull.T) * by_gap).sum(axis=1)
        return -np.vdot(shares, np.log(chance)), -np.append(by_score, np.vdot(pull, by_lapse))

    start = np.append(np.zeros(len(wins)), 0.01)
    bounds = [(-30.0, 30.0)] * len(wins) + [(1e-9, most_lapse)]
    options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 2000}
    found = []
    for probit in (False, True):
        end = minimize(loss, start, (probit,), "L-BFGS-B", True, bounds=bounds, options=options)
        found.append((deviance(wins, chances(end.x, probit)[0]), float(end.x[-1])))
    return min(found)
