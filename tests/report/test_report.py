import base64
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from preflearn.datasets import make_comparisons

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["<script>alert(1)</script>", "$x$", "寿司と天ぷら", '"><img src=x>', "long name " * 20]
QUICK = ["--n-draws", 20, "--n-chains", 1]


@pytest.fixture
def report(cli, tmp_path):
    def make(*arguments):
        cli(*arguments, "--report", tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return make


@pytest.fixture
def votes_file(tmp_path):
    votes = make_comparisons(len(NAMES), 200, random_state=0)
    columns = {
        "judge": [row % 10 for row in range(len(votes))],
        "left": [NAMES[item] for item in votes.first],
        "right": [NAMES[item] for item in votes.second],
        "winner": ["left" if won else "right" for won in votes.outcome],
    }
    pl.DataFrame(columns).write_csv(tmp_path / "my votes.csv")
    return tmp_path / "my votes.csv"


def plot_texts(page):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return [list(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg in pictures]


def assert_self_contained(page):
    assert "<script" not in page
    assert re.findall(r'<[^>]* (?:src|href)=(?!"data:)', page) == []
    assert all(part in page for part in ('class="finding"', "Notes on the data", "How this was"))
    assert plot_texts(page)


def test_names_stay_text_in_the_page_and_its_plots(report, votes_file):
    page = report("rank", votes_file)
    assert_self_contained(page)
    assert "&lt;script&gt;alert(1)" in page
    assert all(set(NAMES[:4]) <= set(texts) for texts in plot_texts(page))


def test_the_command_in_the_report_makes_the_same_report(report, votes_file):
    page = report("rank", votes_file, "--order-effect", "--scale", "elo", "--format", "json")
    command = re.search("<dd>(preflearn rank .*?)</dd>", page)[1].replace("&#x27;", "'")
    assert report(*shlex.split(command)[1:]) == page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "finding"),
    [
        (["rank", "votes.csv", "--items", "items.csv"], "preference follows"),
        (["rank", "votes.csv", "--items", "items.csv", "--model", "svm"], "cannot say how surely"),
        (["labels", "labels.csv", "--model", "logistic"], "the features help"),
        (["evaluate", "labels.csv", "--model", "logistic", "--model", "c45"], "The best model"),
        (["evaluate", "votes.csv"], "picks the winner"),
    ],
)
def test_each_report_states_its_finding(report, monkeypatch, arguments, finding):
    monkeypatch.chdir(EXAMPLES)
    page = report(*arguments)
    assert_self_contained(page)
    assert finding in page


@pytest.mark.slow
@pytest.mark.parametrize(("command", "title"), [("aspects", "5 items"), ("clusters", "10 judges")])
def test_the_samplers_have_reports(report, votes_file, command, title):
    page = report(command, votes_file, *QUICK)
    assert_self_contained(page)
    assert f"{title}</h1>" in page
