"""Read votes, counts or rankings as people keep them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from preflearn.data.choice_pairs import pairs_of_choices
from preflearn.data.comparisons import Comparisons, assemble, pairs_of_rankings, with_lines
from preflearn.data.rank_lists import RankLists
from preflearn.data.rows import Coded, Rows
from preflearn.data.teams import among_players
from preflearn.files.dates import times_or_dates
from preflearn.files.formats.detect import read_table
from preflearn.files.judge_tables import check_joined, with_judge_tables
from preflearn.files.layouts.choose import LAYOUTS
from preflearn.files.layouts.controls import refuse_constant
from preflearn.files.layouts.layout import Found, Layout, Questions, Rankings
from preflearn.files.layouts.schema import Schema
from preflearn.files.layouts.search import Kind
from preflearn.files.layouts.teams import with_teams_joined
from preflearn.files.numbering import Numbered, number_names
from preflearn.files.questions import read_questions
from preflearn.files.read_options import ReadOptions, Selection, Where
from preflearn.files.tables.table import Table
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import counted


def read_comparisons(
    source: Any,
    *,
    items: Any = None,
    layout: str = "auto",
    first: str | None = None,
    second: str | None = None,
    outcome: str | None = None,
    weight: str | None = None,
    survey_weight: str | None = None,
    judge: str | None = None,
    judges: Any = None,
    group: str | None = None,
    control: Selection = None,
    by: str | None = None,
    where: Where = None,
    time: str | None = None,
    date_order: str | None = None,
    columns: Selection = None,
    outcome_codes: str | Mapping[Any, str | float] | None = None,
    ordered: bool | None = None,
    teams: bool | None = None,
    margins: bool = False,
    unranked: str | None = None,
    exact_names: bool = False,
    key: str | None = None,
    features: Selection = None,
    categorical: Selection = None,
    text: Selection = None,
    embedder: Any = None,
    sheet: str | None = None,
    header_rows: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Comparisons:
    """Read comparisons from a file or a data frame, finding the layout from header and content.

    The result's `notes` say what was read and what was left out. Where two readings are possible,
    the error names the option that settles it, as a flag: `--outcome-codes` is `outcome_codes`.

    Parameters
    ----------
    source : path, open file or data frame
        CSV, TSV, JSON, JSON Lines, Parquet, a workbook, PGN or PrefLib, gzipped or not.
        `"-"` is standard input. Names are always read as text.
    items : path, data frame or list of names, optional
        A row for each item. Its key column is found by its values, and its other columns, but for
        names and ids, are features.
    layout : str
        `"auto"`, `"winner-loser"`, `"outcome"`, `"scores"`, `"counts"`, `"matrix"`,
        `"pair-columns"`, `"ranking"` (in one cell), `"ranks"` (a column for each item, 1 is best),
        `"orders"` (a column for each position), `"ratings"` (higher is better), `"long"` or
        `"preflib"`. The layouts of `read_choices` give the pairs that each answer implies.
    first, second, outcome : str, optional
        The columns of the two items, and of who won. Several outcomes, as in `"clarity,accuracy"`,
        are criteria, and are read as `subset`.
    weight, survey_weight : str, optional
        The column of how often each row counts, and that of how many people its judge stands for;
        or `""` for none.
    judge, group : str, optional
        The column of who voted, and that of what the vote was about, such as its prompt; or `""`
        for none.
    judges : path, data frame or a list of them, optional
        A row for each judge. `where`, `by`, `group` and `survey_weight` may name its columns.
    control : str or list, optional
        What may sway a vote, read as `covariates`. `"chars,bold"` finds the two columns of each,
        such as `chars_a` and `chars_b`, or takes one column as the first item's less the second's.
    by : str, optional
        The column of each comparison's category, read as `subset`.
    where : str, list or dict, optional
        The rows to keep: `"category=code"`, `["turn!=1", "language=en"]` or `{"language": "en"}`.
        Numbers also take `<`, `>`, `<=` and `>=`.
        A row must meet the conditions on every column, and one of several values for a column.
    time : str, optional
        The column that says when each row happened: dates, or numbers such as seasons or rounds.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where dates such as `01/02/2020` do not show it.
    columns : str or list, optional
        The columns of a ranking question, of scores, or of wins, losses and ties: names, positions
        from 1, a range (`"10-15"`), a pattern (`"Q3_*"`) or the start of a question.
    outcome_codes : dict or str, optional
        What the outcome's values mean: `{0: "first", 1: "second"}` or `"0=first,1=second"`. A value
        can also be a `"tie"`, a `"skip"`, or the first item's share. `"names"` says that the cells
        are the winners' names.
    ordered : bool, optional
        Whether the first item was shown first or played at home. The default follows the layout.
    teams : bool, optional
        Whether each side is several players: a cell such as `Ann & Bob`, or the columns that
        `first` and `second` list. The default is to take them so where they plainly are.
    margins : bool
        Whether to seek each game's `margin` beside its winner. Scores that decide always give it.
    unranked : {"unknown", "worst"}, optional
        What it means that a ranking leaves an item out. The worst lose to every ranked item, and
        are not compared with each other. The default is worst for ballots, and else unknown.
    exact_names : bool
        Keep apart names that differ only in case, spacing or Unicode form.
    key, features, categorical : optional
        In the item table: the key column, the columns to use, and those whose numbers are codes.
    text : str or list, optional
        The columns to embed, in the item table. Without one, the two columns of the votes that are
        the items or hold their texts. A model fitted on them then takes new texts as they are.
    embedder : str or path, optional
        The pretrained model for `text`, as in `embed`.
    sheet, header_rows, decimal, encoding : optional
        The sheet of a workbook, the number of header rows (0 for none), the decimal mark, and the
        text encoding, where the file does not show them.

    Examples
    --------
    >>> import io
    >>> votes = read_comparisons(io.StringIO("left,right,winner\\ntea,milk,left\\nmilk,cola,tie"))
    >>> votes.notes[0]
    'Read 2 votes: left, right, winner; 50% ties. Line 2: tea beat milk.'
    """
    return comparisons_of(source, ReadOptions.of(locals()))


def comparisons_of(source: Any, options: ReadOptions) -> Comparisons:
    """As `read_comparisons`. The source may also be a `Table` that has been read already."""
    table, schema = table_and_schema(source, options)
    return read_votes(table, schema, schema.read(table))


def table_and_schema(
    source: Any, options: ReadOptions, kinds: list[Kind[Layout]] = LAYOUTS
) -> tuple[Table, Schema]:
    options.check()
    table, options = with_teams_joined(read_table(source, options), options)
    if options.design is not None:
        options = replace(options, design=read_table(options.design, options.for_side_table()))
    table, options = with_judge_tables(table, options)
    schema = Schema.find(table, options, kinds)
    for each in schema.filters:
        each.check(table)
    if not len(table := schema.kept(table)):
        raise table.nothing_left("rows")
    check_joined(table, schema.roles.judge, schema.unused(table, joined=True))
    return table, schema


def read_votes(table: Table, schema: Schema, found: Found) -> Comparisons:
    """Turn whatever the schema has `found` in the table into comparisons."""
    if isinstance(found, Questions):
        return pairs_of_choices(read_questions(table, schema, found))
    if isinstance(found, Rankings):
        return votes_of_rankings(table, schema, read_rankings(table, schema, found))
    named = number_names(table, schema, [found.first, found.second], found.row, found.items)
    rows = schema.pair_rows(table, found, *named.index)
    origin = found.row if len(rows) == len(found.row) else found.row[np.not_equal(*named.index)]
    if rows.covariates is not None and len(rows) > 1:
        refuse_constant(table, rows.covariates)
    count = counted(round(float(rows.weight.sum()), 6), "vote")
    return _votes(table, schema, found, named, rows, origin, count)


@dataclass(frozen=True, eq=False)
class ReadRankings:
    """The rankings of two items or more. From `row` on, there is an entry for each."""

    found: Rankings
    items: Numbered
    lists: RankLists
    row: Ints
    weight: Floats
    judge: Coded | None
    group: Coded | None
    survey_weight: Floats | None

    @property
    def count(self) -> str:
        return counted(round(float(self.weight.sum()), 6), "ranking")


def read_rankings(table: Table, schema: Schema, found: Rankings) -> ReadRankings:
    rows, roles = found.row[found.ranking], schema.roles
    named = number_names(table, schema, [found.item], rows, found.items)
    lists, row = schema.rank_lists(table, found, named.table, named.index[0], named.named)
    if not len(row):
        raise table.nothing_left("comparisons")
    judge, group = roles.judges(table, row), roles.groups(table, row)
    weight, survey_weight = roles.weights(table, row), roles.survey_weights(table, row)
    return ReadRankings(found, named, lists, row, weight, judge, group, survey_weight)


def votes_of_rankings(table: Table, schema: Schema, read: ReadRankings) -> Comparisons:
    items = read.items.table.items
    rows = pairs_of_rankings(read.lists, items, read.weight, read.judge, read.group)
    origin = read.row[rows.ranking]
    subset = schema.roles.subsets(table, origin, schema.options.exact_names)
    rows = replace(rows, subset=subset, survey_weight=schema.roles.survey_weights(table, origin))
    return _votes(table, schema, read.found, read.items, rows, origin, read.count)


def _votes(
    table: Table,
    schema: Schema,
    found: Found,
    named: Numbered,
    rows: Rows,
    origin: Ints,
    count: str,
) -> Comparisons:
    """Add the times and the notes. `origin` has the table's row for each comparison."""
    if not len(rows):
        raise table.nothing_left("comparisons")
    time, dates = times_or_dates(table, schema, origin)
    with table.naming_lines(origin):
        votes = assemble(*among_players(named.table, replace(rows, time=time)), (), dates)
    summary = schema.first_note(table, found, count, _ties(votes)) + schema.not_used(table, dates)
    votes.notes = (summary, *table.notes, *named.notes)
    is_every_row = len(origin) == len(table) and (origin[1:] > origin[:-1]).all()
    return with_lines(votes, table.lines if is_every_row else table.lines[origin])


def _ties(votes: Comparisons) -> str:
    if not (tied := np.einsum("i,i", votes.weight, votes.outcome == 0.5)):
        return ""
    share = tied / votes.weight.sum()
    return f"; {share:.0%} ties" if share >= 0.005 else "; under 1% ties"
