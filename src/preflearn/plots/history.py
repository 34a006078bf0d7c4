"""Scores over time, as curves with bands."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from preflearn.errors import PreferenceDataError
from preflearn.items.dynamic.model import DynamicBradleyTerry, time_of
from preflearn.plots.canvas import GREY, axes_or_new, axis_names, literal

_TOP, _N_TIMES = 5, 300
#: Okabe and Ito's colours and one of Tol's, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#777777")
#: So many letters of names fit in an inch of the legend, where a key takes as much as six.
_LETTERS_AN_INCH, _KEY_LETTERS = 12, 6


def plot_history(
    model: Any, items: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each item's score over time with its band, from its first comparison on.

    Parameters
    ----------
    model : a fitted DynamicBradleyTerry
    items : names, optional
        The default is all of up to eight, and else the five that rank best at the last time.
    level : float
        The probability that a band holds the truth, at any one time.
    ax : Matplotlib axes, optional
    """
    if not isinstance(model, DynamicBradleyTerry):
        raise PreferenceDataError(f"Give a DynamicBradleyTerry, not a {type(model).__name__}.")
    ranking, title = model.ranking(), None
    if items is None:
        items = ranking.items[ranking.n_comparisons > 0]
        if len(items) > len(_COLOURS):
            items, title = items[:_TOP], f"The {_TOP} leaders of {len(items):,}"
    played, now = model.history(items), time_of(model)
    if not len(played):
        raise PreferenceDataError("None of these items was compared, so there is nothing to draw.")
    start, end = played.time.min(), max(now, model.last_time_)
    grid = np.append(start + (end - start) * np.linspace(0, 1, _N_TIMES), now)
    history = model.history(items, times=grid, level=level)
    at_now = np.flatnonzero((history.time == now) & np.isin(history.item, played.item))
    at_now = at_now[np.argsort(-history.score[at_now], kind="stable")]

    ax, lines = axes_or_new(ax, 8, 4.5), []
    ax.axhline(0, color=GREY, lw=0.5)
    for number, item in enumerate(history.item[at_now]):
        shown = (history.item == item) & (history.time >= played.time[played.item == item][0])
        time, colour = history.time[shown], _COLOURS[number % len(_COLOURS)]
        band = history.low[shown], history.high[shown]
        ax.fill_between(time, *band, color=colour, alpha=min(0.5 / len(at_now), 0.18), lw=0)
        dashes = ("-", "--", ":")[number // len(_COLOURS) % 3]
        dot = "o" if len(time) == 1 else ""
        lines += ax.plot(time, history.score[shown], color=colour, ls=dashes, lw=1.8, marker=dot)
    if now != model.last_time_:
        ax.axvline(now, color=GREY, lw=1, ls=":")
    ax.set(ylabel=f"Score ({ranking.scale}), with its {100 * level:g}% band", xmargin=0)
    _time_ticks(ax, played.time)
    _legend(ax, lines, axis_names(history.name[at_now]), title)
    return ax


def _time_ticks(ax: Axes, times: Any) -> None:
    if times.dtype.kind == "M":
        ticks = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(ticks)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=bool((times % 1 == 0).all())))
        ax.ticklabel_format(axis="x", useOffset=False)


def _legend(ax: Axes, lines: list[Any], names: list[str], title: str | None) -> None:
    """Put it above the curves, in as many columns as fit."""
    room = _LETTERS_AN_INCH * ax.bbox.width / ax.figure.dpi
    key = ax.legend(
        lines,
        names,
        title=title,
        alignment="left",
        ncols=max(int(room / (max(map(len, names)) + _KEY_LETTERS)), 1),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        frameon=False,
        handlelength=1.2,
        columnspacing=1.2,
        borderaxespad=0,
    )
    for text in key.get_texts():
        text.set(**literal())
