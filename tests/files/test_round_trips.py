"""Any votes, written in any layout and form, read back the same."""

import csv
import gzip
import io
import json
from itertools import combinations, pairwise, permutations

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from reading import answers, choose, read, tally

from preflearn import Comparisons
from preflearn.files.tables.words import name_key
from preflearn.support.text import to_cell

ODD_NAMES = ["NA", "None", "007", "7", "=1+1", "<script>", "a, b", 'say "hi"', "x;y", "два", "#1"]
odd_names = st.sampled_from([*ODD_NAMES, "two\nlines", "'tis", "1.5", "Café", "-", "TRUE"])
plain_names = st.text("abcdefghé", min_size=4, max_size=7).map("item {}".format)


@st.composite
def pair_votes(draw, names):
    items = draw(st.lists(names, min_size=3, max_size=5, unique_by=name_key))
    vote = st.tuples(st.sampled_from(list(permutations(items, 2))), st.sampled_from([1, 0, 0.5]))
    return [(a, b, y) for (a, b), y in draw(st.lists(vote, min_size=1, max_size=12))]


def matrix(votes):
    items = sorted({name for vote in votes for name in vote[:2]})
    wins = [(a, b) if y else (b, a) for a, b, y in votes]
    return [["", *items], *([a, *(wins.count((a, b)) for b in items)] for a in items)]


def pair_columns(votes):
    pairs = sorted({vote[:2] for vote in votes})
    rows = (
        [{1: 1, 0: -1}.get(y, "tie") if p == (a, b) else "" for p in pairs] for a, b, y in votes
    )
    return [["judge", *(f"{a} vs {b}" for a, b in pairs)], *([k, *r] for k, r in enumerate(rows))]


def by_row(header, cells):
    return lambda votes: [header.split(), *(cells(*vote) for vote in votes)]


PAIR_LAYOUTS = {
    "winner-loser": by_row(
        "winner loser tie", lambda a, b, y: [*((a, b) if y else (b, a)), y == 0.5]
    ),
    "sides": by_row(
        "left right winner", lambda a, b, y: [a, b, {1: "left", 0: "right"}.get(y, "tie")]
    ),
    "names": by_row("first second winner", lambda a, b, y: [a, b, {1: a, 0: b}.get(y, "draw")]),
    "shares": by_row("a b outcome", lambda a, b, y: [a, b, y]),
    "one and two": by_row("p1 p2 choice", lambda a, b, y: [a, b, {1: 1, 0: 2}.get(y, "same")]),
    "one-hot": by_row(
        "a b win_a win_b tie", lambda a, b, y: [a, b, *(int(y == k) for k in (1, 0, 0.5))]
    ),
    "scores": by_row("home away home_score away_score", lambda a, b, y: [a, b, 4 * y, 2]),
    "soft": by_row("llm_1 llm_2 preference chars_1 chars_2", lambda a, b, y: [a, b, 2 - y, 9, 7]),
    "tie with a reason": by_row(
        "a b winner", lambda a, b, y: [a, b, {1: "A", 0: "B"}.get(y, "tie (inconsistent)")]
    ),
    "matrix": matrix,
    "pair-columns": pair_columns,
}


def as_csv(rows, separator=",", encoding="utf-8", title=(), **dialect):
    stream = io.StringIO()
    cells = ([to_cell(c) if isinstance(c, str) else c for c in row] for row in [*title, *rows])
    csv.writer(stream, delimiter=separator, **dialect).writerows(cells)
    return stream.getvalue().encode(encoding)


def as_text_columns(rows):
    return {name: [str(row[k]) for row in rows[1:]] for k, name in enumerate(rows[0])}


def as_parquet(rows):
    pl.DataFrame(as_text_columns(rows)).write_parquet(stream := io.BytesIO())
    return stream.getvalue()


def as_xlsx(rows):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"strings_to_formulas": False, "in_memory": True}) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return stream.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


FORMS = [
    as_csv,
    lambda rows: as_csv(rows, ";", "utf-8-sig", title=[["Our study"], []]),
    lambda rows: as_csv(rows, "\t", "utf-16", lineterminator="\n"),
    lambda rows: as_csv(rows, encoding="utf-16-le"),
    lambda rows: gzip.compress(as_csv(rows, quoting=csv.QUOTE_ALL, lineterminator="\r")),
    lambda rows: json.dumps(records(rows), indent=1).encode(),
    lambda rows: "\n".join(map(json.dumps, records(rows))).encode(),
    as_parquet,
    as_xlsx,
    lambda rows: pd.DataFrame(rows[1:], columns=rows[0]),
]


@pytest.mark.parametrize("layout", PAIR_LAYOUTS)
@settings(max_examples=15, phases=[Phase.generate])
@given(data=st.data(), form=st.sampled_from(FORMS))
def test_votes(layout, data, form):
    is_plain = layout in ("pair-columns", "soft")  # An item "1.5" would be the winner's name.
    votes = data.draw(pair_votes(plain_names if is_plain else plain_names | odd_names))
    if layout == "matrix":
        votes = [(a, b, round(y)) for a, b, y in votes]
    found = read(form(PAIR_LAYOUTS[layout](votes)))
    assert tally(found) == tally(Comparisons(*zip(*votes, strict=True)))


def long_form(orders):
    entries = ([f"j{j}", n, k] for j, order in enumerate(orders) for k, n in enumerate(order, 1))
    return [["judge", "item", "rank"], *entries]


def ranks(orders):
    items = sorted(orders[0])
    return [items, *([order.index(name) + 1 for name in items] for order in orders)]


RANKING_LAYOUTS = {
    "cell": lambda orders: [["id", "answer"], *([k, ">".join(o)] for k, o in enumerate(orders))],
    "forms": lambda orders: [["Your ranking"], *([";".join(o) + ";"] for o in orders)],
    "chains": lambda orders: [
        ["id", "ranking"],
        *([k, "|".join(map(">".join, pairwise(o)))] for k, o in enumerate(orders)),
    ],
    "ranks": ranks,
    "ranks with no answer": lambda orders: [*ranks(orders), [-99] * len(orders[0])],
    "orders": lambda orders: [[f"place {k + 1}" for k in range(len(orders[0]))], *orders],
    "long": long_form,
}


@pytest.mark.parametrize("layout", RANKING_LAYOUTS)
@settings(max_examples=15, phases=[Phase.generate])
@given(data=st.data(), form=st.sampled_from(FORMS))
def test_rankings(layout, data, form):
    names = plain_names | odd_names if layout in ("orders", "long") else plain_names
    items = data.draw(st.lists(names, min_size=3, max_size=5, unique_by=name_key))
    orders = data.draw(st.lists(st.permutations(items), min_size=2, max_size=6))
    source = form(rows := RANKING_LAYOUTS[layout](orders))
    # Above a single column, a title cannot be told from a header, and the file is refused.
    assume(len(rows[0]) > 1 or not (isinstance(source, bytes) and b"Our study" in source))
    found = read(source)
    assert tally(found) == tally(Comparisons.from_rankings(orders))
    found = choose(form(rows))
    if layout == "chains":  # A partial order is its pairs.
        orders = [pair for order in orders for pair in combinations(order, 2)]
    assert sorted(answers(found)) == sorted(map(" > ".join, orders))


def marked_rows(asked):
    rows = (
        [k, name, (name == best) - (name == worst)]
        for k, (shown, best, worst) in enumerate(asked)
        for name in shown
    )
    return [["set", "item", "value"], *rows]


def with_items_shown(spell):
    header = ["item1", "item2", "item3", "best", "worst"]
    return lambda asked: [header, *([*s, spell(s, b), spell(s, w)] for s, b, w in asked)]


def marked_columns(asked):
    cells = {
        f"Q{k} [{name}]": {best: "Most", worst: "Least"}.get(name, "0")
        for k, (shown, best, worst) in enumerate(asked)
        for name in shown
    }
    return [list(cells), list(cells.values())]


BEST_WORST_LAYOUTS = {
    "long": marked_rows,
    "names": with_items_shown(lambda shown, name: name),
    "positions": with_items_shown(lambda shown, name: shown.index(name) + 1),
    "maxdiff": marked_columns,
}


@pytest.mark.parametrize("layout", BEST_WORST_LAYOUTS)
@settings(max_examples=15, phases=[Phase.generate])
@given(data=st.data(), form=st.sampled_from(FORMS))
def test_best_and_worst(layout, data, form):
    names = odd_names.filter(lambda name: name not in ("NA", "-"))
    names = plain_names if layout == "maxdiff" else plain_names | names
    items = data.draw(st.lists(names, min_size=4, max_size=6, unique_by=name_key))
    shown = data.draw(st.lists(st.permutations(items), min_size=2, max_size=6))
    asked = [(sorted(order[:3]), order[0], order[2]) for order in shown]
    found = choose(form(BEST_WORST_LAYOUTS[layout](asked)))
    assert answers(found) == [" > ".join(order[:3]) for order in shown]


def profile_rows(tasks):
    rows = (
        [k, at + 1, *profile, int(at == chosen)]
        for k, (profiles, chosen) in enumerate(tasks)
        for at, profile in enumerate(profiles)
    )
    return [["task", "profile", "size", "price", "chosen"], *rows]


def profile_columns(tasks):
    header = [f"{name}_{side}" for side in "abc"[: len(tasks[0][0])] for name in ("size", "price")]
    return [[*header, "choice"], *([*sum(shown, ()), "ABC"[chosen]] for shown, chosen in tasks)]


@pytest.mark.parametrize("write", [profile_rows, profile_columns])
@settings(max_examples=15, phases=[Phase.generate])
@given(data=st.data(), form=st.sampled_from(FORMS), size=st.integers(2, 3))
def test_conjoint(write, data, form, size):
    profile = st.tuples(st.sampled_from(["small", "large", "none"]), st.sampled_from([1, 2.5, 10]))
    task = st.tuples(st.lists(profile, min_size=size, max_size=size), st.integers(0, size - 1))
    tasks = [([("small", 1), ("large", 2.5), ("large", 1)][:size], 0)]
    tasks += [([("small", 2.5)] * size, 1), *data.draw(st.lists(task, max_size=6))]
    found = choose(form(write(tasks)))
    assert found.attributes.rows() == [profile for shown, _ in tasks for profile in shown]
    assert found.place.reshape(-1, size).argmax(axis=1).tolist() == [chosen for _, chosen in tasks]
