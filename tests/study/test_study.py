import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from judges import alphabetically, answer
from shorthand import votes

from preflearn import (
    BradleyTerry,
    Comparisons,
    PreferenceDataError,
    PreferenceGP,
    PreferenceWarning,
    Study,
)
from preflearn.study.study import file_of


def pair(question):
    return frozenset((question.left, question.right))


def test_six_items_a_faultless_judge_and_forty_questions(make):
    study = make("DBFACE")
    asked = answer(study, "ann", 40, alphabetically)
    assert study.ranking().items.tolist() == list("ABCDEF")
    assert all(len(pair(question)) == 2 for question in asked)
    assert all(earlier != later for earlier, later in pairwise(map(pair, asked)))
    lefts, rights = Counter(q.left for q in asked), Counter(q.right for q in asked)
    assert max(abs(lefts[item] - rights[item]) for item in "ABCDEF") <= 3


@pytest.mark.parametrize("goal", ["ranking", pytest.param("best", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_faultless_judges_settle_it(make, goal):
    study = make(goal=goal)
    while not (status := study.status()).settled:
        answer(study, f"judge {len(status.judges)}", 10, alphabetically)
        assert len(study.comparisons()) <= 100
    assert study.ranking().items[0] == "A"


def test_each_answer_becomes_its_vote(make):
    study, replies = make(), iter(["left", "right", "skip", "tie"])
    asked = answer(study, "ann", 4, lambda _: next(replies))
    del asked[2]
    found = Study(study.path).comparisons()
    assert found.first.tolist() == [question.left for question in asked]
    assert found.second.tolist() == [question.right for question in asked]
    assert found.outcome.tolist() == [1, 0, 0.5]
    assert found.judge.tolist() == ["ann"] * 3
    assert found.ordered.all()
    assert found.notes == ("Left out 1 skipped question.",)
    assert str(study.status()).startswith("6 items, 3 votes, 1 skip, 1 judge.")


def test_a_question_stays_until_answered_and_others_get_other_items(make):
    study = make()
    asked = [study.ask(judge) for judge in ("ann", "bob", 7)]
    assert Study(study.path).ask("ann") == asked[0]
    assert frozenset.union(*map(pair, asked)) == set("ABCDEF")


def test_the_same_answer_twice_is_one_vote_and_another_is_refused(make):
    study = make()
    [question] = answer(study, "ann", 1)
    study.tell(question, "left")
    Study(study.path).tell(question.id, "left")
    with pytest.raises(PreferenceDataError, match='has the answer "left" already'):
        study.tell(question, "right")
    assert study.comparisons().outcome.tolist() == [1]


def test_undo_twice_takes_back_only_that_judges_answers(make):
    study = make()
    anns = answer(study, "ann", 3)
    answer(study, "bob", 2)
    assert [study.undo("ann"), study.undo("ann")] == [anns[2], anns[1]]
    assert study.comparisons().judge.tolist() == ["ann", "bob", "bob"]
    assert answer(study, "ann", 2, lambda _: "right") == anns[1:]
    assert study.comparisons().outcome.tolist() == [1, 1, 1, 0, 0]
    assert study.undo("nobody") is None


def test_an_undone_answer_leaves_the_models(make):
    study = make("AB")
    answer(study, "ann", 1)
    study.ask("bob")
    assert study.ranking().score[0] > 0
    study.undo("ann")
    study.ask("cy")
    assert study.ranking().score == pytest.approx(0)
    assert file_of(study).pool().progress.sentence.endswith("no votes yet.")


def test_add_d_and_retire_b(make):
    study = make("ABC")
    answer(study, "ann", 12, alphabetically)
    for judge in ("bob", "cy", "di"):
        study.ask(judge)
    elsewhere = Study(study.path)
    elsewhere.add_items(["D"])
    elsewhere.retire("B")
    asked = [q for judge in ("ann", "bob", "cy", "di") for q in answer(study, judge, 4)]
    assert "D" in pair(asked[0])
    assert all("B" not in pair(question) for question in asked)
    assert len(study.comparisons()) == 28
    assert 'Retired, but still ranked: "B".' in study.ranking().notes
    assert (study.status().n_items, study.status().n_retired) == (3, 1)


def test_a_retired_item_holds_up_nothing_and_can_come_back(make):
    study = make("ABC", votes=votes("A>B x30"))
    assert not study.status().settled
    study.retire(["C"])
    assert study.status().settled
    with pytest.warns(PreferenceWarning, match='Brought back "C"'):
        study.add_items(["C"])
    assert "C" in pair(study.ask("ann"))


def test_skipped_pairs_do_not_return_and_an_unknown_item_rests(make):
    study = make("ABCDEFGH")
    # The other seven items make 21 pairs.
    asked = answer(study, "ann", 23, lambda q: "skip" if "H" in pair(q) else alphabetically(q))
    assert sum("H" in pair(question) for question in asked) == 2
    assert len(set(map(pair, answer(study, "bob", 28, lambda _: "skip")))) == 28
    assert study.ask("bob") is None


def test_a_quota_counts_votes_and_not_skips(make):
    study, replies = make(per_judge=2), iter(["left", "skip", "tie"])
    asked = answer(study, "ann", 3, lambda _: next(replies))
    assert study.ask("ann") is None
    study.undo("ann")
    assert study.ask("ann") == asked[-1]


def test_a_question_left_open_takes_no_vote_past_the_quota(make):
    study = make(per_judge=1)
    answer(study, "ann", 1, lambda _: "skip")
    left_open = study.ask("ann")
    study.tell(study.undo("ann"), "left")
    with pytest.raises(PreferenceDataError, match="not stored"):
        study.tell(left_open, "left")


def test_earlier_votes_keep_all_that_they_say(make):
    earlier = Comparisons(
        ["A", "B"], ["B", "C"], [0.8, 0], weight=[2, 3], group=["p", "p"], ordered=[True, False]
    )
    study = make("DCBA", votes=earlier)
    assert "D" in pair(answer(study, "ann", 2)[0])
    found = study.comparisons()
    for field in ("first", "second", "outcome", "weight", "group", "ordered"):
        assert getattr(found[:2], field).tolist() == getattr(earlier, field).tolist()
    assert len(set(found.group)) == 3
    assert (study.status().n_votes, study.status().n_imported) == (4, 2)


def test_imported_rankings_stay_rankings(make):
    earlier = Comparisons.from_rankings([list("ABC"), list("BAC")], judge=["x", "y"])
    assert "from 2 rankings, by 2 judges" in repr(make(None, votes=earlier).comparisons())


@pytest.mark.parametrize(("model", "estimator"), [("auto", PreferenceGP), ("bt", BradleyTerry)])
def test_the_ranking_is_the_models_own(make, model, estimator):
    study = make(range(6), features=np.arange(6.0), model=model)
    assert all(type(q.left) is int for q in answer(study, "ann", 8, alphabetically))
    expected = estimator().fit(study.comparisons()).ranking(level=0.8, reference=2)
    assert study.ranking(level=0.8, reference=2).low == pytest.approx(expected.low)


def test_threads_and_copies_share_a_study(make):
    study = make()
    handles = [study, study, pickle.loads(pickle.dumps(study)), Study(study.path)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(answer, handles, "wxyz", [8] * 4))
    assert Counter(study.comparisons().judge) == dict.fromkeys("wxyz", 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": ["A"]}, "at least two items"),
        ({"items": None}, "needs items"),
        ({"items": ["A", "A"]}, "more than once"),
        ({"items": ["A", " "]}, "blank"),
        ({"items": ["A", "\ud800"]}, "not valid Unicode"),
        ({"goal": "worst"}, "goal must be"),
        ({"model": "gp"}, "needs features"),
        ({"per_judge": 0}, "per_judge must be"),
        ({"prompt": ""}, "prompt must be"),
        ({"show_names": False}, "would see nothing"),
        ({"features": [1, 2]}, "needs one for each"),
        ({"votes": votes("A>Bb")}, 'nearest match is "B"'),
    ],
)
def test_a_refused_study_leaves_no_file(make, tmp_path, options, message):
    with pytest.raises(PreferenceDataError, match=message):
        make(**options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, q: s.tell(q, "A"), "answer must be"),
        (lambda s, q: s.tell(q, "tie"), "answer must be"),
        (lambda s, q: s.tell(2**70, "left"), "never asked"),
        (lambda s, q: s.tell(None, "left"), "never asked"),
        (lambda s, q: s.tell(replace(q, left="Z"), "left"), "never asked"),
        (lambda s, q: s.ask(""), "A judge is a name"),
        (lambda s, q: s.add_items(["D", "A"]), 'has "A" already'),
        (lambda s, q: s.retire(["A", "Z"]), "not among the items"),
        (lambda s, q: s.retire(["A", "B"]), "needs two items"),
    ],
)
def test_a_refused_call_changes_nothing(make, call, message):
    study = make("ABC", allow_ties=False)
    question, before = study.ask("ann"), study.path.read_bytes()
    with pytest.raises(PreferenceDataError, match=message):
        call(study, question)
    assert study.path.read_bytes() == before
