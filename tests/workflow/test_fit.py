"""`preflearn.fit` and `preflearn.export` are `preflearn rank`."""

import json
import warnings
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import preflearn
from preflearn import PreferenceDataError, PreferenceWarning
from preflearn.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
VOTES = EXAMPLES / "votes.csv"
pytestmark = pytest.mark.filterwarnings("ignore::preflearn.PreferenceWarning")


def exported(model, path):
    preflearn.export(model, path)
    return path.read_text("utf-8")


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.csv")), ids=lambda path: path.name)
@pytest.mark.slow
def test_fit_and_rank_agree_on_every_example(tmp_path, file):
    result = CliRunner().invoke(main, ["rank", str(file), "--format", "json"])
    if result.exit_code:
        with pytest.raises(PreferenceDataError) as refusal:
            preflearn.fit(file)
        assert str(refusal.value) in result.stderr
    else:
        assert exported(preflearn.fit(file), tmp_path / "x.json") == result.stdout


@pytest.mark.parametrize(
    ("file", "keywords", "flags"),
    [
        ("arena.csv", {"control": "chars", "by": "category"}, "--control chars --by category"),
        ("votes.csv", {"prior_scale": None, "scale": "elo"}, "--prior-scale none --scale elo"),
        ("games.csv", {"time": "date", "at": "2023-01-01"}, "--time date --at 2023-01-01"),
        pytest.param("conjoint.csv", {"price": "price"}, "--price price", marks=pytest.mark.slow),
    ],
)
def test_flags_are_keywords(cli, tmp_path, file, keywords, flags):
    model = preflearn.fit(EXAMPLES / file, **keywords)
    for form in ("json", "md", "csv"):
        printed = cli("rank", EXAMPLES / file, *flags.split(), "--format", form).stdout
        assert exported(model, tmp_path / f"x.{form}").lstrip("\ufeff") == printed


def test_a_frame_and_comparisons_give_the_files_model():
    expected = preflearn.fit(VOTES).ranking().score
    for source in (pl.read_csv(VOTES), preflearn.read_comparisons(VOTES)):
        assert preflearn.fit(source).ranking().score == pytest.approx(expected)
    with pytest.raises(PreferenceDataError, match="read already"):
        preflearn.fit(preflearn.read_comparisons(VOTES), by="judge")
    with pytest.raises(PreferenceDataError, match="No model or reader has the option colour"):
        preflearn.fit(VOTES, colour="red")


@pytest.mark.parametrize(
    ("file", "keywords"),
    [
        ("votes.csv", {"weigh_judges": True}),
        pytest.param("votes.csv", {"items": EXAMPLES / "items.csv"}, marks=pytest.mark.slow),
        pytest.param("games.csv", {"time": "date"}, marks=pytest.mark.slow),
        pytest.param("conjoint.csv", {}, marks=pytest.mark.slow),
    ],
)
def test_a_loaded_model_exports_every_form(tmp_path, file, keywords):
    preflearn.fit(EXAMPLES / file, save=tmp_path / "m.plm", **keywords)
    model = preflearn.load(tmp_path / "m.plm")
    starts = {"html": b"<!doctype", "xlsx": b"PK", "png": b"\x89PNG", "json": b"{"}
    for ending, start in starts.items():
        preflearn.export(model, path := tmp_path / f"x.{ending}")
        assert path.read_bytes().startswith(start)


def test_export_follows_a_later_fit(tmp_path):
    model = preflearn.fit(VOTES).fit(preflearn.Comparisons(["tea"], ["milk"]))
    found = json.loads(exported(model, tmp_path / "x.json"))
    assert found["n_comparisons"] == 1
    assert not any("600" in note for note in found["notes"])


def test_export_replaces_no_input_and_guesses_no_form(tmp_path):
    (file := tmp_path / "votes.csv").write_text("winner,loser\na,b\n")
    model = preflearn.fit(file)
    for name, message in (("votes.csv", "is an input"), ("x.docx", "names no form")):
        with pytest.raises(PreferenceDataError, match=message):
            preflearn.export(model, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["winner,loser\na,b\n"]


def test_warnings_reach_the_caller_once():
    votes = preflearn.Comparisons(["a", "b"], ["b", "a"], covariates=[1.0, -1.0])
    with warnings.catch_warnings(record=True, action="always") as caught:
        preflearn.fit(votes)
    said = [str(each.message) for each in caught if each.category is PreferenceWarning]
    assert sum("cannot be told apart" in message for message in said) == 1
