"""The quick path for large files gives what the general one does."""

import numpy as np
import pytest

from preflearn import PreferenceDataError
from preflearn.files.forms import delimited, plain
from preflearn.files.forms.detect import table_of_bytes
from preflearn.files.read_options import ReadOptions

CELLS = [
    "",
    "a",
    " a ",
    '"a"',
    '""',
    "é",
    "7.0",
    "12345678",
    "123456789",
    "x" * 17,
    "x" * 64,
    "'=1",
]


def lines(seed):
    rng = np.random.default_rng(seed)
    rows = (
        f"{k},{rng.choice(CELLS[: 2 + k // 30])},n{rng.integers(200)},{rng.choice(CELLS)}"
        for k in range(400)
    )
    return ["id,left,right,last", *rows]


def read(text, monkeypatch, smallest):
    monkeypatch.setattr(delimited, "_SMALLEST_PLAIN", smallest)
    try:
        table = table_of_bytes("file", text.encode(), ReadOptions())
    except PreferenceDataError as error:
        return False, str(error)
    some = table.take(np.array([3, 0, len(table) - 1]))
    cells = [column.cells.tolist() for column in (*table.columns, *some.columns)]
    found = (
        table.names,
        table.lines.tolist(),
        table.notes,
        cells,
        np.nansum(table.parse(table["id"])[0]),
    )
    return isinstance(table.columns[0].values, plain.PlainColumn), found


@pytest.fixture(autouse=True)
def crowded(monkeypatch):
    for name, value in {
        "_STRETCH_BYTES": 500,
        "_STRETCH_ROWS": 50,
        "_FEWEST_SLOT_BITS": 2,
        "_MOST_SLOT_BITS": 6,
    }.items():
        monkeypatch.setattr(plain, name, value)


@pytest.mark.parametrize(("line_end", "last"), [("\n", "\n"), ("\n", ""), ("\r\n", "\r\n")])
def test_regular_files(line_end, last, monkeypatch):
    text = line_end.join(lines(0)) + last
    assert read(text, monkeypatch, 0) == (True, read(text, monkeypatch, 2**30)[1])


@pytest.mark.parametrize(
    ("at", "line"),
    [
        (200, ""),
        (200, ",,,"),
        (200, "1,a,b"),
        (200, "1,a,b,c,d"),
        (200, '1,"a,b",c'),
        (200, '1,"a""b",c,d'),
        (200, '1,5" a,c,d'),
        (200, "1,a\rb,c,d"),
        (200, "id,left,right,last"),
        (0, "Title,,,"),
        (401, "Total,1,2,3"),
    ],
)
def test_irregular_files_take_the_general_path(at, line, monkeypatch):
    rows = lines(1)
    rows.insert(at, line)
    assert read("\n".join(rows), monkeypatch, 0) == read("\n".join(rows), monkeypatch, 2**30)
