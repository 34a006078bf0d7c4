"""`preflearn evaluate`: which model predicts this file best?"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click

import preflearn
from preflearn.cli.choices import individual_flag
from preflearn.cli.cluster import on_cluster, scheduler_flag
from preflearn.cli.evaluation import evaluate_choices, evaluate_labels, evaluate_votes
from preflearn.cli.flags import (
    flag_of,
    folds_flag,
    given,
    jobs_flag,
    output_flags,
    plot_flag,
    report_flag,
    seed_flag,
)
from preflearn.cli.help import LongCommand
from preflearn.cli.input_flags import either_flags
from preflearn.cli.inputs import read_either
from preflearn.cli.models import (
    LABEL_MODELS,
    VOTE_MODELS,
    bradley_terry_flags,
    gp_flags,
    make_models,
    svm_flags,
)
from preflearn.cli.reporting import write_plot, write_report
from preflearn.errors import PreferenceDataError


@click.command(
    cls=LongCommand,
    examples=[
        "evaluate votes.csv",
        "evaluate votes.csv --items items.csv --hold-out items",
        "evaluate labels.csv --model logistic --model forest -o models.md",
    ],
    common=["--model", "--hold-out", "--items", "--output", "--report"],
)
@click.argument("source", metavar="FILE")
@click.option(
    "--model",
    "models",
    type=click.Choice(list(dict.fromkeys([*VOTE_MODELS, *LABEL_MODELS]))),
    metavar="NAME",
    multiple=True,
    help=f"A model to evaluate; repeat it for several. For votes: {', '.join(VOTE_MODELS)}. For a "
    f"label table: {', '.join(LABEL_MODELS)}. The default is those that suit the file.",
)
@click.option(
    "--hold-out",
    type=click.Choice(["comparisons", "items", "judges", "time"]),
    help="For votes: what is new in each test. The default is comparisons. With time, each "
    "test follows its training rows.",
)
@folds_flag
@output_flags
@report_flag
@plot_flag
@either_flags
@bradley_terry_flags
@individual_flag
@gp_flags
@svm_flags
@seed_flag
@jobs_flag
@scheduler_flag
def command(
    source: str,
    models: tuple[str, ...],
    hold_out: str | None,
    folds: int,
    format: str | None,
    output: Path | None,
    report: Path | None,
    plot: Path | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Cross-validate models side by side.

    FILE holds votes, choices, a study or a label table, or is - for standard input. Votes and
    first choices are scored by accuracy, log loss and calibration, and label tables by rank
    correlation.
    """
    run: dict[str, Any] = {"folds": folds, "seed": seed, "jobs": jobs}
    with on_cluster(scheduler):
        data = read_either(source, options, [*models, *["choice"] * bool(options["individual"])])
        if isinstance(data, tuple):
            _check_models(models, LABEL_MODELS, "a label table")
            for option, value in given({"hold_out": hold_out, **options}).items():
                raise PreferenceDataError(
                    f"{flag_of(option, value)} is for votes, but this file is a label table. "
                    "To try a label ranker's options, use preflearn labels."
                )
            X, Y = data
            rankers = make_models(models or list(LABEL_MODELS), LABEL_MODELS, {}, seed=seed)
            found = evaluate_labels(rankers, X, Y, lenient=not models, timed=True, **run)
            if report:
                from preflearn.report.labels import labels_report

                write_report(report, labels_report(found.results, found.text_table(), X, Y))
        elif isinstance(data, preflearn.Choices):
            _check_models(models, ("choice", "gp", "clusters", "bt"), "choices")
            hold_out = hold_out or "comparisons"
            found = evaluate_choices(data, options, models=models, hold_out=hold_out, **run)
            if report:
                from preflearn.report.choices import held_out_report

                unit = found.about["hold_out"]
                write_report(report, held_out_report(found.results, found.text_table(), unit))
        else:
            _check_models(models, VOTE_MODELS, "votes")
            hold_out = hold_out or "comparisons"
            found = evaluate_votes(data, options, models=models, hold_out=hold_out, **run)
            if report:
                from preflearn.report.votes import votes_report

                write_report(report, votes_report(found.results, found.text_table(), hold_out))
    if plot:
        write_plot(plot, found.draw)
    found.emit(format, output)


def _check_models(models: Sequence[str], known: Collection[str], kind: str) -> None:
    for name in models:
        if name not in known:
            raise PreferenceDataError(
                f"This file holds {kind}, so --model must be one of {', '.join(known)}, not {name}."
            )
