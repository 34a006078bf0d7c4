"""Choices as softmax stages, with every pass linear in the number of options.

A question becomes a run of entries, its picks first. A stage picks one entry over all that follow
it in the run. The worst places make a second run, of the options not placed from the top, with the
utilities' signs turned.

With h the chance that an entry is picked over those that follow, and r = 1 - h, every sum over
stages is a first-order recurrence with the factors r. They lie in [0, 1], so no gap is too large.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from preflearn.data.names import number_keys
from preflearn.data.options import Options
from preflearn.data.ranges import join_ranges
from preflearn.data.rows import Rows
from preflearn.inference.contracts import EFFECT_PRECISION, Bordered, Expansion
from preflearn.inference.likelihoods.sigmoid import Logistic
from preflearn.inference.numerics import linalg
from preflearn.inference.observations.columns import dense
from preflearn.inference.observations.contract import RowTerms
from preflearn.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Stages:
    """Runs of entries, shortest first. Run c has the entries `start[c]:start[c + 1]`.

    Each entry has its `option`, its `question`, its `sign`, and the `weight` of the stage that
    picks it, which is 0 if none does.
    """

    start: Ints
    option: Ints
    question: Ints
    sign: Floats
    weight: Floats

    @classmethod
    def of(cls, options: Options) -> Self:
        owner, place = options.owner, options.place
        runs = []
        for side, offered in ((1, np.ones(len(place), dtype=bool)), (-1, place <= 0)):
            picks = np.bincount(owner, side * place > 0) * options.weight
            useful = (picks > 0) & (np.bincount(owner, offered) > 1)
            runs.append(np.flatnonzero(offered & useful[owner]))
        option, sign = np.concatenate(runs), np.repeat([1, -1], [len(each) for each in runs])
        run, turn = 2 * owner[option] + (sign < 0), sign * place[option]
        order = np.lexsort((np.where(turn > 0, turn, len(place) + 1), run, np.bincount(run)[run]))
        option, run = option[order], run[order]
        start = np.append(np.flatnonzero(np.diff(run, prepend=-1)), len(run))
        weight = options.weight[owner[option]] * (turn[order] > 0)
        weight[start[1:] - 1] = 0
        return cls(start, option, owner[option], 1.0 * sign[order], weight)

    def __len__(self) -> int:
        return len(self.option)

    def log_chances(self, utility: Floats) -> tuple[Floats, Floats]:
        """Give log h and log r for each entry, from its unsigned utility."""
        lead = self.sign * utility
        for length, entries in self.by_length:
            runs = lead[entries].reshape(-1, length)
            runs[:, :-1] -= np.logaddexp.accumulate(runs[:, :0:-1], axis=1)[:, ::-1]
            runs[:, -1] = np.inf
        shared = np.log1p(np.exp(-np.abs(lead)))
        return np.minimum(lead, 0) - shared, np.minimum(-lead, 0) - shared

    def pairs(self, *, adjacent: bool = False) -> tuple[Ints, Ints]:
        """Give the better and the worse entry of each pair that the stages imply.

        If `adjacent`, an entry is paired only with the last pick before it. The rest follow.
        """
        picks = np.flatnonzero(self.weight)
        if adjacent:
            later: Ints = np.delete(np.arange(len(self)), self.start[:-1])
            pick = picks[np.searchsorted(picks, later) - 1]
        else:
            end = self.start[np.searchsorted(self.start, picks, side="right")]
            which, later = join_ranges(picks + 1, end - picks - 1)
            pick = picks[which]
        best = self.sign[pick] > 0
        return np.where(best, pick, later), np.where(best, later, pick)

    @cached_property
    def by_length(self) -> list[tuple[int, slice]]:
        lengths, first = np.unique(np.diff(self.start), return_index=True)
        ends = self.start[np.append(first, len(self.start) - 1)]
        return [(int(length), slice(*ends[at : at + 2])) for at, length in enumerate(lengths)]


@dataclass(frozen=True, eq=False)
class StageDesign:
    """The matrix A: a row sets an entry against the softmax mean of the entries that follow it.

    Each entry has its `item` among `size`, and the chances `picked` (h) and `passed` (r). The row
    of a run's last entry means nothing, and always has the weight 0.
    """

    size: int
    item: Ints
    picked: Floats
    passed: Floats

    def __len__(self) -> int:
        return len(self.item)

    def gaps(self, values: Floats) -> Floats:
        """Apply the rows to a vector or a block that has a row for each entry."""
        means = _running(self._band, _scaled(self.picked, values), backward=True)
        means[:-1] = values[:-1] - means[1:]
        return means

    def shared_out(self, values: Floats) -> Floats:
        """The transpose of `gaps`."""
        return values - _scaled(self.picked, _running(self._band, _delayed(values)))

    def by_item(self, values: Floats) -> Floats:
        if values.ndim == 1:
            return np.bincount(self.item, values, self.size).astype(np.float64, copy=False)
        return np.array([self.by_item(column) for column in values.T]).reshape(-1, self.size).T

    def transposed_times(self, values: Floats) -> Floats:
        return self.by_item(self.shared_out(values))

    @cached_property
    def _band(self) -> Floats:
        return _band(self.passed)


@dataclass(frozen=True, eq=False)
class StageCurvature:
    """H = A' W A, for stages of this `weight`. It offers what `ScoreSystem` asks of sites."""

    design: StageDesign
    weight: Floats

    @cached_property
    def precision(self) -> Floats:
        """The diagonal of W."""
        picked, passed = self.design.picked, self.design.passed
        return _running(_band(passed), self.weight.copy()) * picked * passed

    @cached_property
    def by_entry(self) -> Floats:
        """Each entry's part of the diagonal."""
        earlier = _running(_band(self.design.passed**2), _delayed(self.precision))
        return self.precision + self.design.picked**2 * earlier

    @cached_property
    def diagonal(self) -> Floats:
        return self.design.by_item(self.by_entry)

    def times(self, vectors: Floats) -> Floats:
        if vectors.ndim > 1:
            return np.column_stack([self.times(column) for column in vectors.T])
        design = self.design
        return design.transposed_times(self.precision * design.gaps(vectors[design.item]))

    def neighbours(self, vectors: Floats) -> Floats:
        return _scaled(self.diagonal, vectors) - self.times(vectors)

    def dense(self) -> Floats:
        """Add up the pair terms, which have the weights p_i p_j, by their distance in the run."""
        design, links = self.design, np.zeros(self.design.size**2)
        carried = _running(_band(design.passed**2), self.weight.copy()) * design.picked
        row, other = design.item.astype(np.int64) * design.size, np.arange(len(design))
        while len(other):
            carried *= design.passed[other]
            reaching = carried > 0
            row, other, carried = row[reaching], other[reaching] + 1, carried[reaching]
            np.add.at(links, row + design.item[other], carried * design.picked[other])
        square = links.reshape(design.size, -1)
        square += square.T
        return linalg.add_to_diagonal(-square, square.sum(axis=1))


@dataclass(frozen=True, eq=False)
class ChoiceLikelihood:
    """Stages as observations of `size` scores followed by the effects. A row is an entry.

    Its utility is the score of its `item`, plus its row of `columns` times the `coefficients`.
    """

    stages: Stages
    size: int
    item: Ints
    columns: Floats
    coefficients: Floats
    effect_precision: Floats

    @classmethod
    def of(cls, options: Options, n_items: int, columns: Floats) -> Self:
        """Options without names are all one item, whose score is 0."""
        stages, zeros = Stages.of(options), np.zeros(columns.shape[1])
        item = np.zeros(len(options.place), np.intp) if options.item is None else options.item
        item, columns = item[stages.option], np.asfortranarray(columns[stages.option])
        return cls(stages, max(n_items, 1), item, columns, zeros, zeros + EFFECT_PRECISION)

    @property
    def likelihood(self) -> Logistic:
        return Logistic()

    @property
    def effects(self) -> Floats:
        return self.coefficients

    @property
    def weight(self) -> Floats:
        """That of each entry's question."""
        start = self.stages.start
        return np.repeat(self.stages.weight[start[:-1]], np.diff(start))

    @property
    def a(self) -> Any:
        count = len(self.item)
        entries = np.ones(count), self.item, np.arange(count + 1)
        return sparse.csr_array(entries, shape=(count, self.size))

    @property
    def x(self) -> Floats:
        return self.columns

    @property
    def jointly(self) -> Self:
        return self

    def given(self, effects: Floats | None) -> Self:
        return self if effects is None else replace(self, coefficients=effects)

    def scaled(self, share: Floats | float) -> Self:
        return replace(self, stages=replace(self.stages, weight=share * self.stages.weight))

    def with_columns(self, columns: Any, precision: Floats) -> Self:
        return replace(
            self,
            columns=np.hstack([self.columns, dense(columns)]),
            coefficients=np.pad(self.coefficients, (0, len(precision))),
            effect_precision=np.append(self.effect_precision, precision),
        )

    def with_precision(self, effect_precision: Floats) -> Self:
        return replace(self, effect_precision=effect_precision)

    def split(self, stratum: Ints) -> tuple[Self, Ints]:
        cells, item = number_keys(stratum.astype(np.int64) * self.size + self.item)
        return replace(self, size=len(cells), item=item), cells

    def dispersion(self, seen: Floats) -> float:
        return 1.0

    def links(self) -> Rows:
        """Give a few of the items' wins over each other, from which all the others follow."""
        better, worse = self.stages.pairs(adjacent=True)
        one = np.ones(len(better))
        return Rows(self.item[better], self.item[worse], one, one, one == 0)

    def utility(self, latent: Floats) -> Floats:
        return latent[self.item] + self.columns @ latent[self.size :]

    def expand(self, latent: Floats) -> Expansion[Bordered]:
        return self.expand_at(self.utility(latent))

    def expand_at(self, utility: Floats) -> Expansion[Bordered]:
        """Expand about any utilities of the entries, such as each judge's own."""
        log_prob, slope, curvature = self._by_entry(utility)
        design = curvature.design
        gaps = design.gaps(self.columns)
        crossed = _scaled(curvature.precision, gaps)
        border: Floats = np.zeros((1, gaps.shape[1]))  # No choice sees the score of a lone item.
        if self.size > 1:
            border = design.transposed_times(crossed)
        return Expansion(
            float(log_prob.sum()),
            np.concatenate([design.by_item(slope), slope @ self.columns]),
            Bordered(curvature, border, gaps.T @ crossed),
        )

    def by_row(self, seen: Floats, sign: Floats | float = 1.0) -> RowTerms:
        log_prob, slope, curvature = self._by_entry(sign * (seen + self.columns @ self.effects))
        return RowTerms(log_prob, sign * slope, curvature.by_entry, curvature)

    def _by_entry(self, utility: Floats) -> tuple[Floats, Floats, StageCurvature]:
        stages, (log_picked, log_passed) = self.stages, self.stages.log_chances(utility)
        design = StageDesign(self.size, self.item, np.exp(log_picked), np.exp(log_passed))
        slope = stages.sign * design.shared_out(stages.weight * design.passed)
        return stages.weight * log_picked, slope, StageCurvature(design, stages.weight)


def _band(factors: Floats) -> Floats:
    """Give the unit lower bidiagonal matrix of a recurrence, as LAPACK stores bands."""
    return np.column_stack([np.ones(len(factors)), -factors]).T


def _running(band: Floats, terms: Floats, *, backward: bool = False) -> Floats:
    """Give y[j] = x[j] + r[j - 1] y[j - 1], or `backward` x[j] + r[j] y[j + 1], overwriting x."""
    if not terms.size:
        return terms
    solved = lapack.dtbtrs(band, terms, "L", "T" if backward else "N", "U", overwrite_b=1)[0]
    return np.asarray(solved)


def _delayed(values: Floats) -> Floats:
    """Move each row down by one. The last, which is zero, comes first."""
    return np.roll(values, 1, axis=0)


def _scaled(factors: Floats, values: Floats) -> Floats:
    return (factors * values.T).T
