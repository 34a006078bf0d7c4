"""What a reader of a leaderboard should know about its votes, and when no finite fit exists."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.methods.approximation import Approximation
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import Votes
from preflearn.inference.priors.scores import ScoreSystem
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import counted, listed, quoted

#: An item with fewer comparisons than this is thinly compared.
_FEW_COMPARISONS = 5
_ISLANDS_SHOWN = 4
#: An order bias is marked if it is this large (52.5% between equals) and this many errors from 0.
_MARKED_BIAS, _MARKED_Z = 0.1, 3.0
USE_A_PRIOR = 'Use a prior: prior_scale="auto", which is the default (--prior-scale auto).'


def coverage_notes(rows: Rows, counts: Floats, names: Names) -> list[str]:
    """Note islands, and the items that are uncompared, thinly compared, unbeaten or winless."""
    if not len(rows):
        return ["There are no comparisons yet, so every score is the prior's."]
    notes, compared = [], counts > 0
    if len(islands := _islands(rows, compared)) > 1:
        notes.append(
            f"The items form {len(islands):,} islands that were never compared with each other: "
            f"{_described(islands, names)}. The order between islands is unknown."
        )
    won, lost = _ever_won_and_lost(rows, len(names))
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


def check_finite_maximum(rows: Rows, counts: Floats, names: Names) -> None:
    """Refuse votes for which maximum likelihood has no finite scores (Ford's condition)."""
    first, second = rows.first, rows.second
    ahead, behind = rows.outcome > 0, rows.outcome < 1
    winner = np.concatenate([first[ahead], second[behind]])
    loser = np.concatenate([second[ahead], first[behind]])
    n_sets, label = connected_components(_graph(winner, loser, len(names)), connection="strong")
    if n_sets == 1:
        return
    islands = _islands(rows, counts > 0)
    won, lost = _ever_won_and_lost(rows, len(names))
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


def confounded_columns(sites: Sites) -> Bools:
    """Mark the columns of X whose effect the scores, or the other columns, explain just as well."""
    if sites.covariates is None:
        return np.zeros(0, dtype=bool)
    unit = SiteCurvature(sites.design, np.ones(len(sites)))
    curvature = replace(sites, likelihood=Logistic()).joint(0, unit.precision, unit, None).curvature
    reach = ScoreSystem(1e-12, unit).covariance_times(curvature.border, 1e-14)
    left = linalg.add_to_diagonal(curvature.corner - curvature.border.T @ reach, 1e-6)
    return np.abs(np.diagonal(np.linalg.inv(left))) > 1e4


def confounding_doubts(votes: Votes, confounded: Bools) -> list[str]:
    names = np.array(votes.model.covariates, dtype=object)
    doubts = [
        f"The effect of {quoted(name)} cannot be told apart from the items' scores or the other "
        "effects, so the prior alone shares it out. Leave it out, or add votes in which it varies."
        for name in names[confounded[: len(names)]]
    ]
    if confounded[len(names) :].any() and votes.rows.ordered.any():
        doubts.append(
            "The order effect and the items cannot be told apart, as the items always met in "
            "one order. Add comparisons with the sides swapped."
        )
    return doubts if votes.rows else []


def order_bias_note(votes: Votes, found: Approximation) -> list[str]:
    """Note a marked order bias, by the score test at a fit that has no order effect."""
    rows = votes.rows
    if votes.model.order_effect or not rows.ordered.any():
        return []
    sites = votes.sites()
    local = replace(
        sites, likelihood=found.sites.likelihood, coefficients=found.sites.coefficients
    ).derivatives(found.mean)
    pull, information = rows.ordered @ local.slope, rows.ordered @ local.precision
    border = sites.design.transposed_times(rows.ordered * local.precision)
    information -= border @ found.system.covariance_times(border, 1e-4)
    if abs(pull) < max(_MARKED_BIAS * information, _MARKED_Z * max(float(information), 1) ** 0.5):
        return []
    shown = rows.ordered * rows.weight
    share = shown @ rows.outcome / shown.sum()
    expected = share - pull / shown.sum()
    return [
        f"There is a marked order bias: the item shown first took {share:.0%} of the votes, where "
        f"the scores explain about {np.clip(expected, 0, 1):.0%}. Allow for it with "
        "order_effect=True (--order-effect)."
    ]


def _ever_won_and_lost(rows: Rows, size: int) -> tuple[Bools, Bools]:
    """A tie counts as a little of both."""
    first, second = rows.first, rows.second
    ahead, behind = rows.outcome, 1 - rows.outcome
    won = np.bincount(first, ahead, size) + np.bincount(second, behind, size)
    lost = np.bincount(first, behind, size) + np.bincount(second, ahead, size)
    return won > 0, lost > 0


def _graph(start: Ints, end: Ints, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(start)), (start, end)), shape=(size, size))


def _islands(rows: Rows, compared: Bools) -> list[Ints]:
    """Give the items of each island, largest first."""
    graph = SiteCurvature(Design(len(compared), rows.first, rows.second), rows.weight).links
    label = connected_components(graph, connection="weak")[1]
    members = np.flatnonzero(compared)
    members = members[np.argsort(label[members], kind="stable")]
    islands = np.split(members, np.flatnonzero(np.diff(label[members])) + 1)
    return sorted(islands, key=len, reverse=True)


def _described(islands: list[Ints], names: Names) -> str:
    shown = [listed(names[island], most=3) for island in islands[:_ISLANDS_SHOWN]]
    more = len(islands) - _ISLANDS_SHOWN
    return "; ".join(shown) + (f"; and {counted(more, 'other island')}" if more > 0 else "")
