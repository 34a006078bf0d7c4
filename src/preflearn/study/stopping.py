"""When a study has enough answers, and how to say where it stands."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from preflearn.active.assess import SETTLED_AT, assess_snapshot, beats_coins
from preflearn.active.snapshot import Snapshot
from preflearn.study.retired import active_ranking
from preflearn.study.settings import Settings
from preflearn.study.state import State
from preflearn.support.text import listed

_MOST_WHILE_OPEN = 0.95


@dataclass(frozen=True)
class Progress:
    """`share` of the way, from 0 to 1, is come. `waits` says that only unasked items hold it up."""

    settled: bool
    confidence: float
    sentence: str
    share: float
    waits: bool = False


def progress_of(model: Any, state: State, settings: Settings) -> Progress:
    """Judge a model that is fitted to the state's subject."""
    subject, snapshot = state.subject, Snapshot.of(model)
    what = "winner" if settings.goal == "best" else "ranking"
    if len(subject.active) < 2:
        return Progress(False, 0.0, f"The {what} is not settled: only one system is left.", 0.0)
    pairs = state.pairs if subject is state.items else None
    found = assess_snapshot(snapshot, settings.goal, subject.active, pairs)
    chance = 1 / len(subject.active) if settings.goal == "best" else 0.5
    share = (found.confidence - chance) / (SETTLED_AT - chance)
    progress = Progress(found.settled, found.confidence, found.sentence, share)

    def unsettled(reason: str) -> Progress:
        return replace(progress, settled=False, sentence=f"The {what} is not settled: {reason}.")

    if settings.reliability is not None:
        progress = replace(progress, settled=False, share=0.0)
    # Short of this, the sentence is that the votes could be coin flips, and claims nothing.
    if beats_coins(snapshot) and (found.settled or settings.goal == "best" or settings.reliability):
        ranking = active_ranking(model, model.ranking(), subject.retired)
        if (aim := settings.reliability) is not None:
            reliability = f"its reliability is {floored(ranking.reliability)}"
            progress = replace(progress, share=ranking.reliability / aim)
            progress = unsettled(f"{reliability}, and the aim is {aim:g}")
            if ranking.reliability >= aim:
                sentence = f"The ranking is settled: {reliability}, and the aim was {aim:g}."
                progress = replace(progress, settled=True, sentence=sentence)
        n_islands = len(np.unique(ranking.island))
        if n_islands > 1 and pairs is None:
            progress = unsettled(f"no votes yet link its {n_islands:,} groups to each other")
    if progress.settled and state.unasked.any():
        names = state.items.votes.names[state.unasked]
        progress = replace(
            unsettled(f"nobody has been asked about {listed(names, most=3)}"), waits=True
        )
    share = 1.0 if progress.settled else min(max(progress.share, 0.0), _MOST_WHILE_OPEN)
    return replace(progress, share=share)


def floored(reliability: float) -> str:
    """Round down, so that nothing short of an aim reads as having reached it."""
    return f"{math.floor(1000 * reliability + 1e-9) / 1000:.3f}"
