"""The hierarchical logit: run its chains, and keep their draws."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from preflearn.choice_model import check_part_worths, shown_to_judges
from preflearn.data.attributes import AttributeCoding
from preflearn.data.options import Options
from preflearn.data.rows import Coded
from preflearn.errors import PreferenceDataError
from preflearn.inference.methods.chains import run_chains
from preflearn.inference.methods.diagnostics import Diagnostics
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.observations.stages import ChoiceLikelihood
from preflearn.inference.observations.votes import EFFECT_PRECISION
from preflearn.inference.posteriors.tastes import N_NEWCOMERS, Tastes, n_stored
from preflearn.items.choices.hierarchy import HierarchySampler
from preflearn.support.arrays import Floats, Names
from preflearn.support.memory import check_memory
from preflearn.support.progress import Progress
from preflearn.support.stored import stored
from preflearn.support.text import listed

#: The intervals are quantiles of the kept draws, so they are never fewer than this for size.
_LEAST_STORED = 250


@stored("individual-choices")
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

    @property
    def doubt(self) -> str | None:
        return self.diagnostics.doubt

    def effects(self, readout: Floats, level: float) -> tuple[Floats, Floats, Floats, Floats]:
        return self.tastes.effects(readout, level)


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
    n_draws: int,
    n_chains: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    progress: Progress,
) -> IndividualFit:
    """Start from the `pooled` mode."""
    judge = options.judge
    assert judge is not None
    choices, size = JudgedChoices(observed, judge.values, len(judge.names)), observed.size
    basis, width = choices.basis, (choices.n_judges + 4 * len(pooled)) * len(pooled)
    n_kept = n_stored(n_draws, width, least=_LEAST_STORED)
    check_memory(width * (8 * n_kept + 200 * n_chains), "The sampler", "Use fewer judges.")
    block = np.unique(np.append(np.full(size - 1, -1), coding.source), return_inverse=True)[1]
    precision = np.full(len(block), 0.0 if scale is None else EFFECT_PRECISION)
    scale = EFFECT_PRECISION**-0.5 if isinstance(scale, str) else scale
    precision[: size - 1] = scale**-2 if scale else 0
    run = run_chains(
        HierarchySampler(choices, block, precision, basis @ pooled),
        n_draws=n_draws,
        n_chains=n_chains,
        n_recorded=n_kept,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
    )
    own = np.array([(draw.tastes @ basis).astype(np.float16) for draw in run.draws])
    mean = np.array([draw.mean for draw in run.draws]) @ basis
    roots = np.array([draw.root.T for draw in run.draws]) @ basis
    moves = rng.standard_normal((n_kept, -(-N_NEWCOMERS // (2 * n_kept)), len(basis))) @ roots
    newcomers = (mean[:, None] + np.hstack([moves, -moves])).reshape(-1, len(pooled))
    roots[..., size:] = roots[..., size:] @ coding.readout.T
    return IndividualFit(
        judge.names,
        Tastes(own, mean, newcomers.astype(np.float32)),
        np.linalg.norm(roots, axis=1),
        np.tensordot(roots, roots, ((0, 1), (0, 1))) / n_kept,
        shown_to_judges(options, size),
        scale,
        float(choices.slopes(own.mean(axis=0, dtype=np.float64) @ basis.T)[0].sum()),
        run.diagnostics,
    )
