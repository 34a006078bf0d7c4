"""Changes to a live study do what they say."""

import json

import numpy as np
import pytest
from judges import alphabetically, answer
from samples import answers
from scipy.special import expit
from shorthand import votes

from preflearn import Comparisons, PreferenceDataError, PreferenceWarning, Study


def essays(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.txt").write_text(f"The essay of {name}.")
    return folder


def active(study):
    ranking = study.ranking()
    return sorted(ranking.items[ranking.p_best > 0].tolist())


@pytest.mark.slow
def test_a_late_item_is_asked_about_until_it_is_placed_as_surely_as_the_rest(make):
    rng, truth = np.random.default_rng(0), np.append(np.linspace(-3, 3, 16), 0.1)
    first, second = np.triu_indices(16, 1)
    won = rng.random(120) < expit(truth[first] - truth[second])
    study = make(range(16), votes=Comparisons(first, second, won), reliability=0.7)
    assert study.ask("ann") is None
    study.add_items([16])
    asked = []
    while question := study.ask(f"judge {len(asked) % 3}"):
        assert not study.status().settled
        is_left = rng.random() < expit(truth[question.left] - truth[question.right])
        study.tell(question, "left" if is_left else "right")
        asked.append(question)
    ranking = study.ranking()
    is_late = ranking.items == 16
    assert study.status().settled
    assert 5 < len(asked) < 25
    assert ranking.std[is_late] < 1.1 * np.median(ranking.std[~is_late])


def test_a_folder_that_is_added_again_brings_only_its_new_files(make, cli, tmp_path):
    study = make(folder := essays(tmp_path / "in", "a", "b", "c", "d"))
    study.retire("a")
    study.edit("b", text="Mended")
    study.edit("c", name="Sea")
    essays(folder, "e")
    assert "Added 1 item" in cli("study", "add", study.path, folder).stdout
    assert "Added 0 items" in cli("study", "add", study.path, folder).stdout
    essays(folder, "f")
    assert "Added 1 item" in cli("study", "add", study.path, *folder.iterdir()).stdout
    assert active(study) == ["Sea", "b", "d", "e", "f"]
    assert b"The essay of b" not in study.path.read_bytes()
    cli("study", "add", study.path, "a")
    assert "a" in active(study)


def test_a_corrected_name_is_the_name_everywhere(make, cli):
    study = make(["Tae", "Milk"])
    answer(study, "ann", 1)
    waiting = study.ask("bob")
    cli("study", "edit", study.path, "Tae", "--name", "Tea")
    study.tell(waiting, "left")
    said = [cli(*words.split(), study.path).stdout for words in ("study export", "rank", "suggest")]
    said += [cli("rank", study.path, "--format=json").stdout, repr(study.ask("cy"))]
    assert all("Tea" in text and "Tae" not in text for text in said)
    assert len(study.comparisons()) == 2


@pytest.mark.slow
def test_the_repeats_of_a_judge_are_no_new_evidence(make, cli, tmp_path):
    study = make("ABCD")
    assert len({frozenset((q.left, q.right)) for q in answer(study, "ann", 6, alphabetically)}) == 6
    once = study.ranking()
    answer(study, "ann", 24, alphabetically)
    assert study.ask("ann") is None
    assert not study.status().settled
    assert "only more judges can settle it" in study.status().sentence
    assert study.ranking().std == pytest.approx(once.std, rel=0.05)
    cli("study", "export", study.path, "-o", tmp_path / "votes.csv")
    ranked = json.loads(cli("rank", tmp_path / "votes.csv", "--format=json").stdout)["items"]
    assert [row["low"] for row in ranked] == pytest.approx(study.ranking().low)


def test_an_undo_brings_the_question_back_or_is_refused(make):
    study = make("ABCD", per_judge=3)
    *_, last = answer(study, "ann", 3)
    assert study.ask("ann") is None
    assert study.undo("ann") == last == study.ask("ann")
    study.tell(last, "right")
    study.change(per_judge=2)
    with pytest.raises(PreferenceDataError, match="cannot be asked again"):
        study.undo("ann")
    study.change(reopen=True)
    study.retire(last.left)
    with pytest.raises(PreferenceDataError, match="cannot be asked again"):
        study.undo("ann")
    assert study.comparisons().outcome.tolist() == [1, 1, 0]


def test_an_organiser_changes_the_aim_and_reopens_a_study(make, cli):
    study = make("ABC", votes=votes("A>B x9, B>C x9, B>A, C>B"), reliability=0.5)
    assert study.ask("ann") is None
    assert "the aim is 0.99" in cli("study", "change", study.path, "--reliability", 0.99).stdout
    assert study.ask("ann") is not None
    Study(study.path).change(reliability=0.5)
    assert study.ask("ann") is None
    cli("study", "change", study.path, "--reopen", "--goal", "best", "--prompt", "And now?")
    assert "And now?" in cli("study", "ask", study.path, "--judge", "ann", input="q").stdout
    assert study.status().goal == "best"
    for words, message in [((), "Give a new"), (("--reliability", 0.8), "neither")]:
        assert message in cli("study", "change", study.path, *words, code=2).stderr


def test_a_system_is_retired_whole_and_stays_so(make, cli):
    study = make(answers(2), within="prompt")
    assert "Retired 2 items" in cli("study", "retire", study.path, "X").stdout
    with pytest.warns(PreferenceWarning) as notes:
        study.add_items(answers(3))
    assert "retired" in str(notes[-1].message)
    asked = answer(study, "ann", 3)
    assert {item[0] for question in asked for item in (question.left, question.right)} == {"y", "z"}
    assert "Added 3 items" in cli("study", "add", study.path, "x").stdout
    assert study.status().n_retired == 0
