"""Which pair a judge gets next, given what that judge and the others have been asked."""

from collections import Counter
from sqlite3 import Connection

import numpy as np

from preflearn.active.candidates import take_sides
from preflearn.study import records
from preflearn.study.pool import PairPool
from preflearn.support.arrays import Bools

# People remember their answers, so a pair is not repeated for this many questions. A search for the
# best item has to come back to its few leaders soon.
_REPEAT_GAP = {"ranking": 200, "best": 3}
# An item in this many of a judge's recent skips is probably one that the judge does not know.
_SKIPS_IF_UNKNOWN, _RECENT = 2, 40
_MOST_PENDING = 32


def next_question(db: Connection, pool: PairPool, judge: str, seed: int) -> records.Entry | None:
    """Put a new question to `judge`, or none if the judge has skipped every pair there is."""
    revision, n_asked = pool.state.revision, records.count_questions(db)
    history = records.answered(db, judge)
    pending = records.pending_pairs(db, revision.last_answer)
    asked = [entry.pair for entry in history]
    skipped = [entry.pair for entry in history if entry.answer == "skip"]
    gap = max(1, min(len(pool.candidates.value) // 3, _REPEAT_GAP[pool.candidates.goal]))
    skips = Counter(item for e in history[-_RECENT:] if e.answer == "skip" for item in e.pair)
    unknown = np.zeros(revision.n_items, dtype=bool)
    unknown[[item for item, times in skips.items() if times >= _SKIPS_IF_UNKNOWN]] = True

    # With few items the constraints cannot all be met, so they are relaxed in turn.
    constraints: tuple[tuple[list[records.Pair], Bools | None], ...] = (
        (asked[-gap:] + pending, unknown),
        (asked[-gap:], unknown),
        (asked[-1:], None),
        ([], None),
    )
    attempts = [(pool.candidates, *constraint) for constraint in constraints]
    # A model with features may see no need to ask about an item, but each must be asked about:
    # in every other question, and in all once nothing else is left to settle.
    if pool.state.unasked.any() and (n_asked % 2 or (pool.progress and pool.progress.waits)):
        attempts.insert(0, (pool.of_unasked, *constraints[0]))
    for candidates, barred, resting in attempts:
        if chosen := candidates.choose(
            1, pending=pending[:_MOST_PENDING], barred=barred + skipped, resting=resting
        ):
            lead = np.zeros(revision.n_items)
            lead[list(chosen[0])] = [records.side_lead(db, item) for item in chosen[0]]
            rng = np.random.default_rng([seed, n_asked, 1])
            return records.add_question(db, judge, *take_sides(chosen, lead, rng)[0])
    return None
