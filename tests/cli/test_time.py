import json

import numpy as np
import pytest


@pytest.fixture
def reversal(tmp_path):
    """Ash wins 90% of the first 300 days, and 10% of the next 200. The rows are shuffled."""
    rng = np.random.default_rng(0)
    days = rng.permutation(500)
    won = rng.random(500) < np.where(days < 300, 0.9, 0.1)
    rows = (
        f"{np.datetime64('2020-01-01') + day},{'ash,elm' if first else 'elm,ash'}\n"
        for day, first in zip(days, won, strict=True)
    )
    path = tmp_path / "games.csv"
    path.write_text("date,winner,loser\n" + "".join(rows))
    return path


def test_shuffled_folds_of_dated_rows_point_to_the_hold_out_of_time(cli, reversal):
    assert "--hold-out time --time date" in cli("evaluate", reversal).stderr


@pytest.mark.parametrize("named", [(), ("--time", "date")])
def test_a_hold_out_of_time_shows_that_a_static_model_goes_stale(cli, reversal, named):
    found = cli("evaluate", reversal, "--hold-out", "time", "--format", "json", *named)
    loss = {row["model"]: row["log_loss"] for row in json.loads(found.stdout)["models"]}
    assert loss["bt"] > loss["coin"] + 0.2
    assert "are dated" not in found.stderr
