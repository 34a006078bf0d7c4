"""A test of whether scores that were fitted as constant change over time.

The votes are cut into stretches of time, and each item's residuals are summed in each. Under
drift, neighbouring stretches have like residuals. Without it, the signs of whole stretches are
exchangeable, however opponents and groups correlate the residuals within one.
"""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from preflearn.data.comparisons import Comparisons, rows_of, unused_dates_of
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.observations.votes import VoteModel
from preflearn.items.bradley_terry.fit import ScoreFit
from preflearn.support.arrays import Floats, Ints

_STRETCHES, _REACH = 48, 3.0
_FLIPS, _LEVEL = 1999, 0.005
#: A sample of so many rows shows any drift that matters, and keeps large files quick.
_MOST_ROWS = 50_000


def drift_note(votes: Comparisons, model: VoteModel, fit: ScoreFit) -> list[str]:
    """Note clear drift, by the comparisons' times or by dates that their file has."""
    dates, rng = unused_dates_of(votes), np.random.default_rng(0)
    if (votes.time is None and dates is None) or not len(votes):
        return []
    chosen = rng.choice(len(votes), min(len(votes), _MOST_ROWS), replace=False)
    rows = rows_of(votes).take(chosen)
    try:
        time = rows.time if dates is None else dates.read(chosen)
    except PreferenceDataError:  # Nobody asked for these dates, so they may be anything.
        return []
    stretch = _stretches(rows, time, rng)
    sites = replace(model, link=fit.sites.likelihood).sites(rows, len(fit.mean))
    local = sites.given(fit.sites.effects).derivatives(fit.mean)
    item, slope = np.append(rows.first, rows.second), np.append(local.slope, -local.slope)
    p_value = _p_value(item, np.tile(stretch, 2), slope, np.tile(local.precision, 2), rng)
    if p_value > _LEVEL:
        return []
    column = "COLUMN" if dates is None else shlex.quote(dates.column)
    return [
        f"The scores clearly change over time (p = {p_value:.1g}, by a sign-flip test of the "
        "residuals), and this ranking averages over all of it. To follow them, use "
        f"DynamicBradleyTerry (--time {column})."
    ]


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


def _p_value(
    item: Ints, stretch: Ints, slope: Floats, precision: Floats, rng: np.random.Generator
) -> float:
    # An item's residuals must sum to zero, or the prior's pull would pass for lasting form.
    information = np.bincount(item, precision)[item] + 1e-300
    residual = slope - precision * np.bincount(item, slope)[item] / information
    weighted = residual / np.sqrt(information + _STRETCHES), (item, stretch)
    sums = sparse.csr_array(weighted, shape=(item.max() + 1, _STRETCHES))
    apart = np.abs(np.subtract.outer(*[np.arange(_STRETCHES)] * 2))
    products = (sums.T @ sums).toarray() * np.exp(-apart / _REACH) * (apart > 0)
    signs = rng.choice([-1.0, 1.0], (_FLIPS, _STRETCHES))
    flipped = np.einsum("ij,ij->i", signs @ products, signs)
    return float(1 + (flipped >= products.sum() - 1e-12).sum()) / (1 + _FLIPS)
