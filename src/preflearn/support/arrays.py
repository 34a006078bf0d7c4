"""Names for the kinds of array that the library passes about."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
#: Names of items, labels or judges: 64-bit integers, or else objects that are all strings.
Names: TypeAlias = NDArray[Any]
