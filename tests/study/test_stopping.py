"""When a study settles, and that all its views say the same."""

import json
import re

import numpy as np
import pytest
from judges import alphabetically, answer
from shorthand import votes

from preflearn import Comparisons, PreferenceDataError, fit
from preflearn.study.access import Access
from preflearn.study.web import create_app


def results_page(study):
    return create_app(study, Access()).test_client().get("/results").text


@pytest.mark.slow
def test_a_study_stops_for_everyone_at_its_reliability(make):
    study = make("ABCDEFGH", reliability=0.8)
    study.ask("bob")
    while (question := study.ask("ann")) is not None:
        assert not study.status().settled
        study.tell(question, alphabetically(question))
        assert question.id < 100
    status = study.status()
    assert status.settled
    assert status.reliability == study.ranking().reliability >= 0.8
    assert study.ask("bob") is None
    study.add_items(["I"])
    assert study.ask("ann") is not None


@pytest.mark.parametrize("seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in (1, 2))])
@pytest.mark.slow
def test_coin_flips_reach_no_reliability(make, seed):
    study, rng = make("ABCDEF", reliability=0.2), np.random.default_rng(seed)
    answer(study, "ann", 40, lambda _: rng.choice(["left", "right"]))
    status = study.status()
    assert (status.reliability, status.settled) == (None, False)
    assert "could be coin flips" in status.sentence


@pytest.mark.parametrize("options", [{"reliability": 1}, {"reliability": 0.8, "goal": "best"}])
def test_a_reliability_that_means_nothing_is_refused(make, options):
    with pytest.raises(PreferenceDataError, match=r"[Rr]eliability"):
        make(**options)


@pytest.mark.slow
def test_an_item_that_its_features_write_off_is_still_asked_about(make):
    better, worse = np.tril_indices(6, -1)
    earlier = Comparisons(better, worse, weight=[20] * 15)
    study = make(range(6), features=np.arange(6.0), votes=earlier, goal="best")
    assert study.status().settled
    study.add_items([6], features=[0.5])
    assert 'nobody has been asked about "6"' in study.status().sentence
    [question] = answer(study, "ann", 1, lambda q: "right" if q.left == 6 else "left")
    assert 6 in (question.left, question.right)
    assert study.status().settled


def test_one_set_of_chances_after_the_leader_is_retired(make, cli, tmp_path):
    earlier = votes("A>B x30, A>C x30, B>C x6, C>B x4, B>D x9, C>D x9")
    study = make("ABCD", votes=earlier, goal="best")
    study.retire("A")
    status, ranking = study.status(), study.ranking()
    assert ranking.items.tolist() == list("ABCD")
    assert (ranking.p_best[0], ranking.p_best.sum()) == (0, pytest.approx(1))
    assert 0.5 < ranking.p_best[1] == status.confidence < 0.95
    chance = re.search(r'"B" is the best with a chance of (\d+%)', status.sentence)[1]
    assert re.findall(r'best">([^<]*)<', results_page(study))[:2] == ["", chance]
    ranked = cli("rank", study.path, "--format=json", "--report", tmp_path / "r.html").stdout
    assert [row["p_best"] for row in json.loads(ranked)["items"]] == ranking.p_best.tolist()
    report = (tmp_path / "r.html").read_text("utf-8").replace("&quot;", '"')
    assert re.search(r'"([A-D])"', report.partition("<body")[2].partition("<h1")[2])[1] == "B"


@pytest.mark.parametrize("goal", ["ranking", "best"])
def test_nothing_is_settled_or_best_across_islands(make, goal):
    study = make("ABCD", votes=votes("A>B x200, C>D x60, D>C x30"), goal=goal)
    status = study.status()
    assert not status.settled
    assert "the best with" not in status.sentence


def test_rank_uses_the_studys_own_model(make, cli):
    study = make(range(3), features=[1.0, 2, 4], votes=Comparisons([0, 1], [1, 2]), model="bt")
    ranked = json.loads(cli("rank", study.path, "--format=json").stdout)
    assert ranked["model"] == "BradleyTerry"
    assert [row["score"] for row in ranked["items"]] == study.ranking().score.tolist()


@pytest.mark.parametrize("features", [None, np.arange(5.0)])
def test_the_results_page_shows_what_fit_gives(make, features):
    study = make(range(5), features=features)
    for judge in ("ann", "bob", "cy"):
        answer(study, judge, 4, lambda q: "left" if q.left < q.right + 2 else "right")
    ranking = fit(study.path).ranking()
    intervals = [f"{a:.2f} to {b:.2f}" for a, b in zip(ranking.low, ranking.high, strict=True)]
    assert re.findall(r"<title>(\S+ to \S+)<", results_page(study)) == intervals


def test_imported_judges_are_counted_and_measured_against_each_other(make):
    judge = ["ann", "ann", "bob", "bob", "cy", "cy"]
    earlier = Comparisons(list("ABABAB"), list("BCBCBC"), [1, 1, 1, 0.5, 1, 1], judge=judge)
    study = make("ABC", votes=earlier)
    answer(study, "di", 2, lambda q: "left" if q.left > q.right else "right")
    status = study.status()
    assert "4 judges" in str(status)
    assert [(row.left, row.tie) for row in status.judges[:2]] == [(2, 0), (1, 1)]
    assert status.agreement["di"] == 0 < status.agreement["ann"]
    assert list(status.pace) == ["di"]


def test_imported_winners_are_not_taken_for_the_left_side(make):
    study = make("ABC", votes=Comparisons(list("AB"), list("BC"), judge=["ann", "ann"]))
    (ann,) = study.status().judges
    assert (ann.n_votes, ann.left, ann.right) == (2, 0, 0)
