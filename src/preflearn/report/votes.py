"""The report on how well item models predict held-out votes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from preflearn import plots
from preflearn.items.evaluation import HeldOut
from preflearn.report.page import Plot, Report, Section
from preflearn.support.text import listed
from preflearn.support.text_table import TextTable


def votes_report(results: Sequence[HeldOut], table: TextTable, hold_out: str) -> Report:
    """Compare cross-validated models with a coin, which comes last."""
    *models, coin = results
    best = min(models, key=lambda result: result.log_loss)
    losses = f"Its log loss is {best.log_loss:.3f}, against {coin.log_loss:.3f} for a coin."
    if best.log_loss >= coin.log_loss:
        finding = ["No model predicts better than a coin.", f'The best is "{best.model}". {losses}']
    else:
        who = "The model" if len(models) == 1 else f'The best model, "{best.model}",'
        finding = [f"{who} picks the winner of {best.accuracy:.0%} of votes it never saw.", losses]
    bar = best.log_loss + best.std("log_loss")
    if close := [other.model for other in models if other is not best and other.log_loss <= bar]:
        finding.append(f"Within the spread between folds of that: {listed(close)}.")

    quality: list[Any] = [
        "Accuracy leaves out ties. Log loss also judges the stated chances, and lower is better. "
        "Calibration error is how far those chances are from what happened, on average.",
        table,
    ]
    calibration: list[Any] = [
        "A model whose chances can be taken at their word follows the dotted line. A flatter curve "
        "is too sure of itself.",
        Plot(partial(_plot_calibrations, models), 5, 5.5),
    ]
    sections = [Section("The models side by side", quality), Section("Calibration", calibration)]
    return Report(f"Predicting for new {hold_out}", finding, sections)


def _plot_calibrations(models: Sequence[HeldOut], *, ax: Axes) -> None:
    for each in models:
        plots.plot_calibration(
            each.outcome, each.chance, sample_weight=each.weight, label=each.model, ax=ax
        )
