import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import train_test_split

from preflearn import Comparisons, PreferenceDataError, PreferenceWarning


def triples(votes):
    return list(zip(votes.first, votes.second, votes.outcome, strict=True))


@pytest.mark.parametrize("column", [list, tuple, np.array, pd.Series, pl.Series])
def test_names_come_back_from_any_kind_of_column(column):
    votes = Comparisons(column(["b", "a"]), column(["c", "b"]), column([0.0, 0.5]))
    assert triples(votes) == [("b", "c", 0), ("a", "b", 0.5)]
    assert votes.items.tolist() == ["a", "b", "c"]
    assert votes.ordered.all()


def test_winner_first_data_is_not_ordered():
    votes = Comparisons([10, -3], [2, 10])
    assert triples(votes) == [(10, 2, 1), (-3, 10, 1)]
    assert not votes.ordered.any()


def test_a_number_is_the_same_name_as_its_text():
    votes = Comparisons([7, "7", 7.0], ["007", "10", 8])
    assert votes.items.tolist() == ["7", "8", "10", "007"]
    assert Comparisons([7], [8], items=["8", "7"]).first_index.tolist() == [1]


def test_a_slice_keeps_the_whole_item_table():
    features = pd.DataFrame({"price": [1.0, 2, 3, 4], "kind": ["x", "y", None, "x"]})
    votes = Comparisons([0, 1, 2, 0], [1, 2, 3, 3], judge=list("ppqr"), features=features)
    train, test = train_test_split(votes, test_size=1, shuffle=False)
    assert (len(train), test.judge.tolist(), triples(test)) == (3, ["r"], [(0, 3, 1)])
    pd.testing.assert_frame_equal(test.features, features)
    assert [len(votes[key]) for key in (0, [], votes.first == 0, slice(1, None))] == [1, 0, 2, 3]


def test_an_item_against_itself_is_left_out_aloud():
    with pytest.warns(PreferenceWarning, match="2 rows.*row 1 "):
        votes = Comparisons(list("aab"), list("bab"), weight=[5, 1, 1])
    assert votes.weight.tolist() == [5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": [1, 1.2]}, "Row 1.*1.2"),
        ({"outcome": [np.nan, 1]}, "Row 0.*nan"),
        ({"outcome": ["left", "right"]}, "must hold numbers"),
        ({"weight": [1, -1]}, "Row 1.*weight is -1"),
        ({"weight": [1, np.nan]}, "Row 1.*weight is nan"),
        ({"judge": ["x"]}, "judge has 1 entry, but there are 2 rows"),
        ({"group": ["x", None]}, "Row 1.*group is None"),
        ({"ordered": [1, 2]}, "true or false"),
        ({"items": ["apple", "pear", "plums"]}, '"plum" is not among.*"plums"'),
        ({"items": ["apple", "pear", "plum", "pear"]}, '"pear" more than once'),
        ({"features": np.ones((3, 1))}, "row number"),
        ({"items": ["apple", "pear", "plum"], "features": np.ones((2, 1))}, "features has 2 rows"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(PreferenceDataError, match=message):
        Comparisons(["apple", "pear"], ["pear", "plum"], **options)


def test_counts_ignore_the_diagonal_and_follow_a_frames_row_names():
    frame = pd.DataFrame([[2, 9], [np.nan, 6]], index=["b", "a"], columns=["a", "b"])
    votes = Comparisons.from_counts(frame)
    assert (triples(votes), votes.weight.tolist()) == ([("a", "b", 1), ("b", "a", 1)], [6, 2])


@pytest.mark.parametrize("matrix", [np.ones((2, 3)), [[0, -1], [1, 0]], [[0, np.nan], [1, 0]]])
def test_bad_counts_are_refused(matrix):
    with pytest.raises(PreferenceDataError):
        Comparisons.from_counts(matrix)


def test_rankings_expand_into_all_their_pairs():
    rankings = [["a", {"c", "b"}], ["d"], ["d", "a"]]
    votes = Comparisons.from_rankings(rankings, weight=[2, 1, 3], judge=list("xyz"))
    assert triples(votes) == [("a", "b", 1), ("a", "c", 1), ("b", "c", 0.5), ("d", "a", 1)]
    assert (votes.weight.tolist(), votes.judge.tolist()) == ([2, 2, 2, 3], list("xxxz"))
    assert "from 2 rankings" in repr(votes)
    assert votes.group is None


@pytest.mark.parametrize("bad", [["a", "b", "a"], "a>b", {"a", "b"}, ["a", None], ["a", "z"]])
def test_a_bad_ranking_is_refused_with_its_row(bad):
    with pytest.raises(PreferenceDataError, match="Row 1 "):
        Comparisons.from_rankings([["a", "b"], bad], items=["a", "b"])


def test_a_frames_index_and_name_column_identify_its_items():
    frame = pd.DataFrame({"Name": ["Ex", "Why", "Zed"], "price": [1.0, 2, 3]}, index=list("xyz"))
    assert Comparisons(["z"], ["x"], features=frame).first_index.tolist() == [2]
    assert Comparisons([2], [0], features=frame).items.tolist() == [0, 1, 2]
    votes = Comparisons(["z"], ["x"], items=list("zyx"), features=frame)
    assert votes.names.tolist() == ["Zed", "Why", "Ex"]
    assert votes.features.to_dict("list") == {"price": [3, 2, 1]}
