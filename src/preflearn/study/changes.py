"""Putting items into a study: at its start, later, and in place of earlier versions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from preflearn.data.features import embedded
from preflearn.data.items import ItemTable
from preflearn.data.names import as_names, locate
from preflearn.errors import PreferenceDataError, warn
from preflearn.files.tables.words import name_key
from preflearn.study import contents
from preflearn.study.contents import Revision, StoredItem
from preflearn.study.materials import Content, Materials, with_file
from preflearn.study.media import LONG_SIDE, MediaFile
from preflearn.study.media_store import add_parts, read_parts
from preflearn.study.settings import Settings
from preflearn.study.store import Store
from preflearn.support.text import counted, listed, quoted
from preflearn.texts.feature import ROUNDING, TextFeature


class Files:
    """The files that some items bring. Each is checked and hashed once."""

    def __init__(self) -> None:
        self._files: dict[Path, MediaFile] = {}

    def stored(self, content: Content[Path], item: object) -> Content[str]:
        """Give the content with digests for its paths."""
        paths = [*content.files, *filter(None, [content.block_file])]
        self._files |= {p: MediaFile.of(p, item) for p in paths if p not in self._files}
        digests: dict[str, Any] = {
            "files": tuple(self._files[path].digest for path in content.files),
            "block_file": content.block_file and self._files[content.block_file].digest,
        }
        return Content(**vars(content) | digests)

    def store(self, writing: Callable[[], AbstractContextManager[Connection]], scale: bool) -> None:
        """Each file has its own transaction, so that a live study takes answers in between."""
        scaled = []
        for file in self._files.values():
            with writing() as db:
                if read_parts(db, file.digest):
                    continue
            parts = file.parts(scale=scale)
            with writing() as db:
                add_parts(db, file.digest, parts)
            scaled += [file.path.name] * parts[0].scaled
        if scaled:
            warn(
                f"Scaled {counted(len(scaled), 'large picture')} down to about {LONG_SIDE:,} "
                f"pixels: {listed(scaled)}. A study made with --no-scale-images keeps them whole."
            )


def stored_items(
    materials: Materials, files: Files, systems: Sequence[str | None] = ()
) -> list[StoredItem]:
    """Give the rows to store. A system keeps its first spelling, in `systems` or here."""
    table, items = materials.table, []
    spelling = {name_key(system): system for system in filter(None, systems)}
    keys, names = table.items.tolist(), table.shown_names.tolist()
    for row, (key, name, content) in enumerate(zip(keys, names, materials.contents, strict=True)):
        if (system := content.system) is not None:
            content = replace(content, system=spelling.setdefault(name_key(system), system))
        own_name = None if name == key else str(name)
        items.append(StoredItem(key, own_name, _features(table, row), files.stored(content, key)))
    return items


def check_fit_to_ask(items: Sequence[StoredItem], settings: Settings) -> None:
    if settings.within is not None and (loose := [i.key for i in items if not i.content.block]):
        raise PreferenceDataError(
            f"The study pairs items within {quoted(settings.within)}, so {listed(loose)} must come "
            "from a table with that column."
        )
    if not settings.show_names and (blank := [i.key for i in items if i.content.is_blank]):
        raise PreferenceDataError(
            f"Without names, judges would see nothing of {listed(blank)}. Give each item a text "
            "or a file, in a column called text, image, audio, video or pdf."
        )


def check_pairs(db: Connection, changed: Sequence[int], refusal: str) -> None:
    """Refuse a study with no pair to ask about, and point out `changed` items that are in none."""
    blocks, active = contents.read_column(db, "block"), Revision.read(db).active.tolist()
    sizes = Counter(blocks[item] for item in active)
    if max(sizes.values(), default=0) < 2:
        raise PreferenceDataError(refusal)
    touched = {blocks[item] for item in changed}
    if alone := [item for item in active if sizes[blocks[item]] == 1 and blocks[item] in touched]:
        keys = [contents.read_key(db, item) for item in alone]
        warn(f"Nothing can be paired with {listed(keys)}, so judges will not be asked about it.")


@dataclass(frozen=True)
class Addition:
    """What adding some items comes to. The lists hold positions in the study."""

    rows: dict[int, StoredItem]
    new: list[int]
    back: list[int]
    unchanged: list[int]

    @classmethod
    def of(cls, db: Connection, items: list[StoredItem], typed: bool) -> Self:
        table, retired = contents.read_table(db), set(Revision.read(db).retired)
        addition, differing = cls({}, [], [], []), []
        for item, position in zip(items, _positions(db, table, items), strict=True):
            if position < 0:
                addition.new.append(len(table) + len(addition.new))
                addition.rows[addition.new[-1]] = item
                continue
            (addition.back if position in retired else addition.unchanged).append(position)
            old = contents.read_item(db, position)
            if (corrected := _corrected(old, item)) != old:
                addition.rows[position] = corrected
                differing += [old.key] * (position not in retired)
        if differing:
            raise PreferenceDataError(
                f"The study has {listed(differing)} already, with other contents, so nothing was "
                "added. To correct an item and keep its votes, use `study edit`, or retire it and "
                "add it again. Give a new item a name of its own."
            )
        if addition.unchanged and (typed or len(addition.unchanged) == len(items)):
            raise PreferenceDataError(
                f"The study has {listed(table.shown_names[addition.unchanged])} already, so "
                "nothing was added. Give only the new items."
            )
        return addition


def add_items(store: Store, settings: Settings, materials: Materials) -> int:
    """Add the new items, and bring back the retired ones. Give how many those are."""
    with store.reading() as db:
        table, systems = contents.read_table(db), contents.read_column(db, "system")
    known = [at for at, position in enumerate(find(table, materials.table.items)) if position >= 0]
    if len(known) < len(materials.table) or any(content.text for content in materials.contents):
        for shown in TextFeature.among(settings.columns)[:1]:
            materials = materials.with_embedding(shown, known)
    if materials.table.features is not None or len(known) < len(materials.table):
        materials = materials.with_columns(settings.columns)
    items = stored_items(materials, files := Files(), systems)
    with store.reading() as db:
        check_fit_to_ask(list(Addition.of(db, items, materials.typed).rows.values()), settings)
    files.store(store.writing, settings.scale_images)
    with store.writing() as db:
        addition = Addition.of(db, items, materials.typed)
        for position, item in addition.rows.items():
            contents.write_item(db, position, item)
        contents.set_retired(db, addition.back, False)
        check_pairs(db, addition.new + addition.back, "The study has no pair to ask about.")
        names = contents.read_table(db).shown_names
    for positions, message in (
        (
            [k for k in addition.back if k not in addition.rows],
            "Brought back {}, as before being retired.",
        ),
        (
            [k for k in addition.back if k in addition.rows],
            "Brought back {}, corrected and with the earlier votes.",
        ),
        (addition.unchanged, "Passed over {}, which the study has already."),
    ):
        if positions:
            warn(message.format(listed(names[positions])))
    return len(addition.new) + len(addition.back)


def edit_item(
    store: Store,
    settings: Settings,
    item: object,
    name: str | None,
    text: str | None,
    file: Path | None,
) -> None:
    if all(value is None for value in (name, text, file)):
        raise PreferenceDataError("Give the item's new name, text or file.")
    if any(not isinstance(value, str) or not value.strip() for value in {name, text} - {None}):
        raise PreferenceDataError("An item's new name or text must be some text, and not blank.")
    with store.reading() as db:
        table = contents.read_table(db)
    [position] = find_all(table, [item])
    if name is not None and find(table, [name])[0] not in (-1, position):
        raise PreferenceDataError(f"Another item is called {quoted(name)} already.")
    notes: list[str] = []
    content = Content[Path](text)
    content = content if file is None else with_file(content, file, item, None, notes)
    features: dict[str, float | str] = {}
    for shown in TextFeature.among(settings.columns)[:1]:
        with store.reading() as db:
            named_only = contents.read_item(db, position).content.is_blank
        if seen := content.text or (name if named_only else None):
            features = _features(ItemTable.of(features=embedded(shown, [seen])), 0)
    change = StoredItem("", name, features, (files := Files()).stored(content, item))
    files.store(store.writing, settings.scale_images)
    with store.writing() as db:
        contents.write_item(db, position, _corrected(contents.read_item(db, position), change))
    for note in notes:
        warn(note)


def find(table: ItemTable, wanted: Any, *, by_name: bool = True) -> list[int]:
    """Find items by key or by shown name, as written or else in another spelling, or give -1."""
    wanted = as_names(wanted, "An item")
    positions: list[int] = locate(wanted, table.items).tolist()
    spellings: list[tuple[Callable[[str], str], Any]] = [
        (str, table.shown_names),
        (name_key, table.items),
        (name_key, table.shown_names),
    ]
    for spell, names in spellings if by_name else spellings[1:2]:
        known = defaultdict(list)
        for position, name in enumerate(names.tolist() if -1 in positions else ()):
            known[spell(str(name))].append(position)
        for at, name in enumerate(wanted.tolist()):
            if positions[at] < 0 and (found := known.get(spell(str(name)))):
                if len(found) > 1:
                    raise PreferenceDataError(f"{quoted(name)} names several items. Use its key.")
                positions[at] = found[0]
    return positions


def find_all(table: ItemTable, wanted: Sequence[object]) -> list[int]:
    """As `find`, but refuse an item that is not there, naming the nearest."""
    found = zip(wanted, find(table, wanted), strict=True)
    return [position if position >= 0 else table.index_of(item) for item, position in found]


def _positions(db: Connection, table: ItemTable, items: list[StoredItem]) -> list[int]:
    """Give the position in the study of each of these items, or -1 for a new one."""
    keys = [item.key for item in items]
    positions = find(table, keys, by_name=all(item.name is None for item in items))
    # In a folder, an item gains its file's suffix once two files share a stem.
    stems = find(table, [str(key).rsplit(".", 1)[0] for key in keys], by_name=False)
    for at, (item, stem) in enumerate(zip(items, stems, strict=True)):
        if positions[at] < 0 <= stem and not item.content.is_blank:
            old = contents.read_item(db, stem)
            positions[at] = stem if old.content == item.content else -1
    same = [name_key(str(key)) if k < 0 else k for key, k in zip(keys, positions, strict=True)]
    times = Counter(same)
    if twice := [key for key, one in zip(keys, same, strict=True) if times[one] > 1]:
        raise PreferenceDataError(f"{listed(twice)} are the same item. Give it once.")
    return positions


def _corrected(old: StoredItem, new: StoredItem) -> StoredItem:
    """Take what `new` says, and keep the rest."""
    if new.content.block not in (None, old.content.block):
        raise PreferenceDataError(
            f"{quoted(old.key)} belongs to {quoted(old.content.block)}, and its votes with it. "
            "Give the new item a name of its own."
        )
    content = replace(old.content, **{k: value for k, value in vars(new.content).items() if value})
    changed = {
        column: value
        for column, value in new.features.items()
        if not TextFeature.of(column)
        or abs(float(value) - float(old.features.get(column, math.inf))) > ROUNDING
    }
    return StoredItem(old.key, new.name or old.name, old.features | changed, content)


def _features(table: ItemTable, row: int) -> dict[str, float | str]:
    if (features := table.features) is None:
        return {}
    cells = zip(features.columns, features.levels, features.values[row].tolist(), strict=True)
    return {
        column: value if levels is None else levels[int(value)]
        for column, levels, value in cells
        if not math.isnan(value)
    }
