"""Error on five regression sets turned into preferences, beside Chu and Ghahramani (2005).

python -m benchmarks.gp_preference_table [--trials 20] [--sets ...] [--models svm gp ard graph]
"""

import argparse

import numpy as np

import preflearn
from benchmarks.harness import DATA, print_table

#: Training pairs, then the published error in percent of the SVM, the GP, and the GP with ARD.
PUBLISHED = {
    "pyrimidines": (100, 16.01, 14.43, 16.56),
    "triazines": (300, 20.37, 17.78, 18.26),
    "machine-cpu": (500, 15.31, 12.12, 12.86),
    "boston-housing": (700, 13.30, 12.85, 10.44),
    "abalone": (1000, 18.76, 17.29, 17.35),
}
MODELS = {
    "svm": lambda: preflearn.RankSVM(),
    "gp": lambda: preflearn.PreferenceGP(ard=False),
    "ard": lambda: preflearn.PreferenceGP(),
    "graph": lambda: preflearn.PreferenceGP(graph="knn"),
}
TEST_PAIRS = 20_000


def random_pairs(features, target, count, rng):
    """Draw pairs with unequal targets, each won by the higher."""
    first, second = rng.integers(len(target), size=(2, 2 * count))
    kept = np.flatnonzero(target[first] != target[second])[:count]
    first, second = first[kept], second[kept]
    return preflearn.Comparisons(first, second, target[first] > target[second], features=features)


def errors(name, model, trials):
    table = np.loadtxt(DATA / "benchmarks" / "instance" / f"{name}.csv", delimiter=",", skiprows=1)
    found = []
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        train, test = (
            random_pairs(table[:, :-1], table[:, -1], count, rng)
            for count in (PUBLISHED[name][0], TEST_PAIRS)
        )
        utility = MODELS[model]().fit(train).predict_utility()
        agreement = np.sign(utility[test.first_index] - utility[test.second_index])
        found.append(50 - 50 * np.mean(agreement * np.sign(test.outcome - 0.5)))
    return np.array(found)


def rows(sets, models, trials):
    means = []
    for name in sets:
        found = [errors(name, model, trials) for model in models]
        means.append([*(each.mean() for each in found), *PUBLISHED[name][1:]])
        cells = [f"{each.mean():.2f} ± {each.std():.2f}" for each in found]
        yield name, *cells, *PUBLISHED[name][1:]
    yield "mean", *(f"{mean:.2f}" for mean in np.mean(means, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--sets", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["svm", "gp", "ard"])
    asked = parser.parse_args()
    header = ["Set", *asked.models, "published SVM", "published GP", "published GP-ARD"]
    print_table(header, rows(asked.sets, asked.models, asked.trials))
