"""Checks of the options that estimators and functions share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from preflearn.errors import PreferenceDataError

RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not (isinstance(value, str | None) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise PreferenceDataError(f"{name} must be one of {listed}, not {value!r}.")


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise PreferenceDataError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_count(name: str, value: object, *, at_least: int = 1) -> int:
    """Give `value` as an integer, refusing anything that is not a large enough whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise PreferenceDataError(
            f"{name} must be a whole number of at least {at_least}, not {value!r}."
        )
    return int(value)


def check_between(
    name: str, value: object, low: float = 0.0, high: float = math.inf, *, closed: bool = False
) -> float:
    """Give `value` as a finite number between the bounds, which count only if `closed`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low <= number <= high if closed else low < number < high):
            return number
    if math.isinf(high):
        bounds = f"of at least {low:g}" if closed else f"above {low:g}"
    else:
        bounds = f"from {low:g} to {high:g}" if closed else f"between {low:g} and {high:g}"
    raise PreferenceDataError(f"{name} must be a number {bounds}, not {value!r}.")


def number_or_auto(name: str, value: object) -> float | None:
    """Give `value` as a positive number, or `None` for `"auto"`."""
    if not isinstance(value, str):
        return check_between(name, value)
    if value != "auto":
        raise PreferenceDataError(f"{name} must be 'auto' or a number above 0, not {value!r}.")
    return None


def check_prior_scale(value: object) -> float | str | None:
    """Give a prior's scale as a number, `"auto"` to learn it, or `None` for a flat prior."""
    if isinstance(value, str) and value != "auto":
        raise PreferenceDataError(f'prior_scale must be "auto", a number or None, not {value!r}.')
    if value is None or isinstance(value, str):
        return value
    return check_between("prior_scale", value, 1e-9, 1e9, closed=True)


def as_generator(random_state: RandomState, *, default: int | None = None) -> np.random.Generator:
    """Give the generator that `random_state` asks for. `None` means the seed `default`, if any."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if random_state is None:
        return np.random.default_rng(default)
    return np.random.default_rng(check_count("random_state", random_state, at_least=0))
