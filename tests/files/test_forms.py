"""Each form of a file gives the clean file's result."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from reading import noted, read, refusal, tally

from preflearn import PreferenceDataError, PreferenceWarning, read_comparisons
from preflearn.files.formats.damage import decoding
from preflearn.files.formats.frames import parquet_batches
from preflearn.files.tables import limits
from preflearn.files.tables.cells import Cells
from preflearn.files.tables.words import name_key, name_keys

COLUMNS = {
    "left": ["Café", "7", "Milk, iced"],
    "right": ["7", "Milk, iced", "Café"],
    "winner": ["left", "tie", "right"],
    "weight": [1.5, 2.0, 1200.25],
}
EXPECTED = {
    ("Café", "7"): 1.5,
    frozenset(("7", "Milk, iced")): 2,
    ("Café", "Milk, iced"): 1200.25,
}
FRAME = pl.DataFrame(COLUMNS)
CSV = FRAME.write_csv()
HEADER, *ROWS = CSV.splitlines(keepends=True)
EUROPEAN = (
    "left;right;winner;weight\nCafé;7;left;1,5\n7;Milk, iced;tie;2\nMilk, iced;Café;right;{}\n"
)


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return stream.getvalue()


def parquet(frame):
    frame.write_parquet(stream := io.BytesIO())
    return stream.getvalue()


SHEET = [list(COLUMNS), *([7 if cell == "7" else cell for cell in row] for row in FRAME.rows())]
FORMS = {
    "csv": CSV,
    "tsv": FRAME.write_csv(separator="\t"),
    "pipes": FRAME.write_csv(separator="|"),
    "quoted": FRAME.write_csv(quote_style="always"),
    "spaced": FRAME.write_csv(quote_style="always").replace('","', '" , "'),
    "write.table": '"left" "right" "winner" "weight"\n"1" "Café" "7" "left" 1.5\n'
    '"2" "7" "Milk, iced" "tie" 2\n"3" "Milk, iced" "Café" "right" 1200.25\n',
    "decimal comma": EUROPEAN.format("1200,25"),
    "thousands points": EUROPEAN.format("1.200,25"),
    "thousands commas": CSV.replace("1200.25", '"1,200.25"'),
    "declared separator": "sep=;\n" + EUROPEAN.format("1 200,25"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r", 1),
    "no last line end": CSV.rstrip(),
    "utf-8 mark": CSV.encode("utf-8-sig"),
    "utf-16": FRAME.write_csv(separator="\t").encode("utf-16"),
    "utf-16-be": CSV.encode("utf-16-be"),
    "windows-1252": CSV.encode("cp1252"),
    "title": "Taste test\n\n" + CSV,
    "padded titles": "Taste test,,,\nExported,2024-01-02,,\n,,,\n" + CSV,
    "title with commas": "Taste test, March, all judges\n" + CSV,
    "comments": "# made by a script, v2\n# seed: 1\n" + CSV + "# end\n",
    "blank rows": "\n" + CSV.replace("\n", "\n,,,\n \n"),
    "totals": CSV + "Total,,,1203.75\n\nSource: our panel\n",
    "joined files": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "trailing separators": CSV.replace("\n", ",\n"),
    "case and spaces": " LEFT,Right ,Winner,WEIGHT\n" + "".join(ROWS).replace(",left", ", Left "),
    "point zero": CSV.replace("7,", "7.0,"),
    "fenced": f"```csv\n{CSV}```\n",
    "gzip": gzip.compress(CSV.encode()),
    "json": json.dumps(FRAME.to_dicts(), indent=1),
    "json lines": FRAME.write_ndjson(),
    "json wrapped": json.dumps({"version": 1, "votes": FRAME.to_dicts()}),
    "json lists": json.dumps(SHEET),
    "json of columns": json.dumps(COLUMNS),
    **{
        f"pandas {orient}": pd.DataFrame(COLUMNS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "table")
    },
    "parquet": parquet(FRAME.with_columns(pl.col("winner").cast(pl.Categorical))),
    "xlsx": workbook(votes=SHEET),
    "xlsx with a cover": workbook(cover=[["Taste test"]], votes=[["Votes"], [], *SHEET]),
    "polars": FRAME,
    "lazy": FRAME.lazy(),
    "pandas": pd.DataFrame(COLUMNS, index=[5, 3, 9]).astype({"left": "category"}),
    "dictionary": COLUMNS,
    "records": FRAME.to_dicts(),
    "text stream": io.StringIO(CSV),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form(form):
    assert tally(read(FORMS[form])) == EXPECTED


def test_the_name_of_a_file_does_not_matter(tmp_path):
    for name in ("votes[1].csv", "голоса.json", "votes"):
        (tmp_path / name).write_bytes(gzip.compress(FRAME.write_ndjson().encode()))
        assert tally(read_comparisons(tmp_path / name)) == EXPECTED


def test_what_was_assumed_is_noted():
    assert 'If "Café" looks wrong' in noted(read(FORMS["windows-1252"]))
    assert "2 rows above the header" in noted(read(FORMS["padded titles"]))
    assert 'starting "Total"' in noted(read(FORMS["totals"]))
    assert 'sheet "votes"' in noted(read(FORMS["xlsx with a cover"]))


def test_options_for_the_form():
    japanese = "winner,loser\n緑茶,牛乳\n".encode("shift-jis")
    assert read(japanese, encoding="shift-jis").first[0] == "緑茶"
    assert "no text encoding" in refusal(japanese, encoding="rot13")
    book = workbook(old=SHEET, new=[["winner", "loser"], ["x", "y"]])
    assert read(book, sheet="New").first[0] == "x"
    assert '"old" and "new"' in refusal(book, sheet="other")
    assert "not a workbook" in refusal(b"winner,loser\nx,y\n", sheet="New")
    assert "layout must be one of" in refusal(CSV, layout="pairs")


def test_a_comma_that_could_mark_decimals_or_thousands():
    content = 'winner,loser,count / a,b,"1,250" / b,a,3'
    assert "line 2" in refusal(content)
    assert "--decimal" in refusal(content)
    assert read(content, decimal=".").weight[0] == 1250
    assert read(content, decimal=",").weight[0] == 1.25
    assert read("winner;loser;count;time / a;b;1.250;0,5").weight[0] == 1250


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('Title\n\na,b,winner,note\nx,y,a,"two\nlines"\n\nx,y,Z,\n', "line 7"),
        ('a,b,winner\r\n5" disk,y,a\r\n\r\nx,y,Z\r\n', "line 4"),
        ("sep=;\na;b;winner\nx;y;Z\n", "line 3"),
        ('{"a":"x","b":"y","winner":"a"}\n\n{"a":"x","b":"y","winner":"Z"}', "line 3"),
        ('[{"a":"x","b":"y","winner":"a"}, {"a":"x","b":"y","winner":"Z"}]', "record 2"),
        (workbook(s=[[], [], ["a", "b", "winner"], ["x", "y", "a"], ["x", "y", "Z"]]), "row 5"),
        ({"a": ["x", "x"], "b": ["y", "y"], "winner": ["a", "Z"]}, "row 1"),
    ],
    ids=range(7),
)
def test_a_fault_is_placed(content, place):
    assert f'{place}: winner "Z"' in refusal(content)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (b"", ["is empty"]),
        (b" \n,,\n", ["is empty"]),
        (b"winner,loser\nx,y\nMilk, iced,y\n", ["line 3", "more cells"]),
        (b"winner,loser\n" + b"x,y\n" * 500 + b"x,y,z\n", ["line 502", "more cells"]),
        (b'winner,loser\nx,y\n"x,y\ny,z\n', ["line 3", "quote"]),
        (b'{"winner":"x","loser":"y"}\n{"winner":', ["line 2", "JSON"]),
        (b'{"x": {"y": 3}, "y": {"x": 1}}', ["either level"]),
        (b"winner,loser\nx,\0\n", ["line 2", "not text"]),
        (FORMS["gzip"][:-9], ["gzip", "cut short"]),
        (FORMS["parquet"][:-9], ["Parquet", "cut short"]),
        (FORMS["xlsx"][:-90], ["xlsx", "cut short"]),
        (b"\xd0\xcf\x11\xe0\0", ["xls file is damaged"]),
        (3.5, ["path", "float"]),
    ],
    ids=range(13),
)
def test_unusable_files(content, parts):
    message = refusal(content)
    assert all(part in message for part in parts), message


def test_a_missing_file_is_our_own_error(tmp_path):
    with pytest.raises(PreferenceDataError, match=r"none\.csv: No such file"):
        read_comparisons(tmp_path / "none.csv")


def test_our_own_escapes_are_undone():
    assert read("winner,loser / '=1+1,'tis").items.tolist() == ["'tis", "=1+1"]


def test_frames_keep_ids_lists_and_row_names():
    floats = pd.DataFrame({"winner": [7.0, 8.0, None], "loser": [8, 2**60, None]}, dtype=object)
    assert tally(read(floats)) == {("7", "8"): 1, ("8", str(2**60)): 1}
    matrix = pd.DataFrame([[0, 2], [1, 0]], index=["x", "y"], columns=["x", "y"])
    assert tally(read(matrix)) == {("x", "y"): 2, ("y", "x"): 1}
    for frame in (pd.DataFrame, pl.DataFrame):
        assert tally(read(frame({"ranking": [["x", "y"], ["x", "y"]]}))) == {("x", "y"): 2}
    nested = [{"a": {"model": "x"}, "b": {"model": "y"}, "winner": "b"}]
    assert tally(read(json.dumps(nested))) == tally(read(pl.DataFrame(nested))) == {("y", "x"): 1}


@pytest.mark.slow
def test_reading_needs_neither_pandas_nor_pyarrow(tmp_path):
    for form in ("xlsx", "parquet", "gzip"):
        (tmp_path / form).write_bytes(FORMS[form])
    script = f"""
import pathlib, sys
sys.modules["pyarrow"] = None
import preflearn
for path in pathlib.Path({str(tmp_path)!r}).iterdir():
    assert len(preflearn.read_comparisons(path)) == 3
assert not {{"pandas", "scipy", "sklearn", "numba"}} & set(sys.modules)
import pandas
assert len(preflearn.read_comparisons(pandas.DataFrame({COLUMNS!r}))) == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def far_cell_workbook():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "winner")
        sheet.write(1_000_000, 16_000, "x")
    return stream.getvalue()


def padded_workbook():
    stream = io.BytesIO(FORMS["xlsx"])
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding", bytes(3_000_000))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("make", "part"),
    [
        (lambda: gzip.compress(bytes(3_000_000)), "unpacks to more than"),
        (padded_workbook, "unpacks to more than"),
        (far_cell_workbook, "cells"),
        (lambda: b"x," * 30_000, "columns"),
        (lambda: b"x," * 10_000 + b"\nx" * 30_000, "cells"),
        (lambda: b"[" * 100_000, "nested"),
        (lambda: b'{"a":' + b"[" * 100 + b"]" * 100 + b',"b":1}', "nested"),
        (lambda: "\n".join(f'{{"k{k}": 1}}' for k in range(19_000)), "cells"),
        (lambda: b"# NUMBER ALTERNATIVES: 999999999\n", "alternatives"),
        (lambda: "ranking\n" + ">".join(map(str, range(20_000))), "pairs"),
    ],
)
def test_limits(make, part, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1_000_000)
    message = refusal(make())
    assert part in message
    assert "limit" in message


def test_a_file_over_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(limits.MOST_BYTES + 1)
    assert "Split it into parts" in refusal(tmp_path / "huge.csv")


def test_bulk_paths_agree_with_plain_ones():
    texts = [f"Name {k % 700}" for k in range(3000)]
    cells = Cells.of_series(pl.Series(texts))
    assert (cells.texts, cells.tolist()) == (texts[:700], texts)
    for odd in ("B", "7.0", "a  b", "a\tb", " a", "É", "a\0b", ""):
        assert name_keys(["A b", odd]) == [name_key("A b"), name_key(odd)]


def test_a_workbook_keeps_every_digit():
    weights = [1e-12, 0.1234567890123456, 3]
    book = workbook(s=[["winner", "loser", "weight"], *(["007", "1.10", w] for w in weights)])
    assert read(book).weight.tolist() == weights
    assert set(read(book).items) == {"007", "1.10"}


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_long_cell_is_read_and_the_csv_module_keeps_its_limit(line_end):
    usual = csv.field_size_limit(1000)
    try:
        content = f"winner,loser,answer{line_end}x,y,{'z' * 200_000}{line_end}"
        assert tally(read(content)) == {("x", "y"): 1}
    finally:
        assert csv.field_size_limit(usual) == 1000


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A", "#NAME?", "#REF!"])
def test_an_error_cell_is_blank_with_a_warning(error):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["a", "b", "outcome"], ["#1", "y", 1], ["y", "z"]]):
            sheet.write_row(index + 1, 1, row)
        sheet.write_formula(3, 3, "=1/0", None, error)
        book.add_worksheet().write_formula(0, 0, "=1/0", None, "#NUM!")
    with pytest.warns(PreferenceWarning, match="1 cell of the open file with an error as blank"):
        votes = read(stream.getvalue())
    assert tally(votes) == {("#1", "y"): 1}
    assert f"{error} at row 4" in noted(votes)


def test_damaged_parquet_gives_our_message_alone(tmp_path, capfd):
    sound = parquet(pl.DataFrame({"winner": ["x", "y"] * 20, "loser": ["y", "z"] * 20}))
    n_refused = 0
    for at in range(4, 200):
        (path := tmp_path / str(at)).write_bytes(sound[:at] + b"<" + sound[at + 1 :])
        try:
            list(parquet_batches("votes", path))
        except PreferenceDataError as error:
            n_refused += "Parquet file is damaged" in str(error)
    assert n_refused > 20
    assert capfd.readouterr().err == ""


def test_standard_error_is_passed_on_unless_a_decoder_panics(capfd):
    def panic():
        with decoding("votes", "Parquet"):
            os.write(2, b"backtrace ")
            raise pl.exceptions.PanicException("called `Result::unwrap()`")

    with decoding("votes", "Parquet"):
        os.write(2, b"before ")
    with pytest.raises(PreferenceDataError, match="cannot be decoded"):
        panic()
    os.write(2, b"after")
    assert capfd.readouterr().err == "before after"


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Чай", "Кофе"], "cp1251"),
        (["绿茶", "牛奶咖啡"], "gbk"),
        (["Τσάι", "Καφές"], "cp1253"),
        (["佐藤さん", "コーヒー"], "shift-jis"),
        (["Wałbrzych", "Poznań"], "cp1250"),
        *(([name, "tea"], "cp1252") for name in ("25°C", "L’Oréal", "£5", "Peña", "O’Brien")),
    ],
)
def test_legacy_encodings(names, encoding):
    votes = read("winner,loser\n{},{}\n".format(*names).encode(encoding))
    assert tally(votes) == {tuple(names): 1}
    assert "--encoding" in noted(votes)


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["緑茶", "コーヒー"], "shift-jis"),
        (["녹차", "커피"], "cp949"),
        (["Łódź", "Plzeň"], "cp1250"),
    ],
)
def test_other_code_pages_name_the_option_that_reads_them(names, encoding):
    content = "winner,loser\n{},{}\n".format(*names).encode(encoding)
    assert "--encoding" in noted(read(content))
    assert tally(read(content, encoding=encoding)) == {tuple(names): 1}


def test_a_late_accent_decides_the_encoding():
    content = "winner,loser\n" + "tea,milk\n" * 40_000 + "Café,tea\n"
    assert read(content.encode("cp1252")).first[-1] == "Café"


@pytest.mark.parametrize("stray", [b"Caf\xe9", b"it\x92s", "茶".encode()[:2]])
def test_a_stray_byte_in_utf8_is_placed(stray):
    content = ("winner,loser\n" + "Café,tea\n" * 9_000 + "tea,").encode() + stray
    assert "line 9002" in refusal(content)


@pytest.mark.parametrize(
    ("separator", "names"),
    [
        ("\t", ['"Slow" trains', "buses"]),
        ("\t", ['"Slow trains', 'a disk of 5"']),
        ("\t", ['"Slow" and "fast"', "buses"]),
        (",", ['"Slow" trains', "buses"]),
    ],
)
def test_quotes_that_are_text(separator, names):
    rows = [["winner", "loser"], [names[0], "x"], ["x", "y"], [names[1], "y"]]
    votes = read("\n".join(map(separator.join, rows)))
    assert votes.first.tolist() == [names[0], "x", names[1]]


def test_a_quoted_cell_of_a_tsv_file_may_span_lines():
    assert read('winner\tloser\n"two\nlines"\ty\n').first.tolist() == ["two\nlines"]


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_merged_cells(top, left):
    rows = [["judge", "item", "rank"], *(["", item, k % 3 + 1] for k, item in enumerate("xyzyxz"))]
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        book.add_worksheet("cover").merge_range(1, 0, 9, 9, "Taste test")
        sheet = book.add_worksheet("votes")
        for index, row in enumerate(rows):
            sheet.write_row(top + index, left, row)
        if top:
            sheet.merge_range(0, left, 1, left + 2, "Taste test")
        sheet.merge_range(top + 1, left, top + 3, left, "ann")
        sheet.merge_range(top + 4, left, top + 6, left, "bob")
        sheet.merge_range(top + 5, left + 2, top + 6, left + 2, 2)
    votes = read(stream.getvalue(), sheet="votes")
    assert tally(votes) == tally(read("ranking / x>y>z / y>x=z"))
    assert "line 3" in refusal("judge,item,rank / ann,x,1 / ,y,2 / bob,y,1 / ,x,2")


def test_binary_ids_stay_distinct():
    ids = [b"\xff\x01", b"\xfe\x01", b"\x00", b"\x00\x00", b"tea"]
    columns = {"winner": ids[:-1], "loser": ids[1:]}
    for source in (parquet(pl.DataFrame(columns)), pd.DataFrame(columns)):
        assert set(read(source).items) == {"0xff01", "0xfe01", "0x00", "0x0000", "tea"}


@pytest.mark.parametrize("repeats", [1, 500])
def test_short_and_long_columns_are_trimmed_alike(repeats):
    written = ["elm", " oak\xa0", None, "oak", "'=sum", "\ufeff"] * repeats
    cells = Cells.of_series(pl.Series(written))
    assert cells.texts == ["elm", "oak", "", "=sum"]
    assert cells.codes.tolist() == [0, 1, 2, 1, 3, 2] * repeats
