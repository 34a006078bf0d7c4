"""Which pair a judge gets next, given what that judge and the others have been asked."""

from collections import Counter
from sqlite3 import Connection

import numpy as np

from preflearn.active.candidates import take_sides
from preflearn.study import ledger
from preflearn.study.planner import Plan
from preflearn.support.arrays import Bools

# People remember their answers, so a pair rests for a while. A search for the best item has to
# come back to its few leaders soon.
_LONGEST_REST = {"ranking": 200, "best": 3}
# An item in this many of a judge's recent skips is probably one that the judge does not know.
_SKIPS_TO_REST, _RECENT = 2, 40
_MOST_EXPECTED = 32


def next_question(db: Connection, plan: Plan, judge: str, seed: int) -> ledger.Entry | None:
    """Put a new question to `judge`, or none if the judge has skipped every pair there is."""
    history = ledger.answered(db, judge)
    pending = ledger.pending_pairs(db, plan.revision.last_answer)
    asked = [entry.pair for entry in history]
    skipped = [entry.pair for entry in history if entry.answer == "skip"]
    rest = max(1, min(len(plan.candidates.value) // 3, _LONGEST_REST[plan.candidates.goal]))
    skips = Counter(item for e in history[-_RECENT:] if e.answer == "skip" for item in e.pair)
    unknown = np.zeros(plan.revision.n_items, dtype=bool)
    unknown[[item for item, times in skips.items() if times >= _SKIPS_TO_REST]] = True

    # With few items the wishes cannot all be met, so they are given up in turn.
    wishes: tuple[tuple[list[ledger.Pair], Bools | None], ...] = (
        (asked[-rest:] + pending, unknown),
        (asked[-rest:], unknown),
        (asked[-1:], None),
        ([], None),
    )
    for barred, resting in wishes:
        if chosen := plan.candidates.choose(
            1, pending=pending[:_MOST_EXPECTED], barred=barred + skipped, resting=resting
        ):
            lead = np.zeros(plan.revision.n_items)
            lead[list(chosen[0])] = [ledger.side_lead(db, item) for item in chosen[0]]
            rng = np.random.default_rng([seed, ledger.count_questions(db), 1])
            return ledger.add_question(db, judge, *take_sides(chosen, lead, rng)[0])
    return None
