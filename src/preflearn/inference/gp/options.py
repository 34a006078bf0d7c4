"""The options that all the Gaussian-process models share, checked, and their automatic choices."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.built_in import KERNEL_NAMES, BuiltInCovariance, Terms
from preflearn.inference.covariance.contract import Covariance, GivenCovariance
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.likelihoods.named import binary_likelihood
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.options import check_choice, check_count, check_flag

INFERENCE_NAMES = ("auto", "laplace", "ep", "mcmc")

#: `n_inducing="auto"` is exact up to this many latent values, if it need not factorise more than
#: the second number at each step.
_MOST_EXACT, _MOST_FACTORISED = 5000, 2500
_AUTO_INDUCING = 256
#: With several outputs, the basis has `n_inducing * n_outputs` functions.
_AUTO_BASIS, _FEWEST_INDUCING = 512, 16
#: Inducing inputs express a linear function only if they outnumber the features. So wide features
#: get this many to spare, within this size of the basis.
_SPARE_INDUCING, _WIDE_BASIS = 128, 1280
#: The sparse system of several outputs is so much the cheaper that it takes over sooner.
_MOST_EXACT_OUTPUTS = 800


@dataclass(frozen=True, eq=False)
class GPOptions:
    """See `PreferenceGP` for what each means, but for the last two, which a model sets itself.

    `groups` names the input column of each encoded feature.
    """

    kernel: Any = "auto"
    ard: bool = True
    likelihood: str = "probit"
    inference: str = "auto"
    n_inducing: int | str | None = "auto"
    graph: Any = None
    optimize: bool = True
    standardize: bool = True
    sample_hyperparameters: bool = False
    n_draws: int = 4000
    n_chains: int = 4
    n_jobs: int | None = None
    terms: Terms = field(default_factory=Terms)
    groups: Ints | None = None

    @classmethod
    def of(cls, estimator: object, **given: Any) -> Self:
        """Read the options that the estimator has, and add those `given`."""
        names = [entry.name for entry in fields(cls) if hasattr(estimator, entry.name)]
        return cls(**{name: getattr(estimator, name) for name in names}, **given)

    def __post_init__(self) -> None:
        if not all(hasattr(self.kernel, member) for member in ("clone_with_theta", "diag")):
            check_choice("kernel, unless it is a scikit-learn kernel,", self.kernel, KERNEL_NAMES)
        smooth = self._smooth
        check_choice("inference", self.inference, INFERENCE_NAMES)
        for name in ("ard", "optimize", "standardize", "sample_hyperparameters"):
            check_flag(name, getattr(self, name))
        if self.n_inducing not in ("auto", None):
            check_count("n_inducing, unless it is 'auto' or None,", self.n_inducing)
        if isinstance(self.graph, str):
            check_choice("graph, unless it is an adjacency matrix,", self.graph, (None, "knn"))
        check_count("n_draws", self.n_draws, at_least=check_count("n_chains", self.n_chains))
        if self.sample_hyperparameters and self.inference != "mcmc":
            raise PreferenceDataError("sample_hyperparameters needs inference='mcmc'.")
        if self.inference == "laplace" and not smooth:
            raise PreferenceDataError(
                f"The {self.likelihood} likelihood is flat, so Laplace's method has no slope to "
                "follow. Use inference='ep' or inference='mcmc'."
            )

    @property
    def method(self) -> str:
        """The Gaussian approximation to use. A sampler starts from it."""
        return "ep" if self.inference in ("ep", "mcmc") or not self._smooth else "laplace"

    def first_kernel(self, features: Floats) -> Covariance:
        """Give the kernel before any data. Encoded features of one group share a length scale."""
        if isinstance(self.kernel, str):
            groups = np.arange(features.shape[1]) if self.groups is None else self.groups
            return BuiltInCovariance.named(self.kernel, features, groups * self.ard, self.terms)
        if not features.shape[1]:
            raise PreferenceDataError("No feature varies, so use a kernel by name, such as 'auto'.")
        try:
            self.kernel(features[:2])
        except ValueError as error:
            raise PreferenceDataError(
                f"The kernel cannot take the {features.shape[1]} encoded features: {error}"
            ) from None
        return GivenCovariance(clone(self.kernel))

    def inducing_count(self, inputs: Inputs, n_factorised: int) -> int | None:
        """Give the number of inducing inputs, or `None` for the exact prior, if memory allows."""
        size = len(inputs) * inputs.n_outputs
        count = self.n_inducing
        if isinstance(count, str):
            factorised = n_factorised if self.graph is None else size
            exact = size <= _MOST_EXACT and factorised <= _MOST_FACTORISED
            exact &= inputs.n_outputs == 1 or size <= _MOST_EXACT_OUTPUTS
            count = None if exact else _usual_inducing_count(inputs)
        if count is None or count >= len(inputs):  # with every point inducing, FITC is exact
            what = f"An exact Gaussian process over {size:,} values"
            check_memory(8 * 8 * size**2, what, "Use n_inducing='auto', or a number such as 256.")
            return None
        what = f"A Gaussian process over {size:,} values with {count:,} inducing points"
        cells = size * count * inputs.n_outputs
        if inputs.n_outputs > 1 and self.graph is None:
            cells = (
                len(inputs) * count + 2 * size * inputs.n_outputs + (count * inputs.n_outputs) ** 2
            )
        check_memory(5 * 8 * cells, what, "Use a smaller n_inducing.")
        return int(count)

    @property
    def _smooth(self) -> bool:
        return binary_likelihood(self.likelihood).smooth


def _usual_inducing_count(inputs: Inputs) -> int:
    enough = min(inputs.features.shape[1] + _SPARE_INDUCING, _WIDE_BASIS // inputs.n_outputs)
    if enough > _AUTO_INDUCING:
        return enough
    return max(min(_AUTO_INDUCING, _AUTO_BASIS // inputs.n_outputs), _FEWEST_INDUCING)
