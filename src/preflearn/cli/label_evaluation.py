"""Label rankers side by side, and against a constant ranking."""

from typing import Any

from preflearn.cli.evaluation import Evaluation, validate_each
from preflearn.cli.output import note
from preflearn.support.text import counted


def evaluate_labels(
    rankers: dict[str, Any],
    X: Any,
    y: Any,
    *,
    folds: int,
    seed: int,
    jobs: int,
    lenient: bool = False,
    timed: bool = False,
) -> Evaluation:
    """Cross-validate the rankers on the same folds. `timed` adds the time of the median fit."""
    from statistics import median

    from preflearn.labels import inputs
    from preflearn.labels.evaluation import MEASURES, cross_validate, deal_rows

    features, Y, _ = inputs.training_rows(inputs.as_features(X), y, None)
    dealt = deal_rows(Y, folds, seed)
    if silent := len(Y) - sum(map(len, dealt)):
        note(f"Not scored: {counted(silent, 'row')} in which all labels are tied or unknown.")
    results = validate_each(
        cross_validate, rankers, features, Y, dealt, baseline="constant", jobs=jobs, lenient=lenient
    )
    note(
        f"{counted(len(Y), 'row')}, {Y.n_labels:,} labels: means and standard deviations over "
        f'{len(dealt)} held-out folds. "constant" gives every row the same ranking.'
    )
    measures = {}
    for measure in MEASURES:
        measures[measure] = [result.mean(measure) for result in results]
        measures[f"{measure}_std"] = [result.std(measure) for result in results]
    if timed:
        measures["seconds"] = [float(median(result.seconds)) for result in results]
    about = {"n_rows": len(Y), "labels": Y.labels.tolist(), "n_folds": len(dealt)}
    return Evaluation(results, measures, about, {})
