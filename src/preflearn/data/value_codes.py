"""Number the distinct values of a list. A dictionary decides, and a cache spares it most rows.

A dictionary hashes each string and follows pointers to compare it. Short texts are two or three
times as quick to recognise in bulk, by their bytes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np

from preflearn.support.arrays import Ints, Names, blocks

_BLOCK = 2**13
#: The cache holds so many texts, each of at most so many words of 8 bytes.
_MOST_TEXTS, _MOST_WORDS = 2**15, 5
_SLOT_BITS = 17
_MULTIPLIERS = np.random.default_rng(0).integers(2**62, size=1 + _MOST_WORDS) * 2 + 1
_FIRST_BYTES = np.array([2 ** (8 * n) - 1 for n in range(9)], dtype=np.uint64).view(np.int64)


def number_values(column: list[Any] | Names) -> tuple[list[Any], Ints]:
    """Return the distinct values in the order of their first rows, and each row's position."""
    numbers: dict[Any, int] = defaultdict(count().__next__)

    def look_up(values: Iterable[Any]) -> Ints:
        return np.fromiter(map(numbers.__getitem__, values), np.intp)

    codes, cache = np.empty(len(column), np.intp), _Cache() if len(column) > _BLOCK else None
    for at in blocks(len(column), _BLOCK):
        block = column[at] if isinstance(column, list) else column[at].tolist()
        if cache and len(numbers) + _BLOCK <= _MOST_TEXTS and (spelling := _spelling(block)):
            codes[at] = cache.codes(block, spelling, look_up)
        else:
            codes[at], cache = look_up(block), None
    return list(numbers), codes


class _Cache:
    """Each slot has the code of the last text that was hashed to it, and each code its spelling."""

    def __init__(self) -> None:
        self._code = np.zeros(2**_SLOT_BITS, dtype=np.int32)
        self._spelling = np.zeros((1 + _MOST_WORDS, _MOST_TEXTS), dtype=np.int64)
        self._spelling[0] = -1

    def codes(
        self, texts: list[str], spelling: list[Ints], look_up: Callable[[Iterable[str]], Ints]
    ) -> Ints:
        mixed = sum(map(np.multiply, spelling, _MULTIPLIERS))
        slot = mixed >> (64 - _SLOT_BITS) & (2**_SLOT_BITS - 1)
        codes: Ints = self._code.take(slot).astype(np.intp)
        parts = list(zip(self._spelling, spelling, strict=False))
        missed = np.flatnonzero(np.any([known.take(codes) != own for known, own in parts], axis=0))
        found = look_up(map(texts.__getitem__, missed.tolist()))
        codes[missed] = self._code[slot[missed]] = found
        for known, own in parts:
            known[found] = own[missed]
        return codes


def _spelling(texts: list[Any]) -> list[Ints] | None:
    """Return the lengths in bytes and then the words, if the cache can hold these texts."""
    try:
        data = ("\0".join(texts) + "\0").encode()
    except (TypeError, UnicodeError):
        return None
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    starts = np.concatenate([[0], ends[:-1] + 1])
    lengths = ends - starts
    if len(ends) != len(texts) or (longest := int(lengths.max())) > 8 * _MOST_WORDS:
        return None
    padded = data + bytes(8 * _MOST_WORDS)
    word_at = np.ndarray(len(padded) - 7, "<i8", padded, strides=(1,))
    return [lengths] + [
        word_at[offset:][starts] & _FIRST_BYTES.take(lengths - offset, mode="clip")
        for offset in range(0, longest, 8)
    ]
