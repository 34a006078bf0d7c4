"""Many ranges of integers at once."""

import numpy as np

from preflearn.support.arrays import Ints


def join_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Join the ranges `starts[k]:starts[k] + counts[k]`. Give each member's `k`, and the member."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts + counts - np.cumsum(counts))[owner]
