"""The study file: one SQLite database, its schema, and its faults in plain words."""

import errno
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from preflearn.errors import PreferenceDataError

#: "PREF", in the header field that SQLite keeps for telling one program's files from another's.
APPLICATION_ID = 0x50524546
#: How long to wait, in seconds, for another program to let go of the file.
BUSY_TIMEOUT = 5.0

#: Step k takes a file from version k to k + 1, and a new file takes every step. A released step
#: never changes: a change of format is one more step.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        # `key` has no type, so that an integer stays one and "007" stays text.
        """CREATE TABLE items (
            id INTEGER PRIMARY KEY,
            key NOT NULL UNIQUE,
            name TEXT,
            text TEXT,
            features TEXT,
            retired_at TEXT
        )""",
        """CREATE TABLE images (
            item INTEGER PRIMARY KEY REFERENCES items,
            media_type TEXT NOT NULL,
            data BLOB NOT NULL
        )""",
        """CREATE TABLE judges (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            browser TEXT UNIQUE
        )""",
        """CREATE TABLE questions (
            id INTEGER PRIMARY KEY,
            judge INTEGER NOT NULL REFERENCES judges,
            left_item INTEGER NOT NULL REFERENCES items,
            right_item INTEGER NOT NULL REFERENCES items,
            asked_at TEXT NOT NULL
        )""",
        "CREATE INDEX questions_by_judge ON questions (judge)",
        "CREATE INDEX questions_by_left ON questions (left_item)",
        "CREATE INDEX questions_by_right ON questions (right_item)",
        """CREATE TABLE answers (
            id INTEGER PRIMARY KEY,
            question INTEGER NOT NULL REFERENCES questions,
            answer TEXT NOT NULL CHECK (answer IN ('left', 'right', 'tie', 'skip')),
            answered_at TEXT NOT NULL,
            undone_at TEXT
        )""",
        "CREATE UNIQUE INDEX one_answer_a_question ON answers (question) WHERE undone_at IS NULL",
        """CREATE TABLE imported (
            id INTEGER PRIMARY KEY,
            first_item INTEGER NOT NULL REFERENCES items,
            second_item INTEGER NOT NULL REFERENCES items,
            outcome REAL NOT NULL CHECK (outcome BETWEEN 0 AND 1),
            weight REAL NOT NULL CHECK (weight >= 0),
            ordered INTEGER NOT NULL,
            judge TEXT,
            "group" TEXT,
            ranking INTEGER
        )""",
    ),
)


class StudyFileError(PreferenceDataError):
    """The fault lies with the study's file, which the message names, and not with the call."""


class StudyUnavailable(StudyFileError, OSError):
    """The file cannot be used just now. Nothing was changed, and trying again may work."""


class Store:
    """Transactions on a study file, from any thread or process.

    The file keeps SQLite's rollback journal and not a write-ahead log, so it alone holds every
    acknowledged answer, and can be copied or read from a read-only folder.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._uri = f"{self.path.resolve().as_uri()}?mode=rw"
        # Threads queue here, which is fairer and quicker than SQLite's sleeping and polling.
        self._lock = threading.Lock()

    @contextmanager
    def creating(self) -> Iterator[sqlite3.Connection]:
        """Make the file, which stays only if the block fills it without an error."""
        try:
            self.path.touch(exist_ok=False)
        except FileExistsError:
            raise PreferenceDataError(
                f"{self.path} exists already, and is left as it is. Choose another name."
            ) from None
        try:
            with self._transaction("IMMEDIATE", new=True) as db:
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                _migrate(db, 0)
                yield db
        except BaseException:
            self.path.unlink(missing_ok=True)
            raise

    def open(self) -> None:
        """Check that the file is a study, and bring an older one up to this version."""
        if not self.path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self.path))
        if not self.path.is_file():
            raise self._no_study()
        with self.reading() as db:
            version = self._version(db)
        if version < len(MIGRATIONS):
            with self.writing() as db:
                _migrate(db, self._version(db))

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """See the file as it stands at one moment."""
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Make changes that are all on the disk when the block ends, or else none is."""
        return self._transaction("IMMEDIATE")

    @contextmanager
    def _transaction(self, kind: str, *, new: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, closing(self._connect()) as db:
                db.execute(f"BEGIN {kind}")
                if not new:
                    self._version(db)
                yield db
                db.execute("COMMIT")
        except sqlite3.Error as error:
            raise self._explained(error) from error
        except UnicodeEncodeError as error:
            raise PreferenceDataError(
                f"The text {error.object[:80]!a} is not valid Unicode, so it cannot be stored."
            ) from None

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._uri, uri=True, timeout=BUSY_TIMEOUT, isolation_level=None)
        try:
            db.execute("PRAGMA trusted_schema = OFF")
            db.execute("PRAGMA foreign_keys = ON")
            # A commit is the journal's removal, and EXTRA makes that survive a power cut too.
            db.execute("PRAGMA synchronous = EXTRA")
        except sqlite3.Error:
            db.close()
            raise
        return db

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or version < 1:
            raise self._no_study()
        if version > len(MIGRATIONS):
            raise StudyFileError(
                f"{self.path} is a study of version {version}, from a newer preflearn. This one "
                f"reads up to version {len(MIGRATIONS)}. Upgrade preflearn to open it."
            )
        return version

    def _no_study(self) -> StudyFileError:
        return StudyFileError(
            f"{self.path} is not a preflearn study. Make one with `preflearn study new`."
        )

    def _explained(self, error: sqlite3.Error) -> StudyFileError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._no_study()
        if code not in _TRANSIENT_FAULTS:
            return StudyFileError(
                f"{self.path} is damaged ({error}), and is left as it is. Go back to a copy, or "
                "try the .recover command of the sqlite3 program."
            )
        cause, mend = _TRANSIENT_FAULTS[code]
        return StudyUnavailable(
            f"{self.path} {cause}. Nothing was changed, and earlier answers are safe. {mend}"
        )


_LOCKED = ("is locked by another program", "Close that program, and try again.")
_TRANSIENT_FAULTS = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_LOCKED: _LOCKED,
    sqlite3.SQLITE_FULL: ("cannot grow, as the disk is full", "Free some space, and try again."),
    sqlite3.SQLITE_IOERR: (
        "could not be written or read: the disk may be full, over its quota or failing",
        "Free some space or move the file, and try again.",
    ),
    sqlite3.SQLITE_READONLY: ("is read-only", "Allow writing to the file and to its folder."),
    sqlite3.SQLITE_CANTOPEN: (
        "cannot be opened",
        "Check that it is still there, and the permissions of the file and its folder.",
    ),
}


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for step in MIGRATIONS[version:]:
        for statement in step:
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
