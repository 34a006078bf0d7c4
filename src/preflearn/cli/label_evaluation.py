"""The label rankers by their names on the command line, and the table of their quality."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import preflearn
from preflearn.cli.flags import given
from preflearn.cli.output import emit, note, notes_so_far, records, show_progress
from preflearn.errors import PreferenceDataError
from preflearn.text import counted
from preflearn.text_table import TextTable, number

if TYPE_CHECKING:
    from preflearn.labels.evaluation import LabelQuality

LABEL_MODELS = ("auto", "logistic", "c45", "forest", "constraint", "gp")
_OWN_CLASSES = {"constraint": "ConstraintRanker", "gp": "GPLabelRanker"}
#: Options of `PairwiseRanker` that only some of its learners use.
_LEARNERS_OF = {"C": ("auto", "logistic"), "n_trees": ("auto", "forest")}
_HEADINGS = {
    "kendall_tau": "Kendall tau",
    "spearman_rho": "Spearman rho",
    "top_error": "top error",
    "mean_deviation": "mean deviation",
    "max_deviation": "max deviation",
}


@dataclass(frozen=True)
class LabelEvaluation:
    """The quality of some rankers on one table. The constant ranking comes last."""

    n_rows: int
    labels: list[Any]
    n_folds: int
    results: list["LabelQuality"]

    def columns(self, *, timed: bool) -> dict[str, list[Any]]:
        """Give a row for each model. The time is that of the median fit."""
        from statistics import median

        columns: dict[str, list[Any]] = {"model": [result.model for result in self.results]}
        for measure in _HEADINGS:
            columns[measure] = [result.mean(measure) for result in self.results]
            columns[f"{measure}_std"] = [result.std(measure) for result in self.results]
        if timed:
            columns["seconds"] = [float(median(result.seconds)) for result in self.results]
        return columns

    def text_table(self, *, timed: bool) -> TextTable:
        columns = self.columns(timed=timed)
        cells = {"model": columns["model"]}
        for measure, heading in _HEADINGS.items():
            both = zip(columns[measure], columns[f"{measure}_std"], strict=True)
            shown = [" ± ".join(filter(None, map(number, pair))) for pair in both]
            if any(shown):
                cells[heading] = shown
        if timed:
            cells["seconds"] = [number(seconds, 2) for seconds in columns["seconds"]]
        return TextTable(cells, left={"model"})

    def emit(self, format: str | None, output: Path | None, *, timed: bool, **heading: Any) -> None:
        columns = self.columns(timed=timed)
        document = {
            **heading,
            "n_rows": self.n_rows,
            "labels": self.labels,
            "n_folds": self.n_folds,
            "notes": notes_so_far(),
            "models": records(columns),
        }
        emit(format, output, text=self.text_table(timed=timed), columns=columns, document=document)


def make_label_model(name: str, options: dict[str, Any], *, seed: int, jobs: int) -> Any:
    """Build the ranker that `--model` names, refusing a flag that belongs to another."""
    chosen = given(options)
    for option in chosen:
        if not _takes(name, option):
            takers = " or ".join(other for other in LABEL_MODELS if _takes(other, option))
            raise PreferenceDataError(
                f"--{option.replace('_', '-')} does not apply to the {name} model. "
                f"Leave it out, or use --model {takers}."
            )
    running = {"random_state": seed, "n_jobs": jobs, "verbose": show_progress()}
    return _ranker(name).set_params(**chosen, **running)


def compare_rankers(
    rankers: dict[str, Any], X: Any, y: Any, *, folds: int, seed: int, jobs: int, lenient: bool
) -> LabelEvaluation:
    """Cross-validate each ranker, and a constant ranking, on the same folds.

    With `lenient`, a ranker that refuses the table is left out, with a note.
    """
    from preflearn.labels import inputs
    from preflearn.labels.evaluation import cross_validate, deal_rows
    from preflearn.progress import reporting

    features, Y, _ = inputs.training_rows(inputs.as_features(X), y, None)
    dealt = deal_rows(Y, folds, seed)
    if silent := len(Y) - sum(map(len, dealt)):
        note(f"Not scored: {counted(silent, 'row')} in which all labels are tied or unknown.")
    results, refusals = [], {}
    # The folds run on other threads, and would each repeat a warning.
    with reporting(show_progress()) as progress, warnings.catch_warnings(record=True) as caught:
        for name, ranker in {**rankers, "constant": None}.items():
            try:
                results.append(
                    cross_validate(name, ranker, features, Y, dealt, n_jobs=jobs, progress=progress)
                )
            except PreferenceDataError as error:
                refusals[name] = error
                if not lenient or len(refusals) == len(rankers):
                    raise next(iter(refusals.values())) from None
    note(*(str(warning.message) for warning in caught))
    note(*(f"The {name} model is left out. {error}" for name, error in refusals.items()))
    note(
        f"{counted(len(Y), 'row')}, {Y.n_labels:,} labels: means and standard deviations over "
        f'{len(dealt)} held-out folds. "constant" gives every row the same ranking.'
    )
    return LabelEvaluation(len(Y), Y.labels.tolist(), len(dealt), results)


def evaluate_labels(
    X: Any, Y: Any, *, models: Sequence[str], folds: int, seed: int, jobs: int
) -> LabelEvaluation:
    """Cross-validate the named models, or else all that can take the table."""
    rankers = {
        name: make_label_model(name, {}, seed=seed, jobs=1) for name in models or LABEL_MODELS
    }
    return compare_rankers(rankers, X, Y, folds=folds, seed=seed, jobs=jobs, lenient=not models)


def _ranker(name: str) -> Any:
    if name in _OWN_CLASSES:
        return getattr(preflearn, _OWN_CLASSES[name])()
    return preflearn.PairwiseRanker(name)


def _takes(name: str, option: str) -> bool:
    used = name in _OWN_CLASSES or name in _LEARNERS_OF.get(option, LABEL_MODELS)
    return used and option in _ranker(name).get_params()
