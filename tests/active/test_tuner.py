import copy
import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import preflearn as pf
from preflearn.active.tuning import search
from preflearn.active.tuning.space import Space
from preflearn.active.tuning.utility import Answered, Utility

SPACE = {"gain": (0.0, 1.0), "rate": (1e-4, 1.0, "log"), "taps": (1, 8), "window": ["hann", "flat"]}
SQUARE = {"x": (0.0, 1.0), "y": (0.0, 1.0)}
ONE = {"gain": 0.2, "rate": 0.01, "taps": 3, "window": "hann"}
OTHER = {"gain": 1.0, "rate": 1e-4, "taps": 8, "window": "flat"}


def quality(gain, rate, taps, window):
    shortfall = 8 * (gain - 0.8) ** 2 + (np.log10(rate) + 3) ** 2 / 2 + (taps - 3) ** 2 / 8
    return (window == "flat") - shortfall


def tuned(space, utility, n, *, noise=0.0, tie_within=0.0, seed=0):
    tuner, rng = pf.Tuner(space, random_state=seed), np.random.default_rng(seed)
    for _ in range(n):
        a, b = tuner.ask()
        gap = utility(**a) - utility(**b) + noise * rng.normal()
        tuner.tell(a, b, outcome=0.5 if abs(gap) <= tie_within else gap > 0)
    return tuner


def shown(tuner):
    return np.array([[list(a.values()), list(b.values())] for a, b, _ in tuner.answers_])


def test_a_noisy_judge_leads_to_the_best_of_a_mixed_space():
    best = tuned(SPACE, quality, 40, noise=0.2, tie_within=0.05).best()
    assert best["window"] == "flat"
    assert quality(**best) > 0.7  # the best is 1, and the middle of the space below -0.3


def test_questions_are_distinct_and_keep_off_the_edges():
    tuner = tuned(SQUARE, lambda x, y: -np.hypot(x - 0.3, y - 0.7), 30, noise=0.03)
    pairs = shown(tuner)
    assert np.abs(pairs[:, 0] - pairs[:, 1]).max(axis=1).min() > 0.045
    assert np.isin(pairs, [0, 1]).mean() < 0.15
    assert 0.25 < np.mean([outcome for *_, outcome in tuner.answers_]) < 0.75
    assert tuner.best() == pytest.approx({"x": 0.3, "y": 0.7}, abs=0.08)


def test_a_best_in_a_corner_is_reached():
    assert tuned(SQUARE, lambda x, y: x - y, 25).best() == pytest.approx({"x": 1, "y": 0}, abs=0.03)


def test_a_peak_is_found_across_a_plateau_of_ties():
    def peak(x, y, z):
        return np.exp(-35 * ((x - 0.9) ** 2 + (y - 0.1) ** 2 + (z - 0.9) ** 2))

    tuner = tuned(SQUARE | {"z": (0.0, 1.0)}, peak, 30, tie_within=0.1)
    with warnings.catch_warnings(action="error"):  # the ties are no sign of a coin
        assert peak(**tuner.best()) > 0.3  # 98% of the cube lies lower


def test_only_ties_spread_the_questions_and_leave_the_best_a_guess():
    tuner = tuned(SQUARE, lambda x, y: 0, 16)
    late = shown(tuner)[8:]
    assert np.abs(late[:, 0] - late[:, 1]).max(axis=1).min() > 0.2
    with pytest.warns(pf.PreferenceWarning, match="No answer has preferred"):
        tuner.best()


def test_coin_flips_are_called_so():
    tuner = tuned(SQUARE, lambda x, y: 0, 40, noise=1.0)
    with pytest.warns(pf.PreferenceWarning, match="coin flips"):
        tuner.best()


def test_before_any_answer_the_best_is_the_middle():
    with pytest.warns(pf.PreferenceWarning, match="only a guess"):
        best = pf.Tuner(SPACE | {"taps": (1, 7)}).best()
    assert (best["gain"], best["rate"], best["taps"]) == (0.5, 0.01, 4)


@pytest.mark.parametrize(
    "values",
    [["a", "b"], [None, True, 2.5, (1, 2)], list("cafbed"), (0, 1), (-2, 2), (1, 3, "log")],
)
def test_a_tiny_space_is_settled_and_never_asks_a_setting_against_itself(values):
    order = values if isinstance(values, list) else range(values[0], values[1] + 1)
    tuner = tuned({"x": values, "held": ["on"]}, lambda x, held: order.index(x), 12)
    assert all(a != b for a, b, _ in tuner.answers_)
    assert tuner.best() == {"x": order[-1], "held": "on"}


def test_skipping_goes_through_all_pairs_before_any_comes_again():
    tuner = pf.Tuner({"x": list("abcd")}, random_state=0)
    pairs = [tuple(sorted(one["x"] for one in tuner.ask())) for _ in range(7)]
    assert sorted(pairs[:6]) == list(itertools.combinations("abcd", 2))
    assert pairs[6] == pairs[0]


def test_the_pair_has_the_highest_simulated_utility_of_the_best_option():
    described = {"n": (1, 5), "kind": ["a", "b"]}
    space, rng = Space.of(described), np.random.default_rng(0)
    tuner = tuned(described, lambda n, kind: n * (kind == "a"), 4, noise=1.0)
    utility = Utility.fit(Answered.of(space, tuner.answers_), None)
    every = [{"n": n, "kind": kind} for n in range(1, 6) for kind in "ab"]
    draws = utility.at(space.points(every)).draw(40_000, rng)
    worth = np.maximum(draws[:, :, None], draws[:, None]).mean(axis=0)
    a, b = map(space.settings, search.best_pair(utility, np.empty((0, 2, 2)), 0, rng))
    assert worth[every.index(a), every.index(b)] == pytest.approx(worth.max(), abs=0.02)


def test_settings_that_were_never_asked_may_be_told():
    tuner = pf.Tuner({"x": (0.0, 10.0)}, random_state=0)
    for x, y in itertools.permutations(np.arange(11), 2):
        tuner.tell({"x": x}, {"x": y}, 0.5 + np.sign(abs(y - 8) - abs(x - 8)) / 2)
    assert tuner.best()["x"] == pytest.approx(8, abs=0.3)


def test_settings_against_themselves_change_nothing():
    tuner = pf.Tuner(SPACE, random_state=0)
    for _ in range(10):
        tuner.tell(ONE, ONE)
    with pytest.warns(pf.PreferenceWarning, match="only a guess"):
        assert tuner.best()["gain"] == 0.5


def test_the_sides_of_an_answer_do_not_matter():
    tuner, swapped = tuned(SPACE, quality, 12), pf.Tuner(SPACE, random_state=0)
    for a, b, outcome in tuner.answers_:
        swapped.tell(b, a, 1 - outcome)
    assert swapped.best() == tuner.best()
    assert swapped.ask() == tuner.ask()


def test_the_seed_alone_decides_the_questions():
    first = pf.Tuner(SPACE, random_state=1)
    assert clone(first).ask() == first.ask() != pf.Tuner(SPACE, random_state=2).ask()
    one, other = (pf.Tuner(SPACE, random_state=np.random.default_rng(0)) for _ in range(2))
    with warnings.catch_warnings(action="ignore"):
        one.best()
    assert one.ask() == other.ask()


@pytest.mark.parametrize("n_answers", [0, 11])
def test_a_saved_tuner_goes_on_as_the_first_does(tmp_path, n_answers):
    tuner = tuned(SPACE, quality, n_answers, seed=None)
    tuner.ask()
    pf.save(tuner, tmp_path / "tuner.plm")
    loaded = pf.load(tmp_path / "tuner.plm")
    assert (loaded.space, loaded.answers_) == (SPACE, tuner.answers_)
    assert loaded.ask() == tuner.ask()


def test_an_answer_taken_back_leaves_no_trace():
    tuner = tuned(SPACE, quality, 9)
    untouched = copy.deepcopy(tuner)
    tuner.tell(ONE, OTHER, 1)
    tuner.ask()
    tuner.undo()
    for each in (tuner, untouched):
        each.tell(ONE, OTHER, 0)
    assert tuner.ask() == untouched.ask()
    with pytest.raises(pf.PreferenceDataError, match="no answer"):
        pf.Tuner(SPACE).undo()


def test_a_space_may_be_widened_under_its_answers():
    tuner = tuned({"x": (0.0, 1.0)}, lambda x: x, 11).set_params(space={"x": (0.0, 3.0)})
    assert max(one["x"] for one in tuner.ask()) > 1


@given(
    st.floats(1e-9, 1e9),
    st.floats(1.0001, 1e6),
    st.sampled_from([(), ("log",)]),
    st.sampled_from([float, int]),
    st.floats(0, 1),
)
def test_a_point_gives_a_value_in_range_that_leads_back_to_it(low, ratio, log, kind, coordinate):
    low = kind(low) or 1
    space = Space.of({"x": (low, min(kind(low * ratio) + 1, kind(1e15)), *log)})
    point = space.snapped(np.array([[coordinate]]))
    settings = space.settings(point[0])
    assert type(settings["x"]) is kind
    assert space.checked(settings) == settings
    assert space.points([settings]) == pytest.approx(point, abs=1e-3)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "dictionary of settings"),
        ([(0, 1)], "dictionary of settings"),
        ({1: (0, 1)}, "name must be a text"),
        ({"x": 3}, "tuple .* or a list"),
        ({"x": "ab"}, "tuple .* or a list"),
        ({"x": ("a", "b")}, "Choices go in a list"),
        ({"x": (1, 2, 4)}, "Choices go in a list"),
        ({"x": (False, True)}, "Choices go in a list"),
        ({"x": (1,)}, "Choices go in a list"),
        ({"x": (2, 1)}, "from low to high"),
        ({"x": (1.0, 1.0)}, "choice of one"),
        ({"x": (0, np.inf)}, "finite"),
        ({"x": (np.nan, 1)}, "finite"),
        ({"x": (0, 10**400)}, "beyond"),
        ({"x": (0.0, 1.0, "log")}, "above 0"),
        ({"x": (0.5, 10**400)}, "beyond"),
        ({"x": (1e10, 1e10 + 1e-5, "log")}, "too narrow"),
        ({"x": [np.nan, 1]}, "NaN"),
        ({"x": []}, "empty"),
        ({"x": ["a", "a"]}, "repeat"),
        ({"x": [[1], [2]]}, "hashable"),
        ({"x": [1e-4, 1.0, "log"]}, "tuple"),
        ({"x": ["a"]}, "nothing to tune"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(pf.PreferenceDataError, match=message):
        pf.Tuner(space)


@pytest.mark.parametrize(
    ("b", "outcome", "message"),
    [
        ([0.2, 0.01, 3, "hann"], 1, "dictionary by name"),
        ({"gain": 0.2}, 1, 'lack "rate", "taps" and "window"'),
        (ONE | {"gian": 1}, 1, 'has no "gian"'),
        (ONE | {"gain": 1.1}, 1, '"gain" must be a number from 0.0 to 1.0, not 1.1'),
        (ONE | {"gain": np.nan}, 1, "not nan"),
        (ONE | {"gain": "0.2"}, 1, "not '0.2'"),
        (ONE | {"taps": 2.5}, 1, "whole number"),
        (ONE | {"window": "Hann"}, 1, 'one of "hann" and "flat"'),
        (ONE | {"window": ["hann"]}, 1, "one of"),
        *((ONE, outcome, "outcome must be") for outcome in (2, -1, np.nan, "a", None)),
    ],
)
def test_a_bad_answer_is_refused_and_not_kept(b, outcome, message):
    tuner = pf.Tuner(SPACE)
    with pytest.raises(pf.PreferenceDataError, match=message):
        tuner.tell(OTHER, b, outcome)
    assert not tuner.answers_
