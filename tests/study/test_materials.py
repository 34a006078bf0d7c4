import pandas as pd
import PIL.Image
import pytest

from preflearn import PreferenceDataError, PreferenceWarning
from preflearn.study import contents
from preflearn.study.study import file_of


def cards(study):
    with file_of(study).store.reading() as db:
        return [contents.read_card(db, k) for k in range(contents.Revision.read(db).n_items)]


def picture(path):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.new("RGB", (4, 4), "red").save(path)
    return path


def test_a_plain_list_has_no_header_and_keeps_commas(make, tmp_path):
    (path := tmp_path / "list.txt").write_text(
        "\ufeffname\r\n\r\n Salt, pepper \r\n007\r\nNA", "utf-8"
    )
    assert make(path).comparisons().items.tolist() == ["name", "Salt, pepper", "007", "NA"]


def test_a_list_names_the_line_of_a_double(make, tmp_path):
    (path := tmp_path / "list.txt").write_text("Coke\nTea\ncoke\n")
    with pytest.raises(PreferenceDataError, match='line 3: "coke" is listed twice'):
        make(path)


def test_a_first_line_that_may_be_an_item_is_pointed_out(make, tmp_path):
    (path := tmp_path / "list.csv").write_text("tea\ncoffee\ncocoa\n")
    with pytest.warns(PreferenceWarning, match='"tea", as a header'):
        make(path)


def test_a_text_that_is_also_the_name_is_shown_once(make):
    shown = cards(make([{"text": "Buy now"}, {"text": "Buy later"}]))
    assert [(card.name, card.text) for card in shown] == [(None, "Buy now"), (None, "Buy later")]


def test_a_table_brings_texts_images_and_features(make, tmp_path):
    image = picture(tmp_path / "pictures" / "a.png")
    (path := tmp_path / "items.csv").write_text(
        'id,name,Text,image,price,origin\n1,Ash,"two\nlines",pictures/a.png,2,Peru\n'
        "2,Elm,,,,Peru\n3,Oak,plain,,4.5,Laos\n"
    )
    study, data = make(path), image.read_bytes()
    image.unlink()
    assert [(card.name, card.text, card.has_image) for card in cards(study)] == [
        ("Ash", "two\nlines", True),
        ("Elm", None, False),
        ("Oak", "plain", False),
    ]
    assert study.comparisons().features.rows() == [(2, "Peru"), (None, "Peru"), (4.5, "Laos")]
    with file_of(study).store.reading() as db:
        assert contents.read_stored_image(db, 0).data == data


def test_a_folder_of_images(make, tmp_path):
    for name in ("a.png", "b.JPG", "c.gif", "d.webp"):
        picture(tmp_path / "in" / name)
    (tmp_path / "in" / "e.svg").write_text('<?xml version="1.0"?>\n<svg xmlns="x"/>')
    (tmp_path / "in" / "notes.md").write_text("x")
    (tmp_path / "in" / ".DS_Store").write_text("x")
    with pytest.warns(PreferenceWarning, match=r'image: "notes.md"\.'):
        study = make(tmp_path / "in", show_names=False)
    assert [card.key for card in cards(study) if card.has_image] == list("abcde")


@pytest.mark.parametrize(
    ("cell", "message"), [("absent.png", "is not a file"), ("items.csv", "is not a PNG")]
)
def test_only_images_are_taken_in(make, tmp_path, cell, message):
    (path := tmp_path / "items.csv").write_text(f"name,image\nAsh,\nElm,{cell}\n")
    with pytest.raises(PreferenceDataError, match=f'image of "Elm".*{message}'):
        make(path)
    assert list(tmp_path.iterdir()) == [path]


def test_added_items_are_put_in_the_studys_terms(make):
    study = make(pd.DataFrame({"name": ["a", "b", "c"], "price": [1, 2, 3], "kind": list("xxy")}))
    with pytest.warns(PreferenceWarning, match='Left out "size"'):
        study.add_items([{"name": "d", "kind": "w", "price": 9, "size": 1}])
    with pytest.warns(PreferenceWarning, match='lack the study\'s features "price" and "kind"'):
        study.add_items(["e"])
    study.add_items(["f"], features=[[5, "x"]])
    with pytest.raises(PreferenceDataError, match='"price" is "dear"'):
        study.add_items(["g"], features=[["dear", "x"]])
    assert study.comparisons().features.rows()[2:] == [(3, "y"), (9, "w"), (None, None), (5, "x")]
    assert study.ask("ann") is not None


def test_earlier_votes_from_a_file_match_other_spellings(make, tmp_path):
    (path := tmp_path / "votes.csv").write_text("winner,loser\ncoke,7\n")
    found = make(["Coke", "Tea", 7], votes=path).comparisons()
    assert (found.first.tolist(), found.second.tolist()) == (["Coke"], ["7"])
