"""Reading a command's input as its flags say."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from preflearn.cli.flags import check_not_outputs
from preflearn.cli.models import item_model_name, suits_choices
from preflearn.cli.output import note, show_progress
from preflearn.errors import PreferenceDataError
from preflearn.files.formats.signatures import is_database
from preflearn.files.read_options import ReadOptions
from preflearn.support.progress import silent

if TYPE_CHECKING:
    from preflearn.data.choices import Choices
    from preflearn.data.comparisons import Comparisons
    from preflearn.data.items import ItemTable
    from preflearn.data.label_preferences import LabelPreferences
    from preflearn.data.parts import ComparisonParts

#: Rankings that hold more pairs than this are evaluated whole, unless models are named.
_MOST_PAIRS_EVALUATED = 2_000_000


def pop_read_options(options: dict[str, Any]) -> ReadOptions:
    """Take the reader's flags out of a command's options."""
    given = {field.name: options.pop(field.name, None) for field in fields(ReadOptions)}
    given["verbose"] = show_progress()
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


def read_votes(source: str, options: dict[str, Any]) -> "Comparisons":
    """Read votes or a study as the flags say, and print the reader's notes."""
    return _votes(source, pop_read_options(options))


def read_votes_or_parts(source: str, options: dict[str, Any]) -> "Comparisons | ComparisonParts":
    """As `read_votes`, but leave the files of a glob or a folder where they are."""
    if _is_parts(source):
        return _scanned(source, pop_read_options(options))
    return read_votes(source, options)


def read_for_models(
    source: str, options: dict[str, Any], models: Sequence[str]
) -> "Comparisons | ComparisonParts | Choices":
    """As `read_votes_or_parts`, but keep choices and rankings whole for models that fit them."""
    if _is_parts(source) and not {"choice", "clusters"}.intersection(models):
        return read_votes_or_parts(source, options)
    return _votes_or_choices(source, pop_read_options(options), options, models)


def read_labels(source: str, options: dict[str, Any]) -> tuple[Any, "LabelPreferences"]:
    """Read a label table as the flags say, and print the reader's notes."""
    return _labels(source, pop_read_options(options))


def read_either(
    source: str, options: dict[str, Any], models: Sequence[str]
) -> "Comparisons | Choices | tuple[Any, LabelPreferences]":
    """Read preferences among items or a label table. The file is read once, as a pipe must be."""
    from preflearn.files.formats.detect import read_table
    from preflearn.files.label_table import is_label_table

    chosen = pop_read_options(options)
    if is_database(source) or _is_parts(source):
        return _votes_or_choices(source, chosen, options, models)
    table = read_table(source, chosen)
    if "choice" not in models and is_label_table(table, chosen):
        return _labels(table, chosen)
    return _votes_or_choices(table, chosen, options, models)


@dataclass(frozen=True)
class SoFar:
    """The votes so far, and what a study says about the next ones."""

    votes: Any
    goal: str = "ranking"
    model: str = "auto"
    retired: tuple[int, ...] = ()
    within: bool = False


def read_to_rank(
    source: str, options: dict[str, Any], model: str, *, in_pairs: bool, systems: bool = False
) -> SoFar:
    """Read a study or any other source, and settle the name of the `model` to fit.

    With `in_pairs`, choices and rankings become pairs. `systems` takes those of a study.
    """
    from preflearn.data.choice_pairs import choices_of_pairs

    if is_database(source):
        study = _study(source, pop_read_options(options), systems)
        model = item_model_name(study.model if model == "auto" else model, study.votes)
        votes = choices_of_pairs(study.votes) if model == "choice" else study.votes
        return replace(study, votes=votes, model=model)
    if systems:
        raise click.UsageError("--systems is for a study that was made with --within.")
    read = (
        read_votes_or_parts(source, options)
        if in_pairs
        else read_for_models(source, options, [model])
    )
    return SoFar(read, model=item_model_name(model, read))


def read_so_far(source: str | None, options: dict[str, Any]) -> SoFar:
    """As `read_votes`, but with `--items` there need be no votes yet."""
    from preflearn.data.comparisons import Comparisons
    from preflearn.files.formats.detect import read_table
    from preflearn.study.sources import gather

    chosen = pop_read_options(options)
    if source is not None:
        if is_database(source):
            return _study(source, chosen)
        if _is_parts(source):
            return SoFar(_votes(source, chosen))
        rows = read_table(source, chosen)
        if len(rows) or chosen.items is None:
            return SoFar(_votes(rows, chosen))
    if chosen.items is None:
        raise click.UsageError("Give VOTES, or --items if there are no votes yet.")
    materials = gather(chosen.items, options=chosen)
    note(*materials.notes)
    table = materials.table
    return SoFar(Comparisons([], [], items=table.items, features=table.features, names=table.names))


def _votes(source: Any, options: ReadOptions) -> "Comparisons":
    if isinstance(source, str) and is_database(source):
        return cast("Comparisons", _study(source, options).votes)
    if isinstance(source, str) and _is_parts(source):
        with _scanned(source, options).opened(silent) as opened:
            return opened.gathered()
    from preflearn.files.comparisons import comparisons_of

    votes = comparisons_of(source, options)
    note(*votes.notes)
    return votes


def _votes_or_choices(
    source: Any, options: ReadOptions, model_options: dict[str, Any], models: Sequence[str]
) -> "Comparisons | Choices":
    """Read what all the models can fit. `"auto"` stands for the choice model where that suits."""
    from preflearn.data.choice_pairs import choices_of_pairs
    from preflearn.files.choices import choices_of, choices_or_votes

    is_file = not isinstance(source, str) or not (is_database(source) or _is_parts(source))
    data: Comparisons | Choices
    if "choice" not in models and not (is_file and set(models) <= {"auto", "gp", "clusters"}):
        return _votes(source, options)
    if not is_file:
        data = choices_of_pairs(_votes(source, options))
    elif "choice" in models:
        data = choices_of(source, options)
    else:

        def most_pairs(items: "ItemTable") -> float:
            if options.time is not None or not suits_choices(model_options):
                return math.inf
            if "auto" in models and items.features is None:
                return 0
            return math.inf if models else _MOST_PAIRS_EVALUATED

        data = choices_or_votes(source, options, most_pairs)
    note(*data.notes)
    return data


def _labels(source: Any, options: ReadOptions) -> tuple[Any, "LabelPreferences"]:
    from preflearn.files.label_table import label_table_of

    X, Y = label_table_of(source, options)
    note(*Y.notes)
    return X, Y


def _is_parts(source: str) -> bool:
    """Whether this is a folder, or a glob that is not itself the name of a file."""
    if os.path.lexists(source):
        return Path(source).is_dir() and bool(source)
    return any(mark in source for mark in "*?[")


def _scanned(source: str, options: ReadOptions) -> "ComparisonParts":
    from preflearn.files.scan.scanned import ScannedComparisons

    scanned = ScannedComparisons(source, options, tell=note)
    check_not_outputs(scanned.paths)
    return scanned


def _study(source: str, options: ReadOptions, systems: bool = False) -> SoFar:
    from preflearn.study.file import StudyFile

    if options != ReadOptions():
        raise PreferenceDataError(
            f"{source} is a study, which holds its own items and takes no flags for reading. To "
            "read its votes another way, write them out with preflearn study export."
        )
    file = StudyFile(source)
    with file.fitted() as fit:
        ranked = fit.state.systems if systems else fit.state.items
    note(*ranked.votes.notes)
    if file.settings.system is not None and not systems:
        note("These are the study's items. `preflearn rank --systems` ranks their systems.")
    within = file.settings.within is not None
    return SoFar(ranked.votes, file.settings.goal, ranked.model_name, ranked.retired, within)
