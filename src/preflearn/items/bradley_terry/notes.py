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
from preflearn.items.order_bias import order_bias_note
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import listed, quoted

#: An item with fewer comparisons than this is thinly compared.
_FEW_COMPARISONS = 5
_SETS_SHOWN = 3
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


def order_notes(votes: Votes, found: Approximation) -> list[str]:
    def covariance_times(vector: Floats) -> Floats:
        return np.asarray(found.system.solve(vector, 1e-4).latent)

    known = found.expansion.by_site if found.expansion else None
    return order_bias_note(votes, found.sites, found.mean, covariance_times, known)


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
