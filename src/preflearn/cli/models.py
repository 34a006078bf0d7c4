"""The models by their names on the command line, and their options as flags."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import preflearn
from preflearn.cli.flags import NumberOrWord, flag_of, given
from preflearn.cli.help import Purpose, flags_for
from preflearn.cli.output import show_progress
from preflearn.errors import PreferenceDataError

ITEM_MODELS = {"bt": "BradleyTerry", "gp": "PreferenceGP", "svm": "RankSVM"}
RANK_MODELS = {**ITEM_MODELS, "choice": "ChoiceLogit", "dynamic": "DynamicBradleyTerry"}
VOTE_MODELS = {**RANK_MODELS, "clusters": "JudgeClusters", "aspects": "EliminationByAspects"}
LABEL_MODELS = {
    **dict.fromkeys(("auto", "logistic", "c45", "forest"), "PairwiseRanker"),
    "constraint": "ConstraintRanker",
    "gp": "GPLabelRanker",
}
#: Options of `PairwiseRanker` that only some of its learners use.
_LEARNERS_OF = {"C": ("auto", "logistic"), "n_trees": ("auto", "forest")}


def _choice(flag: str, words: str, help: str) -> Any:
    return click.option(flag, type=click.Choice(words.split()), help=help)


bradley_terry_flags = flags_for(
    Purpose.MODEL,
    click.option(
        "--prior-scale",
        type=NumberOrWord(float, "auto", "none"),
        help="bt, choice: the prior spread of the scores. 'none' is maximum likelihood.",
    ),
    _choice("--ties", "half davidson", "bt, gp, dynamic: count a tie as half a win, or model it."),
    click.option(
        "--order-effect/--no-order-effect",
        default=None,
        help="bt, gp, dynamic: fit an advantage for the item shown first or playing at home.",
    ),
    click.option(
        "--weigh-judges",
        is_flag=True,
        default=None,
        help="bt: learn which judges are sound, random or contrary, and weigh their votes so.",
    ),
)
gp_flags = flags_for(
    Purpose.GP,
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
    click.option(
        "--n-draws", type=int, help="gp with mcmc, --individual: the draws to keep in all."
    ),
    click.option("--n-chains", type=int, help="gp with mcmc, --individual: the number of chains."),
)
svm_flags = flags_for(
    Purpose.GP,
    click.option(
        "--C", "C", type=NumberOrWord(float, "auto"), help="svm: the cost of a misranked pair."
    ),
    click.option("--gamma", type=NumberOrWord(float, "auto"), help="svm: the kernel's width."),
)


def item_model_name(name: str, votes: Any) -> str:
    """Settle `--model auto`: the dynamic model for times, and the Gaussian process for features."""
    if name != "auto":
        return name
    if getattr(votes, "time", None) is not None:
        return "dynamic"
    if votes.features is not None:
        return "gp"
    return "choice" if isinstance(votes, preflearn.Choices) else "bt"


def suits_choices(options: dict[str, Any]) -> bool:
    """Whether the choice model takes every model's flag that was given."""
    return all(_takes(preflearn.ChoiceLogit(), option) for option in given(options))


def make_models(
    names: Sequence[str], offered: Mapping[str, str], options: dict[str, Any], *, seed: int
) -> dict[str, Any]:
    """Build some of the `offered` models. Each gets its own flags, and a stray flag is refused."""
    models = {name: _new(name, offered).set_params(random_state=seed) for name in names}
    for option, value in given(options).items():
        takers = [model for model in models.values() if _takes(model, option)]
        if not takers:
            others = [name for name in offered if _takes(_new(name, offered), option)]
            raise PreferenceDataError(
                f"{flag_of(option, value)} does not apply to the {' or '.join(models)} model. "
                f"Leave it out, or use --model {' or '.join(others)}."
            )
        for model in takers:
            model.set_params(**{option: value})
    return models


def make_model(
    name: str, offered: Mapping[str, str], options: dict[str, Any], *, seed: int, jobs: int
) -> Any:
    """Build one model, which uses `jobs` cores and shows a person its progress."""
    model = make_models([name], offered, options, seed=seed)[name]
    cores = {"n_jobs": jobs} if _takes(model, "n_jobs") else {}
    return model.set_params(verbose=show_progress(), **cores)


def save_model(path: Path, model: Any) -> None:
    """Save a model that is quiet when loaded, whether or not a person watched its fit."""
    preflearn.save(model.set_params(verbose=False), path)


def _new(name: str, offered: Mapping[str, str]) -> Any:
    model = getattr(preflearn, offered[name])()
    return model.set_params(estimator=name) if hasattr(model, "estimator") else model


def _takes(model: Any, option: str) -> bool:
    if hasattr(model, "estimator") and option in _LEARNERS_OF:
        return model.estimator in _LEARNERS_OF[option]
    return option in model.get_params()
