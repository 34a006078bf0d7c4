"""One real row in words, by which a reader can check a reading, or choose between two."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import compress, islice

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.files.layouts.layout import Found, Layout, Pairs, Questions, Rankings
from preflearn.files.tables.table import Table
from preflearn.files.tables.words import shown
from preflearn.support.text import counted

_ROWS_TRIED = 50


def example(table: Table, found: Found) -> str:
    """Give a sentence such as `Line 2: Fir beat Alder.`"""
    if isinstance(found, Pairs):
        rows: Iterable[int] = compress(found.row, found.outcome != 0.5)
    else:
        rows = compress(found.row, found.place > 0) if isinstance(found, Questions) else found.row
    for row in islice(rows, _ROWS_TRIED):
        if words := in_words(found, row):
            return f" {table.line_of(row).capitalize()}: {words}."
    return ""


def either(table: Table, cause: str, *readings: Layout) -> PreferenceDataError:
    """Ask which reading is meant, showing a row on which they differ."""
    sample = table.sample.trial()
    with suppress(PreferenceDataError):
        every = [layout.read(sample) for layout in readings]
        for row in range(len(sample)):
            words = [in_words(found, row) or "there is no answer" for found in every]
            if len(set(words)) > 1:
                each = map("With {0.flags}, {1}.".format, readings, words)
                return table.error(f"{cause} Take {sample.line_of(row)}. {' '.join(each)}")
    return table.error(f"{cause} Say which: {' or '.join(each.flags for each in readings)}.")


def in_words(found: Found, row: int) -> str:
    if isinstance(found, Pairs):
        return _pair(found, row)
    return _ranking(found, row) if isinstance(found, Rankings) else _question(found, row)


def _pair(pairs: Pairs, row: int) -> str:
    if not (entries := np.flatnonzero(pairs.row == row)).size:
        return ""
    at = entries[np.argmax(pairs.outcome[entries] != 0.5)]
    first, second, share = shown([pairs.first[at]]), shown([pairs.second[at]]), pairs.outcome[at]
    if share not in (0, 0.5, 1):
        return f"{first} got {share:.0%} against {second}"
    words = {1: f"{first} beat {second}", 0: f"{second} beat {first}"}.get(share)
    words = words or f"{first} and {second} tied"
    if pairs.count is not None and pairs.count[at] != 1:
        words += f" {counted(float(pairs.count[at]), 'time')}"
    return words


def _ranking(rankings: Rankings, row: int) -> str:
    entries = np.flatnonzero(rankings.ranking == np.argmax(rankings.row == row))
    if len(entries) < 2 or row not in rankings.row:
        return ""
    entries = entries[np.argsort(rankings.place[entries], kind="stable")]
    best, *_, worst = (shown([rankings.item[at]]) for at in entries)
    is_tied = np.ptp(rankings.place[entries[[0, -1]]]) == 0
    return "" if is_tied else f"{best} came first, and {worst} last of {len(entries)}"


def _question(asked: Questions, row: int) -> str:
    if not (best := np.flatnonzero((asked.row == row) & (asked.place == 1))).size:
        return ""
    at, names = best[0], asked.options.find(asked.item or "item")
    name = shown([names.cells[at]]) if names else f"option {asked.position[at]}"
    return f"{name} was the best of {np.sum(asked.question == asked.question[at])}"
