"""What a report is made of. Charts with names are text, so that the browser lays them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from preflearn.support.arrays import Floats
from preflearn.support.text_table import TextTable


@dataclass(frozen=True)
class Plot:
    """A picture as wide as a phone: the function that draws on `ax`, and its height in inches."""

    caption: str
    draw: Callable[..., object]
    height: float = 2.6


@dataclass(frozen=True)
class Bars:
    """A row for each name: a dot at `value`, a bar from `low` to `high` unless NaN, and a text."""

    caption: str
    names: Sequence[object]
    value: Floats
    low: Floats
    high: Floats
    texts: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """Short texts by row and by numbered column, shaded from -1 (red) through 0 to 1 (blue)."""

    caption: str
    names: Sequence[object]
    texts: Sequence[Sequence[str]]
    shade: Floats
    numbers_rows: bool = True


Block = str | TextTable | Plot | Bars | Grid


@dataclass(frozen=True)
class Section:
    heading: str
    parts: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """What was found, in plain words; the sections that show it; and the tables of numbers."""

    title: str
    finding: Sequence[str]
    sections: Sequence[Section]
    details: Sequence[Block] = ()


@dataclass(frozen=True)
class Addition:
    """Sentences for the finding, and the section that shows them."""

    finding: Sequence[str]
    section: Section


def extended(report: Report, additions: Sequence[Addition]) -> Report:
    return replace(
        report,
        finding=[*report.finding, *(line for each in additions for line in each.finding)],
        sections=[*report.sections, *(each.section for each in additions)],
    )
