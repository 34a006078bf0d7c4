"""How often a study with `reliability=` stops on coin flips, and how reliable it is when it stops.

python -m benchmarks.study_reliability [--runs 120]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

import preflearn
from benchmarks.harness import print_table

#: The spread of the true scores in log odds, the items, the aim, the most answers, and the share
#: of the runs. Coin flips have no spread, and their aim is so low that only the guard holds them.
CASES = [(0, 6, 0.3, 40, 1), (1.5, 20, 0.8, 400, 1 / 12)]


def run(spread, n_items, aim, most, seed):
    """Give the answers used and the true reliability, or `None` if the study never stops."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, spread, n_items)
    with tempfile.TemporaryDirectory() as folder:
        study = preflearn.Study.create(
            Path(folder, "s"), range(n_items), reliability=aim, random_state=seed
        )
        for count in range(most + 1):
            if (question := study.ask("judge")) is None:
                ranking = study.ranking()
                return count, spread and np.corrcoef(ranking.score, truth[ranking.items])[0, 1] ** 2
            chance = expit(truth[question.left] - truth[question.right])
            study.tell(question, "left" if rng.random() < chance else "right")
    return None


def row(spread, n_items, aim, most, share, n_runs):
    n_runs = round(share * n_runs)
    stops = [stop for seed in range(n_runs) if (stop := run(spread, n_items, aim, most, seed))]
    answers = f"{np.median([count for count, _ in stops]):.0f}" if stops else ""
    true = [reliability for _, reliability in stops]
    reached = f"{np.mean(true):.2f} ± {np.std(true):.2f}" if spread and stops else ""
    judge = f"Spread {spread}" if spread else "Flips coins"
    return judge, n_items, aim, most, f"{len(stops)} of {n_runs}", answers, reached


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120)
    n_runs = parser.parse_args().runs
    header = ["Judge", "Items", "Aim", "Most answers", "Stopped", "Median answers"]
    print_table([*header, "True reliability"], (row(*case, n_runs) for case in CASES))


if __name__ == "__main__":
    main()
