"""A million votes on 200 items with four covariates, with intervals, beside arena-rank.

python -m benchmarks.control_speed
"""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset

from benchmarks.harness import print_table
from preflearn import BradleyTerry, Comparisons

N_ITEMS, N_VOTES, EFFECTS = 200, 1_000_000, np.array([0.5, 0.2, -0.1, 0.0])
COLUMNS = ["length", "headers", "lists", "bold"]


def simulate() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    score, first = rng.normal(size=N_ITEMS), rng.integers(N_ITEMS, size=N_VOTES)
    second = (first + rng.integers(1, N_ITEMS, N_VOTES)) % N_ITEMS
    frame = pd.DataFrame(rng.normal(size=(N_VOTES, len(COLUMNS))), columns=COLUMNS)
    lead = score[first] - score[second] + frame.to_numpy() @ EFFECTS + rng.logistic(size=N_VOTES)
    names = np.array([f"model{index}" for index in range(N_ITEMS)], dtype=object)
    winner = np.where(lead > 0, "model_a", "model_b")
    return frame.assign(model_a=names[first], model_b=names[second], winner=winner)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    frame = simulate()
    votes = Comparisons(
        frame.model_a, frame.model_b, frame.winner == "model_a", covariates=frame[COLUMNS]
    )
    dataset = ContextualPairDataset.from_pandas(frame, COLUMNS, reweighted=False)
    # One object serves every run, since its code is compiled for the object.
    peer = ContextualBradleyTerry(N_ITEMS, len(COLUMNS))
    start = dict(peer.params)

    def theirs() -> None:
        peer.params, peer.fitted = dict(start), False
        np.asarray(peer.compute_ratings_and_cis(dataset)["rating_upper"])

    def ours() -> None:
        BradleyTerry().fit(votes).ranking()

    # The sides take turns, so that a slow spell of the machine falls on both.
    (_, first), *later = ([cpu_seconds(ours), cpu_seconds(theirs)] for _ in range(8))
    own, compiled = np.median(later, axis=0)
    header = ["preflearn (s)", "arena-rank, compiled (s)", "Ratio", "arena-rank, first run (s)"]
    print_table(header, [(own, compiled, compiled / own, first)])


if __name__ == "__main__":
    main()
