"""The item models that suit some votes, side by side."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import preflearn
from preflearn.cli.flags import given
from preflearn.cli.models import ITEM_MODELS
from preflearn.cli.output import emit, note, notes_so_far, records, show_progress
from preflearn.errors import PreferenceDataError
from preflearn.text import counted
from preflearn.text_table import TextTable, number

if TYPE_CHECKING:
    from preflearn.data.comparisons import Comparisons
    from preflearn.items.evaluation import HeldOut

VOTE_MODELS = {**ITEM_MODELS, "clusters": "JudgeClusters", "aspects": "EliminationByAspects"}


@dataclass(frozen=True)
class VoteEvaluation:
    """Some models' held-out predictions on the same folds. A coin's come last."""

    hold_out: str
    n_folds: int
    n_comparisons: float
    results: list["HeldOut"]

    def columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"model": [result.model for result in self.results]}
        for measure in ("accuracy", "log_loss"):
            columns[measure] = [getattr(result, measure) for result in self.results]
            columns[f"{measure}_std"] = [result.std(measure) for result in self.results]
        columns["calibration_error"] = [result.calibration().error for result in self.results]
        return columns

    def text_table(self) -> TextTable:
        columns = self.columns()
        cells = {"model": columns["model"]}
        for measure in ("accuracy", "log_loss"):
            both = zip(columns[measure], columns[f"{measure}_std"], strict=True)
            shown = [" ± ".join(filter(None, map(number, pair))) for pair in both]
            cells[measure.replace("_", " ")] = shown
        cells["calibration error"] = [number(error) for error in columns["calibration_error"]]
        return TextTable(cells, left={"model"})

    def emit(self, format: str | None, output: Path | None) -> None:
        columns = self.columns()
        document = {
            "hold_out": self.hold_out,
            "n_comparisons": self.n_comparisons,
            "n_folds": self.n_folds,
            "notes": notes_so_far(),
            "models": [
                {**row, "calibration": records(vars(result.calibration()))}
                for row, result in zip(records(columns), self.results, strict=True)
            ],
        }
        emit(format, output, text=self.text_table(), columns=columns, document=document)


def evaluate_votes(
    votes: "Comparisons",
    options: dict[str, Any],
    *,
    models: Sequence[str],
    hold_out: str,
    folds: int,
    seed: int,
    jobs: int,
) -> VoteEvaluation:
    """Cross-validate the named models, or else those that suit the votes, and a coin."""
    from preflearn.items.evaluation import cross_validate, deal_votes
    from preflearn.progress import reporting

    if hold_out == "items" and votes.features is None:
        raise PreferenceDataError(
            "New items can be predicted only from their features. Give them with --items FILE."
        )
    suited = ["bt"] if votes.features is None else list(ITEM_MODELS)
    built = _make_models(models or suited, options, seed)
    dealt, notes = deal_votes(votes, hold_out, folds, seed)
    results, refusals = [], {}
    with reporting(show_progress()) as progress:
        for name, model in {**built, "coin": None}.items():
            # The folds run on other threads, and would each repeat a warning.
            with warnings.catch_warnings(record=True) as caught:
                try:
                    results.append(
                        cross_validate(name, model, votes, dealt, n_jobs=jobs, progress=progress)
                    )
                except PreferenceDataError as error:
                    refusals[name] = error
                    if models or len(refusals) == len(built):
                        raise next(iter(refusals.values())) from None
            notes += tuple(sorted(f"{name}, in some folds: {each.message}" for each in caught))

    total = float(results[0].weight.sum())
    note(*notes, *(f"The {name} model is left out. {error}" for name, error in refusals.items()))
    if not models and hold_out == "comparisons" and votes.judge is not None:
        note(
            "To see whether the judges' own tastes predict better, add --model bt --model clusters."
        )
    note(
        f"{counted(total, 'vote')} scored in {len(dealt)} folds of held-out {hold_out}, with the "
        'standard deviation over the folds. "coin" always says 0.5.'
    )
    return VoteEvaluation(
        hold_out, len(dealt), int(total) if total.is_integer() else total, results
    )


def _make_models(names: Sequence[str], options: dict[str, Any], seed: int) -> dict[str, Any]:
    """Give each flag to the models that take it, and refuse one that none takes."""
    models = {name: getattr(preflearn, VOTE_MODELS[name])(random_state=seed) for name in names}
    for option, value in given(options).items():
        takers = [model for model in models.values() if option in model.get_params()]
        if not takers:
            raise PreferenceDataError(
                f"--{option.replace('_', '-')} applies to none of the models evaluated "
                f"({', '.join(models)}). Leave it out, or name its model with --model."
            )
        for model in takers:
            model.set_params(**{option: value})
    return models
