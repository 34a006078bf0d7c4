"""Which items met, by any chain of comparisons, and which beat which by a chain of wins."""

import numpy as np

from preflearn.data.rows import Rows
from preflearn.support.arrays import Floats, Ints, Names
from preflearn.support.text import counted, listed

#: With fewer votes an item, chance alone parts the items, and their features are what links them.
LEAST_WITH_FEATURES = 6
BY_FEATURES = "Only the features say how the islands' scores compare."
_SHOWN = 4
_EDGES_SAMPLED = 12


def find_islands(rows: Rows, counts: Floats, least_votes: float = 0) -> Ints:
    """Number each item's island from 0, largest first. `counts` is the weight of its votes.

    Items that were never compared stand with the largest, and so does any island whose items have
    fewer than `least_votes` on average.
    """
    used = slice(None) if rows.weight.all() else rows.weight > 0
    label = components(rows.first[used], rows.second[used], len(counts), "weak")
    size, votes = np.bincount(label), np.bincount(label, counts)
    apart = (votes > 0) & (votes >= least_votes * size)
    number = np.argsort(np.argsort(-size * apart, kind="stable"))
    return np.asarray((number * apart)[label])


def described_islands(island: Ints, counts: Floats, names: Names) -> str:
    shown = range(min(island.max() + 1, _SHOWN))
    lists = [listed(names[(island == number) & (counts > 0)], most=3) for number in shown]
    more = int(island.max()) + 1 - _SHOWN
    return "; ".join(lists) + (f"; and {counted(more, 'other island')}" if more > 0 else "")


def island_notes(island: Ints, counts: Floats, names: Names, link: str = "") -> list[str]:
    """Say that there are islands, if there are. `link` says what they have in common."""
    if not island.any():
        return []
    return [
        f"The items form {island.max() + 1:,} islands that were never compared with each other: "
        f"{described_islands(island, counts, names)}. Ranks and chances of being best are within "
        f"an island. {link or 'The order between islands is unknown.'}"
    ]


def win_edges(rows: Rows) -> tuple[Ints, Ints, Ints]:
    """Give the winner, the loser and the row of every win. A tie is a win for each side."""
    ahead = np.flatnonzero((rows.outcome > 0) & (rows.weight > 0))
    behind = np.flatnonzero((rows.outcome < 1) & (rows.weight > 0))
    winner = np.concatenate([rows.first[ahead], rows.second[behind]])
    loser = np.concatenate([rows.second[ahead], rows.first[behind]])
    return winner, loser, np.concatenate([ahead, behind])


def components(start: Ints, end: Ints, size: int, connection: str) -> Ints:
    """Label the `"weak"` or `"strong"` components of a directed graph."""
    if (step := len(start) // (_EDGES_SAMPLED * max(size, 1))) <= 1:
        return _components(start, end, size, connection)
    # A sample of the edges joins most of a well-mixed graph, and leaves few between its parts.
    label = _components(start[::step], end[::step], size, connection)
    if not label.any():
        return label
    across = label[start] != label[end]
    return _components(label[start[across]], label[end[across]], label.max() + 1, connection)[label]


def _components(start: Ints, end: Ints, size: int, connection: str) -> Ints:
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((np.ones(len(start), dtype=bool), (start, end)), shape=(size, size))
    return np.asarray(csgraph.connected_components(graph, connection=connection)[1])
