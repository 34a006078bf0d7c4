"""A plan says which column means what. It is settled once, and then reads any like table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from preflearn.arrays import Ints
from preflearn.data.comparisons import Comparisons, Rows
from preflearn.data.items import ItemTable
from preflearn.data.names import factorize
from preflearn.data.rank_lists import MOST_PAIRS, RankLists
from preflearn.files import limits
from preflearn.files.cells import Cells, one_spelling, without_point_zero
from preflearn.files.item_table import ItemFile, read_items
from preflearn.files.layouts.choose import find_layout
from preflearn.files.layouts.found import Layout, Pairs, Rankings, shown
from preflearn.files.layouts.pair_columns import PairColumnsLayout
from preflearn.files.read_options import ReadOptions
from preflearn.files.roles import Roles
from preflearn.files.table import Table
from preflearn.text import counted, listed


@dataclass(frozen=True)
class Plan:
    """The layout, the other columns that matter, and the options. It can be pickled."""

    layout: Layout
    roles: Roles
    options: ReadOptions

    @classmethod
    def settle(cls, table: Table, options: ReadOptions) -> "Plan":
        layout = find_layout(table, options)
        first = None if options.first is None else table.column(options.first, "--first").name
        if first is not None and first == layout.used[1]:
            layout = _Swapped(layout)
        return cls(layout, Roles.find(table, options, layout), replace(options, items=None))

    def read(self, table: Table, items: object = None) -> Comparisons:
        """Read a table. `items` is an `ItemFile`, or anything that `read_items` takes."""
        found = self.layout.read(table)
        sides = [found.first, found.second] if isinstance(found, Pairs) else [found.item]
        names = self._names(table, [*sides, Cells.of(found.items)])
        if items is not None and not isinstance(items, ItemFile):
            items = read_items(items, self.options, voted=names.texts)
        item_table, index = self._index(table, names, found, items)
        if isinstance(found, Pairs):
            votes, read = self._pairs(table, found, item_table, index)
        else:
            votes, read = self._rankings(table, found, item_table, index)
        if not len(votes):
            raise table.error(" ".join(["no comparisons are left to read.", *table.notes]))
        ties = votes.weight[votes.outcome == 0.5].sum() / max(votes.weight.sum(), 1e-300)
        parts = [self.layout.summary, *self.roles.summary]
        parts += [f"{ties:.0%} ties" if ties >= 0.005 else "under 1% ties"] if ties else []
        summary = f"Read {read}: {'; '.join(parts)}."
        used = {*self.layout.used, *getattr(self.layout, "keys", ()), *self.roles.used}
        if unused := [c.name for c in table.columns if c.header and c.name not in used]:
            summary += f" Not used: {shown(unused)}."
        votes.notes = (summary, *table.notes, *(() if items is None else items.notes))
        return votes

    def _names(self, table: Table, parts: Sequence[Cells]) -> Cells:
        """Put all the names end to end, each in one spelling."""
        names = Cells.joined(parts).compact()
        limits.check_limit(table.source, len(names.texts), limits.MOST_ITEMS, "items")
        if self.options.exact_names:
            return without_point_zero(names)
        names, merged = one_spelling(names)
        if merged:
            more = f", and likewise for {len(merged) - 1:,} more" if len(merged) > 1 else ""
            table.note(
                f"Names that differ only in case, spacing or Unicode form are one item: "
                f"{listed(merged[0])}{more}. --exact-names keeps them apart."
            )
        return names

    def _index(
        self, table: Table, names: Cells, found: Pairs | Rankings, items: ItemFile | None
    ) -> tuple[ItemTable, Ints]:
        if items is None:
            distinct, position = factorize(names.texts, "an item")
            return ItemTable(distinct.astype(object)), position[names.codes]
        index = items.locate(names.texts, self.options.exact_names)[names.codes]
        if (lacking := np.flatnonzero(index < 0)).size:
            rows = np.tile(found.row, 2) if isinstance(found, Pairs) else found.row[found.ranking]
            used = lacking[lacking < len(rows)]
            at = used[rows[used].argmin()] if len(used) else lacking[0]
            raise table.error(items.lacks(names[at]), rows[at] if len(used) else None)
        return items.table, index

    def _pairs(
        self, table: Table, pairs: Pairs, items: ItemTable, index: Ints
    ) -> tuple[Comparisons, str]:
        size, row = len(pairs.row), pairs.row
        weight = self.roles.weights(table, row) * (1.0 if pairs.count is None else pairs.count)
        by_row = isinstance(self.layout, PairColumnsLayout)
        judges, judge = self.roles.judges(table, row, by_row=by_row)
        groups, group = self.roles.groups(table, row)
        ordered = self.roles.orders(table, row, pairs.ordered, self.options.ordered)
        first, second = index[:size], index[size : 2 * size]
        rows = Rows(first, second, pairs.outcome, weight, ordered, judge, group)
        if (same := first == second).any():
            why = "in which an item meets itself"
            table.note_left_out(np.unique(row[same]), "row", why, doubtful=True)
            rows = rows.take(~same)
        votes = Comparisons._build(items, rows, judges, groups)
        return votes, counted(round(float(rows.weight.sum()), 6), "vote")

    def _rankings(
        self, table: Table, found: Rankings, items: ItemTable, index: Ints
    ) -> tuple[Comparisons, str]:
        lists = RankLists(found.ranking, index[: len(found.ranking)], found.place, len(found.row))
        with table.naming_lines(found.row):
            lists._refuse_repeats(items.items)
        lists = _with_unranked(table, lists, np.unique(index), self.options.unranked)
        sizes = np.bincount(lists.ranking, minlength=lists.n_rankings)
        table.note_left_out(found.row[sizes == 0], "unanswered row", "with no ranking")
        table.note_left_out(found.row[sizes == 1], "ranking", "of one item only")
        kept = sizes > 1
        entries, row = kept[lists.ranking], found.row[kept]
        ranking = (np.cumsum(kept) - 1)[lists.ranking[entries]]
        lists = RankLists(ranking, lists.item[entries], lists.place[entries], len(row))
        weight = self.roles.weights(table, row)
        judge, group = self.roles.judges(table, row), self.roles.groups(table, row)
        votes = Comparisons._from_rank_lists(items, lists, weight, judge, group)
        return votes, counted(round(float(weight.sum()), 6), "ranking")


@dataclass(frozen=True)
class _Swapped:
    """A layout whose second item column is the one that --first names."""

    layout: Layout

    @property
    def used(self) -> tuple[str, ...]:
        return self.layout.used

    @property
    def summary(self) -> str:
        return f"{self.layout.summary}, with {shown(self.used[1:2])} put first"

    def read(self, table: Table) -> Pairs:
        pairs = self.layout.read(table)
        assert isinstance(pairs, Pairs)
        return replace(pairs, first=pairs.second, second=pairs.first, outcome=1 - pairs.outcome)


def _with_unranked(table: Table, lists: RankLists, every: Ints, unranked: str | None) -> RankLists:
    """Put the items that a ranking leaves out at its foot, if the user says that they are worst."""
    sizes = np.bincount(lists.ranking, minlength=lists.n_rankings)
    partial = np.flatnonzero((sizes > 0) & (sizes < len(every)))
    if len(partial) and unranked is None:
        table.note(
            "Some rankings leave items unranked, which counts as unknown. If those are worse than "
            "the ranked ones, give --unranked worst."
        )
    if not len(partial) or unranked != "worst":
        return lists
    n_pairs = len(partial) * len(every) * (len(every) - 1) // 2
    limits.check_limit(table.source, n_pairs, MOST_PAIRS, "pairs once unranked items are worst")
    absent = np.zeros((lists.n_rankings, len(every)), dtype=bool)
    absent[partial] = True
    absent[lists.ranking, np.searchsorted(every, lists.item)] = False
    ranking, item = np.nonzero(absent)
    return RankLists(
        np.append(lists.ranking, ranking),
        np.append(lists.item, every[item]),
        np.append(lists.place, np.full(len(item), np.inf)),
        lists.n_rankings,
    )
