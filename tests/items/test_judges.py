import numpy as np
import pytest

from preflearn import Comparisons
from preflearn.items.judges import agreement_with_others


def test_sound_random_and_contrary_judges_are_told_apart():
    rng = np.random.default_rng(0)
    judge = np.repeat(np.arange(14), 200)
    first = rng.integers(20, size=len(judge))
    second = (first + rng.integers(1, 20, size=len(judge))) % 20
    won = np.select(
        [judge == 0, judge == 1], [rng.random(len(judge)) < 0.5, first < second], first > second
    )
    found = agreement_with_others(Comparisons(first, second, won, judge=judge))
    assert found.pop("0") == pytest.approx(0.5, abs=0.1)
    assert found.pop("1") < 0.05
    assert min(found.values()) > 0.95


def test_a_judge_is_not_measured_against_their_own_votes():
    judge = ["loud", "quiet", "alone", "tied"]
    votes = Comparisons(
        list("ABCA"), list("BADB"), [1, 1, 1, 0.5], weight=[50, 1, 9, 1], judge=judge
    )
    assert agreement_with_others(votes) == {"loud": 0, "quiet": 0}
