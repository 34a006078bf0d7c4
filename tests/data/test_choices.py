import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from preflearn import Choices, PreferenceDataError
from preflearn.data.choices import options_of
from preflearn.errors import RowError


def interleaved():
    return Choices(
        ["z", "y", "z", "y", "x", "z", "x"],
        [0, 1, 1, 0, 0, -1, 1],
        item=list("abbcacc"),
        attributes=pd.DataFrame({"price": np.arange(7.0), "size": list("SLSLSLS")}),
        weight=[2, 1, 2, 1, 3, 2, 3],
    )


def test_the_columns_come_back_in_the_order_given():
    choices = interleaved()
    assert len(choices) == 3
    assert choices.question.tolist() == list("zyzyxzx")
    assert choices.place.tolist() == [0, 1, 1, 0, 0, -1, 1]
    assert choices.item.tolist() == list("abbcacc")
    assert choices.attributes["price"].tolist() == list(range(7))
    assert choices.weight.tolist() == [2, 1, 2, 1, 3, 2, 3]
    assert options_of(choices).start.tolist() == [0, 3, 5, 7]


def test_a_slice_takes_whole_questions_by_first_appearance():
    choices = interleaved()
    assert choices[:2].attributes["price"].tolist() == [0, 1, 2, 3, 5]
    assert choices[[2, 0, 2]].attributes["price"].tolist() == [4, 6, 0, 2, 5, 4, 6]
    assert len(choices[[]]) == 0
    train, test = train_test_split(choices, test_size=1, random_state=0)
    assert sorted([*train.question, *test.question]) == sorted(choices.question)


def test_each_judge_may_number_their_questions_alike():
    choices = Choices(
        [1, 1, 1, 1], [True, False, False, True], item=list("abab"), judge=list("ppqq")
    )
    assert len(choices) == 2


@pytest.mark.parametrize("place", [None, [0, 0]])
def test_line_ups_have_no_places(place):
    assert Choices([1, 1], place, item=["a", "b"]).place.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("change", "row", "cause"),
    [
        ({"place": [1, 0, 0, 0, 0]}, 2, "no choice"),
        ({"place": [1, 0, 1, 0, 1]}, 4, "two best"),
        ({"place": [1, 0, 1, -1, -1]}, 4, "two worst"),
        ({"place": [1, 0, 1, 2, 2]}, 4, "two options in place 2"),
        ({"place": [1, 0, 1, 3, 0]}, 3, "no place 2"),
        ({"place": [1, 0.5, 1, 0, 0]}, 1, "place is 0.5"),
        ({"place": [1, np.nan, 1, 0, 0]}, 1, "place is nan"),
        ({"item": list("abcac")}, 4, '"c" twice'),
        ({"weight": [1, 1, 2, 2, 3]}, 4, "one weight"),
    ],
)
def test_bad_input_names_its_row(change, row, cause):
    good = {"place": [1, 0, 1, 0, 0], "item": list("ababc")}
    with pytest.raises(RowError, match=cause) as caught:
        Choices([1, 1, 2, 2, 2], **good | change)
    assert caught.value.row == row


def test_rankings_with_what_was_offered():
    choices = Choices.from_rankings([["c"], ["b", "a"]], offered=[{"a", "c"}, list("abc")])
    assert choices.item.tolist() == list("cabac")
    assert choices.place.tolist() == [1, 0, 1, 2, 0]
    assert Choices.from_rankings([["c", {"a", "b"}]]).place.tolist() == [1, 0, 0]
    assert Choices.from_rankings([[2, 0]], features=np.eye(3)).items.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("ranking", "cause"),
    [([{"a", "b"}, "c"], "tie"), (["a", "a"], "twice"), ([], "no item"), (["d"], "not offered")],
)
def test_a_bad_ranking_is_named(ranking, cause):
    with pytest.raises(RowError, match=cause) as caught:
        Choices.from_rankings([["a", "b"], ranking], offered=list("abc"))
    assert caught.value.row == 1


def test_options_need_names_or_attributes():
    with pytest.raises(PreferenceDataError, match="item, attributes or both"):
        Choices([1, 1], [1, 0])
