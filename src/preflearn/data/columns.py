"""Checks of the columns that users give, with an entry for each sample."""

from typing import Any

import numpy as np

from preflearn.data.named_outcomes import enums_as_shares
from preflearn.data.rows import Coded, Covariates
from preflearn.data.times import as_times
from preflearn.errors import PreferenceDataError, RowError
from preflearn.support.arrays import Bools, Floats, unit_weights
from preflearn.support.text import counted, quoted


def check_outcomes(outcome: Any, size: int) -> Floats:
    """Give `size` outcomes from 0 to 1. `None` means that the first item always won."""
    if outcome is None:
        return np.ones(size)
    if isinstance(outcome, np.ndarray) and outcome.dtype == bool:
        return as_column(outcome, "outcome", size)
    values = as_column(enums_as_shares(outcome), "outcome", size)
    if (bad := np.flatnonzero(~((values >= 0) & (values <= 1)))).size:
        cause = f"the outcome is {values[bad[0]]:g}, but the first item's share is from 0 to 1."
        if set(np.unique(values)) <= {0, 1, 2}:
            cause += " If these are evalica's Winner codes, give np.choose(codes, [0.5, 1, 0])."
        raise RowError(int(bad[0]), cause)
    return values


def check_margins(margin: Any, outcome: Any, size: int) -> tuple[Floats | None, Floats]:
    """Return the margins and the outcomes, which are their signs unless they are given."""
    outcomes = check_outcomes(outcome, size)
    if margin is None:
        return None, outcomes
    margins = as_column(margin, "margin", size)
    signs = (1 + np.sign(margins)) / 2
    outcomes = signs if outcome is None else outcomes
    for row in np.flatnonzero(np.isinf(margins) | np.isnan(outcomes))[:1]:
        raise RowError(int(row), f"the margin is {margins[row]:g}, but must be a finite number.")
    is_open = np.isnan(margins) | (margins == 0)
    for row in np.flatnonzero(np.where(is_open, outcomes % 0.5 != 0, outcomes != signs))[:1]:
        raise RowError(
            int(row),
            f"the outcome {outcomes[row]:g} does not go with the margin {margins[row]:g}, which "
            "is the first side's score less the second's.",
        )
    return margins, outcomes


def check_weights(weight: Any, size: int) -> Floats:
    """Give `size` finite weights of at least 0. `None` means 1 each."""
    if weight is None:
        return unit_weights(size)
    values = as_column(weight, "weight", size)
    if (bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        cause = f"the weight is {values[bad[0]]:g}, but must be a number of at least 0."
        raise RowError(int(bad[0]), cause)
    return values


def optional_weights(weight: Any, size: int) -> Floats | None:
    return None if weight is None else check_weights(weight, size)


def check_flags(ordered: Any, size: int) -> Bools:
    if isinstance(ordered, bool):
        return np.full(size, ordered)
    values = as_column(ordered, "ordered", size)
    if (bad := np.flatnonzero((values != 0) & (values != 1))).size:
        raise RowError(int(bad[0]), f"ordered is {values[bad[0]]:g}, but must be true or false.")
    return values.astype(bool)


def as_numbers(values: Any, what: str) -> Floats:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PreferenceDataError(f"{what} must hold numbers: {error}.") from None


def as_column(values: Any, what: str, size: int) -> Floats:
    column = as_numbers(values, what)
    if column.ndim == 0:
        return np.full(size, column)
    if column.ndim != 1:
        raise PreferenceDataError(f"{what} must have one dimension, but has shape {column.shape}.")
    check_length(what, len(column), size)
    return column


def check_length(what: str, found: int, size: int) -> None:
    if found != size:
        entries = counted(found, "entry", "entries")
        raise PreferenceDataError(f"{what} has {entries}, but there are {counted(size, 'row')}.")


def optional_names(values: Any, what: str, size: int) -> Coded | None:
    if values is None:
        return None
    column = Coded.of(values, what)
    check_length(what, len(column.values), size)
    return column


def check_covariates(covariates: Any, size: int) -> Covariates | None:
    if covariates is None:
        return None
    values = as_numbers(covariates, "covariates")
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2:
        raise PreferenceDataError(f"covariates must be a table, but has shape {values.shape}.")
    check_length("covariates", len(values), size)
    named = getattr(covariates, "columns", [getattr(covariates, "name", None)] * values.shape[1])
    names = tuple(f"x{k}" if name in (None, "") else str(name) for k, name in enumerate(named))
    if (bad := np.argwhere(~np.isfinite(values))).size:
        row, column = bad[0]
        cause = f"the covariate {quoted(names[column])} is {values[row, column]:g}"
        raise RowError(int(row), f"{cause}, but must be a finite number.")
    return Covariates(names, values) if names else None


def check_times(time: Any, size: int) -> Any:
    if time is None:
        return None
    values = as_times(time, "time")
    check_length("time", values.size, size)
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        raise RowError(int(bad[0]), "the time is missing.")
    return values.ravel()
