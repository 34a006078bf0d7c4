"""What a reader of drifting scores should know."""

from dataclasses import replace

import numpy as np

from preflearn.data.merging import merged
from preflearn.data.rows import Rows
from preflearn.data.times import DAY, as_dates, written
from preflearn.inference.fit import Fit
from preflearn.inference.observations.timeline import span_of
from preflearn.inference.terms.drifting import DriftLatent
from preflearn.support.arrays import Bools, Names
from preflearn.support.text import counted, listed

#: An item is active within so many usual breaks of a comparison, or this share of the data's span.
_BREAKS, _LEAST_REACH = 3.0, 0.02


def drift_notes(fit: Fit[DriftLatent], dated: bool) -> list[str]:
    """Say how fast scores drift, and what was approximated."""
    fitted, order_drift = fit.latent.trajectories, fit.latent.order_drift
    if not (span := span_of(fitted.time)):
        lone = "The comparisons are all of one time, so they show nothing of drift."
        return [lone] if len(fitted.rows) else []
    step = 10 ** np.floor(np.log10(span / 2))
    steps = [(step, counted(step, "unit") + " of time")]
    if dated:
        steps = [
            (365.25 * DAY, "a year"),
            (30 * DAY, "a month"),
            (DAY, "a day"),
            (DAY / 24, "an hour"),
        ]
    step, words = next((each for each in steps if each[0] <= span / 2), steps[-1])
    change = (
        f"changes by {fitted.process.change(step):.2g}, where items differ from the average by "
        f"{fitted.process.scale:.2g} (standard deviations, on the {fit.likelihood.unit} "
        "scale)."
    )
    notes = [f"In {words}, a score typically {change}"]
    if fitted.p_steady > 0.5:
        notes = [
            "The votes show no clear drift, so the scores lean to constant ones. The intervals "
            f"allow for drift that could hide in them: that in {words} a score {change}"
        ]
    if order_drift is not None:
        first, last = fit.coefficients[-1] + order_drift.offset[[0, -1]]
        notes.append(
            f"The order effect changes over time, from {first:.2f} at first to {last:.2f} at last. "
            "A prediction takes it at its own time, and the figure given for it is its average."
        )
    if fitted.newcomers is not None:
        lasting, passing = fitted.newcomers[:, 0]
        notes.append(
            f"A newcomer is expected to start {lasting + passing:+.2f} from the items that were "
            f"there at first, and to stand {lasting:+.2f} from them with experience."
        )
    if not fitted.exact:
        notes.append(
            "With so many items and comparisons, what opponents add to an item's doubt is "
            "estimated from draws, so standard errors are approximate."
        )
    return notes


def time_text(time: float, dated: bool) -> str:
    times = np.array([time])
    return written(as_dates(times) if dated else times)[0]


def active_items(fit: DriftLatent) -> Bools:
    """Mark the items that were compared near the time `now`, or near the data's end beyond it.

    The usual break is the one that three quarters of the items' idle time lie within, so that the
    break between two seasons does not retire a league.
    """
    timeline, size = fit.trajectories.timeline, fit.trajectories.n_items
    if not len(breaks := np.sort(timeline.elapsed[np.isfinite(timeline.elapsed)])):
        return np.ones(size, dtype=bool)
    usual = breaks[np.searchsorted(np.cumsum(breaks), 0.75 * breaks.sum())]
    now = np.clip(fit.now, timeline.time.min(), timeline.time.max())
    has_begun = np.bincount(timeline.item, timeline.time <= now, size) > 0
    distance = np.full(size, np.inf)
    np.minimum.at(distance, timeline.item, np.abs(timeline.time - now))
    reach = max(_BREAKS * usual, _LEAST_REACH * span_of(timeline.time))
    return np.asarray(distance <= distance.min() + np.where(has_begun, reach, reach / _BREAKS))


def time_notes(fit: DriftLatent, dated: bool, names: Names) -> list[str]:
    """Say what time a ranking is for, and how far its comparisons are from that."""
    timeline = fit.trajectories.timeline
    if not len(timeline):
        return []
    notes = [f"The scores are those at {time_text(fit.now, dated)}."]
    start, end = timeline.time.min(), timeline.time.max()
    if not start <= fit.now <= end:
        notes.append(
            f"That is outside the comparisons, which run from {time_text(start, dated)} to "
            f"{time_text(end, dated)}, so the scores are extrapolated."
        )
    if (idle := ~active_items(fit)).any():
        notes.append(f"Not compared near this time, and so listed apart: {listed(names[idle])}.")
    return notes


def repeat_doubts(fitted: Rows, later: Rows) -> list[str]:
    """Doubt later rows that the fit seems to hold already."""
    if not len(later) or not len(recent := fitted.take(fitted.time >= later.time.min())):
        return []
    size = 1 + max(
        int(side.max()) for rows in (recent, later) for side in (rows.first, rows.second)
    )
    parts = [replace(rows, covariates=None, mates=None) for rows in (recent, later)]
    old, new, both = (len(merged(rows, size, "time")) for rows in (*parts, Rows.joined(parts)))
    if 2 * (old + new - both) <= min(old, new):
        return []
    return [
        f"The fit already has comparisons of the same pairs at the same times, in "
        f"{counted(old + new - both, 'case')}. Both count, so forecast only rows that it lacks."
    ]
