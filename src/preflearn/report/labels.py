"""The reports on label rankers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from preflearn import plots
from preflearn.data.features import FeatureTable
from preflearn.labels.evaluation import LabelQuality
from preflearn.plots.canvas import GREY, INK, name_ticks, rows_height
from preflearn.report.page import Plot, Report, Section
from preflearn.support.text import counted
from preflearn.support.text_table import TextTable

_SURE = 0.8
_MOST_LABELS_DRAWN = 20


def labels_report(
    results: Sequence[LabelQuality], table: TextTable, X: Any, n_labels: int, ranker: Any = None
) -> Report:
    """Compare cross-validated rankers with the constant ranking, which comes last.

    With a fitted `ranker`, also show what it says of the first row.
    """
    *models, constant = results
    best = max(models, key=lambda result: result.mean("kendall_tau"))
    right, base = ((1 + result.mean("kendall_tau")) / 2 for result in (best, constant))
    who = "The model" if len(models) == 1 else f'The best model, "{best.model}",'
    finding = [f"{who} puts {right:.0%} of label pairs in the right order, on rows it never saw."]
    lead = best.by_fold[:, 0] - constant.by_fold[:, 0]
    if lead.mean() > 2 * lead.std(ddof=1) / len(lead) ** 0.5:
        finding.append(f"One ranking for every row gets {base:.0%}, so the features help.")
    else:
        finding.append(f"One ranking for every row gets {base:.0%}: the features add little.")
    finding.append(f"It names the top label in {1 - best.mean('top_error'):.0%} of rows.")

    quality: list[Any] = [
        "Kendall's tau and Spearman's rho are 1 for a perfect ranking, and 0 for a random one. Top "
        "error is the share of rows whose best label is missed. Deviations count places.",
        Plot(partial(_plot_folds, results), rows_height(len(results)) + 0.3),
        table,
    ]
    sections = [Section("Quality on held-out rows", quality)]
    if ranker is not None and n_labels <= _MOST_LABELS_DRAWN:
        sections.append(_example_section(ranker, X))
    return Report(f"Ranking {n_labels:,} labels, from {counted(len(X), 'row')}", finding, sections)


def _plot_folds(results: Sequence[LabelQuality], *, ax: Axes) -> None:
    for row, result in enumerate(results):
        ax.plot(result.by_fold[:, 0], [row] * len(result.by_fold), "|", color=GREY, markersize=10)
        ax.plot(result.mean("kendall_tau"), row, "o", color=INK)
    name_ticks(ax.yaxis, [result.model for result in results])
    ax.set(xlabel="Kendall's tau: the mean, and each fold", ylim=(len(results) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)


def _example_section(ranker: Any, X: Any) -> Section:
    order = ranker.predict_partial_order(FeatureTable.of(X[:1]), threshold=_SURE)[0]
    reading = (
        f"What the model is at least {_SURE:.0%} sure of for the table's first row, with the best "
        "label on top. Labels with no downward path between them are too close to call."
    )
    draw = partial(plots.plot_partial_order, order, labels=ranker.labels_)
    return Section("An example", [reading, Plot(draw, 1 + 0.4 * len(set(order.sum(axis=0))))])
