"""What a reader of a leaderboard should know about its votes, and when no finite fit exists."""

from dataclasses import replace

import numpy as np

from preflearn.data.islands import components, described_islands, island_notes, win_edges
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.methods.approximation import Approximation
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import Votes
from preflearn.inference.priors.scores import ScoreSystem
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import listed, quoted

#: An item with fewer comparisons than this is thinly compared.
_FEW_COMPARISONS = 5
_SETS_SHOWN = 3
#: An order bias is marked if it is this large (52.5% between equals) and this many errors from 0.
_MARKED_BIAS, _MARKED_Z = 0.1, 3.0
USE_A_PRIOR = 'Use a prior: prior_scale="auto", which is the default (--prior-scale auto).'


def graph_notes(rows: Rows, counts: Floats, names: Names, island: Ints, learned: bool) -> list[str]:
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


def check_finite_maximum(rows: Rows, counts: Floats, names: Names, island: Ints) -> None:
    """Refuse votes for which maximum likelihood has no finite scores (Ford's condition)."""
    winner, loser, _ = win_edges(rows)
    if not (label := components(winner, loser, len(names), "strong")).any():
        return
    won, lost = _ever_won_and_lost(rows, len(names))
    if not counts.all():
        cause = f"there are no comparisons of {listed(names[counts == 0])}"
    elif island.any():
        cause = f"the items form islands that never met: {described_islands(island, counts, names)}"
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
    model, size = replace(votes.model, link=found.sites.likelihood), len(votes.counts)
    sites, local = found.sites, found.derivatives
    if sites.weight is not rows.weight:  # The fit merged the two orders.
        sites = model.sites(rows, size).given(found.sites.effects)
        local = sites.derivatives(found.mean)
    border = sites.design.transposed_times(rows.ordered * local.precision)
    explained = found.system.solve(border, 1e-4).latent
    pull = rows.ordered @ local.slope
    variance = information = rows.ordered @ local.precision - border @ explained
    if votes.dependent is not None:
        clustered, cluster, copies = votes.dependent.clusters()
        sites = model.sites(clustered, size).given(found.sites.effects)
        slopes = sites.derivatives(found.mean).slope
        sums = np.bincount(cluster, (clustered.ordered - sites.design.times(explained)) * slopes)
        variance = max(information, sums**2 @ (1 / copies))
    z = abs(pull) / max(float(variance), 1) ** 0.5
    if abs(pull) < _MARKED_BIAS * information or z < _MARKED_Z:
        return []
    shown = rows.ordered * rows.weight
    share = shown @ rows.outcome / shown.sum()
    expected = share - pull / shown.sum()
    return [
        f"There is a marked order bias: the item shown first took {share:.0%} of the votes, where "
        f"the scores explain about {np.clip(expected, 0, 1):.0%} ({z:.1f} standard errors apart, "
        "by the score test). Allow for it with order_effect=True (--order-effect)."
    ]


def _ever_won_and_lost(rows: Rows, size: int) -> tuple[Bools, Bools]:
    """A tie counts as a little of both."""
    first, second = rows.first, rows.second
    ahead, behind = rows.outcome, 1 - rows.outcome
    won = np.bincount(first, ahead, size) + np.bincount(second, behind, size)
    lost = np.bincount(first, behind, size) + np.bincount(second, ahead, size)
    return won > 0, lost > 0


def _unbeaten_sets(rows: Rows, island: Ints) -> list[Ints]:
    """Give the sets of two or more items that beat others and never lost to them, largest first.

    Most of an island is no such set if it beat only single items, which have their own notes.
    """
    winner, loser, _ = win_edges(rows)
    label = components(winner, loser, len(island), "strong")
    size, across = np.bincount(label), label[winner] != label[loser]
    above, below = label[winner[across]], label[loser[across]]
    minor = np.zeros(len(size), dtype=bool)
    minor[label] = 2 * size[label] <= np.bincount(island)[island]
    tops = np.setdiff1d(above[(size[above] > 1) & (minor[above] | (size[below] > 1))], below)
    return [np.flatnonzero(label == top) for top in tops[np.argsort(-size[tops])][:_SETS_SHOWN]]
