"""`preflearn predict`: apply a saved model to new rows, items or pairs, a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

import preflearn
from preflearn.cli.flags import jobs_flag, output_flags
from preflearn.cli.help import LongCommand
from preflearn.cli.input_flags import query_flags
from preflearn.cli.inputs import pop_read_options
from preflearn.cli.output import (
    choose_format,
    destination,
    emit,
    note,
    notes_so_far,
    records,
    to_json,
)

if TYPE_CHECKING:
    from preflearn.cli.predictions import Batch


@click.command(
    cls=LongCommand,
    examples=[
        "predict model.plm new_items.csv",
        "predict conjoint.plm line_up.csv -o shares.csv",
        "predict ranker.plm new_rows.csv -o ranks.xlsx",
    ],
    common=["--output", "--format"],
)
@click.argument("model_file", metavar="MODEL", type=click.Path(dir_okay=False))
@click.argument("source", metavar="FILE")
@click.option(
    "--scores",
    is_flag=True,
    help="For a model of labels: also give the scores by which they are ranked.",
)
@output_flags
@query_flags
@click.option(
    "--trusted",
    metavar="TYPE",
    multiple=True,
    help="A type in your own classifier to load though skops does not vouch for it.",
)
@jobs_flag
def command(
    model_file: str,
    source: str,
    scores: bool,
    format: str | None,
    output: Path | None,
    trusted: tuple[str, ...],
    jobs: int,
    **options: Any,
) -> None:
    """Apply a saved model to new rows, items, pairs or line-ups.

    For a model of labels, FILE holds rows of features. For a model of items, it holds items (by
    name, by features, or both) or pairs of items. It may be larger than memory. For a model of
    choices, it may hold line-ups: a row for each option, and a column such as question or set.
    """
    from preflearn.cli.predictions import predict_file

    model = preflearn.load(model_file, trusted=trusted)
    if "n_jobs" in model.get_params(deep=False):
        model.set_params(n_jobs=jobs)
    batches = predict_file(model, source, pop_read_options(options), scores)
    first = next(batches)  # most bad input shows here, before anything is written
    name, noted = type(model).__name__, _noted(chain([first], batches))
    if choose_format(format, output) == "json":
        with destination(output) as stream:
            _write_json(stream, name, first.kind, noted)
    else:
        emit(format, output, {first.kind: noted}, about={"model": name})


def _noted(batches: Iterable["Batch"]) -> Iterator["Batch"]:
    for batch in batches:
        note(*batch.notes)
        yield batch


def _write_json(stream: TextIO, model: str, kind: str, batches: Iterable["Batch"]) -> None:
    """Write one document without holding it, so the notes come last."""
    stream.write(f'{{"model": {to_json(model)}, {to_json(kind)}: [')
    separator = "\n"
    for batch in batches:
        for record in records(batch.columns):
            stream.write(f"{separator}  {to_json(record)}")
            separator = ",\n"
    version = to_json(preflearn.__version__)
    stream.write(f'\n], "version": {version}, "notes": {to_json(notes_so_far())}}}\n')
