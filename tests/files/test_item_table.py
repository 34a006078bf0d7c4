import numpy as np
import pandas as pd
import pytest
from reading import as_file, noted, read, refusal

from preflearn.files.item_table import read_items

VOTES = "winner,loser / tea,milk / cola,milk"
BY_ID = "winner,loser / 2,1 / 3,1"


def test_the_key_is_found_by_its_values():
    votes = read(VOTES, "id,price,drink / 1,2.5,Tea / 2,1,milk / 3,4,cola / 4,9,juice")
    assert votes.items.tolist() == ["Tea", "milk", "cola", "juice"]
    assert votes.first.tolist() == ["Tea", "cola"]
    assert votes.features.to_dict(as_series=False) == {"price": [2.5, 1, 4, 9]}
    assert 'key "drink"' in noted(votes)
    assert 'not features: "id"' in noted(votes)


@pytest.mark.parametrize(
    "items",
    [
        "shelf,id,name / 3,1,milk / 1,2,tea / 2,3,cola",
        '"",Item No,shelf,Title / 1,2,1,tea / 2,3,2,cola / 3,1,3,milk',
        "shelf,id,product / 3,1.0,milk / 1,2.0,tea / 2,3.0,cola",
        '{"id": 1, "name": "milk", "shelf": 3} / {"id": 2, "name": "tea", "shelf": 1} / '
        '{"id": 3, "name": "cola", "shelf": 2}',
        pd.DataFrame(
            {"shelf": [3, 1, 2], "name": ["milk", "tea", "cola"]}, index=[1, 2, 3]
        ).rename_axis("id"),
    ],
    ids=range(5),
)
def test_ids_and_names_are_not_features(items):
    votes = read(BY_ID, items)
    assert votes.names[votes.first_index].tolist() == ["tea", "cola"]
    assert votes.features.columns == ["shelf"]


def test_numbers_categories_and_missing_values():
    votes = read(
        VOTES,
        "name;price;share;hot;origin;added;size;empty / "
        "tea;1.200,5 €;10%;TRUE;Peru;2024-01-02;1; / "
        "milk;NA;2,5%;false;peru;2024-01-03;2; / cola;0,5;;TRUE;None;2024-01-04;3;",
        categorical="size",
    )
    assert votes.features.to_dict(as_series=False) == {
        "price": [1200.5, None, 0.5],
        "share": [0.1, 0.025, None],
        "hot": [1, 0, 1],
        "origin": ["Peru", "Peru", "None"],
        "size": ["1", "2", "3"],
    }
    assert '"added" and "empty"' in noted(votes)


def test_options_pick_the_key_and_the_features():
    items = "id,shelf,price / 1,3,5 / 2,1,6 / 3,2,7"
    votes = read(BY_ID, items, key="shelf", features=["price"])
    assert votes.features["price"].gather(votes.first_index).to_list() == [7, 5]


@pytest.mark.parametrize(
    "items",
    [
        "tea / milk / cola / juice",
        "name / tea / milk / cola / juice",
        ["tea", "milk", "cola", "juice"],
    ],
)
def test_a_plain_list_adds_items_never_compared(items):
    votes = read(VOTES, items)
    assert (votes.items.tolist(), votes.features) == (["tea", "milk", "cola", "juice"], None)


@pytest.mark.parametrize(
    ("votes", "items", "parts"),
    [
        (VOTES, "name,x / tea,1 / milk,2 / colas,3", ["line 3", '"cola" is not in', 'is "colas"']),
        (VOTES, "name,x / tea,1 / milk,2 / cola,3 / tea,4", ["line 5", '"tea" is listed twice']),
        (VOTES, "name,x / tea,1 / milk,2 / cola,3 / Tea,4", ['line 2 has "tea"', "--exact-names"]),
        (VOTES, "name,x / a,1 / b,2", ["no column holds the names"]),
        (VOTES, "name,x / tea,1 / milk,2 / cola,3 / ,4", ["line 5", "needs a key"]),
        (VOTES, "name,x / tea,1 / milk,2o / cola,3", ["line 3", '"2o"', "--categorical"]),
        (VOTES, "name,x / tea,1 / milk,inf / cola,3", ["line 3", "finite"]),
        (BY_ID, "id,shelf / 1,1 / 2,2 / 4,3", ['"3" is not in']),
    ],
)
def test_refusals_name_the_cause_and_the_mend(votes, items, parts):
    message = refusal(votes, items)
    assert all(part in message for part in parts), message


def test_items_on_their_own_with_columns_set_aside():
    found = read_items(
        as_file("price,Drink,Text,image / 1,tea,Green, / 2,milk,Whole,m.png"),
        aside=("text", "image"),
    )
    assert found.table.items.tolist() == ["tea", "milk"]
    assert found.aside == {"text": ["Green", "Whole"], "image": [None, "m.png"]}
    assert np.array_equal(found.table.features.values, [[1], [2]])


def test_prose_is_neither_a_feature_nor_a_name():
    votes = read(BY_ID, "id,description,price / 1,White and cold,1 / 2,Green,2 / 3,Fizzy,3")
    assert (votes.names.tolist(), votes.features.columns) == (["1", "2", "3"], ["price"])
