"""The likelihood of tallied votes, as a function of the scores and of up to two effects.

The latent vector holds the n scores, then the order effect if there is one, then the log of
Davidson's tie parameter if there is one.
"""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.inference.contracts import Expansion
from preflearn.inference.likelihoods.base import Derivatives, Likelihood, Tilted
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors.laplacian import Laplacian
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.support.arrays import Floats

#: Pairs are evaluated this many at a time, so that the temporary arrays stay in the cache.
_BLOCK = 2**14


@dataclass(frozen=True, eq=False)
class VoteCurvature:
    """The scores' Laplacian, with an `(n, e)` border and an `(e, e)` corner for the effects."""

    laplacian: Laplacian
    border: Floats
    corner: Floats

    @property
    def diagonal(self) -> Floats:
        return np.concatenate([self.laplacian.diagonal, np.diagonal(self.corner)])

    def times(self, vectors: Floats) -> Floats:
        scores, effects = np.split(vectors, [len(self.border)])
        top = self.laplacian.times(scores) + self.border @ effects
        return np.concatenate([top, self.border.T @ scores + self.corner @ effects])


@dataclass(frozen=True)
class VoteModel:
    """How scores give votes. With `davidson`, its own link stands in for `link`."""

    link: Likelihood
    order_effect: bool
    davidson: bool

    @property
    def n_effects(self) -> int:
        return self.order_effect + self.davidson

    def likelihood(self, latent: Floats) -> Likelihood:
        return Davidson(math.exp(min(latent[-1], 300))) if self.davidson else self.link

    def gaps(self, tallies: Tallies, latent: Floats) -> Floats:
        gaps = tallies.design.times(latent)
        if self.order_effect:
            gaps += latent[tallies.design.size] * tallies.side
        return gaps

    def derivatives(self, tallies: Tallies, latent: Floats) -> Derivatives:
        gaps, likelihood = self.gaps(tallies, latent), self.likelihood(latent)
        terms = np.empty((4, len(gaps)))
        for start in range(0, len(gaps), _BLOCK):
            at = slice(start, start + _BLOCK)
            local = likelihood.derivatives(gaps[at], tallies.outcome[at], tallies.weight[at])
            for row, term in zip(terms, vars(local).values(), strict=True):
                row[at] = term
        return Derivatives(*terms)

    def expand(self, tallies: Tallies, latent: Floats) -> Expansion[VoteCurvature]:
        """Sum the log likelihood and its derivatives. The curvature needs merged tallies."""
        local = self.derivatives(tallies, latent)
        design, side, weight = tallies.design, tallies.side, tallies.weight
        height, gradient = float(local.log_prob.sum()), [design.transposed_times(local.slope)]
        border, corner = np.zeros((design.size, self.n_effects)), np.zeros((self.n_effects,) * 2)
        if self.order_effect:
            gradient.append(np.array([side @ local.slope]))
            border[:, 0] = design.transposed_times(side * local.precision)
            corner[0, 0] = np.abs(side) @ local.precision
        if isinstance(likelihood := self.likelihood(latent), Davidson):
            loss, tie, win = likelihood.chances(self.gaps(tallies, latent))
            height += tallies.tie_weight * latent[-1]
            gradient.append(np.array([tallies.tie_weight - weight @ tie]))
            cross = weight * tie * (loss - win) / 2
            border[:, -1] = design.transposed_times(cross)
            corner[0, -1] = corner[-1, 0] = side @ cross
            corner[-1, -1] = weight @ (tie * (win + loss))
        curvature = VoteCurvature(Laplacian(design, local.precision.copy()), border, corner)
        return Expansion(height, np.concatenate(gradient), curvature)

    def sites(self, tallies: Tallies, latent: Floats) -> Sites:
        """Give sites over the scores alone, with the effects held at their values in `latent`."""
        fields = (tallies.design, tallies.outcome, tallies.weight, self.likelihood(latent))
        if not self.order_effect:
            return Sites(*fields)
        return _OffsetSites(*fields, latent[tallies.design.size] * tallies.side)


@dataclass(frozen=True, eq=False)
class TalliedVotes:
    """The observations of tallies in memory."""

    model: VoteModel
    tallies: Tallies

    def expand(self, latent: Floats) -> Expansion[VoteCurvature]:
        return self.model.expand(self.tallies, latent)


@dataclass(frozen=True, eq=False)
class _OffsetSites(Sites):
    offset: Floats

    def derivatives(self, latent: Floats) -> Derivatives:
        gaps = self.design.times(latent) + self.offset
        return self.likelihood.derivatives(gaps, self.outcome, self.weight)

    def tilted(self, mean: Floats, variance: Floats) -> Tilted:
        return super().tilted(mean + self.offset, variance)
