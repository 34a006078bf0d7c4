"""BradleyTerry with intervals beside evalica without, on a million votes given by name.

python -m benchmarks.bradley_terry_speed
"""

from collections.abc import Iterator

import evalica
import numpy as np

from benchmarks.harness import print_table, timed
from preflearn import BradleyTerry, Comparisons, Ranking

N_VOTES = 1_000_000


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
    first, second, won, utility = simulate(n_items, n_votes)
    winners = [evalica.Winner.X if result else evalica.Winner.Y for result in won]
    ours, ranking = timed(lambda: rank(first, second, won), repeat=3)
    theirs, result = timed(lambda: evalica.bradley_terry(first, second, winners), repeat=repeat)
    truth = utility[[int(name.removeprefix("item")) for name in ranking.items]]
    covered = np.mean((ranking.low <= truth) & (truth <= ranking.high))
    agreement = np.corrcoef(ranking.score, np.log(result.scores[ranking.items]))[0, 1]
    return [f"{n_items:,}", ours, theirs, theirs / ours, f"{covered:.1%}", f"{agreement:.4f}"]


def rows() -> Iterator[list[object]]:
    measure(20, 5000, repeat=1)
    yield measure(200, N_VOTES, repeat=3)
    yield measure(10_000, N_VOTES, repeat=1)


if __name__ == "__main__":
    header = ["Items", "preflearn (s)", "evalica (s)", "Ratio", "Coverage", "Correlation"]
    print_table(header, rows())
