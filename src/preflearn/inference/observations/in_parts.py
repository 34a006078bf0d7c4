"""The likelihood of comparisons that are too many to tally in one process.

Each Newton step sums the exact log likelihood and gradient over the parts, so the mode is exact.
The curvature only steers the steps and sets the intervals. Its diagonal is summed too, and the rest
comes from a sample of the pairs.
"""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.data.asked import Asked
from preflearn.data.islands import components, win_edges
from preflearn.data.merging import merged
from preflearn.data.parts import OpenParts, Part
from preflearn.data.rows import Rows
from preflearn.inference.contracts import Bordered, Curvature, Expansion
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.sites import JointSites, Sites
from preflearn.inference.observations.votes import VoteModel, Votes
from preflearn.inference.priors.scores import ScoreSystem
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
    """Rows drawn from all parts: as they were (`plain`), and `weighted` to stand for the rest.

    One item beats another by a chain of sampled votes if it does so by any votes. `counts` and
    `places` are those of all the votes.
    """

    plain: Rows
    weighted: Rows
    counts: Floats
    places: Floats

    @classmethod
    def of(cls, opened: OpenParts) -> "Sample":
        size, parts = len(opened.table), opened.parts
        totals = sum(parts.gather(_count, size), np.zeros((3, size)))
        counts, places = totals[0], totals[1:]
        rate = max(ROWS_PER_ITEM, LEAST_SAMPLE / size) / np.maximum(counts, 1e-300)
        drawn = [piece for pieces in parts.gather(_draw, rate) for piece in pieces]
        rows = Rows.joined([piece for piece, _ in drawn])
        chance = np.concatenate([chance for _, chance in drawn])
        winner, loser, _ = win_edges(rows)
        label = components(winner, loser, size, "strong")
        if label.max() > np.count_nonzero(counts == 0):
            known = np.unique(_crossings(rows, label)[0])
            missed = [piece for found in parts.gather(_bridges, label, known) for piece in found]
            rows = Rows.joined([rows, *missed])
            chance = np.pad(chance, (0, len(rows.first) - len(chance)), constant_values=1)
        return cls(rows, replace(rows, weight=rows.weight / chance), counts, places)

    def votes(self, model: VoteModel) -> Votes:
        size = len(self.counts)
        votes = Votes.of(model, replace(self.weighted, judge=None, group=None, ranking=None), size)
        return replace(votes, counts=self.counts, asked=Asked.nothing(size))

    @property
    def note(self) -> str:
        return (
            "The scores use every comparison. Their errors are approximate: they use each item's "
            f"exact information, and a sample of {len(self.plain.first):,} pairs for their links."
        )


@dataclass(frozen=True, eq=False)
class InParts:
    """Votes that lie in `parts`, and their `sample`, as a `model` sees them.

    Further values, of the prior `precision`, add to the items' scores by their `loadings`.
    """

    parts: Shards
    sample: Sample
    model: VoteModel
    loadings: Floats
    precision: Floats

    @classmethod
    def of(cls, parts: Shards, sample: Sample, model: VoteModel) -> Self:
        return cls(parts, sample, model, np.empty((len(sample.counts), 0)), np.empty(0))

    def with_values(self, loadings: Floats, scale: float) -> Self:
        precision = np.append(self.precision, np.full(loadings.shape[1], scale**-2))
        return replace(self, loadings=np.hstack([self.loadings, loadings]), precision=precision)

    @cached_property
    def plain(self) -> Sites:
        """The sampled rows as they were."""
        size = len(self.sample.counts)
        sites = self.model.sites(merged(self.sample.plain, size, *self.model.key), size)
        if not len(self.precision):
            return sites
        return sites.with_columns(sites.a @ self.loadings, self.precision)

    def likelihood(self, weighted: Sites, seen: Ints) -> "PartsLikelihood":
        """`weighted` are the sample's sites among the items `seen`, perhaps tempered."""
        share = float(weighted.weight.sum() / self.sample.weighted.weight.sum())
        model = replace(self.model, link=weighted.likelihood)
        return PartsLikelihood(model, self.parts, weighted, seen, self.loadings, share)


class PartsLikelihood:
    """The observations of all parts, for Newton's method, and the sites of their `sample`.

    The latent values are those of the items `seen`, and the effects follow them. After the model's
    own coefficients stand those of the items' `loadings`. Each vote counts for a `share` of itself.
    """

    def __init__(
        self,
        model: VoteModel,
        parts: Shards,
        sample: Sites,
        seen: Ints,
        loadings: Floats,
        share: float,
    ) -> None:
        self._model, self._parts, self.sample = model, parts, sample
        self._seen, self._loadings, self._share = seen, loadings, share
        self._last: _Pass | None = None
        self._sampled: tuple[Floats, Bordered] | None = None
        self._secants: deque[tuple[Floats, Floats]] = deque(maxlen=_SECANTS)

    def expand(self, latent: Floats) -> Expansion[Bordered]:
        whole = self._pass_at(latent)
        curvature = self._sampled_curvature(whole)
        for step, change in self._secants:  # BFGS mends it along the steps taken so far
            guess = curvature.times(step)
            if min(true := float(step @ change), guessed := float(step @ guess)) > 1e-9:
                curvature = _plus(_plus(curvature, change, 1 / true), guess, -1 / guessed)
        return Expansion(whole.height, whole.gradient, curvature)

    def stand_in(self, scores: Floats, effects: Floats) -> Sites:
        """Give votes on the sampled pairs that say of each score what all the parts say.

        At this point, they have the same gradient and the same diagonal of the curvature. So they
        give the covariance, and later answers can be added to them.
        """
        sites, whole = self.sample.given(effects), self._pass_at(np.concatenate([scores, effects]))
        design, one = sites.design, np.ones(len(sites))
        win, loss = (
            replace(sites, outcome=y * one, weight=one).derivatives(scores) for y in (1, 0)
        )
        reach = np.maximum(win.slope - loss.slope, 1e-300)
        expected = -loss.slope / reach
        unit = expected * win.precision + (1 - expected) * loss.precision
        weight = sites.weight * _balancing(
            design, sites.weight * unit, whole.information, _FINE_ROUNDS
        )
        # Spread the exact gradient over the pairs as a current through their precisions.
        leak = 1e-9 * float(whole.information.mean())
        network = ScoreSystem(leak, SiteCurvature(design, weight * unit))
        potential = network.covariance_times(whole.gradient[: design.size], 1e-10)
        outcome = np.clip(expected + unit * design.times(potential) / reach, 0, 1)
        sites = replace(sites, outcome=outcome, weight=weight)
        if own := sites.own_terms(scores):  # as many ties as expected
            return replace(sites, tied=sites.tied - own.slope)  # type: ignore[operator]
        return sites

    def _sampled_curvature(self, whole: "_Pass") -> Bordered:
        """Give the sample's curvature, reweighted to this information or to one that is near."""
        if self._sampled is not None:
            information, curvature = self._sampled
            if np.abs(whole.information - information).sum() <= _DRIFT * information.sum():
                return curvature
        scores, effects = np.split(whole.latent, [len(self._seen)])
        precision = self.sample.given(effects).derivatives(scores).precision
        factor = _balancing(self.sample.design, precision, whole.information, _ROUGH_ROUNDS)
        curvature = JointSites(self.sample.scaled(factor)).expand(whole.latent).curvature
        self._sampled = whole.information, curvature
        return curvature

    def _pass_at(self, latent: Floats) -> "_Pass":
        last, seen, size = self._last, self._seen, len(self._loadings)
        if last is not None and np.array_equal(latent, last.latent):
            return last
        n_own, n_loaded = len(self._model.effect_units), self._loadings.shape[1]
        scores, own, loaded, of_link = np.split(latent, np.cumsum([len(seen), n_own, n_loaded]))
        whole = self._loadings @ loaded
        whole[seen] += scores
        point = np.concatenate([whole, own, of_link])
        total = sum(self._parts.gather(_slopes, self._model, point, size), np.zeros(1))
        height, by_score, by_own, by_link, information = np.split(
            self._share * total, np.cumsum([1, size, n_own, len(of_link)])
        )
        gradient = np.concatenate([by_score[seen], by_own, by_score @ self._loadings, by_link])
        self._last = found = _Pass(latent, float(height[0]), gradient, information[seen])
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
class _RankOneMore:
    """A curvature plus `factor * direction direction'`, which its diagonal ignores."""

    base: Curvature
    direction: Floats
    factor: float

    @property
    def diagonal(self) -> Floats:
        return self.base.diagonal

    def times(self, vectors: Floats) -> Floats:
        added = np.multiply.outer(self.direction, self.factor * (self.direction @ vectors))
        return np.asarray(self.base.times(vectors) + added)


def _plus(curvature: Bordered, direction: Floats, factor: float) -> Bordered:
    scores, effects = np.split(direction, [len(curvature.border)])
    return Bordered(
        _RankOneMore(curvature.inner, scores, factor),
        curvature.border + factor * np.outer(scores, effects),
        curvature.corner + factor * np.outer(effects, effects),
    )


def _count(part: Part, size: int) -> Floats:
    """Give each item's comparisons, and under them its `places`."""
    totals = (np.vstack([rows.degrees(size), rows.places(size)]) for rows in part.chunks(size))
    return sum(totals, np.zeros((3, size)))


def _slopes(part: Part, model: VoteModel, latent: Floats, size: int) -> Floats:
    """Give the log likelihood, its gradient and the scores' information, end to end."""
    total = np.zeros(1 + len(latent) + size)
    for rows in part.chunks(size):
        local = JointSites(model.sites(rows, size)).expand(latent)
        total[0] += local.log_likelihood
        total[1:-size] += local.gradient
        total[-size:] += local.curvature.inner.diagonal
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


def _crossings(rows: Rows, label: Ints) -> tuple[Ints, Ints]:
    """Give a key for the two sets, and the row, of every win over an item of another set."""
    winner, loser, row = win_edges(rows.take(across := label[rows.first] != label[rows.second]))
    return label[winner].astype(np.int64) * len(label) + label[loser], np.flatnonzero(across)[row]
