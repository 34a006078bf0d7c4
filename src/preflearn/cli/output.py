"""Results go to standard output or a file. Notes go to standard error."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import click

from preflearn.files.atomic import replacing
from preflearn.support.text import printable, to_cell

#: A table by column name. A column is a list or an array of strings or numbers.
Columns = Mapping[str, Any]


def note(*messages: str) -> None:
    """Tell the user something beside the result, once in a run."""
    said = notes_so_far()
    for message in messages:
        if message not in said:
            said.append(message)
            click.echo(f"Note: {printable(message)}", err=True)


def notes_so_far() -> list[str]:
    """Give every note of this run, warnings included."""
    context = click.get_current_context(silent=True)
    said: list[str] = [] if context is None else context.meta.setdefault("preflearn.notes", [])
    return said


def show_progress() -> bool:
    """Whether a person is watching standard error."""
    return sys.stderr.isatty()


def emit(
    format: str | None, output: Path | None, *, text: object, columns: Columns, document: object
) -> None:
    """Write one result as `--format` asks: `text` for people, `columns` as CSV, or JSON."""
    chosen = choose_format(format, output)
    with destination(output) as stream:
        if chosen == "csv":
            write_csv(stream, columns)
        elif chosen == "json":
            stream.write(to_json(document, indent=2) + "\n")
        else:
            stream.write(f"{text}\n")


def choose_format(format: str | None, output: Path | None) -> str:
    """The format asked for, or else the one that the output file's name implies."""
    suffix = "" if output is None else output.suffix.lower().removeprefix(".")
    return format or (suffix if suffix in ("csv", "json") else "table")


@contextmanager
def destination(output: Path | None) -> Iterator[TextIO]:
    """Give standard output, or a file that appears only once it is whole."""
    if output is None or str(output) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        yield sys.stdout
        sys.stdout.flush()
        return
    with replacing(output) as binary:
        stream = io.TextIOWrapper(binary, encoding="utf-8", newline="")
        try:
            yield stream
        finally:
            stream.detach()


def write_csv(stream: TextIO, columns: Columns, *, header: bool = True) -> None:
    """Write CSV in which users' text stays text, in a spreadsheet and on a terminal."""
    on_terminal = stream.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return to_cell(printable(value) if on_terminal else value)
        return plain(value)

    def cells(column: Any) -> list[Any]:
        is_integers = hasattr(column, "dtype") and column.dtype.kind in "iu"
        return _as_list(column) if is_integers else list(map(cell, _as_list(column)))

    writer = csv.writer(stream, lineterminator="\n")
    if header:
        writer.writerow(map(cell, columns))
    writer.writerows(zip(*map(cells, columns.values()), strict=True))


def records(columns: Columns) -> list[dict[str, Any]]:
    """Turn a table into a list of rows, for JSON."""
    rows = zip(*map(_as_list, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def to_json(document: object, *, indent: int | None = None) -> str:
    return json.dumps(plain(document), indent=indent, allow_nan=False)


def plain(value: Any) -> Any:
    """Turn NumPy's types into Python's, and NaN, which JSON lacks, into `None`."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value


def whole_if_possible(total: float) -> float:
    """Give a sum of weights as an integer, if it is one but for rounding."""
    return round(total) if abs(total - round(total)) < 1e-9 * total else total


def _as_list(column: Any) -> list[Any]:
    return list(column.tolist() if hasattr(column, "tolist") else column)
