"""Scores over time, as curves with bands."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from preflearn.errors import PreferenceDataError
from preflearn.plots.canvas import axes_or_new, axis_names, literal

_TOP, _N_TIMES = 6, 300
#: Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def plot_history(
    model: Any, items: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each item's score over time with its band, from its first comparison on.

    Parameters
    ----------
    model : a fitted DynamicBradleyTerry
    items : names, optional
        The default is the six that rank best at the last time.
    level : float
        The probability that a band holds the truth, at any one time.
    ax : Matplotlib axes, optional
    """
    if not hasattr(model, "history"):
        raise PreferenceDataError(f"Give a DynamicBradleyTerry, not a {type(model).__name__}.")
    if items is None:
        ranking = model.ranking()
        items = ranking.items[ranking.n_comparisons > 0][:_TOP]
    played = model.history(items)
    if not len(played):
        raise PreferenceDataError("None of these items was compared, so there is nothing to draw.")
    start, end = played.time.min(), max(played.time.max(), model.last_time_)
    grid = start + (end - start) * np.linspace(0, 1, _N_TIMES)
    history, lines, names = model.history(items, times=grid, level=level), [], []
    ax = axes_or_new(ax, 8, 4.5)
    compared = dict.fromkeys(played.item.tolist())
    for number, item in enumerate(
        sorted(compared, key=lambda each: -history.score[history.item == each][-1])
    ):
        shown = (history.item == item) & (history.time >= played.time[played.item == item][0])
        time, colour = history.time[shown], _COLOURS[number % len(_COLOURS)]
        ax.fill_between(
            time, history.low[shown], history.high[shown], color=colour, alpha=0.14, lw=0
        )
        dashes = ("-", "--", ":")[number // len(_COLOURS) % 3]
        lines += ax.plot(time, history.score[shown], color=colour, linestyle=dashes)
        names.append(history.name[history.item == item][0])
    if grid.dtype.kind == "M":
        ticks = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ticks)
    ax.set(ylabel=f"Score, with its {100 * level:g}% band", xmargin=0)
    key = ax.legend(
        lines, axis_names(names), frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1)
    )
    for text in key.get_texts():
        text.set(**literal())
    return ax
