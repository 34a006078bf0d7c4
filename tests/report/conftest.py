import numpy as np
import polars as pl
import pytest
from scipy.special import expit


@pytest.fixture
def report(cli, tmp_path):
    def make(*arguments):
        cli(*arguments, "--report", tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return make


@pytest.fixture
def votes_file(tmp_path):
    """Write votes on random pairs, by ten judges, from a score for each name."""

    def write(scores, n_votes=300):
        rng, names, score = np.random.default_rng(0), list(scores), np.array([*scores.values()])
        first = rng.integers(len(names), size=n_votes)
        second = (first + rng.integers(1, len(names), size=n_votes)) % len(names)
        won = rng.random(n_votes) < expit(score[first] - score[second])
        columns = {
            "judge": np.arange(n_votes) % 10,
            "left": [names[item] for item in first],
            "right": [names[item] for item in second],
            "winner": np.where(won, "left", "right"),
        }
        pl.DataFrame(columns).write_csv(tmp_path / "my votes.csv")
        return tmp_path / "my votes.csv"

    return write
