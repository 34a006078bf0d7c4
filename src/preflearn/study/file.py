"""An open study, as the pages and commands built on `Study` use it. Items are positions here."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from preflearn.errors import PreferenceDataError
from preflearn.study import records
from preflearn.study.contents import Revision
from preflearn.study.fit import Fit
from preflearn.study.pairing import next_question
from preflearn.study.pool import PairPool, Refitter
from preflearn.study.records import Entry
from preflearn.study.settings import Settings
from preflearn.study.store import Store
from preflearn.support.options import check_choice
from preflearn.support.text import quoted


class NotStored(PreferenceDataError):
    """An answer came too late. `notice` says why, in words for the judge."""

    def __init__(self, message: str, notice: str = "") -> None:
        super().__init__(message)
        self.notice = notice


class StudyFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.store = Store(path)
        self.store.open()
        with self.store.reading() as db:
            self.settings = Settings.read(db)
        self.refitter = Refitter(self.store, self.settings)
        self._fitting = threading.Lock()
        self._fit: Fit | None = None

    def ask(self, judge: str) -> Entry | None:
        pool = None
        # A study with an aim of reliability ends for everyone, also in the middle of a question.
        if self.settings.reliability is not None:
            progress = (pool := self.pool()).progress
            if progress is not None and progress.settled:
                return None
        while True:
            with self.store.reading() if pool is None else self.store.writing() as db:
                if self._has_used_quota(db, judge):
                    return None
                if (entry := records.open_question(db, judge)) is not None:
                    return entry
                revision = Revision.read(db)
                if pool is not None and pool.state.revision.has_items_of(revision):
                    return next_question(db, pool, judge, self.settings.seed)
            # A fit can take long, so the file is not held meanwhile.
            pool = self.refitter.pool(revision)

    def find(self, question: int) -> Entry | None:
        with self.store.reading() as db:
            return records.find_question(db, question)

    def tell(self, question: int, answer: str, seconds: float | None = None) -> None:
        """Store the answer to a question that `find` finds."""
        check_choice("answer", answer, self.settings.answers)
        with self.store.writing() as db:
            entry = records.find_question(db, question)
            assert entry is not None
            if entry.answer == answer:
                return
            if entry.answer is not None:
                raise NotStored(
                    f'Question {entry.id} has the answer "{entry.answer}" already, which is kept. '
                    "Undo it first to change it.",
                    "You had answered that question elsewhere. That answer stands.",
                )
            if self._has_used_quota(db, entry.judge):
                raise NotStored(
                    f"{quoted(entry.judge)} has given all the votes that are asked of a judge, so "
                    "this answer was not stored.",
                    "You had given all your answers elsewhere, so that one was not counted.",
                )
            records.add_answer(db, entry.id, answer, seconds)

    def pool(self) -> PairPool:
        with self.store.reading() as db:
            revision = Revision.read(db)
        return self.refitter.pool(revision)

    @contextmanager
    def fitted(self) -> Iterator[Fit]:
        """Give the results as they stand. One thread works on them at a time."""
        with self._fitting:
            with self.store.reading() as db:
                if self._fit is None or self._fit.state.revision != Revision.read(db):
                    self._fit = Fit(db, self.settings)
            yield self._fit

    def _has_used_quota(self, db: Connection, judge: str) -> bool:
        quota = self.settings.per_judge
        return quota is not None and records.count_votes(db, judge) >= quota
