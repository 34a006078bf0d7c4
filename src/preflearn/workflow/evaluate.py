"""Models side by side on the same folds, for votes, choices and label tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from preflearn.analysis.held_out import items_finding
from preflearn.data.choices import Choices
from preflearn.data.comparisons import Comparisons
from preflearn.data.samples import unused_dates_of
from preflearn.errors import PreferenceDataError, Routine, note
from preflearn.files.formats.detect import read_table
from preflearn.files.tables.times import read_time
from preflearn.items.drift_test import with_time
from preflearn.results.result_table import PlainTable
from preflearn.support.arrays import Floats
from preflearn.support.text import counted, percent, quoted
from preflearn.workflow.answer import Answer, records, whole_if_possible
from preflearn.workflow.backtest import beside_others, read_others, write_forecasts
from preflearn.workflow.flags import refuse_flags, split_options
from preflearn.workflow.folds import Run, means_and_spreads, validate_each
from preflearn.workflow.labels import on_labels
from preflearn.workflow.models import LABEL_MODELS, VOTE_MODELS, make_models
from preflearn.workflow.reading import (
    holds_labels,
    in_memory,
    is_parts,
    is_study,
    read_input,
    read_labels,
)
from preflearn.workflow.set_up import check_features_used, model_of

_MODELS_OF_CHOICES = ("choice", "gp", "clusters", "bt", "dynamic")


@dataclass(frozen=True, eq=False)
class _Test:
    """What is held out, from what `start` in time. The forecasts of `own` go to a `file`."""

    hold_out: str
    start: Any
    own: str
    file: Path | None

    def write(
        self, data: Comparisons | Choices, folds: Sequence[Any], results: Sequence[Any]
    ) -> None:
        if self.file is not None:
            own = next((result for result in results if result.model == self.own), results[0])
            write_forecasts(self.file, data, folds, own)


def evaluate(
    source: Any,
    *,
    models: Sequence[str] = (),
    hold_out: str | None = None,
    test_from: str | None = None,
    forecasts: Path | None = None,
    against: str | None = None,
    folds: int = 5,
    seed: int = 0,
    jobs: int = -1,
    **options: Any,
) -> Answer:
    """Cross-validate the named models, or else that of `rank` and its rivals, and a baseline."""
    reading, model_options = split_options(options)
    run = Run(folds, seed, jobs, reading.verbose, is_lenient=not models)
    named = [*models, "choice"] if model_options.get("individual") is True else models
    if not is_study(source) and not is_parts(source):
        source = read_table(source, reading)  # A pipe can be read only once.
        if "choice" not in named and holds_labels(source, reading):
            _check_models(models, LABEL_MODELS, "a label table")
            of_games = {"test_from": test_from, "forecasts": forecasts, "against": against}
            refuse_flags(
                {"hold_out": hold_out, **of_games, **model_options},
                "is for votes, but this file is a label table. To try a label ranker's options, "
                "use preflearn labels.",
            )
            rankers = make_models(models or list(LABEL_MODELS), LABEL_MODELS, {}, seed=seed)
            return on_labels(rankers, *read_labels(source, reading), run)

    read = read_input(source, reading, named, model_options)
    data = in_memory(read.data)
    if test_from is not None and hold_out not in (None, "time"):
        raise PreferenceDataError(f"--test-from holds out time, and not {hold_out}.")
    hold_out = hold_out if test_from is None else "time"
    others = None if against is None else (against, read_others(source, against, data))
    if hold_out == "time":
        data = _with_dates(data)
    own, seen = model_of(replace(read, data=data), model_options)
    if not models or "dynamic" in models:
        data = in_memory(seen)
    names = models or _rivals(own, data)
    check_features_used(data, names, reading, is_asked=bool(models))
    hold_out = hold_out or ("time" if own == "dynamic" else "comparisons")
    if hold_out == "time":
        data = _with_dates(data)
    start = None
    if test_from is not None and data.time is not None:
        start = read_time(test_from, "--test-from", reading.date_order, data.time.dtype.kind == "M")
    test = _Test(hold_out, start, own, forecasts)
    if isinstance(data, Choices):
        _check_models(models, _MODELS_OF_CHOICES, "choices")
        return _on_choices(data, names, model_options, test, run)
    _check_models(models, VOTE_MODELS, "votes")
    return _on_votes(data, read.words.vote, names, model_options, test, run, others)


def _rivals(own: str, data: Comparisons | Choices) -> list[str]:
    """List the models that suit the data, the plainest first. `own` is that of `rank`."""
    of_pairs = isinstance(data, Comparisons)
    names = ["bt" if of_pairs else "choice"]
    if data.features is not None:
        names += ["gp", "svm"] if of_pairs else ["gp"]
    return names if own in names else [*names, own]


def _with_dates(data: Comparisons | Choices) -> Comparisons | Choices:
    if (dates := unused_dates_of(data)) is None:
        return data
    note(f"The times are those in {quoted(dates.column)}. --time names another column.")
    return with_time(data, dates.read(np.arange(len(data))))


def _check_models(models: Sequence[str], known: Collection[str], kind: str) -> None:
    for name in models:
        if name not in known:
            raise PreferenceDataError(
                f"This file holds {kind}, so --model must be one of {', '.join(known)}, not {name}."
            )


def _on_votes(
    votes: Comparisons,
    noun: str,
    names: Sequence[str],
    options: Mapping[str, Any],
    test: _Test,
    run: Run,
    others: tuple[str, Floats] | None,
) -> Answer:
    from preflearn.items.evaluation import cross_validate, deal_votes

    hold_out = test.hold_out
    if hold_out == "items" and votes.features is None:
        raise PreferenceDataError(
            "New items can be predicted only from their features. Give them with --items FILE."
        )
    if hold_out != "time" and (votes.time is not None or unused_dates_of(votes) is not None):
        note("The rows are dated, but these folds mix past and future. --hold-out time does not.")
    built = make_models(names, VOTE_MODELS, options, seed=run.seed)
    dealt, notes = deal_votes(votes, hold_out, run.folds, run.seed, test.start)
    note(*notes)
    if hold_out == "time" and "dynamic" in built:
        note("The dynamic model also learns from a stretch's results, once their time has passed.")
    results = validate_each(cross_validate, built, "coin", run, votes, dealt)
    test.write(votes, dealt, results)
    if others is not None:
        results = beside_others(results, *others, dealt)
    total = whole_if_possible(results[0].weight.sum())
    if run.is_lenient and hold_out == "comparisons" and votes.judge is not None:
        advice = "add --model bt --model clusters"
        note(Routine(f"To see whether the judges' own tastes predict better, {advice}."))
    note(
        f"{counted(total, noun)} scored in {len(dealt)} folds of held-out {hold_out}, with the "
        'standard deviation over the folds. "coin" always says 0.5.'
    )
    facts = {"hold_out": hold_out, "n_comparisons": total, "n_folds": len(dealt)}
    if not (draws := results[0].draws_seen):
        return _scored(results, facts, noun)
    note(f"{percent(draws)} of them were draws, which the plain log loss counts as half a win.")
    return _scored(
        results, facts | {"draws": draws}, noun, ("three_way_log_loss", "draws_forecast")
    )


def _on_choices(
    choices: Choices, names: Sequence[str], options: Mapping[str, Any], test: _Test, run: Run
) -> Answer:
    """Score first choices. `individual` sets the hierarchical model beside the pooled one."""
    from preflearn.items.choices.evaluation import cross_validate, deal_questions

    is_both = options.get("individual") is True
    names = list(dict.fromkeys([*names, "choice"])) if is_both else names
    built = make_models(names, VOTE_MODELS, options, seed=run.seed)
    if is_both:
        built["individual"] = clone(built["choice"])
        built["choice"].set_params(individual=False)
    dealt, notes = deal_questions(choices, test.hold_out, run.folds, run.seed, test.start)
    note(*notes)
    results = validate_each(cross_validate, built, "equal", run, choices, dealt)
    test.write(choices, dealt, results)
    total = whole_if_possible(results[0].weight.sum())
    unit = "questions" if test.hold_out == "comparisons" else test.hold_out
    note(
        f"{counted(total, 'first choice')} scored in {len(dealt)} folds of held-out {unit}, with "
        'the standard deviation over the folds. "equal" gives all options the same chance.'
    )
    facts = {"hold_out": unit, "n_questions": total, "n_folds": len(dealt)}
    return _scored(results, facts, "question")


def _scored(
    results: Sequence[Any], facts: Mapping[str, Any], noun: str, also: Sequence[str] = ()
) -> Answer:
    columns: dict[str, Any] = {"model": [result.model for result in results]}
    for measure in ("accuracy", "log_loss"):
        columns[measure] = [getattr(result, measure) for result in results]
        columns[f"{measure}_std"] = [result.std(measure) for result in results]
    calibrations = [result.calibration() for result in results]
    columns["calibration_error"] = [calibration.error for calibration in calibrations]
    columns |= {measure: [getattr(result, measure) for result in results] for measure in also}
    bands = [records(vars(calibration)) for calibration in calibrations]
    text = means_and_spreads(columns)

    def report() -> Any:
        from preflearn.report.held_out import held_out_report

        return held_out_report(results, text, facts["hold_out"])

    def plot() -> Any:
        from preflearn.plots.quality import draw_calibrations

        return draw_calibrations(results[:-1])

    return Answer(
        {"models": PlainTable(columns, text)},
        items_finding(results, noun, is_forward=facts["hold_out"] == "time"),
        facts,
        document={"models": records({**columns, "calibration": bands})},
        report=report,
        plot=plot,
    )
