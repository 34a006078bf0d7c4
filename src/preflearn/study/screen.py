"""What a judge is shown, on the page or in the terminal."""

from dataclasses import dataclass

from preflearn.active.assess import SETTLED_AT
from preflearn.study import records
from preflearn.study.contents import Card, Revision, read_card
from preflearn.study.study import Study, file_of, judge_name


@dataclass(frozen=True)
class Screen:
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


def screen_of(study: Study, judge: str) -> Screen:
    file, judge = file_of(study), judge_name(judge)
    question = study.ask(judge)
    with file.store.reading() as db:
        entry = None if question is None else records.find_question(db, question.id)
        items = () if entry is None else entry.pair
        cards = tuple(read_card(db, item, file.settings.show_names) for item in items)
        n_votes, last = records.count_votes(db, judge), records.last_answered(db, judge)
        revision = Revision.read(db)
    if (quota := file.settings.per_judge) is not None:
        progress, settled = n_votes / quota, False
    elif (assessment := file.refitter.pool(revision).assessment) is None:
        progress, settled = 0.0, False
    else:
        guess = 0.5 if file.settings.goal == "ranking" else 1 / len(revision.active)
        settled = assessment.settled
        progress = (
            1.0 if settled else min((assessment.confidence - guess) / (SETTLED_AT - guess), 0.95)
        )
    return Screen(
        question=None if entry is None else entry.id,
        cards=cards,
        n_votes=n_votes,
        last=None if last is None else last.id,
        progress=min(max(progress, 0.0), 1.0),
        settled=settled,
    )
