"""Conjugate gradients for (inv(K) + H) x = r, with no product by inv(K)."""

from collections.abc import Callable

import numpy as np

from preflearn.inference.contracts import Curvature, Move
from preflearn.support.arrays import Floats


def conjugate_gradients(
    curvature: Curvature,
    precondition: Callable[[Floats], Move],
    residual: Floats,
    tolerance: float,
    most_steps: int,
) -> tuple[Move, bool]:
    """Give S times `residual`, and whether it met the tolerance of `System.solve`.

    `precondition` solves the system for some simpler curvature, or for none. Its answers come with
    their weights, so every direction does too, and K may be singular.
    """
    latent, weights = np.zeros_like(residual), np.zeros_like(residual)
    direction = precondition(residual)
    remaining, gained = float(residual @ direction.latent), 0.0
    for _ in range(most_steps):
        if remaining <= tolerance * gained:
            return Move(latent, weights), True
        image = direction.weights + curvature.times(direction.latent)
        if (bend := float(direction.latent @ image)) <= 0:
            break
        length = remaining / bend
        latent += length * direction.latent
        weights += length * direction.weights
        gained += length * remaining
        residual = residual - length * image
        guess = precondition(residual)
        previous, remaining = remaining, float(residual @ guess.latent)
        carried = remaining / previous
        direction = Move(
            guess.latent + carried * direction.latent, guess.weights + carried * direction.weights
        )
    return Move(latent, weights), remaining <= tolerance * gained
