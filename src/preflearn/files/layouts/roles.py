"""The columns beside the preferences: who judged, how often, in which group, and in what order."""

from dataclasses import dataclass

import numpy as np

from preflearn.data.names import factorize
from preflearn.data.rows import Coded
from preflearn.files.layouts.layout import Layout
from preflearn.files.read_options import ReadOptions
from preflearn.files.tables.cells import Cells, slips, without_point_zero
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import ID, JUDGE, WEIGHT, shown, word_set
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.text import counted, listed, quoted

_BESIDE_WEIGHT = word_set("num number of sample vote")
_NEUTRAL = word_set("neutral is venue site ground")
UNKNOWN_JUDGE = "(unknown)"
_NO_SUBSET = "(blank)"


@dataclass(frozen=True)
class Roles:
    """Column names. `order` marks the ordered rows, or with `neutral` the others."""

    judge: str | None = None
    weight: str | None = None
    group: str | None = None
    order: str | None = None
    neutral: bool = False
    time: str | None = None
    subset: str | None = None

    @classmethod
    def find(cls, table: Table, options: ReadOptions, layout: Layout) -> "Roles":
        """An option names a column, or is `""` for none. A group is never guessed."""
        used = set(layout.used)
        free = [column for column in table.columns if column.name not in used]
        judges = [c for c in free if c.is_headed(JUDGE, ID | {"name"})]
        weights = [
            column
            for column in free
            if column.is_headed(layout.weight_words, WEIGHT | _BESIDE_WEIGHT)
            and not table.sample[column.name].numeric_share < 0.5
            and (column.kind != "partition" or "weight" in column.words)  # A folder n=100 is none.
        ]
        if options.weight is None and len(weights) > 1:
            raise table.error(
                f"the weight could be in {listed(column.name for column in weights)}. Choose with "
                '--weight, or give --weight "" for none.'
            )
        neutral = [c for c in free if "neutral" in c.words and set(c.words) <= _NEUTRAL]
        orders = [c for c in free if c.words == ("ordered",)] + neutral
        orders = [c for c in orders if np.mean(table.sample[c.name].flags < 0) < 0.5]
        order = orders[0] if orders and options.ordered is None else None
        return cls(
            _chosen(table, options.judge, "--judge", judges),
            _chosen(table, options.weight, "--weight", weights),
            _chosen(table, options.group, "--group", []),
            order.name if order else None,
            order in neutral,
            _chosen(table, options.time, "--time", []),
            _chosen(table, options.by, "--by", []),
        )

    @property
    def summary(self) -> list[str]:
        named = {"judges": self.judge, "weights": self.weight, "groups": self.group}
        named["neutral venues" if self.neutral else "order"] = self.order
        named["times"], named["subsets"] = self.time, self.subset
        return [f"{role} in {shown([name])}" for role, name in named.items() if name is not None]

    @property
    def used(self) -> tuple[str, ...]:
        names = self.judge, self.weight, self.group, self.order, self.time, self.subset
        return tuple(filter(None, names))

    def weights(self, table: Table, rows: Ints) -> Floats:
        if self.weight is None:
            return np.ones(len(rows))
        column = table[self.weight]
        is_count = {"weight", "weights"}.isdisjoint(column.words)
        weights = (table.parse_counts if is_count else table.parse)(column)[0][rows]
        bad = np.zeros(len(table), dtype=bool)
        bad[rows] = ~((weights >= 0) & (weights < 1e100))
        table.refuse(bad, column, "a weight must be a number of at least 0. Fix the cell.")
        return weights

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
        for note in slips(cells.texts, "judges"):
            table.note(note)
        return _coded(cells.respelled(lambda text: text or UNKNOWN_JUDGE))

    def groups(self, table: Table, rows: Ints) -> Coded | None:
        if self.group is None:
            return None
        cells = table[self.group].cells.take(rows)
        if cells.blank.any():
            table.note(f"Each row whose {quoted(self.group)} is blank is a group of its own.")
            texts = zip(cells.tolist(), rows.tolist(), strict=True)
            cells = Cells.of(text or f"({table.source}, {table.where(row)})" for text, row in texts)
        return _coded(cells)

    def subsets(self, table: Table, rows: Ints) -> Coded | None:
        if self.subset is None:
            return None
        cells = table[self.subset].cells.take(rows)
        if cells.blank.any():
            table.note(f"Rows whose {quoted(self.subset)} is blank form the subset {_NO_SUBSET}.")
        for note in slips(cells.compact().texts, "subsets"):
            table.note(note)
        return _coded(cells.respelled(lambda text: text or _NO_SUBSET))

    def orders(self, table: Table, rows: Ints, default: bool, given: bool | None) -> Bools:
        if self.order is None:
            return np.full(len(rows), default if given is None else bool(given))
        column = table[self.order]
        table.refuse(column.flags < 0, column, "it must be true or false. Fix the cell.")
        marked: Bools = column.flags[rows] == 1
        return ~marked & default if self.neutral else marked


def _chosen(table: Table, given: str | None, flag: str, found: list[Column]) -> str | None:
    if given is None:
        return found[0].name if found else None
    return table.column(given, flag).name if given else None


def _coded(cells: Cells) -> Coded:
    cells = without_point_zero(cells.compact())
    distinct, position = factorize(cells.texts, "a name")
    return Coded(distinct, position[cells.codes])
