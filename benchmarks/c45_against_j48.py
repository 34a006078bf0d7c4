"""Our C4.5 beside Weka's J48: the size of the pruned tree, and its probabilities on new rows.

Run `python -m benchmarks.c45_against_j48`. It needs Java, and Weka at `WEKA_JAR` (by default where
Debian's `weka` package puts it).
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import DATA, print_table
from preflearn import PairwiseRanker

WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
SETS = ("banana", "breast-cancer", "diabetes", "flare-solar", "german", "heart", "image", "splice")
MOST_LEVELS = 6


def load(name, *, categories, missing):
    """Give a frame and its classes. Columns with few values may count as categories."""
    table = pl.read_csv(
        next((DATA / "benchmarks" / "classification").glob(f"{name}.csv*")),
        infer_schema_length=None,
    )
    rng = np.random.default_rng(0)
    values = rng.permutation(table.to_numpy().astype(float))[:3000]
    columns = {}
    for index, column in enumerate(values[:, :-1].T):
        levels, codes = np.unique(column, return_inverse=True)
        is_category = categories and len(levels) <= MOST_LEVELS
        # J48 takes values within 0.00001 of each other as equal. Rounding leaves none so near.
        cells = [f"v{code}" for code in codes] if is_category else column.round(4).tolist()
        gaps = rng.random(len(cells)) < missing
        columns[f"x{index}"] = [None if gap else c for c, gap in zip(cells, gaps, strict=True)]
    return pl.DataFrame(columns), (values[:, -1] > 0).astype(int)


def write_arff(path, frame, classes, known):
    """Write rows for Weka. A category that is not in the `known` rows is written as missing."""
    lines = ["@relation rows"]
    for column in known:
        if column.dtype == pl.String:
            levels = column.drop_nulls().unique().sort().to_list()
            frame = frame.with_columns(pl.when(pl.col(column.name).is_in(levels)).then(column.name))
            lines.append(f"@attribute {column.name} {{{','.join(levels)}}}")
        else:
            lines.append(f"@attribute {column.name} numeric")
    rows = frame.with_columns(y=classes).write_csv(include_header=False, null_value="?")
    path.write_text("\n".join([*lines, "@attribute y {0,1}", "@data", rows]))


def j48(train, classes, test):
    """Give J48's number of nodes, and its probabilities of class 0, to three decimals."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("train.arff", "test.arff")]
        write_arff(files[0], train, classes, train)
        write_arff(files[1], test, np.zeros(len(test), int), train)
        command = [
            "java",
            "-cp",
            WEKA,
            "weka.classifiers.trees.J48",
            "-t",
            files[0],
            "-T",
            files[1],
        ]
        tree = subprocess.check_output(command, text=True)
        listing = subprocess.check_output([*command, "-p", "0", "-distribution"], text=True)
    chances = re.findall(r"\*?([\d.]+),\*?[\d.]+\s*$", listing, re.MULTILINE)
    return int(re.search(r"Size of the tree :\s*(\d+)", tree)[1]), np.array(chances, float)


def compare(name, categories, missing):
    frame, classes = load(name, categories=categories, missing=missing)
    cut = len(frame) * 2 // 3
    their_size, theirs = j48(frame[:cut], classes[:cut], frame[cut:])
    ranker = PairwiseRanker("c45").fit(frame[:cut], classes[:cut])
    ours = ranker.predict_pairwise(frame[cut:])[:, 0, 1]
    size, agreeing = len(ranker.model_.members["c45"].value), np.abs(ours - theirs) < 0.00051
    features = "mixed" if categories else "numeric"
    return name, features, f"{missing:.0%}", size, their_size, f"{agreeing.mean():.1%}"


if __name__ == "__main__":
    cases = [(name, *kind) for kind in ((False, 0), (True, 0), (True, 0.15)) for name in SETS]
    header = ["Set", "Features", "Missing", "Nodes", "J48's nodes", "Rows with equal probability"]
    print_table(header, (compare(*case) for case in cases))
