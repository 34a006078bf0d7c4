"""What observations and priors must offer, so that one Laplace and one EP serve all.

A latent vector travels with its weights a, where f = m + K a, so that K is never inverted.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from preflearn.inference.numerics.conjugate_gradients import conjugate_gradients
from preflearn.support.arrays import Floats

#: The effects' prior has a standard deviation of 10: it only keeps them finite.
EFFECT_PRECISION = 0.01


class Curvature(Protocol):
    """H, the negative Hessian of the log likelihood. Both members are sums over observations."""

    @property
    def diagonal(self) -> Floats:
        """The `(n,)` diagonal."""

    def times(self, vectors: Floats) -> Floats:
        """Multiply an `(n,)` vector or an `(n, k)` block."""


@dataclass(frozen=True, eq=False)
class Bordered:
    """H by the latent values and then the effects: `[[inner, border], [border', corner]]`."""

    inner: Any
    border: Floats
    corner: Floats

    @property
    def diagonal(self) -> Floats:
        return np.concatenate([self.inner.diagonal, np.diagonal(self.corner)])

    def times(self, vectors: Floats) -> Floats:
        values, effects = np.split(vectors, [len(self.border)])
        top = self.inner.times(values) + self.border @ effects
        return np.concatenate([top, self.border.T @ values + self.corner @ effects])

    def dense(self) -> Floats:
        return np.block([[self.inner.dense(), self.border], [self.border.T, self.corner]])


C = TypeVar("C")
C_co = TypeVar("C_co", covariant=True)
C_contra = TypeVar("C_contra", contravariant=True)


@dataclass(frozen=True, eq=False)
class Expansion(Generic[C_co]):
    """The log likelihood to second order about one latent vector."""

    log_likelihood: float
    gradient: Floats
    curvature: C_co


class Observations(Protocol[C_co]):
    """All that Newton's method asks of the data, which may thus lie in parts anywhere."""

    def expand(self, latent: Floats) -> Expansion[C_co]:
        """Sum the log likelihood and its derivatives over the observations."""


@dataclass(frozen=True, eq=False)
class Move:
    """A change of the latent vector, and the change of its weights: `latent = K weights`."""

    latent: Floats
    weights: Floats

    def beside(self, other: "Move") -> "Move":
        """Join two blocks of moves, each a column."""
        return Move(
            np.hstack([self.latent, other.latent]), np.hstack([self.weights, other.weights])
        )


def solve_iteratively(
    curvature_times: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Move],
    residual: Floats,
    tolerance: float,
    most_steps: int = 5000,
) -> tuple[Move, bool]:
    """Give S times `residual`, and whether it met the tolerance of `System.solve`.

    `precondition` solves the system for some simpler curvature, or for none. Its answers come with
    their weights, so every direction does too, and K may be singular.
    """
    size = len(residual)

    def stacked(vector: Floats) -> Floats:
        move = precondition(vector)
        return np.concatenate([move.latent, move.weights])

    solution, solved = conjugate_gradients(
        lambda direction: direction[size:] + curvature_times(direction[:size]),
        stacked,
        residual,
        lambda _, gained: tolerance * gained,
        most_steps,
    )
    return Move(solution[:size], solution[size:]), solved


class System(Protocol):
    """A prior joined with a curvature. It works lazily, since most are only asked to `solve`."""

    def solve(self, residual: Floats, tolerance: float) -> Move:
        """Give S times `residual`, to a relative squared error of about `tolerance`."""

    def log_determinant(self) -> float:
        """Give log det(I + K H)."""

    def site_variances(self) -> Floats:
        """Give diag(A S A'). Raise `LinAlgError` if negative sites leave S indefinite."""


class Iterative(ABC):
    """A system whose solves are so dear that effects join its iterations, and take none apart."""

    @abstractmethod
    def times(self, vector: Floats) -> Floats:
        """Multiply by the curvature."""

    @abstractmethod
    def solve_apart(self, residual: Floats) -> Move:
        """Solve for a simpler curvature."""


S = TypeVar("S", bound=System)
S_co = TypeVar("S_co", bound=System, covariant=True)


class Prior(Protocol[C_contra, S_co]):
    """A Gaussian over the n latent values."""

    @property
    def mean(self) -> Floats:
        """The `(n,)` prior mean."""

    def condition(self, curvature: C_contra) -> S_co:
        """Join the prior with the Gaussian approximations of the likelihood terms."""
