"""How far a study has come."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from preflearn.study.records import Entry
from preflearn.support.text import counted, printable
from preflearn.support.text_table import TextTable


@dataclass(frozen=True)
class Tally:
    """How often one judge gave each answer."""

    judge: str
    left: int = 0
    right: int = 0
    tie: int = 0
    skip: int = 0

    @property
    def n_votes(self) -> int:
        return self.left + self.right + self.tie


@dataclass(frozen=True)
class Status:
    """A study's counts, and how settled its result is. It prints as a short report.

    Attributes
    ----------
    goal : "ranking" or "best"
    n_items, n_retired : int
        The items that are being asked about, and those that no longer are.
    n_votes : int
        The rows of `Study.comparisons()`: answers other than skips, and imported votes.
    n_imported, n_skips : int
    judges : tuple
        For each judge who has answered: `judge`, and the counts `left`, `right`, `tie`, `skip`.
    settled, confidence, sentence
        As `assess` gives them, for the items that are not retired.
    """

    goal: str
    n_items: int
    n_retired: int
    n_votes: int
    n_imported: int
    n_skips: int
    judges: tuple[Tally, ...]
    settled: bool
    confidence: float
    sentence: str

    def __str__(self) -> str:
        lines = [self.counts(), printable(self.sentence)]
        if self.judges:
            fields = ("judge", "left", "right", "tie", "skip")
            columns = {name: [str(getattr(row, name)) for row in self.judges] for name in fields}
            lines += ["", str(TextTable(columns, left=("judge",)))]
        return "\n".join(lines)

    def counts(self) -> str:
        retired = f" (and {self.n_retired:,} retired)" if self.n_retired else ""
        imported = f" ({self.n_imported:,} imported)" if self.n_imported else ""
        return (
            f"{counted(self.n_items, 'item')}{retired}, {counted(self.n_votes, 'vote')}{imported}, "
            f"{counted(self.n_skips, 'skip')}, {counted(len(self.judges), 'judge')}."
        )


def tally(entries: Iterable[Entry]) -> tuple[Tally, ...]:
    """Count each judge's answers. The judges stand in the order of their first answers."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in entries:
        counts[entry.judge][str(entry.answer)] += 1
    return tuple(Tally(judge, **answers) for judge, answers in counts.items())
