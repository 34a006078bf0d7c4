"""Standard errors for votes that come in clusters: the pairs of a ranking, or a `group`.

A sandwich estimate measures each item's design effect: its variance over that of independent votes.
Alone that is noisy, and zero for an unbeaten item. So it is pulled toward the effect of all items,
and that toward what rankings of these lengths should have, and it is never less than 1.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.names import locate, number_keys
from preflearn.inference.posteriors.scores import ScoreBelief
from preflearn.inference.priors.laplacian import Laplacian
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.items.leaderboard.vote_model import VoteModel
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.stored import stored

#: How many clusters' worth of trust the pooled design effect gets, beside an item's own.
_TRUST_GROUPS, _TRUST_RANKINGS = 4.0, 30.0
#: The same for the expected design effect, beside the pooled one.
_TRUST_EXPECTED = 4.0


@stored("clustered-votes")
@dataclass(frozen=True, eq=False)
class ClusteredVotes:
    """The votes that belong to a cluster, unmerged.

    For each cluster, `copies` is how many independent ones it stands for, and `group` is its
    position in `group_names`, or -1 for a ranking. `excess` is the weight that the pairs of
    rankings overstate.
    """

    votes: Tallies
    cluster: Ints
    copies: Floats
    group: Ints
    group_names: Names
    n_rankings: float
    excess: float

    @classmethod
    def of(cls, comparisons: Comparisons, votes: Tallies) -> Self | None:
        """Give `None` for independent votes. `votes` holds the rows of `comparisons`."""
        rows, n_rankings, excess = rows_of(comparisons), 0.0, 0.0
        if rows.ranking is not None:
            cluster = number_keys(rows.ranking)[1]
            n_pairs = np.bincount(cluster)
            copies = np.bincount(cluster, rows.weight) / n_pairs
            # Among k equal items, a ranking's pairs have the design effect (k + 1) / 3.
            length = (1 + np.sqrt(1 + 8 * n_pairs)) / 2
            n_rankings, excess = float(copies.sum()), float(copies @ (n_pairs * (length - 2) / 3))
        if rows.group is not None and len(votes):
            used = rows.group.used()
            names, cluster, every = used.names, used.values, np.arange(len(used.names))
            return cls(votes, cluster, np.ones(len(names)), every, names, n_rankings, excess)
        if excess == 0:
            return None
        no_group = np.full(len(copies), -1)
        return cls(votes, cluster, copies, no_group, no_group[:0], n_rankings, excess)

    def followed_by(self, later: "ClusteredVotes") -> Self:
        """Join later votes. A group of the same name is the same group."""
        known = locate(later.group_names, self.group_names)
        new_names = later.group_names[known < 0]
        old_cluster = np.append(np.flatnonzero(self.group >= 0), -1)[np.append(known, -1)]
        target = old_cluster[later.group]
        new = target < 0
        target[new] = len(self.copies) + np.arange(new.sum())
        group = np.concatenate([self.group, later.group[new]])
        group[group >= 0] = np.arange((group >= 0).sum())
        return type(self)(
            self.votes.followed_by(later.votes),
            np.concatenate([self.cluster, target[later.cluster]]),
            np.concatenate([self.copies, later.copies[new]]),
            group,
            np.array([str(name) for name in (*self.group_names, *new_names)], dtype=object),
            self.n_rankings + later.n_rankings,
            self.excess + later.excess,
        )


@dataclass(frozen=True, eq=False)
class RobustErrors:
    """Each score's variance, the least it may be, and the degrees of freedom of its estimate."""

    variance: Floats
    least: Floats
    freedom: Floats

    @property
    def std(self) -> Floats:
        return np.sqrt(np.maximum(self.variance, self.least))

    def margin(self, level: float) -> Floats:
        """Give half the width of the interval, which is Student's where groups are few."""
        tail = 0.5 + level / 2
        student = stdtrit(self.freedom, tail) * np.sqrt(self.variance)
        return np.asarray(np.maximum(student, ndtri(tail) * self.std))


def robust_errors(
    clustered: ClusteredVotes,
    tallies: Tallies,
    model: VoteModel,
    latent: Floats,
    belief: ScoreBelief,
    origin: int | None = None,
) -> RobustErrors:
    """Give the errors of the scores less their average, or less the score of `origin`."""
    size = len(belief.mean)
    votes = replace(clustered.votes, design=replace(clustered.votes.design, size=size))
    local = model.derivatives(votes, latent)
    first, second = votes.design.columns
    cells = np.tile(clustered.cluster, 2), np.concatenate([first, second])
    per_copy = 1 / np.sqrt(np.maximum(clustered.copies, 1e-300))[clustered.cluster]

    def by_cluster(for_first: Floats, for_second: Floats) -> sparse.csr_array:
        values = np.concatenate([for_first * per_copy, for_second * per_copy])
        return sparse.csr_array((values, cells), shape=(len(clustered.copies), size))

    residuals = by_cluster(local.slope, -local.slope)
    information = votes.design.degrees(local.precision)
    concentration = by_cluster(local.precision, local.precision).power(2).sum(axis=0)
    n_clusters = information**2 / np.maximum(concentration, 1e-300)  # Kish's effective number

    # Votes outside any cluster, which only `partial_fit` can mix in, keep the model's variance.
    def curvature(of: Tallies) -> Laplacian:
        return Laplacian(of.design, model.derivatives(of, latent).precision)

    whole, within = curvature(tallies), curvature(votes.merged())
    variance = belief.variance() if origin is None else belief.variance_from(origin)
    if belief.exact:
        influence = belief.covariance
        if origin is not None:
            influence = influence - influence[:, [origin]]
        meat = (residuals.T @ residuals).toarray() + whole.dense() - within.dense()
        from_data = variance - belief.ridge * np.einsum("ij,ij->j", influence, influence)
        observed = np.einsum("ij,ij->j", influence, meat @ influence)
        ratio = observed / np.maximum(from_data, 1e-9 * variance + 1e-300)
    else:
        share = 1 - belief.ridge * belief.variance()
        observed = residuals.power(2).sum(axis=0) + whole.diagonal - within.diagonal
        ratio = observed / np.maximum(belief.system.laplacian.diagonal, 1e-300)
        from_data = variance * share
        if origin is not None:
            own = belief.variance()
            ratio = (ratio * own + ratio[origin] * own[origin]) / (own + own[origin])
    from_data = np.clip(from_data, 0, variance)
    if origin is not None:
        n_clusters = np.minimum(n_clusters, n_clusters[origin])
        n_clusters[origin] = 0

    # Fitting a score uses up to one of its clusters, which shrinks their residuals.
    data_share = from_data / np.maximum(variance, 1e-300)
    freedom = np.maximum(n_clusters - data_share, 0)
    squares = n_clusters * np.maximum(ratio, 0)
    expected = 1 + clustered.excess / max(float(tallies.weight.sum()), 1e-300)
    pooled = (squares.sum() + _TRUST_EXPECTED * expected) / (freedom.sum() + _TRUST_EXPECTED)
    n_groups = len(clustered.group_names)
    trust = _TRUST_GROUPS if n_groups else _TRUST_RANKINGS
    effect = (squares + trust * pooled) / (freedom + trust)
    from_prior = variance - from_data
    robust = from_prior + effect * from_data
    if n_groups < 2:
        freedom = np.full(size, np.inf)
    else:
        # Satterthwaite: only the data's part of the variance was estimated.
        estimated = np.maximum(effect * from_data / np.maximum(robust, 1e-300), 1e-3)
        freedom = np.minimum(freedom + trust, n_groups - 1) / estimated**2
    return RobustErrors(robust, variance, freedom)
