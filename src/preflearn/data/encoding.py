"""From a table of features to the numeric matrix that a model works on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from preflearn.data.features import FeatureTable, Levels, vector_starts
from preflearn.errors import PreferenceDataError, warn
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored
from preflearn.support.text import counted, listed, quoted

#: A column with more categories keeps this many of the commonest, and pools the others.
MOST_CATEGORIES = 100
#: Text that differs in every one of at least this many rows is a name, not a category.
_FEWEST_ROWS_FOR_NAMES = 10
#: Models square their features, and need room for sums and factors beyond that.
_LARGEST = 1e120

# What an encoded column holds, where it is not the indicator of a category (0, 1, ...).
_NUMBER = -1
_IS_MISSING = -2


@stored("feature-encoder")
@dataclass(frozen=True, eq=False)
class FeatureEncoder:
    """How features are encoded, as learned from the training rows.

    A number is centred and scaled, and a missing one takes the mean and sets an indicator. A
    category becomes indicators, centred, at which two different categories lie as far apart as the
    two values of a standardised, evenly split yes-or-no column. Constant columns carry nothing and
    are left out, so the result may have no columns at all. A vector's components share one scale,
    at which together they vary as much as one number.

    Attributes
    ----------
    columns, levels, origin
        Those of the training `FeatureTable`.
    source : (p,) integers
        The input column that each encoded column comes from, or for a vector its first.
    role, fill, centre, scale : (p,)
        The category that each encoded column indicates (or a negative code for a number or a
        missing value), what stands in for a missing value, and the standardisation.
    component : (p,) integers, or 0 for all
        The position within its vector.
    """

    columns: tuple[str, ...]
    levels: tuple[Levels, ...]
    origin: str
    source: Ints
    role: Ints
    fill: Floats
    centre: Floats
    scale: Floats
    component: Ints | int = 0

    @classmethod
    def fit(cls, features: Any, *, standardize: bool = True, weight: Floats | None = None) -> Self:
        """Learn the encoding. Without `standardize`, every numeric column stays as it is.

        `weight`, above 0 for each row, counts as that many copies of the row.
        """
        table = FeatureTable.of(features)
        weight = np.ones(len(table)) if weight is None else weight
        outputs, starts = [], vector_starts(table.columns)
        for index, (name, levels) in enumerate(zip(table.columns, table.levels, strict=True)):
            column = table.values[:, index]
            present = ~np.isnan(column)
            if levels is None:
                planned = _plan_number(column[present], weight[present], standardize)
            else:
                planned = _plan_categories(column[present].astype(np.intp), weight[present], name)
            if present.any() and not present.all() and starts[index] == index:
                missing = float(np.average(~present, weights=weight))
                planned.append((_IS_MISSING, missing, missing, 0.5))
            outputs += [(index, *output) for output in planned]
        column, role, fill, centre, scale = np.array(outputs, dtype=np.float64).reshape(-1, 5).T
        source = starts[column.astype(np.intp)]
        for start in np.flatnonzero(np.bincount(starts) > 1):
            shared = (source == start) & (role == _NUMBER)
            scale[shared] = np.hypot.reduce(scale[shared])
        if not standardize:
            centre, scale = np.zeros_like(centre), np.ones_like(scale)
        kept = (source, role.astype(np.intp), fill, centre, scale, column.astype(np.intp) - source)
        return cls(table.columns, table.levels, table.origin, *kept)

    @property
    def n_outputs(self) -> int:
        return len(self.source)

    def align(self, features: Any) -> Floats:
        """Give `(n, d)` raw values with the training codes; a new category counts as missing."""
        table = FeatureTable.of(features).aligned(self.columns, self.levels, self.origin)
        values = table.values
        for index, (known, found) in enumerate(zip(self.levels, table.levels, strict=True)):
            if known is None or found is None or len(found) == len(known):
                continue
            is_new = values[:, index] >= len(known)
            if is_new.any():
                new = [found[int(code)] for code in np.unique(values[is_new, index])]
                warn(
                    f"Feature {quoted(self.columns[index])} has values not seen at fit, which "
                    f"count as missing: {listed(new)}."
                )
                values[is_new, index] = np.nan
        return values

    def transform(self, features: Any) -> Floats:
        """Give the `(n, p)` encoded matrix, which has no missing values."""
        return self.encode(self.align(features))

    def encode(self, aligned: Floats) -> Floats:
        """As `transform`, for values that have been through `align`."""
        encoded = np.take(aligned, self.source + self.component, axis=1)
        missing = np.isnan(encoded)
        indicator = self.role >= 0
        encoded[:, indicator] = encoded[:, indicator] == self.role[indicator]
        np.copyto(encoded, self.fill, where=missing)
        flag = self.role == _IS_MISSING
        encoded[:, flag] = missing[:, flag]
        with np.errstate(over="ignore"):
            encoded -= self.centre
            encoded /= self.scale
        check_range(encoded)
        return encoded


def check_range(values: Floats) -> None:
    """Refuse encoded features on which a model's arithmetic would overflow."""
    if (size := max(values.max(initial=0), -values.min(initial=0))) > _LARGEST:
        raise PreferenceDataError(
            f"A feature has the size {size:.1e} after any standardising, and the model can take at "
            f"most {_LARGEST:.0e}. Rescale it, or use NaN if it stands for a missing value."
        )


_Output = tuple[int, float, float, float]  # role, fill, centre, scale


def _plan_number(present: Floats, weight: Floats, standardize: bool) -> list[_Output]:
    size = float(np.abs(present).max(initial=0.0))
    if size == 0:
        return [] if standardize else [(_NUMBER, 0.0, 0.0, 1.0)]
    # Dividing by the size first keeps the squares of huge or tiny values in range.
    mean = size * float(np.average(present / size, weights=weight))
    spread = size * float(np.sqrt(np.average(((present - mean) / size) ** 2, weights=weight)))
    if standardize and spread <= 1e-14 * size:
        return []
    return [(_NUMBER, mean, mean, spread)]


def _plan_categories(present: Ints, weight: Floats, name: str) -> list[_Output]:
    codes = np.unique(present)
    if len(codes) < 2:
        return []
    if len(codes) == len(present) >= _FEWEST_ROWS_FOR_NAMES:
        warn(f"Feature {quoted(name)} is text that differs in every row, so it is not used.")
        return []
    shares = np.bincount(present, weight)[codes] / weight.sum()
    if len(codes) == 2:
        return [(int(codes[1]), shares[1], shares[1], 0.5)]
    commonest = np.sort(np.argsort(-shares, kind="stable")[:MOST_CATEGORIES])
    if len(commonest) < len(codes):
        warn(
            f"Feature {quoted(name)} has {counted(len(codes), 'category', 'categories')}. The "
            f"{MOST_CATEGORIES} commonest are kept apart, and the others count as one."
        )
    return [(int(codes[k]), shares[k], shares[k], np.sqrt(0.5)) for k in commonest]
