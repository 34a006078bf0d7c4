"""The results that are tables of quality."""

import numpy as np

from benchmarks.harness import print_table
from benchmarks.pairwise_paper.setting import LABEL_COUNTS, agents
from preflearn import PairwiseRanker, metrics
from preflearn.datasets import drop_preferences, randomize_preferences
from preflearn.labels.aggregation import AGGREGATIONS

#: The paper's means and standard deviations of error, both deviations, and rank correlation.
PUBLISHED = {
    (5, "ranking"): [(13.380, 8.016), (0.295, 0.096), (0.663, 0.201), (0.907, 0.038)],
    (5, "classification"): [(14.400, 8.262), (0.567, 0.234), (1.236, 0.537), (0.783, 0.145)],
    (5, "complement"): [(32.650, 14.615), (0.401, 0.120), (0.864, 0.248), (0.872, 0.051)],
    (10, "ranking"): [(15.820, 8.506), (0.594, 0.121), (1.823, 0.293), (0.940, 0.018)],
    (10, "classification"): [(16.670, 9.549), (1.559, 0.312), (4.103, 0.757), (0.711, 0.108)],
    (10, "complement"): [(24.310, 9.995), (0.617, 0.116), (1.858, 0.287), (0.937, 0.018)],
    (20, "ranking"): [(24.030, 4.251), (1.012, 0.057), (3.461, 0.204), (0.966, 0.004)],
    (20, "classification"): [(26.370, 5.147), (3.320, 0.389), (10.526, 1.125), (0.697, 0.066)],
    (20, "complement"): [(32.300, 3.264), (1.026, 0.055), (3.479, 0.191), (0.966, 0.004)],
}
#: More agents than the paper's ten, so that a gap is mostly the paper's sampling error, not ours.
MANY_AGENTS = 50


def table_1():
    """Table 1: C4.5 and voting. Each cell is ours (the paper's; the gap in its deviations)."""
    rows, gaps = [], []
    for (c, kind), published in PUBLISHED.items():
        found = [a.measure(a.fit(a.preferences(kind))) for a in agents(c, MANY_AGENTS)]
        ours, (theirs, spread) = np.mean(found, axis=0), np.transpose(published)
        gaps.append((ours - theirs) / spread)
        cells = zip((1, 3, 3, 3), ours, theirs, gaps[-1], strict=True)
        rows.append([c, kind, *(f"{x:.{n}f} ({y:.{n}f}; {z:+z.1f})" for n, x, y, z in cells)])
    header = [
        "Labels",
        "Preferences",
        "Top error, %",
        "Mean deviation",
        "Max deviation",
        "Spearman",
    ]
    print_table(header, rows)
    worst = np.abs(gaps).max(axis=0)
    print(f"\nLargest gap: {worst[3]:.2f} for Spearman (target 1), {worst[:3].max():.2f} else (2).")


def samplers():
    """The two ways to draw a row, with complete rankings."""

    def row(sampler):
        rho = [
            np.mean([a.measure(a.fit(a.Y))[3] for a in agents(c, MANY_AGENTS, sampler)])
            for c in LABEL_COUNTS
        ]
        shares = np.array([(a.Y == 1).mean(axis=0) for a in agents(10, 500, sampler)])
        dominated, gini = np.mean(shares.max(axis=1) > 0.5), 1 - (shares**2).sum(axis=1).mean()
        return [sampler, *(f"{x:.3f}" for x in rho), f"{dominated:.2f}", f"{gini:.2f}"]

    header = [
        "Sampler",
        *(f"Spearman, {c} labels" for c in LABEL_COUNTS),
        "One label tops half",
        "Gini",
    ]
    paper = ["the paper", "0.907", "0.940", "0.966", "about 2/3", "about 1/2"]
    print_table(header, [paper, row("normalized"), row("simplex")])


def logistic():
    """The logistic learner, with complete rankings and voting."""

    def row(c):
        found = np.array([a.measure(a.fit(a.Y, "logistic")) for a in agents(c)])
        return (
            c,
            f"{found[:, 0].mean():.1f}",
            f"{found[:, 3].mean():.4f}",
            f"{found[:, 3].min():.4f}",
        )

    print_table(["Labels", "Top error, %", "Spearman", "Worst agent"], map(row, LABEL_COUNTS))


def one_against_all():
    """Error on the top label, in percent, against one classifier for each label."""

    def errors(agent, learner):
        chance = np.zeros(agent.Y_test.shape)
        for label in np.unique(agent.Y.argmin(axis=1)):
            binary = PairwiseRanker(learner, random_state=agent.seed)
            binary.fit(agent.X, np.where(agent.Y[:, [label]] == 1, [1, 2], [2, 1]))
            chance[:, label] = binary.predict_pairwise(agent.X_test)[:, 0, 1]
        pairwise = (agent.fit(agent.preferences(k), learner) for k in ("classification", "ranking"))
        rival = 100 * metrics.top_error(agent.Y_test, -chance)
        return rival, *(agent.measure(ranker)[0] for ranker in pairwise)

    def row(learner, c):
        found = np.array([errors(agent, learner) for agent in agents(c)])
        gain = found[:, 0] - found[:, 1]
        error = gain.std(ddof=1) / np.sqrt(len(gain))
        return (
            learner,
            c,
            *(f"{x:.1f}" for x in found.mean(axis=0)),
            f"{gain.mean():.1f} ± {error:.1f}",
        )

    header = ["Learner", "Labels", "One against all", "Pairwise, classes", "Pairwise, rankings"]
    rows = (row(learner, c) for learner in ("c45", "logistic") for c in LABEL_COUNTS)
    print_table([*header, "Gain on classes ± s.e."], rows)


def aggregations():
    """Kendall's tau of the five aggregations, on the same pair models. Ten labels."""
    conditions = {
        "complete": lambda a: a.Y,
        "top label only": lambda a: a.preferences("classification"),
        "90% dropped": lambda a: drop_preferences(a.Y, 0.9, random_state=a.seed),
        "60% random": lambda a: randomize_preferences(a.Y, 0.6, random_state=a.seed),
    }

    def taus(agent, learner, condition):
        ranker = agent.fit(conditions[condition](agent), learner)
        test = (agent.X_test, agent.Y_test)
        return [ranker.set_params(aggregation=method).score(*test) for method in AGGREGATIONS]

    def row(learner, condition):
        means = np.mean([taus(agent, learner, condition) for agent in agents(10)], axis=0)
        return learner, condition, *(f"{tau:.3f}" for tau in means)

    rows = (row(learner, name) for learner in ("c45", "logistic") for name in conditions)
    print_table(["Learner", "Preferences", *AGGREGATIONS], rows)
