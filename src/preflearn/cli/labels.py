"""`preflearn labels`: from a table of rows and their label preferences to a ranker."""

from typing import Any

import click

from preflearn.cli.flags import NumberOrWord, folds_flag, result_flags, run_flags, source_argument
from preflearn.cli.help import LongCommand, Purpose, flags_for
from preflearn.cli.input_flags import label_flags
from preflearn.cli.models import gp_flags
from preflearn.cli.output import answer_with
from preflearn.workflow.models import LABEL_MODELS


@click.command(
    cls=LongCommand,
    examples=[
        "labels labels.csv",
        "labels labels.csv --model logistic --folds 10",
        "labels labels.csv --save ranker.plm --report quality.html",
    ],
    common=["--model", "--output", "--save", "--report"],
)
@source_argument("TABLE")
@click.option(
    "--model",
    type=click.Choice(list(LABEL_MODELS)),
    default="auto",
    help="A learner of label pairs, constraint classification, or a Gaussian process. The default, "
    "'auto', chooses or blends the learners of pairs.",
)
@folds_flag
@result_flags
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
@run_flags
def command(source: str, **flags: Any) -> None:
    """Learn to rank labels, and print how well that works on held-out rows.

    TABLE has a row for each example, with its features and its preferences among the labels. The
    saved model is fitted on all rows. Apply it with `preflearn predict`.

    The constraint model also takes --kernel (linear or rbf) and --n-inducing.
    """
    from preflearn.workflow.labels import labels

    answer_with(labels, source, **flags)
