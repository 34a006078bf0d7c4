"""Items as a user brings them to a study: a table, a list of names, or a folder of images."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from preflearn.data.comparisons import Comparisons
from preflearn.data.features import FeatureTable
from preflearn.data.items import ItemTable
from preflearn.errors import PreferenceDataError, warn
from preflearn.files.read_options import ReadOptions
from preflearn.study.images import KINDS, SUFFIXES, Image, read_image
from preflearn.support.arrays import Ints
from preflearn.support.text import counted, listed, quoted

_LIST_SUFFIXES = (".txt", ".list", "")
_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Materials:
    """Items, each with a text and the path of an image, or `None` for either."""

    table: ItemTable
    texts: list[str | None]
    images: list[Path | None]
    notes: tuple[str, ...] = ()

    @classmethod
    def bare(cls, table: ItemTable) -> Self:
        return cls(table, [None] * len(table), [None] * len(table))

    @property
    def columns(self) -> dict[str, bool]:
        """Whether each feature is categorical."""
        if (features := self.table.features) is None:
            return {}
        return dict(zip(features.columns, features.categorical.tolist(), strict=True))

    def image(self, row: int) -> Image | None:
        path = self.images[row]
        return None if path is None else read_image(path, self.table.items[row])

    def check_shown_without_names(self, rows: Ints) -> None:
        if blank := [row for row in rows if not (self.texts[row] or self.images[row])]:
            raise PreferenceDataError(
                f"Without names, judges would see nothing of {listed(self.table.items[blank])}. "
                "Give each item a text or an image."
            )

    def with_columns(self, columns: dict[str, bool]) -> Self:
        """Put the features in the terms of a running study, which has these `columns`."""
        own, size = self.table.features, len(self.table)
        if own is not None and own.origin == "array" and columns:
            if len(own.columns) != len(columns):
                raise PreferenceDataError(
                    f"The study's items have {counted(len(columns), 'feature')}, but the new ones "
                    f"have {len(own.columns)}."
                )
            own = replace(own, columns=tuple(columns))
        own = own or FeatureTable(np.empty((size, 0)), (), ())
        if extra := [name for name in own.columns if name not in columns]:
            warn(f"Left out {listed(extra)} of the new items: the study has no such feature.")
        if lacking := tuple(name for name in columns if name not in own.columns):
            warn(
                f"The new items lack the study's features {listed(lacking)}, so those are missing."
            )
        padded = FeatureTable(
            np.column_stack([own.values, np.full((size, len(lacking)), np.nan)]),
            own.columns + lacking,
            own.levels + (None,) * len(lacking),
            "polars",
        )
        levels = tuple(() if categorical else None for categorical in columns.values())
        features = padded.aligned(tuple(columns), levels, "polars") if columns else None
        return replace(self, table=replace(self.table, features=features))


def gather(items: Any, features: Any = None, options: ReadOptions = _NO_OPTIONS) -> Materials:
    """Take whatever `Study.create` takes as items. `options` are the table reader's."""
    found = _read(items, options)
    if any(not str(item).strip() for item in found.table.items):
        raise PreferenceDataError("An item's name is blank. Name it, or leave it out.")
    if features is None:
        return found
    if found.table.features is not None:
        raise PreferenceDataError("The items have features already, so leave out features=.")
    return replace(found, table=replace(found.table, features=FeatureTable.of(features)))


def _read(items: Any, options: ReadOptions) -> Materials:
    if isinstance(items, Materials):
        return items
    if isinstance(items, ItemTable):
        return Materials.bare(items)
    if isinstance(items, str | os.PathLike):
        path = Path(items).expanduser()
        if path.is_dir():
            return _from_folder(path)
        if path.suffix.lower() in _LIST_SUFFIXES:
            return _from_list_file(path, options)
        return _from_table(path, path.parent, options)
    if hasattr(items, "columns") or hasattr(items, "read") or isinstance(items, Mapping):
        return _from_table(items, Path(), options)
    if not isinstance(items, Iterable):
        raise PreferenceDataError(f"items must be names, a data frame or a path, not {items!r}.")
    entries = list(items)
    if any(isinstance(entry, Mapping) for entry in entries):
        return _from_table(entries, Path(), options)
    return Materials.bare(ItemTable.of(entries))


def _from_folder(folder: Path) -> Materials:
    visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in visible if path.suffix.lower() in SUFFIXES and path.is_file()]
    if not files:
        raise PreferenceDataError(f"The folder {folder} holds no {KINDS} image.")
    if others := sorted(path.name for path in set(visible) - set(files)):
        warn(f"Left out of {folder} what is not a {KINDS} image: {listed(others)}.")
    names = [path.stem for path in files]
    if len({name.casefold() for name in names}) < len(names):
        names = [path.name for path in files]
    return Materials(ItemTable.of(names), [None] * len(files), list(files))


# The readers bring Polars with them, so they are imported only when there is a file to read.
def _from_list_file(path: Path, options: ReadOptions) -> Materials:
    from preflearn.files.formats.source import read_bytes, source_name
    from preflearn.files.formats.text import as_utf8
    from preflearn.files.tables.words import name_key, trimmed

    source, notes = "-" if str(path) == "-" else path, list[str]()
    data = as_utf8(source_name(source), read_bytes(source), options.encoding, notes)
    lines = [trimmed(line.decode()) for line in data.splitlines()]
    if lines and "\t" in lines[0] and path.is_file():
        return _from_table(path, path.parent, options)
    first_line: dict[str, int] = {}
    for number, name in enumerate(lines, 1):
        spelling = name if options.exact_names else name_key(name)
        if name and (earlier := first_line.setdefault(spelling, number)) != number:
            raise PreferenceDataError(
                f"{source_name(source)}, line {number}: {quoted(name)} is listed twice, as line "
                f"{earlier} has {quoted(lines[earlier - 1])}. Remove or rename one."
            )
    return replace(Materials.bare(ItemTable.of(list(filter(None, lines)))), notes=tuple(notes))


def _from_table(source: Any, folder: Path, options: ReadOptions) -> Materials:
    from preflearn.files.item_table import read_items, side_table
    from preflearn.files.tables.features import NAME, is_id
    from preflearn.files.tables.words import ITEM

    table = side_table(source, options.for_side_table())
    [top, *others] = table.columns
    if isinstance(source, Path) and not (
        others or is_id(top) or {*top.words} <= {*ITEM, *NAME, "text"}
    ):
        warn(
            f"Took the first line of {source}, {quoted(top.name)}, as a header. If it is an item, "
            "put a line that says name above it."
        )
    found = read_items(table, options, aside=("text", "image"))
    blank = [None] * len(found.table)
    images = [None if cell is None else folder / cell for cell in found.aside.get("image", blank)]
    return Materials(found.table, list(found.aside.get("text", blank)), images, found.notes)


def read_earlier_votes(
    source: Any, materials: Materials | None, options: ReadOptions = _NO_OPTIONS
) -> Comparisons:
    """Read votes, matching their names to the items' as the readers do."""
    from preflearn.files.comparisons import comparisons_of
    from preflearn.files.item_table import ItemFile

    items = None if materials is None else ItemFile(materials.table, (), {}, "the study's items")
    return comparisons_of(source, replace(options, items=items))
