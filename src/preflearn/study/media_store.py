"""Media in a study file. They are kept in chunks, so that any stretch is read without the rest."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, DatabaseError

from preflearn.study.media import MEDIA_TYPES, MediaPart
from preflearn.study.store import Store

_CHUNK = 2**18


@dataclass(frozen=True)
class StoredPart:
    id: int
    digest: str
    number: int
    media_type: str
    size: int


def add_parts(db: Connection, digest: str, parts: Sequence[MediaPart]) -> None:
    """Store a file's parts, unless another program has just done so."""
    for number, part in enumerate(() if read_parts(db, digest) else parts):
        with (
            io.BytesIO(part.data) if isinstance(part.data, bytes) else part.data.open("rb") as data
        ):
            row = (digest, number, part.media_type, size := data.seek(0, io.SEEK_END))
            media = db.execute("INSERT INTO media VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            data.seek(0)
            chunks = ((media, start, data.read(_CHUNK)) for start in range(0, size, _CHUNK))
            db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", chunks)


def read_parts(db: Connection, digest: str) -> list[StoredPart]:
    rows = db.execute("SELECT * FROM media WHERE digest = ? ORDER BY part", (digest,))
    return [part for row in rows if (part := StoredPart(*row)).media_type in MEDIA_TYPES]


def stream(store: Store, part: StoredPart, start: int, stop: int) -> Iterator[bytes]:
    """Give a stretch of bytes in pieces. The file is not held between them."""
    query = "SELECT rowid, start FROM chunks WHERE media = ? AND start <= ? ORDER BY start DESC"
    while start < stop:
        with store.reading() as db:
            row, offset = db.execute(f"{query} LIMIT 1", (part.id, start)).fetchone() or (0, 0)
            with db.blobopen("chunks", "data", row, readonly=True) as chunk:
                chunk.seek(min(start - offset, len(chunk)))
                piece = chunk.read(min(stop - start, _CHUNK))
            if not piece:
                raise DatabaseError("a piece of a media file is missing")
        start += len(piece)
        yield piece
