import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflearn.support.text import counted, from_cell, listed, to_cell
from preflearn.support.text_table import TextTable


@given(st.text(alphabet="'=+-@\t 1.a", max_size=5))
def test_escaping_a_cell_can_be_undone(text):
    assert from_cell(to_cell(text)) == text


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-1+2", "@SUM(1)", "\t=1"])
def test_a_formula_is_disarmed_but_a_number_is_not(formula):
    assert to_cell(formula) == f"'{formula}"
    assert to_cell("-1.5") == "-1.5"


def test_phrases():
    assert [listed("a"), listed("abc"), listed("abcd", most=2)] == [
        '"a"',
        '"a", "b" and "c"',
        '"a", "b" and 2 more',
    ]
    assert [counted(n, "vote") for n in (1, 8931, 2.5)] == ["1 vote", "8,931 votes", "2.5 votes"]


def test_wide_characters_line_up():
    table = TextTable({"item": ["寿司", "tea"], "n": ["1", "10"]}, left=["item"])
    assert str(table).splitlines() == ["item   n", "寿司   1", "tea   10"]
