"""`preflearn labels`: from a table of rows and their label preferences to a ranker."""

from pathlib import Path
from typing import Any

import click

from preflearn.cli.cluster import on_cluster, scheduler_flag
from preflearn.cli.evaluation import evaluate_labels
from preflearn.cli.flags import (
    NumberOrWord,
    folds_flag,
    jobs_flag,
    output_flags,
    plot_flag,
    report_flag,
    save_flag,
    seed_flag,
)
from preflearn.cli.help import LongCommand, Purpose, flags_for
from preflearn.cli.input_flags import label_flags
from preflearn.cli.inputs import read_labels
from preflearn.cli.models import LABEL_MODELS, gp_flags, make_model, save_model
from preflearn.cli.output import note
from preflearn.cli.reporting import write_plot, write_report


@click.command(
    cls=LongCommand,
    examples=[
        "labels labels.csv",
        "labels labels.csv --model logistic --folds 10",
        "labels labels.csv --save ranker.plm --report quality.html",
    ],
    common=["--model", "--output", "--save", "--report"],
)
@click.argument("source", metavar="TABLE")
@click.option(
    "--model",
    "model_name",
    type=click.Choice(list(LABEL_MODELS)),
    default="auto",
    help="A learner of label pairs, constraint classification, or a Gaussian process. The default, "
    "'auto', chooses or blends the learners of pairs.",
)
@folds_flag
@output_flags
@save_flag
@report_flag
@plot_flag
@label_flags
@flags_for(
    Purpose.MODEL,
    click.option(
        "--aggregation",
        type=click.Choice(["weighted", "vote", "coupling", "slater", "kemeny"]),
        help="auto, logistic, c45, forest: how the pairs become a ranking.",
    ),
    click.option(
        "--ties",
        type=click.Choice(["auto", "ignore", "half"]),
        help="auto, logistic, c45, forest: what tied labels say. With --text, half a win each.",
    ),
    click.option("--n-trees", type=int, help="auto, forest: the number of trees."),
    click.option(
        "--C",
        "C",
        type=NumberOrWord(float, "auto"),
        help="auto, logistic, constraint: the cost of a misranked pair.",
    ),
    click.option(
        "--gamma", type=NumberOrWord(float, "auto"), help="constraint: the kernel's width."
    ),
)
@gp_flags
@seed_flag
@jobs_flag
@scheduler_flag
def command(
    source: str,
    model_name: str,
    folds: int,
    format: str | None,
    output: Path | None,
    save: Path | None,
    report: Path | None,
    plot: Path | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Learn to rank labels, and print how well that works on held-out rows.

    TABLE has a row for each example, with its features and its preferences among the labels. The
    saved model is fitted on all rows. Apply it with `preflearn predict`.

    The constraint model also takes --kernel (linear or rbf) and --n-inducing.
    """
    X, Y = read_labels(source, options)
    ranker = make_model(model_name, LABEL_MODELS, options, seed=seed, jobs=jobs)
    with on_cluster(scheduler):
        note(*getattr(ranker.fit(X, Y), "notes_", ()))
        found = evaluate_labels({model_name: ranker}, X, Y, folds=folds, seed=seed, jobs=jobs)
    if report:
        from preflearn.report.labels import labels_report

        table = found.text_table()
        write_report(report, labels_report(found.results, table, X, Y, ranker), ranker)
    if save:
        save_model(save, ranker)
    if plot:
        write_plot(plot, found.draw)
    found.emit(format, output, model=type(ranker).__name__)
