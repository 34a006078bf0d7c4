"""BradleyTerry with intervals beside evalica without, on a million votes given by name.

python -m benchmarks.bradley_terry_speed [lists] [file]
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import print_table, ratio, run_python

N_VOTES, N_TURNS = 1_000_000, 7

PEER_SCRIPT = """
import sys, evalica, pandas as pd
votes = pd.read_csv(sys.argv[1])
winner = votes["winner"].map({"left": evalica.Winner.X, "right": evalica.Winner.Y})
columns = votes["left"], votes["right"], winner
columns = [column.tolist() for column in columns] if sys.argv[2:] else columns
print(evalica.bradley_terry(*columns).scores.to_string())
"""


def simulate(n_items: int, n_votes: int) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    utility = rng.normal(size=n_items)
    first = rng.integers(n_items, size=n_votes)
    second = (first + rng.integers(1, n_items, n_votes)) % n_items
    won = utility[first] - utility[second] + rng.logistic(size=n_votes) > 0
    names = np.array([f"item{index}" for index in range(n_items)], dtype=object)
    return names[first].tolist(), names[second].tolist(), won, utility - utility.mean()


def first_call(library: str, n_items: int) -> dict[str, Any]:
    """Time one call in this process, after the imports. The names come from a parser."""
    *sides, won, utility = simulate(n_items, N_VOTES)
    first, second = json.loads(json.dumps(sides))
    if library == "evalica":
        import evalica

        winners = [evalica.Winner.X if result else evalica.Winner.Y for result in won]
        start = time.perf_counter()
        evalica.bradley_terry(first, second, winners)
        return {"seconds": time.perf_counter() - start}
    from preflearn import BradleyTerry, Comparisons

    start = time.perf_counter()
    ranking = BradleyTerry().fit(Comparisons(first, second, won)).ranking()
    seconds = time.perf_counter() - start
    truth = utility[[int(name.removeprefix("item")) for name in ranking.items]]
    covered = np.mean((ranking.low <= truth) & (truth <= ranking.high))
    return {"seconds": seconds, "covered": float(covered)}


def from_lists() -> Iterator[list[object]]:
    def run(library: str, n_items: int) -> dict[str, Any]:
        return json.loads(
            run_python("-m", __spec__.name, "call", library, str(n_items), threads=1)[2]
        )

    for n_items in (200, 10_000):
        turns = [(run("preflearn", n_items), run("evalica", n_items)) for _ in range(N_TURNS)]
        ours, peer = ([turn[side]["seconds"] for turn in turns] for side in (0, 1))
        covered = f"{turns[0][0]['covered']:.1%}"
        yield [f"{n_items:,}", median(ours), median(peer), ratio(peer, ours), covered]


def from_a_file(path: Path) -> Iterator[list[object]]:
    import polars as pl

    first, second, won, _ = simulate(200, 10 * N_VOTES)
    winner = pl.Series(["right", "left"]).gather(won.astype(int))
    pl.DataFrame({"left": first, "right": second, "winner": winner}).write_csv(path)
    script = ("-c", PEER_SCRIPT, str(path))
    commands = ("-m", "preflearn", "rank", str(path)), script, (*script, "lists")
    runs = np.array(
        [[run_python(*each, threads=1)[:2] for each in commands] for _ in range(N_TURNS)]
    )
    names = "preflearn rank", "pandas and evalica", "the same, with the columns as lists"
    for name, (seconds, peak) in zip(names, runs.transpose(1, 2, 0), strict=True):
        yield [name, median(seconds), ratio(seconds, runs[:, 0, 0]), round(median(peak))]


if __name__ == "__main__":
    parts = sys.argv[1:] or ["lists", "file"]
    if parts[0] == "call":
        print(json.dumps(first_call(parts[1], int(parts[2]))))
    if "lists" in parts:
        print_table(["Items", "preflearn (s)", "evalica (s)", "Ratio", "Coverage"], from_lists())
    if "file" in parts:
        header = ["Process", "Seconds", "Ratio", "Peak MB"]
        with tempfile.TemporaryDirectory() as folder:
            print_table(header, from_a_file(Path(folder) / "votes.csv"))
