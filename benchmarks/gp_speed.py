"""`PreferenceGP().fit`, hyperparameters included, beside BoTorch's `PairwiseGP`, on one thread.

python -m benchmarks.gp_speed [small] [large] [tenth] [million]
"""

import sys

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
    for part, size in (("small", SMALL), ("large", LARGE)):
        if part in parts:
            peer = measure("botorch", *size)
            yield row("BoTorch", size, peer)
            yield row("preflearn", size, measure("preflearn", *size, repeat=7), peer)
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
