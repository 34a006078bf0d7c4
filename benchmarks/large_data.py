"""Fit on tens of millions of comparisons on disk: time, memory of each process, and traffic.

python -m benchmarks.large_data write FOLDER
python -m benchmarks.large_data bt FOLDER [RUN ...]
python -m benchmarks.large_data gp FOLDER [RUN ...]

A run is MILLIONS:WORKERS, such as 50:2. With 0 workers, the parts stream through one process.
"""

import json
import os
import resource
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import print_table, run_python

N_ITEMS = {"bt": 10_000, "gp": 100_000}
N_FEATURES, N_PARTS, PART_ROWS = 5, 20, 2_500_000
RUNS = ("5:0", "50:0", "50:1", "50:2")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


def write(folder: Path) -> None:
    """Logistic votes without features; probit votes on a smooth utility plus item effects."""
    for model, size in N_ITEMS.items():
        rng = np.random.default_rng(0)
        (folder / model).mkdir(parents=True, exist_ok=True)
        names = pl.Series("name", [f"item{index}" for index in range(size)])
        utility = rng.normal(size=size)
        if model == "gp":
            features = rng.random((size, N_FEATURES))
            waves = np.cos(features @ rng.normal(0, 2, (N_FEATURES, 50)) + rng.uniform(0, 7, 50))
            utility = waves.sum(axis=1) / waves.sum(axis=1).std() + 0.3 * utility
            pl.DataFrame(features).insert_column(0, names).write_parquet(folder / "items.parquet")
        np.save(folder / f"{model}.npy", utility - utility.mean())
        for number in range(N_PARTS):
            first = rng.integers(size, size=PART_ROWS)
            second = (first + rng.integers(1, size, PART_ROWS)) % size
            noise = (
                rng.normal(0, 2**0.5, PART_ROWS) if model == "gp" else rng.logistic(size=PART_ROWS)
            )
            won = (utility[first] - utility[second] + noise > 0).astype(int)
            winner = pl.Series(["right", "left"]).gather(won)
            columns = {"left": names.gather(first), "right": names.gather(second), "winner": winner}
            pl.DataFrame(columns).write_parquet(folder / model / f"part-{number:02}.parquet")


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def warm_up() -> None:
    import preflearn.files.scan.scanned
    import preflearn.items.gp.model  # noqa: F401


def fit(model: str, folder: Path, millions: int, n_workers: int) -> dict[str, float]:
    """Scan, fit and rank. Starting the cluster and importing are not timed."""
    import pickle

    from preflearn import BradleyTerry, PreferenceGP, scan_comparisons
    from preflearn.inference.observations.in_parts import PartsLikelihood

    # Count the passes of Newton's method, and the bytes that they pickle, by watching them go by.
    passes = {"count": 0, "bytes": 0, "seconds": 0.0}
    build = PartsLikelihood.__init__

    class Watched:
        def __init__(self, parts):
            self.parts = parts

        def gather(self, function, *shared):
            start, moved = time.perf_counter(), len(pickle.dumps(shared)) * max(n_workers, 1)
            for result in self.parts.gather(function, *shared):
                moved += len(pickle.dumps(result))
                yield result
            passes["count"] += 1
            passes["bytes"] += moved
            passes["seconds"] += time.perf_counter() - start

    PartsLikelihood.__init__ = lambda self, m, parts, sample: build(self, m, Watched(parts), sample)
    paths = sorted((folder / model).iterdir())[: millions * 10**6 // PART_ROWS]
    with ExitStack() as stack:
        if n_workers:
            from distributed import Client, LocalCluster

            cluster = LocalCluster(
                n_workers=n_workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=40,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster)))
            client.run(warm_up)
        warm_up()
        start = time.perf_counter()
        votes = scan_comparisons(paths, items=folder / "items.parquet" if model == "gp" else None)
        ranking = (PreferenceGP() if model == "gp" else BradleyTerry()).fit(votes).ranking()
        seconds = time.perf_counter() - start
        worker = max(client.run(peak_megabytes).values()) if n_workers else 0
    truth = np.load(folder / f"{model}.npy")[[int(name[4:]) for name in ranking.items]]
    return {
        "seconds": seconds,
        "client": peak_megabytes(),
        "worker": worker,
        "passes": passes["count"],
        "pass_seconds": passes["seconds"] / passes["count"],
        "pass_megabytes": passes["bytes"] / passes["count"] / 1e6,
        "coverage": float(np.mean((ranking.low <= truth) & (truth <= ranking.high))),
        "checksum": float(np.abs(ranking.score).sum()),
    }


def row(model: str, folder: str, run: str) -> list[object]:
    millions, workers = run.split(":")
    output = run_python("-m", "benchmarks.large_data", "fit", model, folder, millions, workers)[2]
    found = json.loads(output)
    coverage, checksum = f"{found.pop('coverage'):.1%}", f"{found.pop('checksum'):.9f}"
    return [millions, workers, *found.values(), coverage, checksum]


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    if action == "write":
        write(Path(arguments[0]))
    elif action == "fit":
        name, place, *sizes = arguments
        print(json.dumps(fit(name, Path(place), *map(int, sizes))))
    else:
        os.environ |= ONE_THREAD
        header = ["Millions", "Workers", "Seconds", "Client MB", "Worker MB", "Passes"]
        header += ["Seconds a pass", "MB a pass", "Coverage", "Sum of absolute scores"]
        print_table(header, (row(action, arguments[0], run) for run in arguments[1:] or RUNS))
