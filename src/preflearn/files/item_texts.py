"""Items whose texts stand in the file of votes: as their names, or in columns beside those."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from preflearn.data.features import embedded
from preflearn.data.items import ItemTable
from preflearn.files.layouts.schema import Schema
from preflearn.files.tables.features import describe
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import shown
from preflearn.support.arrays import Ints
from preflearn.support.text import counted, listed, quoted
from preflearn.texts.feature import TextFeature


def with_texts(
    table: Table, schema: Schema, items: ItemTable, index: Sequence[Ints], rows: Ints
) -> ItemTable:
    """Embed the items' texts. `index` has, for each side, the item in each of these `rows`."""
    options = schema.options
    columns = [table[name] for name in schema.texts]
    if schema.names_are_texts:
        texts = list(map(str, items.items.tolist()))
    elif len(columns) == len(index) == 2 and schema.layout.row_is_pair:
        texts = _beside(table, _by_side(table, schema, columns), items, index, rows)
    else:
        raise table.error(
            "--text must name the columns of the items, or one beside each of the two, but this "
            f"reads as: {schema.layout.summary}. Or give the texts in a table, with --items."
        )
    if blank := [item for item, text in zip(items.items, texts, strict=True) if not text]:
        table.note(f"There is no text for {listed(blank)}, so it counts as missing.")
    feature = TextFeature.new("text", options.embedder)
    features = embedded(feature, texts, verbose=options.verbose)
    table.note(f"Read {counted(len(items), 'item')} with {describe(features)}.")
    return replace(items, features=features)


def _by_side(table: Table, schema: Schema, columns: list[Column]) -> list[Column]:
    """Put the first item's column first, as the headers say, or else as they were given."""
    items = [table[name] for name in schema.layout.used[:2][:: -1 if schema.swapped else 1]]
    first, second = (set(item.words) for item in items)
    if (first - second) & set(columns[1].words) and (second - first) & set(columns[0].words):
        columns = columns[::-1]
    each = (f"{shown([i.name])} in {shown([c.name])}" for i, c in zip(items, columns, strict=True))
    table.note(f"Took the text of {', and of '.join(each)}.")
    return columns


def _beside(
    table: Table, columns: list[Column], items: ItemTable, index: Sequence[Ints], rows: Ints
) -> list[str]:
    texts = [""] * len(items)
    for column, side in zip(columns, index, strict=True):
        met = np.column_stack([side, column.cells.codes[rows]])
        for at in np.sort(np.unique(met, axis=0, return_index=True)[1]):
            item, text = side[at], column.cells[rows[at]]
            if text and texts[item] not in ("", text):
                raise table.error(
                    f"{quoted(items.items[item])} has another text here than elsewhere, but an "
                    "item has one. To rank the texts themselves, name their columns with --first "
                    "and --second too.",
                    rows[at],
                )
            texts[item] = text or texts[item]
    return texts
