"""Cross-validation inside the training rows, by which learners choose their settings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from preflearn.labels.learners.training import Outcomes, Training
from preflearn.support.arrays import Floats, Ints

N_FOLDS = 5
# With fewer rows that hold a preference, cross-validation is too noisy to compare models.
_FEWEST_ROWS = 10
# Pairs, and then folds, are sampled so as to hold out about this many preferences and rows.
_ENOUGH_PREFERENCES, _ENOUGH_ROWS = 30_000, 2_000
_FEWEST_PAIRS, _MOST_PAIRS = 48, 256
# A fold of more rows is held out whole, but this many are asked about, if they hold enough.
_MOST_ASKED = 5_000
# Many rows leave only one fold, so its pairs are cut into blocks that workers can share.
_CELLS_IN_A_BLOCK = 2**18
_PAIRS_IN_A_BLOCK = 12, 48  # at least, and at most


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The preferences of one fold on one block of pairs, as cells of that block's `Outcomes`.

    `span` is their place in a forecast.
    """

    block: int
    fold: int
    pair: Ints
    position: Ints
    span: slice


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """Preferences that are held out in turn. A model's *forecast* has a probability for each.

    Attributes
    ----------
    fold : (n,) integers
        Each row's fold. Only the first `n_folds` are ever held out.
    pairs : integers
        A sample of the label pairs.
    blocks : list of Outcomes
        Those of the sample, a few pairs at a time.
    parts : list of HeldOut
        End to end, they give the order of a forecast.
    row, column : integers
        Each held-out preference's row, and its pair's place in `pairs`.
    outcome, weight : floats
        The first label's share of it, and its weight. The weights add up to 1.
    """

    fold: Ints
    n_folds: int
    pairs: Ints
    blocks: list[Outcomes]
    parts: list[HeldOut]
    row: Ints
    column: Ints
    outcome: Floats
    weight: Floats

    @classmethod
    def plan(
        cls, training: Training, rng: np.random.Generator, *, frugal: bool = False
    ) -> Self | None:
        """Draw the folds and the pairs, or give None if there are too few rows.

        A `frugal` plan is a quarter of the size, for models whose pairs share no work.
        """
        has_preference = training.preferences.counts > 0
        n_rows = np.count_nonzero(has_preference)
        if n_rows < _FEWEST_ROWS:
            return None
        turn = np.zeros(len(has_preference), np.intp)
        turn[has_preference] = rng.permutation(n_rows)
        fold = turn % N_FOLDS
        wanted = np.clip(_ENOUGH_PREFERENCES / training.rows_per_pair, _FEWEST_PAIRS, _MOST_PAIRS)
        size = 0.25 if frugal else 1.0
        pairs = np.sort(rng.permutation(training.n_pairs)[: int(size * wanted)])
        n_preferences = len(pairs) * training.rows_per_pair
        share = size * max(_ENOUGH_PREFERENCES / n_preferences, _ENOUGH_ROWS / n_rows)
        n_folds = min(int(np.ceil(share * N_FOLDS)), N_FOLDS)
        n_asked = max(_MOST_ASKED, _ENOUGH_PREFERENCES * n_rows / n_preferences)
        asked_in = np.where(turn < N_FOLDS * n_asked, fold, -1)

        blocks: list[Outcomes] = []
        parts, cells, end = [], [], 0
        most = int(np.clip(_CELLS_IN_A_BLOCK / training.rows_per_pair, *_PAIRS_IN_A_BLOCK))
        for columns in np.array_split(np.arange(len(pairs)), training.n_blocks(len(pairs), most)):
            found = training.outcomes(pairs[columns])
            rows = np.arange(len(fold))[found.rows]
            for held in range(n_folds):
                at = np.nonzero((found.total > 0) & (asked_in[rows] == held))
                start, end = end, end + len(at[0])
                parts.append(HeldOut(len(blocks), held, at[0], at[1], slice(start, end)))
                cells.append((rows[at[1]], columns[at[0]], found.net[at], found.total[at]))
            blocks.append(found)
        row, column, net, total = map(np.concatenate, zip(*cells, strict=True))
        if not len(row):
            return None
        outcome, weight = (1 + net / total.astype(float)) / 2, total / total.sum(dtype=float)
        return cls(fold, n_folds, pairs, blocks, parts, row, column, outcome, weight)

    def log_loss(self, forecast: Floats, part: HeldOut) -> float:
        """Give a part's share of the mean log loss, to which no preference adds without bound."""
        held, outcome = np.clip(forecast, 1e-4, 1 - 1e-4), self.outcome[part.span]
        losses = outcome * np.log(held) + (1 - outcome) * np.log1p(-held)
        return -float(self.weight[part.span] @ losses)

    def squared_error(self, forecast: Floats) -> float:
        return float(self.weight @ (forecast - self.outcome) ** 2)
