"""A study: items, and judges' answers to chosen questions, kept in one file."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

import numpy as np

from preflearn.active.assess import assess_snapshot
from preflearn.active.snapshot import Snapshot
from preflearn.data.comparisons import Comparisons, table_of
from preflearn.data.names import locate
from preflearn.data.ranking import Ranking
from preflearn.errors import PreferenceDataError, warn
from preflearn.item_model import fitted_table
from preflearn.study import contents, records
from preflearn.study.contents import Revision
from preflearn.study.materials import gather, read_earlier_votes
from preflearn.study.pairing import next_question
from preflearn.study.pool import Refitter, new_model
from preflearn.study.settings import Settings
from preflearn.study.status import Status, tally
from preflearn.study.store import Store
from preflearn.support.options import RandomState, as_generator, check_choice
from preflearn.support.text import listed, quoted


@dataclass(frozen=True)
class Question:
    """Two items for a judge to choose between. `id` is the question's number in its study."""

    id: int
    judge: str
    left: str | int
    right: str | int


class AlreadyAnswered(PreferenceDataError):
    """A question that has one answer was given another."""


class Study:
    """Open a study, which asks judges the most telling questions and keeps their answers.

    All of it is in one SQLite file, images too. Every call reads that file, and every change is on
    the disk when the call returns, so there is nothing to save or close. Threads and processes
    may share a study. `Study.create` makes a new one.

    Parameters
    ----------
    path : path
        The study's file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "drinks.study"
    >>> study = Study.create(path, ["tea", "coffee", "cocoa"])
    >>> question = study.ask("ann")
    >>> study.tell(question, "left")
    >>> len(Study(path).comparisons())
    1
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._file = StudyFile(path)

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        items: Any = None,
        *,
        features: Any = None,
        votes: Any = None,
        prompt: str = "Which do you prefer?",
        goal: str = "ranking",
        model: str = "auto",
        per_judge: int | None = None,
        allow_ties: bool = True,
        show_names: bool = True,
        random_state: RandomState = None,
    ) -> Self:
        """Make a study in a new file. An existing file is never replaced.

        Parameters
        ----------
        path : path
        items : list of names, data frame or path
            A path is that of a table, a `.txt` file with a name on each line, or a folder of
            images. In a table, the columns `text` and `image` (a path from the table's folder)
            are shown to judges, and the others are features. The default is the items of `votes`.
        features : array or data frame, optional
            A row for each item, if `items` brings no features.
        votes : Comparisons, data frame or path, optional
            Earlier votes to start from.
        prompt : str
            The question that judges see.
        goal : "ranking" or "best"
            What the questions are chosen for, as in `suggest`.
        model : "auto", "bt" or "gp"
            `"auto"` is `PreferenceGP` if there are features, and otherwise `BradleyTerry`.
        per_judge : int, optional
            How many votes to take from each judge. Skips do not count.
        allow_ties : bool
        show_names : bool
            If false, judges see only an item's text and image, so that a name cannot sway them.
        random_state : int, optional
            Breaks ties between questions and between sides.
        """
        if isinstance(items, Comparisons) and votes is None:
            items, votes = None, items
        materials = None if items is None else gather(items, features)
        if votes is not None and not isinstance(votes, Comparisons):
            votes = read_earlier_votes(votes, materials)
        if materials is None:
            if votes is None:
                raise PreferenceDataError("A study needs items, or earlier votes that name them.")
            materials = gather(table_of(votes), features)
        table = materials.table
        if len(table) < 2:
            raise PreferenceDataError(f"A study needs at least two items, but has {len(table)}.")
        if not show_names:
            materials.check_shown_without_names(np.arange(len(table)))
        settings = Settings(
            prompt=prompt,
            goal=goal,
            model=model,
            per_judge=per_judge,
            allow_ties=bool(allow_ties),
            show_names=bool(show_names),
            seed=int(as_generator(random_state, default=0).integers(2**31)),
            columns=materials.columns,
        )
        with Store(path).creating() as db:
            settings.write(db)
            contents.add_items(db, materials, np.arange(len(table)))
            if votes is not None:
                contents.import_votes(db, votes, table)
        return cls(path)

    def ask(self, judge: str | int) -> Question | None:
        """Give the question for `judge`, which stays the same until it is answered.

        It is `None` once the judge has given `per_judge` votes, or has skipped every pair.
        """
        name, pool = judge_name(judge), None
        while True:
            with self._file.store.reading() if pool is None else self._file.store.writing() as db:
                quota = self._file.settings.per_judge
                if quota is not None and records.count_votes(db, name) >= quota:
                    return None
                if (entry := records.open_question(db, name)) is not None:
                    return _question(db, entry)
                revision = Revision.read(db)
                if pool is not None and pool.revision.has_items_of(revision):
                    entry = next_question(db, pool, name, self._file.settings.seed)
                    return None if entry is None else _question(db, entry)
            # A fit can take long, so the file is not held meanwhile.
            pool = self._file.refitter.pool(revision)

    def tell(self, question: Question | int, answer: str) -> None:
        """Store the answer to a question, or to its `id`: "left", "right", "tie" or "skip".

        The same answer again changes nothing. A different one is refused until `undo`.
        """
        check_choice("answer", answer, self._file.settings.answers)
        number = question.id if isinstance(question, Question) else question
        with self._file.store.writing() as db:
            entry = records.find_question(db, int(number)) if isinstance(number, Integral) else None
            if entry is None or question not in (entry.id, _question(db, entry)):
                raise PreferenceDataError(
                    f"This study never asked {quoted(question)}. Give a question from its ask()."
                )
            if entry.answer is None:
                records.add_answer(db, entry.id, answer)
            elif entry.answer != answer:
                raise AlreadyAnswered(
                    f'Question {entry.id} has the answer "{entry.answer}" already, which is kept. '
                    "Undo it first to change it."
                )

    def undo(self, judge: str | int) -> Question | None:
        """Take back the judge's last answer, and give its question, which is then asked again.

        It is `None` if the judge has no answer left. Other judges' answers are never touched.
        """
        with self._file.store.writing() as db:
            entry = records.last_answered(db, judge_name(judge))
            if entry is None:
                return None
            records.undo_answer(db, entry.id)
            return _question(db, entry)

    def add_items(self, items: Any, *, features: Any = None) -> None:
        """Add items, given as for `create`. A retired item's name brings that item back."""
        materials = gather(items, features)
        with self._file.store.writing() as db:
            table, retired = contents.read_table(db), Revision.read(db).retired
            position = locate(materials.table.items, table.items)
            back = position[position >= 0].tolist()
            if present := [item for item in back if item not in retired]:
                raise PreferenceDataError(
                    f"The study has {listed(table.items[present])} already, so nothing was added. "
                    "Give only the new items."
                )
            contents.set_retired(db, back, False)
            if (new := np.flatnonzero(position < 0)).size:
                if not self._file.settings.show_names:
                    materials.check_shown_without_names(new)
                contents.add_items(db, materials.with_columns(self._file.settings.columns), new)
        if back:
            warn(f"Brought back {listed(table.items[back])}, as before being retired.")

    def retire(self, items: str | int | Iterable[str | int]) -> None:
        """Ask no more about one item, or about several. Their votes are kept, and still count."""
        names = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        with self._file.store.writing() as db:
            table = contents.read_table(db)
            contents.set_retired(db, [table.index_of(name) for name in names], True)
            if len(Revision.read(db).active) < 2:
                raise PreferenceDataError(
                    "A study needs two items to ask about, so none was retired. Add others first."
                )

    def comparisons(self) -> Comparisons:
        """Give the imported votes and then the answers, with the left item first. Skips are out."""
        with self._file.store.reading() as db:
            return contents.read_votes(db, self._file.settings.columns)

    def ranking(self, *, level: float = 0.95, reference: str | int | None = None) -> Ranking:
        """Rank all the items, retired ones too, by the study's model fitted to every vote."""
        return self._file.fit().ranking(level=level, reference=reference)

    def status(self) -> Status:
        """Give the counts of items, votes and judges, and how settled the result is."""
        return self._file.fit().status

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path.resolve(),)


def file_of(study: Study) -> "StudyFile":
    return study._file


class StudyFile:
    """An open study's store, settings and models, for the pages and commands built on `Study`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.store = Store(path)
        self.store.open()
        with self.store.reading() as db:
            self.settings = Settings.read(db)
        self.refitter = Refitter(self.store, self.settings)
        self._fitting = threading.Lock()
        self._fit: Fit | None = None

    def fit(self) -> "Fit":
        """Fit afresh, so that a result depends on the votes and not on when they came."""
        with self._fitting:
            with self.store.reading() as db:
                revision = Revision.read(db)
                if self._fit is not None and self._fit.revision == revision:
                    return self._fit
                votes = contents.read_votes(db, self.settings.columns)
                judges = tally(records.answered(db))
            model = new_model(self.settings).fit(votes)
            assessment = assess_snapshot(Snapshot.of(model), self.settings.goal, revision.active)
            status = Status(
                goal=self.settings.goal,
                n_items=len(revision.active),
                n_retired=len(revision.retired),
                n_votes=len(votes),
                n_imported=len(votes) - sum(judge.n_votes for judge in judges),
                n_skips=sum(judge.skip for judge in judges),
                judges=judges,
                settled=assessment.settled,
                confidence=assessment.confidence,
                sentence=assessment.sentence,
            )
            self._fit = Fit(revision, model, status)
            return self._fit


@dataclass(frozen=True, eq=False)
class Fit:
    revision: Revision
    model: Any
    status: Status

    def ranking(self, **options: Any) -> Ranking:
        ranking: Ranking = self.model.ranking(**options)
        if not self.revision.retired:
            return ranking
        retired = listed(fitted_table(self.model).shown_names[list(self.revision.retired)])
        return replace(ranking, notes=(*ranking.notes, f"Retired, but still ranked: {retired}."))


def _question(db: Connection, entry: records.Entry) -> Question:
    left, right = (contents.read_card(db, item).key for item in entry.pair)
    return Question(entry.id, entry.judge, left, right)


def judge_name(judge: object) -> str:
    """The name under which the file keeps a judge."""
    if not isinstance(judge, str | Integral) or not str(judge).strip():
        raise PreferenceDataError(f"A judge is a name or an integer, not {judge!r}.")
    return str(judge).strip()
