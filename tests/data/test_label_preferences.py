import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split

from preflearn import LabelPreferences, PreferenceDataError, PreferenceWarning
from preflearn.data.label_preferences import as_label_preferences, form_of

nan, inf = np.nan, np.inf


def from_ranks(ranks):
    return LabelPreferences.from_ranks(ranks), (ranks[:, :, None] < ranks[:, None, :]) * 1.0


def ranks(rng):
    return from_ranks(rng.choice([1, 2, 2, 3.5, 7, nan, inf], size=(30, 6)))


def complete_ranks(rng):
    return from_ranks(rng.random((30, 5)).argsort(axis=1))


def close_ranks(rng):
    return from_ranks(1 + 1e-12 * rng.integers(4, size=(30, 5)))


def mostly_unknown_ranks(rng):
    return from_ranks(np.where(rng.random((30, 25)) < 0.1, rng.random((30, 25)), nan))


def classes(rng, n_labels=5):
    y = rng.integers(n_labels - 2, size=30)
    chosen = np.eye(n_labels)[y]
    wins = chosen[:, :, None] > chosen[:, None, :]
    return LabelPreferences.from_classes(y, labels=range(n_labels)), wins * 1.0


def many_classes(rng):
    return classes(rng, 40)


def sets(rng):
    marks = rng.random((30, 4)) < 0.5
    wins = marks[:, :, None] > marks[:, None, :]
    return LabelPreferences.from_multilabel(sparse.coo_array(marks)), wins * 1.0


def sets_with_unknowns(rng):
    marks = rng.choice([0, 1, nan], size=(30, 4))
    return LabelPreferences.from_multilabel(marks), (marks[:, :, None] > marks[:, None, :]) * 1.0


def pairs(rng):
    row, winner = rng.integers(28, size=150), rng.integers(4, size=150)
    loser, weight = (winner + rng.integers(1, 4, size=150)) % 4, rng.integers(3, size=150)
    wins = np.zeros((30, 6, 6))
    np.add.at(wins, (row, winner, loser), weight)
    return LabelPreferences.from_pairs(row, winner, loser, n_rows=30, labels=6, weight=weight), wins


FORMS = [
    ranks,
    complete_ranks,
    close_ranks,
    mostly_unknown_ranks,
    classes,
    many_classes,
    sets,
    sets_with_unknowns,
    pairs,
]
KEYS = [slice(None), slice(20, 3, -2), [4, 4, -1, 0], np.arange(30) % 3 == 0, []]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("key", KEYS, ids=["all", "slice", "repeats", "mask", "none"])
def test_every_view_agrees_with_the_full_array_of_preferences(form, key, monkeypatch):
    monkeypatch.setattr("preflearn.data.label_forms._BLOCK", 200)
    rng = np.random.default_rng(0)
    Y, wins = form(rng)
    Y, wins = pickle.loads(pickle.dumps(Y[key])), wins[key]
    assert Y.shape == wins.shape[:2]

    listed = np.zeros_like(wins)
    row, winner, loser, weight = Y.to_pairs()
    np.add.at(listed, (row, winner, loser), weight)
    np.testing.assert_array_equal(listed, wins)
    assert form_of(Y).n_preferences == np.count_nonzero(wins)

    seen = wins.any(axis=0)
    np.testing.assert_array_equal(form_of(Y).seen_pairs(), np.nonzero(np.triu(seen | seen.T)))
    first, second = np.array(list(itertools.permutations(range(Y.n_labels), 2))).T
    won, lost = wins[:, first, second].T, wins[:, second, first].T
    np.testing.assert_array_equal(form_of(Y).signs(first, second), np.sign(won - lost))
    assert form_of(Y).is_plain == (won + lost <= 1).all()
    lists, net = form_of(Y).lists(first, second), np.zeros_like(won)
    np.add.at(net, (lists.pair, lists.row), lists.sign * lists.weight)
    np.testing.assert_array_equal(net, won - lost)

    tops = wins.any(axis=2) & ~wins.any(axis=1)
    np.testing.assert_array_equal(
        sorted(zip(*form_of(Y).tops(), strict=True)), sorted(zip(*tops.nonzero(), strict=True))
    )
    guess = rng.integers(4, size=Y.shape)
    kept = (wins * np.sign(guess[:, None, :] - guess[:, :, None])).sum(axis=(1, 2))
    np.testing.assert_array_equal(form_of(Y).agreement(guess), (kept, wins.sum(axis=(1, 2))))


@pytest.mark.parametrize("form", FORMS)
def test_scikit_learn_splits_it_by_row(form):
    Y, wins = form(np.random.default_rng(1))
    rows, _, train, _ = train_test_split(np.arange(30), Y, random_state=0)
    np.testing.assert_array_equal(form_of(train).counts, np.count_nonzero(wins[rows], axis=(1, 2)))
    assert train.n_labels == Y.n_labels


@pytest.mark.parametrize("frame", [lambda d: pd.DataFrame(d, dtype="Int64"), pl.DataFrame])
def test_a_frame_names_the_labels_and_its_blanks_are_unknown(frame):
    Y = LabelPreferences.from_ranks(frame({"tea": [2, None], "milk": [1, 1]}))
    assert Y.labels.tolist() == ["tea", "milk"]
    np.testing.assert_array_equal(Y.to_ranks(), [[2, 1], [nan, 1]])


def test_only_what_was_seen_takes_memory():
    Y = LabelPreferences.from_pairs([0, 9], [5, 7], [99_999, 2], n_rows=10**6, labels=100_000)
    np.testing.assert_array_equal(form_of(Y).seen_pairs(), ([2, 5], [7, 99_999]))
    ids = LabelPreferences.from_classes(np.arange(200_000))
    assert form_of(ids).n_preferences == 200_000 * 199_999
    with pytest.raises(PreferenceDataError, match=r"200,000 labels .* GB .* fewer labels"):
        form_of(ids).seen_pairs()


def pairs_of(rows, winners, losers, **options):
    return LabelPreferences.from_pairs(
        rows, winners, losers, n_rows=2, labels=["a", "b"], **options
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pairs_of([0, 1], ["a", "b"], ["b", "b"]), 'Row 1.*"b" is preferred to itself'),
        (lambda: pairs_of([2], ["a"], ["b"]), "not from 0 to 1"),
        (lambda: pairs_of([0.5], ["a"], ["b"]), "not from 0 to 1"),
        (lambda: pairs_of([0], ["A"], ["b"]), 'nearest match is "a"'),
        (lambda: pairs_of([0, 1], ["a"], ["b"]), "equally long"),
        (lambda: pairs_of([0], ["a"], ["b"], weight=[-1]), "weight is -1"),
        (lambda: pairs_of([0], ["a"], ["b"]).to_ranks(), "no rank matrix"),
        (lambda: LabelPreferences.from_ranks([1, 2]), "rows by labels"),
        (lambda: LabelPreferences.from_ranks([["b", "a"]]), "must be numbers"),
        (lambda: LabelPreferences.from_ranks([[1, 2]], labels=["a"]), "2 columns"),
        (lambda: LabelPreferences.from_ranks([[1, 2]], labels=["a", "a"]), "more than once"),
        (lambda: LabelPreferences.from_classes([0.5, 1.0]), "continuous"),
        (lambda: LabelPreferences.from_classes(["a", nan]), "Row 1"),
        (lambda: LabelPreferences.from_multilabel([[0, 1], [2, 0]]), "Row 1.*marked 2"),
        (lambda: as_label_preferences([[1, 2], [1]]), "differ in length"),
        (lambda: as_label_preferences(np.eye(3, dtype=bool)), "from_multilabel"),
        (lambda: as_label_preferences(sparse.eye_array(3)), "from_multilabel"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(PreferenceDataError, match=message):
        make()


def test_indicators_are_not_silently_read_as_ranks(recwarn):
    as_label_preferences([[0, 1], [1, 0]])
    assert not recwarn
    with pytest.warns(PreferenceWarning, match="from_multilabel"):
        as_label_preferences(np.eye(3))
