"""Groups of judges with like tastes."""

from dataclasses import replace
from typing import Any, Self

from preflearn.choice_model import (
    answered,
    check_part_worths,
    judges_weights,
    shown_to_judges,
    with_judges,
)
from preflearn.data.attributes import AttributeCoding
from preflearn.data.choices import Choices, items_of, options_of
from preflearn.data.comparisons import Comparisons, table_of
from preflearn.data.counts import check_countable
from preflearn.data.islands import find_islands, island_notes
from preflearn.data.rows import Coded
from preflearn.errors import PreferenceDataError
from preflearn.inference.methods.chains import run_chains
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.inference.posteriors.tastes import n_stored
from preflearn.item_model import (
    count_comparisons,
    islands_of,
)
from preflearn.structure.clusters.answers import gather_answers
from preflearn.structure.clusters.choices import ChoiceFactors, ChoiceSampler
from preflearn.structure.clusters.draws import ClusterDraws
from preflearn.structure.clusters.fitted import FittedClusters
from preflearn.structure.clusters.judges import BYTES_AN_ANSWER, by_judge, count_by_judge
from preflearn.structure.clusters.partition import (
    Partitions,
    point_partition,
    without_doubtful_splits,
)
from preflearn.structure.clusters.sampler import MOST_CLUSTERS, ClusterSampler
from preflearn.structure.clusters.segments import cut_into
from preflearn.structure.shared import notes_on
from preflearn.support.arrays import Floats
from preflearn.support.memory import check_memory
from preflearn.support.options import RandomState, as_generator, check_count
from preflearn.support.progress import reporting
from preflearn.support.text import counted, listed

_LEAST_STORED = 100
#: A sweep of less `cost` is spent mostly in the interpreter, where threads only hinder each other.
_COST_FOR_THREADS = 2.4e-3
_ON_THE_SCALE = (
    "Where judges differ, a lead in their average score wins less often than the same lead in one "
    "judge's own."
)


class JudgeClusters(FittedClusters):
    """Find groups of judges with like tastes, and how many groups there are.

    A judge's utility for an item is the product of the judge's taste and the item's factors. Tastes
    scatter about the centres of clusters, which follow a Chinese restaurant process. Each answer
    has its own probit noise. The votes must name their judges, or be rankings.

    On `Choices`, a taste gives the items' scores and the attributes' effects, and each question has
    the likelihood of `ChoiceLogit`. The clusters are then segments, as in a latent class analysis.

    Parameters
    ----------
    n_factors : "auto" or int
        How many dimensions a taste has. `"auto"` is one fewer than the items, and at most 10.
    n_clusters : int, optional
        Make so many clusters, of two or more. If the answers do not show just so many, the judges
        are divided by k-means on their own tastes, and a cluster's taste is its judges' mean.
    n_draws : int
        The posterior draws to keep, from all chains together. The chains run on between draws until
        they agree, within a budget that grows with `n_draws`.
    n_chains : int
        The number of independent chains.
    random_state : int or Generator, optional
        The seed. The result does not depend on `n_jobs`.
    n_jobs : int, optional
        How many chains to run at once.
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    items_, judges_ : (n,) and (N,) names
        The judges are sorted. Rankings without judges are numbered from 0.
    n_clusters_ : int
        The number K of clusters found. Every two of them are apart in 95% of the draws.
    clusters_ : (N,) integers
        Each judge's cluster. Cluster 0 is the largest.
    cluster_sizes_ : (K,) integers
        The number of judges in each cluster.
    cluster_shares_ : (K,) floats
        Each cluster's share of the population. Survey weights count here, and in all that is said
        of the average judge. They have no part in finding the clusters.
    membership_ : (N, K + 1) probabilities
        How likely each judge is to belong with each cluster's judges, and last, with nobody.
    certainty_ : (N,) probabilities
        The entry of `membership_` for the judge's own cluster.
    co_clustering_ : (N, N) probabilities
        How likely two judges are to share a cluster. It is computed each time it is read.
    n_factors_ : int
        The number of factors used.
    diagnostics_ : Diagnostics
        `r_hat` and `ess`, at their worst over quantities that do not depend on labels.
    converged_ : bool
        Whether the chains agree.

    Examples
    --------
    >>> from preflearn import Comparisons, JudgeClusters
    >>> votes = Comparisons.from_rankings([list("ABCD")] * 12 + [list("DCBA")] * 8)
    >>> model = JudgeClusters(random_state=0).fit(votes)
    >>> model.cluster_sizes_.tolist(), model.ranking(cluster=1).items.tolist()
    ([12, 8], ['D', 'C', 'B', 'A'])
    """

    _uses_columns = ("survey_weight",)

    def __init__(
        self,
        *,
        n_factors: str | int = "auto",
        n_clusters: int | None = None,
        n_draws: int = 1000,
        n_chains: int = 4,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_factors = n_factors
        self.n_clusters = n_clusters
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, comparisons: Comparisons | Choices, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Sample the clusters and the tastes. `y`, if given, replaces the outcomes."""
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters, at_least=2)
        if isinstance(comparisons, Choices):
            self._refuse_unused(options_of(comparisons))
            return self._fit_choices(answered(comparisons, y, sample_weight))
        votes = self._checked(comparisons, y, sample_weight)
        check_countable(votes, "Clustering")
        n_items, n_factors = len(votes.items), self._n_factors(len(votes.items))
        rows, numbered = by_judge(votes, copies=True)
        assert rows.judge is not None
        notes = notes_on(votes) + numbered
        sampler = ClusterSampler(gather_answers(rows, n_items), n_items, n_factors)
        notes += self._sample(sampler, rows.judge, rows.survey_weight)
        self._n_comparisons_by_judge = count_by_judge(rows, rows.judge, n_items)
        self._choices = None
        self._cut(self._draws.factors, n_items)
        self._remember(table_of(votes), count_comparisons(votes), notes, islands_of(votes))
        return self

    def _fit_choices(self, choices: Choices) -> Self:
        (options, judge, notes), table = with_judges(options_of(choices)), items_of(choices)
        coding = AttributeCoding.fit(options, len(table))
        observed = ChoiceLikelihood.of(options, len(table), coding.encode(options, options.item))
        check_part_worths(observed, "JudgeClusters")
        judged = JudgedChoices(observed, judge.values, len(judge.names))
        sampler = ChoiceSampler.of(judged, self._n_factors(len(judged.basis) + 1))
        notes += self._sample(sampler, judge, options.survey_weight)
        self._choices = ChoiceFactors(coding, sampler.worth_factors(self._draws.factors))
        self._cut(self._choices.factors, observed.size)
        self._draws = replace(self._draws, factors=self._choices.factors[:, : len(table)])
        self._n_comparisons_by_judge = shown_to_judges(options, observed.size)
        counts, island = options.degrees(len(table)), None
        if len(table):
            island = find_islands(observed.links(), counts)
            notes += island_notes(island, counts, table.shown_names)
        self._remember(table, counts, (*notes, *coding.notes), island)
        return self

    def _sample(
        self, sampler: ClusterSampler, judge: Coded, survey_weight: Floats | None
    ) -> tuple[str, ...]:
        """Run the chains, keep the draws and the clusters, and give the notes on them."""
        n_draws = check_count("n_draws", self.n_draws)
        n_chains, n_judges = check_count("n_chains", self.n_chains), len(judge.names)
        if n_judges < 2:
            raise PreferenceDataError(
                f"Clusters need at least two judges, but every vote is by {listed(judge.names)}. "
                "To rank the items for one judge, use BradleyTerry (preflearn rank)."
            )
        if (self.n_clusters or 0) > n_judges:
            raise PreferenceDataError(
                f"{n_judges} judges cannot form {self.n_clusters} clusters. Ask for fewer."
            )
        width = (n_judges + sampler.n_items) * sampler.n_factors
        n_kept = n_stored(n_draws, width, least=_LEAST_STORED)
        size = width * (10 * n_kept + 100 * n_chains)
        size += BYTES_AN_ANSWER * len(sampler.answers.weight)
        what = f"Clustering {counted(n_judges, 'judge')}"
        check_memory(size, what, "Use a sample of the judges, or lower n_factors (--n-factors).")
        with reporting(self.verbose) as progress:
            run = run_chains(
                sampler,
                n_draws=n_draws,
                n_chains=n_chains,
                n_recorded=n_kept,
                rng=as_generator(self.random_state),
                n_jobs=self.n_jobs,
                workers="threads" if sampler.cost >= _COST_FOR_THREADS else "in turn",
                progress=progress,
            )
        draws = replace(ClusterDraws.of(run.draws), standing=judges_weights(survey_weight, judge))
        partitions = Partitions(draws.cluster)
        clusters = without_doubtful_splits(partitions, point_partition(draws.cluster))
        notes: tuple[str, ...] = ()
        if n_kept < n_draws:
            notes += (f"To keep the model small, it holds {n_kept:,} of the {n_draws:,} draws.",)
        if n_judges > draws.centres.shape[1] == MOST_CLUSTERS:
            notes += (f"The sampler met its limit of {MOST_CLUSTERS} clusters: there may be more.",)
        notes += (*run.diagnostics.report(), _ON_THE_SCALE)
        self.judges_, self.clusters_ = judge.names, clusters
        self.membership_ = partitions.membership(clusters)
        self.diagnostics_, self._draws = run.diagnostics, draws
        return notes

    def _cut(self, factors: Floats, n_items: int) -> None:
        self._n_clear = None
        if self.n_clusters is not None and self.n_clusters != self.n_clusters_:
            self._n_clear = self.n_clusters_
            self.clusters_, self.membership_ = cut_into(
                self.n_clusters, self._draws, factors, n_items
            )
