"""What a judge is shown, on the page or in the terminal."""

from dataclasses import dataclass
from sqlite3 import Connection

from preflearn.study import records
from preflearn.study.contents import Revision, StoredItem, read_item
from preflearn.study.file import StudyFile
from preflearn.study.media_store import StoredPart, read_parts
from preflearn.study.settings import Settings

_SHORT_TEXT, _FEW_LINES = 140, 3


@dataclass(frozen=True)
class Card:
    """What a judge sees of an item, or of what two items share."""

    name: str | None = None
    prompt: str | None = None
    text: str | None = None
    markdown: bool = False
    media: tuple[StoredPart, ...] = ()

    @property
    def is_long(self) -> bool:
        """Whether it has to be read or played, and is not taken in at a glance."""
        words = "\n".join(filter(None, (self.name, self.prompt, self.text)))
        plays = any(not part.media_type.startswith("image/") for part in self.media)
        lengthy = len(words) > _SHORT_TEXT or words.count("\n") >= _FEW_LINES
        return lengthy or plays or self.markdown or len(self.media) > 1


@dataclass(frozen=True)
class Screen:
    """A judge's question, if there is one, and how far the judge and the study have come.

    `shared` stands above the two `cards`. `last` is the question that an undo would bring back.
    `progress`, from 0 to 1, is toward the judge's quota, or without one toward a settled result.
    """

    question: int | None
    shared: Card | None
    cards: tuple[Card, ...]
    n_votes: int
    last: int | None
    progress: float
    settled: bool


def screen_of(file: StudyFile, judge: str) -> Screen:
    entry, settings = file.ask(judge), file.settings
    with file.store.reading() as db:
        items = [] if entry is None else [read_item(db, item) for item in entry.pair]
        shared = _shared(db, *items) if items else None
        cards = tuple(_card(db, item, shared, settings) for item in items)
        n_votes, last = records.count_votes(db, judge), records.last_answered(db, judge)
    if settings.per_judge is not None:
        share, settled = min(n_votes / settings.per_judge, 1.0), False
    else:
        progress = file.pool().progress
        share, settled = (0.0, False) if progress is None else (progress.share, progress.settled)
    question = None if entry is None else entry.id
    return Screen(
        question, shared, cards, n_votes, None if last is None else last.id, share, settled
    )


def undo(file: StudyFile, judge: str, question: int | None) -> str | None:
    """Take back the answer to `question`, the last that the judge saw. Say what is unexpected."""
    with file.store.writing() as db:
        entry = None if question is None else records.find_question(db, question)
        if entry is None or entry.judge != judge:
            return "Nothing to undo."
        if entry.answer is not None:
            if entry != records.last_answered(db, judge):
                return "Nothing was undone, as you have answered more since, in another place."
            records.undo_answer(db, entry.id)
        if set(entry.pair) & set(Revision.read(db).retired):
            return "Your answer was taken back. That pair has been withdrawn from the study."
    return None


def _shared(db: Connection, left: StoredItem, right: StoredItem) -> Card | None:
    one = left.content
    prompt = one.prompt if one.prompt == right.content.prompt else None
    if one.block_file is not None:
        return Card(text=prompt, media=tuple(read_parts(db, one.block_file)))
    return Card(prompt=one.block, text=prompt) if one.block or prompt else None


def _card(db: Connection, item: StoredItem, shared: Card | None, settings: Settings) -> Card:
    content, name = item.content, item.name or str(item.key)
    above = None if shared is None else shared.text
    return Card(
        name=name if settings.show_names and name not in (content.text, content.prompt) else None,
        prompt=None if content.prompt == above else content.prompt,
        text=content.text,
        markdown=content.text is not None and (content.markdown or settings.markdown),
        media=tuple(part for digest in content.files for part in read_parts(db, digest)),
    )
