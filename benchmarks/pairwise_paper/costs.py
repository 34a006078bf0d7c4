"""Section 4: the cost of pairwise ranking against that of constraint classification."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from benchmarks.harness import print_table, timed
from benchmarks.pairwise_paper.setting import agents
from preflearn import ConstraintRanker, PairwiseRanker
from preflearn.data.label_preferences import as_label_preferences, form_of
from preflearn.labels.aggregation import AGGREGATIONS

SIZES = (5, 10, 20, 30)


def costs():
    """Section 4: training examples, and seconds to fit on one thread, summed over three agents."""
    warm = next(agents(5))
    for method in AGGREGATIONS:
        warm.fit(warm.Y).set_params(aggregation=method).predict(warm.X)
    _measure(warm, "ranking")

    rows, powers = [], []
    for kind in ("ranking", "classification"):
        found = np.array([np.sum([_measure(a, kind) for a in agents(c, 3)], axis=0) for c in SIZES])
        for c, (examples, *seconds) in zip(SIZES, found, strict=True):
            rows.append([kind, c, f"{examples / 3:,.0f}", *(f"{s:.3f}" for s in seconds)])
        slopes = np.polyfit(np.log(SIZES), np.log(found), 1)[0]
        powers.append([kind, "power of c", *(f"{slope:.1f}" for slope in slopes)])
    header = ["Preferences", "Labels", "Examples", "SVM, pairwise", "SVM, expanded"]
    print_table([*header, "Pairwise C4.5", "Pairwise logistic", "ConstraintRanker"], rows + powers)

    def predicting(c):
        ranker = (agent := next(agents(c))).fit(agent.Y)
        rankers = (ranker.set_params(aggregation=method) for method in AGGREGATIONS)
        return c, *(f"{timed(partial(r.predict, agent.X_test))[0]:.3f}" for r in rankers)

    print("\nSeconds to predict 1,000 rows with C4.5:")
    print_table(["Labels", *AGGREGATIONS], map(predicting, (10, 20)))


def _measure(agent, kind):
    X, Y = scale(agent.X), as_label_preferences(agent.preferences(kind))
    fits = [
        partial(_pairwise_svm, X, Y),
        partial(_expanded_svm, X, Y),
        partial(PairwiseRanker("c45").fit, X, Y),
        partial(PairwiseRanker("logistic", C=1.0).fit, X, Y),
        partial(ConstraintRanker(C=1.0).fit, X, Y),
    ]
    return form_of(Y).n_preferences, *(timed(fit)[0] for fit in fits)


def _pairwise_svm(X, Y):
    for signs in form_of(Y).signs(*form_of(Y).seen_pairs()):
        if signs.min() < 0 < signs.max():
            LinearSVC(dual=False).fit(X[signs != 0], signs[signs != 0])


def _expanded_svm(X, Y):
    """Two examples of c x d features for each preference, kept sparse, in one problem."""
    row, winner, loser, _ = form_of(Y).triples()
    rows = np.column_stack([X, np.ones(len(X))])[row]
    d = rows.shape[1]
    columns = (np.column_stack([winner, loser])[:, :, None] * d + np.arange(d)).astype(np.int32)
    starts = np.arange(len(row) + 1, dtype=np.int32) * 2 * d
    parts = (np.hstack([rows, -rows]).ravel(), columns.ravel(), starts)
    design = sparse.csr_array(parts, shape=(len(row), Y.n_labels * d))
    sides = np.repeat([1, -1], len(row))
    LinearSVC(dual=False, fit_intercept=False).fit(sparse.vstack([design, -design]), sides)
