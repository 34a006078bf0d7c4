"""The classification table of Naish-Guzman and Holden (2008), as Ghahramani's slides show it.

python -m benchmarks.classification [--splits N] [SET ...]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import DATA, print_table
from preflearn import GPClassifier

FOLDER = DATA / "benchmarks" / "classification"
METHODS = ("GP", "SVM", "IVM", "sparse GP")
# Training rows; M of the IVM and the sparse GP; then each method's error and negative log
# probability, as published.
N = np.nan
TABLE = {
    "synth": (250, 150, 4, (0.097, 0.227, 0.098, N, 0.096, 0.235, 0.087, 0.234)),
    "crabs": (80, 60, 10, (0.039, 0.096, 0.168, N, 0.066, 0.134, 0.043, 0.105)),
    "banana": (400, 200, 20, (0.105, 0.237, 0.106, N, 0.105, 0.242, 0.107, 0.261)),
    "breast-cancer": (200, 120, 2, (0.288, 0.558, 0.277, N, 0.307, 0.691, 0.281, 0.557)),
    "diabetes": (468, 400, 2, (0.231, 0.475, 0.226, N, 0.230, 0.486, 0.230, 0.485)),
    "flare-solar": (666, 550, 3, (0.346, 0.570, 0.331, N, 0.340, 0.628, 0.338, 0.569)),
    "german": (700, 450, 4, (0.230, 0.482, 0.247, N, 0.290, 0.658, 0.236, 0.491)),
    "heart": (170, 120, 2, (0.178, 0.423, 0.166, N, 0.203, 0.455, 0.172, 0.414)),
    "image": (1300, 400, 200, (0.027, 0.078, 0.040, N, 0.028, 0.082, 0.031, 0.087)),
    "ringnorm": (400, 100, 2, (0.016, 0.071, 0.016, N, 0.016, 0.101, 0.014, 0.089)),
    "splice": (1000, 700, 200, (0.115, 0.281, 0.102, N, 0.225, 0.403, 0.126, 0.306)),
    "thyroid": (140, 40, 6, (0.043, 0.093, 0.056, N, 0.041, 0.120, 0.037, 0.128)),
    "titanic": (150, 100, 2, (0.221, 0.514, 0.223, N, 0.242, 0.578, 0.231, 0.520)),
    "twonorm": (400, 300, 2, (0.031, 0.085, 0.027, N, 0.031, 0.085, 0.026, 0.086)),
    "waveform": (400, 250, 10, (0.100, 0.229, 0.107, N, 0.100, 0.232, 0.099, 0.228)),
}


def read(name: str) -> np.ndarray:
    return pl.read_csv(next(FOLDER.glob(f"{name}.csv*")), infer_schema_length=None).to_numpy()


def splits(name: str, n_splits: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Give training and test rows: the official realisations, or else seeded random ones."""
    if name == "synth":
        yield read("synth-train"), read("synth-test")
        return
    rows = read(name)
    if (FOLDER / f"{name}-splits.csv").exists():
        masks = read(f"{name}-splits").T[:n_splits] == 1
    else:
        orders = (np.random.default_rng(seed).permutation(len(rows)) for seed in range(n_splits))
        masks = np.array([order < TABLE[name][0] for order in orders])
    for train in masks:
        yield rows[train], rows[~train]


def fit_all(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[object]:
    _, n_active, n_inducing, _ = TABLE[name]
    yield GPClassifier().fit(X, y)
    # The SVM is scikit-learn's, tuned by cross-validation on the training rows.
    grid = {"svc__C": [0.3, 3, 30, 300], "svc__gamma": np.array([0.05, 0.3, 2]) / X.shape[1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=3, refit=False).fit(X, y)
    svm = search.estimator.set_params(**search.best_params_)
    yield CalibratedClassifierCV(svm, cv=3, ensemble=False).fit(X, y)
    yield GPClassifier(sparse="ivm", n_inducing=n_active).fit(X, y)
    yield GPClassifier(sparse="fitc", n_inducing=n_inducing).fit(X, y)


def measure(name: str, n_splits: int) -> np.ndarray:
    found = []
    for train, test in splits(name, n_splits):
        for model in fit_all(name, train[:, :-1], train[:, -1]):
            chances = model.predict_proba(test[:, :-1])
            wrong = model.classes_[chances.argmax(axis=1)] != test[:, -1]
            found += [wrong.mean(), log_loss(test[:, -1], chances)]
    return np.reshape(found, (-1, 2 * len(METHODS))).mean(axis=0)


def rows(names: list[str], n_splits: int) -> Iterator[list[str]]:
    def cells(ours: np.ndarray, theirs: np.ndarray) -> list[str]:
        return [
            f"{a:.3f} ({b:.3f})".replace(" (nan)", "") for a, b in zip(ours, theirs, strict=True)
        ]

    measured = []
    for name in names:
        measured.append(measure(name, n_splits))
        yield [name, *cells(measured[-1], TABLE[name][3])]
    published = np.mean([TABLE[name][3] for name in names], axis=0)
    yield ["**mean**", *cells(np.mean(measured, axis=0), published)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--splits", type=int, default=3)
    arguments = parser.parse_args()
    header = [f"{method} {measure}" for method in METHODS for measure in ("error", "NLP")]
    print_table(["Set", *header], rows(arguments.sets or list(TABLE), arguments.splits))
