"""The one-dimensional integrals of a sigmoid against a normal that have no closed form."""

import numpy as np
from scipy.special import ndtr

from preflearn.inference.likelihoods.base import Likelihood
from preflearn.support.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
#: The integral ends where the log integrand has fallen this far below its peak.
_DEPTH = 18.0
#: Sites are integrated this many at a time, so that their nodes stay in the cache.
_BLOCK = 2048


def tilted_moments(
    likelihood: Likelihood, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """Give the fields of `Tilted` for a log-concave likelihood.

    The integrand may be far narrower than the normal (many votes), or be the normal cut off by a
    cliff (a wide prior). Nodes placed by the normal miss both. So find where the mass lies, split
    that range at the cliff, and give each side a Gauss-Legendre rule, whose nodes crowd its ends.
    """
    results = np.empty((3, len(mean)))
    for start in range(0, len(mean), _BLOCK):
        block = slice(start, start + _BLOCK)
        site = (mean[block], variance[block], outcome[block], weight[block])
        results[:, block] = _integrate(likelihood, *site)
    return results[0], results[1], results[2]


def _integrate(
    likelihood: Likelihood, mean: Floats, variance: Floats, outcome: Floats, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    def expand(shift: Floats) -> tuple[Floats, Floats, Floats]:
        local = likelihood.derivatives(mean + shift, outcome, weight)
        pull = shift / variance
        return local.log_prob - shift * pull / 2, local.slope - pull, local.precision + 1 / variance

    # Newton's method for the peak, with bisection where it strays or stalls.
    peak = np.zeros_like(mean)
    height, slope, curvature = expand(peak)
    low, high = np.minimum(slope * variance, 0), np.maximum(slope * variance, 0)
    stride = np.full_like(mean, np.inf)
    for _ in range(100):
        moving = slope**2 * variance > 1e-2
        if not moving.any():
            break
        low, high = np.where(slope > 0, peak, low), np.where(slope < 0, peak, high)
        newton = peak + slope / curvature
        trusted = (low <= newton) & (newton <= high) & (np.abs(slope / curvature) < stride / 2)
        target = np.where(moving, np.where(trusted, newton, (low + high) / 2), peak)
        stride, peak = np.abs(target - peak), target
        height, slope, curvature = expand(peak)

    # On a concave function, Newton's method closes in on a level from outside and never crosses.
    ends = []
    for side in (-1, 1):
        end = peak + side * np.sqrt(2 * _DEPTH / curvature)
        limit = np.sqrt(2 * _DEPTH * variance) * 1.02
        for _ in range(8):
            level, slope, _ = expand(end)
            excess = level - height + _DEPTH
            if (np.abs(excess + 3) < 6).all():
                break
            end = peak + side * np.minimum(side * (end - excess / slope - peak), limit)
        ends.append(end)

    # Unanimous votes leave the normal alone beyond the point where they all become likely.
    cliff = np.where(outcome < 0.5, -1, 1) * (2 + np.log1p(weight)) - mean
    inside = (ends[0] < cliff) & (cliff < ends[1]) & (variance > 4) & (outcome * (1 - outcome) == 0)
    split = np.where(inside, cliff, peak)
    shift = np.vstack([split + np.outer((_NODES + 1) / 2, end - split) for end in ends])
    width = np.vstack([np.outer(_WEIGHTS / 2, np.abs(end - split)) for end in ends])
    level = likelihood.log_prob(mean + shift, outcome, weight) - shift**2 / (2 * variance)
    mass = width * np.exp(level - height)
    total = mass.sum(axis=0)
    first = np.einsum("ij,ij->j", mass, shift) / total
    second = np.einsum("ij,ij->j", mass, (shift - first) ** 2) / total
    log_prob = height + np.log(total) - 0.5 * np.log(2 * np.pi * variance)

    # A narrow normal is barely changed, so its moments cancel, and the site's own slopes serve.
    local = likelihood.derivatives(mean + first, outcome, weight)
    narrow = variance * np.maximum(weight, 1) < 1e-3
    return (
        log_prob,
        np.where(narrow, local.slope - variance * local.precision_slope / 2, first / variance),
        np.where(
            narrow,
            local.precision / (1 + variance * local.precision),
            np.maximum(1 - second / variance, 0) / variance,
        ),
    )


def logistic_normal_integral(mean: Floats, variance: Floats) -> Floats:
    """Give E[expit(z)] for a normal z, to about 1e-9.

    A logistic variable is a normal one whose scale is twice a Kolmogorov variable (Andrews and
    Mallows 1974), so the answer is an average of probit integrals: the trapezoid rule in log scale.
    """
    scales = np.exp(np.arange(-1.4, 1.7, 0.16))
    terms = np.arange(1, 40)[:, None]
    series = (-1.0) ** (terms - 1) * terms**2 * np.exp(-2 * (terms * scales) ** 2)
    shares = scales**2 * series.sum(axis=0)
    total = np.zeros(np.broadcast(mean, variance).shape)
    for scale, share in zip(scales, shares / shares.sum(), strict=True):
        total += share * ndtr(mean / np.sqrt(4 * scale**2 + variance))
    return np.where(mean == 0, 0.5, np.minimum(total, 1.0))
