"""Default 95% intervals against a known truth, under designs that people really use.

python -m benchmarks.design_coverage [bt] [gp] [study]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.designs import DESIGNS, leader
from benchmarks.harness import print_table
from preflearn import BradleyTerry, Comparisons, PreferenceGP, PreferenceWarning, Study

N_SEEDS = 40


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


def measure(design, models, seeds):
    """Give each model's share of true scores inside their intervals, and root mean square error."""
    found = np.zeros((len(seeds), len(models), 2))
    for seed, row in zip(seeds, found, strict=True):
        votes, truth = design(rng := np.random.default_rng(seed))
        for model, cell in zip(models, row, strict=True):
            ranking = MODELS[model](votes, rng)
            true = truth[items := ranking.items.astype(int)]
            inside = (ranking.low <= true) & (true <= ranking.high)
            cell[0] = inside[items == 0].mean() if design is leader else inside.mean()
            cell[1] = np.mean((ranking.score - true) ** 2)
    return [f"{held:.3f}, {square**0.5:.2f}" for held, square in found.mean(axis=0)]


def main(*models):
    warnings.simplefilter("ignore", PreferenceWarning)
    models = models or list(MODELS)
    rows = ([name, *measure(design, models, range(N_SEEDS))] for name, design in DESIGNS.items())
    print_table(["Design", *(f"{model}: coverage, error" for model in models)], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
