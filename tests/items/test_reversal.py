from itertools import combinations

import numpy as np
import pytest
from arena import arena

from preflearn import BradleyTerry, Comparisons, PreferenceDataError, RankSVM, fewest_to_reverse


def gap_without(votes, rows, a, b):
    model = BradleyTerry().fit(votes[np.delete(np.arange(len(votes)), list(rows))])
    return np.subtract(*model.predict_utility(items=[a, b]))


@pytest.mark.slow
def test_a_refit_confirms_it_and_one_row_fewer_would_not_do():
    votes = arena(n_votes=1000, length=0.001).votes(control="chars")
    best, _, third = BradleyTerry().fit(votes).ranking().items[:3]
    rows = fewest_to_reverse(votes, third, best)
    assert gap_without(votes, rows, best, third) < 0
    assert any(gap_without(votes, np.delete(rows, at), best, third) > 0 for at in range(len(rows)))


def test_a_small_case_by_brute_force():
    votes = Comparisons(list("aaabbcac"), list("bbbacbca"))
    rows = fewest_to_reverse(votes, "a", "b")
    smaller = combinations(range(len(votes)), len(rows) - 1)
    assert gap_without(votes, rows, "a", "b") < 0
    assert all(gap_without(votes, each, "a", "b") > -1e-6 for each in smaller)


def test_where_nothing_can_be_reversed():
    assert fewest_to_reverse(Comparisons(["a"] * 3, ["b"] * 3), "a", "b") is None
    level = Comparisons(["a", "b"], ["b", "a"])
    with pytest.raises(PreferenceDataError, match="level"):
        fewest_to_reverse(level, "a", "b")
    with pytest.raises(PreferenceDataError, match="BradleyTerry"):
        fewest_to_reverse(level, "a", "b", model=RankSVM())


def test_compare_gives_the_number(cli):
    printed = cli("compare", "-", "b", "a", input="winner,loser\n" + "a,b\n" * 5 + "b,a\n" * 3)
    assert 'Removing 3 well-chosen votes of 8 (38%) would put "b" ahead of "a"' in printed.stderr
