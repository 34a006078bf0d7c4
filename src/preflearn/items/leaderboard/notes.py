"""What a reader of a leaderboard should know about its votes, and when no finite fit exists."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.base import Derivatives
from preflearn.inference.priors.laplacian import Laplacian, ScorePrecision
from preflearn.items.leaderboard.dependence import ClusteredVotes
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import counted, listed

#: An item with fewer comparisons than this is thinly compared.
_FEW_COMPARISONS = 5
_FEW_GROUPS = 20
_ISLANDS_SHOWN = 4
#: An order bias is marked if it is this large (52.5% between equals) and this many errors from 0.
_MARKED_BIAS, _MARKED_Z = 0.1, 3.0
USE_A_PRIOR = 'Use a prior: prior_scale="auto", which is the default (--prior-scale auto).'


def coverage_notes(tallies: Tallies, counts: Floats, names: Names) -> list[str]:
    """Note islands, and the items that are uncompared, thinly compared, unbeaten or winless."""
    if not len(tallies):
        return ["There are no comparisons yet, so every score is the prior's."]
    notes, compared = [], counts > 0
    if len(islands := _islands(tallies, compared)) > 1:
        notes.append(
            f"The items form {len(islands):,} islands that were never compared with each other: "
            f"{_described(islands, names)}. The order between islands is unknown."
        )
    won, lost = _ever_won_and_lost(tallies)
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


def check_finite_maximum(tallies: Tallies, counts: Floats, names: Names) -> None:
    """Refuse votes for which maximum likelihood has no finite scores (Ford's condition)."""
    first, second = tallies.design.columns
    ahead, behind = tallies.outcome > 0, tallies.outcome < 1
    winner = np.concatenate([first[ahead], second[behind]])
    loser = np.concatenate([second[ahead], first[behind]])
    n_sets, label = connected_components(_graph(winner, loser, len(names)), connection="strong")
    if n_sets == 1:
        return
    islands = _islands(tallies, counts > 0)
    won, lost = _ever_won_and_lost(tallies)
    if not counts.all():
        cause = f"there are no comparisons of {listed(names[counts == 0])}"
    elif len(islands) > 1:
        cause = f"the items form islands that never met: {_described(islands, names)}"
    elif not lost.all():
        cause = f"{listed(names[~lost])} {'is' if (~lost).sum() == 1 else 'are'} unbeaten"
    elif not won.all():
        cause = f"{listed(names[~won])} never won"
    else:
        top = np.setdiff1d(label, label[loser[label[winner] != label[loser]]])[0]
        cause = f"{listed(names[label == top])} never lost to any other item"
    raise PreferenceDataError(f"Maximum likelihood has no finite scores, as {cause}. {USE_A_PRIOR}")


def order_is_confounded(tallies: Tallies) -> bool:
    """Whether some change of the scores explains any order effect just as well."""
    n_ordered = np.count_nonzero(tallies.side)
    if not n_ordered:
        return True
    graph = ScorePrecision(Laplacian(tallies.design, np.ones(len(tallies))), 1e-12)
    lead = tallies.design.transposed_times(tallies.side.astype(np.float64))
    return bool(n_ordered - lead @ graph.solve(lead[:, None], 1e-14)[:, 0] < 1e-4)


def order_bias_note(tallies: Tallies, local: Derivatives, scores: ScorePrecision) -> list[str]:
    """Note a marked order bias, by the score test at a fit that has no order effect."""
    pull, information = tallies.side @ local.slope, np.abs(tallies.side) @ local.precision
    if pull == 0:
        return []
    border = tallies.design.transposed_times(tallies.side * local.precision)
    information -= border @ scores.solve(border[:, None], 1e-4)[:, 0]
    if abs(pull) < max(_MARKED_BIAS * information, _MARKED_Z * max(float(information), 1) ** 0.5):
        return []
    shown = np.abs(tallies.side) * tallies.weight
    share = 0.5 + (tallies.side * tallies.weight) @ (tallies.outcome - 0.5) / shown.sum()
    expected = share - pull / shown.sum()
    return [
        f"There is a marked order bias: the item shown first took {share:.0%} of the votes, where "
        f"the scores explain about {np.clip(expected, 0, 1):.0%}. Allow for it with "
        "order_effect=True (--order-effect)."
    ]


def tie_note(tallies: Tallies) -> list[str]:
    """Note that many ties counted as halves make the intervals wider than they need be."""
    if tallies.tie_weight <= 0.2 * tallies.weight.sum():
        return []
    return [
        f"Ties, {tallies.tie_weight / tallies.weight.sum():.0%} of the votes, count as half a win "
        'each, which makes intervals err wide. ties="davidson" (--ties davidson) models them.'
    ]


def dependence_notes(clustered: ClusteredVotes) -> list[str]:
    notes, n_groups = [], len(clustered.group_names)
    if clustered.n_rankings:
        notes.append(
            f"The votes come from {counted(clustered.n_rankings, 'ranking')}. The intervals allow "
            "for the pairs of one ranking not being independent."
        )
    if n_groups == 1:
        notes.append(
            "All votes are in one group, so the intervals cannot allow for how groups differ."
        )
    elif n_groups:
        few = " So few groups make them wide and rough." if n_groups < _FEW_GROUPS else ""
        notes.append(f"The intervals allow for dependence within {n_groups:,} groups.{few}")
    return notes


def _ever_won_and_lost(tallies: Tallies) -> tuple[Bools, Bools]:
    """A tie counts as a little of both."""
    size, (first, second) = tallies.design.size, tallies.design.columns
    ahead, behind = tallies.outcome, 1 - tallies.outcome
    won = np.bincount(first, ahead, size) + np.bincount(second, behind, size)
    lost = np.bincount(first, behind, size) + np.bincount(second, ahead, size)
    return won > 0, lost > 0


def _graph(start: Ints, end: Ints, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(start)), (start, end)), shape=(size, size))


def _islands(tallies: Tallies, compared: Bools) -> list[Ints]:
    """Give the items of each island, largest first."""
    graph = Laplacian(tallies.design, tallies.weight).upper
    label = connected_components(graph, connection="weak")[1]
    members = np.flatnonzero(compared)
    members = members[np.argsort(label[members], kind="stable")]
    islands = np.split(members, np.flatnonzero(np.diff(label[members])) + 1)
    return sorted(islands, key=len, reverse=True)


def _described(islands: list[Ints], names: Names) -> str:
    shown = [listed(names[island], most=3) for island in islands[:_ISLANDS_SHOWN]]
    more = len(islands) - _ISLANDS_SHOWN
    return "; ".join(shown) + (f"; and {counted(more, 'other island')}" if more > 0 else "")
