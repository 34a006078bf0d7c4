"""Names of items, labels and judges. A name is a string or an integer, and `7` is `"7"`."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import count, filterfalse, repeat
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from preflearn.data.value_codes import number_values
from preflearn.errors import PreferenceDataError, RowError
from preflearn.support.arrays import Ints, Names
from preflearn.support.text import quoted

if TYPE_CHECKING:
    import polars as pl

#: Usually every name of a column stands within so many rows of its top.
_TOP = 200_000


def factorize(values: Any, what: str) -> tuple[Names, Ints]:
    """Give the distinct names, sorted, and the position of each value among them."""
    column = _as_column(values, what)
    if isinstance(column, np.ndarray) and column.dtype == np.int64:
        return number_keys(column)
    try:
        distinct, codes = _number_values(column)
    except TypeError:
        raise PreferenceDataError(f"{what} must be a flat list of strings or integers.") from None
    all_text = set(map(type, distinct)) == {str}
    names = list(distinct) if all_text else [_as_name(value) for value in distinct]
    if None in names:
        row = int(np.argmax(np.array([name is None for name in names])[codes]))
        value = distinct[codes[row]]
        raise RowError(row, f"{what} is {value!r}, but a name is a string or an integer.")
    ordered, positions = _sort_names(names)
    return ordered, renumbered(codes, positions)


def renumbered(codes: Ints, position: Ints) -> Ints:
    """Return `position[codes]`. Fresh memory is slow, so this may overwrite `codes`."""
    if codes.dtype != position.dtype or not codes.flags.writeable:
        return position[codes]
    return np.take(position, codes, out=codes, mode="clip")


def number_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Give the distinct integers, sorted, and the position of each key among them."""
    size = len(keys)
    if not size or keys.min() < 0 or (largest := int(keys.max())) >= 2**62 // size:
        return np.unique(keys, return_inverse=True)
    if largest < 4 * size:
        present = np.bincount(keys) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]
    # Sorting keys that carry their row in the low bits is several times faster than an argsort.
    bits = (size - 1).bit_length()
    packed = np.left_shift(keys, bits, dtype=np.int64)
    positions = np.arange(size)
    packed |= positions
    packed.sort()
    rows = packed & (2**bits - 1)
    packed >>= bits
    new = np.concatenate([[True], packed[1:] != packed[:-1]])
    distinct, packed[:], packed[0] = packed[new], new, 0
    positions[rows] = np.cumsum(packed, out=packed)
    return distinct, positions


def number_series(series: "pl.Series") -> "tuple[pl.Series, Ints]":
    """Give the distinct texts in the order of their first rows, and each row's position there.

    The positions have 32 bits, and may be read-only.
    """
    import polars as pl

    # Categories of its own keep the names out of the table that Polars shares across a process.
    codes = series.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy()
    size = len(codes)
    first = np.full(int(codes.max(initial=0)) + 1, size)
    for end in (min(size, _TOP), size):
        if first.max() == size:
            np.minimum.at(first, codes[:end], np.arange(end))
    if not (np.diff(first) > 0).all():
        codes = np.argsort(np.argsort(first)).astype(np.int32)[codes]
    return series.gather(np.sort(first[first < size])), codes.view(np.int32)


def as_names(values: Any, what: str) -> Names:
    """Give the values as an array of names, in their own order."""
    distinct, codes = factorize(values, what)
    return distinct[codes]


def as_distinct_names(values: Any, what: str) -> Names:
    """As `as_names`, but refuse a name that stands twice."""
    distinct, codes = factorize(values, what)
    if len(distinct) < len(codes):
        twice = distinct[np.argmax(np.bincount(codes) > 1)]
        raise PreferenceDataError(f"{what} lists {quoted(twice)} more than once.")
    return distinct[codes]


def union(*parts: Names) -> Names:
    """Give the names that stand in any part, sorted."""
    return _sort_names([name for part in parts for name in part.tolist()])[0]


def locate(wanted: Names, among: Names) -> Ints:
    """Give the position of each wanted name in `among`, or -1 where it is not there."""
    position_of = dict(zip(map(str, among.tolist()), count()))
    found = map(position_of.get, map(str, wanted.tolist()), repeat(-1))
    return np.fromiter(found, np.intp, len(wanted))


def nearest_match(name: object, among: Iterable[object]) -> str:
    """A sentence that offers the name most like `name`, or nothing if none is close."""
    originals = {str(candidate).casefold(): candidate for candidate in among}
    close = get_close_matches(str(name).casefold(), originals, n=1, cutoff=0.5)
    return f" The nearest match is {quoted(originals[close[0]])}." if close else ""


def _as_column(values: Any, what: str) -> Any:
    """An array of integers or of text, a pandas or Polars column of text, or else a list."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise PreferenceDataError(f"{what} must be a list of names, not {values!r}.")
    if not hasattr(values, "__array__"):
        return values if isinstance(values, list) else list(values)
    if hasattr(values, "factorize") and values.dtype.kind == "O":  # type: ignore[attr-defined]
        return values
    if hasattr(values, "has_nulls") and str(values.dtype) == "String" and not values.has_nulls():  # type: ignore[attr-defined]
        return values
    array = np.asarray(values)
    if array.ndim != 1:
        raise PreferenceDataError(f"{what} must have one dimension, but has shape {array.shape}.")
    if np.can_cast(array.dtype, np.int64):
        return array.astype(np.int64)
    return array if array.dtype.kind == "U" else array.tolist()


def _number_values(column: Any) -> tuple[list[Any], Ints]:
    """Give the distinct values in any order, and the position of each value among them."""
    if isinstance(column, list | np.ndarray):
        return number_values(column)
    if hasattr(column, "has_nulls"):
        distinct, codes = number_series(column)
        return distinct.to_list(), codes
    codes, distinct = column.factorize(use_na_sentinel=False)
    return list(distinct), codes


def _as_name(value: object) -> str | int | None:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value) and value == math.floor(value):
        return int(float(value))
    return None


def _sort_names(names: list[Any]) -> tuple[Names, Ints]:
    """Distinct names with numbers first, in numeric order whether or not they are text."""
    if all(isinstance(name, int) and abs(name) < 2**63 for name in names):
        return np.unique(np.array(names, dtype=np.int64), return_inverse=True)
    texts = list(map(str, names))
    every = sorted(dict.fromkeys(texts))  # Unlike a set, this keeps the runs that are sorted.
    ordered = [*sorted(filter(str.isdigit, every), key=len), *filterfalse(str.isdigit, every)]
    position_of = dict(zip(ordered, range(len(ordered)), strict=True))
    positions = np.fromiter(map(position_of.__getitem__, texts), np.intp, len(texts))
    return np.array(ordered, dtype=object), positions
