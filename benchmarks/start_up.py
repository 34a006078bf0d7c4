"""The whole `preflearn rank` process on 10,000 votes, beside importing scikit-learn."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.harness import print_table, run_python
from preflearn.datasets import make_comparisons

N_RUNS = 3


def write_votes(path, n_items):
    votes = make_comparisons(n_items, 10_000, random_state=0)
    names = np.char.add("item ", votes.items.astype(str))
    winner = np.where(votes.outcome == 1, "left", "right")
    columns = {"left": names[votes.first], "right": names[votes.second], "winner": winner}
    pl.DataFrame(columns).write_csv(path)


def rows(folder):
    for n_items in (100, 1000):
        write_votes(path := Path(folder) / "votes.csv", n_items)
        ours, peer = [], []
        for _ in range(N_RUNS):
            peer.append(run_python("-c", "import sklearn.linear_model")[0])
            ours.append(run_python("-m", "preflearn", "rank", str(path), cold=True)[0])
        yield n_items, median(ours), median(peer), median(ours) / median(peer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["items", "rank, s", "import, s", "ratio"], rows(scratch))
