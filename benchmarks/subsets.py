"""The joint fit of thin categories, beside pooling them and fitting each alone.

python -m benchmarks.subsets
"""

import numpy as np

from benchmarks.harness import print_table
from preflearn import BradleyTerry, Comparisons

N_ITEMS, N_SEEDS = 20, 20
VOTES = [2000, 1000, 400, 200, 100, 100, 50, 50]


def trial(spread: float, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=N_ITEMS) + spread * rng.normal(size=(len(VOTES), N_ITEMS))
    truth -= truth.mean(axis=1, keepdims=True)
    subset = np.arange(len(VOTES)).repeat(VOTES)
    first = rng.integers(N_ITEMS, size=len(subset))
    second = (first + rng.integers(1, N_ITEMS, len(subset))) % N_ITEMS
    won = truth[subset, first] - truth[subset, second] + rng.logistic(size=len(subset)) > 0
    votes = Comparisons(first, second, won)
    pooled = BradleyTerry().fit(votes).predict_utility()
    apart = [BradleyTerry().fit(votes[subset == k]).predict_utility() for k in range(len(VOTES))]
    table = BradleyTerry().fit(Comparisons(first, second, won, subset=subset)).by_subset()
    cells = table.subset.astype(int), table.item.astype(int)
    errors = (pooled - truth)[cells], (apart - truth)[cells], table.score - truth[cells]
    covered = (table.low < truth[cells]) & (truth[cells] < table.high)
    return [*(np.sqrt(np.mean(each**2)) for each in errors), covered.mean(), table.differs.any()]


def row(spread: float) -> list[float]:
    return [spread, *np.mean([trial(spread, seed) for seed in range(N_SEEDS)], axis=0).round(3)]


if __name__ == "__main__":
    header = ["Spread", "Error, pooled", "Error, apart", "Error, joint", "Coverage", "Any claim"]
    print_table(header, map(row, (0.0, 0.3, 0.6)))
