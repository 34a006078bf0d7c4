"""What choosing and stopping need to know of a fitted model."""

import math
from dataclasses import dataclass
from typing import Self

from scipy.special import xlogy
from sklearn.utils.validation import check_is_fitted

from preflearn.errors import PreferenceDataError
from preflearn.inference.contracts import Belief
from preflearn.inference.likelihoods.base import Threshold
from preflearn.item_model import fitted_table
from preflearn.items.gaussian_model import GaussianItemModel
from preflearn.support.arrays import Names

PROBIT_NOISE = 2.0
# The probit with the logistic curve's slope at zero.
_LOGISTIC_NOISE = 8 / math.pi
# A step has no noise. It gets a little, so that two equal items are worth no question.
_STEP_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class Opinion:
    """A model's state at one moment, which later fits leave as it is.

    Attributes
    ----------
    noise : float
        The variance that an answer adds to the gap before taking its sign.
    n_votes : float
        The total weight of the votes.
    log_bayes_factor : float
        How much better the model explains the votes than coin flips do.
    """

    belief: Belief
    names: Names
    noise: float
    n_votes: float
    log_bayes_factor: float

    @classmethod
    def of(cls, model: object) -> Self:
        if not isinstance(model, GaussianItemModel):
            raise PreferenceDataError(
                "Choosing questions and judging when to stop need a BradleyTerry or a "
                f"PreferenceGP, not {type(model).__name__}."
            )
        check_is_fitted(
            model,
            msg="This %(name)s is not fitted. To start with no answers, fit it on "
            "Comparisons([], [], items=...).",
        )
        n_votes = float(model._n_comparisons.sum() / 2)
        return cls(
            belief=model._belief(),
            names=fitted_table(model).shown_names,
            noise=_noise(model),
            n_votes=n_votes,
            log_bayes_factor=model.log_evidence_ - _log_likelihood_of_coins(model, n_votes),
        )


def _noise(model: GaussianItemModel) -> float:
    if isinstance(model._likelihood(), Threshold):
        return _STEP_NOISE
    return _LOGISTIC_NOISE if model.get_params()["likelihood"] == "logistic" else PROBIT_NOISE


def _log_likelihood_of_coins(model: GaussianItemModel, n_votes: float) -> float:
    """Where a tie is an outcome of its own, the coins tie as often as the judges did."""
    n_ties = model._asked.tie_weight if model.get_params().get("ties") == "davidson" else 0.0
    n_decided, total = max(n_votes - n_ties, 0.0), n_votes or 1.0
    return float(xlogy(n_ties, n_ties / total) + xlogy(n_decided, n_decided / total / 2))
