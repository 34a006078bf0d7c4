"""One thread against two, for the GP, the pair learners and the hierarchical fit.

python -m benchmarks.threads
"""

import sys
import time
from statistics import median

import preflearn
from benchmarks.gp_workload import workload
from benchmarks.harness import DATA, print_table, ratio, run_python
from preflearn.datasets import make_expected_utility


def gp(n_items, n_comparisons):
    return preflearn.PreferenceGP(), workload(n_items, n_comparisons, 10)[0]


def labels(learner, n_rows):
    X, Y = make_expected_utility(n_rows, 20, random_state=0)
    return preflearn.PairwiseRanker(learner, random_state=0), X, Y


def hierarchical():
    choices = preflearn.read_choices(DATA / "real" / "choices" / "camera_long.csv")
    return preflearn.ChoiceLogit(random_state=0), choices


FITS = {
    "GP, 500 items": lambda: gp(500, 700),
    "GP, 2,000 items": lambda: gp(2000, 6000),
    "C4.5, 10,000 rows and 20 labels": lambda: labels("c45", 10_000),
    "The forest, the same": lambda: labels("forest", 10_000),
    "Logistic regression, the same": lambda: labels("logistic", 10_000),
    "Logistic regression, 1,000 rows": lambda: labels("logistic", 1000),
    "Hierarchical logit, 332 people": hierarchical,
}


def second_fit(name, n_threads):
    """The first loads the compiled code."""
    model, *data = FITS[name]()
    model.set_params(n_jobs=n_threads).fit(*data)
    start = time.perf_counter()
    model.fit(*data)
    return time.perf_counter() - start


def row(name):
    def seconds(n_threads):
        return float(run_python("-m", __spec__.name, name, str(n_threads), threads=n_threads)[2])

    one, two = zip(*((seconds(1), seconds(2)) for _ in range(5)), strict=True)
    return name, median(one), median(two), ratio(one, two)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(second_fit(sys.argv[1], int(sys.argv[2])))
    else:
        print_table(["Fit", "One thread (s)", "Two (s)", "Gain"], map(row, FITS))
