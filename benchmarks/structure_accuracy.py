"""How well aspects and clusters fit, predict and recover planted structure.

python -m benchmarks.structure_accuracy [deviances|celebrities|families|groups|held-out|chains ...]
"""

import sys
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.model_selection import KFold

from benchmarks.harness import print_table
from benchmarks.structure_data import (
    JUDGED_SETS,
    count_matrix,
    judged_votes,
    planted_aspects,
    planted_groups,
)
from preflearn import (
    BradleyTerry,
    Comparisons,
    EliminationByAspects,
    JudgeClusters,
    PreferenceWarning,
)

Rows = Iterator[tuple[object, ...]]

PROFESSIONS = np.hstack([np.eye(9), np.repeat(np.eye(3), 3, axis=0)])
DRUGS = np.column_stack([np.eye(6), np.arange(6) >= 1, np.arange(6) >= 3])
OFFSET_SCALES = (0.5, 1, 1.5, 2, 2.5, 3, 4, 6)
#: Clear groups are found long before R-hat says so.
SHORT = {"n_draws": 80, "n_chains": 2}


def deviances() -> Rows:
    yield "Set", "Shared aspects", "Deviance", "Degrees of freedom"
    for name, aspects, widths in (
        ("celebrities", PROFESSIONS, (9, 12)),
        ("drugrisk_male30", DRUGS, (6, 7, 8)),
    ):
        votes = Comparisons.from_counts(count_matrix(name)[0])
        for width in widths:
            model = EliminationByAspects(aspects=aspects[:, :width]).fit(votes)
            yield name, width - len(aspects), f"{model.deviance_:.3f}", model.degrees_of_freedom_


def celebrities() -> Rows:
    """Leave out one pair at a time, and score the probability of its count."""
    yield "Model", "Mean negative log probability"
    counts = count_matrix("celebrities")[0]
    for name, aspects in (("Bradley-Terry", np.eye(9)), ("Tree", PROFESSIONS), ("Buffet", None)):
        pairs = zip(*np.triu_indices(9, 1), strict=True)
        losses = Parallel(-1)(delayed(_left_out)(counts, aspects, *pair) for pair in pairs)
        yield name, float(np.mean(losses))


def families() -> Rows:
    yield "Seed", "Families found", "Other aspects", "Least sharing within", "Most between", "R-hat"
    for seed in range(3):
        votes, family = planted_aspects(seed)
        model = EliminationByAspects(random_state=seed).fit(votes)
        shared = {tuple(column) for column in model.aspects_.T if column.sum() > 1}
        planted = {tuple(family == k) for k in range(3)}
        same, sharing = family[:, None] == family, model.sharing_
        found = (len(shared & planted), len(shared - planted))
        yield seed, *found, sharing[same].min(), sharing[~same].max(), model.diagnostics_.r_hat


def groups() -> Rows:
    yield "Planted groups", "Seed", "Clusters", "Adjusted Rand index"
    runs = [(4, seed) for seed in range(10)] + [(1, seed) for seed in range(3)]
    yield from Parallel(-1)(delayed(_recovered)(*run) for run in runs)


def held_out() -> Rows:
    """Five folds over the comparisons. The offsets' scale is picked on the test folds."""
    yield "Set", "Pooled", "Per-judge offsets", "JudgeClusters", "Below pooled"
    for name in JUDGED_SETS:
        votes = judged_votes(name)
        designs = [_with_offsets(votes, scale) for scale in OFFSET_SCALES]
        chances = np.empty((2 + len(designs), len(votes)))
        folds = list(KFold(5, shuffle=True, random_state=0).split(votes))
        fitted = Parallel(-1)(delayed(_predicted)(votes[a], votes[b]) for a, b in folds)
        for (train, test), predicted in zip(folds, fitted, strict=True):
            chances[0, test] = BradleyTerry().fit(votes[train]).predict_proba(votes[test])[:, 1]
            chances[1, test] = predicted
            for row, design in enumerate(designs, 2):
                chances[row, test] = _logistic(design, votes.outcome, train, test)
        pooled, ours, *offsets = (
            log_loss(votes.outcome, chance, labels=[0, 1]) for chance in chances
        )
        yield name, pooled, min(offsets), ours, f"{1 - ours / pooled:.0%}"


def chains() -> Rows:
    yield "Set", "Model", "R-hat", "Effective draws", "Cluster sizes, or shared aspects"
    runs = [
        (name, model) for model in (JudgeClusters, EliminationByAspects) for name in JUDGED_SETS
    ]
    yield from Parallel(-1, return_as="generator")(delayed(_diagnosed)(*run) for run in runs)


def _diagnosed(name: str, kind: type) -> tuple[object, ...]:
    model = kind(random_state=0).fit(judged_votes(name))
    if kind is JudgeClusters:
        found = model.cluster_sizes_.tolist()
    else:
        found = model.aspects_.shape[1] - len(model.items_)
    return name, kind.__name__, model.diagnostics_.r_hat, f"{model.diagnostics_.ess:.0f}", found


def _left_out(counts: np.ndarray, aspects: np.ndarray | None, i: int, j: int) -> float:
    rest, pair = counts.copy(), [(i, j)]
    rest[i, j] = rest[j, i] = 0
    model = EliminationByAspects(aspects=aspects, random_state=0).fit(Comparisons.from_counts(rest))
    chance = model.sample_proba(pair) if aspects is None else model.predict_proba(pair)[:, 1]
    return -np.log(binom.pmf(counts[i, j], counts[i, j] + counts[j, i], chance).mean())


def _recovered(n_groups: int, seed: int) -> tuple[object, ...]:
    votes, group = planted_groups(seed, n_groups=n_groups)
    with warnings.catch_warnings(action="ignore", category=PreferenceWarning):
        model = JudgeClusters(**SHORT, random_state=seed).fit(votes)
    return n_groups, seed, model.n_clusters_, adjusted_rand_score(group, model.clusters_)


def _predicted(train: Comparisons, test: Comparisons) -> np.ndarray:
    """Predictions settle long before the partition does, so the chains are not extended."""
    with (
        mock.patch("preflearn.inference.methods.chains._DRAW_COST", 0),
        warnings.catch_warnings(action="ignore", category=PreferenceWarning),
    ):
        return JudgeClusters(n_chains=2, random_state=0).fit(train).predict_proba(test)[:, 1]


def _with_offsets(votes: Comparisons, scale: float) -> sparse.csr_array:
    """Columns for the shared scores and for each judge's offsets, scaled by their priors."""
    size, rows = len(votes.items), np.arange(len(votes))
    own = size * (1 + np.unique(votes.judge, return_inverse=True)[1])
    columns = [votes.first_index, votes.second_index]
    columns += [own + column for column in columns]
    values = np.repeat([10, -10, scale, -scale], len(votes))
    indices = (np.tile(rows, 4).astype(np.int32), np.concatenate(columns).astype(np.int32))
    return sparse.csr_array((values, indices))


def _logistic(
    design: sparse.csr_array, won: np.ndarray, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    # Every other row is turned around, since a set may list the winner first throughout.
    sign = np.where(train % 2, 1.0, -1.0)
    model = LogisticRegression(fit_intercept=False, solver="liblinear")
    model.fit(sparse.csr_array(design[train] * sign[:, None]), (won[train] > 0.5) == (sign > 0))
    return model.predict_proba(design[test])[:, 1]


if __name__ == "__main__":
    warnings.simplefilter("ignore", PreferenceWarning)
    tables = (deviances, celebrities, families, groups, held_out, chains)
    by_name = {table.__name__.replace("_", "-"): table for table in tables}
    for wanted in sys.argv[1:] or by_name:
        rows = by_name[wanted]()
        print_table([str(heading) for heading in next(rows)], rows)
