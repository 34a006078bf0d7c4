"""Cross-validating several models of any kind, and laying out how they did."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from preflearn.errors import Caution, PreferenceDataError, note, notes_so_far
from preflearn.support.progress import reporting
from preflearn.support.text_table import TextTable, number

Result = TypeVar("Result")

_HEADINGS = {
    "kendall_tau": "Kendall tau",
    "spearman_rho": "Spearman rho",
    "three_way_log_loss": "win-draw-loss log loss",
}


@dataclass(frozen=True)
class Run:
    """How the folds are dealt and worked. With `is_lenient`, a model that refuses is left out."""

    folds: int
    seed: int
    jobs: int
    verbose: bool
    is_lenient: bool = False


def means_and_spreads(columns: Mapping[str, Any]) -> TextTable:
    """Lay out each measure that the data defines, with its spread over the folds if it has one."""
    cells = {"model": columns["model"]}
    for measure, means in columns.items():
        if measure == "model" or measure.endswith("_std"):
            continue
        shown = [number(mean, 2 if measure == "seconds" else 3) for mean in means]
        if spreads := columns.get(f"{measure}_std"):
            both = zip(shown, map(number, spreads), strict=True)
            shown = [" ± ".join(filter(None, pair)) for pair in both]
        if any(shown):
            cells[_HEADINGS.get(measure, measure.replace("_", " "))] = shown
    return TextTable(cells, left={"model"})


def validate_each(
    cross_validate: Callable[..., Result],
    models: Mapping[str, Any],
    baseline: str,
    run: Run,
    *data: Any,
) -> list[Result]:
    """Cross-validate each model on `data`, and then the baseline, whose model is `None`."""
    results, refusals, cautions = [], {}, []
    with reporting(run.verbose) as progress:
        for name, model in {**models, baseline: None}.items():
            # The folds run on other threads, and would each repeat a warning.
            with warnings.catch_warnings(record=True) as caught:
                try:
                    results.append(
                        cross_validate(name, model, *data, n_jobs=run.jobs, progress=progress)
                    )
                except PreferenceDataError as error:
                    refusals[name] = error
                    if not run.is_lenient or len(refusals) == len(models):
                        raise next(iter(refusals.values())) from None
            unsaid = {str(warning.message) for warning in caught}.difference(notes_so_far())
            cautions += [Caution(f"{name}, in some folds: {each}") for each in sorted(unsaid)]
    note(*cautions, *(f"The {name} model is left out. {error}" for name, error in refusals.items()))
    return results
