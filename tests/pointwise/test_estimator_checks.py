"""scikit-learn's own checks of its conventions."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from preflearn import GPClassifier, GPRegressor

MUST_RUN = {
    "check_dtype_object",
    "check_estimators_empty_data_messages",
    "check_estimators_pickle",
    "check_fit_idempotent",
    "check_methods_subset_invariance",
    "check_n_features_in_after_fitting",
    "check_pipeline_consistency",
    "check_requires_y_none",
    "check_supervised_y_no_nan",
}
CLASSIFIER = {"check_classifiers_train", "check_sample_weight_equivalence_on_dense_data"}
REGRESSOR = {"check_regressors_train", "check_regressors_int"}


@pytest.mark.parametrize(
    ("model", "own"),
    [
        (GPClassifier(), CLASSIFIER),
        (GPRegressor(), REGRESSOR),
        pytest.param(GPClassifier(n_inducing=8), CLASSIFIER, marks=pytest.mark.slow),
        pytest.param(GPClassifier(n_inducing=20, sparse="ivm"), CLASSIFIER, marks=pytest.mark.slow),
        pytest.param(GPRegressor(n_inducing=8), REGRESSOR, marks=pytest.mark.slow),
    ],
    ids=["classifier", "regressor", "fitc", "ivm", "sparse-regressor"],
)
@pytest.mark.slow
def test_the_checks_run_and_none_fails(model, own):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    passed = {r["check_name"] for r in results if r["status"] == "passed"}
    assert passed >= MUST_RUN | own
    assert len(passed) >= 40
