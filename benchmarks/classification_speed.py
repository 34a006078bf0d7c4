"""`GPClassifier` beside scikit-learn's Laplace and GPy's EP: 1,000 rows, 10 features, ARD.

python -m benchmarks.classification_speed [laplace] [ep]

GPy may need an older NumPy, so it runs in a process of its own: under the Python that GPY_PYTHON
names, or else this one. Only its fit is timed.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import ndtr
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.metrics import log_loss

from benchmarks.harness import print_table, timed
from preflearn import GPClassifier

N_TRAIN, N_TEST, N_FEATURES = 1000, 10_000, 10
GPY = """
import sys, time
import GPy, numpy as np
data = np.load(sys.argv[1])
start = time.perf_counter()
kernel = GPy.kern.RBF(data["X"].shape[1], ARD=True)
model = GPy.models.GPClassification(data["X"], data["y"][:, None], kernel=kernel)
model.optimize()
seconds = time.perf_counter() - start
np.savez(sys.argv[1], seconds=seconds, chances=model.predict(data["new"])[0][:, 0])
"""


def make_problem() -> tuple[np.ndarray, np.ndarray]:
    """A probit of 50 random cosines, whose length scales run from 1.5 to 15 over the features."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_TRAIN + N_TEST, N_FEATURES))
    frequencies = rng.normal(size=(N_FEATURES, 50)) / np.geomspace(1.5, 15, N_FEATURES)[:, None]
    latent = np.cos(X @ frequencies + rng.uniform(0, 2 * np.pi, 50)).sum(axis=1)
    latent = 3 * (latent - latent.mean()) / latent.std()
    return X, 1.0 * (rng.random(len(X)) < ndtr(latent))


def fit_here(model: object, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    model.fit(X[:50], y[:50])
    seconds, _ = timed(lambda: model.fit(X[:N_TRAIN], y[:N_TRAIN]))
    return seconds, model.predict_proba(X[N_TRAIN:])[:, 1]


def fit_gpy(X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "problem.npz"
        np.savez(path, X=X[:N_TRAIN], y=y[:N_TRAIN], new=X[N_TRAIN:])
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        python = os.environ.get("GPY_PYTHON", sys.executable)
        subprocess.run([python, "-c", GPY, path], check=True, env=environment)
        with np.load(path) as result:
            return float(result["seconds"]), result["chances"]


def compare(inference: str) -> list[object]:
    X, y = make_problem()
    seconds, chances = fit_here(GPClassifier(inference=inference), X, y)
    if inference == "laplace":
        peer = GaussianProcessClassifier(ConstantKernel() * RBF(np.ones(N_FEATURES)))
        name, (peer_seconds, peer_chances) = "scikit-learn", fit_here(peer, X, y)
    else:
        name, (peer_seconds, peer_chances) = "GPy", fit_gpy(X, y)
    losses = [log_loss(y[N_TRAIN:], each) for each in (chances, peer_chances)]
    return [inference, name, seconds, peer_seconds, peer_seconds / seconds, *losses]


if __name__ == "__main__":
    header = ["Inference", "Peer", "Seconds", "Peer's", "Times faster", "Log loss", "Peer's"]
    print_table(header, map(compare, sys.argv[1:] or ["laplace", "ep"]))
