"""The one place where a name becomes a likelihood. After it, code asks the object."""

from collections.abc import Collection

from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.likelihoods.threshold import Robust, Step
from preflearn.support.options import check_choice

LIKELIHOODS = {"probit": Probit(), "logistic": Logistic(), "step": Step(), "robust": Robust()}


def binary_likelihood(
    name: str, *, pairs: bool = True, among: Collection[str] = LIKELIHOODS
) -> Likelihood:
    """Give the likelihood of that name, for comparisons or else for the classes of points."""
    check_choice("likelihood", name, tuple(among))
    return Probit(1.0) if name == "probit" and not pairs else LIKELIHOODS[name]
