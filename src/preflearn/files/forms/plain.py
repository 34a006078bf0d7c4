"""The quick path for large, regular CSV files, whose columns mostly repeat a few short values.

Only the separators are found at first. A column that is asked for is numbered straight from the
bytes, so no text is made for a cell that repeats another, or that nobody reads.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from preflearn.arrays import Ints
from preflearn.files.cells import Cells

Result = TypeVar("Result")

_LINE_FEED, _RETURN, _QUOTE = b'\n\r"'
#: Work goes in stretches that stay in the processor's cache.
_STRETCH_BYTES = 2**19
_STRETCH_ROWS = 2**15
_LONGEST_CELL = 64
_FEWEST_SLOT_BITS = 16
_MOST_SLOT_BITS = 21
_MOST_THREADS = 4
#: Row `n` keeps the first `n` bytes of a cell.
_MASKS = (np.tri(_LONGEST_CELL + 1, _LONGEST_CELL, -1, dtype=np.uint8) * np.uint8(255)).view(
    np.uint64
)
_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=8, dtype=np.uint64) | np.uint64(1)


@dataclass(frozen=True, eq=False)
class PlainText:
    """`ends[i, k]` is where cell `k` of line `i` ends. Line 0 is the header."""

    data: bytes
    separator: str
    ends: Ints

    @classmethod
    def scan(cls, data: bytes, separator: str, width: int) -> "PlainText | None":
        """Give `None` unless each line has `width` cells, with no quotes but around a whole cell.

        A blank line, or the header again, also gives `None`.
        """
        data = data if data.endswith(b"\n") else data + b"\n"
        cuts = [0]
        while cuts[-1] < len(data):
            cuts.append(data.find(b"\n", cuts[-1] + _STRETCH_BYTES) + 1 or len(data))
        found = _in_threads(partial(_cell_ends, data, separator, width), cuts)
        parts = [ends for ends in found if ends is not None]
        if len(parts) < len(found):
            return None
        return cls(data, separator, np.concatenate(parts).reshape(-1, width))

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.read_csv(
            self.data, separator=self.separator, has_header=False, infer_schema=False
        )


def _in_threads(work: Callable[[int, int], Result], cuts: Sequence[int]) -> list[Result]:
    """Work on each stretch between two cuts, with as many threads as Polars would read with."""
    with ThreadPoolExecutor(_n_threads()) as pool:
        return list(pool.map(work, cuts[:-1], cuts[1:]))


def _n_threads() -> int:
    return min(pl.thread_pool_size(), _MOST_THREADS)


def _cell_ends(data: bytes, separator: str, width: int, start: int, stop: int) -> Ints | None:
    stretch = np.frombuffer(data, np.uint8, stop - start, start)
    line_ends = stretch == _LINE_FEED
    ends = np.flatnonzero(line_ends | (stretch == ord(separator)))
    last = ends[width - 1 :: width]
    if len(ends) != width * np.count_nonzero(line_ends) or not line_ends[last].all():
        return None
    if np.diff(last, prepend=-1).min() <= width + 1:
        return None
    if data.find(b'"', start, stop) >= 0 and not _has_outer_quotes_only(stretch, ends):
        return None
    if _ends_like(data[: data.index(b"\n")], stretch, last if start else last[1:]):
        return None
    return np.add(ends, start, dtype=np.uint32, casting="unsafe")


def _ends_like(header: bytes, stretch: Ints, line_ends: Ints) -> bool:
    """Whether any of these lines ends with the header's text."""
    for back, byte in enumerate(reversed(header), start=1):
        line_ends = line_ends[stretch.take(line_ends - back, mode="clip") == byte]
        if not len(line_ends):
            return False
    return True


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
        return np.add(before[rows], 1, dtype=np.intp), ends[1:, self.index][rows]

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
        cuts = np.linspace(0, len(codes), _n_threads() + 1).astype(int).tolist()
        shares = _in_threads(partial(self._number, codes), cuts)
        if (code_of := shares[0]) is None:
            return None
        for share, start, stop in zip(shares[1:], cuts[1:], cuts[2:], strict=False):
            if share is None:
                return None
            codes[start:stop] = np.fromiter(map(code_of.__getitem__, share), np.intp)[
                codes[start:stop]
            ]
        return _as_series(list(code_of)), codes

    def _number(self, codes: Ints, start: int, stop: int) -> dict[bytes, int] | None:
        """Fill in these rows' codes, and give the code of each distinct cell among them."""
        numbering = _Numbering()
        # The first rows all go through the dictionary, so they are few.
        firsts = [start, *range(start + _STRETCH_ROWS // 8, stop, _STRETCH_ROWS), stop]
        for row, end in pairwise(firsts):
            rows = slice(row, end)
            words = _words(self.text.data, *self._spans(rows))
            if words is None or len(numbering.code_of) == row - start > 0:
                return None
            codes[rows] = numbering.codes(words)
        return numbering.code_of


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
    words: Ints = windows[starts].view(np.uint64).reshape(len(starts), -1)
    words &= _MASKS[:, : size // 8].take(lengths, axis=0)
    return words


class _Numbering:
    """Codes for cells. A table of slots answers for most rows, and a dictionary for the rest.

    Every answer of the table is checked against the cell's own words, so it is exact.
    """

    def __init__(self) -> None:
        self.code_of: dict[bytes, int] = defaultdict(count().__next__)
        self._slots = np.zeros(2**_FEWEST_SLOT_BITS, dtype=np.intp)
        self._words = np.zeros((0, 0), dtype=np.uint64)

    def codes(self, words: Ints) -> Ints:
        self._make_room(len(words), words.shape[1])
        if words.shape[1] < self._words.shape[1]:
            words = np.pad(words, ((0, 0), (0, self._words.shape[1] - words.shape[1])))
        slot = self._slot(words)
        codes: Ints = self._slots.take(slot)
        rows = np.flatnonzero(self._words.take(codes, axis=0) != words) // words.shape[1]
        rows = rows[np.diff(rows, prepend=-1) > 0] if self.code_of else np.arange(len(words))
        if len(rows):
            cells = words[rows].view(f"S{8 * words.shape[1]}").ravel().tolist()
            codes[rows] = found = np.fromiter(map(self.code_of.__getitem__, cells), np.intp)
            self._slots[slot[rows]] = found
            self._words[found] = words[rows]
        return codes

    def _slot(self, words: Ints) -> Ints:
        mixed = words[:, 0] * _MULTIPLIERS[0]
        for column, multiplier in zip(words.T[1:], _MULTIPLIERS[1:], strict=False):
            mixed += column * multiplier
        mixed >>= np.uint64(65 - len(self._slots).bit_length())
        return mixed.view(np.intp)

    def _make_room(self, n_rows: int, n_words: int) -> None:
        n_codes, (height, width) = len(self.code_of), self._words.shape
        more_rows = n_codes + 2 * n_rows if n_codes + n_rows > height else 0
        if more_rows or n_words > width:
            self._words = np.pad(self._words, ((0, more_rows), (0, max(n_words - width, 0))))
        if 16 * n_codes > len(self._slots) < 2**_MOST_SLOT_BITS:
            self._slots = np.zeros(2 ** min(n_codes.bit_length() + 6, _MOST_SLOT_BITS), np.intp)
            self._slots[self._slot(self._words[:n_codes])] = np.arange(n_codes)
