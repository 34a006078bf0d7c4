"""A list of numbers for each item is one feature."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading import as_file, noted, read, refusal

import preflearn
from preflearn import PreferenceDataError, PreferenceGP, PreferenceWarning
from preflearn.data.encoding import FeatureEncoder
from preflearn.files.queries import read_rows
from preflearn.files.read_options import ReadOptions

VECTORS = np.random.default_rng(0).normal(size=(6, 5)).round(4) * [1, 2, 4, 0.5, 0.25]
FRAME = pl.DataFrame({"name": list("uvwxyz"), "embedding": VECTORS.tolist()})
VOTES = "winner,loser / u,v / w,x / y,z / u,z"


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def as_text(spell):
    return written(FRAME.with_columns(embedding=pl.Series(map(spell, VECTORS))).write_csv)


def npy(array):
    return written(lambda stream: np.save(stream, array))


FORMS = {
    "parquet": written(FRAME.write_parquet),
    "arrays": FRAME.with_columns(embedding=pl.Series(VECTORS.astype(np.float32))),
    "json lines": FRAME.write_ndjson().encode(),
    "pandas": pd.DataFrame({"name": list("uvwxyz"), "embedding": list(VECTORS)}),
    "json in a cell": as_text(lambda row: json.dumps(row.tolist())),
    "printed by numpy": as_text(str),
    "bare": as_text(lambda row: " ".join(map(str, row))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_numbers(form):
    votes = read(VOTES, FORMS[form])
    assert votes.features.to_numpy() == pytest.approx(VECTORS, rel=1e-6)
    assert "1 feature (with a vector of 5 numbers)" in noted(votes)
    encoder = FeatureEncoder.fit(votes.features)
    for source in (FORMS[form], npy(VECTORS)):
        (rows,) = read_rows(as_file(source), encoder, ReadOptions())
        assert rows.features.values == pytest.approx(VECTORS, rel=1e-6)


def test_an_array_is_matched_by_the_numbers_of_its_rows():
    for first in (0, 1):
        votes = read(f"winner,loser / {first},{first + 5}", npy(VECTORS))
        assert votes.features.to_numpy()[votes.first_index[0]] == pytest.approx(VECTORS[0])
    with pytest.warns(PreferenceWarning, match="first row .* is item 0"):
        read("winner,loser / 1,2", VECTORS)
    assert "only by number" in refusal(VOTES, npy(VECTORS))
    assert "row of numbers" in refusal(VOTES, npy(np.zeros((2, 2, 2))))
    assert "damaged" in refusal(VOTES, npy(VECTORS)[:-9])


@pytest.mark.parametrize("cell", ["[1 2]", "[1 ... 3]", "[1 2 x]"])
def test_a_faulty_list_is_placed(cell):
    items = f"name,e / x,[1 2 3] / y,[4 5 6] / z,{cell}"
    assert "line 4" in refusal("winner,loser / x,y", items)
    assert read("winner,loser / x,y", items, categorical="e").features.width == 1


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_vector_has_one_scale_and_one_flag_for_a_missing_one(frame):
    features = frame({"price": [1.0, 5, 2, 7, 3, 9, 4], "embedding": [*VECTORS.tolist(), None]})
    encoder = FeatureEncoder.fit(features)
    assert encoder.source.tolist() == [0, 1, 1, 1, 1, 1, 1]
    centred = VECTORS - VECTORS.mean(axis=0)
    encoded = encoder.transform(features)[:6, [1, 3, 4, 5, 6]]
    assert encoded == pytest.approx(centred / np.sqrt(centred.var(axis=0).sum()))
    with pytest.raises(PreferenceDataError, match="2 numbers in each row"):
        FeatureEncoder.fit(frame({"embedding": [[1.0, 2.0], [1.0]]}))


def test_a_model_learns_one_length_scale_and_is_saved(tmp_path):
    votes = read(VOTES, FRAME.with_columns(price=pl.Series([1, 5, 2, 7, 3, 9])))
    model = PreferenceGP(kernel="rbf", ard=True).fit(votes)
    assert np.flatnonzero(model.relevance_).tolist() == [0, 5]
    preflearn.save(model, tmp_path / "model.plm")
    new = pl.DataFrame({"embedding": (VECTORS / 2).tolist(), "price": [4] * 6})
    scores = preflearn.load(tmp_path / "model.plm").predict_utility(new)
    assert scores == pytest.approx(model.predict_utility(new))
    assert len(set(scores)) == 6


def test_a_vector_goes_by_its_one_name_in_plots_and_errors():
    model = PreferenceGP().fit(read(VOTES, FRAME.with_columns(price=pl.Series([1, 5, 2, 7, 3, 9]))))
    ticks = preflearn.plots.plot_relevance(model).get_yticklabels()
    assert sorted(tick.get_text() for tick in ticks) == ["embedding", "price"]
    with pytest.raises(PreferenceDataError, match=r'lack "embedding \(5 numbers\)", which'):
        model.predict_utility(pl.DataFrame({"embedding": [[1.0, 2.0]], "price": [1]}))


@pytest.mark.slow
def test_vectors_through_the_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(60, 4))
    rows = pl.DataFrame({"id": range(60), "embedding": X})
    rows[:50].write_parquet("known.parquet")
    rows[50:].write_ndjson("new.jsonl")
    first, second = np.triu_indices(50, 1)
    votes = {"left": first, "right": second}
    votes["winner"] = np.where(X[first, 0] > X[second, 0], "left", "right")
    pl.DataFrame(votes)[::5].write_csv("votes.csv")
    rows[:50].with_columns(label=np.where(X[:50, 0] > 0, "up", "down")).write_parquet(
        "rows.parquet"
    )
    for fit, column in (
        (["rank", "votes.csv", "--items", "known.parquet"], "score"),
        (["labels", "rows.parquet", "--model", "logistic"], "rank_down"),
    ):
        cli("evaluate", *fit[1:], "--folds", 2)
        cli(*fit, "--save", "m.plm", "--report", "r.html")
        assert "embedding[" not in (tmp_path / "r.html").read_text("utf-8")
        found = pl.read_csv(cli("predict", "m.plm", "new.jsonl", "--format", "csv").stdout_bytes)
        assert np.corrcoef(found[column], X[50:, 0])[0, 1] > 0.7
    assert preflearn.load("m.plm").predict(rows[50:])[:, 0].tolist() == found[column].to_list()
