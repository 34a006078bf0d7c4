"""A test of whether scores that were fitted as constant change over time.

The votes are cut into stretches of time, and each item's residuals are summed in each. Under
drift, neighbouring stretches have like residuals. Without it, the signs of whole stretches are
exchangeable, however opponents correlate the residuals within one. What two votes of one judge or
of one group have in common is left out, so that neither passes for drift.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.data.choice_pairs import pairs_of_choices
from preflearn.data.choices import Choices, assemble_choices, items_of, options_of
from preflearn.data.comparisons import (
    Comparisons,
    assemble,
    lines_of,
    rows_of,
    table_of,
    with_lines,
)
from preflearn.data.merging import merged
from preflearn.data.names import number_keys
from preflearn.data.rows import Rows, side_signs
from preflearn.data.samples import UnusedDates, unused_dates_of
from preflearn.errors import PreferenceDataError, note, warn
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.methods.approximation import Start, find_mode
from preflearn.inference.observations.votes import VoteModel
from preflearn.inference.priors.scores import ScorePrior
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import quoted

_STRETCHES, _REACH = 48, 3.0
_FLIPS, _LEVEL = 1999, 0.005
#: A sample of so many rows shows any drift that matters, and keeps large files quick.
_MOST_ROWS = 50_000
#: Rankings are followed through their pairs, and unasked only if those are no more than this.
_MOST_PAIRS = 2_000_000
#: Dates within so short a time are the order of the work, and no history.
_SHORTEST = np.timedelta64(1, "D")


def with_drifting_dates(given: Comparisons | Choices) -> Comparisons | Choices | None:
    """Return the answers with their file's dates as times, if the scores clearly drift."""
    if (dates := unused_dates_of(given)) is None:
        return None
    if isinstance(given, Comparisons):
        return _dated(given, dates) if _clearly_drift(given, dates) else None
    options = options_of(given)
    n_pairs = (options.n_pairs / np.maximum(options.weight, 1e-300)[options.owner]).sum() / 2
    if options.item is None or options.attributes is not None or n_pairs > _MOST_PAIRS:
        return None
    pairs = pairs_of_choices(given)
    question = np.asarray(rows_of(pairs).ranking)
    by_pair = replace(dates, read=lambda chosen: dates.read(question[chosen]))
    return _dated(given, dates) if _clearly_drift(pairs, by_pair) else None


def drift_notes(votes: Comparisons) -> list[str]:
    """Note clear drift, for a model that was asked for constant scores."""
    averaged = (
        "The scores clearly change over time, and these are their averages over all of it. "
        "DynamicBradleyTerry (--time) follows them."
    )
    return [averaged] if _clearly_drift(votes, unused_dates_of(votes)) else []


def _dated(given: Comparisons | Choices, dates: UnusedDates) -> Comparisons | Choices | None:
    try:
        time = dates.read(np.arange(len(given)))
    except PreferenceDataError as error:
        warn(f"The scores change over time, but cannot be followed: {error}")
        return None
    note(f"The scores clearly change over time, so they are followed by {quoted(dates.column)}.")
    return with_time(given, time)


def with_time(given: Comparisons | Choices, time: Any) -> Comparisons | Choices:
    if isinstance(given, Comparisons):
        timed = assemble(table_of(given), replace(rows_of(given), time=time), given.notes)
        return with_lines(timed, lines_of(given))
    return assemble_choices(items_of(given), replace(options_of(given), time=time), given.notes)


def _clearly_drift(votes: Comparisons, dates: UnusedDates | None) -> bool:
    """Test by the comparisons' own times, or else by `dates`."""
    rng = np.random.default_rng(0)
    if (votes.time is None and dates is None) or not votes.weight.any():
        return False
    rows, size, chosen = rows_of(votes), len(votes.items), np.arange(len(votes))
    if len(rows) > _MOST_ROWS:  # Only an item with many votes can show drift.
        counts = rows.degrees(size)
        busy = np.minimum(counts[rows.first], counts[rows.second]) + rng.random(len(rows))
        rows = rows.take(chosen := np.sort(np.argpartition(-busy, _MOST_ROWS)[:_MOST_ROWS]))
    try:
        time = rows.time if dates is None else dates.read(chosen)
    except PreferenceDataError:  # Nobody asked for these dates, so they may be anything.
        return False
    if time.dtype.kind == "M" and np.ptp(time) < _SHORTEST:
        return False
    rows = replace(rows, covariates=None)
    model = VoteModel(Logistic(), order_effect=0.05 < rows.outcome.mean() < 0.95).with_teams_of(
        rows
    )
    pilot = model.sites(merged(rows, size, *model.key), size)
    found = find_mode(ScorePrior(size, 1.0), pilot, Start(), 1e-3 * size)
    local = model.sites(rows, size).given(found.sites.effects).derivatives(found.mean)
    products = _products(rows, _stretches(rows, time, rng), local.slope, local.precision)
    signs = rng.choice([-1.0, 1.0], (_FLIPS, _STRETCHES))
    flipped = np.einsum("ij,ij->i", signs @ products, signs)
    return bool(1 + (flipped >= products.sum() - 1e-12).sum() <= _LEVEL * (1 + _FLIPS))


def _stretches(rows: Rows, time: Any, rng: np.random.Generator) -> Ints:
    """Cut one time's votes at random, but never within a group, a ranking, or else a pair."""
    cluster = rows.group.values if rows.group else rows.ranking
    if cluster is None:
        low, high = np.sort([rows.first, rows.second], axis=0).astype(np.int64)
        cluster = low * (high.max() + 1) + high
    distinct, cluster = np.unique(cluster, return_inverse=True)
    step = np.unique(time, return_inverse=True)[1]
    place = step * len(distinct) + rng.permutation(len(distinct))[cluster]
    return np.asarray(np.searchsorted(np.sort(place), place) * _STRETCHES // len(rows))


def _products(rows: Rows, stretch: Ints, slope: Floats, precision: Floats) -> Floats:
    """Return the products of the items' residuals for each two stretches, weighed by nearness."""
    row, end = np.nonzero((ends := rows.ends) >= 0)
    item, slope = ends[row, end], side_signs(ends)[end] * slope[row]
    # An item's residuals must sum to zero, or the prior's pull would pass for lasting form.
    precision, stretch = precision[row], stretch[row]
    information = np.bincount(item, precision)[item] + 1e-300
    residual = slope - precision * np.bincount(item, slope)[item] / information
    # That makes any two of them opposed, the more so the shorter its career. This makes up for it.
    dispersion = min(float(residual @ residual / precision.sum()), 1.0)
    opposed = precision * np.sqrt(dispersion / information)

    def within(*clusters: Ints) -> Floats:
        cell, total = item, np.zeros((_STRETCHES, _STRETCHES))
        for cluster in clusters:
            cell = number_keys(cell.astype(np.int64) * len(rows) + cluster[row])[1]
        for values in (residual, opposed):
            entries = values / np.sqrt(information + _STRETCHES), (cell, stretch)
            sums = sparse.csr_array(entries, shape=(cell.max() + 1, _STRETCHES))
            total += (sums.T @ sums).toarray()
        return total

    named = (number_keys(each.values)[1] for each in (rows.judge, rows.group) if each)
    clusters = [cluster for cluster in named if cluster.any()]
    products = within() - sum(within(cluster) for cluster in clusters)
    if len(clusters) == 2:
        products += within(*clusters)
    apart = np.abs(np.subtract.outer(*[np.arange(_STRETCHES)] * 2))
    return np.asarray(products * np.exp(-apart / _REACH) * (apart > 0))
