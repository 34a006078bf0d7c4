"""A plan says which column means what. It is settled once, and then reads any like table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from preflearn.data.comparisons import Comparisons, assemble, pairs_of_rankings
from preflearn.data.items import ItemTable
from preflearn.data.names import factorize
from preflearn.data.rank_lists import MOST_PAIRS, RankLists
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.files import limits
from preflearn.files.cells import Cells, item_names
from preflearn.files.item_table import ItemFile, read_items
from preflearn.files.layouts.choose import find_layout
from preflearn.files.layouts.found import Layout, Pairs, Rankings, shown
from preflearn.files.layouts.pair_columns import PairColumnsLayout
from preflearn.files.layouts.sides import is_put_first
from preflearn.files.read_options import ReadOptions
from preflearn.files.roles import Roles
from preflearn.files.table import Table
from preflearn.support.arrays import Ints
from preflearn.support.text import counted


@dataclass(frozen=True)
class Plan:
    """The layout, the other columns that matter, and the options. It can be pickled."""

    layout: Layout
    roles: Roles
    options: ReadOptions

    @classmethod
    def settle(cls, table: Table, options: ReadOptions) -> "Plan":
        layout = find_layout(table, options)
        roles = Roles.find(table, options, layout)
        if options.first is not None and is_put_first(table, options, layout.used[1]):
            layout = _Swapped(layout)
        return cls(layout, roles, replace(options, items=None))

    def read(self, table: Table, items: object = None) -> Comparisons:
        """Read a table. `items` is an `ItemFile`, or anything that `read_items` takes."""
        found = self.layout.read(table)
        sides = [found.first, found.second] if isinstance(found, Pairs) else [found.item]
        parts = [*(side.compact() for side in sides), Cells.of(found.items)]
        names = self._names(table, parts)
        if items is not None and not isinstance(items, ItemFile):
            items = read_items(items, self.options, voted=names.texts)
        if items is None:
            distinct, position = factorize(names.texts, "an item")
            item_table = ItemTable(distinct)
        else:
            item_table, position = items.table, items.locate(names.texts, self.options.exact_names)
        starts = np.cumsum([0, *(len(part.texts) for part in parts[:-1])])
        position = position[names.codes]
        index = [position[at:][part.codes] for at, part in zip(starts, parts, strict=True)]
        if items is not None and (position < 0).any():
            raise _unlisted(table, found, parts, index, items)
        if isinstance(found, Pairs):
            votes, read = self.votes_of(table, found, item_table, index[0], index[1])
        else:
            votes, read = self._rankings(table, found, item_table, index[0], np.unique(position))
        if not len(votes):
            raise table.error(" ".join(["no comparisons are left to read.", *table.notes]))
        summary = self._summary(table, votes, read)
        votes.notes = (summary, *table.notes, *(() if items is None else items.notes))
        return votes

    def _summary(self, table: Table, votes: Comparisons, read: str) -> str:
        parts = [self.layout.summary, *self.roles.summary]
        if tied := np.einsum("i,i", votes.weight, votes.outcome == 0.5):
            share = tied / votes.weight.sum()
            parts.append(f"{share:.0%} ties" if share >= 0.005 else "under 1% ties")
        used = {*self.layout.used, *getattr(self.layout, "keys", ()), *self.roles.used}
        unused = [c.name for c in table.columns if c.header and c.name not in used]
        return f"Read {read}: {'; '.join(parts)}." + (
            f" Not used: {shown(unused)}." if unused else ""
        )

    def _names(self, table: Table, parts: Sequence[Cells]) -> Cells:
        """Put the parts' distinct texts end to end, each name in one spelling."""
        names = Cells.of(chain.from_iterable(part.texts for part in parts))
        limits.check_limit(table.source, len(names.texts), limits.MOST_ITEMS, "items")
        uses = np.concatenate([part.counts for part in parts])
        names, notes = item_names(names, uses, exact=self.options.exact_names)
        for note in notes:
            table.note(note)
        return names

    def votes_of(
        self, table: Table, pairs: Pairs, items: ItemTable, first: Ints, second: Ints
    ) -> tuple[Comparisons, str]:
        """Join pairs, whose sides point into `items`, to their roles. Also say how many."""
        row = pairs.row
        weight = self.roles.weights(table, row)
        if pairs.count is not None:
            weight = weight * pairs.count
        by_row = isinstance(self.layout, PairColumnsLayout)
        judge = self.roles.judges(table, row, by_row=by_row)
        group = self.roles.groups(table, row)
        ordered = self.roles.orders(table, row, pairs.ordered, self.options.ordered)
        rows = Rows(first, second, pairs.outcome, weight, ordered, judge, group)
        if (same := first == second).any():
            why = "in which an item meets itself"
            table.note_left_out(np.unique(row[same]), "row", why, doubtful=True)
            rows = rows.take(~same)
        votes = assemble(items, rows)
        return votes, counted(round(float(rows.weight.sum()), 6), "vote")

    def _rankings(
        self, table: Table, found: Rankings, items: ItemTable, index: Ints, every: Ints
    ) -> tuple[Comparisons, str]:
        lists = RankLists(found.ranking, index, found.place, len(found.row))
        with table.naming_lines(found.row):
            lists.refuse_repeats(items.items)
        lists = _with_unranked(table, lists, every, self.options.unranked)
        sizes = np.bincount(lists.ranking, minlength=lists.n_rankings)
        table.note_left_out(found.row[sizes == 0], "unanswered row", "with no ranking")
        table.note_left_out(found.row[sizes == 1], "ranking", "of one item only")
        kept = sizes > 1
        entries, row = kept[lists.ranking], found.row[kept]
        ranking = (np.cumsum(kept) - 1)[lists.ranking[entries]]
        lists = RankLists(ranking, lists.item[entries], lists.place[entries], len(row))
        weight = self.roles.weights(table, row)
        judge, group = self.roles.judges(table, row), self.roles.groups(table, row)
        votes = assemble(items, pairs_of_rankings(lists, items.items, weight, judge, group))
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


def _unlisted(
    table: Table, found: Pairs | Rankings, parts: list[Cells], index: list[Ints], items: ItemFile
) -> PreferenceDataError:
    """The error for the first name that the item table lacks."""
    rows = found.row if isinstance(found, Pairs) else found.row[found.ranking]
    lacking = [
        (rows[at], part[at])
        for part, position in zip(parts[:-1], index, strict=False)
        for at in np.flatnonzero(position < 0)[:1]
    ]
    row, name = min(lacking) if lacking else (None, parts[-1][index[-1].argmin()])
    return table.error(items.lacks(name), row)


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
