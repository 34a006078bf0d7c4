"""The kinds of array that the library passes about, and two ways to spare their memory.

Memory that a process touches for the first time costs more than most arithmetic on it.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
#: Names of items, labels or judges: 64-bit integers, or else objects that are all strings.
Names: TypeAlias = NDArray[Any]


def blocks(size: int, width: int) -> Iterator[slice]:
    return (slice(start, start + width) for start in range(0, size, width))


def unit_weights(size: int) -> Floats:
    """Return ones that take no memory, and cannot be written to."""
    return np.broadcast_to(1.0, size)
