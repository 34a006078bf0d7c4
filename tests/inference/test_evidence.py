"""The evidence's gradient, for every prior, method and kernel, against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from preflearn.data.rows import Covariates, Rows
from preflearn.inference.covariance import contract as covariance
from preflearn.inference.covariance.built_in import Terms
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp import evidence
from preflearn.inference.gp.evidence import Hyperparameters, evaluate, learn
from preflearn.inference.gp.options import GPOptions
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.likelihoods.gaussian import Gaussian
from preflearn.inference.likelihoods.sigmoid import Logistic, Probit
from preflearn.inference.likelihoods.threshold import Robust
from preflearn.inference.methods import approximation
from preflearn.inference.methods.approximation import Start
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.priors import own_effects
from preflearn.kernels import PoweredExponential
from preflearn.support.progress import silent

GIVEN = ConstantKernel(2.0) * RBF([1.0, 2.0, 1.5]) + WhiteKernel(0.3)


@pytest.fixture(autouse=True)
def _converge_fully(monkeypatch):
    """The gradient holds at a fixed point, and differences magnify any shortfall."""
    run = approximation.expectation_propagation
    monkeypatch.setattr(
        approximation,
        "expectation_propagation",
        lambda *problem, **options: run(*problem, **options | {"tolerance": 1e-6}),
    )


def problem(kernel="auto", likelihood=None, n_pairs=60, n_inducing=None, n_outputs=1):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20, 3))
    size, likelihood = 20 * n_outputs, likelihood or Probit()
    truth = np.repeat(features[:, 0], n_outputs) + 0.3 * rng.normal(size=size)
    if n_pairs:
        first = rng.integers(size, size=n_pairs)
        second = (first + rng.integers(1, size, size=n_pairs)) % size
        if n_outputs > 1:  # outputs are compared only within a point
            second = first - first % n_outputs + (first + 1) % n_outputs
        won = (truth[first] > truth[second]) * 1.0
        sites = Sites.of_pairs(size, first, second, won, np.ones(n_pairs), likelihood)
    else:
        sites = Sites.of_points((truth > 0) * 1.0, None, likelihood)
    options = GPOptions(kernel, terms=Terms(bias=True), groups=np.array([0, 1, 1]))
    first_kernel = options.first_kernel(features)
    inducing = n_inducing and rng.normal(size=(n_inducing, 3))
    inputs = Inputs(features, 0.2 * rng.normal(size=size), n_outputs)
    return Hyperparameters(first_kernel, likelihood, inducing), inputs, sites


def check_gradient(setting, inputs, sites, method):
    here = evaluate(setting, inputs, sites, method, Start(), rough=False)
    gradient, start = here.gradient(), here.found.start
    for direction in np.random.default_rng(1).normal(size=(2, len(gradient))):
        up, down = (
            evaluate(
                setting.at(setting.vector + h * direction),
                inputs,
                sites,
                method,
                start,
                rough=False,
            )
            for h in (1e-3, -1e-3)
        )
        difference = (up.value - down.value) / 2e-3
        assert gradient @ direction == pytest.approx(difference, rel=2e-4, abs=2e-4)


@pytest.mark.parametrize("n_inducing", [None, 4])
@pytest.mark.parametrize(
    "kernel", ["auto", "rbf", "matern", "powexp", "linear", GIVEN, PoweredExponential()], ids=str
)
def test_every_kernel(kernel, n_inducing):
    check_gradient(*problem(kernel, n_inducing=n_inducing), "laplace")


@pytest.mark.parametrize("n_inducing", [None, 4])
@pytest.mark.parametrize("n_pairs", [0, 15, 60])
@pytest.mark.parametrize(
    ("method", "likelihood"),
    [("laplace", Logistic()), ("laplace", Gaussian()), ("ep", Probit()), ("ep", Robust())],
    ids=str,
)
def test_every_method_and_design(method, likelihood, n_pairs, n_inducing):
    check_gradient(*problem("auto", likelihood, n_pairs, n_inducing), method)


@pytest.mark.parametrize("n_inducing", [None, 4])
def test_several_outputs(n_inducing):
    check_gradient(*problem(n_inducing=n_inducing, n_outputs=3), "laplace")


@pytest.mark.parametrize("n_inducing", [None, 4])
@pytest.mark.parametrize("link", [Probit(), Davidson()], ids=str)
def test_with_effects(link, n_inducing):
    setting, inputs, sites = problem("auto", link, n_inducing=n_inducing)
    rng, size = np.random.default_rng(2), len(sites)
    outcome = np.where(rng.random(size) < 0.3, 0.5, sites.outcome)
    length = Covariates(("length",), rng.normal(size=(size, 1)))
    rows = Rows(*sites.design.columns, outcome, sites.weight, outcome >= 0, covariates=length)
    check_gradient(setting, inputs, Votes.of(VoteModel(link, True), rows, 20).sites(), "laplace")


def test_propagated_own_effects(monkeypatch):
    monkeypatch.setattr(own_effects, "_MOST_DENSE", 0)
    monkeypatch.setattr(own_effects, "_ENERGY_TOLERANCE", 1e-14)
    check_gradient(*problem(n_inducing=4), "laplace")


def test_a_given_kernel_too_large_for_its_own_gradient(monkeypatch):
    monkeypatch.setattr(covariance, "_MOST_GRADIENT_ENTRIES", 0)
    check_gradient(*problem(GIVEN), "laplace")


@pytest.mark.parametrize("kernel", ["auto", "matern", "powexp", "linear"])
def test_a_named_kernel_equals_its_scikit_learn_form(kernel):
    setting, inputs, _ = problem(kernel)
    rng, rows = np.random.default_rng(0), inputs.features
    named = setting.kernel.with_theta(rng.normal(size=len(setting.kernel.theta)))
    gram, theirs = named.gram(rows), named.to_sklearn()
    np.testing.assert_allclose(gram.matrix, theirs(rows), atol=1e-10)
    np.testing.assert_allclose(
        named.gram(rows, rows[:4]).matrix, theirs(rows, rows[:4]), atol=1e-10
    )
    assert named.shared_variance(rows) + named.own_variance(rows) == pytest.approx(
        theirs.diag(rows)
    )
    left, right = rng.normal(size=(2, len(rows)))
    assert left @ gram.derivatives_times(right) == pytest.approx(
        gram.contract(np.outer(left, right))
    )


def test_the_search_ends_where_scipy_does():
    from scipy.optimize import minimize

    first, inputs, sites = problem(GIVEN)
    prior = first.kernel.hyperprior(fix_amplitude=False)

    def loss(vector):
        found = evaluate(first.at(vector), inputs, sites, "laplace", Start(), rough=False)
        return -found.value - prior.log_density(vector), -found.gradient() - prior.gradient(vector)

    learned, _, settled = learn(first, inputs, sites, "laplace", silent)
    assert settled
    assert loss(learned.vector)[0] < minimize(loss, first.vector, jac=True).fun + 0.05


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_the_sparse_information_is_the_exact_one_when_every_point_induces(n_outputs, monkeypatch):
    setting, inputs, sites = problem(n_outputs=n_outputs)

    def information(inducing):
        found = evaluate(replace(setting, inducing=inducing), inputs, sites, "laplace", Start())
        return found.information_root().T @ found.information_root()

    exact = information(None)
    assert information(inputs.features) == pytest.approx(exact, rel=0.01, abs=1e-3)
    monkeypatch.setattr(evidence, "_MOST_DIFFERENCES", 0)
    assert information(inputs.features) == pytest.approx(exact, rel=0.01, abs=1e-3)
