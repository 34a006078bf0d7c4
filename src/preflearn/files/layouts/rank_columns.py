"""Rankings across columns. Ranks have a column for each item, and orders one for each position."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from preflearn.arrays import Bools, Floats
from preflearn.files.cells import Cells
from preflearn.files.layouts.found import Rankings, shown
from preflearn.files.read_options import ReadOptions
from preflearn.files.table import Column, Table
from preflearn.files.words import (
    ID,
    ITEM,
    JUDGE,
    RANK,
    is_missing,
    ordinal,
    split_words,
    trimmed,
    word_set,
)
from preflearn.text import quoted

_POSITION = word_set("place position pos choice pick preference pref top")
_NOT_ITEMS = JUDGE | word_set("id weight count frequency freq age")
_BREAK = re.compile(r"(?s).*(?:\s[-–]\s|[_\[:(]\s*)|\s*rank\w*[\s.]+", re.I)
_NUMBERED = re.compile(r"(?s)(.*?)([0-9]{1,6})\W*")
#: The share of rows that must be sound rankings for columns to be taken as ranks unasked.
_SOUND = 0.8


@dataclass(frozen=True)
class RanksLayout:
    """A cell is the rank of its column's item, or with `ratings` a number that is best high."""

    used: tuple[str, ...]
    items: tuple[str, ...]
    ratings: bool = False

    @property
    def summary(self) -> str:
        kind = "ratings (higher is better)" if self.ratings else "ranks (lower is better)"
        return f"a column of {kind} for each item, in {shown(self.used)}"

    def places(self, table: Table) -> Floats:
        """Give the `(n, c)` matrix in which lower is better, and NaN is unknown."""
        places = np.empty((len(table), len(self.used)))
        for index, name in enumerate(self.used):
            places[:, index], is_text = _ranks(table, table[name])
            what = "rating" if self.ratings else "rank"
            table.refuse(is_text, table[name], f"a {what} must be a number. Fix the cell.")
        if self.ratings:
            return -places
        if _zero_is_unranked(places):
            table.note("A rank of 0 was taken as unranked, since the ranks start at 1.")
            places[places == 0] = np.nan
        for index, name in enumerate(self.used):
            rule = "a rank cannot be negative. Leave the cell blank if it is unranked."
            table.refuse(places[:, index] < 0, table[name], rule)
        return places

    def read(self, table: Table) -> Rankings:
        places = self.places(table)
        row, column = np.nonzero(~np.isnan(places))
        item = Cells.of(self.items).take(column)
        return Rankings(row, item, places[row, column], np.arange(len(table)), self.items)


@dataclass(frozen=True)
class OrdersLayout:
    """A cell is the item that holds its column's position."""

    used: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"orders (a column for each position, best first), in {shown(self.used)}"

    def read(self, table: Table) -> Rankings:
        cells = Cells.joined([table[name].cells for name in self.used])
        empty = cells.blank.copy()
        for filler in ("NA", "0"):
            marked = cells.where(filler.__eq__).reshape(len(self.used), -1)
            # An item stands once in a ranking, so what repeats within one pads it.
            only_last = filler == "NA" and not marked[:-1].any() and len(table) > 9
            if marked.any() and ((marked.sum(axis=0) > 1).any() or only_last):
                table.note(f"{quoted(filler)} was taken as an empty position.")
                empty |= marked.ravel()
        entry = np.flatnonzero(~empty)
        place, row = np.divmod(entry, len(table))
        return Rankings(row, cells.take(entry), place + 1.0, np.arange(len(table)))


def _ranks(table: Table, column: Column) -> tuple[Floats, Bools]:
    """A column's numbers, which may be written `2nd`, `Second choice` or `1 (best)`."""
    values, is_text = table.parse(column)
    if is_text.any():
        values[is_text] = column.cells.map(_written_rank)[is_text]
    return values, is_text & np.isnan(values)


def _written_rank(text: str) -> float | None:
    match = re.fullmatch(
        r"(?:#|rank ?|choice )?([0-9]{1,6})(?:\.|\s*[(-]\s*[^\d\s].*)?", text, re.I
    )
    return int(match[1]) if match else ordinal(text) if len(text) < 40 else None


def _zero_is_unranked(places: Floats) -> bool:
    """Ranks that count from 0 have a 0 in every row, and seldom two."""
    zeros = (places == 0).sum(axis=1)[~np.isnan(places).all(axis=1)]
    return bool(zeros.any() and ((zeros == 0).any() or np.mean(zeros > 1) > 0.5))


def are_ranks(places: Floats) -> bool:
    """Whether nearly every row counts up from 1, with ties written 1 1 3, 1 1 2 or 1.5 1.5 3."""
    if _zero_is_unranked(places):
        places = np.where(places == 0, np.nan, places)
    rows = np.sort(places[np.isfinite(places).sum(axis=1) > 1], axis=1)
    rows[np.isinf(rows)] = np.nan
    if not len(rows):
        return False
    rows += bool((rows[:, 0] == 0).all())
    if np.nanmax(rows) < min(3, places.shape[1]) and not np.isnan(rows).any():
        return False  # Yes and no, coded 1 and 2.
    position = np.arange(1, rows.shape[1] + 1)
    starts = np.diff(rows, axis=1, prepend=-np.inf) != 0
    ends = np.diff(rows, axis=1, append=np.inf) != 0
    lowest = np.maximum.accumulate(np.where(starts, position, 0), axis=1)
    highest = np.minimum.accumulate(np.where(ends, position, np.inf)[:, ::-1], axis=1)[:, ::-1]
    styles = (lowest, np.cumsum(starts, axis=1), (lowest + highest) / 2)
    sound = np.any([((rows == style) | np.isnan(rows)).all(axis=1) for style in styles], axis=0)
    varied = np.nanmax(rows, axis=1) > rows[:, 0]
    return bool(sound.mean() >= _SOUND and varied.mean() >= 0.5)


def item_names(columns: Sequence[Column]) -> tuple[str, ...]:
    """Take off what the titles share: `Rank these [tea]` and `rank_tea` are both `tea`."""
    captioned = len({column.caption for column in columns}) == len(columns)
    titles = [column.caption if captioned else column.name for column in columns]
    prefix = _BREAK.match(os.path.commonprefix(titles))  # noqa: RUF071
    cut = prefix.end() if prefix and _is_question(prefix[0], captioned) else 0
    names = [title[cut:] for title in titles]
    for suffix in (r"[\])]$" if cut else r"$^", r"(?i)[\s_.-]+\(?rank(?:ing)?\)?$"):
        if all(re.search(suffix, name) for name in names):
            names = [re.sub(suffix, "", name) for name in names]
    names = [trimmed(name) for name in names]
    return tuple(names if all(names) and len(set(names)) == len(names) else titles)


def _is_question(prefix: str, captioned: bool) -> bool:
    """`Star Wars: ` is part of the names, where `rank_` and `Which is best? - ` are not."""
    words = set(split_words(prefix))
    has_label = bool(words & (RANK | {"rating", "score", "label", "q", "r"}))
    return has_label or prefix.rstrip().endswith(("[", "-", "–"))


def _question(column: Column) -> str:
    """What a column's title shares with the others of its survey question."""
    if column.caption and column.header.endswith(f" - {column.caption}"):
        return column.header.removesuffix(column.caption)
    if column.words[-1:] in (("rank",), ("ranking",)):
        return "rank"
    match = re.match(r"(?s).*(?:\s-\s|\[)|(?i:rank(?:ing)?[\W_])|[^_]*_", column.header)
    return match[0].casefold() if match else ""


def rank_blocks(table: Table, columns: Sequence[Column]) -> list[list[Column]]:
    """Find the sets of columns whose rows are rankings: by question, or else side by side."""
    sample, ranks = table.sample, {}
    for column in columns:
        if column.header and not (set(column.words) <= _NOT_ITEMS | ID and len(column.header) > 1):
            try:
                values, is_text = _ranks(sample, sample[column.name])
            except ValueError:
                continue
            large = np.isfinite(values) & (values > len(columns))
            if np.mean(is_text | large | (values < 0)) <= 1 - _SOUND:
                ranks[column.name] = values

    def is_block(block: Sequence[Column]) -> bool:
        return len(block) > 1 and are_ranks(np.column_stack([ranks[c.name] for c in block]))

    questions: dict[str, list[Column]] = {}
    for column in columns:
        if column.name in ranks:
            questions.setdefault(_question(column), []).append(column)
    runs = [list(run) for fits, run in groupby(columns, lambda c: c.name in ranks) if fits]
    blocks = [block for question, block in questions.items() if question and is_block(block)]
    whole_runs = [run for run in runs if is_block(run)]
    if blocks:
        return [next((r for r in whole_runs if set(b) < set(r)), b) for b in blocks][: len(blocks)]
    found = (next(filter(is_block, _windows(run)), None) for run in runs)
    return [block for block in found if block]


def _windows(run: list[Column]) -> Iterator[list[Column]]:
    """The run, and then the run without a few columns at its ends, longest first."""
    for dropped in range(min(7, max(1, len(run) - 2))):
        for start in range(dropped + 1):
            yield run[start : len(run) - dropped + start]


def _position(column: Column) -> tuple[str, int] | None:
    """The stem and the number of a header such as `rank3` or `3rd choice`."""
    title = column.caption if ordinal(column.caption) else column.header
    if (number := ordinal(title)) is not None:
        return "place", number
    match = _NUMBERED.fullmatch(title[:500])
    return (" ".join(split_words(match[1])), int(match[2])) if match else None


def _position_blocks(columns: Sequence[Column]) -> dict[str, list[Column]]:
    numbered: dict[str, list[tuple[int, int]]] = {}
    for index, column in enumerate(columns):
        if position := _position(column):
            numbered.setdefault(position[0], []).append((position[1], index))
    return {
        stem: [columns[index] for _, index in sorted(entries)]
        for stem, entries in numbered.items()
        if len(entries) > 1
        and np.array_equal(np.diff(sorted(n for n, _ in entries)), [1] * (len(entries) - 1))
    }


def _are_orders(table: Table, block: Sequence[Column]) -> bool:
    """Whether the columns draw on one stock of names, and no row repeats one."""
    cells = Cells.joined([table.sample[column.name].cells for column in block]).folded
    empty = cells.where(lambda text: is_missing(text) or text == "0")
    codes = np.where(empty, -1 - np.arange(len(cells)), cells.codes).reshape(len(block), -1)
    repeats = (np.diff(np.sort(codes, axis=0), axis=0) == 0).any(axis=0)
    return bool(not empty.all() and repeats.mean() <= 1 - _SOUND)


def find_rank_columns(
    table: Table, options: ReadOptions, columns: Sequence[Column]
) -> RanksLayout | OrdersLayout | None:
    """Choose among `columns`, which are the user's own choice if the options have one."""
    chosen = options.columns is not None
    if len(columns) < 2:
        return None
    positions = _position_blocks(columns)
    if options.layout in ("ranks", "ratings"):
        block = (
            list(columns)
            if chosen
            else _only(table, rank_blocks(table, columns))
            or [c for c in columns if table.sample[c.name].numeric_share > 0.5 and _may_be_item(c)]
        )
        return _ranks_layout(block, options.layout == "ratings")
    if options.layout == "orders":
        block = list(columns) if chosen else _only(table, list(positions.values()))
        block = block or [column for column in columns if _may_be_item(column)]
        return OrdersLayout(tuple(column.name for column in block)) if len(block) > 1 else None
    blocks = rank_blocks(table, columns)
    for stem, block in positions.items():
        words = set(stem.split())
        if block in blocks and not words & _POSITION:
            continue
        is_named = bool(words & (RANK | _POSITION)) or (not words and len(block) > 2)
        if is_named and not words & ITEM and _are_orders(table, block):
            blocks = [other for other in blocks if set(other).isdisjoint(block)]
            if not blocks:
                return OrdersLayout(tuple(column.name for column in block))
            blocks.append(block)
    block = _only(table, blocks)
    if chosen and block and len(block) < len(columns):
        return None
    for stem, same in positions.items():
        if set(same) == set(block) and not ITEM & set(stem.split()) and not block[0].caption:
            _refuse_ranks_or_orders(table, block, stem)
    return _ranks_layout(block, ratings=False)


def _may_be_item(column: Column) -> bool:
    return bool(column.header) and not (column.words and set(column.words) <= _NOT_ITEMS | ID)


def _ranks_layout(block: Sequence[Column], ratings: bool) -> RanksLayout | None:
    if len(block) < 2:
        return None
    return RanksLayout(tuple(column.name for column in block), item_names(block), ratings)


def _only(table: Table, blocks: list[list[Column]]) -> list[Column]:
    blocks = list({tuple(block): block for block in blocks}.values())
    if len(blocks) > 1:
        spans = [[table.columns.index(column) + 1 for column in block] for block in blocks[:4]]
        offers = " or ".join(
            f"--columns {min(span)}-{max(span)} (from {quoted(block[0].name)})"
            for span, block in zip(spans, blocks, strict=False)
        )
        raise table.error(f"several questions hold rankings. Pick one: {offers}.")
    return blocks[0] if blocks else []


def _refuse_ranks_or_orders(table: Table, block: Sequence[Column], stem: str) -> None:
    """Numbers under numbered headers read both ways, unless a tie shows that they are ranks."""
    is_generic = not stem or stem in ("v", "x", "r", "q", "column", "col") or stem[:2] == "q "
    if not (is_generic or set(stem.split()) <= RANK) or not _are_orders(table, block):
        return
    raise table.error(
        f"{shown([column.name for column in block])} could hold ranks (a column for each item, and "
        "the cell is its position) or orders (a column for each position, and the cell is the item "
        "there). Say which: --layout ranks or --layout orders."
    )
