"""Cluster-robust errors, under any prior, for the pairs of a ranking or the votes of a `group`.

The sandwich S M S has the clusters' summed gradients in M where the model has H. Alone it is noisy,
and zero for an unbeaten item. So M is pulled toward H times the design effect of all items, and it
never counts for less than H. Each item's own design effect, pulled the same way, is a floor.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from preflearn.inference.contracts import Bordered
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.sites import JointSites, Sites
from preflearn.inference.observations.votes import Votes
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.widened import Robustness, coupled
from preflearn.inference.priors import scores
from preflearn.inference.priors.dense import DensePrior
from preflearn.inference.priors.effects import Spread
from preflearn.support.arrays import Floats, Ints

#: How many clusters' worth of trust the pooled design effect gets, beside an item's own.
_TRUST_GROUPS, _TRUST_RANKINGS = 4.0, 30.0
#: The same for the expected design effect, beside the pooled one.
_TRUST_EXPECTED = 4.0


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The clusters' gradients at a fit.

    Attributes
    ----------
    gradients : sparse (clusters, n + e) floats
        By the scores and then the effects.
    independent : (n,) floats
        The diagonal that M would have if every clustered vote stood alone.
    n_clusters : (n,) floats
        Kish's effective number of each item's clusters.
    whole, within : Bordered
        The curvature of all the votes, and of the clustered ones. The rest, which only
        `partial_fit` can mix in, keep the model's variance.
    expected : float
        The design effect that rankings of these lengths should have.
    count, n_groups
        How many clusters there are, and how many of them are groups.
    """

    gradients: Any
    independent: Floats
    n_clusters: Floats
    whole: Bordered
    within: Bordered
    expected: float
    count: float
    n_groups: int

    @classmethod
    def of(cls, votes: Votes, sites: Sites, latent: Floats, seen: Ints | None = None) -> Self:
        """`sites` are the votes' as fitted: perhaps tempered, and of the items `seen` alone."""
        assert votes.dependent is not None
        (rows, cluster, copies), size = votes.dependent.clusters(), len(latent)
        if seen is not None:
            rows = rows.renumbered(np.searchsorted(seen, np.arange(len(votes.counts))))
        total = float(votes.rows.weight.sum())
        share = float(sites.weight.sum()) / total
        each = replace(votes.model, link=sites.likelihood).sites(rows, size)
        each = each.given(sites.effects).scaled(share)
        local, own = each.derivatives(latent), each.own_terms(latent)
        entries = 1 / np.sqrt(copies[cluster]), (cluster, np.arange(len(rows)))
        by_cluster = sparse.csr_array(entries, shape=(len(copies), len(rows)))
        by_score = by_cluster.multiply(local.slope) @ each.design.matrix
        by_effect = by_cluster @ each.by_effect(local.slope, own.slope if own else None)
        spread = (by_cluster.multiply(local.precision) @ abs(each.design.matrix)).power(2)
        point = np.concatenate([latent, sites.effects])
        whole, within = (JointSites(part).expand(point).curvature for part in (sites, each))
        return cls(
            sparse.hstack([by_score, sparse.csr_array(by_effect)], format="csr"),
            each.design.degrees(local.slope**2 / rows.weight),
            within.inner.diagonal**2 / np.maximum(spread.sum(axis=0), 1e-300),
            whole,
            within,
            share * (1 + votes.dependent.excess / total),
            float(copies.sum()),
            votes.dependent.n_groups,
        )

    def design_effect(self) -> float:
        """Give how many of the votes are worth one independent vote, from M's diagonal alone."""
        information = np.maximum(self.whole.inner.diagonal, 1e-300)
        alone = self.independent + information - self.within.inner.diagonal
        against_alone = (self._diagonal / information).sum() / (alone / information).sum()
        return max(against_alone, self._pooled(self._diagonal / information, 1.0)[0], 1.0)

    def widen(
        self, plain: Posterior, curvature: Bordered, spread: Spread, effect_precision: Floats
    ) -> tuple[Spread, Robustness]:
        """Give the spread with what the clusters add to it, and each item's floor.

        `plain` is the posterior given the effects, under the Gaussian sites of `curvature`.
        """
        size, variance = len(plain.mean), coupled(plain, spread.latent).variance()
        if size > scores.MOST_EXACT:
            information = np.maximum(self.whole.inner.diagonal, 1e-300)
            from_data = np.minimum(variance**2 * information, variance)
            return spread, self.floor(self._diagonal / information, from_data, variance, variance)
        covariance, bread = joint_covariance(plain, spread), curvature.dense()
        meat = (self.gradients.T @ self.gradients).toarray()
        meat += self.whole.dense() - self.within.dense()
        informed = bread + np.diag(np.concatenate([np.zeros(size), effect_precision]))
        observed, from_data = (
            np.einsum("ij,ij->j", covariance[:, :size], filling @ covariance[:, :size])
            for filling in (meat, informed)
        )
        ratio = observed / np.maximum(from_data, 1e-9 * variance + 1e-300)
        from_data = np.clip(from_data, 0, variance)
        pooled, freedom = self._pooled(ratio, from_data / np.maximum(variance, 1e-300))
        # The raw M needs many clusters for each item, and more in all than it has rows.
        typical, count = float(np.median(freedom)), self.count
        raw = min(typical / (typical + self._trust), count / (count + self._trust + size))
        excess = raw * meat + ((1 - raw) * pooled - 1) * bread
        root = DensePrior(np.zeros(len(covariance)), covariance).root
        values, vectors = np.linalg.eigh(root.T @ excess @ root)
        directions, lengths = root @ vectors[:, values > 1e-6], np.sqrt(values[values > 1e-6])
        moves = directions * lengths
        weights = excess @ directions / lengths - bread @ moves
        added = Spread(moves[:size], weights[:size], moves[size:])
        reached = variance + linalg.row_squares(moves[:size])
        return spread.joined(added), self.floor(ratio, from_data, variance, reached)

    def floor(
        self, ratio: Floats, from_data: Floats, variance: Floats, reached: Floats
    ) -> Robustness:
        """Multiply the data's part of each variance by its design effect, raw in `ratio`."""
        pooled, freedom = self._pooled(ratio, from_data / np.maximum(variance, 1e-300))
        squares = self.n_clusters * np.maximum(ratio, 0)
        effect = (squares + self._trust * pooled) / (freedom + self._trust)
        robust = np.maximum(variance + (effect - 1) * from_data, 1e-300)
        if self.n_groups < 2:
            freedom = np.full(len(ratio), np.inf)
        else:  # Satterthwaite: only the data's part of the variance was estimated.
            estimated = np.maximum(effect * from_data / robust, 1e-3)
            freedom = np.minimum(freedom + self._trust, self.n_groups - 1) / estimated**2
        final = np.maximum(robust, reached)
        return Robustness(np.sqrt(final / np.maximum(reached, 1e-300)), robust / final, freedom)

    def _pooled(self, ratio: Floats, used: Floats | float) -> tuple[float, Floats]:
        """Give the design effect of all items, and each one's clusters less those `used`."""
        freedom = np.maximum(self.n_clusters - used, 0)
        squares = self.n_clusters @ np.maximum(ratio, 0) + _TRUST_EXPECTED * self.expected
        return float(squares / (freedom.sum() + _TRUST_EXPECTED)), freedom

    @property
    def _trust(self) -> float:
        return _TRUST_GROUPS if self.n_groups else _TRUST_RANKINGS

    @cached_property
    def _diagonal(self) -> Floats:
        clustered = self.gradients.power(2).sum(axis=0)[: len(self.n_clusters)]
        return np.asarray(clustered + self.whole.inner.diagonal - self.within.inner.diagonal)


def joint_covariance(plain: Posterior, spread: Spread) -> Floats:
    """Give the covariance of the centred scores, followed by the effects."""
    size = len(plain.mean)
    given = plain.covariance_times(np.eye(size) - 1 / size)
    loadings = np.vstack([spread.latent - spread.latent.mean(axis=0), spread.effects])
    covariance = loadings @ loadings.T
    covariance[:size, :size] += given - given.mean(axis=0)
    return covariance
