"""Default 95% intervals against a known truth, under designs that people really use.

python -m benchmarks.design_coverage [bt|gp|study] [SEEDS]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.designs import DESIGNS, leader
from benchmarks.harness import print_table
from preflearn import BradleyTerry, Comparisons, PreferenceGP, PreferenceWarning, Study


def with_noise_features(votes, rng):
    features = rng.normal(size=(len(votes.items), 3))
    noisy = Comparisons(votes.first, votes.second, votes.outcome, features=features)
    return PreferenceGP(likelihood="logistic").fit(noisy).ranking()


def as_study(votes, rng):
    with tempfile.TemporaryDirectory() as folder:
        return Study.create(Path(folder) / "s.study", votes.items, votes=votes).ranking()


MODELS = {
    "bt": lambda votes, rng: BradleyTerry().fit(votes).ranking(),
    "gp": with_noise_features,
    "study": as_study,
}


def measure(design, fit, seeds):
    """Give the share of true scores inside their intervals, and the root mean square error."""
    held, squares = [], []
    for seed in seeds:
        votes, truth = design(rng := np.random.default_rng(seed))
        ranking = fit(votes, rng)
        items = ranking.items.astype(int)
        inside = (ranking.low <= truth[items]) & (truth[items] <= ranking.high)
        held.append(inside[items == 0].mean() if design is leader else inside.mean())
        squares.append(np.mean((ranking.score - truth[items]) ** 2))
    return float(np.mean(held)), float(np.sqrt(np.mean(squares)))


def main(model="bt", n_seeds=40):
    warnings.simplefilter("ignore", PreferenceWarning)
    seeds = range(int(n_seeds))
    rows = ([name, *measure(design, MODELS[model], seeds)] for name, design in DESIGNS.items())
    print_table(["Design", "Coverage", "Error"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
