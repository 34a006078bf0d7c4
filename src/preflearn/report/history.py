"""The part of a report that shows scores over time."""

from dataclasses import replace
from functools import partial

from preflearn.items.dynamic.model import DynamicBradleyTerry, time_of, written_time
from preflearn.plots import plot_history
from preflearn.report.parts import Plot, Report, Section


def with_history(report: Report, model: DynamicBradleyTerry, level: float) -> Report:
    """Date a report on a ranking, and put the curves first."""
    reading = (
        "The scores against the average item of each time. At any one time, a band holds the true "
        f"score with a probability of {100 * level:g}%. It widens while an item is idle."
    )
    if time_of(model) != model.last_time_:
        reading += " The dotted line marks the time of this ranking."
    plot = Plot(reading, partial(plot_history, model, level=level), 4.2)
    sections = [Section("Over time", [plot]), *report.sections]
    return replace(report, title=f"{report.title}, at {written_time(model)}", sections=sections)
