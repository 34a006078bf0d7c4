"""A column of text, kept as its distinct values, so that the work is done once for each."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from preflearn.data.names import number_keys, number_series
from preflearn.data.ranges import join_ranges
from preflearn.data.value_codes import number_values
from preflearn.files.tables.words import POINT_ZERO, UNTRIMMED, name_keys, trimmed, whole
from preflearn.support.arrays import Bools, Ints
from preflearn.support.text import listed

T = TypeVar("T")

#: Python numbers so many cells in less time than Polars takes to plan its queries.
_FEW = 1_000
#: More names than this are not searched for slips.
_MOST_COMPARED = 5_000
_MOST_SPELL_CHECKED = 2_500
#: Tags, a terminal's colours, and what parts words, as in `Man. United` and `gpt-4`.
_INESSENTIAL = re.compile(r"</?\w+>|\x1b\[[\d;]*m|(?<=[^\W\d])[\s.'’_-]+(?=\w)")
#: Names such as `Model A` and `pupil07` differ by one letter on purpose.
_WORDS = re.compile(r"(?:[^\W\d_]{3,}+[\W_]*+)+")


@dataclass(frozen=True, eq=False)
class Cells:
    """Row `i` holds `texts[codes[i]]`. The texts are distinct, and a blank cell is `""`.

    The codes may have 32 bits, so widen them before multiplying.
    """

    texts: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        return cls(*number_values(list(cells)))

    @classmethod
    def of_series(cls, series: pl.Series) -> "Cells":
        """Take a column of text, numbers, booleans or lists of numbers, and trim its cells."""
        if series.dtype == pl.List:
            series = "[" + series.cast(pl.List(pl.String)).list.join(", ") + "]"
        if series.dtype.is_integer() and len(series) and not series.has_nulls():
            values = series.to_numpy()
            if values.min() >= 0 and values.max() < 4 * len(values):
                keys, codes = number_keys(values.astype(np.intp, copy=False))
                return cls(list(map(str, keys.tolist())), codes)
        if series.dtype.is_float():
            numbers, at = np.unique(series.to_numpy(), return_inverse=True)
            spelled = ("" if np.isnan(number) else whole(str(number)) for number in numbers)
            return cls.of(spelled).take(at)
        series = series.cast(pl.String)
        if len(series) <= _FEW:
            return cls.of(text or "" for text in series.to_list()).respelled(trimmed)
        distinct, codes = number_series(series.fill_null(""))
        texts = distinct.to_list()
        if distinct.str.contains(UNTRIMMED).any():
            return cls.of(map(trimmed, texts)).take(codes)
        return cls(texts, codes)

    @classmethod
    def repeated(cls, text: str, size: int) -> Self:
        return cls([text], np.zeros(size, dtype=np.intp))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> Self:
        """Put columns end to end."""
        merged = cls.of(chain.from_iterable(part.texts for part in parts))
        starts = np.cumsum([0, *(len(part.texts) for part in parts)])
        codes = [merged.codes[at:][part.codes] for at, part in zip(starts, parts, strict=False)]
        return cls(merged.texts, np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer[Any]) -> str:
        return self.texts[int(self.codes[row])]

    def take(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(self.texts, self.codes[rows])

    def map(self, function: Callable[[str], Any], dtype: Any = float) -> NDArray[Any]:
        """Give `function` of each row's text."""
        return np.array([function(text) for text in self.texts], dtype=dtype)[self.codes]

    def where(self, test: Callable[[str], object]) -> Bools:
        return self.map(lambda text: bool(test(text)), bool)

    def among(self, texts: Container[str]) -> Bools:
        return self.where(lambda text: text in texts)

    def respelled(self, respell: Callable[[str], str]) -> Self:
        return self._with_texts(list(map(respell, self.texts)))

    def _with_texts(self, texts: list[str]) -> Self:
        return self if texts == self.texts else self.of(texts).take(self.codes)

    def compact(self) -> Self:
        """Forget the texts that no row holds."""
        held = self.counts > 0
        if held.all():
            return self
        texts = [text for text, keep in zip(self.texts, held.tolist(), strict=True) if keep]
        return type(self)(texts, (np.cumsum(held) - 1)[self.codes])

    def to_series(self) -> pl.Series:
        return pl.Series(self.texts, dtype=pl.String).gather(self.codes)

    def tolist(self) -> list[str]:
        return [self.texts[code] for code in self.codes.tolist()]

    @cached_property
    def counts(self) -> Ints:
        counts = np.zeros(len(self.texts), dtype=np.intp)
        np.add.at(counts, self.codes, 1)  # `bincount` would first widen all the codes.
        return counts

    @property
    def repeats(self) -> Bools:
        """Whether another row holds each row's text too."""
        return self.counts[self.codes] > 1

    @cached_property
    def blank(self) -> Bools:
        if "" not in self.texts:
            return np.zeros(len(self), dtype=bool)
        blank: Bools = self.codes == self.texts.index("")
        return blank

    @cached_property
    def folded(self) -> "Cells":
        """The cells as `name_key` spells them."""
        return self._with_texts(name_keys(self.texts))

    def equals(self, other: "Cells") -> Bools:
        """Whether each row holds the same text in both columns."""
        if len(other.texts) < len(self.texts):
            return other.equals(self)
        code_of = {text: code for code, text in enumerate(self.texts)}
        ours = np.fromiter(map(code_of.get, other.texts, repeat(-1)), np.intp)
        same: Bools = self.codes == ours[other.codes]
        return same

    def is_alias_of(self, other: "Cells") -> bool:
        """Whether each text stands beside just one of the other column's, and the reverse."""
        n_pairs = len(np.unique(self.codes.astype(np.int64) * len(other.texts) + other.codes))
        return n_pairs == len(self.compact().texts) == len(other.compact().texts)

    def is_distinct(self) -> bool:
        """Whether no two rows hold the same text, blank rows apart."""
        return bool(np.bincount(self.codes[~self.blank]).max(initial=0) <= 1)


def spread(lists: Sequence[Sequence[T]], codes: Ints) -> tuple[Ints, list[T], Ints]:
    """Give row `i` the entries of `lists[codes[i]]`, as when each distinct text holds a list.

    Return each entry's row, the lists end to end, and each entry's position in those.
    """
    sizes = np.array(list(map(len, lists)), dtype=np.intp)
    row, position = join_ranges((np.cumsum(sizes) - sizes)[codes], sizes[codes])
    return row, list(chain.from_iterable(lists)), position


def has_repeats(codes: Ints) -> Bools:
    """Whether a code other than -1 stands twice in each column of a matrix."""
    ordered = np.sort(codes, axis=0)
    return np.asarray(((np.diff(ordered, axis=0) == 0) & (ordered[1:] >= 0)).any(axis=0))


def merged_names(
    cells: Cells, uses: Ints | None = None, *, exact: bool, noun: str = "item"
) -> tuple[Cells, list[str]]:
    """Give names one spelling each, unless `exact`, and a note if that merged any."""
    if exact:
        return without_point_zero(cells.compact()), []
    names, merged = one_spelling(cells, uses)
    more = f", and likewise for {len(merged) - 1:,} more" if len(merged) > 1 else ""
    notes = [
        f"Names that differ only in case, spacing or Unicode form are one {noun}: "
        f"{listed(spellings)}{more}. --exact-names keeps them apart."
        for spellings in merged[:1]
    ]
    return names, notes + slips(names, f"{noun}s", uses)


def slips(cells: Cells, nouns: str, uses: Ints | None = None) -> list[str]:
    """A note if names differ only in punctuation or markup, or one that stands once by a letter."""
    if len(cells.texts) > _MOST_COMPARED:
        return []
    counts = np.bincount(cells.codes, uses, len(cells.texts)).tolist()
    held = {name: n for name, n in zip(cells.texts, counts, strict=True) if n and len(name) < 100}
    seen: dict[str, str] = {}
    bare = (_INESSENTIAL.sub("", key).strip(" .,;:!?*'\"`") for key in name_keys(list(held)))
    alike = [(seen.setdefault(k, name), name) for k, name in zip(bare, held, strict=True) if k]
    rare = [name for name, n in held.items() if n == 1 and _WORDS.fullmatch(name)]
    common = [name for name, n in held.items() if n > 1]
    if len(rare) * len(common) <= _MOST_SPELL_CHECKED:
        alike += [(near, n) for n in rare for near in get_close_matches(n, common, 1, 0.85)]
    if not (pairs := sorted({tuple(sorted(pair)) for pair in alike if pair[0] != pair[1]})):
        return []
    more = f" So do {', and '.join(map(listed, pairs[1:4]))}." if pairs[1:] else ""
    return [f"{listed(pairs[0])} look alike, but are two {nouns}.{more} If one is a slip, fix it."]


def one_spelling(cells: Cells, uses: Ints | None = None) -> tuple[Cells, list[list[str]]]:
    """Give each name its commonest spelling. Also list the spellings that were merged.

    `uses` says how often each row counts.
    """
    cells = without_point_zero(cells.compact())
    folded = name_keys(cells.texts)
    if folded == cells.texts or len(set(folded)) == len(folded):
        return cells, []
    keys = Cells.of(folded)
    spellings: list[list[str]] = [[] for _ in keys.texts]
    counts = np.bincount(cells.codes, uses)
    shouted = map(str.isupper, cells.texts)
    by_merit = sorted(zip((-counts).tolist(), shouted, cells.texts, keys.codes, strict=True))
    for *_, text, key in by_merit:
        spellings[key].append(text)
    merged = Cells([group[0] for group in spellings], keys.codes[cells.codes])
    return merged, sorted(group for group in spellings if len(group) > 1)


def without_point_zero(cells: Cells) -> Cells:
    """Write ids such as `7.0` as `7`, unless they stand among versions such as `7.5`."""
    if not POINT_ZERO.search("\0".join([*cells.texts, ""])):
        return cells
    plain = cells.respelled(whole)
    if plain is cells or any("." in t and t.replace(".", "", 1).isdigit() for t in plain.texts):
        return cells
    return plain
