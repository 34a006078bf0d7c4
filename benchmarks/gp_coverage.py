"""How often 95% intervals hold the truth, and what the sparse prior costs beside the exact one.

python -m benchmarks.gp_coverage [coverage] [sparse]
"""

import sys

import numpy as np
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

import preflearn
from benchmarks.gp_workload import log_loss, workload
from benchmarks.harness import print_table

KERNEL = 4.0 * RBF(1.5) + WhiteKernel(0.1)
NEW_ITEMS = 100
#: Items, comparisons, inducing points and seeds.
CASES = [(100, 500, None, 40), (100, 500, 30, 40), (1000, 5000, 60, 6)]


def covered(n_items, n_comparisons, seed, options):
    """Draw scores from the prior and votes from the scores. Give coverage of old and new items."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_items + NEW_ITEMS, 3))
    score = np.linalg.cholesky(KERNEL(features)) @ rng.normal(size=len(features))
    score -= score[:n_items].mean()
    first = rng.integers(n_items, size=n_comparisons)
    second = (first + rng.integers(1, n_items, size=n_comparisons)) % n_items
    won = score[first] - score[second] + np.sqrt(2) * rng.normal(size=n_comparisons) > 0
    votes = preflearn.Comparisons(first, second, won, features=features[:n_items])
    model = preflearn.PreferenceGP(**options).fit(votes)
    found = (model.predict_utility(rows, return_std=True) for rows in (None, features[n_items:]))
    truths = np.split(score, [n_items])
    return [np.mean(abs(m - truth) < 1.96 * s) for (m, s), truth in zip(found, truths, strict=True)]


def coverage_rows():
    known = {"kernel": KERNEL, "optimize": False, "standardize": False}
    for n_items, n_comparisons, n_inducing, seeds in CASES:
        for name, options in (("true", known), ("learned", {})):
            options = {**options, "n_inducing": n_inducing}
            shares = [covered(n_items, n_comparisons, seed, options) for seed in range(seeds)]
            yield (
                n_items,
                n_comparisons,
                n_inducing or "exact",
                name,
                *100 * np.mean(shares, axis=0),
            )


def sparse_rows():
    losses = []
    for seed in range(10):
        train, test, _ = workload(2000, 6000, 10, seed)
        models = (preflearn.PreferenceGP(n_inducing=count).fit(train) for count in (None, 256, 512))
        exact, *sparse = (log_loss(test, model.predict_proba(test)[:, 1]) for model in models)
        losses.append((exact, *(loss - exact for loss in sparse)))
        yield seed, *losses[-1]
    yield "mean", *np.mean(losses, axis=0)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["coverage", "sparse"]
    if "coverage" in parts:
        header = ["Items", "Comparisons", "Inducing", "Kernel", "Fitted items, %", "New items, %"]
        print_table(header, coverage_rows())
    if "sparse" in parts:
        print_table(["Seed", "Exact", "Added by 256 inducing points", "By 512"], sparse_rows())
