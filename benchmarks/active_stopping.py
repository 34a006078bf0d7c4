"""How often `assess` calls a result settled, when it is consulted after every answer.

python -m benchmarks.active_stopping [--runs 40] [--cache FOLDER]
"""

import argparse

import numpy as np
from joblib import Memory

import preflearn
from benchmarks.harness import print_table

MOST_ANSWERS = 100
CASES = [
    ("coin", 2, "ranking"),
    ("coin", 6, "ranking"),
    ("coin, items with 2 features", 6, "ranking"),
    ("faultless", 6, "ranking"),
    ("faultless", 6, "best"),
    ("noisy", 6, "ranking"),
    ("noisy", 6, "best"),
]


def run(judge, n_items, goal, seed):
    """Give the answers used and how much of the result is right, or `None` if it never settles."""
    rng = np.random.default_rng(seed)
    utility, rows = rng.normal(0, 3, n_items), []
    signal, noise = {"faultless": (1, 0), "noisy": (1, np.sqrt(2))}.get(judge, (0, 1))
    features = rng.random((n_items, 2)) if "features" in judge else None
    table = {"items": range(n_items), "features": features}
    model = preflearn.BradleyTerry() if features is None else preflearn.PreferenceGP()
    model.fit(preflearn.Comparisons([], [], **table))
    fitted_at = 0
    while len(rows) < MOST_ANSWERS:
        [(a, b)] = preflearn.suggest(model, goal=goal, random_state=seed)
        rows.append((a, b, signal * (utility[a] - utility[b]) + noise * rng.normal() > 0))
        votes = preflearn.Comparisons(*zip(*rows, strict=True), **table)
        if len(rows) > 1.2 * fitted_at:
            model.fit(votes)
            fitted_at = len(rows)
        else:
            model.partial_fit(votes[-1:])
        if preflearn.assess(model, goal=goal).settled:
            score, (a, b) = model.predict_utility(), np.triu_indices(n_items, 1)
            in_order = np.mean((score[a] > score[b]) == (utility[a] > utility[b]))
            return len(rows), score.argmax() == utility.argmax() if goal == "best" else in_order
    return None


def row(judge, n_items, goal, n_runs, memory):
    cached = memory.cache(run)
    stops = [stop for seed in range(n_runs) if (stop := cached(judge, n_items, goal, seed))]
    answers = f"{np.median([count for count, _ in stops]):.0f}" if stops else ""
    right = f"{np.mean([share for _, share in stops]):.1%}" if stops and "coin" not in judge else ""
    return judge, n_items, goal, f"{len(stops)} of {n_runs}", answers, right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--cache", help="A folder of finished runs, to resume from.")
    given = parser.parse_args()
    memory = Memory(given.cache, verbose=0)
    header = ["Judge", "Items", "Goal", "Settled", "Median answers", "Right when settled"]
    print_table(header, (row(*case, given.runs, memory) for case in CASES))


if __name__ == "__main__":
    main()
