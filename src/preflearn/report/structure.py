"""The reports on aspects and on clusters of judges."""

from functools import partial
from typing import Any

from preflearn import plots
from preflearn.plots.canvas import rows_height
from preflearn.report.page import Plot, Report, Section
from preflearn.structure.findings import Findings, describe_aspects, describe_clusters
from preflearn.support.text import counted


def aspects_report(model: Any) -> Report:
    parts: list[Any] = [
        "A filled cell says that the item has the aspect. Between two items, only the aspects that "
        "they do not share decide the choice.",
        Plot(partial(plots.plot_aspects, model), rows_height(len(model.items_)) + 1),
    ]
    title = f"The aspects behind choices among {counted(len(model.items_), 'item')}"
    return _report(title, describe_aspects(model), Section("Who has which aspect", parts))


def clusters_report(model: Any) -> Report:
    parts: list[Any] = [
        "There is a row and a column for each judge. A clear group shows as a dark square.",
        Plot(partial(plots.plot_clusters, model), 4.8, 8.6),
    ]
    title = f"Groups of taste among {counted(len(model.judges_), 'judge')}"
    return _report(title, describe_clusters(model), Section("Who agrees with whom", parts))


def _report(title: str, findings: Findings, picture: Section) -> Report:
    headline, _, rest = findings.summary.partition(". ")
    details = Section("In detail", [part for table in findings.tables for part in table])
    return Report(title, [f"{headline}.", rest] if rest else [headline], [picture, details])
