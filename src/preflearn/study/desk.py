"""What is in front of a judge, on the page or in the terminal."""

from dataclasses import dataclass

from preflearn.active.assess import SETTLED_AT
from preflearn.study import ledger
from preflearn.study.contents import Card, Revision, read_card
from preflearn.study.study import Study, judge_name


@dataclass(frozen=True)
class Desk:
    """A judge's question, if there is one, and how far the judge and the study have come.

    `progress`, from 0 to 1, is toward the judge's quota, or without one toward a settled result.
    `last` is the question that an undo would bring back.
    """

    question: int | None
    cards: tuple[Card, ...]
    n_votes: int
    last: int | None
    progress: float
    settled: bool


def desk_of(study: Study, judge: str) -> Desk:
    judge = judge_name(judge)
    question = study.ask(judge)
    with study._store.reading() as db:
        entry = None if question is None else ledger.find_question(db, question.id)
        items = () if entry is None else entry.pair
        cards = tuple(read_card(db, item, study._settings.show_names) for item in items)
        n_votes, last = ledger.count_votes(db, judge), ledger.last_answered(db, judge)
        revision = Revision.read(db)
    if (quota := study._settings.per_judge) is not None:
        progress, settled = n_votes / quota, False
    elif (assessment := study._planner.plan(revision).assessment) is None:
        progress, settled = 0.0, False
    else:
        guess = 0.5 if study._settings.goal == "ranking" else 1 / len(revision.active)
        settled = assessment.settled
        progress = (
            1.0 if settled else min((assessment.confidence - guess) / (SETTLED_AT - guess), 0.95)
        )
    return Desk(
        question=None if entry is None else entry.id,
        cards=cards,
        n_votes=n_votes,
        last=None if last is None else last.id,
        progress=min(max(progress, 0.0), 1.0),
        settled=settled,
    )
