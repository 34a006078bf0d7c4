"""Learn from raw texts, with whole topics left out: convincing arguments, and a router.

python -m benchmarks.texts arguments
python -m benchmarks.texts router [VECTORS.npy]    # the file keeps the vectors for another run
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold

import preflearn
from benchmarks.harness import DATA, print_table
from preflearn.cli.main import main
from preflearn.texts.feature import COUNTS, surface_counts

TEXTS = DATA / "real" / "texts"


def command(*words):
    """Run the command line in this process, which embeds each text once for all the folds."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def arguments(folder):
    """Fit on the raw votes of the other debates, and predict each pair's majority."""
    texts = pl.read_csv(TEXTS / "ukpconvarg_arguments.csv").select("id", "debate", "argument")
    votes = pl.read_csv(TEXTS / "ukpconvarg_votes.csv.gz")
    lead = (pl.col("value") == "a1").cast(int) - (pl.col("value") == "a2").cast(int)
    pairs = votes.group_by("debate", "arg1", "arg2", maintain_order=True).agg(lead=lead.sum())
    pairs = pairs.filter(pl.col("lead") != 0)
    length = dict(texts.select("id", pl.col("argument").str.len_chars()).iter_rows())
    known, new, train, test, model = (
        folder / name for name in ("known.csv", "new.csv", "votes.csv", "pairs.csv", "model.plm")
    )
    topic = pl.col("debate").str.split("_").list.first()
    for unit, group in (("A side of a debate", pl.col("debate")), ("Both sides", topic)):
        right = {"preflearn rank --text": [], "Longer wins": []}
        for name in texts.select(group).to_series().unique(maintain_order=True):
            texts.filter(group != name).drop("debate").write_csv(known)
            texts.filter(group == name).drop("debate").write_csv(new)
            votes.filter(group != name).drop("debate").write_csv(train)
            asked = pairs.filter(group == name)
            asked.select("arg1", "arg2").write_csv(test)
            command("rank", train, "--items", known, "--text", "argument", "--save", model)
            printed = command("predict", model, test, "--items", new, "--format", "csv")
            chance = pl.read_csv(io.StringIO(printed))["p_first"].to_numpy()
            longer = [length[a] - length[b] for a, b in asked.select("arg1", "arg2").iter_rows()]
            for hits, said in zip(right.values(), (chance - 0.5, longer), strict=True):
                hits.append((1 + np.sign(said) * np.sign(asked["lead"].to_numpy())) / 2)
        for method, hits in right.items():
            by_fold = [fold.mean() for fold in hits]
            yield unit, len(hits), method, np.concatenate(hits).mean(), np.mean(by_fold)


def apgr(score, gain):
    """The area under the share of the gap recovered, as the highest scores go to the strong model.

    `gain` is 1 where only the strong model is right, and -1 where only the weak one is.
    """
    _, tied = np.unique(-score, return_inverse=True)
    ordered = (np.bincount(tied, gain) / np.bincount(tied))[np.sort(tied)]
    return float((np.cumsum(ordered) - ordered / 2).mean() / gain.sum())


def tuned_logistic(X, y, subjects):
    grid, folds = {"C": np.logspace(-2, 2, 5)}, GroupKFold(3)
    search = GridSearchCV(LogisticRegression(max_iter=1000), grid, cv=folds, scoring="neg_log_loss")
    return search.fit(X, y, groups=subjects)


def router(cache=None):
    rows = pl.read_csv(TEXTS / "routellm_mmlu.csv.gz")
    if cache and Path(cache).exists():
        vectors = np.load(cache)
    else:
        vectors = preflearn.embed(rows["prompt"], verbose=True)
        if cache:
            np.save(cache, vectors)
    kept = ~rows["contaminated"].to_numpy()
    rows, vectors = rows.filter(kept), vectors[kept]
    # These are the features of `labels --text prompt`, with which it counts ties as halves.
    X = pl.DataFrame(surface_counts(rows["prompt"]), schema=COUNTS).with_columns(prompt=vectors)
    marks, subjects = rows[:, 1:3].to_numpy().astype(float), rows["subject"].to_numpy()
    Y = preflearn.LabelPreferences.from_multilabel(marks, labels=["weak", "strong"])
    gain = marks[:, 1] - marks[:, 0]

    def ours(train, test):
        ranker = preflearn.PairwiseRanker(ties="half", random_state=0).fit(X[train], Y[train])
        return ranker.decision_function(X[test])[:, 1]

    def only_strong(train, test):
        model = tuned_logistic(vectors[train], gain[train] > 0, subjects[train])
        return model.predict_proba(vectors[test])[:, 1]

    def which_wins(train, test):
        return only_strong(train[gain[train] != 0], test)

    def expected_gain(train, test):
        model = tuned_logistic(vectors[train], gain[train], subjects[train])
        return model.predict_proba(vectors[test]) @ model.classes_

    methods = {
        "preflearn labels --text": ours,
        "Random": lambda train, test: 0.0,
        "Logistic: is only the strong model right?": only_strong,
        "Logistic: where they differ, which is right?": which_wins,
        "Logistic: the expected gain, from three classes": expected_gain,
    }
    folds = list(GroupKFold(5, shuffle=True, random_state=0).split(gain, groups=subjects))
    by_subject = [np.flatnonzero(subjects == name) for name in np.unique(subjects)]
    drawn = np.random.default_rng(0).integers(len(by_subject), size=(300, len(by_subject)))
    samples = [np.concatenate([by_subject[k] for k in draw]) for draw in drawn]
    resampled = []
    for name, method in methods.items():
        score = np.empty(len(gain))
        for train, test in folds:
            score[test] = method(train, test)
        resampled.append(np.array([apgr(score[at], gain[at]) for at in samples]))
        by_fold = np.mean([apgr(score[test], gain[test]) for _, test in folds])
        yield name, apgr(score, gain), by_fold, np.std(resampled[0] - resampled[-1])


if __name__ == "__main__":
    if sys.argv[1:2] == ["router"]:
        header = ["Router", "APGR", "Mean of folds", "Standard error of the gap to preflearn"]
        print_table(header, router(*sys.argv[2:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            header = ["Left out", "Folds", "Method", "Accuracy", "Mean of folds"]
            print_table(header, arguments(Path(folder)))
