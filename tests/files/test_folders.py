"""Folders of parts, as Spark, Hive and Delta Lake leave them."""

import json

import polars as pl
import pytest

from preflearn import PreferenceDataError, scan_comparisons
from preflearn.support.progress import silent


def write(folder, name, winner="oak"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"winner": [winner], "loser": ["elm"]}).write_parquet(folder / name)


def gathered(source, **options):
    with scan_comparisons(source, **options).opened(silent) as opened:
        return opened.gathered()


def commit(table, version, *actions):
    (table / "_delta_log").mkdir(exist_ok=True)
    (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet", "judge=*/*/*"])
def test_keys_are_columns_and_litter_is_passed_over(tmp_path, pattern):
    root = tmp_path / "weight=9"
    for name in ("judge=ann/n=100/0.parquet", "judge=Bo%20Li/n=100/0.parquet"):
        write(root, name)
    for name in ("_temporary/0/0.parquet", "judge=ann/_temporary/0.parquet", ".trash/0.parquet"):
        write(root, name, "stale")
    for name in ("_SUCCESS", "desktop.ini", "judge=ann/n=100/Thumbs.db", "~$votes.xlsx"):
        (root / name).write_text("litter")
    votes = gathered(root / pattern, group="n")
    assert (votes.first.tolist(), votes.weight.tolist()) == (["oak", "oak"], [1, 1])
    assert sorted(votes.judge) == ["Bo Li", "ann"]


def test_a_key_may_be_the_outcome_or_null(tmp_path):
    for name in ("winner=left/judge=ann", "winner=right/judge=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "0.csv").write_text("left,right\noak,elm\n")
    votes = gathered(list(tmp_path.glob("*/*/0.csv")))
    assert sorted(zip(votes.judge, votes.outcome, strict=True)) == [("(unknown)", 0), ("ann", 1)]


@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_only_the_live_files_of_a_delta_table(tmp_path, pattern):
    for name in ("old", "kept", "new one", "uncommitted"):
        write(tmp_path, f"{name}.parquet", name)
    commit(tmp_path, 0, {"add": {"path": "old.parquet"}}, {"add": {"path": "kept.parquet"}})
    commit(tmp_path, 1, {"remove": {"path": "old.parquet"}}, {"add": {"path": "new%20one.parquet"}})
    assert gathered(tmp_path / pattern).first.tolist() == ["kept", "new one"]

    log = tmp_path / "_delta_log"
    (log / f"{0:020}.json").unlink()
    with pytest.raises(PreferenceDataError, match="commit 0 is missing"):
        gathered(tmp_path / pattern)
    checkpoint = pl.DataFrame({"add": [{"path": "old.parquet"}, {"path": "kept.parquet"}, None]})
    checkpoint.write_parquet(log / f"{0:020}.checkpoint.parquet")
    assert gathered(tmp_path / pattern).first.tolist() == ["kept", "new one"]

    commit(tmp_path, 2, {"add": {"path": "kept.parquet", "deletionVector": {"cardinality": 1}}})
    with pytest.raises(PreferenceDataError, match="marks deleted rows"):
        gathered(tmp_path / pattern)


def test_an_iceberg_table_is_refused(tmp_path):
    write(tmp_path, "data/0.parquet")
    write(tmp_path, "metadata/v1.metadata.json")
    with pytest.raises(PreferenceDataError, match="Iceberg"):
        gathered(tmp_path / "data")
