"""What a reader should know about the choices, and when they have no finite fit."""

import numpy as np

from preflearn.data.attributes import AttributeCoding
from preflearn.data.islands import find_islands
from preflearn.data.options import Options
from preflearn.errors import PreferenceDataError
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.items.bradley_terry.notes import (
    USE_A_PRIOR,
    check_finite_maximum,
    graph_notes,
    item_notes,
)
from preflearn.items.choices.pooled import PooledMode, PooledProblem
from preflearn.items.effects import group_notes
from preflearn.support.arrays import Bools, Floats, Ints, Names
from preflearn.support.text import counted, listed

SCALE_UNKNOWN = (
    "Most items were shown only once, so nothing tells how far apart they lie. Their prior has the "
    "scale 1; prior_scale (--prior-scale) sets another."
)


def examine_items(
    observed: ChoiceLikelihood, counts: Floats, names: Names, scale: float | str | None
) -> tuple[Ints | None, list[str]]:
    """Give the islands and the notes on the items. Refuse those that have no finite fit."""
    if not len(names):
        return None, []
    links = observed.links()
    island = find_islands(links, counts)
    if scale is None:
        check_finite_maximum(links, counts, names, island)
    notes = graph_notes(links, counts, names, island, scale == "auto")
    return island, notes + item_notes(links, counts, names)


def solved(problem: PooledProblem, coding: AttributeCoding) -> tuple[PooledMode, list[str]]:
    """Fit, and doubt the effects that only a prior bounds. Without a prior, refuse them."""
    doubts = []
    if (confounded := problem.confounded()).any():
        cause = (
            f"The effects of {_attributes(coding, confounded)} cannot be told apart from the "
            "items' scores or from other attributes"
        )
        mend = "Leave out an attribute that the rest determine."
        if problem.scale is None:
            raise PreferenceDataError(f"{cause}. {mend}")
        doubts.append(f"{cause}, so the prior alone shares them out. {mend}")
    found = problem.solve()
    if (separating := problem.separating(found) & ~confounded).any():
        cause = (
            f"The choices are perfectly separated by {_attributes(coding, separating)}: no answer "
            "goes the other way, as when a level is always or never chosen"
        )
        if problem.scale is None:
            raise PreferenceDataError(f"{cause}. So the effect has no finite fit. {USE_A_PRIOR}")
        doubts.append(f"{cause}. Only the prior bounds the effect.")
    return found, doubts


def answer_notes(options: Options, *, pooled: bool) -> list[str]:
    """Say how the answers were taken."""
    notes = []
    if (options.place < 0).any():
        notes.append("The best is taken as picked from all, and then the worst from the rest.")
    if alone := int((options.sizes < 2).sum()):
        notes.append(
            f"Left out {counted(alone, 'question')} of one option, which can tell nothing."
        )
    if options.group is not None and not pooled:
        notes.append("This model allows for judges, and does not use the groups.")
    elif options.group is not None:
        notes += group_notes(len(options.group.used().names))
    elif pooled and options.judge and 1 < len(options.judge.used().names) < len(options):
        notes.append(
            "The intervals take one judge's answers as independent, so they are too narrow if "
            "tastes differ. individual=True (--individual) allows for that."
        )
    return notes


def _attributes(coding: AttributeCoding, marked: Bools) -> str:
    names = np.array([*coding.columns, "none"], dtype=object)
    return listed(names[np.unique(coding.source[marked])])
