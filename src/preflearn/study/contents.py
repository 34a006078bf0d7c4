"""The items and votes in a study file, in the library's terms. An item's id is its position."""

import json
import math
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Self

import numpy as np

from preflearn.data.comparisons import Comparisons, assemble, rows_of
from preflearn.data.features import FeatureTable
from preflearn.data.items import ItemTable
from preflearn.data.names import as_names, locate, nearest_match
from preflearn.data.rows import Coded, Rows
from preflearn.errors import PreferenceDataError
from preflearn.study import records
from preflearn.study.images import Image
from preflearn.study.materials import Materials
from preflearn.support.arrays import Ints
from preflearn.support.text import counted, quoted

OUTCOMES = {"left": 1.0, "right": 0.0, "tie": 0.5}
#: The judge of imported votes that name none.
IMPORTED = "(imported)"


@dataclass(frozen=True)
class Revision:
    """Tells two states of a study apart, if a model would."""

    n_items: int
    retired: tuple[int, ...]
    last_answer: int
    n_undone: int

    @classmethod
    def read(cls, db: Connection) -> Self:
        (n_items,) = db.execute("SELECT count(*) FROM items").fetchone()
        retired = db.execute("SELECT id FROM items WHERE retired_at IS NOT NULL ORDER BY id")
        answers = db.execute("SELECT coalesce(max(id), 0), count(undone_at) FROM answers")
        return cls(n_items, tuple(item for (item,) in retired), *answers.fetchone())

    @property
    def active(self) -> Ints:
        return np.delete(np.arange(self.n_items), list(self.retired))

    def has_items_of(self, other: "Revision") -> bool:
        return (self.n_items, self.retired) == (other.n_items, other.retired)


@dataclass(frozen=True)
class Card:
    """What a judge is shown of an item."""

    position: int
    key: str | int
    name: str | None
    text: str | None
    has_image: bool


def read_card(db: Connection, position: int, show_name: bool = True) -> Card:
    key, name, text, has_image = db.execute(
        """SELECT key, name, text, EXISTS (SELECT 1 FROM images WHERE item = id)
        FROM items WHERE id = ?""",
        (position,),
    ).fetchone()
    name = str(key) if name is None else name
    return Card(position, key, name if show_name and name != text else None, text, bool(has_image))


def read_stored_image(db: Connection, position: int) -> Image | None:
    found = db.execute("SELECT media_type, data FROM images WHERE item = ?", (position,)).fetchone()
    return None if found is None else Image(*found)


def read_table(db: Connection, columns: dict[str, bool] | None = None) -> ItemTable:
    """Give the items, with the features in `columns`."""
    rows = db.execute("SELECT key, name, features FROM items ORDER BY id").fetchall()
    keys = as_names([key for key, _, _ in rows], "items")
    names = None
    if any(name is not None for _, name, _ in rows):
        names = as_names([key if name is None else name for key, name, _ in rows], "names")
    records = [json.loads(features or "{}") for _, _, features in rows] if columns else []
    return ItemTable(keys, names, _feature_table(records, columns) if columns else None)


def add_items(db: Connection, materials: Materials, rows: Ints) -> None:
    """Store these rows of `materials`, after the items that are there."""
    table = materials.table
    (start,) = db.execute("SELECT count(*) FROM items").fetchone()
    keys, names = table.items.tolist(), table.shown_names.tolist()
    for position, row in enumerate(rows.tolist(), start):
        name = None if names[row] == keys[row] else str(names[row])
        features = None if table.features is None else json.dumps(_record(table.features, row))
        db.execute(
            "INSERT INTO items (id, key, name, text, features) VALUES (?, ?, ?, ?, ?)",
            (position, keys[row], name, materials.texts[row], features),
        )
        if (image := materials.image(row)) is not None:
            db.execute(
                "INSERT INTO images VALUES (?, ?, ?)", (position, image.media_type, image.data)
            )


def set_retired(db: Connection, positions: list[int], retired: bool) -> None:
    when = "coalesce(retired_at, :now)" if retired else "NULL"
    rows = [{"now": records.now(), "id": position} for position in positions]
    db.executemany(f"UPDATE items SET retired_at = {when} WHERE id = :id", rows)


def import_votes(db: Connection, votes: Comparisons, table: ItemTable) -> None:
    position = locate(votes.items, table.items)
    for index in np.union1d(votes.first_index, votes.second_index):
        if position[index] < 0:
            name = votes.items[index]
            raise PreferenceDataError(
                f"The earlier votes name {quoted(name)}, which is not among the items."
                f"{nearest_match(name, table.items)}"
            )
    columns = (
        *(position[votes.first_index], position[votes.second_index]),
        *(votes.outcome, votes.weight, votes.ordered),
        *(votes.judge, votes.group, rows_of(votes).ranking),
    )
    lists: list[Any] = [[None] * len(votes) if c is None else c.tolist() for c in columns]
    db.executemany(
        "INSERT INTO imported VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", zip(*lists, strict=True)
    )


def read_votes(db: Connection, columns: dict[str, bool]) -> Comparisons:
    """Give the imported votes, and then the standing answers but for the skips, oldest first."""
    answers = records.answered(db)
    rows = db.execute(
        """SELECT first_item, second_item, outcome, weight, ordered, coalesce(judge, ?), "group",
        ranking FROM imported ORDER BY id""",
        (IMPORTED,),
    ).fetchall()
    n_imported = len(rows)
    rows += [
        (entry.left, entry.right, OUTCOMES[entry.answer], 1.0, True, entry.judge, None, None)
        for entry in answers
        if entry.answer in OUTCOMES
    ]
    n_skips = n_imported + len(answers) - len(rows)
    notes = (f"Left out {counted(n_skips, 'skipped question')}.",) if n_skips else ()
    fields: list[Any] = list(zip(*rows, strict=True)) or [()] * 8
    first, second, outcome, weight, ordered, judge, group, ranking = fields
    rankings = _each_alone(ranking)
    built = Rows(
        np.array(first, dtype=np.intp),
        np.array(second, dtype=np.intp),
        np.array(outcome, dtype=np.float64),
        np.array(weight, dtype=np.float64),
        np.array(ordered, dtype=bool),
        Coded.of(judge, "judge") if rows else None,
        _each_alone(group),
        rankings.values if rankings else None,
    )
    return assemble(read_table(db, columns), built, notes)


def _each_alone(labels: tuple[Any, ...]) -> Coded | None:
    """Code the labels of dependent rows. A row without one is independent, so gets its own."""
    if all(label is None for label in labels):
        return None
    filled = [f"(vote {row + 1})" if label is None else label for row, label in enumerate(labels)]
    return Coded.of(filled, "group")


def _record(features: FeatureTable, row: int) -> dict[str, float | str]:
    cells = zip(features.columns, features.levels, features.values[row].tolist(), strict=True)
    return {
        column: value if levels is None else levels[int(value)]
        for column, levels, value in cells
        if not math.isnan(value)
    }


def _feature_table(records: list[dict[str, Any]], columns: dict[str, bool]) -> FeatureTable:
    values, levels = np.empty((len(records), len(columns))), []
    for index, (column, categorical) in enumerate(columns.items()):
        cells = [record.get(column) for record in records]
        found = tuple(sorted(set(cells) - {None})) if categorical else None  # type: ignore[type-var]
        if found is not None:
            code_of = {level: code for code, level in enumerate(found)}
            cells = [code_of.get(cell) for cell in cells]
        values[:, index] = [math.nan if cell is None else cell for cell in cells]
        levels.append(found)
    unnamed = list(columns) == [f"x{index}" for index in range(len(columns))]
    return FeatureTable(values, tuple(columns), tuple(levels), "array" if unnamed else "polars")  # type: ignore[arg-type]
