"""What the item models with a Gaussian belief about the scores share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from preflearn.data.asked import Asked
from preflearn.data.names import as_names, factorize
from preflearn.data.ranking import Ranking, n_rank_draws
from preflearn.errors import PreferenceDataError
from preflearn.inference.contracts import Belief
from preflearn.inference.likelihoods.base import Likelihood, Logistic, Probit
from preflearn.item_model import ItemModel, ItemQuery, PairQuery, two_columns
from preflearn.support.arrays import Floats
from preflearn.support.options import RandomState, as_generator, check_between, check_count


class GaussianItemModel(ItemModel):
    """An item model whose scores have a joint normal posterior.

    A subclass gives `_belief` and `_likelihood`. As written here, a new item is the average fitted
    one plus an effect of its own. A model with features overrides the last four methods.
    """

    random_state: RandomState
    converged_: bool
    log_evidence_: float
    _asked: Asked

    @abstractmethod
    def _belief(self) -> Belief:
        """Give the posterior of the fitted items. Later fits must leave it as it is."""

    @abstractmethod
    def _likelihood(self) -> Likelihood:
        """Give the link from a gap in score to the chance of winning."""

    def ranking(self, *, level: float = 0.95, reference: str | int | None = None) -> Ranking:
        """Rank the items, best first, with intervals, rank ranges and chances of being best.

        Parameters
        ----------
        level : float
            The probability that an interval holds the truth.
        reference : name, optional
            The item that scores and errors are relative to. The default is the average item.
        """
        origin = self._reference_index(reference)
        check_between("level", level, 0, 1)
        belief = self._belief()
        size = len(belief.mean)
        if origin is None:
            score, variance = belief.mean - belief.mean.mean(), belief.variance()
        else:
            score = belief.mean - belief.mean[origin]
            variance = belief.gap_variance(np.arange(size), np.full(size, origin))
        draws = belief.draw(n_rank_draws(size), as_generator(self.random_state, default=0))
        scales: dict[type, str] = {Logistic: "logit", Probit: "probit"}
        scale = scales.get(type(self._likelihood()), "margin")
        spread = {"std": np.sqrt(variance), "interval": self._interval(draws, origin, level)}
        return self._ranking(score, draws=draws, level=level, scale=scale, **spread)

    def predict_proba(self, pairs: Any) -> Floats:
        """Give `(m, 2)` probabilities; column 1 is that of the first item winning.

        `pairs` is a `Comparisons`, or `(m, 2)` names. The probabilities average over the
        uncertainty in the scores, so they lie nearer to 0.5 than the scores alone imply.
        """
        return two_columns(self._chances(self._query_pairs(pairs)))

    def predict_utility(
        self, features: Any = None, *, items: Any = None, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Score items, on the scale and zero of `ranking()`. Higher is better.

        Parameters
        ----------
        features : array or data frame of n rows, optional
            Without `items`, each row is a new item.
        items : n names, optional
            With neither argument, the result is for `items_`.
        return_std : bool
            Whether to give the `(n,)` standard errors too.
        """
        mean, variance = self._utility(self._query_items(features, items), return_std)
        return mean if variance is None else (mean, np.sqrt(variance))

    def sample_utility(
        self,
        features: Any = None,
        *,
        items: Any = None,
        n_draws: int = 1,
        random_state: RandomState = None,
    ) -> Floats:
        """Give `(n_draws, n)` joint draws of the scores that `predict_utility` estimates.

        Before `fit`, the draws are from the prior, and are not centred.
        """
        n_draws, rng = check_count("n_draws", n_draws), as_generator(random_state)
        if self.__sklearn_is_fitted__():
            return self._utility_draws(self._query_items(features, items), n_draws, rng)
        if features is None and items is None:
            raise PreferenceDataError("Before fit, say what to draw for: give features or items.")
        return self._prior_draws(features, items, n_draws, rng)

    def _interval(
        self, draws: Floats, origin: int | None, level: float
    ) -> tuple[Floats, Floats] | None:
        """Give the scores' intervals, where they are not normal ones."""
        return None

    def _own_variance(self) -> float:
        """Give the prior variance of an item's own effect. Asked before `fit` too."""
        raise NotImplementedError

    def _gaps(self, pairs: PairQuery) -> tuple[Floats, Floats]:
        """Give the mean and variance of each pair's gap in score."""
        query, belief = pairs.items, self._belief()
        first, second = query.known[pairs.first], query.known[pairs.second]
        both = (first >= 0) & (second >= 0)
        mean, own = self._utility(query, not both.all())
        variance = np.zeros(len(both)) if own is None else own[pairs.first] + own[pairs.second]
        variance[both] = belief.gap_variance(first[both], second[both])
        variance[pairs.first == pairs.second] = 0
        return mean[pairs.first] - mean[pairs.second], variance

    def _chances(self, pairs: PairQuery) -> Floats:
        return self._likelihood().predict(*self._gaps(pairs))

    def _utility(self, query: ItemQuery, with_variance: bool) -> tuple[Floats, Floats | None]:
        check_is_fitted(self)
        belief, new = self._belief(), query.known < 0
        mean = np.where(new, 0.0, belief.mean[query.known] - belief.mean.mean())
        if not with_variance:
            return mean, None
        variance = belief.variance()[query.known]
        if new.any():
            variance[new] = self._own_variance()
        return mean, variance

    def _utility_draws(self, query: ItemQuery, n_draws: int, rng: np.random.Generator) -> Floats:
        fitted, new = self._belief().draw(n_draws, rng), query.known < 0
        draws: Floats = fitted[:, query.known] - fitted.mean(axis=1, keepdims=True)
        if new.any():
            own = rng.normal(0, np.sqrt(self._own_variance()), draws.shape)
            draws[:, new] = own[:, query.identity[new]]
        return draws

    def _prior_draws(
        self, features: Any, items: Any, n_draws: int, rng: np.random.Generator
    ) -> Floats:
        if items is None:
            raise PreferenceDataError(
                f"{type(self).__name__} does not use features. Name the items with items=."
            )
        distinct, identity = factorize(as_names(items, "items"), "items")
        return rng.normal(0, np.sqrt(self._own_variance()), (n_draws, len(distinct)))[:, identity]
