"""A released model of texts still finds its embedder, and makes the same features of a text.

`python tests/released/test_texts.py` saves the model if it has no file yet.
"""

import json
from pathlib import Path

import polars as pl
import pytest

import preflearn as pf

FILE = Path(__file__).parent / "texts" / "replies.plm"
NEW = pl.DataFrame({"reply": ["Sorry! We will pay you 20 EUR.", "No.\nThat is your problem."]})


@pytest.mark.slow
def test_a_released_model_takes_raw_text():
    expected = json.loads(FILE.with_suffix(".json").read_text(encoding="utf-8"))
    assert pf.load(FILE).predict_utility(NEW) == pytest.approx(expected, abs=1e-4)


if __name__ == "__main__" and not FILE.exists():
    examples = Path(__file__).parents[2] / "examples"
    items = examples / "replies.csv"
    votes = pf.read_comparisons(examples / "reply_votes.csv", items=items, text="reply")
    model = pf.PreferenceGP(ard=False).fit(votes)
    FILE.parent.mkdir(exist_ok=True)
    FILE.with_suffix(".json").write_text(f"{model.predict_utility(NEW).tolist()}\n", "utf-8")
    pf.save(model, FILE)
