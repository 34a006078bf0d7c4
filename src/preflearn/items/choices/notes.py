"""What a reader should know about the choices, and when they have no finite fit."""

import numpy as np

from preflearn.data.attributes import AttributeCoding
from preflearn.data.options import Options
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.items.bradley_terry.notes import USE_A_PRIOR
from preflearn.items.effects import group_notes
from preflearn.support.arrays import Bools
from preflearn.support.text import counted, listed


def linking_votes(observed: ChoiceLikelihood) -> Rows:
    """Give a few of the wins that the stages imply, from which all the others follow."""
    better, worse = observed.stages.pairs(adjacent=True)
    one = np.ones(len(better))
    return Rows(observed.item[better], observed.item[worse], one, one, one == 0)


def confounding_doubts(coding: AttributeCoding, marked: Bools, *, flat: bool) -> list[str]:
    if not marked.any():
        return []
    cause = (
        f"The effects of {_attributes(coding, marked)} cannot be told apart from the items' "
        "scores or from other attributes"
    )
    if flat:
        raise PreferenceDataError(f"{cause}. Leave out an attribute that the rest determine.")
    return [f"{cause}, so the prior alone shares them out. Leave out one that the rest determine."]


def separation_doubts(coding: AttributeCoding, marked: Bools, *, flat: bool) -> list[str]:
    if not marked.any():
        return []
    cause = (
        f"The choices are perfectly separated by {_attributes(coding, marked)}: no answer goes "
        "against it, as when a level is always or never chosen"
    )
    if flat:
        raise PreferenceDataError(f"{cause}. So maximum likelihood is not finite. {USE_A_PRIOR}")
    return [f"{cause}. Only the prior bounds the effect. Check that it does not record the answer."]


def answer_notes(options: Options, *, pooled: bool) -> list[str]:
    """Say how the answers were taken."""
    notes = []
    if (options.place < 0).any():
        notes.append("The best is taken as picked from all, and then the worst from the rest.")
    if alone := int((options.sizes < 2).sum()):
        notes.append(
            f"A question with one option tells nothing: {counted(alone, 'such question')}."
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
