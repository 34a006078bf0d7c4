"""The columns beside the preferences: who judged, how often, in which group, and in what order."""

from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from preflearn.data.names import factorize
from preflearn.data.rows import Coded
from preflearn.files.layouts.layout import Layout
from preflearn.files.layouts.weights import find_weights, read_weights
from preflearn.files.read_options import ReadOptions
from preflearn.files.tables.cells import Cells, merged_names, slips, without_point_zero
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import ID, JUDGE, PROMPT, shown, word_set
from preflearn.support.arrays import Bools, Floats, Ints, unit_weights
from preflearn.support.text import counted, quoted

_NEUTRAL = word_set("neutral is venue site ground")
UNKNOWN_JUDGE = "(unknown)"
_NO_SUBSET = "(blank)"


@dataclass(frozen=True)
class Roles:
    """Column names. `order` marks the ordered rows, or with `neutral` the others."""

    judge: str | None = None
    weight: str | None = None
    survey_weight: str | None = None
    group: str | None = None
    order: str | None = None
    neutral: bool = False
    time: str | None = None
    subset: str | None = None

    @classmethod
    def find(cls, table: Table, options: ReadOptions, layout: Layout) -> "Roles":
        """An option names a column, or is `""` for none."""
        used = set(layout.used)
        free = [column for column in table.columns if column.name not in used]
        judges = (column.name for column in free if heads_judge(column))
        judge = table.named(options.judge, "--judge", next(judges, layout.judge))
        weight, survey_weight = find_weights(table, options, layout, free, judge)
        neutral = [c for c in free if "neutral" in c.words and set(c.words) <= _NEUTRAL]
        orders = [c for c in free if c.words == ("ordered",)] + neutral
        orders = [c for c in orders if np.mean(table.sample[c.name].flags < 0) < 0.5]
        order = orders[0] if orders and options.ordered is None else None
        prompt = _prompt(table) if layout.has_prompts else None
        return cls(
            judge=judge,
            weight=weight,
            survey_weight=survey_weight,
            group=table.named(options.group, "--group", prompt),
            order=order.name if order else None,
            neutral=order in neutral,
            time=table.named(options.time, "--time"),
            subset=table.named(options.by, "--by"),
        )

    @property
    def _columns(self) -> dict[str, str]:
        named = {
            "judges": self.judge,
            "weights": self.weight,
            "survey weights": self.survey_weight,
            "groups": self.group,
            "neutral venues" if self.neutral else "order": self.order,
            "times": self.time,
            "subsets": self.subset,
        }
        return {role: name for role, name in named.items() if name is not None}

    @property
    def summary(self) -> list[str]:
        return [f"{role} in {shown([name])}" for role, name in self._columns.items()]

    @property
    def used(self) -> tuple[str, ...]:
        return tuple(self._columns.values())

    def weights(self, table: Table, rows: Ints) -> Floats:
        return read_weights(table, self.weight, rows) if self.weight else unit_weights(len(rows))

    def survey_weights(self, table: Table, rows: Ints) -> Floats | None:
        return read_weights(table, self.survey_weight, rows) if self.survey_weight else None

    def judges(self, table: Table, rows: Ints, *, by_row: bool = False) -> Coded | None:
        """With `by_row` and no column, each row is a judge, numbered from 1."""
        if self.judge is None:
            return Coded.of(rows + 1, "judge") if by_row else None
        cells = table[self.judge].cells.take(rows)
        if cells.blank.all():
            return None
        if n_blank := int(cells.blank.sum()):
            table.note(
                f"{quoted(self.judge)} is blank for {counted(n_blank, 'answer')}, whose judge is "
                f"called {quoted(UNKNOWN_JUDGE)}."
            )
        for note in slips(cells, "judges"):
            table.note(note)
        return _coded(cells.respelled(lambda text: normalize("NFKC", text) or UNKNOWN_JUDGE))

    def groups(self, table: Table, rows: Ints) -> Coded | None:
        if self.group is None:
            return None
        cells = table[self.group].cells.take(rows)
        if (blank := np.flatnonzero(cells.blank)).size:
            table.note(f"Each row whose {quoted(self.group)} is blank is a group of its own.")
            own = Cells.of(f"({table.source}, {table.line_of(row)})" for row in rows[blank])
            codes = cells.codes.copy()
            codes[blank] = len(cells.texts) + own.codes
            cells = Cells(cells.texts + own.texts, codes)
        cells = without_point_zero(cells.compact())
        names = np.array(cells.texts, dtype=object)  # Too many to sort.
        return Coded(names, cells.codes.astype(np.intp, copy=False))

    def subsets(self, table: Table, rows: Ints, exact: bool) -> Coded | None:
        if self.subset is None:
            return None
        cells = table[self.subset].cells.take(rows)
        if cells.blank.any():
            table.note(f"Rows whose {quoted(self.subset)} is blank form the subset {_NO_SUBSET}.")
        cells, notes = merged_names(cells, exact=exact, noun="subset")
        table.notes.extend(notes)
        return _coded(cells.respelled(lambda text: text or _NO_SUBSET))

    def orders(self, table: Table, rows: Ints, default: bool, given: bool | None) -> Bools:
        if self.order is None:
            return np.full(len(rows), default if given is None else bool(given))
        column = table[self.order]
        table.refuse(column.flags < 0, column, "it must be true or false. Fix the cell.")
        marked: Bools = column.flags[rows] == 1
        return ~marked & default if self.neutral else marked


def heads_judge(column: Column) -> bool:
    return column.is_headed(JUDGE, ID | {"name"})


def _prompt(table: Table) -> str | None:
    """The column that says what each vote was about. An id is cheaper to tell apart than a text."""
    headed = table.sample.headed(PROMPT, ID | {"text", "name"})
    found = [c for c in headed if len(c.cells.texts) > 1 or c.kind == "partition"]
    return min(found, key=lambda column: ID.isdisjoint(column.words)).name if found else None


def _coded(cells: Cells) -> Coded:
    cells = without_point_zero(cells.compact())
    distinct, position = factorize(cells.texts, "a name")
    return Coded(distinct, position[cells.codes])
