"""How often `Tuner.best` warns of coin flips, for judges from sound to useless.

python -m benchmarks.tuning_judges
"""

import warnings

import numpy as np

from benchmarks.harness import print_table
from benchmarks.tuning import TunerLoop
from benchmarks.tuning_functions import NOISE, Problem

SEEDS, LOOKS = 20, (20, 40)
BOWL = Problem(lambda x: np.square(x - [0.2, 0.7, 0.9]).sum(axis=-1), [0] * 3, [1] * 3)


def looks(noise, seed):
    """Give at each look whether the best came with a warning, and its regret in spreads."""
    loop, judge = TunerLoop(BOWL.size, seed), BOWL.judge(seed, noise)
    for count in range(1, max(LOOKS) + 1):
        a, b = loop.ask()
        loop.tell(*((a, b) if judge(a, b) else (b, a)))
        if count in LOOKS:
            with warnings.catch_warnings(record=True, action="always") as caught:
                best = loop.recommendations()["best"]
            yield bool(caught), BOWL.regret(best) / BOWL.spread


def rows():
    for judge, noise in (("Sound", NOISE), ("Poor", 1.0), ("Coin", 1e9)):
        found = np.array([list(looks(noise, seed)) for seed in range(SEEDS)])
        for count, (warned, regret) in zip(LOOKS, found.mean(axis=0), strict=True):
            yield judge, count, f"{warned:.0%}", f"{regret:.2f}"


if __name__ == "__main__":
    print_table(["Judge", "Answers", "Warned", "Mean regret"], rows())
