"""The likelihood of comparisons that are too many to tally in one process.

Each Newton step sums the exact log likelihood and gradient over the parts, so the mode is exact.
The curvature only steers the steps and sets the intervals. Its diagonal is summed too, and the rest
comes from a sample of the pairs.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from preflearn.data.parts import OpenParts, Part
from preflearn.data.rows import Rows
from preflearn.inference.contracts import Curvature, Expansion
from preflearn.inference.likelihoods.davidson import Davidson
from preflearn.inference.observations.design import Design
from preflearn.inference.priors.laplacian import Laplacian, ScorePrecision
from preflearn.items.leaderboard.tallies import Tallies
from preflearn.items.leaderboard.vote_model import VoteModel
from preflearn.support.arrays import Floats, Ints
from preflearn.support.shards import Shards

#: The sample has about this many rows an item, and at least `LEAST_SAMPLE` in all.
ROWS_PER_ITEM, LEAST_SAMPLE = 15, 500_000
#: Newton's method stops at a step that promises less, since each costs a pass over the data.
TOLERANCE = 1e-4
_SECANTS = 6
#: The sample's curvature serves until the items' information has changed by this share.
_DRIFT = 0.02
#: Rounds of reweighting the sample: for a curvature that steers, and for the one that is kept.
_ROUGH_ROUNDS, _FINE_ROUNDS = 4, 20


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows drawn from all parts: as they were (`plain`), and weighted to stand for the rest.

    One item beats another by a chain of sampled votes if it does so by any votes.
    """

    plain: Rows
    tallies: Tallies
    n_comparisons: Floats

    @classmethod
    def of(cls, opened: OpenParts) -> "Sample":
        size, parts = len(opened.table), opened.parts
        counts = sum(parts.gather(_count, size), np.zeros(size))
        rate = max(ROWS_PER_ITEM, LEAST_SAMPLE / size) / np.maximum(counts, 1e-300)
        drawn = [piece for pieces in parts.gather(_draw, rate) for piece in pieces]
        rows = Rows.joined([piece for piece, _ in drawn])
        chance = np.concatenate([chance for _, chance in drawn])
        winner, loser, _ = _wins(rows)
        beats = sparse.csr_array((np.ones(len(winner)), (winner, loser)), shape=(size, size))
        n_sets, label = connected_components(beats, connection="strong")
        if n_sets > 1 + np.count_nonzero(counts == 0):
            known = np.unique(_crossings(rows, label)[0])
            missed = [piece for found in parts.gather(_bridges, label, known) for piece in found]
            rows = Rows.joined([rows, *missed])
            chance = np.pad(chance, (0, len(rows.first) - len(chance)), constant_values=1)
        weighted = Tallies.of(replace(rows, weight=rows.weight / chance), size)
        return cls(rows, weighted.merged(), counts)

    @property
    def note(self) -> str:
        return (
            "The scores use every comparison. Their errors are approximate: they use each item's "
            f"exact information, and a sample of {len(self.plain.first):,} pairs for their links."
        )


class PartsLikelihood:
    """The observations of all parts, for Newton's method."""

    def __init__(self, model: VoteModel, parts: Shards, sample: Tallies) -> None:
        self._model, self._parts, self._sample = model, parts, sample
        self._last: _Pass | None = None
        self._sampled: tuple[Floats, Curvature] | None = None
        self._secants: deque[tuple[Floats, Floats]] = deque(maxlen=_SECANTS)

    def expand(self, latent: Floats) -> Expansion[Curvature]:
        whole = self._pass_at(latent)
        curvature = _Corrected(self._sampled_curvature(whole), tuple(self._secants))
        return Expansion(whole.height, whole.gradient, curvature)

    def stand_in(self, latent: Floats) -> Tallies:
        """Give votes on the sampled pairs that say of each score what all the parts say.

        At `latent`, they have the same gradient and the same diagonal of the curvature. So they
        give the covariance, and later answers can be added to them.
        """
        model, design, whole = self._model, self._sample.design, self._pass_at(latent)
        likelihood, gaps = model.likelihood(latent), model.gaps(self._sample, latent)
        one, zero = np.ones(len(gaps)), np.zeros(len(gaps))
        win, loss = (likelihood.derivatives(gaps, result, one) for result in (one, zero))
        reach = np.maximum(win.slope - loss.slope, 1e-300)
        expected = -loss.slope / reach
        unit = expected * win.precision + (1 - expected) * loss.precision
        weight = self._sample.weight
        weight = weight * _balancing(design, weight * unit, whole.information, _FINE_ROUNDS)
        # Spread the exact gradient over the pairs as a current through their precisions.
        leak = 1e-9 * float(whole.information.mean())
        network = ScorePrecision(Laplacian(design, weight * unit), leak)
        potential = network.solve(whole.gradient[: design.size, None], 1e-10)[:, 0]
        outcome = np.clip(expected + unit * design.times(potential) / reach, 0, 1)
        ties = self._sample.tie_weight
        if isinstance(likelihood, Davidson):
            ties = float(weight @ likelihood.chances(gaps)[1])
        return replace(self._sample, outcome=outcome, weight=weight, tie_weight=ties)

    def _sampled_curvature(self, whole: "_Pass") -> Curvature:
        """Give the sample's curvature, reweighted to this information or to one that is near."""
        if self._sampled is not None:
            information, curvature = self._sampled
            if np.abs(whole.information - information).sum() <= _DRIFT * information.sum():
                return curvature
        precision = self._model.derivatives(self._sample, whole.latent).precision
        factor = _balancing(self._sample.design, precision, whole.information, _ROUGH_ROUNDS)
        votes = replace(self._sample, weight=factor * self._sample.weight)
        curvature = self._model.expand(votes, whole.latent).curvature
        self._sampled = whole.information, curvature
        return curvature

    def _pass_at(self, latent: Floats) -> "_Pass":
        last, size = self._last, self._sample.design.size
        if last is not None and np.array_equal(latent, last.latent):
            return last
        total = sum(self._parts.gather(_slopes, self._model, latent, size), np.zeros(1))
        self._last = found = _Pass(latent, float(total[0]), total[1:-size], total[-size:])
        if last is not None:
            self._secants.append((latent - last.latent, last.gradient - found.gradient))
        return found


@dataclass(frozen=True, eq=False)
class _Pass:
    """Sums over all parts at `latent`. `information` is the scores' part of H's diagonal."""

    latent: Floats
    height: float
    gradient: Floats
    information: Floats


def _balancing(design: Design, precision: Floats, wanted: Floats, rounds: int) -> Floats:
    """Give each pair a factor that brings its items' summed precisions near to those `wanted`."""
    factor = np.ones(len(design))
    for _ in range(rounds):
        ratio = np.sqrt(wanted / np.maximum(design.degrees(factor * precision), 1e-300))
        factor *= np.clip(ratio[design.first] * ratio[design.columns[1]], 0.1, 10)
    return factor


@dataclass(frozen=True, eq=False)
class _Corrected:
    """A sampled curvature, mended by BFGS along the steps taken so far."""

    sampled: Curvature
    secants: tuple[tuple[Floats, Floats], ...]

    @property
    def diagonal(self) -> Floats:
        return self.sampled.diagonal

    def times(self, vectors: Floats) -> Floats:
        return self._times(vectors, self._terms)

    @cached_property
    def _terms(self) -> list[tuple[Floats, float]]:
        terms: list[tuple[Floats, float]] = []
        for step, change in self.secants:
            guess = self._times(step, terms)
            if min(true := float(step @ change), guessed := float(step @ guess)) > 1e-9:
                terms += [(change, 1 / true), (guess, -1 / guessed)]
        return terms

    def _times(self, vectors: Floats, terms: list[tuple[Floats, float]]) -> Floats:
        product = self.sampled.times(vectors)
        for direction, factor in terms:
            product += np.multiply.outer(direction, factor * (direction @ vectors))
        return product


def _count(part: Part, size: int) -> Floats:
    return sum(
        (Tallies.of(rows, size).n_comparisons() for rows in part.chunks(size)), np.zeros(size)
    )


def _slopes(part: Part, model: VoteModel, latent: Floats, size: int) -> Floats:
    """Give the log likelihood, its gradient and the scores' information, end to end."""
    total = np.zeros(1 + len(latent) + size)
    for rows in part.chunks(size):
        votes = Tallies.of(rows, size)
        local = model.expand(votes, latent)
        total[0] += local.log_likelihood
        total[1:-size] += local.gradient
        total[-size:] += votes.design.degrees(local.curvature.laplacian.precision)
    return total


def _draw(part: Part, rate: Floats) -> list[tuple[Rows, Floats]]:
    """Keep a row with a chance that follows its effective resistance, on a well-mixed graph."""
    rng, drawn = np.random.default_rng(part.number), []
    for rows in part.chunks(len(rate)):
        chance = rows.weight * np.minimum(rate[rows.first] + rate[rows.second], 1e100)
        kept = np.flatnonzero(rng.random(len(chance)) < chance)
        drawn.append((rows.take(kept), np.minimum(chance[kept], 1)))
    return drawn


def _bridges(part: Part, label: Ints, known: Ints) -> list[Rows]:
    """Give a row for each way from one strongly connected set to another that the sample lacks."""
    found = []
    for rows in part.chunks(len(label)):
        keys, where = _crossings(rows, label)
        keys, first = np.unique(keys, return_index=True)
        new = ~np.isin(keys, known, assume_unique=True)
        if new.any():
            found.append(rows.take(np.unique(where[first[new]])))
            known = np.union1d(known, keys)
    return found


def _wins(rows: Rows) -> tuple[Ints, Ints, Ints]:
    """Give the winner, the loser and the row of every win. A tie is a win for each side."""
    ahead = np.flatnonzero((rows.outcome > 0) & (rows.weight > 0))
    behind = np.flatnonzero((rows.outcome < 1) & (rows.weight > 0))
    winner = np.concatenate([rows.first[ahead], rows.second[behind]])
    loser = np.concatenate([rows.second[ahead], rows.first[behind]])
    return winner, loser, np.concatenate([ahead, behind])


def _crossings(rows: Rows, label: Ints) -> tuple[Ints, Ints]:
    """Give a key for the two sets, and the row, of every win over an item of another set."""
    winner, loser, row = _wins(rows.take(across := label[rows.first] != label[rows.second]))
    return label[winner].astype(np.int64) * len(label) + label[loser], np.flatnonzero(across)[row]
