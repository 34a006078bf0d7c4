"""BradleyTerry with intervals beside evalica without, on a million votes given by name.

python -m benchmarks.bradley_terry_speed [lists] [file]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import evalica
import numpy as np
import polars as pl

from benchmarks.harness import print_table, run_python, timed
from preflearn import BradleyTerry, Comparisons, Ranking

N_VOTES = 1_000_000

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


def rank(first: list[str], second: list[str], won: np.ndarray) -> Ranking:
    return BradleyTerry().fit(Comparisons(first, second, won)).ranking()


def measure(n_items: int, n_votes: int, repeat: int) -> list[object]:
    *sides, won, utility = simulate(n_items, n_votes)
    winners = [evalica.Winner.X if result else evalica.Winner.Y for result in won]
    text, ours, theirs = json.dumps(sides), [], []
    for _ in range(repeat):
        # Python keeps a string's hash, so each run gets new strings, as a parser would give.
        first, second = json.loads(text)
        ours.append(timed(lambda a=first, b=second: rank(a, b, won)))
        first, second = json.loads(text)
        theirs.append(timed(lambda a=first, b=second: evalica.bradley_terry(a, b, winners)))
    ranking, scores = ours[0][1], theirs[0][1].scores
    own, peer = (median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    truth = utility[[int(name.removeprefix("item")) for name in ranking.items]]
    covered = np.mean((ranking.low <= truth) & (truth <= ranking.high))
    agreement = np.corrcoef(ranking.score, np.log(scores[ranking.items]))[0, 1]
    return [f"{n_items:,}", own, peer, peer / own, f"{covered:.1%}", f"{agreement:.4f}"]


def from_lists() -> Iterator[list[object]]:
    measure(20, 5000, repeat=1)
    yield measure(200, N_VOTES, repeat=7)
    yield measure(10_000, N_VOTES, repeat=3)


def from_a_file(path: Path) -> Iterator[list[object]]:
    first, second, won, _ = simulate(200, 10 * N_VOTES)
    winner = pl.Series(["right", "left"]).gather(won.astype(int))
    pl.DataFrame({"left": first, "right": second, "winner": winner}).write_csv(path)
    script = ("-c", PEER_SCRIPT, str(path))
    commands = ("-m", "preflearn", "rank", str(path)), script, (*script, "lists")
    runs = np.median([[run_python(*each)[:2] for each in commands] for _ in range(5)], axis=0)
    names = "preflearn rank", "pandas and evalica", "the same, with the columns as lists"
    for name, (seconds, peak) in zip(names, runs, strict=True):
        yield [name, seconds, seconds / runs[0, 0], round(peak)]


if __name__ == "__main__":
    parts = sys.argv[1:] or ["lists", "file"]
    if "lists" in parts:
        header = ["Items", "preflearn (s)", "evalica (s)", "Ratio", "Coverage", "Correlation"]
        print_table(header, from_lists())
    if "file" in parts:
        header = ["Process", "Seconds", "Ratio", "Peak MB"]
        with tempfile.TemporaryDirectory() as folder:
            print_table(header, from_a_file(Path(folder) / "votes.csv"))
