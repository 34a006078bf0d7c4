"""`JudgeClusters` on `Choices`: the same prior and moves, under the logit of whole questions.

A taste of p dimensions is held as the utilities of p + 1 stand-in items, since the sampler's
likelihood must not feel their common level. Every judge has a cell for each of them.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from preflearn.data.attributes import AttributeCoding, contrasts
from preflearn.inference.observations.judged import JudgedChoices
from preflearn.inference.posteriors.tastes import N_NEWCOMERS
from preflearn.structure.clusters.answers import Answers
from preflearn.structure.clusters.draws import ClusterDraws
from preflearn.structure.clusters.placement import reported_shares
from preflearn.structure.clusters.sampler import ClusterSampler, ClusterState
from preflearn.structure.clusters.taste_moves import reseat_among
from preflearn.support.arrays import Floats, Ints
from preflearn.support.stored import stored

#: expit(g) lies within 0.01 of Phi(g / 1.702), and the pairs' probit is Phi(g / sqrt 2).
_TO_PROBIT = math.sqrt(2) / 1.702


@dataclass(frozen=True)
class ChoiceSampler(ClusterSampler):
    """Of `answers`, only the cells and the total weight are read."""

    choices: JudgedChoices = field(kw_only=True)

    @classmethod
    def of(cls, choices: JudgedChoices, n_factors: int) -> Self:
        size, n_judges, weight = (
            len(choices.basis) + 1,
            choices.n_judges,
            choices.observed.stages.weight,
        )
        judge, item = np.divmod(np.arange(n_judges * size, dtype=np.uint32), size)
        none, start = judge[:0], np.zeros(n_judges + 1, np.uint32)
        answers = Answers(none, none, weight[weight > 0], start, judge, item)
        return cls(answers, size, n_factors, choices=choices)

    @property
    def cost(self) -> float:
        return super().cost + 35 * self.choices.cost

    @cached_property
    def _to_taste(self) -> Floats:
        return contrasts(self.n_items)

    def worth_factors(self, factors: Floats) -> Floats:
        """Turn the stand-ins' `(D, p + 1, M)` factors into those of the scores and coefficients."""
        return np.asarray((self._to_taste @ self.choices.basis).T @ factors, np.float32)

    def relocate_judges(self, state: ClusterState, rng: np.random.Generator) -> None:
        """Let each judge who has company carry their offset to another cluster."""
        own = state.offsets @ state.factors.T
        fits = [self._taste_slopes(own + shared)[0] for shared in state.centres @ state.factors.T]
        noisy = np.column_stack(fits) + rng.gumbel(size=(self.n_judges, len(fits)))
        reseat_among(noisy, state.cluster, np.bincount(state.cluster))

    def _taste_slopes(self, utility: Floats) -> tuple[Floats, Floats]:
        return self.choices.slopes(utility.reshape(self.n_judges, -1) @ self._to_taste)

    def _log_likelihood(self, utility: Floats) -> float:
        return float(self._taste_slopes(utility)[0].sum())

    def _slopes(self, utility: Floats) -> tuple[Floats, Floats]:
        fit, gradient = self._taste_slopes(utility)
        return fit, (gradient @ self._to_taste.T).ravel()

    def _curvatures(self, utility: Floats | None) -> tuple[Floats, Floats]:
        cells = np.zeros(len(self.answers.cell_item)) if utility is None else utility
        average, multiple = self.choices.curvature(
            cells.reshape(self.n_judges, -1) @ self._to_taste
        )
        by_item = np.einsum("ip,ip->i", self._to_taste @ average, self._to_taste) + 1e-3
        return multiple * by_item.sum() / 2, self.n_judges * by_item


@stored("choice-factors")
@dataclass(frozen=True, eq=False)
class ChoiceFactors:
    """`factors` `(D, q, M)` turn a taste into the scores and the coefficients."""

    coding: AttributeCoding
    factors: Floats

    def worths(self, tastes: Floats) -> Floats:
        """Give `(D, ..., q)` part-worths for `(D, ..., M)` tastes."""
        flat = tastes.reshape(len(tastes), -1, tastes.shape[-1]) @ self.factors.mT
        return flat.reshape(*tastes.shape[:-1], -1)

    def of_judge(self, draws: ClusterDraws, judge: int) -> Floats:
        """Give `(s, q)` draws for a judge, or for -1, anyone from the population."""
        tastes = _newcomers(draws)[0] if judge < 0 else draws.tastes(np.array([judge]))
        return self.worths(tastes).reshape(-1, self.factors.shape[1])

    def place(self, draws: ClusterDraws, cluster: Ints, choices: JudgedChoices) -> Floats:
        """As `place_judges`, by weighing people drawn from the population by their likelihood."""
        tastes, drawn = _newcomers(draws)
        every = np.arange(len(draws))
        passed = reported_shares(draws, every, cluster)[every[:, None], drawn].reshape(
            drawn.size, -1
        )
        people = self.worths(tastes).reshape(drawn.size, -1) @ choices.basis.T
        fits = [choices.slopes(np.tile(taste, (choices.n_judges, 1)))[0] for taste in people]
        return np.asarray(softmax(fits, axis=0).T @ passed)


def on_probit_scale(draws: ClusterDraws) -> ClusterDraws:
    """Rescale the tastes, so that the pairs' closed forms approximate the logit."""
    return replace(
        draws,
        centres=_TO_PROBIT * draws.centres,
        offsets=_TO_PROBIT * draws.offsets,
        within=_TO_PROBIT**2 * draws.within,
        between=_TO_PROBIT**2 * draws.between,
    )


def _newcomers(draws: ClusterDraws) -> tuple[Floats, Ints]:
    """Give `(D, s, M)` tastes from the population, the same at each call, and their clusters."""
    rng, (share, means, variance) = np.random.default_rng(0), draws.new_judge()
    uniform = rng.random((len(draws), math.ceil(N_NEWCOMERS / len(draws)), 1))
    cluster = (uniform > share.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    at = np.arange(len(draws))[:, None], cluster
    return rng.normal(means[at], np.sqrt(variance[at])[..., None]), cluster
