"""Each example in the tables of docs/layouts.md is read, and as the layout that it stands for."""

import re
from pathlib import Path

import numpy as np
import pytest
from reading import as_file, read, tally

from preflearn import read_label_table
from preflearn.files.read_options import LABEL_LAYOUTS, LAYOUTS

PAGE = (Path(__file__).parents[2] / "docs" / "layouts.md").read_text("utf-8")
VOTES, LABELS = (
    dict(re.findall(r"^\| `([a-z-]+)` \| `([^`]+ / [^`]+)`", part, re.MULTILINE))
    for part in PAGE.split("## Label tables")
)


@pytest.mark.filterwarnings("ignore:Pairs cannot hold")
@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_votes(layout):
    told = read(VOTES[layout], layout=layout)
    assert len(told)
    assert layout == "ratings" or tally(read(VOTES[layout])) == tally(told)


@pytest.mark.parametrize("layout", LABEL_LAYOUTS[1:])
def test_labels(layout):
    content = LABELS[layout] + (" / 5,milk" if layout == "class" else "")
    options = {
        "ratings": {"layout": "ratings", "columns": "2-3"},
        "long": {"rows": {"row": ["ann"], "age": [40]}},
    }
    X, Y = read_label_table(as_file(content), **options.get(layout, {}))
    assert X.row(0) == (40,)
    assert np.array(Y.to_pairs()[1:3])[:, 0].tolist() == ["tea", "milk"]
