"""What the code takes for granted about scikit-learn, other libraries and the machine."""

import os
import subprocess
import sys
from enum import Enum, IntEnum

import choix
import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, KFold

import preflearn
from preflearn import Comparisons, PreferenceDataError
from preflearn.support import memory

QUICK = {"n_draws": 20, "n_chains": 1}
MODELS = [
    preflearn.BradleyTerry(),
    preflearn.PreferenceGP(optimize=False),
    pytest.param(preflearn.RankSVM(C=1.0, kernel="linear"), marks=pytest.mark.slow),
    pytest.param(preflearn.EliminationByAspects(**QUICK), marks=pytest.mark.slow),
    pytest.param(preflearn.JudgeClusters(**QUICK), marks=pytest.mark.slow),
]
Winner = IntEnum("Winner", {"Draw": 0, "X": 1, "Y": 2})  # as in evalica


def weighted_votes(factor=1):
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=60)
    second = (first + rng.integers(1, 4, 60)) % 4
    outcome = first + rng.normal(0, 2, 60) > second
    weight, judge = rng.integers(1, 3, 60) * factor, rng.integers(3, size=60)
    return Comparisons(first, second, outcome, weight=weight, judge=judge, features=np.eye(4))


@pytest.mark.filterwarnings("ignore::preflearn.PreferenceWarning")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_search_multiplies_the_votes_weights_by_sample_weight(model):
    def search(votes, **weights):
        grid = GridSearchCV(model, {"random_state": [0]}, cv=KFold(2), error_score="raise")
        grid.fit(votes, **weights)
        return [grid.best_score_, *grid.best_estimator_.ranking().score]

    factor = np.arange(60) % 4
    found = search(weighted_votes(), sample_weight=factor)
    assert found == pytest.approx(search(weighted_votes(factor)))
    assert found != pytest.approx(search(weighted_votes()))


def test_sample_weight_can_be_routed_and_added():
    factor, votes = np.arange(60) % 4, weighted_votes()
    expected = preflearn.BradleyTerry(prior_scale=1.0).fit(weighted_votes(factor)).predict_utility()
    with sklearn.config_context(enable_metadata_routing=True):
        model = preflearn.BradleyTerry().set_fit_request(sample_weight=True)
        grid = GridSearchCV(model.set_score_request(sample_weight=True), {"prior_scale": [1.0]})
        model = grid.fit(votes, sample_weight=factor).best_estimator_
    assert model.predict_utility() == pytest.approx(expected)
    model.fit(votes[:30], sample_weight=factor[:30])
    model.partial_fit(votes[30:], sample_weight=factor[30:])
    assert model.predict_utility() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("weights", [[1, 2], [-1] * 60, [np.nan] * 60])
def test_a_bad_sample_weight_is_refused(weights):
    with pytest.raises(PreferenceDataError, match="weight"):
        preflearn.BradleyTerry().fit(weighted_votes(), sample_weight=weights)


@pytest.mark.parametrize("holder", [list, tuple, lambda values: np.array(values, dtype=object)])
@pytest.mark.parametrize(
    ("members", "shares"),
    [
        ([Winner.X, Winner.Draw], [1, 0.5]),
        ([Winner.Y, 0.25], [0, 0.25]),
        (list(IntEnum("Side", {"FIRST": 0, "SECOND": 1})), [1, 0]),
        (list(Enum("Result", "LOSS TIE")), [0, 0.5]),
    ],
)
def test_an_enum_is_read_by_its_names(holder, members, shares):
    assert Comparisons(["a", "b"], ["b", "c"], holder(members)).outcome.tolist() == shares


@pytest.mark.parametrize("codes", [None, "1=first,2=second,0=tie"])
def test_a_draw_in_a_dictionary_of_columns_is_a_tie(codes):
    columns = {"a": ["x", "y"], "b": ["y", "z"], "outcome": [Winner.X, Winner.Draw]}
    assert preflearn.read_comparisons(columns, outcome_codes=codes).outcome.tolist() == [1, 0.5]


def test_errors_match_choixs_ep_once_the_average_is_added():
    data, alpha = [(0, 1), (0, 1), (1, 0), (1, 2), (2, 0)], 0.5
    mean, covariance = choix.ep_pairwise(3, data, alpha)
    model = preflearn.BradleyTerry(prior_scale=alpha**-0.5).fit(Comparisons(*np.transpose(data)))
    score, std = model.predict_utility(return_std=True)
    assert score == pytest.approx(mean, abs=2e-3)
    assert std**2 + 1 / (3 * alpha) == pytest.approx(np.diag(covariance), rel=5e-3)


def test_an_enum_with_other_names_is_refused():
    with pytest.raises(PreferenceDataError, match=r"Verdict\.UNSURE does not say"):
        Comparisons(["a"], ["b"], IntEnum("Verdict", {"UNSURE": 0}).UNSURE)


def test_memory_is_known_where_there_is_no_sysconf(monkeypatch, tmp_path):
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "memory.max"])
    assert memory.total_memory.__wrapped__() == pytest.approx(installed, rel=0.01)
    (tmp_path / "memory.max").write_text("1000\n")
    assert memory.total_memory.__wrapped__() == 1000


OVERLAP = """
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
import scipy.linalg
from threadpoolctl import threadpool_info
from preflearn.support.threads import one_blas_thread

def threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

fits = [(ThreadPoolExecutor(1), ExitStack()) for _ in range(2)]
print(threads())
for thread, limit in fits:
    thread.submit(lambda: limit.enter_context(one_blas_thread())).result()
print(fits[0][0].submit(threads).result())
for thread, limit in fits:
    thread.submit(limit.close).result()
print(threads())
"""


def test_fits_that_overlap_give_the_threads_back():
    two = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", OVERLAP], env=two, text=True)
    before, during, after = printed.split()
    assert (during, after) == ("1", before)


POOLS = """
import numpy, scipy.linalg
from threadpoolctl import threadpool_info
import preflearn
from preflearn.inference.terms.function import FunctionScores

def threaded():
    return sum(pool["num_threads"] > 1 for pool in threadpool_info() if pool["user_api"] == "blas")

solve = FunctionScores.solve
FunctionScores.solve = lambda *arguments: print(threaded()) or solve(*arguments)
print(threaded())
preflearn.PreferenceGP().fit(preflearn.datasets.make_comparisons(10, 30, 2, random_state=0))
print(threaded())
"""


@pytest.mark.slow
def test_a_gaussian_process_leaves_the_threads_to_one_library():
    two = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", POOLS], env=two, text=True)
    before, during, after = map(int, printed.split())
    assert (during, after) == (min(before, 1), before)


def test_an_array_of_evalicas_codes_is_refused_with_their_conversion():
    codes = np.array([Winner.X, Winner.Y, Winner.Draw])
    with pytest.raises(PreferenceDataError, match=r"np\.choose\(codes, \[0\.5, 1, 0\]\)"):
        Comparisons(list("abc"), list("bca"), codes)
    assert np.choose(codes, [0.5, 1, 0]).tolist() == [1, 0, 0.5]


BANDS = """
import numpy as np, preflearn
votes = preflearn.datasets.make_comparisons(800, {}, 3, random_state=0)
model = preflearn.PreferenceGP(kernel={!r}).fit(votes)
print(model.log_evidence_, *model.predict_utility()[:5])
"""


@pytest.mark.slow
@pytest.mark.parametrize(("n_votes", "kernel"), [(900, "matern"), (2000, "rbf")])
def test_a_gaussian_process_is_the_same_on_two_threads(n_votes, kernel):
    def fitted(n_threads):
        threads = {**os.environ, "OPENBLAS_NUM_THREADS": n_threads}
        command = [sys.executable, "-c", BANDS.format(n_votes, kernel)]
        return list(map(float, subprocess.check_output(command, env=threads).split()))

    assert fitted("2") == pytest.approx(fitted("1"), rel=1e-6)
