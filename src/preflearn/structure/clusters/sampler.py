"""The Markov chain of `JudgeClusters`.

Judge u's utility for item i is `factors[i] . (centres[cluster[u]] + offsets[u])`. Each unknown is
moved twice in a sweep: once with the offsets held still, which mixes well when a judge's answers
say little, and once with the utilities held still, which mixes well when they say much.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from preflearn.inference.methods.hamiltonian import accept, accept_one, leapfrog
from preflearn.structure.clusters.answers import Answers, probit_terms
from preflearn.structure.clusters.partition_moves import regroup, seat_table, split_or_merge
from preflearn.structure.clusters.taste_moves import (
    add_forces,
    add_slopes,
    cell_products,
    log_likelihood,
    relocate,
)
from preflearn.support.arrays import Floats, Ints

MOST_CLUSTERS = 100

_FIRST_CLUSTERS = 10
#: For this share of the warm-up the spread stays small. Groups then form before a wide spread can
#: explain them away: a sampler merges clusters far more readily than it finds them.
_TIGHT_SHARE = 0.2
#: The most leapfrog steps in each Hamiltonian move.
_N_STEPS = {"offsets": 5, "centres": 2, "factors": 3}
#: The rounds of `regroup` beyond the first, where the clusters overlap fully.
_MORE_ROUNDS = 5
_N_WATCHED = 12
_SIZABLE = 0.05


@dataclass(frozen=True)
class ClusterPrior:
    """Shape and scale of the inverse gamma variances; shape and rate of the gamma concentration.

    An offset has the variance `within`, and a centre `within + apart`: so clusters lie at least as
    far from each other as the judges in one, and cannot be mere copies. A factor's is 1 / M.
    """

    within: tuple[float, float] = (1.0, 0.1)
    apart: tuple[float, float] = (1.0, 1.0)
    concentration: tuple[float, float] = (1.0, 2.0)


@dataclass
class ClusterState:
    """One chain's unknowns and, from `judge_curvature` on, the tuning that it learns in warm-up."""

    factors: Floats
    centres: Floats
    offsets: Floats
    cluster: Ints
    within: float
    apart: float
    concentration: float
    judge_curvature: Floats
    item_curvature: Floats
    steps: dict[str, float]
    overlap: float = 1.0

    @property
    def between(self) -> float:
        return self.within + self.apart

    @property
    def tastes(self) -> Floats:
        return self.centres.take(self.cluster, axis=0) + self.offsets


@dataclass(frozen=True)
class ClusterDraw:
    """What is kept of a state."""

    factors: Floats
    centres: Floats
    offsets: Floats
    cluster: Ints
    within: float
    between: float
    concentration: float


@dataclass(frozen=True)
class ClusterSampler:
    """The model and its answers, as `chains.Sampler` asks."""

    answers: Answers
    n_items: int
    n_factors: int
    prior: ClusterPrior = ClusterPrior()
    n_warm_up: int = 150

    @cached_property
    def n_judges(self) -> int:
        return len(self.answers.start) - 1

    @cached_property
    def _has_every_cell(self) -> bool:
        return len(self.answers.cell_item) == self.n_judges * self.n_items

    @property
    def cost(self) -> float:
        rows = len(self.answers.cell_item) + 4 * (self.n_judges + self.n_items)
        return 1.2e-3 + 2.5e-7 * len(self.answers.weight) + 3e-8 * rows * self.n_factors

    def start(self, rng: np.random.Generator) -> ClusterState:
        n_clusters = min(_FIRST_CLUSTERS, self.n_judges)
        factors = rng.normal(0, self.n_factors**-0.5, (self.n_items, self.n_factors))
        judge_curvature, item_curvature = self._curvatures(None)
        steps = dict.fromkeys(_N_STEPS, 0.5)
        steps["scale"] = steps["spread"] = 3 / math.sqrt(10 + self.answers.weight.sum())
        return ClusterState(
            factors=factors - factors.mean(axis=0),
            centres=rng.normal(0, 0.3, (n_clusters, self.n_factors)),
            offsets=np.zeros((self.n_judges, self.n_factors)),
            cluster=rng.permutation(self.n_judges) % n_clusters,
            within=0.1,
            apart=1.0,
            concentration=1.0,
            judge_curvature=judge_curvature,
            item_curvature=item_curvature,
            steps=steps,
        )

    def sweep(self, state: ClusterState, rng: np.random.Generator, warmth: float) -> None:
        accepted = self.move_offsets(state, rng) | self.move_factors(state, rng)
        self.relocate_judges(state, rng)
        accepted |= self.move_centres(state, rng)
        moved = 0.0
        if warmth >= _TIGHT_SHARE:
            accepted |= self.move_scales(state, rng)
            moved = self.move_partition(state, rng)
            self.move_offsets(state, rng)
            self.move_scales(state, rng)
            self.move_partition(state, rng)
            self.move_variances(state, rng)
        if warmth < 1:
            self._tune(state, accepted, warmth)
            state.overlap += 0.03 * (min(10 * moved, 1) - state.overlap)

    def record(self, state: ClusterState) -> ClusterDraw:
        return ClusterDraw(
            state.factors.astype(np.float16),
            state.centres.astype(np.float32),
            state.offsets.astype(np.float16),
            state.cluster.astype(np.int8),
            state.within,
            state.between,
            state.concentration,
        )

    def watch(self, state: ClusterState) -> Floats:
        """The fit, the spread, the partition's shape, and some mean and some single utilities.

        The shape is the number of sizable clusters, and the effective number to the nearest half.
        R-hat works on ranks, so it would otherwise hang on a few judges who come and go.
        """
        tastes = state.tastes
        share = np.bincount(state.cluster) / self.n_judges
        items = state.factors[:: math.ceil(self.n_items / _N_WATCHED)]
        overall = [
            self._log_likelihood(self._utilities(tastes, state.factors)),
            state.within * np.vdot(state.factors, state.factors),
            np.count_nonzero(share >= _SIZABLE),
            round(2 / float(share @ share)),
        ]
        some = tastes[:: math.ceil(self.n_judges / _N_WATCHED)] @ items[0]
        return np.concatenate([overall, items @ tastes.mean(axis=0), some])

    def move_offsets(self, state: ClusterState, rng: np.random.Generator) -> dict[str, float]:
        """A Hamiltonian move of each judge's offset, accepted judge by judge."""
        rest = state.centres.take(state.cluster, axis=0)
        state.offsets, share = self._move_rows(
            "offsets", state, state.offsets, state.within, None, rest, rng
        )
        return {"offsets": share}

    def move_centres(self, state: ClusterState, rng: np.random.Generator) -> dict[str, float]:
        """A Hamiltonian move of each cluster's centre, which takes its judges along."""
        state.centres, share = self._move_rows(
            "centres", state, state.centres, state.between, state.cluster, state.offsets, rng
        )
        return {"centres": share}

    def move_factors(self, state: ClusterState, rng: np.random.Generator) -> dict[str, float]:
        """One Hamiltonian move of all items' factors. Their mean is drawn for it, then dropped."""
        tastes, variance = state.tastes, 1 / self.n_factors
        curvature = state.judge_curvature
        scatter, axes = _principal_axes(tastes, curvature / curvature.sum())
        mean = rng.normal(0, math.sqrt(variance / self.n_items), self.n_factors)
        step = state.steps["factors"] * rng.uniform(0.5, 1.5)
        tastes = tastes.dot(axes)

        def slope_at(factors: Floats) -> tuple[Floats, Floats]:
            fit, pull = self._slopes(self._utilities(tastes, factors))
            return self._item_forces(pull, tastes), fit

        new, by_row, by_judge = _trajectory(
            slope_at,
            state.factors @ axes + mean,
            variance,
            step / np.sqrt(1 / variance + state.item_curvature[:, None] * scatter),
            _N_STEPS["factors"],
            rng,
        )
        if taken := accept_one(by_row.sum() + by_judge.sum(), rng):
            state.factors = (new - new.sum(axis=0) / self.n_items) @ axes.T
        return {"factors": taken}

    def relocate_judges(self, state: ClusterState, rng: np.random.Generator) -> None:
        """Let each judge carry their offset to another cluster, or to a new one."""
        factors, cluster, sizes = state.factors, state.cluster, self._slots(state.cluster)
        spares = math.sqrt(state.between) * rng.standard_normal(state.offsets.shape)
        own = self._utilities(state.offsets, factors)
        with_spare = self._utilities(state.offsets + spares, factors)
        centres = np.zeros((len(sizes), self.n_factors))
        centres[: len(state.centres)] = state.centres
        given, judge = (*self.answers[:4], self.answers.cell_item, own, with_spare), -1
        while True:
            shared = centres[: cluster.max() + 2].dot(factors.T)
            judge = relocate(*given, shared, sizes, cluster, state.concentration, judge + 1, rng)
            if judge == self.n_judges:
                break
            centres[cluster[judge]] = spares[judge]
        state.cluster, state.centres = _renumbered(cluster, sizes), centres.compress(sizes, axis=0)

    def move_scales(self, state: ClusterState, rng: np.random.Generator) -> dict[str, float]:
        """Stretch all tastes, and then the offsets alone, along with their prior variances."""
        own = self._utilities(state.offsets, state.factors)
        shared = self._utilities(state.centres.take(state.cluster, axis=0), state.factors)
        now = self._log_likelihood(shared + own)
        now += self._log_prior(state.within, state.apart, state.centres)
        accepted: dict[str, float] = {}
        for name in ("scale", "spread", "spread"):
            stretch = math.exp(state.steps[name] * rng.standard_normal())
            outer = stretch if name == "scale" else 1.0
            within, apart = state.within * stretch**2, state.apart * outer**2
            centres, new_own = outer * state.centres, stretch * own
            new_shared = stretch * shared if name == "scale" else shared
            new = self._log_likelihood(new_shared + new_own)
            new += self._log_prior(within, apart, centres)
            accepted[name] = accept_one(new + centres.size * math.log(outer) - now, rng)
            if accepted[name]:
                state.within, state.apart, state.centres = within, apart, centres
                state.offsets = stretch * state.offsets
                now, shared, own = new, new_shared, new_own
        return accepted

    def move_partition(self, state: ClusterState, rng: np.random.Generator) -> float:
        """Try a split or a merge, run `regroup`, and give the share of judges that it moved."""
        tastes, cluster, alpha = state.tastes, state.cluster, state.concentration
        seats = seat_table(self.n_judges, self.n_factors, state.within, state.between)
        sizes = self._slots(cluster)
        order, spare = rng.permutation(self.n_judges), int(sizes.argmin())
        if not sizes[spare] or cluster[order[0]] != cluster[order[1]]:
            proposal, uniform = cluster.copy(), rng.random(self.n_judges)
            if accept_one(
                split_or_merge(tastes, proposal, spare, seats, alpha, order, uniform), rng
            ):
                cluster, sizes = proposal, self._slots(proposal)
        centres = np.zeros((len(sizes), self.n_factors))
        before, n_rounds = cluster.copy(), 1 + round(_MORE_ROUNDS * state.overlap)
        state.concentration = regroup(
            tastes,
            state.factors,
            cluster,
            sizes,
            centres,
            seats,
            state.within,
            alpha,
            self.prior.concentration,
            n_rounds,
            rng,
        )
        moved = np.count_nonzero(cluster != before) / self.n_judges
        state.cluster, state.centres = _renumbered(cluster, sizes), centres.compress(sizes, axis=0)
        state.offsets = tastes - centres.take(cluster, axis=0)
        return moved

    def move_variances(self, state: ClusterState, rng: np.random.Generator) -> None:
        """Update each variance, and then trade size between the factors and the tastes."""
        centres, (shape, scale) = state.centres, self.prior.within
        scale += float(np.vdot(state.offsets, state.offsets)) / 2
        within = scale / rng.standard_gamma(shape + state.offsets.size / 2)
        now = _log_normal(centres, state.between)
        if accept_one(_log_normal(centres, within + state.apart) - now, rng):
            state.within = within
        apart = state.apart * math.exp(rng.normal(0, 4 / math.sqrt(centres.size + 2)))
        now = self._log_prior(state.within, state.apart, centres)
        if accept_one(self._log_prior(state.within, apart, centres) - now, rng):
            state.apart = apart

        shape = (self.n_items - 1) * self.n_factors / 2 + self.prior.within[0] + self.prior.apart[0]
        rate = self.n_factors * float(np.vdot(state.factors, state.factors)) / 2
        rate += self.prior.within[1] / state.within + self.prior.apart[1] / state.apart
        size = math.sqrt(rng.standard_gamma(shape) / rate)
        state.factors = size * state.factors
        state.offsets, state.centres = state.offsets / size, centres / size
        state.within, state.apart = state.within / size**2, state.apart / size**2

    def _move_rows(
        self,
        name: str,
        state: ClusterState,
        rows: Floats,
        variance: float,
        cluster: Ints | None,
        rest: Floats,
        rng: np.random.Generator,
    ) -> tuple[Floats, float]:
        """Move a row for each `cluster`, or else each judge, with the tastes' `rest` held still."""
        curvature = state.item_curvature
        # An answer's gap is the difference of two items' factors, hence the 2.
        scatter, axes = _principal_axes(state.factors, 2 / curvature.sum() * curvature)
        factors, rest = state.factors.dot(axes), rest.dot(axes)
        members = None if cluster is None else np.eye(len(rows)).take(cluster, axis=1)

        def pooled(by_judge: Floats) -> Floats:
            return by_judge if members is None else members.dot(by_judge)

        def slope_at(rows: Floats) -> tuple[Floats, Floats]:
            tastes = rest + (rows if cluster is None else rows.take(cluster, axis=0))
            fit, pull = self._slopes(self._utilities(tastes, factors))
            return pooled(self._judge_forces(pull, factors)), fit

        precision = pooled(state.judge_curvature)[:, None] * scatter
        step = state.steps[name] * rng.uniform(0.5, 1.5, (len(rows), 1))
        # A quarter period of the slowest direction decorrelates most. A half only flips the sign.
        quarter = math.pi / 2 * math.sqrt(1 + variance * precision.sum() / precision.size)
        new, by_row, by_judge = _trajectory(
            slope_at,
            rows.dot(axes),
            variance,
            step / np.sqrt(1 / variance + precision),
            min(round(quarter / state.steps[name]), _N_STEPS[name]),
            rng,
        )
        taken = accept(by_row + pooled(by_judge), rng)
        return np.where(taken[:, None], new @ axes.T, rows), np.count_nonzero(taken) / len(taken)

    def _tune(self, state: ClusterState, accepted: dict[str, float], warmth: float) -> None:
        pace = 0.3 * (1 - warmth) + 0.02
        for name, share in accepted.items():
            aim = 0.75 if name in _N_STEPS else 0.45
            state.steps[name] = min(state.steps[name] * math.exp(pace * (share - aim)), 1.0)
        by_judge, by_item = self._curvatures(self._utilities(state.tastes, state.factors))
        state.judge_curvature += 0.1 * (by_judge - state.judge_curvature)
        state.item_curvature += 0.1 * (by_item - state.item_curvature)

    def _log_likelihood(self, utility: Floats) -> float:
        return log_likelihood(*self.answers[:3], utility)

    def _slopes(self, utility: Floats) -> tuple[Floats, Floats]:
        """Give each judge's log likelihood, and its slope in each cell."""
        fit, pull = np.empty(self.n_judges), np.zeros(len(utility))
        add_slopes(*self.answers[:4], utility, fit, pull)
        return fit, pull

    def _curvatures(self, utility: Floats | None) -> tuple[Floats, Floats]:
        """Give the curvature by judge and by item, at the cells' utilities or else at zero."""
        answers, n_cells = self.answers, len(self.answers.cell_item)
        by_answer = answers.weight / math.pi
        if utility is not None:
            each = probit_terms(utility[answers.winner] - utility[answers.loser])[2]
            # Half is the mean of all answers, since one that is certain now may not stay so.
            each += answers.weight @ each / answers.weight.sum() + 1e-3
            by_answer = answers.weight * each / 2
        by_cell = np.bincount(answers.winner, by_answer, n_cells)
        by_cell += np.bincount(answers.loser, by_answer, n_cells)
        by_judge = np.bincount(answers.cell_judge, by_cell / 2, self.n_judges)
        by_item = np.bincount(answers.cell_item, by_cell, self.n_items)
        return by_judge.astype(np.float64), by_item.astype(np.float64)

    def _log_prior(self, within: float, apart: float, centres: Floats) -> float:
        """The log density of the two log variances and of the centres."""
        total = _log_normal(centres, within + apart)
        for variance, (shape, scale) in ((within, self.prior.within), (apart, self.prior.apart)):
            total -= shape * math.log(variance) + scale / variance
        return total

    def _slots(self, cluster: Ints) -> Ints:
        return np.bincount(cluster, minlength=min(self.n_judges, MOST_CLUSTERS))

    def _utilities(self, tastes: Floats, factors: Floats) -> Floats:
        if self._has_every_cell:
            return np.asarray(tastes.dot(factors.T).ravel())
        answers, utility = self.answers, np.empty(len(self.answers.cell_item))
        cell_products(tastes, answers.cell_judge, factors, answers.cell_item, utility)
        return utility

    def _judge_forces(self, pull: Floats, factors: Floats) -> Floats:
        if self._has_every_cell:
            return np.asarray(pull.reshape(-1, self.n_items).dot(factors))
        force = np.zeros((self.n_judges, self.n_factors))
        add_forces(force, self.answers.cell_judge, factors, self.answers.cell_item, pull)
        return force

    def _item_forces(self, pull: Floats, tastes: Floats) -> Floats:
        if self._has_every_cell:
            return np.asarray(pull.reshape(-1, self.n_items).T.dot(tastes))
        force = np.zeros((self.n_items, self.n_factors))
        add_forces(force, self.answers.cell_item, tastes, self.answers.cell_judge, pull)
        return force


def _trajectory(
    slope_at: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    variance: float,
    step: Floats,
    n_steps: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """Give the end point, and the terms of the log acceptance ratio by row and by judge.

    `slope_at` gives the log likelihood's slope, and each judge's share of its value. Each entry has
    a normal prior about zero.
    """

    def with_prior(position: Floats) -> tuple[Floats, Floats]:
        slope, fit = slope_at(position)
        slope -= position / variance
        return slope, fit

    end, momentum = start.copy(), rng.standard_normal(start.shape)
    before = momentum * momentum + start * start / variance
    slope, fit = with_prior(start)
    gain = leapfrog(with_prior, end, momentum, slope, step, n_steps)[1] - fit
    return end, (before - momentum * momentum - end * end / variance).sum(axis=1) / 2, gain


def _principal_axes(rows: Floats, weight: Floats) -> tuple[Floats, Floats]:
    values, axes, _ = lapack.dsyev((rows.T * weight).dot(rows))
    return np.abs(values), axes


def _log_normal(values: Floats, variance: float) -> float:
    return -(values.size * math.log(variance) + float(np.vdot(values, values)) / variance) / 2


def _renumbered(cluster: Ints, sizes: Ints) -> Ints:
    return sizes.nonzero()[0].searchsorted(cluster)
