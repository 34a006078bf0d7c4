"""The NBA fit beside kickscore's, and how time and memory grow with the games."""

import statistics
import time
import tracemalloc

import kickscore
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_table
from benchmarks.time_coverage import games, truth
from benchmarks.time_forecasts import split
from preflearn import DynamicBradleyTerry


def kickscore_model(votes):
    """With the kernel of kickscore's own example on these games."""
    kernel = kickscore.kernel.Constant(0.03) + kickscore.kernel.Matern32(0.138, 1.753)
    model, years = kickscore.BinaryModel(), (votes.time - votes.time[0]) / np.timedelta64(365, "D")
    for item in votes.items.tolist():
        model.add_item(item, kernel=kernel)
    for *sides, won, year in zip(votes.first, votes.second, votes.outcome, years, strict=True):
        winner, loser = sides if won else sides[::-1]
        model.observe(winners=[winner], losers=[loser], t=year)
    return model


def cpu_seconds(work):
    with threadpool_limits(1):
        start = time.process_time()
        work()
        return time.process_time() - start


def fit_seconds(votes, repeat):
    return statistics.median(
        cpu_seconds(lambda: DynamicBradleyTerry().fit(votes)) for _ in range(repeat)
    )


def growth(n_items, n_games):
    """Ten times the games over ten times as many days."""
    rng, measured = np.random.default_rng(0), []
    for size in (n_games, 10 * n_games):
        votes = games(
            truth("random walk", n_items, 4 * size // n_items, rng), size, n_items - 1, rng
        )
        tracemalloc.start()
        measured.append([fit_seconds(votes, 1), tracemalloc.get_traced_memory()[1] / 2**20])
        tracemalloc.stop()
    (seconds, memory), (time_ratio, memory_ratio) = measured[1], np.divide(*measured[::-1])
    return n_items, f"{10 * n_games:,}", seconds, time_ratio, memory, memory_ratio


if __name__ == "__main__":
    train = split("nba")[0]
    kickscore_model(train[:200]).fit(), fit_seconds(train[:200], 1)
    ours, peer = fit_seconds(train, 3), cpu_seconds(kickscore_model(train).fit)
    print_table(["preflearn, s", "kickscore, s", "Ratio"], [(ours, peer, peer / ours)])
    print_table(
        ["Items", "Games", "Seconds", "Times a tenth's", "Peak MB", "Times a tenth's"],
        (growth(*size) for size in ((30, 10_000), (1000, 20_000))),
    )
