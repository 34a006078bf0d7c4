"""Columns that come in twos, one for each side: `model_a` and `model_b`, `home` and `away`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import combinations, product

import numpy as np

from preflearn.files.read_options import ReadOptions
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import ID, ITEM, SCORE, Words, split_words, word_set
from preflearn.support.text import listed, quoted

WINS = word_set(
    "wins win won winner victories votes vote count counts n w chosen chose selected preferred "
    "prefer prefers picked better p prob probability share"
)
TIES = word_set("tie ties tied draw draws drawn drew equal same both neither bothbad t d")
#: More columns than this are not tried against one another.
MOST_TRIED = 60
_MOST_PAIRS = 40


@dataclass(frozen=True)
class Sides:
    """The words for the first and the second side. `third` shows a longer series, as of `a, b, c`.

    `ordered` says whether the words tell who was shown first or played at home.
    """

    first: Words
    second: Words
    third: Words = frozenset()
    ordered: bool = True

    @classmethod
    def of(cls, first: str, second: str, third: str = "", ordered: bool = True) -> "Sides":
        return cls(word_set(first), word_set(second), word_set(third), ordered)


LEFT_RIGHT = Sides.of("left l", "right r", "middle centre center")
A_B = Sides.of("a", "b", "c")
ONE_TWO = Sides.of("1 01 one first 1st", "2 02 two second 2nd", "3 03 three third")
HOME_AWAY = Sides.of("home h host", "away a visitor visitors visiting road guest v")
ZERO_ONE = Sides.of("0", "1", "2")
SIDES = (
    LEFT_RIGHT,
    A_B,
    ONE_TWO,
    HOME_AWAY,
    ZERO_ONE,
    Sides.of("white", "black"),
    Sides.of("red r", "blue b"),
    Sides.of("top upper", "bottom lower"),
    Sides.of("x", "y", "z", ordered=False),
    Sides.of("i ij", "j ji", "k", ordered=False),
    Sides.of("row", "col column", ordered=False),
    Sides.of("team player model item for", "opponent opp rival against other", ordered=False),
)
_WINNING = "chosen preferred selected picked accepted"
_WINNER_LOSER = (
    Sides.of(
        f"winner winners winning victor better pref dominant {_WINNING}",
        "loser losers losing looser worse rejected defeated beaten unchosen unselected unpreferred "
        "dispreferred nonpreferred nonchosen notchosen notpreferred notselected other subordinate",
    ),
    Sides.of("more", "less"),
)
#: These also head the counts in a table of standings.
_WON_LOST = (Sides.of("win won w", "lose loss lost l"),)


class Naming(IntEnum):
    """What two headers say of their columns. The earlier, the more plainly they hold the items."""

    ITEMS = auto()  # model_a, name_a
    IDS = auto()  # id_a
    ITEM_DETAIL = auto()  # model_size_a
    OTHER = auto()  # price_a


@dataclass(frozen=True)
class ColumnPair:
    """Two columns whose headers differ only in the side. `stem` is the words that they share."""

    first: str
    second: str
    stem: tuple[str, ...] = ()
    sides: Sides | None = None

    @property
    def names(self) -> tuple[str, str]:
        return self.first, self.second

    @property
    def ordered(self) -> bool:
        return self.sides is None or self.sides.ordered

    @property
    def measures(self) -> bool:
        """Whether the headers speak of scores or wins, and not of the items."""
        return bool((SCORE | WINS) & set(self.stem))

    @property
    def naming(self) -> Naming:
        others = set(self.stem) - ITEM
        if others <= {"name", "title"}:
            return Naming.ITEMS
        if others <= ID:
            return Naming.IDS
        return Naming.ITEM_DETAIL if len(others) < len(self.stem) else Naming.OTHER


def find_column_pairs(
    columns: Sequence[Column], families: Sequence[Sides] = SIDES
) -> list[ColumnPair]:
    found: dict[tuple[str, str], ColumnPair] = {}
    if sum(len(column.header) == 1 for column in columns) > 7:  # Items called A, B, C and so on.
        columns = [column for column in columns if len(column.header) != 1]
    for sides in families:
        paired = {(name, pair.stem) for pair in found.values() for name in pair.names}
        by_stem: dict[tuple[str, ...], list[list[str]]] = {}
        for column in columns:
            words = tuple(word for word in column.words if word not in ("st", "nd", "rd"))
            for at, word in enumerate(words):
                for side, marks in enumerate((sides.first, sides.second, sides.third)):
                    if word in marks:
                        stem = words[:at] + words[at + 1 :]
                        by_stem.setdefault(stem, [[], [], []])[side].append(column.name)
        for stem, (firsts, seconds, thirds) in by_stem.items():
            for names in () if thirds else product(firsts[:2], seconds[:2]):
                if names[0] != names[1] and paired.isdisjoint(product(names, [stem])):
                    found.setdefault(names, ColumnPair(*names, stem, sides))
    return sorted(found.values(), key=lambda pair: pair.naming)[:_MOST_PAIRS]


def given_items(table: Table, options: ReadOptions) -> list[ColumnPair]:
    """The item columns that the options name, if they do, in the options' order."""
    if options.first is None and options.second is None:
        return []
    if options.first is None or options.second is None:
        raise table.error("--first and --second go together. Give both.")
    first, second = table.column(options.first, "--first"), table.column(options.second, "--second")
    if first is second:
        raise table.error(f"--first and --second are both the column {quoted(first.name)}.")
    return [ColumnPair(first.name, second.name)]


def is_put_first(table: Table, options: ReadOptions, name: str) -> bool:
    """Whether --first names this column, which its header may well call the second."""
    return options.first is not None and table.column(options.first, "--first").name == name


def item_columns(table: Table, options: ReadOptions) -> list[ColumnPair]:
    """The columns that could be the two items, by the options or by their headers."""
    if given := given_items(table, options):
        return find_column_pairs([table[name] for name in given[0].names])[:1] or given
    sample = table.sample
    found = [
        t
        for t in find_column_pairs(table.columns)
        if t.naming is Naming.ITEMS or not _are_flags(sample, t)
    ]
    named = [t for t in found if not (t.measures and is_tally(sample[t.first]))]
    # `p1` and `p2` are probabilities beside other items, and alone they are players.
    return named or [pair for pair in found if pair.stem == ("p",)]


def winner_columns(table: Table) -> list[ColumnPair]:
    """The columns whose headers call them winners and losers."""
    columns = [_with_negation_joined(column) for column in table.columns]
    found = [t for t in find_column_pairs(columns, _WINNER_LOSER) if SCORE.isdisjoint(t.stem)]
    for pair in find_column_pairs(columns, _WON_LOST):
        is_text = table.sample[pair.first].numeric_share < 0.5
        if is_text or len(columns) == 2 or (pair.stem and pair.naming <= Naming.IDS):
            found.append(pair)
    return found


def _with_negation_joined(column: Column) -> Column:
    """Make `not chosen` one word for the loser."""
    words = list(column.words)
    for at in range(len(words) - 1):
        if words[at] in ("not", "non", "un") and words[at + 1] in word_set(_WINNING):
            return replace(column, header=" ".join([*words[:at], "loser", *words[at + 2 :]]))
    return column


def is_tally(column: Column) -> bool:
    """Whether a column holds numbers, or marks such as `x` and `yes`."""
    return not column.numeric_share < 0.5 or not (column.flags < 0).any()


def _are_flags(sample: Table, pair: ColumnPair) -> bool:
    """Whether both columns hold nothing but yes and no."""
    values = {text for name in pair.names for text in sample[name].cells.folded.texts}
    return values <= {"", "0", "1", "true", "false", "yes", "no"}


def alike_columns(table: Table) -> Iterator[ColumnPair]:
    """Columns that draw on one stock of names and differ row by row, whatever their headers."""
    columns = [column for column in table.sample.columns[:MOST_TRIED] if column.header]
    for first, second in combinations(columns, 2):
        one, other = first.cells.folded, second.cells.folded
        stocks = set(one.texts) - {""}, set(other.texts) - {""}
        shared = len(stocks[0] & stocks[1]) / max(1, min(map(len, stocks)))
        if shared >= 0.25 and np.mean(one.equals(other) & ~one.blank) <= 0.1:
            yield ColumnPair(first.name, second.name)


def one_of(table: Table, candidates: Sequence[ColumnPair]) -> ColumnPair:
    """The pair whose headers most plainly name the items. Rivals must be the same items."""
    plainest = min(pair.naming for pair in candidates)
    best, *rivals = (pair for pair in candidates if pair.naming == plainest)
    for rival in rivals:
        if not _same_items(table.sample, best, rival):
            raise table.error(
                f"the items could be {listed(best.names)}, or {listed(rival.names)}. Choose with "
                "--first and --second."
            )
    return best


def _same_items(sample: Table, one: ColumnPair, other: ColumnPair) -> bool:
    ours, theirs = (
        [text for name in pair.names for text in sample[name].cells.folded.tolist()]
        for pair in (one, other)
    )
    return len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


def side_of(text: str, pair: ColumnPair) -> int | None:
    """0 or 1 if the text holds a word for just one side of these columns."""
    words = set(split_words(text))
    if pair.sides is None:
        own = [set(split_words(name)) for name in pair.names]
        marks = [own[0] - own[1], own[1] - own[0]]
    else:
        marks = [set(pair.sides.first), set(pair.sides.second)]
    named = [side for side in (0, 1) if words & marks[side]]
    return named[0] if len(named) == 1 else None
