"""Read votes, counts or rankings as people keep them."""

from collections.abc import Mapping
from typing import Any

from preflearn.data.comparisons import Comparisons
from preflearn.files.formats.detect import read_table
from preflearn.files.plan import Plan
from preflearn.files.read_options import ReadOptions, Selection


def read_comparisons(
    source: Any,
    *,
    items: Any = None,
    layout: str = "auto",
    first: str | None = None,
    second: str | None = None,
    outcome: str | None = None,
    weight: str | None = None,
    judge: str | None = None,
    group: str | None = None,
    columns: Selection = None,
    outcome_codes: str | Mapping[Any, str | float] | None = None,
    ordered: bool | None = None,
    unranked: str | None = None,
    exact_names: bool = False,
    key: str | None = None,
    features: Selection = None,
    categorical: Selection = None,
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
        CSV, TSV, JSON, JSON Lines, Parquet, xlsx or PrefLib, gzipped or not, whatever its name.
        `"-"` is standard input. Names are always read as text.
    items : path, data frame or list of names, optional
        A row for each item. Its key column is found by its values, and its other columns, but for
        names and ids, are features.
    layout : str
        `"auto"`, `"winner-loser"`, `"outcome"`, `"scores"`, `"counts"`, `"matrix"`,
        `"pair-columns"`, `"ranking"` (in one cell), `"ranks"` (a column for each item, 1 is best),
        `"orders"` (a column for each position), `"ratings"` (higher is better), `"long"` or
        `"preflib"`.
    first, second, outcome : str, optional
        The columns of the two items, and of who won.
    weight, judge, group : str, optional
        Columns, or `""` for none. A group is never guessed.
    columns : str or list, optional
        The columns of a ranking question, of scores, or of wins, losses and ties: names, positions
        from 1, a range (`"10-15"`), a pattern (`"Q3_*"`) or the start of a question.
    outcome_codes : dict or str, optional
        What the outcome's values mean: `{0: "first", 1: "second"}` or `"0=first,1=second"`. A value
        can also be a `"tie"`, a `"skip"`, or the first item's share. `"names"` says that the cells
        are the winners' names.
    ordered : bool, optional
        Whether the first item was shown first or played at home. The default follows the layout.
    unranked : {"unknown", "worst"}, optional
        What it means that a ranking leaves an item out. The default is unknown, with a note.
    exact_names : bool
        Keep apart names that differ only in case, spacing or Unicode form.
    key, features, categorical : optional
        In the item table: the key column, the columns to use, and those whose numbers are codes.
    sheet, header_rows, decimal, encoding : optional
        The sheet of a workbook, the number of header rows (0 for none), the decimal mark, and the
        text encoding, where the file does not show them.

    Examples
    --------
    >>> import io
    >>> votes = read_comparisons(io.StringIO("left,right,winner\\ntea,milk,left\\nmilk,cola,tie"))
    >>> votes.notes[0]
    'Read 2 votes: left, right, winner; 50% ties.'
    """
    given = dict(locals())
    options = ReadOptions(**{name: given[name] for name in given if name != "source"})
    return comparisons_of(source, options)


def comparisons_of(source: Any, options: ReadOptions) -> Comparisons:
    """As `read_comparisons`. The source may also be a `Table` that has been read already."""
    options.check()
    table = read_table(source, options)
    return Plan.settle(table, options).read(table, options.items)
