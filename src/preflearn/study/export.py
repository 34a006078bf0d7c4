"""A study's votes as a table that `read_comparisons` reads back."""

from dataclasses import dataclass
from typing import Any

from preflearn.data.comparisons import rows_of
from preflearn.study import contents, records
from preflearn.study.study import Study, file_of
from preflearn.support.text_table import TextTable


@dataclass(frozen=True)
class Export:
    columns: dict[str, list[Any]]
    notes: tuple[str, ...]

    def __str__(self) -> str:
        cells = {
            heading: ["" if cell is None else str(cell) for cell in column]
            for heading, column in self.columns.items()
        }
        return str(TextTable(cells, left=("first", "second", "judge", "group")))


def export_votes(study: Study, *, skips: bool) -> Export:
    """Give the imported votes and then the answers. Any skips come last, with no outcome."""
    with file_of(study).store.reading() as db:
        votes, answers = contents.read_votes(db, {}), records.answered(db)
    times: list[str | None] = [entry.answered_at for entry in answers if entry.answer != "skip"]
    columns: dict[str, list[Any]] = {
        "first": votes.first.tolist(),
        "second": votes.second.tolist(),
        "outcome": votes.outcome.tolist(),
        "judge": [] if votes.judge is None else votes.judge.tolist(),
        "weight": votes.weight.tolist(),
        "ordered": votes.ordered.tolist(),
        "answered_at": [None] * (len(votes) - len(times)) + times,
    }
    # A file of pairs can say that they came from one ranking only by grouping them.
    if votes.group is not None:
        columns["group"] = votes.group.tolist()
    elif (ranking := rows_of(votes).ranking) is not None:
        columns["group"] = ranking.tolist()
    if not skips:
        return Export(columns, votes.notes)
    items = votes.items.tolist()
    for entry in answers:
        if entry.answer == "skip":
            row = (items[entry.left], items[entry.right], None, entry.judge, 1.0, True)
            for column, cell in zip(
                columns.values(), (*row, entry.answered_at, None), strict=False
            ):
                column.append(cell)
    return Export(columns, ())
