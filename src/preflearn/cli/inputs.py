"""The flags that say how to read a file, and the reading itself."""

import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from preflearn.cli.flags import together
from preflearn.cli.output import note
from preflearn.errors import PreferenceDataError
from preflearn.files.read_options import LABEL_LAYOUTS, LAYOUTS, UNRANKED, ReadOptions
from preflearn.files.signatures import is_database
from preflearn.progress import silent

if TYPE_CHECKING:
    from preflearn.data.comparisons import Comparisons
    from preflearn.data.label_preferences import LabelPreferences
    from preflearn.data.parts import ComparisonParts


def _column(name: str, help: str) -> Any:
    return click.option(f"--{name}", metavar="COLUMN", help=help)


def _columns(name: str, help: str) -> Any:
    return click.option(f"--{name}", metavar="COLUMNS", help=help)


def _layout(choices: tuple[str, ...]) -> Any:
    return click.option(
        "--layout",
        type=click.Choice(choices),
        metavar="LAYOUT",
        help=f"How the file holds its preferences: {', '.join(choices)}.",
    )


_items = click.option("--items", metavar="FILE", help="A table of the items and their features.")
_rows = click.option("--rows", metavar="FILE", help="The rows' features, for the long layout.")
_ordered = click.option(
    "--ordered/--no-ordered",
    default=None,
    help="Whether the first item was shown first or played at home.",
)
_exact_names = click.option(
    "--exact-names",
    is_flag=True,
    default=None,
    help="Keep apart names that differ only in case, spacing or Unicode form.",
)
_pair_flags = together(
    _column("first", "The first item, or the winner."),
    _column("second", "The second item, or the loser."),
    _column("outcome", "Who won."),
    _column("weight", 'How often each row counts, or "" for none.'),
    _column("judge", 'Who judged, or "" for none.'),
    _column("group", "What marks votes that are not independent, such as a prompt."),
    click.option(
        "--outcome-codes",
        metavar="CODES",
        help="What the outcomes mean, such as 1=first,2=second,0=tie; or the word names.",
    ),
    _ordered,
)
_form_flags = together(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--header-rows", type=click.IntRange(min=0), metavar="N", help="The rows of the header."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as shift-jis."),
)
_common_flags = together(
    _columns("columns", "Those with the preferences: names, a range (10-15) or a pattern (Q3_*)."),
    click.option(
        "--unranked", type=click.Choice(UNRANKED), help="What a ranking says of those it omits."
    ),
    _exact_names,
    _column("key", "The key of the table of items or rows."),
    _columns("features", "The features to use. The default is all but names and ids."),
    _columns("categorical", "Features whose numbers are codes."),
    _form_flags,
)

vote_flags = together(_items, _layout(LAYOUTS), _pair_flags, _common_flags)
label_flags = together(_rows, _layout(LABEL_LAYOUTS), _common_flags)
#: For a file of new rows, items or pairs.
query_flags = together(
    _items,
    _column("first", "The first item of each pair."),
    _column("second", "The second item of each pair."),
    _column("judge", "Whose choice to predict."),
    _ordered,
    _exact_names,
    _column("key", "What identifies each row or item."),
    _columns("features", "The model's features, in its order, if the file calls them otherwise."),
    _form_flags,
)
#: For a command that takes votes or a label table.
either_flags = together(
    _items,
    _rows,
    _layout(tuple(dict.fromkeys(LAYOUTS + LABEL_LAYOUTS))),
    _pair_flags,
    _common_flags,
)


def pop_read_options(options: dict[str, Any]) -> ReadOptions:
    """Take the reader's flags out of a command's options."""
    given = {field.name: options.pop(field.name, None) for field in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


def read_votes(source: str, options: dict[str, Any]) -> "Comparisons":
    """Read votes or a study as the flags say, and print the reader's notes."""
    return _votes(source, pop_read_options(options))


def read_votes_or_parts(source: str, options: dict[str, Any]) -> "Comparisons | ComparisonParts":
    """As `read_votes`, but leave the files of a glob or a folder where they are."""
    if _is_parts(source):
        return _scanned(source, pop_read_options(options))
    return read_votes(source, options)


def read_labels(source: str, options: dict[str, Any]) -> tuple[Any, "LabelPreferences"]:
    """Read a label table as the flags say, and print the reader's notes."""
    return _labels(source, pop_read_options(options))


def read_either(
    source: str, options: dict[str, Any]
) -> "Comparisons | tuple[Any, LabelPreferences]":
    """Read votes or a label table, whichever the file holds. It is read once, as a pipe must be."""
    from preflearn.files.forms.detect import read_table
    from preflearn.files.kind import is_label_table

    chosen = pop_read_options(options)
    if is_database(source) or _is_parts(source):
        return _votes(source, chosen)
    table = read_table(source, chosen)
    return _labels(table, chosen) if is_label_table(table, chosen) else _votes(table, chosen)


def _votes(source: Any, options: ReadOptions) -> "Comparisons":
    if isinstance(source, str) and is_database(source):
        return _study_votes(source, options)
    if isinstance(source, str) and _is_parts(source):
        with _scanned(source, options).opened(silent) as opened:
            return opened.gathered()
    from preflearn.files.comparisons import comparisons_of

    votes = comparisons_of(source, options)
    note(*votes.notes)
    return votes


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
    from preflearn.files.scan import ScannedComparisons

    return ScannedComparisons(source, options, tell=note)


def _study_votes(source: str, options: ReadOptions) -> "Comparisons":
    from preflearn.study.study import Study

    if options != ReadOptions():
        raise PreferenceDataError(
            f"{source} is a study, which holds its own items and takes no flags for reading. To "
            "read its votes another way, write them out with preflearn study export."
        )
    votes: Comparisons = Study(source).comparisons()
    note(*votes.notes)
    return votes
