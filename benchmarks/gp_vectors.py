"""`PreferenceGP` on wide features: cost against width, and accuracy beside logistic regression.

python -m benchmarks.gp_vectors [width] [accuracy] [large]
"""

import json
import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import preflearn
from benchmarks.gp_workload import log_loss
from benchmarks.harness import print_table, run_python, timed

FORMS = ("vector", "columns")
TEST_ITEMS, TEST_PAIRS = 1000, 10_000


def workload(n_items, n_comparisons, width, form, *, even=False, seed=0):
    """Give training votes and test votes among new items, under a linear utility.

    The vectors have length 1. Their k-th principal variance falls as 1 / k, unless it is `even`.
    """
    rng = np.random.default_rng(seed)
    spread = np.arange(1, width + 1) ** (0 if even else -0.5)
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    vectors = spread * rng.normal(size=(n_items + TEST_ITEMS, width)) @ turn
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    score = vectors @ rng.normal(size=width)
    score *= 2 / score.std()

    def votes(rows, count):
        given, own = vectors[rows], score[rows]
        first = rng.integers(len(own), size=count)
        second = (first + rng.integers(1, len(own), size=count)) % len(own)
        won = rng.random(count) < expit(own[first] - own[second])
        features = pd.DataFrame({"vector": list(given)}) if form == "vector" else given
        return preflearn.Comparisons(first, second, won, features=features)

    return votes(slice(n_items), n_comparisons), votes(slice(n_items, None), TEST_PAIRS)


def gp_loss(model, test):
    return log_loss(test, model.predict_proba(test)[:, 1])


def regression_loss(train, test):
    """Logistic regression on the differences, with its penalty chosen by cross-validation."""

    def differences(votes):
        features = np.asarray(votes.features)
        return features[votes.first_index] - features[votes.second_index]

    grid = {"C": np.geomspace(0.3, 300, 7)}
    search = GridSearchCV(LogisticRegression(fit_intercept=False), grid, scoring="neg_log_loss")
    search.fit(differences(train), train.outcome)
    return log_loss(test, search.predict_proba(differences(test))[:, 1])


def width_rows():
    preflearn.PreferenceGP().fit(workload(20, 30, 5, "vector")[0])
    for size in ((200, 400), (500, 1500)):
        for form in FORMS:
            trains = (workload(*size, width, form)[0] for width in (100, 1000))
            fits = (partial(preflearn.PreferenceGP().fit, train) for train in trains)
            narrow, wide = (timed(fit, repeat=3)[0] for fit in fits)
            yield *size, form, narrow, wide, wide / narrow


def accuracy_rows():
    for size in ((200, 400, 1000), (1000, 3000, 384), (3000, 8000, 384)):
        for even in (False, True):
            tasks = [workload(*size, form, even=even) for form in FORMS]
            losses = [gp_loss(preflearn.PreferenceGP().fit(train), test) for train, test in tasks]
            yield *size, "even" if even else "falling", *losses, regression_loss(*tasks[-1])


def large_rows():
    for form in FORMS:
        _, megabytes, output = run_python("-m", "benchmarks.gp_vectors", "--large-fit", form)
        yield form, *json.loads(output), round(megabytes)


def large_fit(form):
    train, test = workload(20_000, 60_000, 384, form)
    seconds, model = timed(lambda: preflearn.PreferenceGP().fit(train))
    return seconds, gp_loss(model, test)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["width", "accuracy", "large"]
    if parts[0] == "--large-fit":
        json.dump(large_fit(parts[1]), sys.stdout)
    if "width" in parts:
        header = ["Items", "Comparisons", "Form", "100 wide, s", "1,000 wide, s", "Ratio"]
        print_table(header, width_rows())
    if "accuracy" in parts:
        header = ["Items", "Comparisons", "Width", "Variances", *FORMS, "Logistic regression"]
        print_table(header, accuracy_rows())
    if "large" in parts:
        print_table(["Form", "Seconds", "Log loss", "MB"], large_rows())
