"""The default `PairwiseRanker` on the KEBI label ranking sets, and on two multi-label sets.

python -m benchmarks.label_ranking [--missing 0.3] [--estimator forest] [SET ...]
python -m benchmarks.label_ranking --multilabel
"""

import argparse
import json
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_loss
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import DATA, print_table
from preflearn import LabelPreferences, PairwiseRanker

FOLDER = DATA / "benchmarks"


@cache
def load(folder, name, prefix):
    table = pl.read_csv(next((FOLDER / folder).glob(f"{name}.csv*")), infer_schema_length=None)
    targets = [column for column in table.columns if column.startswith(prefix)]
    return table.drop(targets).to_numpy().astype(float), table[targets].to_numpy().astype(float)


def published():
    """Give the best published Kendall's tau of each set, for complete rankings."""
    table = pl.read_csv(FOLDER / "published-label-ranking.csv").filter(best_seen=1)
    return dict(table["dataset", "kendall_tau"].sort("dataset").iter_rows())


def run_fold(name, fold, options):
    """Give one fold's tau, CPU seconds and blend.

    Each label of a training ranking is deleted with probability `missing`. Test rankings are whole.
    """
    kept = options.cache and options.cache / f"{name}-{options.estimator}-{options.missing}-{fold}"
    if kept and kept.exists():
        return json.loads(kept.read_text())
    X, Y = load("label-ranking", name, "rank_")
    seen = np.where(np.random.default_rng(1).random(Y.shape) < options.missing, np.nan, Y)
    train, test = list(KFold(10, shuffle=True, random_state=0).split(X))[fold]
    start = time.process_time()
    ranker = PairwiseRanker(options.estimator, n_jobs=options.jobs).fit(X[train], seen[train])
    result = ranker.score(X[test], Y[test]), time.process_time() - start, ranker.blend_
    if kept:
        kept.write_text(json.dumps(result))
    return result


def kebi_rows(options):
    best, means = published(), {}
    for name in options.sets or best:
        folds = [run_fold(name, fold, options) for fold in range(options.folds)]
        taus, seconds, blends = zip(*folds, strict=True)
        shares = sum(map(Counter, blends), Counter()).most_common()
        blend = ", ".join(f"{share / len(folds):.0%} {learner}" for learner, share in shares)
        means[name] = np.mean(taus)
        figures = (f"{means[name]:.4f}", f"{np.std(taus, ddof=1):.3f}", f"{best[name]:.3f}")
        yield name, *figures, f"{means[name] - best[name]:+.3f}", f"{np.mean(seconds):.1f}", blend
    ours, theirs = np.mean(list(means.values())), np.mean([best[name] for name in means])
    yield "mean", f"{ours:.4f}", "", f"{theirs:.3f}", f"{ours - theirs:+.3f}", "", ""


def multilabel_row(name):
    """Give ranking losses on the standard split: ours, and those of two models label by label."""
    (X, Y), (new_X, new_Y) = (
        load("multilabel", f"{name}-{s}", "label_") for s in ("train", "test")
    )
    preferences = LabelPreferences.from_multilabel(Y)
    scores = [
        PairwiseRanker(estimator).fit(X, preferences).decision_function(new_X)
        for estimator in ("auto", "logistic", "forest", "c45")
    ]
    linear = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000)))
    scores.append(linear.fit(X, Y).decision_function(new_X))
    scores.append(ExtraTreesRegressor(random_state=0).fit(X, Y).predict(new_X))
    return name, *(f"{label_ranking_loss(new_Y, score):.3f}" for score in scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--estimator", default="auto")
    parser.add_argument("--missing", type=float, default=0.0)
    parser.add_argument("--multilabel", action="store_true")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--folds", type=int, default=10, help="run the first so many of the ten")
    parser.add_argument("--cache", type=Path, help="a folder of finished folds, to resume from")
    options = parser.parse_args()
    if options.multilabel:
        header = ["Set", "auto", "logistic", "forest", "c45", "LogisticRegression", "ExtraTrees"]
        print_table(header, map(multilabel_row, ("emotions", "yeast")))
    else:
        header = ["Set", "Tau", "SD", "Published", "Gap", "CPU s a fold", "Mean blend"]
        print_table(header, kebi_rows(options))


if __name__ == "__main__":
    main()
