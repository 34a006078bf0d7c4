"""scikit-learn's own checks of its conventions, on every label ranker."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

import preflearn

WEIGHTS = "check_sample_weight_equivalence_on_dense_data"
SPARSE_WEIGHTS = "check_sample_weight_equivalence_on_sparse_data"
#: For each ranker, the checks that it is known to fail, with the reason.
CASES = {
    "constraint": ("ConstraintRanker", {"C": 1.0}, {}),
    "constraint-auto": ("ConstraintRanker", {}, {}),
    "constraint-rbf": ("ConstraintRanker", {"kernel": "rbf"}, {}),
}
MUST_RUN = {
    "check_dtype_object",
    "check_estimator_sparse_array",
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
@pytest.mark.parametrize("case", CASES)
def test_the_checks_run_and_only_the_listed_ones_fail(case):
    name, options, exceptions = CASES[case]
    results = check_estimator(getattr(preflearn, name)(**options), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == exceptions.keys(), failed
    passed = {r["check_name"] for r in results if r["status"] == "passed"}
    assert passed >= MUST_RUN
    assert len(passed) >= 35
