"""Keeps a model in step with a study, so that a question can be chosen at any moment."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from preflearn.active.assess import Assessment, assess_snapshot
from preflearn.active.candidates import Candidates
from preflearn.active.snapshot import Snapshot
from preflearn.data.comparisons import Comparisons
from preflearn.inference.likelihoods.sigmoid import Probit
from preflearn.item_model import count_comparisons
from preflearn.items.bradley_terry.model import BradleyTerry
from preflearn.study.contents import Revision, read_votes
from preflearn.study.settings import Settings
from preflearn.study.store import Store
from preflearn.support.arrays import Floats, Ints

# The hyperparameters are learned anew whenever the votes have grown by this factor.
_GROWTH = 1.2
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 5.0
_LEAST_CANDIDATES = 4000

_log = logging.getLogger("preflearn.study")


def new_model(settings: Settings) -> Any:
    if settings.model == "bt" or not settings.columns:
        return BradleyTerry()
    from preflearn.items.gp.model import PreferenceGP  # A study without features need not load it.

    return PreferenceGP()


@dataclass(frozen=True, eq=False)
class PairPool:
    """The candidate pairs at one revision. Until there is a fit, `snapshot` is `None`."""

    revision: Revision
    candidates: Candidates
    snapshot: Snapshot | None

    @cached_property
    def assessment(self) -> Assessment | None:
        if self.snapshot is None:
            return None
        return assess_snapshot(self.snapshot, self.candidates.goal, self.revision.active)


class Refitter:
    """Gives the current pool. It refits first, unless a thread is doing that `in_background`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._pool: PairPool | None = None
        self._threaded = False
        self._fitting = threading.Lock()
        self._model: Any = None
        self._fitted: Revision | None = None
        self._n_rows_seen = self._n_rows_at_full_fit = 0

    def pool(self, revision: Revision) -> PairPool:
        """Give a pool that knows at least the items of `revision`."""
        if not self._threaded:
            return self._refit()
        pool = self._pool
        if pool is None or not pool.revision.has_items_of(revision):
            revision, votes = self._read()
            belief = _Counts(1 / (1 + count_comparisons(votes)))
            candidates = self._candidates(belief, Probit.probit_variance, revision)
            pool = self._pool = PairPool(revision, candidates, None)
        return pool

    @contextmanager
    def in_background(self) -> Iterator[None]:
        stop = threading.Event()
        self._threaded = True
        threading.Thread(target=self._refit_until, args=(stop,), name="refit", daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self._threaded = False

    def _refit_until(self, stop: threading.Event) -> None:
        pause, last_failure = 0.0, None
        while not stop.wait(pause):
            try:
                self._refit()
                pause, last_failure = _POLL_SECONDS, None
            except Exception as error:  # Judges can go on with the last pool, whatever went wrong.
                if str(error) != last_failure:
                    _log.warning("Could not update the model, and will try again: %s", error)
                pause, last_failure = _RETRY_SECONDS, str(error)

    def _refit(self) -> PairPool:
        with self._fitting:
            with self._store.reading() as db:
                revision = Revision.read(db)
            if (pool := self._pool) and pool.snapshot and pool.revision == revision:
                return pool
            revision, votes = self._read()
            snapshot = Snapshot.of(self._updated_model(revision, votes))
            candidates = self._candidates(snapshot.posterior, snapshot.noise, revision)
            pool = PairPool(revision, candidates, snapshot)
            if self._threaded:
                _ = pool.assessment
            self._pool = pool
            return pool

    def _updated_model(self, revision: Revision, votes: Comparisons) -> Any:
        # Until this update is through, the model matches no revision.
        before, self._fitted = self._fitted, None
        if (
            before is None
            or (before.n_items, before.n_undone) != (revision.n_items, revision.n_undone)
            or len(votes) > _GROWTH * self._n_rows_at_full_fit
        ):
            self._model = new_model(self._settings).fit(votes)
            self._n_rows_at_full_fit = len(votes)
        elif len(votes) > self._n_rows_seen:
            self._model.partial_fit(votes[self._n_rows_seen :])
        self._fitted, self._n_rows_seen = revision, len(votes)
        return self._model

    def _read(self) -> tuple[Revision, Comparisons]:
        with self._store.reading() as db:
            return Revision.read(db), read_votes(db, self._settings.columns)

    def _candidates(self, belief: Any, noise: float, revision: Revision) -> Candidates:
        rng = np.random.default_rng([self._settings.seed, revision.last_answer])
        goal = self._settings.goal
        return Candidates.of(belief, goal, noise, revision.active, rng, _LEAST_CANDIDATES)


@dataclass(frozen=True, eq=False)
class _Counts:
    """A belief in equal, independent items. Under it the least compared ones are asked first."""

    variances: Floats

    @property
    def mean(self) -> Floats:
        return np.zeros(len(self.variances))

    def variance(self) -> Floats:
        return self.variances

    def gap_variance(self, first: Ints, second: Ints) -> Floats:
        return self.variances[first] + self.variances[second]

    def covariance_times(self, vectors: Floats) -> Floats:
        return self.variances[:, None] * vectors
