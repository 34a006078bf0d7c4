import numpy as np
import pytest
from scipy import special, stats

from preflearn import PreferenceDataError, datasets, metrics
from preflearn.data.label_preferences import form_of


def test_the_simplex_sampler_is_uniform_and_the_normalized_one_is_not():
    def fit_to_beta(sampler):
        X, _ = datasets.make_expected_utility(2000, sampler=sampler, random_state=0)
        np.testing.assert_allclose(X.sum(axis=1), 1)
        return stats.kstest(X[:, 0], stats.beta(1, 9).cdf).pvalue

    assert fit_to_beta("simplex") > 0.01 > fit_to_beta("normalized")


def test_with_two_states_each_pair_of_actions_swaps_at_most_once():
    X, Y = datasets.make_expected_utility(300, 6, 2, random_state=1)
    Y = Y[np.argsort(X[:, 0])]
    swaps = np.diff(Y[:, :, None] < Y[:, None, :], axis=0).sum(axis=0)
    assert swaps.max() == 1
    assert (np.sort(Y, axis=1) == np.arange(1, 7)).all()


@pytest.mark.parametrize(
    ("likelihood", "link"),
    [("probit", lambda gap: special.ndtr(gap / np.sqrt(2))), ("logistic", special.expit)],
)
def test_votes_follow_the_stated_link(likelihood, link):
    votes, utility = datasets.make_comparisons(
        30, 40_000, 3, noise=0.5, likelihood=likelihood, return_utility=True, random_state=0
    )
    chance = link(np.abs(gap := utility[votes.first] - utility[votes.second]) / 0.5)
    assert np.mean(votes.outcome == (gap > 0)) == pytest.approx(chance.mean(), abs=0.006)
    assert (len(votes), votes.features.shape) == (40_000, (30, 3))


def test_without_noise_the_better_item_wins():
    votes, utility = datasets.make_comparisons(noise=0, return_utility=True, random_state=0)
    assert votes.features is None
    assert (votes.outcome == (utility[votes.first] > utility[votes.second])).all()


def test_dropping_keeps_the_direction_and_randomizing_reverses_half_of_p():
    _, Y = datasets.make_expected_utility(1000, 10, random_state=0)
    thinned = datasets.drop_preferences(Y, 0.3, random_state=0)
    assert form_of(thinned).n_preferences / 45_000 == pytest.approx(0.7, abs=0.01)
    assert metrics.kendall_tau(thinned, Y) == 1
    spoiled = datasets.randomize_preferences(Y, 0.4, random_state=0)
    assert form_of(spoiled).n_preferences == 45_000
    assert metrics.kendall_tau(spoiled, Y) == pytest.approx(0.6, abs=0.015)
    assert datasets.drop_preferences(["b", "a"], 0.5).labels.tolist() == ["a", "b"]
    with pytest.raises(PreferenceDataError, match="from 0 to 1"):
        datasets.drop_preferences(Y, 30)
