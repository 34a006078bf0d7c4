"""Simulated battles with lengths, categories and judges of three kinds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from preflearn import read_comparisons


@dataclass
class Arena:
    frame: pl.DataFrame
    score: np.ndarray
    by_subset: np.ndarray
    kind: np.ndarray

    def votes(self, **options):
        return read_comparisons(self.frame, **options)


def arena(seed=0, n_items=12, n_votes=3000, *, length=0.0, deviation=0.0, kinds=(20, 0, 0)):
    """`kinds` counts the sound, random and contrary judges. Of 5 categories, the last are thin."""
    rng = np.random.default_rng(seed)
    score = rng.normal(size=n_items)
    by_subset = score + deviation * rng.normal(size=(5, n_items))
    first = rng.integers(n_items, size=n_votes)
    second = (first + rng.integers(1, n_items, n_votes)) % n_items
    subset = rng.choice(5, n_votes, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    chars = np.round(
        rng.uniform(500, 2000, n_items)[[first, second]] + rng.normal(0, 200, (2, n_votes))
    )
    kind = np.repeat([1, 0, -1], kinds)
    judge = np.arange(n_votes) % len(kind)
    lead = by_subset[subset, first] - by_subset[subset, second] + length * (chars[0] - chars[1])
    won = kind[judge] * lead + rng.logistic(size=n_votes) > 0
    frame = pl.DataFrame(
        {
            "model_a": [f"m{k:03}" for k in first],
            "model_b": [f"m{k:03}" for k in second],
            "winner": np.where(won, "model_a", "model_b"),
            "judge": [f"j{k:04}" for k in judge],
            "category": [f"c{k}" for k in subset],
            "chars_a": chars[0],
            "chars_b": chars[1],
        }
    )
    centred = by_subset - by_subset.mean(axis=1, keepdims=True)
    return Arena(frame, score - score.mean(), centred, kind)
