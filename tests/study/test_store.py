import gzip
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from judges import answer

from preflearn import PreferenceDataError, Study
from preflearn.study import store


def run(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_the_one_file_holds_everything(make, tmp_path):
    study = make()
    answer(study, "ann", 3)
    assert list(tmp_path.iterdir()) == [study.path]
    assert len(Study(shutil.move(study.path, tmp_path / "odd ?#% name")).comparisons()) == 3


def test_a_file_of_version_one_opens_and_goes_on(tmp_path):
    """The fixture stands for users' files, so it is never made anew."""
    packed = Path(__file__).with_name("version-1.study.gz")
    (path := tmp_path / "old.study").write_bytes(gzip.decompress(packed.read_bytes()))
    study = Study(path)
    votes, status = study.comparisons(), study.status()
    assert votes.names.tolist() == ["Ash", "Elm", "Oak", "Yew"]
    assert votes.features.rows() == [(2, "Peru"), (None, "Peru"), (4.5, "Laos"), (3, "Laos")]
    assert votes.outcome.tolist() == [0.8, 1, 0, 0.5]
    assert (status.goal, status.n_retired, status.n_imported, status.n_skips) == ("best", 1, 1, 1)
    assert answer(study, "ann", 1)[0].id == 5
    assert len(study.comparisons()) == 5


def test_a_file_is_never_replaced_and_never_made_by_opening(make, tmp_path):
    before = make().path.read_bytes()
    with pytest.raises(PreferenceDataError, match="exists already"):
        make("XY")
    assert (tmp_path / "test.study").read_bytes() == before
    with pytest.raises(FileNotFoundError):
        Study(tmp_path / "absent.study")
    assert not (tmp_path / "absent.study").exists()


@pytest.mark.parametrize("content", [b"", b"winner,loser\nA,B\n" * 50, "database"])
def test_a_file_that_is_no_study_is_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "other"
    if content == "database":
        run(path, "CREATE TABLE items (id)")
        run(path, "PRAGMA user_version = 1")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    for wrong in (path, tmp_path):
        with pytest.raises(PreferenceDataError, match="is not a preflearn study"):
            Study(wrong)
    assert path.read_bytes() == before


def test_a_damaged_study_says_so(make):
    path = make().path
    run(path, "DELETE FROM settings WHERE key = 'goal'")
    with pytest.raises(PreferenceDataError, match="is damaged"):
        Study(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(PreferenceDataError, match="is damaged"):
        Study(path)


def test_a_newer_version_is_refused_even_by_an_open_study(make):
    study = make()
    run(study.path, f"PRAGMA user_version = {len(store.MIGRATIONS) + 1}")
    for call in (lambda: Study(study.path), lambda: study.ask("ann")):
        with pytest.raises(PreferenceDataError, match="from a newer preflearn"):
            call()


def test_an_older_version_is_migrated_whole_or_not_at_all(make, monkeypatch):
    study, released = make(), store.MIGRATIONS
    answer(study, "ann", 2)
    before, step = study.path.read_bytes(), "ALTER TABLE judges ADD COLUMN language TEXT"
    monkeypatch.setattr(store, "MIGRATIONS", (*released, (step, "NO SUCH STATEMENT")))
    with pytest.raises(PreferenceDataError):
        Study(study.path)
    assert study.path.read_bytes() == before
    monkeypatch.setattr(store, "MIGRATIONS", (*released, (step,)))
    assert len(Study(study.path).comparisons()) == 2
    assert run(study.path, "SELECT name, language FROM judges") == [("ann", None)]
    assert run(study.path, "PRAGMA user_version") == [(len(released) + 1,)]


def test_a_locked_file_gives_a_clear_error_and_loses_nothing(make, monkeypatch):
    monkeypatch.setattr(store, "BUSY_TIMEOUT", 0.05)
    study = make()
    answer(study, "ann", 2)
    question = study.ask("ann")
    with closing(sqlite3.connect(study.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for call in (lambda: study.tell(question, "left"), lambda: Study(study.path)):
            with pytest.raises(PreferenceDataError, match="locked by another program"):
                call()
    study.tell(question, "left")
    assert len(study.comparisons()) == 3


def fill(study):
    """Answer until the file cannot grow. Give the error, and the number of answers it took."""
    for taken in range(500):
        try:
            answer(study, f"{taken} {'x' * 400}", 1)
        except PreferenceDataError as error:
            return str(error), taken
    pytest.fail("The file never filled up.")


def check_recovered(study, taken):
    assert taken > 0
    assert run(study.path, "PRAGMA integrity_check") == [("ok",)]
    answer(study, "ann", 1)
    assert len(study.comparisons()) == taken + 1


def test_a_full_database_gives_a_clear_error_and_loses_nothing(make, monkeypatch):
    """SQLite reports its own page limit just as it does a full disk."""
    study, connect = make(), store.Store._connect

    def limited(self):
        db = connect(self)
        db.execute("PRAGMA max_page_count = 1")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(store.Store, "_connect", limited)
        message, taken = fill(study)
    assert "the disk is full" in message
    check_recovered(study, taken)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_write_that_the_system_refuses_loses_nothing(make):
    import resource

    study, usual = make(), resource.getrlimit(resource.RLIMIT_FSIZE)
    answer(study, "ann", 1, lambda _: "skip")
    resource.setrlimit(resource.RLIMIT_FSIZE, (study.path.stat().st_size + 100, usual[1]))
    try:
        message, taken = fill(study)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "the disk may be full" in message
    check_recovered(study, taken)
