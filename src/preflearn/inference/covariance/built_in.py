"""The kernels that have names: a smooth term, a linear term, an own term and a constant.

The smooth and linear terms share their length scales, so one number says how far a feature matters.
"""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from preflearn.inference.covariance.contract import Gram
from preflearn.inference.covariance.shapes import Powered, Radial
from preflearn.inference.hyperprior import Hyperprior
from preflearn.inference.numerics import linalg
from preflearn.support.arrays import Floats, Ints
from preflearn.support.threads import in_bands

KERNEL_NAMES = ("auto", "rbf", "matern", "powexp", "linear")

#: Each term's variance before any data: its median, and the standard deviation of its logarithm.
_VARIANCE_PRIORS = {
    "smooth": (4.0, 1.5),
    "linear": (1.0, 1.5),
    "own": (0.2, 1.5),
    "bias": (1.0, 1.5),
}
#: The standard deviations of the log length scales: what they share, and each one's departure,
#: which the search then adapts.
_COMMON_SPREAD, _SEPARATE_SPREAD = 1.0, 0.8
#: Among more length scales, some always stand out by chance, and an adapted spread would grow to
#: fit them. So it stays at the second number.
_MOST_ADAPTED, _WIDE_SPREAD = 32, 0.6


@dataclass(frozen=True)
class Terms:
    """Which terms a model needs beside those of the features.

    A constant cancels in a comparison. An own effect is just more noise where a point is seen once.
    """

    own: bool = True
    bias: bool = False


@dataclass(frozen=True, eq=False)
class BuiltInCovariance:
    """With s = x / length scale: `smooth shape(s, s') + linear s.s' + own delta + bias`.

    `variances` holds the terms that are present. Feature j has `length_scale[groups[j]]`.
    """

    shape: str
    variances: dict[str, float]
    length_scale: Floats
    groups: Ints
    alpha: float = 1.5

    @classmethod
    def named(cls, name: str, features: Floats, groups: Ints, terms: Terms) -> Self:
        """Give the kernel at its prior's centre. Features in one group share a length scale."""
        varies = features.shape[1] > 0
        present = {
            "smooth": varies and name != "linear",
            "linear": varies and name in ("auto", "linear"),
            "own": terms.own or not (varies or terms.bias),
            "bias": terms.bias,
        }
        variances = {term: _VARIANCE_PRIORS[term][0] for term, wanted in present.items() if wanted}
        if not present["smooth"]:  # the first term then carries the signal
            variances[next(iter(variances))] = _VARIANCE_PRIORS["smooth"][0]
        distinct, groups = np.unique(groups, return_inverse=True)
        # At this length, two typical points lie about one and a half length scales apart.
        length = float(np.sqrt(features.var(axis=0).sum())) or 1.0
        shape = name if name in ("matern", "powexp") and varies else "rbf"
        return cls(shape, variances, np.full(len(distinct), length), groups)

    @cached_property
    def theta(self) -> Floats:
        roughness = [logit(self.alpha / 2)] if self.shape == "powexp" else []
        return np.concatenate([np.log([*self.variances.values(), *self.length_scale]), roughness])

    def with_theta(self, theta: Floats) -> Self:
        values, split = np.exp(theta), len(self.variances)
        return replace(
            self,
            variances=dict(zip(self.variances, values[:split].tolist(), strict=True)),
            length_scale=values[split : split + len(self.length_scale)],
            alpha=2 * float(expit(theta[-1])) if self.shape == "powexp" else self.alpha,
        )

    def times(self, factor: float) -> Self:
        return replace(self, variances={term: factor * v for term, v in self.variances.items()})

    def hyperprior(self, *, fix_amplitude: bool) -> Hyperprior:
        ends = np.cumsum([len(self.variances), len(self.length_scale)])
        variances, lengths, roughness = np.split(self.theta, ends)
        wide = len(lengths) > _MOST_ADAPTED
        spread = _WIDE_SPREAD if wide else _SEPARATE_SPREAD
        prior = (
            Hyperprior.independent(variances, [_VARIANCE_PRIORS[t][1] for t in self.variances])
            .joined(Hyperprior.independent(lengths, spread, _COMMON_SPREAD))
            .joined(Hyperprior.independent(roughness, 1.5))
        )
        if fix_amplitude:
            # A threshold likelihood's curvature is too rough a guide for choosing the spread.
            prior.low[0] = prior.high[0] = self.theta[0]
            return prior
        return replace(prior, adapts=not wide)

    def gram(self, rows: Floats, columns: Floats | None = None) -> Gram:
        return _BuiltInGram(self, rows, columns)

    def shared_variance(self, rows: Floats) -> Floats:
        level = self.variance("smooth") + self.variance("bias")
        return np.asarray(
            level + self.variance("linear") * np.square(self.scaled(rows)).sum(axis=1)
        )

    def own_variance(self, rows: Floats) -> Floats:
        return np.full(len(rows), self.variance("own"))

    def contract_variance(self, rows: Floats, weights: Floats) -> Floats:
        linear = self.variance("linear") * (weights @ np.square(self.scaled(rows)))
        by_term = {term: weights.sum() * value for term, value in self.variances.items()}
        return self.as_theta(by_term | {"linear": linear.sum()}, -2 * linear, 0.0)

    def to_sklearn(self) -> Any:
        from sklearn.gaussian_process import kernels as sk

        from preflearn.kernels import Linear, PoweredExponential

        shared = len(self.length_scale) == 1
        length = float(self.length_scale[0]) if shared else self.length_scale[self.groups]
        smooth = {
            "rbf": sk.RBF(length),
            "matern": sk.Matern(length, nu=2.5),
            "powexp": PoweredExponential(length, self.alpha),
        }
        terms = {
            "smooth": sk.ConstantKernel(self.variance("smooth")) * smooth[self.shape],
            "linear": sk.ConstantKernel(self.variance("linear")) * Linear(length),
            "own": sk.WhiteKernel(self.variance("own")),
            "bias": sk.ConstantKernel(self.variance("bias")),
        }
        return reduce(operator.add, (terms[term] for term in self.variances))

    def variance(self, term: str) -> float:
        return self.variances.get(term, 0.0)

    def scaled(self, rows: Floats) -> Floats:
        return rows / self.length_scale[self.groups]

    def as_theta(self, by_term: dict[str, Any], by_feature: Floats, by_log_alpha: Any) -> Floats:
        """Lay out derivatives along a last axis, in the order and on the scale of `theta`."""
        parts = [np.stack([by_term[term] for term in self.variances], axis=-1)]
        order = np.argsort(self.groups, kind="stable")
        starts = np.searchsorted(self.groups[order], np.arange(len(self.length_scale)))
        parts.append(np.add.reduceat(by_feature[..., order], starts, axis=-1))
        if self.shape == "powexp":
            parts.append(np.expand_dims(by_log_alpha * (1 - self.alpha / 2), -1))
        return np.concatenate(parts, axis=-1)


class _BuiltInGram:
    def __init__(self, kernel: BuiltInCovariance, rows: Floats, columns: Floats | None) -> None:
        self.kernel, self.left = kernel, kernel.scaled(rows)
        self.right = self.left if columns is None else kernel.scaled(columns)
        self.own = kernel.variance("own") if columns is None else 0.0
        self.linear, self.bias = kernel.variance("linear"), kernel.variance("bias")
        self.smooth: Radial | Powered | None = None
        if variance := kernel.variance("smooth"):
            self.smooth = (
                Powered(self.left, self.right, variance, kernel.alpha)
                if kernel.shape == "powexp"
                else Radial(self.left, self.right, variance, matern=kernel.shape == "matern")
            )
        self.matrix = np.empty((len(self.left), len(self.right)))
        in_bands(self._fill, *self.matrix.shape)
        if self.own:
            linalg.add_to_diagonal(self.matrix, self.own)

    def _fill(self, band: slice) -> None:
        matrix = self.matrix[band]
        np.add(self.smooth.values[band] if self.smooth else 0.0, self.bias, out=matrix)
        if self.linear:
            matrix += (self.linear * self.left[band]) @ self.right.T

    def contract(self, weights: Floats) -> Floats:
        linear = self.linear * np.einsum("ij,ij->j", self.left, weights @ self.right)
        by_term = {
            "linear": linear.sum(),
            "own": self.own * np.trace(weights),
            "bias": self.bias and self.bias * weights.sum(),
        }
        if not self.smooth:
            return self.kernel.as_theta(by_term, -2 * linear, None)
        by_term["smooth"] = np.vdot(weights, self.smooth.values)
        slopes = self.smooth.contract(weights)
        return self.kernel.as_theta(by_term, slopes[: len(linear)] - 2 * linear, slopes[-1])

    def contract_inputs(self, weights: Floats) -> Floats:
        pulls = self.linear * (weights.T @ self.left)
        if self.smooth:
            pulls += self.smooth.contract_inputs(weights)
        return self.kernel.scaled(pulls)

    def derivatives_times(self, vector: Floats) -> Floats:
        linear = self.linear * self.left * (vector @ self.right)
        by_term = {
            "linear": linear.sum(axis=1),
            "own": self.own * vector if self.own else np.zeros(len(linear)),
            "bias": np.full(len(linear), self.bias * vector.sum()),
        }
        if not self.smooth:
            return self.kernel.as_theta(by_term, -2 * linear, None)
        by_term["smooth"] = self.smooth.values @ vector
        slopes = self.smooth.slopes_times(vector)
        by_feature = slopes[:, : linear.shape[1]] - 2 * linear
        return self.kernel.as_theta(by_term, by_feature, slopes[:, -1])
