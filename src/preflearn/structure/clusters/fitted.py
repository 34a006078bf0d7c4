"""What fitted clusters answer: rankings, predictions, part-worths, and new judges' places."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from preflearn.choice_model import (
    ChoiceModel,
    OptionForm,
    answered,
    judge_index,
    match_judges,
)
from preflearn.data.choices import Choices, options_of
from preflearn.data.comparisons import Comparisons, rows_of, table_of
from preflearn.data.rows import Coded
from preflearn.errors import PreferenceDataError, warn
from preflearn.inference.methods.diagnostics import Diagnostics
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.inference.posteriors.base import Posterior
from preflearn.inference.posteriors.sampled import DrawnScores
from preflearn.item_model import (
    Scores,
    prior_items,
    two_columns,
    with_outcomes,
)
from preflearn.results.part_worths import PartWorths
from preflearn.results.ranking import Ranking
from preflearn.results.worths import Worths
from preflearn.structure.clusters.answers import gather_answers
from preflearn.structure.clusters.choices import ChoiceFactors, on_probit_scale
from preflearn.structure.clusters.draws import ClusterDraws
from preflearn.structure.clusters.judges import by_judge
from preflearn.structure.clusters.placement import place_judges
from preflearn.structure.clusters.sampler import ClusterPrior
from preflearn.structure.shared import in_blocks
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.options import RandomState, as_generator, check_count
from preflearn.support.text import counted, listed

_AUTO_FACTORS = 10
_MOST_FACTORS = 100


class FittedClusters(ChoiceModel):
    """The queries of `JudgeClusters`, on the draws that its `fit` keeps."""

    n_factors: str | int
    judges_: Names
    clusters_: Ints
    membership_: Floats
    diagnostics_: Diagnostics
    _draws: ClusterDraws
    _choices: ChoiceFactors | None = None
    #: How many clusters were clear, if another number was asked for.
    _n_clear: int | None = None
    _n_comparisons_by_judge: sparse.csr_array

    def _centre(self, members: Ints) -> Floats:
        """Give the `(D, M)` taste of the cluster that these judges form."""
        if self._n_clear is None:
            return self._draws.mean_centre(self._draws.count(members))
        weight = self._draws.weight[members] + 1e-12
        return np.asarray(weight @ self._draws.tastes(members) / weight.sum())

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_sizes_)

    @property
    def cluster_sizes_(self) -> Ints:
        return np.bincount(self.clusters_)

    @property
    def cluster_shares_(self) -> Floats:
        return np.asarray(np.bincount(self.clusters_, self._draws.weight) / len(self.clusters_))

    @property
    def certainty_(self) -> Floats:
        return self.membership_[np.arange(len(self.clusters_)), self.clusters_]

    @property
    def co_clustering_(self) -> Floats:
        return self._draws.co_clustering(np.arange(len(self.judges_)))

    @property
    def n_factors_(self) -> int:
        return int(self._draws.factors.shape[2])

    @property
    def converged_(self) -> bool:
        return self.diagnostics_.converged

    def ranking(
        self,
        *,
        level: float = 0.95,
        reference: str | int | None = None,
        judge: str | int | None = None,
        cluster: int | None = None,
    ) -> Ranking:
        """Rank the items for the average judge, for one `judge`, or for one `cluster`'s centre.

        Scores are on the probit scale (log odds for `Choices`), relative to the average item or to
        `reference`. An interval holds the truth with probability `level`.
        """
        check_is_fitted(self)
        scores, members = self._scores(judge, cluster)
        counts = self._n_comparisons_by_judge[members].sum(axis=0)
        return self._ranking(
            scores.posterior, level, reference, "logit" if self._choices else "probit", counts
        )

    def predict_proba(self, pairs: Any) -> Floats:
        """Give `(m, 2)` probabilities; column 1 is that of the first item winning.

        `pairs` is a `Comparisons`, whose judges get their own predictions, or `(m, 2)` names.
        Without a judge, or for a new one, the prediction is for someone drawn from the population.
        """
        return two_columns(self._chances(pairs, mean=True))

    def sample_proba(self, pairs: Any) -> Floats:
        """Give the `(n_draws, m)` posterior draws whose mean is `predict_proba`'s column 1."""
        return self._chances(pairs, mean=False)

    def predict_utility(
        self,
        features: Any = None,
        *,
        items: Any = None,
        return_std: bool = False,
        judge: str | int | None = None,
        cluster: int | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """Give the `(n,)` scores of `items` (by default `items_`), as `ranking` has them.

        With `return_std`, give their standard errors too. This model does not use `features`.
        """
        query = self._query_items(features, items)
        return self._scores(judge, cluster)[0].predict(query, return_std)

    def sample_utility(
        self,
        features: Any = None,
        *,
        items: Any = None,
        n_draws: int = 1,
        random_state: RandomState = None,
        judge: str | int | None = None,
        cluster: int | None = None,
    ) -> Floats:
        """Give `(n_draws, n)` joint draws of the scores that `predict_utility` estimates.

        Before `fit`, they are prior draws of a cluster's centre, and are not centred.
        """
        n_draws, rng = check_count("n_draws", n_draws), as_generator(random_state)
        if self.__sklearn_is_fitted__():
            query = self._query_items(features, items)
            return self._scores(judge, cluster)[0].sample(query, n_draws, rng)
        n_items, identity = prior_items(features, items)
        prior, n_factors = ClusterPrior(), self._n_factors(n_items)
        variance = sum(b / rng.standard_gamma(a, n_draws) for a, b in (prior.within, prior.apart))
        variance *= rng.chisquare(n_factors, n_draws) / n_factors
        return rng.normal(0, np.sqrt(variance)[:, None], (n_draws, n_items))[:, identity]

    def predict_clusters(self, comparisons: Comparisons | Choices) -> Floats:
        """Place new judges from their answers, without a refit.

        The result is `(judges, n_clusters_ + 1)`: each judge's probability of each cluster, and
        last of a new one. Rows follow the judges' sorted names, or else the rankings. Votes that
        name no judge are one judge's. Only these answers count, even under a name seen at `fit`.
        """
        check_is_fitted(self)
        if self._n_clear is not None:
            raise PreferenceDataError(
                "New judges can be placed only in clusters that the answers show. Fit again "
                "without n_clusters, or with the new judges included."
            )
        if self._choices or isinstance(comparisons, Choices):
            return self._place_choices(comparisons)
        votes = with_outcomes(comparisons, None)
        rows = rows_of(votes)
        if rows.judge is None and rows.ranking is None:
            rows = replace(rows, judge=Coded(np.arange(1), np.zeros(len(rows), np.intp)))
        else:
            rows = by_judge(votes, copies=False)[0]
        known = self._table.match(table_of(votes))
        rows = rows.renumbered(known)
        if (new := (rows.first < 0) | (rows.second < 0)).any():
            warn(
                f"Left out {counted(int(new.sum()), 'answer')} about items not seen at fit, which "
                f"say nothing of the clusters: {listed(votes.items[known < 0])}."
            )
        answers = gather_answers(rows.take(~new), len(self.items_))
        return place_judges(self._draws, self.clusters_, answers)

    def part_worths(self, *, clusters: bool = False) -> PartWorths:
        """After a fit on `Choices`, give each judge's scores and effects, or each cluster's."""
        check_is_fitted(self)
        if clusters:
            return cluster_worths(self).table(np.arange(self.n_clusters_))
        return self._worths(self._draws.tastes(np.arange(len(self.judges_)))).table(self.judges_)

    def _worths(self, tastes: Floats) -> Worths:
        found = self._choice_factors()
        own = found.worths(tastes)
        return Worths(self._table.shown_names, found.coding, own.mean(axis=1), own)

    def _choice_factors(self) -> ChoiceFactors:
        check_is_fitted(self)
        if self._choices is None:
            raise PreferenceDataError("This needs a model that was fitted on Choices.")
        return self._choices

    def _option_form(self) -> OptionForm | None:
        if self._choices is None:
            return None
        return OptionForm(self.items_, self._choices.coding.columns, self._choices.coding.levels)

    def _shares(self, choices: Choices) -> Floats:
        found = self._choice_factors()
        draws_for = partial(found.of_judge, self._draws)
        return self._linear_shares(choices, found.coding, self.judges_, draws_for)

    def _share_ends(self, choices: Choices, level: float) -> Floats:
        worths = self._worths(self._draws.tastes(np.arange(len(self.judges_))))
        worths = replace(worths, survey_weight=self._draws.standing)
        return self._linear_ends(choices, worths, self.judges_, level)

    def _place_choices(self, choices: Any) -> Floats:
        found, options = self._choice_factors(), options_of(answered(choices, None, None))
        item = None
        if len(self.items_):
            query, position = self._query_options(choices)
            if ((item := query.known[position]) < 0).any():
                raise PreferenceDataError("To place judges, show only the items seen at fit.")
        columns, each = found.coding.encode(options, item), np.arange(len(options))
        observed = ChoiceLikelihood.of(replace(options, item=item), len(self.items_), columns)
        judge = options.judge.used() if options.judge else Coded(each, each)
        judged = JudgedChoices(observed, judge.values, len(judge.names))
        return found.place(self._draws, self.clusters_, judged)

    def _n_factors(self, n_items: int) -> int:
        if isinstance(self.n_factors, str) and self.n_factors == "auto":
            return max(min(n_items - 1, _AUTO_FACTORS), 1)
        n_factors = check_count('n_factors, if not "auto",', self.n_factors)
        if n_factors > _MOST_FACTORS:
            raise PreferenceDataError(
                f"n_factors must be at most {_MOST_FACTORS}, not {n_factors}."
            )
        return n_factors

    def _chances(self, pairs: Any, *, mean: bool) -> Floats:
        self._require_items()
        query = self._query_pairs(pairs)
        first, second = query.items.known[query.first], query.items.known[query.second]
        judge = match_judges(query.rows.judge, self.judges_, len(first))
        draws = on_probit_scale(self._draws) if self._choices else self._draws
        width = len(self._draws) * self.n_factors_
        return in_blocks(draws.chances, [first, second, judge], width, mean=mean)

    def _posterior(self) -> Posterior:
        return self._scores(None, None)[0].posterior

    def _scores(self, judge: str | int | None, cluster: int | None) -> tuple[Scores, Ints]:
        """Give the scores of a judge, a cluster or everybody, and the judges that this means."""
        self._require_items()
        draws = self._draws
        if judge is not None and cluster is not None:
            raise PreferenceDataError("Give judge= or cluster=, not both.")
        if judge is not None:
            members = np.array([judge_index(judge, self.judges_)])
            taste = expected = draws.tastes(members)[:, 0]
        elif cluster is not None:
            if check_count("cluster", cluster, at_least=0) >= self.n_clusters_:
                raise PreferenceDataError(
                    f"There is no cluster {cluster}: the model found "
                    f"{counted(self.n_clusters_, 'cluster')}, numbered from 0."
                )
            members = np.flatnonzero(self.clusters_ == cluster)
            taste = expected = self._centre(members)
        else:
            members = np.arange(len(self.judges_))
            taste, expected = draws.average_taste()
        mean = draws.utilities(expected).mean(axis=0)
        return Scores(
            DrawnScores(mean, draws.utilities(taste)), np.square(taste).mean(axis=1)
        ), members


def cluster_worths(model: FittedClusters) -> Worths:
    """Return draws of each cluster's scores and effects, after a fit on `Choices`."""
    members = (np.flatnonzero(model.clusters_ == k) for k in range(model.n_clusters_))
    return model._worths(np.stack([model._centre(each) for each in members], axis=1))


def n_clear_of(model: FittedClusters) -> int | None:
    """Return how many clusters were clear, if the model was asked for another number."""
    return model._n_clear


def draws_of(model: FittedClusters) -> ClusterDraws:
    return model._draws
