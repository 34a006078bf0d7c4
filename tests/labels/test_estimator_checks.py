"""scikit-learn's own checks of its conventions, on every label ranker."""

import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from preflearn import ConstraintRanker, GPLabelRanker, PairwiseRanker

ON_SPARSE = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "They want one prediction a row, and a ranking has one a label. test_rankers.py stands in.",
)
WEIGHTS = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
ROUNDED = dict.fromkeys(
    WEIGHTS, "In single precision a weight equals a repeat to 1e-5, and the check wants 1e-7."
)
SAMPLED = dict.fromkeys(
    WEIGHTS, "Rows are held out at random: a weighted row as a whole, and repeats one by one."
)
TREES = {WEIGHTS[0]: "The random trees differ between a weighted row and its repeats."}


def case(name, ranker, exceptions, *, quick=False):
    return pytest.param(ranker, exceptions, id=name, marks=() if quick else pytest.mark.slow)


#: Each ranker, and the checks that it is known to fail, with the reasons.
CASES = [
    case("auto", PairwiseRanker(n_trees=10), ON_SPARSE | SAMPLED),
    case("logistic", PairwiseRanker("logistic", C=1.0), ON_SPARSE | ROUNDED, quick=True),
    case("c45", PairwiseRanker("c45"), {}),
    case("forest", PairwiseRanker("forest", n_trees=10), TREES),
    case("classifier", PairwiseRanker(DecisionTreeClassifier(random_state=0)), ON_SPARSE),
    case("constraint", ConstraintRanker(C=1.0), ON_SPARSE, quick=True),
    case("constraint-auto", ConstraintRanker(), ON_SPARSE),
    case("constraint-rbf", ConstraintRanker(kernel="rbf", C=1.0, gamma=0.1), ON_SPARSE),
    case("gp", GPLabelRanker(optimize=False), {}, quick=True),
    case("gp-optimized", GPLabelRanker(), {}),
]
MUST_RUN = {
    "check_dtype_object",
    "check_estimator_sparse_tag",
    "check_estimators_empty_data_messages",
    "check_estimators_pickle",
    "check_fit_idempotent",
    "check_methods_subset_invariance",
    "check_n_features_in_after_fitting",
    "check_pipeline_consistency",
    "check_requires_y_none",
    "check_sample_weights_shape",
}


@pytest.mark.filterwarnings("ignore::preflearn.PreferenceWarning")
@pytest.mark.parametrize(("ranker", "exceptions"), CASES)
@pytest.mark.slow
def test_the_checks_run_and_only_the_listed_ones_fail(ranker, exceptions):
    results = check_estimator(ranker, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == exceptions.keys(), failed
    passed = {r["check_name"] for r in results if r["status"] == "passed"}
    assert passed >= MUST_RUN
    assert len(passed) >= 35
