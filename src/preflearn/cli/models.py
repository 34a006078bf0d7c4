"""The item models by their names on the command line, and their options as flags."""

from typing import Any

import click

import preflearn
from preflearn.cli.flags import NumberOrWord, given, together
from preflearn.cli.output import show_progress
from preflearn.errors import PreferenceDataError

ITEM_MODELS = {"bt": "BradleyTerry", "gp": "PreferenceGP", "svm": "RankSVM"}


def _choice(flag: str, words: str, help: str) -> Any:
    return click.option(flag, type=click.Choice(words.split()), help=help)


bradley_terry_flags = together(
    click.option(
        "--prior-scale",
        type=NumberOrWord(float, "auto", "none"),
        help="bt: the prior spread of the scores. 'none' is maximum likelihood.",
    ),
    _choice("--ties", "half davidson", "bt: count a tie as half a win, or model it."),
    click.option(
        "--order-effect/--no-order-effect",
        default=None,
        help="bt: fit an advantage for the item shown first or playing at home.",
    ),
)
gp_flags = together(
    _choice("--likelihood", "probit logistic step robust", "How a gap in score becomes a vote."),
    _choice("--kernel", "auto rbf matern powexp linear", "How features make scores alike."),
    click.option("--ard/--no-ard", default=None, help="gp: learn a length scale for each feature."),
    _choice("--inference", "auto laplace ep mcmc", "gp: how the posterior is found."),
    click.option(
        "--n-inducing",
        type=NumberOrWord(int, "auto", "none"),
        help="gp: the size of the sparse approximation. 'none' is exact.",
    ),
    _choice("--graph", "knn none", "gp: also learn from which items lie close together."),
    click.option("--optimize/--no-optimize", default=None, help="gp: learn the hyperparameters."),
    click.option("--standardize/--no-standardize", default=None, help="gp: scale the features."),
    click.option(
        "--sample-hyperparameters/--no-sample-hyperparameters",
        default=None,
        help="gp with mcmc: sample the kernel's hyperparameters too.",
    ),
    click.option("--n-draws", type=int, help="gp with mcmc: the draws to keep in all."),
    click.option("--n-chains", type=int, help="gp with mcmc: the number of chains."),
)
svm_flags = together(
    click.option(
        "--C", "C", type=NumberOrWord(float, "auto"), help="svm: the cost of a misranked pair."
    ),
    click.option("--gamma", type=NumberOrWord(float, "auto"), help="svm: the kernel's width."),
)


def make_item_model(name: str, options: dict[str, Any], votes: Any, *, seed: int, jobs: int) -> Any:
    """Build the model that `--model` names, refusing a flag that belongs to another."""
    if name == "auto":
        name = "bt" if votes.features is None else "gp"
    model = getattr(preflearn, ITEM_MODELS[name])()
    accepted, chosen = model.get_params(), given(options)
    for option in sorted(chosen.keys() - accepted.keys()):
        takers = [
            f"--model {other}"
            for other, cls in ITEM_MODELS.items()
            if option in getattr(preflearn, cls)().get_params()
        ]
        raise PreferenceDataError(
            f"--{option.replace('_', '-')} does not apply to the {name} model. "
            f"Leave it out, or use {' or '.join(takers)}."
        )
    running = {"random_state": seed, "n_jobs": jobs, "verbose": show_progress()}
    return model.set_params(**chosen, **{k: v for k, v in running.items() if k in accepted})
