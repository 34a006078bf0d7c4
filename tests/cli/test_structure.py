import csv
import io
import json

import pytest

import preflearn

QUICK = ("--n-draws", 6, "--n-chains", 1)
AWKWARD = ["=1+1", "\x1b[31mred", "[bold]x", "007"]


@pytest.fixture
def camps(tmp_path):
    rows = [("judge", "winner", "loser")]
    for judge in range(16):
        order = AWKWARD if judge < 10 else AWKWARD[::-1]
        rows += [(f"={judge}", a, b) for at, a in enumerate(order) for b in order[at + 1 :]]
    with (tmp_path / "votes.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    return tmp_path / "votes.csv"


@pytest.fixture
def trips(tmp_path):
    (tmp_path / "trips.csv").write_text(
        ",Rome+,Rome,Paris\nRome+,0,90,52\nRome,10,0,48\nParis,48,52,0\n"
    )
    (tmp_path / "aspects.csv").write_text(
        "trip,bonus,plain,french,italian\nparis,0,0,1,0\nRome,0,yes,,1\nRome+,1,0,0,x\n"
    )
    return tmp_path / "trips.csv", "--aspects", tmp_path / "aspects.csv"


def test_clusters_tells_what_it_found_in_every_format(cli, camps, tmp_path):
    result = cli("clusters", camps, *QUICK, "--save", tmp_path / "model.plm")
    assert "The 16 judges fall into 2 groups" in result.stdout
    assert "\x1b" not in result.stdout
    assert "Raise n_draws" in result.stderr
    assert preflearn.load(tmp_path / "model.plm").cluster_sizes_.tolist() == [10, 6]

    found = json.loads(cli("clusters", camps, *QUICK, "--format", "json").stdout)
    assert [entry["item"] for entry in found["clusters"][0]["items"]] == AWKWARD
    assert (found["n_clusters"], found["converged"], len(found["judges"])) == (2, False, 16)

    rows = list(csv.reader(io.StringIO(cli("clusters", camps, *QUICK, "--format", "csv").stdout)))
    assert rows[0] == ["judge", "cluster", "certainty"]
    assert rows[1][:2] == ["'=0", "0"]


def test_clusters_needs_judges(cli, trips):
    assert "--judge" in cli("clusters", trips[0], code=2).stderr


def test_given_aspects_are_weighed_and_tested(cli, trips, tmp_path):
    said = cli("aspects", *trips, "--save", tmp_path / "model.plm").stdout
    assert "better than one score for each item (p < 0.001)" in " ".join(said.split())
    assert preflearn.load(tmp_path / "model.plm").aspect_names_[-1] == "italian"
    found = json.loads(cli("aspects", *trips, "--format", "json").stdout)
    assert found["aspects"][-1]["items"] == ["Rome", "Rome+"]
    assert found["diagnostics"] is None
    assert cli("aspects", *trips, "--format", "csv").stdout.startswith("aspect,weight,std,support")


def test_aspects_are_discovered(cli, trips):
    found = json.loads(cli("aspects", trips[0], *QUICK, "--format", "json").stdout)
    assert found["aspects"][0]["items"] == ["Rome", "Rome+"]
    assert "Found 1 shared aspect among 3 items" in cli("aspects", trips[0], *QUICK).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trip,a\nParis,1\nRome,2\nRome+,0\n", "line 3"),
        ("trip,a\nParis,1\nRome,0\n", 'no row for the item "Rome+"'),
        ("trip\nParis\nRome\nRome+\n", "aspects"),
    ],
)
def test_a_bad_aspect_file_is_refused(cli, trips, text, message):
    trips[2].write_text(text)
    assert message in cli("aspects", *trips, code=2).stderr


@pytest.mark.parametrize("command", ["evaluate", "aspects", "clusters"])
def test_a_count_past_the_limit_is_refused_with_the_limit(cli, tmp_path, command):
    (tmp_path / "votes.csv").write_text("judge,winner,loser,count\n1,A,B,1e18\n2,B,A,3\n2,B,C,5\n")
    assert "at most 1,000,000,000,000 votes" in cli(command, tmp_path / "votes.csv", code=2).stderr


@pytest.mark.slow
def test_counts_just_under_the_limit_give_a_result(cli, tmp_path):
    (tmp_path / "votes.csv").write_text("winner,loser,count\nA,B,7e11\nB,A,2e11\nB,C,5\nC,A,1\n")
    found = json.loads(cli("evaluate", tmp_path / "votes.csv", "--format", "json").stdout)
    assert found["models"][0]["accuracy"] == pytest.approx(7 / 9, abs=1e-3)
    assert "no clear shared aspect" in cli("aspects", tmp_path / "votes.csv", *QUICK).stdout
