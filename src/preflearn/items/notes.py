"""What a reader of a leaderboard should know about its items."""

from dataclasses import dataclass

import numpy as np

from preflearn.data.islands import components, find_islands, island_notes, win_edges
from preflearn.data.rows import Rows
from preflearn.inference.observations.teams import design_of
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import counted, listed

#: An item with fewer comparisons than this is thinly compared.
_FEW_COMPARISONS = 5
_SETS_SHOWN = 3
NOT_CONVERGED = "The fit did not converge, so scores and intervals may be off."


@dataclass(frozen=True, eq=False)
class Examined:
    """Each item's island, and the notes on the items."""

    island: Ints
    notes: list[str]


def examine_items(rows: Rows, counts: Floats, names: Names, *, learned: bool) -> Examined:
    """`learned` says whether the items' prior was."""
    island = find_islands(rows, counts)
    notes = _graph_notes(rows, counts, names, island, learned)
    return Examined(island, notes + item_notes(rows, counts, names))


def _graph_notes(
    rows: Rows, counts: Floats, names: Names, island: Ints, learned: bool
) -> list[str]:
    """Note islands, and sets of items that never lost to the rest of their island."""
    shared = (
        "The order between islands is unknown. They share one learned prior, so each has some pull "
        "on the gaps within the others. To avoid that, fit them apart, or give prior_scale."
    )
    notes = island_notes(island, counts, names, shared if learned else "")
    for members in _unbeaten_sets(rows, island):
        notes.append(
            f"{listed(names[members])} never lost to the rest. Only the prior bounds their lead."
        )
    return notes


def item_notes(rows: Rows, counts: Floats, names: Names) -> list[str]:
    """Note the items that are uncompared, unbeaten, winless or thinly compared."""
    if not len(rows):
        return ["There are no comparisons yet, so every score is the prior's."]
    notes, compared = [], counts > 0
    won, lost = ever_won_and_lost(rows, len(names))
    thin = compared & (counts < _FEW_COMPARISONS)
    for chosen, state, meaning in (
        (~compared, "never compared", "The score is the prior's"),
        (compared & ~lost, "unbeaten", "Only the prior bounds the score from above"),
        (compared & ~won, "without a win", "Only the prior bounds the score from below"),
        (thin, f"thinly compared (under {_FEW_COMPARISONS} votes)", "More votes may change much"),
    ):
        if n_chosen := int(chosen.sum()):
            verb = "is" if n_chosen == 1 else "are"
            notes.append(f"{listed(names[chosen])} {verb} {state}. {meaning}.")
    return notes


def partner_notes(rows: Rows, names: Names) -> list[str]:
    """Note the players who never played apart."""
    if rows.mates is None:
        return []
    design = design_of(len(names), rows.ends)
    # Two players have the same sum of random marks only if they were on the same sides.
    marks = design.transposed_times(np.random.default_rng(0).random(len(rows)))
    sums, team, sizes = np.unique(marks, return_inverse=True, return_counts=True)
    if not len(fixed := np.flatnonzero((sizes > 1) & (sums != 0))):
        return []
    games = design.degrees(rows.weight)[np.unique(team, return_index=True)[1]]
    first = fixed[games[fixed].argmax()]
    others = f" So it is with {counted(len(fixed) - 1, 'other team')}." if len(fixed) > 1 else ""
    return [
        f"{listed(names[team == first])} only ever played together, so the games tell their sum "
        f"alone. Each gets an equal share of it, with a wide interval.{others}"
    ]


def ever_won_and_lost(rows: Rows, size: int) -> tuple[Bools, Bools]:
    """A tie counts as a little of both."""
    first, second = rows.first, rows.second
    ahead, behind = rows.outcome, 1 - rows.outcome
    won = np.bincount(first, ahead, size) + np.bincount(second, behind, size)
    lost = np.bincount(first, behind, size) + np.bincount(second, ahead, size)
    return won > 0, lost > 0


def _unbeaten_sets(rows: Rows, island: Ints) -> list[Ints]:
    """Return the sets of two or more items that beat others and never lost to them, largest first.

    Most of an island is no such set if it beat only single items, which have their own notes.
    """
    winner, loser = win_edges(rows)[:2]
    label = components(winner, loser, len(island), "strong")
    size, across = np.bincount(label), label[winner] != label[loser]
    above, below = label[winner[across]], label[loser[across]]
    minor = np.zeros(len(size), dtype=bool)
    minor[label] = 2 * size[label] <= np.bincount(island)[island]
    tops = np.setdiff1d(above[(size[above] > 1) & (minor[above] | (size[below] > 1))], below)
    return [np.flatnonzero(label == top) for top in tops[np.argsort(-size[tops])][:_SETS_SHOWN]]
