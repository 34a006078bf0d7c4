"""PrefLib's files of orders (soc, soi, toc and toi), from before and after 2022."""

import re

import numpy as np
import polars as pl

from preflearn.errors import PreferenceDataError
from preflearn.files.tables import limits
from preflearn.files.tables.table import Column, Table
from preflearn.files.tables.words import name_key, trimmed
from preflearn.support.text import counted, quoted

_NEW = re.compile(
    rb"^#\s*(?:DATA TYPE|NUMBER ALTERNATIVES|ALTERNATIVE NAME [0-9]+)\s*:", re.I | re.M
)
_OLD = re.compile(rb"\s*[0-9]+ *[\r\n]+ *[01] *,")
_FIELD = re.compile(r"#\s*([^:]*):(.*)")
_NAME = re.compile(r"ALTERNATIVE NAME ([0-9]{1,9})")
_COUNT = re.compile(r"[0-9]{1,15}")
_ORDER_TYPES = ("soc", "soi", "toc", "toi")

Lines = list[tuple[int, str]]


def is_preflib(data: bytes) -> bool:
    top = data[:4096].replace(b"\r", b"\n").lstrip()
    return bool(_NEW.search(top) if top.startswith(b"#") else _OLD.match(top))


def read_preflib(source: str, text: str) -> Table:
    """Give a table with a `count` and an `order` of the alternatives' numbers."""
    numbered = enumerate(re.split(r"\r\n?|\n", text), start=1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip()]
    if not lines:
        raise PreferenceDataError(f"{source} is empty.")
    is_new = lines[0][1].startswith("#") or ":" in lines[0][1]
    names, n_voters, body = (_new_header if is_new else _old_header)(source, lines)
    notes = _tell_apart(names)
    counts, orders = [], []
    for number, line in body:
        count, _, order = line.partition(":" if is_new else ",")
        counts.append(_whole(source, number, count, "the number of voters who gave this order"))
        orders.append(order)
    if n_voters is not None and n_voters != sum(counts):
        raise PreferenceDataError(
            f"{source}: the header promises {counted(n_voters, 'voter')}, but the orders add up to "
            f"{sum(counts):,}. The file may be cut short. If not, correct the header."
        )
    columns = (
        Column("count", "count", pl.Series(counts, dtype=pl.Int64)),
        Column("order", "order", pl.Series(orders, dtype=pl.String), kind="ballot", levels=names),
    )
    return Table(source, columns, np.array([number for number, _ in body], np.intp), notes=notes)


def _whole(source: str, line: int, text: str, what: str) -> int:
    if not _COUNT.fullmatch(text.strip()):
        raise PreferenceDataError(f"{source}, line {line}: expected {what}, not {quoted(text)}.")
    return int(text)


def _new_header(source: str, lines: Lines) -> tuple[dict[str, str], int | None, Lines]:
    names, n_voters = {}, None
    for number, line in lines:
        if not (match := _FIELD.fullmatch(line)):
            continue
        key, value = " ".join(match[1].upper().split()), trimmed(match[2])
        if named := _NAME.fullmatch(key):
            names[str(int(named[1]))] = value or named[1]
        elif key == "NUMBER VOTERS" and value:
            n_voters = _whole(source, number, value, "the number of voters")
        elif key == "NUMBER ALTERNATIVES" and value:
            count = _whole(source, number, value, "the number of alternatives")
            limits.check_limit(source, count, limits.MOST_ITEMS, "alternatives")
        elif key == "DATA TYPE" and value and value.lower() not in _ORDER_TYPES:
            raise PreferenceDataError(
                f"{source}, line {number}: PrefLib's type {quoted(value)} holds no orders. The "
                "types that can be read are soc, soi, toc and toi."
            )
    return names, n_voters, [(number, line) for number, line in lines if line[0] != "#"]


def _old_header(source: str, lines: Lines) -> tuple[dict[str, str], int | None, Lines]:
    size = _whole(source, *lines[0], "the number of alternatives")
    limits.check_limit(source, size, limits.MOST_ITEMS, "alternatives")
    if len(lines) < size + 2:
        raise PreferenceDataError(
            f"{source} ends before its {counted(size, 'alternative')} and its line of totals."
        )
    names = {}
    for number, line in lines[1 : size + 1]:
        key, _, name = line.partition(",")
        key = str(_whole(source, number, key, "an alternative's number"))
        names[key] = trimmed(name) or key
    number, line = lines[size + 1]
    if len(totals := line.split(",")) != 3:
        raise PreferenceDataError(
            f"{source}, line {number}: expected three totals (voters, votes and distinct orders), "
            f"not {quoted(line)}. Check the number of alternatives on the first line."
        )
    return names, _whole(source, number, totals[1], "the sum of the counts"), lines[size + 2 :]


def _tell_apart(names: dict[str, str]) -> list[str]:
    """Alternatives are known by number, so two of one name stay two."""
    keys: dict[str, list[str]] = {}
    for key, name in names.items():
        keys.setdefault(name_key(name), []).append(key)
    shared = [key for group in keys.values() if len(group) > 1 for key in group]
    for key in shared:
        names[key] = f"{names[key]} ({key})"
    return ["Some alternatives share a name, so their numbers were added to it."] if shared else []
