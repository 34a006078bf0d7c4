"""The quick path for large, regular CSV files, whose columns mostly repeat a few short values.

Only the separators are found at first. A column that is asked for is numbered straight from the
bytes, so no text is made for a cell that repeats another, or that nobody reads.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from preflearn.arrays import Ints
from preflearn.files.cells import Cells

_LINE_FEED, _RETURN, _QUOTE = b'\n\r"'
#: Work goes in stretches that stay in the processor's cache.
_STRETCH_BYTES = 2**18
_STRETCH_ROWS = 2**14
_LONGEST_CELL = 64
_SLOT_BITS = 20
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=8, dtype=np.uint64) | np.uint64(1)


@dataclass(frozen=True, eq=False)
class PlainText:
    """`ends[i, k]` is where cell `k` of line `i` ends. Line 0 is the header."""

    data: bytes
    separator: str
    ends: Ints

    @classmethod
    def scan(cls, data: bytes, separator: str, width: int) -> "PlainText | None":
        """Give `None` unless each line has `width` cells, not all blank, and only outer quotes."""
        data = data if data.endswith(b"\n") else data + b"\n"
        octets, parts, start = np.frombuffer(data, dtype=np.uint8), [], 0
        while start < len(data):
            stop = data.find(b"\n", start + _STRETCH_BYTES) + 1 or len(data)
            stretch = octets[start:stop]
            line_ends = stretch == _LINE_FEED
            ends = np.flatnonzero(line_ends | (stretch == ord(separator)))
            last = ends[width - 1 :: width]
            if len(ends) != width * np.count_nonzero(line_ends) or not line_ends[last].all():
                return None
            if np.diff(last, prepend=-1).min() <= width + 1:
                return None
            if data.find(b'"', start, stop) >= 0 and not _has_outer_quotes_only(stretch, ends):
                return None
            parts.append((ends + start).astype(np.uint32))
            start = stop
        return cls(data, separator, np.concatenate(parts).reshape(-1, width))

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.read_csv(
            self.data, separator=self.separator, has_header=False, infer_schema=False
        )


def _has_outer_quotes_only(stretch: Ints, ends: Ints) -> bool:
    first = np.append(0, ends[:-1] + 1)
    last = ends - 1 - (stretch[ends - 1] == _RETURN)
    quoted = (stretch[first] == _QUOTE) & (stretch[last] == _QUOTE) & (first < last)
    return bool(np.count_nonzero(stretch == _QUOTE) == 2 * np.count_nonzero(quoted))


@dataclass(frozen=True, eq=False)
class PlainColumn:
    """One column of a `PlainText`, without its header."""

    text: PlainText
    index: int

    def _spans(self, rows: Ints | slice) -> tuple[Ints, Ints]:
        ends = self.text.ends
        before = ends[1:, self.index - 1] if self.index else ends[:-1, -1]
        return before[rows].astype(np.intp) + 1, ends[1:, self.index][rows].astype(np.intp)

    def gather(self, rows: Ints) -> pl.Series:
        if len(rows) > _STRETCH_ROWS:
            return self.series().gather(rows)
        spans = zip(*(bounds.tolist() for bounds in self._spans(rows)), strict=True)
        return _as_series([self.text.data[start:stop] for start, stop in spans])

    def series(self) -> pl.Series:
        if self._numbered is None:
            return self.text.frame.to_series(self.index).slice(1)
        distinct, codes = self._numbered
        return distinct.gather(codes.astype(np.uint32))

    def cells(self) -> Cells:
        if self._numbered is None:
            return Cells.of_series(self.series())
        return Cells.of_distinct(*self._numbered)

    @cached_property
    def _numbered(self) -> tuple[pl.Series, Ints] | None:
        """The distinct cells and each row's code, or `None` if cells are long or never repeat."""
        codes = np.empty(len(self.text.ends) - 1, dtype=np.intp)
        numbering = _Numbering()
        for row in range(0, len(codes), _STRETCH_ROWS):
            rows = slice(row, row + _STRETCH_ROWS)
            words = _words(self.text.data, *self._spans(rows))
            if words is None or (row and len(numbering.code_of) == row):
                return None
            codes[rows] = numbering.codes(words)
        return _as_series(list(numbering.code_of)), codes


def _as_series(cells: list[bytes]) -> pl.Series:
    series = pl.Series(cells, dtype=pl.Binary).cast(pl.String)
    return series.str.strip_chars_end("\r").str.strip_chars('"').replace("", None)


def _words(data: bytes, starts: Ints, stops: Ints) -> Ints | None:
    """Give each cell as a row of 64-bit words, padded with zero bytes."""
    lengths = stops - starts
    size = 8 * max(1, -(-int(lengths.max()) // 8))
    if size > _LONGEST_CELL:
        return None
    if starts[-1] + size > len(data):
        data, starts = data[starts[0] :] + bytes(size), starts - starts[0]
    windows = np.ndarray(len(data) - size + 1, dtype=f"V{size}", buffer=data, strides=(1,))
    masks = np.where(np.tri(size + 1, size, -1, dtype=bool), np.uint8(255), np.uint8(0))
    words: Ints = windows[starts].view(np.uint64).reshape(len(starts), -1)
    words &= masks.view(np.uint64).take(lengths, axis=0)
    return words


class _Numbering:
    """Codes for cells. A table of slots answers for most rows, and a dictionary for the rest.

    Every answer of the table is checked against the cell's own words, so it is exact.
    """

    def __init__(self) -> None:
        self.code_of: dict[bytes, int] = defaultdict(count().__next__)
        self._slots = np.zeros(2**_SLOT_BITS, dtype=np.int32)
        self._words = np.zeros((0, 0), dtype=np.uint64)

    def codes(self, words: Ints) -> Ints:
        mixed = words[:, 0] * _MULTIPLIERS[0]
        for column, multiplier in zip(words.T[1:], _MULTIPLIERS[1:], strict=False):
            mixed += column * multiplier
        slot = (mixed >> np.uint64(64 - _SLOT_BITS)).view(np.intp)
        codes = self._slots.take(slot).astype(np.intp)
        self._grow(len(self.code_of) + len(words), words.shape[1])
        held = self._words.take(codes, axis=0)
        wrong = np.full(len(words), not self.code_of)
        for index in range(held.shape[1]):
            wrong |= held[:, index] != (words[:, index] if index < words.shape[1] else 0)
        if (rows := np.flatnonzero(wrong)).size:
            cells = words[rows].view(f"S{8 * words.shape[1]}").ravel().tolist()
            codes[rows] = found = np.fromiter(map(self.code_of.__getitem__, cells), np.intp)
            self._slots[slot[rows]] = found
            self._words[found, : words.shape[1]] = words[rows]
        return codes

    def _grow(self, n_codes: int, n_words: int) -> None:
        height, width = self._words.shape
        if n_codes > height or n_words > width:
            more = (
                (0, 2 * n_codes - height if n_codes > height else 0),
                (0, max(n_words - width, 0)),
            )
            self._words = np.pad(self._words, more)
