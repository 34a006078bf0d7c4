"""How near Laplace, EP and the sampler come to the true posterior.

python -m benchmarks.inference
"""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtr
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from benchmarks.harness import print_table
from preflearn import Comparisons, PreferenceGP, PreferenceWarning

LINKS = {
    "probit": lambda gap: ndtr(gap / np.sqrt(2)),
    "logistic": expit,
    "step": lambda gap: np.heaviside(gap, 0.5),
    "robust": lambda gap: 0.05 + 0.9 * np.heaviside(gap, 0.5),
}
N_ITEMS, N_VOTES = 50, 200


def fit(votes: Comparisons, kernel: object, likelihood: str, inference: str) -> PreferenceGP | None:
    if inference == "laplace" and likelihood in ("step", "robust"):
        return None
    # The sampler is the yardstick, and under a threshold its steps are short.
    n_draws = 60_000 if likelihood in ("step", "robust") else 4000
    n_draws = 20_000 if len(votes.items) == 3 else n_draws
    fixed = {"optimize": False, "standardize": False, "n_draws": n_draws}
    return PreferenceGP(kernel=kernel, likelihood=likelihood, inference=inference, **fixed).fit(
        votes
    )


def against_quadrature(likelihood: str) -> list[str]:
    """Three items have two free gaps, which a grid integrates. The figure is the lead of 0 on 2."""
    X, kernel = np.array([[0.0], [1.0], [2.5]]), ConstantKernel(25) * RBF(1.0)
    votes = Comparisons([0, 0, 1], [1, 2, 2], weight=[3, 1, 1], features=X)
    rows, axis = np.array([[1.0, -1, 0], [0, 1, -1]]), (np.arange(-800, 800) + 0.5) / 20
    grid = np.reshape(np.meshgrid(axis, axis), (2, -1)).T
    mass = np.exp(-0.5 * ((grid @ np.linalg.inv(rows @ kernel(X) @ rows.T)) * grid).sum(axis=1))
    link, lead = LINKS[likelihood], grid.sum(axis=1)
    mass *= link(grid[:, 0]) ** 3 * link(lead) * link(grid[:, 1])
    cells = [likelihood, f"{np.average(lead, weights=mass):.2f}"]
    for inference in ("mcmc", "ep", "laplace"):
        if (model := fit(votes, kernel, likelihood, inference)) is None:
            cells.append("")
            continue
        ranking = model.ranking(reference=2)
        score, std = (column[ranking.items == 0][0] for column in (ranking.score, ranking.std))
        error = f" ± {std / np.sqrt(model.diagnostics_.ess):.2f}" if inference == "mcmc" else ""
        cells.append(f"{score:.2f}{error}")
    return cells


def against_sampler(likelihood: str, amplitude: float, seed: int) -> Iterator[float]:
    """Draw scores and votes from the model, and fit with the true kernel."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ITEMS, 3))
    kernel = ConstantKernel(amplitude**2) * (RBF(1.5) + WhiteKernel(0.05))
    utility = np.linalg.cholesky(kernel(X)) @ rng.normal(size=N_ITEMS)
    every = np.column_stack(np.triu_indices(N_ITEMS, 1))
    first, second = rng.choice(every, N_VOTES).T
    gap = utility[first] - utility[second]
    won = rng.random(N_VOTES) < LINKS[likelihood](gap)
    votes = Comparisons(first, second, won, features=X)
    sampler = fit(votes, kernel, likelihood, "mcmc")
    chances, draws = sampler.predict_proba(every)[:, 1], sampler.sample_utility(n_draws=4000)
    yield from (np.mean(won != (gap > 0)), sampler.diagnostics_.ess)
    for inference in ("ep", "laplace"):
        if (model := fit(votes, kernel, likelihood, inference)) is None:
            yield from [np.nan] * 3
            continue
        difference = np.abs(model.predict_proba(every)[:, 1] - chances)
        mean, std = model.predict_utility(return_std=True)
        yield from (difference.mean(), difference.max(), np.mean(np.abs(draws - mean) < 1.96 * std))


def summary(likelihood: str, amplitude: float) -> list[str]:
    found = np.mean(
        [list(against_sampler(likelihood, amplitude, seed)) for seed in range(2)], axis=0
    )
    formats = [".1%", ".0f", *[".4f", ".3f", ".1%"] * 2]
    cells = ["" if np.isnan(x) else format(x, form) for x, form in zip(found, formats, strict=True)]
    return [likelihood, str(amplitude), *cells]


if __name__ == "__main__":
    warnings.simplefilter("ignore", PreferenceWarning)  # the table gives the effective sample size
    header = ["Likelihood", "Quadrature", "Sampler", "EP", "Laplace"]
    print_table(header, map(against_quadrature, LINKS))
    measures = [
        f"{name} {what}" for name in ("EP", "Laplace") for what in ("mean", "worst", "cover")
    ]
    cases = [
        *(("probit", size) for size in (1, 3, 10, 30)),
        ("logistic", 3),
        ("step", 1),
        ("robust", 1),
    ]
    header = ["Likelihood", "Amplitude", "Upsets", "Effective draws", *measures]
    print_table(header, (summary(*case) for case in cases))
