"""What the evaluations of votes and of label tables share: the loop over models, and the table."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from preflearn.cli.output import emit, note, notes_so_far, records, show_progress
from preflearn.errors import PreferenceDataError
from preflearn.support.progress import reporting
from preflearn.support.text_table import TextTable, number

Result = TypeVar("Result")

_HEADINGS = {"kendall_tau": "Kendall tau", "spearman_rho": "Spearman rho"}


@dataclass(frozen=True)
class Evaluation:
    """Some models' results on the same folds. The baseline's come last.

    A measure has a value for each model, and may have its spread over the folds under its name
    with `_std`. Only JSON shows `about`, the whole run's keys, and `details`, further columns.
    """

    results: Sequence[Any]
    measures: dict[str, list[float]]
    about: dict[str, Any]
    details: dict[str, list[Any]]

    def text_table(self) -> TextTable:
        """Give mean ± spread, for each measure that the data defines."""
        cells = {"model": [result.model for result in self.results]}
        for measure, means in self.measures.items():
            if measure.endswith("_std"):
                continue
            shown = [number(mean, 2 if measure == "seconds" else 3) for mean in means]
            if spreads := self.measures.get(f"{measure}_std"):
                both = zip(shown, map(number, spreads), strict=True)
                shown = [" ± ".join(filter(None, pair)) for pair in both]
            if any(shown):
                cells[_HEADINGS.get(measure, measure.replace("_", " "))] = shown
        return TextTable(cells, left={"model"})

    def emit(self, format: str | None, output: Path | None, **heading: Any) -> None:
        columns = {"model": [result.model for result in self.results], **self.measures}
        models = records({**columns, **self.details})
        document = {**heading, **self.about, "notes": notes_so_far(), "models": models}
        emit(format, output, text=self.text_table(), columns=columns, document=document)


def validate_each(
    cross_validate: Callable[..., Result],
    models: Mapping[str, Any],
    *data: Any,
    baseline: str,
    jobs: int,
    lenient: bool,
) -> list[Result]:
    """Cross-validate each model on `data`, and then the baseline, whose model is `None`.

    With `lenient`, a model that refuses the data is left out with a note, unless all of them do.
    """
    results, refusals, doubts = [], {}, []
    with reporting(show_progress()) as progress:
        for name, model in {**models, baseline: None}.items():
            # The folds run on other threads, and would each repeat a warning.
            with warnings.catch_warnings(record=True) as caught:
                try:
                    results.append(
                        cross_validate(name, model, *data, n_jobs=jobs, progress=progress)
                    )
                except PreferenceDataError as error:
                    refusals[name] = error
                    if not lenient or len(refusals) == len(models):
                        raise next(iter(refusals.values())) from None
            unsaid = {str(warning.message) for warning in caught}.difference(notes_so_far())
            doubts += [f"{name}, in some folds: {message}" for message in sorted(unsaid)]
    note(*doubts, *(f"The {name} model is left out. {error}" for name, error in refusals.items()))
    return results
