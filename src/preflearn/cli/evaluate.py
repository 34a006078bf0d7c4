"""`preflearn evaluate`: which model predicts this file best?"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import click

from preflearn.cli.cluster import on_cluster, scheduler_flag
from preflearn.cli.flags import given, jobs_flag, output_flags, report_flag, seed_flag
from preflearn.cli.inputs import either_flags, read_either
from preflearn.cli.label_evaluation import LABEL_MODELS, evaluate_labels
from preflearn.cli.models import bradley_terry_flags, gp_flags, svm_flags
from preflearn.cli.reporting import write_report
from preflearn.cli.vote_evaluation import VOTE_MODELS, evaluate_votes
from preflearn.errors import PreferenceDataError


@click.command()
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
    type=click.Choice(["comparisons", "items", "judges"]),
    help="For votes: what is new in each test. The default is comparisons.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=5,
    help="The number of folds of the cross-validation. The default is 5.",
)
@output_flags
@report_flag
@either_flags
@bradley_terry_flags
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
    seed: int,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Cross-validate models side by side.

    FILE holds votes, a study or a label table, or is - for standard input. Votes are scored by
    accuracy, log loss and calibration, and label tables by rank correlation.
    """
    run: dict[str, Any] = {"models": models, "folds": folds, "seed": seed, "jobs": jobs}
    with on_cluster(scheduler):
        data = read_either(source, options)
        if isinstance(data, tuple):
            _check_models(models, LABEL_MODELS, "a label table")
            for option in given({"hold_out": hold_out, **options}):
                raise PreferenceDataError(
                    f"--{option.replace('_', '-')} is for votes, but this file is a label table. "
                    "To try a label ranker's options, use preflearn labels."
                )
            X, Y = data
            rankers = evaluate_labels(X, Y, **run)
            if report:
                from preflearn.report.labels import labels_report

                table = rankers.text_table(timed=True)
                write_report(report, labels_report(rankers.results, table, X, Y.n_labels))
            rankers.emit(format, output, timed=True)
        else:
            _check_models(models, VOTE_MODELS, "votes")
            found = evaluate_votes(data, options, hold_out=hold_out or "comparisons", **run)
            if report:
                from preflearn.report.votes import votes_report

                write_report(
                    report, votes_report(found.results, found.text_table(), found.hold_out)
                )
            found.emit(format, output)


def _check_models(models: Sequence[str], known: Collection[str], kind: str) -> None:
    for name in models:
        if name not in known:
            raise PreferenceDataError(
                f"This file holds {kind}, so --model must be one of {', '.join(known)}, not {name}."
            )
