"""Place a new judge among the fitted clusters, from that judge's answers alone."""

import math

import numpy as np
from scipy.special import log_ndtr, logsumexp, softmax

from preflearn.structure.clusters.answers import Answers, probit_terms
from preflearn.structure.clusters.draws import ClusterDraws
from preflearn.structure.clusters.partition import Partitions
from preflearn.support.arrays import Floats, Ints

_MOST_DRAWS = 100
_MOST_NEWTON_STEPS = 30
#: Importance samples for each cluster of each draw, and how many of them come from the prior, whose
#: tails a normal fitted at the mode lacks.
_N_SAMPLES, _N_FROM_PRIOR = 16, 4
_MOST_ENTRIES = 4_000_000


def place_judges(draws: ClusterDraws, cluster: Ints, answers: Answers) -> Floats:
    """Give each judge's chance of each reported `cluster`, and last of a new one.

    A drawn cluster's chance is its share times the evidence of the answers. It is passed on to the
    reported clusters in proportion to its members.
    """
    chosen = np.arange(0, len(draws), math.ceil(len(draws) / _MOST_DRAWS))
    share, means, variance = (part[chosen] for part in draws.new_judge())
    passed = reported_shares(draws, chosen, cluster)

    draw, k = np.nonzero(share)
    scale = np.sqrt(variance[draw, k])[:, None, None]
    # One fixed set of samples, so that a judge's place does not depend on who else is in the call.
    noise = np.random.default_rng(0).standard_normal((len(draw), _N_SAMPLES, means.shape[2]))
    factors = draws.factors[chosen].astype(np.float64)
    chances = np.empty((len(answers.start) - 1, passed.shape[2]))
    for judge in range(len(chances)):
        own = slice(answers.start[judge], answers.start[judge + 1])
        winner, loser = (answers.cell_item[side[own]] for side in (answers.winner, answers.loser))
        log_chance = np.full(share.shape, -np.inf)
        size = max(_MOST_ENTRIES // (_N_SAMPLES * max(len(winner), 1)), 1)
        for start in range(0, len(draw), size):
            part = slice(start, start + size)
            rows, at = draw[part, None], (draw[part], k[part])
            difference = factors[rows, winner] - factors[rows, loser]
            base = np.einsum("cam,cm->ca", difference, means[at])
            evidence = log_evidence(
                base, scale[part] * difference, answers.weight[own], noise[part]
            )
            log_chance[at] = np.log(share[at]) + evidence
        chances[judge] = np.einsum("dk,dkc->c", softmax(log_chance, axis=1), passed) / len(chosen)
    return chances


def reported_shares(draws: ClusterDraws, chosen: Ints, cluster: Ints) -> Floats:
    """Give the share of each `chosen` draw's clusters in each reported one. New ones come last."""
    partitions = Partitions(draws.cluster[chosen])
    overlap = partitions.overlap(cluster) / np.maximum(partitions.sizes, 1)[:, None]
    passed = np.zeros((len(chosen), draws.centres.shape[1] + 1, overlap.shape[1] + 1))
    passed[:, : partitions.width, :-1] = overlap.reshape(len(chosen), partitions.width, -1)
    passed[:, -1, -1] = 1
    return passed


def log_evidence(base: Floats, design: Floats, weight: Floats, noise: Floats) -> Floats:
    """Estimate log E[prod Phi((base + design z) / sqrt 2) ^ weight] for a standard normal z.

    There are c problems of a answers: `base` is `(c, a)`, `design` `(c, a, M)`, and `noise` holds
    `(c, samples, M)` standard normal draws. The importance samples lie about the mode.
    """
    mode = np.zeros((len(base), design.shape[2], 1))
    for _ in range(_MOST_NEWTON_STEPS):
        _, slope, curvature = probit_terms(base + (design @ mode)[..., 0])
        hessian = np.eye(design.shape[2]) + design.mT @ ((weight * curvature)[..., None] * design)
        gradient = design.mT @ (weight * slope)[..., None] - mode
        step = np.linalg.solve(hessian, gradient)
        mode += step
        if (step.mT @ gradient).max() < 0.05:
            break
    root = np.linalg.cholesky(hessian)
    z = mode.mT + noise @ np.linalg.inv(root)
    z[:, :_N_FROM_PRIOR] = noise[:, :_N_FROM_PRIOR]
    prior = -np.square(z).sum(axis=2) / 2
    fitted = -np.square((z - mode.mT) @ root).sum(axis=2) / 2
    fitted += np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    n_fitted = noise.shape[1] - _N_FROM_PRIOR
    proposal = np.logaddexp(prior + math.log(_N_FROM_PRIOR), fitted + math.log(n_fitted))
    fit = log_ndtr((base[:, None] + z @ design.mT) / math.sqrt(2)) @ weight
    evidence: Floats = logsumexp(fit + prior - proposal, axis=1)
    return evidence
