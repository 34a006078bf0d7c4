"""The Bradley-Terry and Thurstone models: one score an item, and no features."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.comparisons import Comparisons, rows_of, table_of
from preflearn.data.items import ItemTable
from preflearn.data.names import as_names, locate
from preflearn.data.parts import ComparisonParts, refuse_outcomes
from preflearn.data.ranking import Ranking, n_rank_draws
from preflearn.errors import PreferenceDataError, warn
from preflearn.inference.likelihoods.base import Likelihood, Logistic, binary_likelihood
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.posteriors.scores import STD_TOLERANCE, ScoreBelief
from preflearn.item_model import PairQuery, with_outcomes
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.items.leaderboard.board import Board, Options, fit_board, fit_board_in_parts
from preflearn.items.leaderboard.dependence import ClusteredVotes
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.support.arrays import Floats
from preflearn.support.options import RandomState, as_generator, check_between, check_choice
from preflearn.support.progress import reporting


class BradleyTerry(GaussianItemModel):
    """Rank items from their comparisons alone, with intervals.

    Each item has a score, and the chance of a win depends on the gap between two scores.

    Parameters
    ----------
    prior_scale : "auto", float or None
        The standard deviation of the scores' normal prior, which keeps unbeaten and thinly
        compared items in bounds. `"auto"` learns it. `None` is maximum likelihood.
    likelihood : "logistic" or "probit"
        A gap g wins with the chance expit(g), or Phi(g / sqrt(2)) as in Thurstone's model.
    ties : "half" or "davidson"
        Count a tie as half a win for each side, or model its chance (logistic only).
    order_effect : bool
        Whether to fit an advantage for the item shown first or playing at home. It applies to
        the comparisons that are `ordered`.
    random_state : int, Generator or None
        Seeds the simulated rank ranges and chances of being best. `None` is a fixed seed.
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    items_ : (n,) names
    prior_scale_ : float or None
        The prior scale that was used.
    order_effect_, order_effect_std_ : float
        What being first adds to a score, and its standard error. 0 without `order_effect`.
    tie_parameter_ : float
        Davidson's nu: between equal items, the odds of a tie to a win of one side. Otherwise 0.
    log_evidence_ : float
        The approximate log marginal likelihood. Without a prior, it is Schwarz's (-BIC / 2).
    converged_ : bool

    Examples
    --------
    >>> votes = Comparisons(["A", "B"], ["B", "A"], weight=[6, 2])
    >>> BradleyTerry(prior_scale=None).fit(votes).ranking(reference="B").score.round(3).tolist()
    [1.099, 0.0]
    """

    _board: Board

    def __init__(
        self,
        *,
        prior_scale: float | str | None = "auto",
        likelihood: str = "logistic",
        ties: str = "half",
        order_effect: bool = False,
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.prior_scale = prior_scale
        self.likelihood = likelihood
        self.ties = ties
        self.order_effect = order_effect
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, comparisons: Comparisons | ComparisonParts, y: Any = None) -> Self:
        """Fit on `Comparisons`, or on what `scan_comparisons` gives. `y` replaces the outcomes."""
        options = self._options()
        with reporting(self.verbose) as progress:
            if isinstance(comparisons, ComparisonParts):
                refuse_outcomes(y)
                with comparisons.opened(progress) as opened:
                    if (tallied := opened.in_memory()) is None:
                        board = fit_board_in_parts(options, opened, progress)
                        return self._keep(board, opened.table, Asked.nothing(len(opened.table)))
                comparisons = tallied
            votes = self._checked(comparisons, y)
            rows = Tallies.of(rows_of(votes), len(votes.items))
            clustered = ClusteredVotes.of(votes, rows)
            board = fit_board(options, table_of(votes), rows, clustered, progress=progress)
        return self._keep(board, table_of(votes), Asked.of(votes))

    def partial_fit(self, comparisons: Comparisons, y: Any = None) -> Self:
        """Add comparisons, which may bring new items, and keep the prior scale.

        The result is that of `fit` on all the comparisons so far, at that scale.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(comparisons, y)
        votes, old = with_outcomes(comparisons, y), self._board
        table = _with_new_items(self._table, table_of(votes))
        position = locate(votes.items, table.items)
        first, second = position[votes.first_index], position[votes.second_index]
        rows = Tallies.of(replace(rows_of(votes), first=first, second=second), len(table))
        board = fit_board(old.options, table, rows, ClusteredVotes.of(votes, rows), previous=old)
        return self._keep(board, table, self._asked.extended(first, second, votes, len(table)))

    def ranking(self, *, level: float = 0.95, reference: str | int | None = None) -> Ranking:
        """Rank the items, best first, with intervals, rank ranges and chances of being best.

        Parameters
        ----------
        level : float
            The probability that an interval holds the truth.
        reference : name, optional
            The item that scores and errors are relative to. The default is the average item.
        """
        origin, belief = self._reference_index(reference), self._belief()
        level = check_between("level", level, 0, 1)
        score = belief.mean - (0 if origin is None else belief.mean[origin])
        std, margin = self._board.errors(level, origin)
        rng = as_generator(self.random_state, default=0)
        notes = self._notes
        if not belief.exact:
            error = math.ceil(100 * max(belief.sketch.std_error, STD_TOLERANCE) - 1e-9)
            notes += (f"With so many items, standard errors are approximate: within {error}%.",)
        return self._ranking(
            score,
            std=std,
            interval=(score - margin, score + margin),
            draws=belief.draw(n_rank_draws(len(score)), rng),
            level=level,
            scale="logit" if isinstance(self._likelihood(), Logistic) else "probit",
            notes=notes,
        )

    def predict_outcomes(self, pairs: Any) -> Floats:
        """Give `(m, 3)` probabilities that the first item loses, ties and wins.

        `pairs` is a `Comparisons`, or `(m, 2)` names. Only `ties="davidson"` predicts ties.
        """
        query = self._query_pairs(pairs)
        if self.tie_parameter_:
            return Davidson(self.tie_parameter_).expected_chances(*self._gaps(query))
        win = self._chances(query)
        return np.column_stack([1 - win, np.zeros_like(win), win])

    def _options(self) -> Options:
        check_choice("likelihood", self.likelihood, ("logistic", "probit"))
        check_choice("ties", self.ties, ("half", "davidson"))
        if not isinstance(self.order_effect, bool | np.bool_):
            raise PreferenceDataError(
                f"order_effect must be True or False, not {self.order_effect!r}."
            )
        if self.ties == "davidson" and self.likelihood != "logistic":
            raise PreferenceDataError(
                'Davidson\'s ties extend the logistic likelihood. Use likelihood="logistic", or '
                'ties="half".'
            )
        scale = self.prior_scale
        if isinstance(scale, str) and scale != "auto":
            raise PreferenceDataError(
                f'prior_scale must be "auto", a number or None, not {scale!r}.'
            )
        if scale is not None and scale != "auto":
            scale = check_between("prior_scale", scale, 1e-9, 1e9, closed=True)
        link = binary_likelihood(self.likelihood)
        return Options(scale, link, bool(self.order_effect), self.ties == "davidson")

    def _keep(self, board: Board, table: ItemTable, asked: Asked) -> Self:
        for doubt in board.doubts:
            warn(doubt)
        self._board, self._asked = board, asked
        self.prior_scale_ = board.prior_scale
        self.order_effect_, self.order_effect_std_ = board.order_effect, board.order_effect_std
        self.tie_parameter_ = board.tie_parameter
        self.log_evidence_, self.converged_ = board.log_evidence, board.converged
        self._remember(table, board.n_comparisons, board.notes + board.doubts)
        return self

    def _belief(self) -> ScoreBelief:
        return self._board.belief

    def _likelihood(self) -> Likelihood:
        return self._board.options.link

    def _own_variance(self) -> float:
        if self.__sklearn_is_fitted__():
            scale, belief = self.prior_scale_, self._belief()
            return scale**2 if scale else float(np.mean(belief.mean**2 + belief.variance()))
        asked = self._options().prior_scale
        if asked is None:
            raise PreferenceDataError("With prior_scale=None there is no prior to draw from.")
        return 1.0 if isinstance(asked, str) else asked**2

    def _gaps(self, pairs: PairQuery) -> tuple[Floats, Floats]:
        mean, variance = super()._gaps(pairs)
        if self.prior_scale_ is None:
            variance = np.zeros_like(variance)  # maximum likelihood predicts from its estimates
        return mean + self.order_effect_ * pairs.ordered, variance

    def _chances(self, pairs: PairQuery) -> Floats:
        likelihood = Davidson(self.tie_parameter_) if self.tie_parameter_ else self._likelihood()
        return likelihood.predict(*self._gaps(pairs))


def _with_new_items(table: ItemTable, other: ItemTable) -> ItemTable:
    new = locate(other.items, table.items) < 0
    if not new.any():
        return table
    items = as_names([*table.items.tolist(), *other.items[new].tolist()], "items")
    if table.names is None and other.names is None:
        return ItemTable(items)
    shown = [*table.shown_names.tolist(), *other.shown_names[new].tolist()]
    return ItemTable(items, as_names(shown, "names"))
