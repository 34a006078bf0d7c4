"""The part of a report that shows scores over time."""

from dataclasses import replace
from functools import partial
from typing import Any

from preflearn.data.ranking import Ranking
from preflearn.items.dynamic.model import written_time
from preflearn.plots import plot_history
from preflearn.report.parts import Plot, Report, Section

_ITEMS_PLOTTED = 6


def with_history(report: Report, model: Any, ranking: Ranking) -> Report:
    """Date a report on a ranking, and put the leaders' curves first."""
    leaders = ranking.items[ranking.n_comparisons > 0][:_ITEMS_PLOTTED]
    reading = (
        "The leaders' scores, against the average item of each time. At any one time, a band holds "
        f"the true score with a probability of {100 * ranking.level:g}%. It widens while an item "
        "is idle."
    )
    plot = Plot(reading, partial(plot_history, model, leaders, level=ranking.level), 4.2)
    sections = [Section("Over time", [plot]), *report.sections]
    return replace(report, title=f"{report.title}, at {written_time(model)}", sections=sections)
