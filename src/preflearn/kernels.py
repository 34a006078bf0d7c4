"""Kernels that scikit-learn lacks, in its own manner, so that they combine with its own."""

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.gaussian_process.kernels import (
    Hyperparameter,
    Kernel,
    NormalizedKernelMixin,
    StationaryKernelMixin,
)

from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats

__all__ = ["Linear", "PoweredExponential"]


class _ScaledKernel(Kernel):  # type: ignore[misc]
    """A kernel of the features divided by their length scales."""

    length_scale: Any
    length_scale_bounds: Any

    @property
    def anisotropic(self) -> bool:
        return np.size(self.length_scale) > 1

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        size = np.size(self.length_scale)
        return Hyperparameter("length_scale", "numeric", self.length_scale_bounds, size)

    def _scaled(self, X: Any) -> Floats:
        rows = np.atleast_2d(np.asarray(X, dtype=np.float64))
        scales = np.asarray(self.length_scale, dtype=np.float64).ravel()
        if len(scales) not in (1, rows.shape[1]) or not (scales > 0).all():
            raise PreferenceDataError(
                f"length_scale must be one positive number, or one for each of the "
                f"{rows.shape[1]} features, not {self.length_scale!r}."
            )
        return rows / scales

    def _both_scaled(self, X: Any, Y: Any, eval_gradient: bool) -> tuple[Floats, Floats]:
        if eval_gradient and Y is not None:
            raise PreferenceDataError("The gradient can only be evaluated when Y is None.")
        return self._scaled(X), self._scaled(X if Y is None else Y)

    def _by_length_scale(self, by_feature: Floats) -> Floats:
        if self.hyperparameter_length_scale.fixed:
            return by_feature[..., :0]
        return by_feature if self.anisotropic else by_feature.sum(axis=2, keepdims=True)

    def _scales_text(self) -> str:
        scales = ", ".join(f"{scale:.3g}" for scale in np.ravel(self.length_scale))
        return f"length_scale=[{scales}]" if self.anisotropic else f"length_scale={scales}"


class PoweredExponential(StationaryKernelMixin, NormalizedKernelMixin, _ScaledKernel):  # type: ignore[misc]
    """The kernel `exp(-sum((|x - y| / length_scale) ** alpha))`, summed over the features.

    Parameters
    ----------
    length_scale : float or (d,) floats
        One for all features, or one for each.
    alpha : float
        Above 0 and at most 2. At 2 the functions are smooth, and the lower it is the rougher.
    length_scale_bounds, alpha_bounds : pair of floats or "fixed"

    Examples
    --------
    >>> PoweredExponential(2.0, alpha=1.0)([[0.0]], [[2.0]]).round(3)
    array([[0.368]])
    """

    def __init__(
        self,
        length_scale: Any = 1.0,
        alpha: float = 1.5,
        *,
        length_scale_bounds: Any = (1e-5, 1e5),
        alpha_bounds: Any = (0.1, 2.0),
    ) -> None:
        self.length_scale = length_scale
        self.alpha = alpha
        self.length_scale_bounds = length_scale_bounds
        self.alpha_bounds = alpha_bounds

    @property
    def hyperparameter_alpha(self) -> Hyperparameter:
        return Hyperparameter("alpha", "numeric", self.alpha_bounds)

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """Give k(X, Y), and with `eval_gradient` its `(n, n, p)` gradient by `theta`."""
        if not 0 < self.alpha <= 2 + 1e-12:
            raise PreferenceDataError(f"alpha must be above 0 and at most 2, not {self.alpha!r}.")
        left, right = self._both_scaled(X, Y, eval_gradient)
        if not eval_gradient:
            exponent = np.zeros((len(left), len(right)))
            for ours, theirs in zip(left.T, right.T, strict=True):
                exponent -= np.abs(ours[:, None] - theirs) ** self.alpha
            return np.exp(exponent)
        powers = np.abs(left[:, None] - right) ** self.alpha
        values = np.exp(-powers.sum(axis=2))
        slopes = [self._by_length_scale(self.alpha * powers)]
        if not self.hyperparameter_alpha.fixed:  # scikit-learn orders hyperparameters by name
            slopes.insert(0, -xlogy(powers, powers).sum(axis=2, keepdims=True))
        return values, values[..., None] * np.dstack(slopes)

    def __repr__(self) -> str:
        return f"PoweredExponential({self._scales_text()}, alpha={self.alpha:.3g})"


class Linear(_ScaledKernel):
    """The kernel `sum(x * y / length_scale ** 2)`: linear functions, with a scale for each slope.

    Parameters
    ----------
    length_scale : float or (d,) floats
        One for all features, or one for each. A slope's prior standard deviation is its inverse.
    length_scale_bounds : pair of floats or "fixed"

    Examples
    --------
    >>> Linear([1.0, 2.0])([[1.0, 2.0]])
    array([[2.]])
    """

    def __init__(self, length_scale: Any = 1.0, *, length_scale_bounds: Any = (1e-5, 1e5)) -> None:
        self.length_scale = length_scale
        self.length_scale_bounds = length_scale_bounds

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """Give k(X, Y), and with `eval_gradient` its `(n, n, p)` gradient by `theta`."""
        left, right = self._both_scaled(X, Y, eval_gradient)
        if not eval_gradient:
            return left @ right.T
        return left @ right.T, self._by_length_scale(-2 * left[:, None] * right)

    def diag(self, X: Any) -> Floats:
        return np.asarray(np.square(self._scaled(X)).sum(axis=1))

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Linear({self._scales_text()})"
