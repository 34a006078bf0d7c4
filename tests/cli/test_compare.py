import json

import pytest


@pytest.fixture
def games(tmp_path):
    path = tmp_path / "games.csv"
    path.write_text(
        "winner,loser,count\nnew,old,70\nold,new,30\nrival,new,11\nnew,rival,10\nx,y,30\n"
    )
    return path


def test_the_gap_in_a_sentence(cli, games):
    assert cli("compare", games, "new", "old").stdout.startswith('"new" is better than "old": the')
    assert cli("compare", games, "old", "new").stdout.startswith('"old" is worse than "new": the')
    assert cli("compare", games, "new", "rival").stdout.startswith("The votes do not show")


@pytest.mark.parametrize(
    ("pair", "chance", "code"),
    [("new old", 0.95, 0), ("old new", 0.95, 1), ("new rival", 0.95, 1), ("x old", 0.4, 1)],
)
def test_the_gate(cli, games, pair, chance, code):
    run = cli("compare", games, *pair.split(), "--require", chance, "--format", "json", code=code)
    assert json.loads(run.stdout)["passed"] is (code == 0)


def test_an_unknown_item_is_bad_input_and_no_failed_gate(cli, games):
    assert '"new"' in cli("compare", games, "neww", "old", "--require", 0.9, code=2).stderr


def test_robust_gaps_of_llmfao_do_not_depend_on_the_reference(cli, data):
    file, names = (
        data / "real/arena/llmfao_crowd-comparisons.csv",
        ["GPT 3.5 Turbo", "Luminous Base"],
    )
    flags = ["--group", "prompt", "--format", "json"]
    gap = json.loads(cli("compare", file, *names, *flags).stdout)
    for sign, (item, reference) in ((1, names), (-1, names[::-1])):
        rows = json.loads(cli("rank", file, "--reference", reference, *flags).stdout)["items"]
        row = next(row for row in rows if row["item"] == item)
        assert sorted([sign * row["low"], sign * row["high"]]) == pytest.approx(
            [gap["low"], gap["high"]]
        )
