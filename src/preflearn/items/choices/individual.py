"""The hierarchical logit: run its chains, and keep their draws."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from preflearn.choice_model import check_part_worths, judges_weights, shown_to_judges
from preflearn.data.attributes import AttributeCoding
from preflearn.data.options import Options
from preflearn.data.rows import Coded
from preflearn.data.traits import Traits
from preflearn.errors import PreferenceDataError
from preflearn.inference.contracts import EFFECT_PRECISION
from preflearn.inference.fit import fit
from preflearn.inference.methods.chains import run_chains
from preflearn.inference.methods.diagnostics import Diagnostics
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.inference.posteriors.tastes import N_NEWCOMERS, Tastes, n_stored
from preflearn.inference.terms.scores import IndependentScores
from preflearn.items.choices.answers import answers_of
from preflearn.items.choices.hierarchy import HierarchySampler
from preflearn.items.effects import dependence_notes
from preflearn.results.worths import bootstrap_shares
from preflearn.support.arrays import Floats, Names
from preflearn.support.memory import check_memory
from preflearn.support.progress import Progress
from preflearn.support.text import listed

#: The intervals are quantiles of the kept draws, so they are never fewer than this for size.
_LEAST_STORED = 250
#: Unasked, judges get their own tastes if they are so many, and the median one answered so often.
_LEAST_JUDGES, _LEAST_QUESTIONS = 10, 3
#: The same needs at most so many part-worths, and so many seconds a sweep.
_MOST_PART_WORTHS, _MOST_COST = 60, 0.06


@dataclass(frozen=True, eq=False)
class IndividualFit:
    """The judges' tastes, and how they vary, with the effects in their own units.

    `spread` `(D, q)` has draws of each part-worth's standard deviation, and `covariance` is the
    posterior mean. `shown` counts the questions in which each judge met each item.
    """

    judges: Names
    tastes: Tastes
    spread: Floats
    covariance: Floats
    shown: sparse.csr_array
    scale: float | None
    log_likelihood: float
    diagnostics: Diagnostics


def suits_individuals(observed: ChoiceLikelihood, options: Options) -> bool:
    """Whether enough people answered several questions each, and sampling them is affordable."""
    if options.judge is None:
        return False
    judge = options.judge.used()
    choices = JudgedChoices(observed, judge.values, len(judge.names))
    return bool(
        len(judge.names) >= _LEAST_JUDGES
        and np.median(np.bincount(judge.values, options.weight > 0)) >= _LEAST_QUESTIONS
        and 0 < observed.size + len(observed.effects) - 1 <= _MOST_PART_WORTHS
        and HierarchySampler.cost_of(choices) <= _MOST_COST
    )


def check_individual(observed: ChoiceLikelihood, judge: Coded) -> None:
    if len(judge.names) < 2:
        raise PreferenceDataError(
            f"individual=True needs at least two judges, but every choice is by "
            f"{listed(judge.names)}. Leave it out to fit that judge's part-worths."
        )
    check_part_worths(observed, "individual=True")


def fit_individual(
    observed: ChoiceLikelihood,
    coding: AttributeCoding,
    options: Options,
    pooled: Floats,
    scale: float | str | None,
    *,
    described: Traits | None,
    watch_spreads: bool,
    n_draws: int,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[IndividualFit, Floats]:
    """Start from the `pooled` mode. Also return draws of the slopes on the `described` traits."""
    judge = options.judge
    assert judge is not None
    weight = judges_weights(options.survey_weight, judge)
    traits = np.ones((len(judge.names), 1))
    if described is not None:
        traits = np.hstack([traits, described.columns])
    n_described = traits.shape[1] - 1
    if weight is not None:  # Else those who stand for many would be shrunk to the sample's mean.
        rest = weight - traits @ (weight @ traits) / len(weight)
        if rest.std() > 1e-6 * weight.std():
            traits = np.column_stack([traits, rest / rest.std()])
    choices, size = JudgedChoices(observed, judge.values, len(judge.names)), observed.size
    basis, width = choices.basis, (choices.n_judges + 4 * len(pooled)) * len(pooled)
    n_kept = n_stored(n_draws, width, least=_LEAST_STORED)
    check_memory(width * (8 * n_kept + 200 * n_chains), "The sampler", "Use fewer judges.")
    block = np.unique(np.append(np.full(size - 1, -1), coding.source), return_inverse=True)[1]
    precision = np.full(len(block), 0.0 if scale is None else EFFECT_PRECISION)
    scale = EFFECT_PRECISION**-0.5 if isinstance(scale, str) else scale
    precision[: size - 1] = scale**-2 if scale else 0
    run = run_chains(
        HierarchySampler(choices, traits, block, precision, basis @ pooled, watch_spreads),
        n_draws=n_draws,
        n_chains=n_chains,
        n_recorded=n_kept,
        warm_share=0.25,
        workers="processes",
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
    )
    own = np.array([(draw.tastes @ basis).astype(np.float16) for draw in run.draws])
    by_trait = np.array([draw.mean for draw in run.draws]) @ basis
    roots = np.array([draw.root.T for draw in run.draws]) @ basis
    mean = by_trait[:, 0]
    if weight is not None:
        shares = bootstrap_shares(len(weight), n_kept, weight)
        mean = np.einsum("dj,djq->dq", shares, own.astype(np.float32))
    if traits.shape[1] > 1:  # What follows the traits is one more way in which people differ.
        among = np.atleast_2d(np.cov(traits[:, 1:].T, aweights=weight, ddof=0))
        values, vectors = np.linalg.eigh(among)
        roots = np.hstack([roots, (vectors * np.sqrt(values.clip(0))).T @ by_trait[:, 1:]])
    moves = rng.standard_normal((n_kept, -(-N_NEWCOMERS // (2 * n_kept)), roots.shape[1])) @ roots
    newcomers = (mean[:, None] + np.hstack([moves, -moves])).reshape(-1, len(pooled))
    roots[..., size:] = roots[..., size:] @ coding.readout.T
    fitted = IndividualFit(
        judge.names,
        Tastes(own, mean, newcomers.astype(np.float32), weight),
        np.linalg.norm(roots, axis=1),
        np.tensordot(roots, roots, ((0, 1), (0, 1))) / n_kept,
        shown_to_judges(options, size),
        scale,
        float(choices.slopes(own.mean(axis=0, dtype=np.float64) @ basis.T)[0].sum()),
        run.diagnostics,
    )
    return fitted, by_trait[:, 1 : 1 + n_described]


def with_shared_doubt(
    fitted: IndividualFit,
    options: Options,
    n_items: int,
    coding: AttributeCoding,
    scale: float | str | None,
) -> tuple[IndividualFit, list[str]]:
    """Add to the population's draws what groups and periods that cut across judges leave open.

    That is measured on the pooled model. The notes on it are returned too.
    """
    group, judge = options.group, options.judge
    assert judge is not None
    if group is not None and len(np.unique([group.values, judge.values], axis=1).T) == len(
        group.used().names
    ):
        group = None  # Each lies within one judge, whose own tastes allow for it.
    if group is None and options.time is None:
        return fitted, []
    columns = coding.encode(options, options.item)
    answers = answers_of(replace(options, judge=None, group=group), n_items, columns)
    pooled, tastes = fit(answers, IndependentScores(scale)), fitted.tastes
    draws = pooled.draw(2 * len(tastes.mean))
    moves = (draws - draws.mean(axis=0))[: len(tastes.mean)] * math.sqrt(
        1 - pooled.dependence.share
    )
    tastes = replace(tastes, mean=tastes.mean + moves - moves.mean(axis=0))
    return replace(fitted, tastes=tastes), dependence_notes(pooled, answers, None)
