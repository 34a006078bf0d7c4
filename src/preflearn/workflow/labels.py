"""Label rankers on a label table: fitted, and cross-validated."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import median
from typing import Any

from preflearn.analysis.held_out import labels_finding
from preflearn.data.label_preferences import LabelPreferences
from preflearn.errors import note
from preflearn.results.result_table import PlainTable
from preflearn.support.text import counted
from preflearn.workflow.answer import Answer
from preflearn.workflow.flags import split_options
from preflearn.workflow.folds import Run, means_and_spreads, validate_each
from preflearn.workflow.models import LABEL_MODELS, make_model
from preflearn.workflow.reading import (
    read_labels,
)


def labels(
    source: Any,
    *,
    model: str = "auto",
    folds: int = 5,
    seed: int = 0,
    jobs: int = -1,
    **options: Any,
) -> Answer:
    """Fit a label ranker on all rows, and cross-validate it."""
    reading, model_options = split_options(options)
    run = Run(folds, seed, jobs, reading.verbose)
    X, Y = read_labels(source, reading)
    ranker = make_model(
        model, LABEL_MODELS, model_options, seed=seed, jobs=jobs, verbose=reading.verbose
    )
    note(*getattr(ranker.fit(X, Y), "notes_", ()))
    answer = on_labels({model: ranker}, X, Y, run, ranker)
    return replace(answer, facts={"model": type(ranker).__name__, **answer.facts}, model=ranker)


def on_labels(
    rankers: Mapping[str, Any], X: Any, Y: LabelPreferences, run: Run, fitted: Any = None
) -> Answer:
    """Without a `fitted` ranker, the point is to choose one, so the median fit is timed too."""
    from preflearn.labels import inputs
    from preflearn.labels.evaluation import MEASURES, constant_ranks, cross_validate, deal_rows

    features, rows, _ = inputs.training_rows(inputs.as_features(X), Y, None)
    dealt = deal_rows(rows, run.folds, run.seed)
    if silent := len(rows) - sum(map(len, dealt)):
        note(f"Not scored: {counted(silent, 'row')} in which all labels are tied or unknown.")
    results = validate_each(cross_validate, rankers, "constant", run, features, rows, dealt)
    note(
        f"{counted(len(rows), 'row')}, {rows.n_labels:,} labels: means and standard deviations "
        f'over {len(dealt)} held-out folds. "constant" gives every row the same ranking.'
    )
    columns: dict[str, Any] = {"model": [result.model for result in results]}
    for measure in MEASURES:
        columns[measure] = [result.mean(measure) for result in results]
        columns[f"{measure}_std"] = [result.std(measure) for result in results]
    if fitted is None:
        columns["seconds"] = [float(median(result.seconds)) for result in results]
    table = PlainTable(columns, means_and_spreads(columns))

    def report() -> Any:
        from preflearn.report.labels import labels_report

        return labels_report(results, means_and_spreads(columns), X, Y, fitted)

    def plot() -> Any:
        from preflearn.plots.quality import draw_folds

        return draw_folds(results)

    facts = {"n_rows": len(rows), "labels": rows.labels.tolist(), "n_folds": len(dealt)}
    finding = labels_finding(results, Y.labels[constant_ranks(Y).argmin()])
    return Answer({"models": table}, finding, facts, report=report, plot=plot)
