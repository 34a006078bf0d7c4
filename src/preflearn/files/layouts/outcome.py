"""Two items and an outcome: `left, right, winner`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from preflearn.files.layouts.coding import Coding
from preflearn.files.layouts.found import Pairs, answered_pairs, shown
from preflearn.files.layouts.outcome_column import Answers, explained, header_strength
from preflearn.files.layouts.sides import MOST_TRIED, Twins, one_of
from preflearn.files.read_options import ReadOptions
from preflearn.files.table import Table
from preflearn.support.text import quoted


@dataclass(frozen=True)
class OutcomeLayout:
    twins: Twins
    outcome: str
    coding: Coding
    remark: str

    @property
    def used(self) -> tuple[str, ...]:
        return (*self.twins.names, self.outcome)

    @property
    def summary(self) -> str:
        return shown(self.used) + self.remark

    def read(self, table: Table) -> Pairs:
        shares = Answers.of(table, self.twins, self.outcome).read(self.coding)
        return answered_pairs(table, self.twins.names, shares, self.twins.ordered)


@dataclass(frozen=True, eq=False)
class Reading:
    """A candidate for the three columns, with the evidence for it in a sample of the rows.

    `pointed` says that the values name these very items or columns, and not just any two sides.
    """

    twins: Twins
    outcome: str
    strength: int
    coverage: float
    pointed: bool
    coding: Coding


def readings(table: Table, options: ReadOptions, candidates: Sequence[Twins]) -> Iterator[Reading]:
    """Try each pair of item columns with each column that could be the outcome."""
    sample = table.sample
    given = None if options.outcome is None else table.column(options.outcome, "--outcome").name
    for twins in candidates:
        others = [column for column in sample.columns if column.name not in twins.names]
        strengths = {c.name: header_strength(c.header, twins) for c in others if c.header}
        if given is not None:
            strengths = {} if given in twins.names else {given: 4}
        for name in sorted(strengths, key=lambda name: -strengths[name])[:MOST_TRIED]:
            if not strengths[name]:
                continue
            answers = Answers.of(sample, twins, name)
            trusted = strengths[name] >= 3 or options.outcome_codes is not None
            tried = list(answers.codings(options, trusted=trusted))
            coverages: list[float] = []
            while len(coverages) < len(tried) and 1 not in coverages:
                coverages.append(answers.coverage(tried[len(coverages)]))
            best = int(np.argmax(coverages))
            coding, shares = tried[best], answers.shares(tried[best])
            if strengths[name] < 3 and not np.isin(shares, (0, 1)).any():
                continue
            pointed = coding.kind == "names" or (best == 0 and coding.kind == "sides")
            yield Reading(twins, name, strengths[name], coverages[best], pointed, coding)


def choose_outcome(
    table: Table, options: ReadOptions, found: Sequence[Reading]
) -> OutcomeLayout | None:
    """Take the reading with the best header, and then the one whose values name its items."""
    if not found:
        return None

    def merit(reading: Reading) -> tuple[int, bool, bool]:
        return reading.strength, reading.coverage >= 0.9, reading.pointed

    top = max(map(merit, found))
    found = [reading for reading in found if merit(reading) == top]
    twins = one_of(table, list(dict.fromkeys(reading.twins for reading in found)))
    best, *rivals = (reading for reading in found if reading.twins == twins)
    shares = Answers.of(table.sample, twins, best.outcome).shares(best.coding)
    for rival in rivals:
        theirs = Answers.of(table.sample, twins, rival.outcome).shares(rival.coding)
        if not np.array_equal(shares, theirs, equal_nan=True):
            raise table.error(
                f"the outcome could be {quoted(best.outcome)} or {quoted(rival.outcome)}. Choose "
                "with --outcome."
            )
    answers = Answers.of(table, twins, best.outcome)
    coding = answers.settle(options)
    return OutcomeLayout(twins, best.outcome, coding, explained(coding, answers))
