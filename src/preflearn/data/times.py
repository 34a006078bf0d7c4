"""Times as the library holds them: numbers, or dates in UTC to the microsecond."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats

#: A day, in the numbers of `as_numbers`.
DAY = 86_400e6


def as_times(values: Any, what: str) -> Any:
    """Take numbers, dates of any library, ISO texts, or durations as days. A gap is NaN or NaT."""
    array = np.asarray(values)
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "D")
    try:
        if array.dtype.kind in "OU":
            distinct = {value: _naive(value) for value in set(array.ravel().tolist())}
            array = np.array(
                [distinct[value] for value in array.ravel().tolist()], "datetime64[us]"
            )
        return array.astype(np.float64 if array.dtype.kind in "iuf" else "datetime64[us]")
    except (TypeError, ValueError) as error:
        raise PreferenceDataError(
            f"{what} must hold dates, such as 2016-06-01, or numbers: {error}."
        ) from None


def _naive(value: Any) -> Any:
    """NumPy knows no zones, and would take `"20110828"` for a year."""
    if value != value:
        return None
    if isinstance(value, int | float):
        raise TypeError(f"{value} stands among dates or missing values")
    if isinstance(value, str) and len(value) > len("2016-06"):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime) and value.tzinfo is not None:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def as_numbers(times: Any) -> Floats:
    """Give times as numbers: dates count microseconds, which is exact for three centuries."""
    return np.asarray(times).astype(np.float64)


def as_dates(numbers: Floats) -> Any:
    return np.round(numbers).astype(np.int64).astype("datetime64[us]")


def written(times: Any) -> list[str]:
    """Write dates in ISO form, as finely as any of them needs, and numbers in full."""
    if times.dtype.kind != "M":
        return [f"{time:.15g}" for time in times.tolist()]
    unit = next(u for u in ("D", "s", "us") if (times.astype(f"datetime64[{u}]") == times).all())
    return list(times.astype(f"datetime64[{unit}]").astype(str).tolist())
