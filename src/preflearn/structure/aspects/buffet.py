"""Discover aspects: the Indian buffet sampler, and summaries of draws that have no order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from preflearn.structure.aspects.moves import scan
from preflearn.structure.aspects.rule import choice_chances, leads, matching_scores, sharing
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: A pattern is the bits of a 64-bit integer.
MOST_ITEMS = 60
MOST_ASPECTS = 400

#: Groups of items and their complements can fit equally well. The prior prefers the groups, but a
#: chain may stay among the complements: so this share of the warm-up drops aspects of a majority.
_SMALL_SHARE = 0.8
#: The likelihood is annealed over this share, or a chain may keep the first aspects that help.
_ANNEALED_SHARE = 0.7
_N_WATCHED = 12
_MOST_CANDIDATES = 30
_LEAST_SUPPORT = 0.05


@dataclass
class BuffetState:
    """The first `count` entries of `patterns` and `weights` are the aspects."""

    patterns: Ints
    weights: Floats
    count: int
    alpha: float


@dataclass(frozen=True)
class BuffetSampler:
    """The model and its votes, as `chains.Sampler` asks."""

    wins: Floats
    lapse: float
    n_warm_up: int = 200

    @property
    def n_scans(self) -> int:
        """Scans in a sweep: several where one is over too soon to be worth a call."""
        return max(1500 // len(self.wins) ** 2, 1)

    @property
    def cost(self) -> float:
        size = len(self.wins)
        return self.n_scans * 1e-6 * size**2 * (1 + size / 60)

    def start(self, rng: np.random.Generator) -> BuffetState:
        """Start from Bradley-Terry, so that aspects grow from small."""
        size = len(self.wins)
        patterns = np.zeros(MOST_ASPECTS, np.int64)
        patterns[:size] = 1 << np.arange(size, dtype=np.int64)
        return BuffetState(patterns, rng.standard_exponential(MOST_ASPECTS), size, 1.0)

    def sweep(self, state: BuffetState, rng: np.random.Generator, warmth: float) -> None:
        if warmth < _SMALL_SHARE:
            patterns, weights = self.record(state)
            small = 2 * np.bitwise_count(patterns) <= len(self.wins)
            state.count = int(small.sum())
            state.patterns[: state.count] = patterns[small]
            state.weights[: state.count] = weights[small]
        wins = self.wins
        if warmth < _ANNEALED_SHARE:
            wins = wins * max(float(wins.max()) / 10, 1.0) ** (warmth / _ANNEALED_SHARE - 1)
        state.count, state.alpha = scan(
            state.patterns,
            state.weights,
            state.count,
            state.alpha,
            wins,
            self.lapse,
            self.n_scans,
            rng,
        )

    def record(self, state: BuffetState) -> tuple[Ints, Floats]:
        return state.patterns[: state.count].copy(), state.weights[: state.count].copy()

    def watch(self, state: BuffetState) -> Floats:
        """The fit, the number of aspects, and the chances and the sharing of some pairs."""
        patterns, weights = self.record(state)
        aspects = as_matrix(patterns, len(self.wins))
        chances = choice_chances(leads(aspects, weights), self.lapse)
        some = [
            np.diagonal(pairs, 1)[:_N_WATCHED] for pairs in (chances, sharing(aspects, weights))
        ]
        return np.concatenate([[xlogy(self.wins, chances).sum(), state.count], *some])


@stored("aspect-draws")
@dataclass(frozen=True, eq=False)
class AspectDraws:
    """Draws of the aspects, `(D, K)`, padded with zeros. Bit i of a pattern stands for item i."""

    patterns: Ints
    weights: Floats
    n_items: int
    lapse: float

    @classmethod
    def of(cls, draws: list[tuple[Ints, Floats]], n_items: int, lapse: float) -> Self:
        shape = (len(draws), max(len(patterns) for patterns, _ in draws) or 1)
        patterns, weights = np.zeros(shape, np.int64), np.zeros(shape)
        for row, (pattern, weight) in enumerate(draws):
            patterns[row, : len(pattern)], weights[row, : len(weight)] = pattern, weight
        return cls(patterns, weights, n_items, lapse)

    @cached_property
    def drawn_chances(self) -> Floats:
        """`(D, n, n)` chances that the row's item is chosen over the column's."""
        aspects = as_matrix(self.patterns, self.n_items)
        return choice_chances(leads(aspects, self.weights), self.lapse)

    @cached_property
    def chances(self) -> Floats:
        mean: Floats = self.drawn_chances.mean(axis=0)
        return mean

    @cached_property
    def drawn_scores(self) -> Floats:
        return matching_scores(self.drawn_chances)[0]

    @property
    def scores(self) -> Floats:
        mean: Floats = self.drawn_scores.mean(axis=0)
        return mean

    def sharing(self) -> Floats:
        mean: Floats = sharing(as_matrix(self.patterns, self.n_items), self.weights).mean(axis=0)
        return mean

    def common_aspects(self) -> tuple[Floats, Floats]:
        """Give the shared aspects that the draws hold most often, and the share that holds each."""
        draw, slot = np.nonzero(np.isin(np.bitwise_count(self.patterns), range(2, self.n_items)))
        held = np.unique(np.column_stack([self.patterns[draw, slot], draw]), axis=0)
        patterns, counts = np.unique(held[:, 0], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_MOST_CANDIDATES]
        common = common[counts[common] >= _LEAST_SUPPORT * len(self.patterns)]
        return as_matrix(patterns[common], self.n_items), counts[common] / len(self.patterns)


def as_matrix(patterns: Ints, n_items: int) -> Floats:
    """Turn `(..., K)` patterns into `(..., n, K)` zeros and ones."""
    return (patterns[..., None, :] >> np.arange(n_items)[:, None] & 1).astype(np.float64)


def draw_from_prior(n_items: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Give patterns and weights: the items' own aspects, and then the buffet's."""
    sizes = np.arange(1, n_items + 1)
    own = 1 << (sizes - 1)
    counts = rng.poisson(rng.standard_exponential() / sizes)
    shared = [rng.choice(own, size, replace=False).sum() for size in np.repeat(sizes, counts)]
    patterns = np.array([*own, *shared], dtype=np.int64)
    return patterns, rng.standard_exponential(len(patterns))
