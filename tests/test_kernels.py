import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from preflearn import PreferenceDataError
from preflearn.kernels import Linear, PoweredExponential

X = np.random.default_rng(0).normal(size=(7, 3))


def test_special_cases_are_scikit_learns_kernels():
    scales = np.array([0.5, 1.0, 3.0])
    np.testing.assert_allclose(PoweredExponential(scales, 2)(X), RBF(scales / 2**0.5)(X))
    np.testing.assert_allclose(PoweredExponential(2, 1)(X[:, :1]), Matern(2, nu=0.5)(X[:, :1]))
    np.testing.assert_allclose(Linear(scales)(X, X[:2]), DotProduct(0)(X / scales, X[:2] / scales))


@pytest.mark.parametrize(
    "kernel",
    [
        PoweredExponential(),
        PoweredExponential([0.5, 1.0, 3.0], 0.7),
        PoweredExponential(alpha_bounds="fixed"),
        PoweredExponential(length_scale_bounds="fixed"),
        Linear(2.0),
        2.0 * Linear([0.5, 1.0, 3.0]) + WhiteKernel(),
    ],
    ids=repr,
)
def test_gradients_match_finite_differences(kernel):
    values, gradient = clone(kernel)(X, eval_gradient=True)
    np.testing.assert_allclose(values, kernel(X))
    np.testing.assert_allclose(np.diag(values), kernel.diag(X))
    assert gradient.shape[2] == len(kernel.theta)
    for index, step in enumerate(1e-6 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + h)(X) for h in (step, -step))
        np.testing.assert_allclose(gradient[..., index], (up - down) / 2e-6, atol=1e-6)


def test_it_works_in_scikit_learns_own_model():
    model = GaussianProcessRegressor(PoweredExponential(), optimizer=None).fit(X, X[:, 0])
    assert model.predict(X) == pytest.approx(X[:, 0], abs=1e-6)


@pytest.mark.parametrize(
    "kernel", [PoweredExponential(alpha=2.5), PoweredExponential([1, 2]), Linear(0)], ids=repr
)
def test_bad_parameters_are_refused(kernel):
    with pytest.raises(PreferenceDataError, match="must be"):
        kernel(X)
