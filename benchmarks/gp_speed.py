"""`PreferenceGP().fit`, hyperparameters included, beside BoTorch's `PairwiseGP`, on one thread.

python -m benchmarks.gp_speed [small] [large] [tenth] [million]
"""

import sys
from operator import attrgetter

from benchmarks.gp_workload import measure
from benchmarks.harness import print_table

SMALL, LARGE = (500, 700, 13), (1000, 3000, 10)
TENTH, MILLION = (10_000, 100_000, 10), (100_000, 1_000_000, 10)


def row(library, size, found, against=None):
    ratio = "" if against is None else against.seconds / found.seconds
    shown = ", ".join(f"{number:,}" for number in size)
    return shown, library, found.seconds, ratio, found.log_loss, round(found.megabytes)


def rows(parts):
    peer = None
    for part, size, n_turns in (("small", SMALL, 7), ("large", LARGE, 1)):
        if part in parts:
            # The sides take turns, so that a slow spell of the machine falls on both.
            turns = [
                (measure("botorch", *size), measure("preflearn", *size, repeat=7))
                for _ in range(n_turns)
            ]
            peer, ours = (
                sorted(side, key=attrgetter("seconds"))[n_turns // 2]
                for side in zip(*turns, strict=True)
            )
            yield row("BoTorch", size, peer)
            yield row("preflearn", size, ours, peer)
    if "tenth" in parts:
        yield row("preflearn, sparse", TENTH, measure("preflearn", *TENTH))
    if "million" in parts:
        against = peer if "large" in parts else None
        yield row("preflearn, sparse", MILLION, measure("preflearn", *MILLION), against)


if __name__ == "__main__":
    header = [
        "Items, comparisons, features",
        "Library",
        "Seconds",
        "Times faster",
        "Log loss",
        "MB",
    ]
    print_table(header, rows(sys.argv[1:] or ["small", "large", "tenth", "million"]))
