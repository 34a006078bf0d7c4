"""Single preferences among labels, each of which belongs to a row of another table."""

import numpy as np

from preflearn.data.label_preferences import LabelPreferences
from preflearn.data.names import factorize
from preflearn.data.rank_lists import RankLists
from preflearn.files.layouts.labels.columns import spelled_labels
from preflearn.files.layouts.layout import Pairs, Rankings
from preflearn.files.layouts.roles import Roles
from preflearn.files.read_options import ReadOptions
from preflearn.files.tables import limits
from preflearn.files.tables.cells import Cells
from preflearn.files.tables.table import Table
from preflearn.support.arrays import Ints


def as_pairs(table: Table, found: Pairs | Rankings) -> Pairs:
    if isinstance(found, Pairs):
        return found
    lists = RankLists(found.ranking, found.item.codes, found.place, len(found.row))
    with table.naming_lines(found.row):
        better, worse, outcome, ranking = lists.pairs(np.array(found.item.texts, dtype=object))
    texts = found.item.texts
    return Pairs(Cells(texts, better), Cells(texts, worse), outcome, found.row[ranking], False)


def preferences_of(
    table: Table, pairs: Pairs, row: Ints, n_rows: int, roles: Roles, options: ReadOptions
) -> LabelPreferences:
    names = spelled_labels(table, Cells.joined([pairs.first, pairs.second]), options)
    limits.check_limit(table.source, len(names.texts), limits.MOST_LABELS, "labels")
    first, second = np.array(names.texts, dtype=object)[names.codes].reshape(2, -1)
    same, tied = first == second, pairs.outcome == 0.5
    table.note_left_out(pairs.row[same], "row", "in which a label meets itself", doubtful=True)
    table.note_left_out(pairs.row[tied & ~same], "tie", "as stating no preference")
    weight = roles.weights(table, pairs.row) * (1.0 if pairs.count is None else pairs.count)
    weights = np.append(weight * pairs.outcome, weight * (1 - pairs.outcome))
    kept = (weights > 0) & np.tile(~same & ~tied, 2)
    if not kept.any():
        raise table.error("no preferences are left to read.")
    return LabelPreferences.from_pairs(
        np.tile(row[pairs.row], 2)[kept],
        np.append(first, second)[kept],
        np.append(second, first)[kept],
        n_rows=n_rows,
        labels=factorize(names.texts, "a label")[0],
        weight=weights[kept],
    )
