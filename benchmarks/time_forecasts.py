"""Forecasts of real games, on the splits of Maystre, Kristof and Grossglauser (KDD 2019).

Give `nba` or `atp` to run one of them.
"""

import resource
import sys
import time
import warnings

import numpy as np

from benchmarks.harness import DATA, print_table
from preflearn import DynamicBradleyTerry, read_comparisons
from preflearn.metrics import pair_error, pair_log_loss

#: The file, its column of dates, the first day of the test, and the day after its last.
SPLITS = {
    "nba": ("nba_elo.csv.gz", "date", "2003-03-16", "2019-01-01"),
    "atp": ("atp_1991_2017.csv.gz", "tourney_date", "2011-08-28", "2018-01-01"),
}


def split(name):
    file, column, start, end = SPLITS[name]
    with warnings.catch_warnings(action="ignore"):
        games = read_comparisons(DATA / "real" / "time" / file, time=column)
    start, end = np.datetime64(start), np.datetime64(end)
    return games[games.time < start], games[(start <= games.time) & (games.time < end)]


def measure(name, order_effect):
    train, test = split(name)
    start = time.process_time()
    model = DynamicBradleyTerry(order_effect=order_effect).fit(train)
    fitted = time.process_time()
    chance = model.forecast(test)[:, 1]
    return [
        name + ", home advantage" * order_effect,
        f"{len(train):,}, {len(test):,}",
        f"{pair_log_loss(test.outcome, chance):.5f}",
        1 - pair_error(test.outcome, chance),
        fitted - start,
        time.process_time() - fitted,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10,
    ]


if __name__ == "__main__":
    runs = [("nba", False), ("nba", True), ("atp", False)]
    print_table(
        ["Data", "Training, test", "Log loss", "Accuracy", "Fit, s", "Forecast, s", "Peak MB"],
        (measure(*run) for run in runs if run[0] in (sys.argv[1:] or SPLITS)),
    )
