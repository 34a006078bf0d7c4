"""Read one part, wherever it runs, and report what the other parts need to know of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.items import ItemTable
from preflearn.data.parts import Part
from preflearn.data.rows import Coded
from preflearn.errors import PreferenceDataError
from preflearn.files.cells import Cells
from preflearn.files.formats.batches import read_batches
from preflearn.files.formats.detect import read_table
from preflearn.files.layouts.found import Pairs
from preflearn.files.layouts.long import LongLayout
from preflearn.files.layouts.matrix import MatrixLayout
from preflearn.files.plan import Plan
from preflearn.files.roles import UNKNOWN_JUDGE
from preflearn.files.table import Table
from preflearn.support.arrays import Ints
from preflearn.support.text import listed


@dataclass(frozen=True)
class Template:
    """What the first part settles for all: the columns, and what they mean."""

    source: str
    columns: tuple[str, ...]
    plan: Plan

    def check(self, source: str, columns: list[str]) -> None:
        """Refuse a part with other columns. Their order does not matter."""
        lacks = [name for name in self.columns if name not in columns]
        adds = [name for name in columns if name not in self.columns]
        if lacks or adds:
            faults = [f"lacks {listed(lacks)}"] * bool(lacks) + [f"adds {listed(adds)}"] * bool(
                adds
            )
            raise PreferenceDataError(
                f"{source}: its columns differ from those of {self.source}: it "
                f"{' and '.join(faults)}. Give all parts the same columns, or narrow the pattern."
            )


@dataclass(frozen=True, eq=False)
class Report:
    """A part's names with how often each stands there, its size, and its notes.

    `notes` says of each whether it is a doubt.
    """

    names: list[str]
    counts: Ints
    n_rows: int
    weight: float
    ranked: bool
    notes: Mapping[str, bool]


@dataclass(frozen=True, eq=False)
class ReadPart:
    part: Part | None
    report: Report

    def __sizeof__(self) -> int:
        return 0 if self.part is None else self.part.__sizeof__()


@dataclass(frozen=True, eq=False)
class QuietTable(Table):
    """A table that keeps its doubts, since a warning on a worker would reach nobody."""

    doubts: set[str] = field(default_factory=set)

    @classmethod
    def like(cls, table: Table) -> "QuietTable":
        return cls(*(getattr(table, each.name) for each in fields(table)))

    def note(self, message: str, *, doubtful: bool = False) -> None:
        super().note(message)
        if doubtful:
            self.doubts.add(message)


def read_part(numbered_path: tuple[int, str], template: Template) -> ReadPart:
    """Read a file a batch at a time, keeping only its narrowed rows."""
    (number, path), plan = numbered_path, template.plan
    batches: list[Part] = []
    notes: dict[str, bool] = {}
    for table in _tables(path, plan):
        template.check(table.source, table.names)
        if len(table):
            votes = read_unsorted(table, plan)
            notes |= {note: note in table.doubts for note in table.notes}
            if len(votes):
                batches.append(_as_part(votes, plan, f"{number + 1}.{len(batches) + 1}"))
    if not batches:
        nothing = np.zeros(0, dtype=np.intp)
        return ReadPart(
            None, Report([], nothing, 0, 0.0, False, notes or {"It has no rows.": False})
        )
    whole = Part.joined(number, batches)
    assert whole.items is not None
    rows, size = whole.rows, len(whole.items)
    if plan.options.unranked == "worst" and rows.ranking is not None:
        for batch in batches:
            check_all_ranked(path, len(np.union1d(batch.rows.first, batch.rows.second)), size)
    counts = np.zeros(size, dtype=np.intp)
    for chunk in whole.chunks(size):
        counts += np.bincount(np.concatenate([chunk.first, chunk.second]), minlength=size)
    weight = float(rows.weight.sum(dtype=np.float64))
    names = [str(name) for name in whole.items.tolist()]
    report = Report(names, counts, len(whole), weight, rows.ranking is not None, notes)
    return ReadPart(whole.narrowed(), report)


def read_unsorted(table: Table, plan: Plan) -> Comparisons:
    """As `Plan.read`, but leave the names of pairs to be tidied once for all parts."""
    pairs = plan.layout.read(table)
    if not isinstance(pairs, Pairs):
        return plan.read(table)
    names = Cells.joined([pairs.first, pairs.second, Cells.of(pairs.items)]).compact()
    items, size = ItemTable(np.array(names.texts, dtype=object)), len(pairs.row)
    return plan.votes_of(table, pairs, items, names.codes[:size], names.codes[size : 2 * size])[0]


def check_all_ranked(source: str, n_here: int, n_in_all: int) -> None:
    if 0 < n_here < n_in_all:
        raise PreferenceDataError(
            f"{source}: some of the items are never named in this stretch of rankings, so they "
            "cannot be put last. For --unranked worst, join the parts into one file."
        )


def report_of(read: ReadPart) -> Report:
    return read.report


def renumbered(read: ReadPart, position_of: Mapping[str, int]) -> Part:
    """Point a part into the table of all the items."""
    if read.part is None:
        return Part(0, rows_of(Comparisons([], [])))
    names, rows = read.report.names, read.part.rows
    position = np.fromiter(map(position_of.__getitem__, names), np.intp, len(names))
    position = position.astype(np.min_scalar_type(int(position.max())))
    return replace(read.part, rows=rows.renumbered(position), items=None)


def count_self_comparisons(part: Part) -> int:
    return int(np.count_nonzero(part.rows.first == part.rows.second))


def without_self_comparisons(part: Part) -> Part:
    return replace(part, rows=part.rows.take(part.rows.first != part.rows.second))


def _tables(path: str, plan: Plan) -> Iterator[QuietTable]:
    # In these layouts one answer spans several rows, which a batch's end might part.
    if isinstance(plan.layout, LongLayout | MatrixLayout):
        return iter([QuietTable.like(read_table(path, plan.options))])
    return map(QuietTable.like, read_batches(path, plan.options))


def _as_part(votes: Comparisons, plan: Plan, label: str) -> Part:
    rows = rows_of(votes)
    if plan.roles.judge is not None and rows.judge is None:
        unknown = np.array([UNKNOWN_JUDGE], dtype=object)
        rows = replace(rows, judge=Coded(unknown, np.zeros(len(rows), dtype=np.intp)))
    elif plan.roles.judge is None and rows.judge is not None:
        # These judges are row numbers, which start again in every batch.
        names = np.array([f"{label}:{judge}" for judge in rows.judge.names.tolist()], dtype=object)
        rows = replace(rows, judge=Coded(names, rows.judge.values))
    return Part(0, rows, votes.items).narrowed()
