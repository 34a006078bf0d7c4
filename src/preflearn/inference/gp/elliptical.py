"""Elliptical slice sampling (Murray, Adams and MacKay 2010), around EP's Gaussian.

The posterior is EP's Gaussian times the ratio of the true sites to the Gaussian ones. Ellipses
drawn from that Gaussian leave only the ratio to slice, which is nearly flat. Ellipses drawn from
the prior would shrink to nothing as data arrive. Either way the draws are from the true posterior.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.process import Process
from preflearn.inference.hyperprior import Hyperprior
from preflearn.inference.methods.ep import Messages
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.posteriors.base import GaussianPosterior
from preflearn.inference.posteriors.sparse import JITTER
from preflearn.support.arrays import Floats

_WARM_UP = 400
#: Steps between kept draws: enough to move this share of the way to an independent draw, if so
#: many are allowed.
_MOVE_PER_DRAW, _MOST_THINNING = 0.2, 30
#: While the kernel is sampled, this many draws share one, and it moves this often between them.
_PER_KERNEL, _KERNEL_MOVES = 10, 3
_WARM_UP_KERNELS = 10
#: Up to about this many sites, a likelihood call costs mostly its overhead, so angles share one.
_SITES_PER_CALL = 1500
_DIRECTIONS = 256


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior over the latent values of the `observed` points, and EP's `messages` for it.

    With a `hyperprior`, the kernel's hyperparameters are sampled too. Their ellipses come from a
    normal about the fitted values with the precision `guide`.
    """

    process: Process
    observed: Inputs
    sites: Sites
    messages: Messages
    hyperprior: Hyperprior | None = None
    guide: Floats | None = None

    def log_ratio(self, seen: Floats) -> Floats:
        """Give the log of the true sites over the Gaussian ones, for `(..., m)` values of A f."""
        sites, sent = self.sites, self.messages
        true = sites.log_prob(seen).sum(axis=-1)
        return np.asarray(true - seen @ sent.shift + 0.5 * (np.square(seen) @ sent.precision))


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The prior times the Gaussian sites: `f = centre + axes @ position` for a standard normal.

    `log_mass` is the log of that product's integral, up to what the kernel does not change.
    """

    theta: Floats
    centre: Floats
    axes: Floats
    log_mass: float

    @classmethod
    def of(cls, target: Target, theta: Floats | None = None) -> Self:
        process = target.process if theta is None else with_theta(target.process, theta)
        prior, design, sent = process.at(target.observed), target.sites.design, target.messages
        root = prior_factor(prior)
        inner = root.T @ SiteCurvature(design, sent.precision).times(root)
        factor = linalg.cholesky(linalg.add_to_diagonal(inner, 1))
        axes = linalg.solve_lower(factor, root.T).T
        pull = (
            design.transposed_times(sent.shift - sent.precision * design.times(prior.mean)) @ axes
        )
        log_mass = 0.5 * (float(pull @ pull) - linalg.log_determinant(factor))
        return cls(process.kernel.theta, prior.mean + axes @ pull, axes, log_mass)

    def latent(self, positions: Floats) -> Floats:
        return self.centre + positions @ self.axes.T


def with_theta(process: Process, theta: Floats) -> Process:
    return replace(process, kernel=process.kernel.with_theta(theta))


def prior_factor(prior: GaussianPosterior) -> Floats:
    """Give a Cholesky factor of the covariance. Jitter keeps it smooth in the hyperparameters."""
    covariance = prior.covariance_with(prior)
    jitter = JITTER * (np.diagonal(covariance).max(initial=0) or 1.0)
    return linalg.cholesky(linalg.add_to_diagonal(covariance, jitter))


@dataclass(eq=False)
class _State:
    """A chain draws in batches, since one product for many steps costs less than many products.

    A row of `batch` holds latent values and then the sampled hyperparameters, and row `at` is the
    present draw. `ellipsoid` is set once the kernel has moved.
    """

    position: Floats
    batch: Floats
    at: int = 0
    thinning: int = 1
    ellipsoid: Ellipsoid | None = None


@dataclass(frozen=True, eq=False)
class EllipticalSampler:
    """The `Sampler` of a `target`, for chains of `length` draws that start on `ellipsoid`."""

    target: Target
    ellipsoid: Ellipsoid
    length: int
    n_warm_up = 1

    @property
    def cost(self) -> float:
        size = len(self.ellipsoid.centre)
        step = 3e-5 + 3e-8 * len(self.target.sites.design) + 1e-10 * size**2
        return step if self.target.hyperprior is None else 10 * step + 1e-10 * size**3

    def start(self, rng: np.random.Generator) -> _State:
        return _State(_first_position(self.target, self.ellipsoid, rng), np.empty((0, 0)))

    def sweep(self, state: _State, rng: np.random.Generator, warmth: float) -> None:
        if warmth < 1:
            self._warm_up(state, rng)
        elif state.at + 1 < len(state.batch):
            state.at += 1
        else:
            state.batch, state.at = self._draw_batch(state, rng), 0

    def record(self, state: _State) -> Floats:
        return np.asarray(state.batch[state.at])

    watch = record

    def _warm_up(self, state: _State, rng: np.random.Generator) -> None:
        """Choose the thinning from how far the first steps go. A slow chain warms up for longer."""
        _, move = _walk(self.target, self.ellipsoid, state.position, 1, _WARM_UP, rng)
        state.thinning = min(math.ceil(_MOVE_PER_DRAW / max(move, 1e-9)), _MOST_THINNING)
        if self.target.hyperprior is not None:
            for _ in range(_WARM_UP_KERNELS):
                self._draw_batch(state, rng)
        elif n_steps := _WARM_UP * (state.thinning - 1) // 4:
            _walk(self.target, self.ellipsoid, state.position, 1, n_steps, rng)

    def _draw_batch(self, state: _State, rng: np.random.Generator) -> Floats:
        target, ellipsoid = self.target, state.ellipsoid or self.ellipsoid
        if target.hyperprior is None:
            size = math.ceil(self.length / math.ceil(self.length / _DIRECTIONS))
            kept, _ = _walk(target, ellipsoid, state.position, size, state.thinning, rng)
            return ellipsoid.latent(kept)
        for _ in range(_KERNEL_MOVES):
            state.ellipsoid = ellipsoid = _move_kernel(target, ellipsoid, state.position, rng)
            kept, _ = _walk(target, ellipsoid, state.position, _PER_KERNEL, state.thinning, rng)
        return np.hstack([ellipsoid.latent(kept), np.tile(ellipsoid.theta, (_PER_KERNEL, 1))])


def _first_position(target: Target, ellipsoid: Ellipsoid, rng: np.random.Generator) -> Floats:
    """Start wider than the posterior, so that R-hat means something, but where it has mass."""
    position = 2 * rng.standard_normal(len(ellipsoid.centre))
    for _ in range(40):
        if np.isfinite(target.log_ratio(target.sites.design.times(ellipsoid.latent(position)))):
            return position
        position /= 2
    raise PreferenceDataError(
        "No function was found that explains every observation, as the step likelihood demands. "
        "Use likelihood='robust', which allows for errors."
    )


def _walk(
    target: Target,
    ellipsoid: Ellipsoid,
    position: Floats,
    n_kept: int,
    thinning: int,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """Move `position` in place. Give every `thinning`-th one, and the mean of 1 - cos(angle).

    That mean is 1 for independent draws.
    """
    design, n_steps, size = target.sites.design, n_kept * thinning, len(position)
    centre = design.times(ellipsoid.centre)
    # A point is its position and then its A (f - centre). Both move along the same ellipse.
    ends = np.empty((2, size + len(design)))
    ends[0] = np.concatenate([position, design.times(ellipsoid.axes @ position)])
    height = float(target.log_ratio(centre + ends[0, size:]))
    width = int(np.clip(_SITES_PER_CALL // max(len(design), 1), 1, 8))
    block = int(np.clip(2**21 // max(len(design), 1), 1, _DIRECTIONS))

    def heights(turns: Floats) -> Floats:
        return target.log_ratio(centre + turns @ ends[:, size:])

    kept, moved = np.empty((n_kept, size)), 0.0
    for first in range(0, n_steps, block):
        directions = rng.standard_normal((min(block, n_steps - first), size))
        seen = design.times(directions @ ellipsoid.axes.T, axis=1)
        for step, ends[1] in enumerate(np.hstack([directions, seen]), first):
            turn, height = slice_turn(heights, height, width, rng)
            ends[0] = turn @ ends
            kept[step // thinning] = ends[0, :size]
            moved += 1 - turn[0]
    position[:] = kept[-1]
    return kept, moved / n_steps


def _move_kernel(
    target: Target, present: Ellipsoid, position: Floats, rng: np.random.Generator
) -> Ellipsoid:
    """Slice the hyperparameters at a fixed position, so that the latent values move with them.

    This is Murray and Adams' (2010) reparameterisation, with EP's sites as the surrogate data.
    """
    prior, fitted = target.hyperprior, target.process.kernel.theta
    assert prior is not None
    assert target.guide is not None
    free = prior.low < prior.high
    guide = target.guide[np.ix_(free, free)]
    ends = np.zeros((2, len(fitted)))
    ends[0] = present.theta - fitted
    ends[1, free] = np.linalg.solve(np.linalg.cholesky(guide).T, rng.standard_normal(free.sum()))
    tried = present

    def height_of(ellipsoid: Ellipsoid) -> float:
        offset = (ellipsoid.theta - fitted)[free]
        ratio = float(target.log_ratio(target.sites.design.times(ellipsoid.latent(position))))
        density = prior.log_density(ellipsoid.theta) + 0.5 * float(offset @ guide @ offset)
        return ratio + ellipsoid.log_mass + density

    def heights(turns: Floats) -> Floats:
        nonlocal tried
        theta = fitted + turns[0] @ ends
        if ((theta < prior.low) | (theta > prior.high))[free].any():
            return np.array([-np.inf])
        tried = Ellipsoid.of(target, theta)
        return np.array([height_of(tried)])

    turn, _ = slice_turn(heights, height_of(present), 1, rng)
    return tried if turn[1] else present


def slice_turn(
    heights: Callable[[Floats], Floats], height: float, width: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Make one step: give the cosine and sine of the new angle, and the log density there.

    `heights` takes `(width, 2)` cosines and sines. Each angle depends only on the earlier ones
    having been refused, so several can be tried in one call, and the first that passes is taken.
    """
    level, angle = height - rng.exponential(), 2 * math.pi * rng.random()
    low, high = angle - 2 * math.pi, angle
    while high - low > 1e-12:
        turns = []
        for share in rng.random(width).tolist():
            turns.append((math.cos(angle), math.sin(angle)))
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = low + share * (high - low)
        for turn, found in zip(turns, heights(np.array(turns)).tolist(), strict=True):
            if found > level:
                return np.array(turn), found
    return np.array([1.0, 0.0]), height
