"""What a nearest-neighbour graph adds to ten comparisons between two interleaved half-moons.

python -m benchmarks.gp_moons
"""

import numpy as np
from sklearn.datasets import make_moons

import preflearn
from benchmarks.harness import print_table


def errors(seed, graph):
    """Give the share of wrongly ordered pairs across the moons, among fitted and new items."""
    features, moon = make_moons(400, noise=0.05, random_state=seed)
    rng = np.random.default_rng(seed)
    winners, losers = (rng.choice(np.flatnonzero(moon == side), 10) for side in (1, 0))
    votes = preflearn.Comparisons(winners, losers, features=features)
    model = preflearn.PreferenceGP(graph=graph).fit(votes)
    new, new_moon = make_moons(400, noise=0.05, random_state=1000 + seed)
    return [
        np.mean(utility[side == 1, None] <= utility[side == 0])
        for utility, side in (
            (model.predict_utility(), moon),
            (model.predict_utility(new), new_moon),
        )
    ]


if __name__ == "__main__":
    print_table(
        ["Graph", "Error, % (fitted items)", "Error, % (new items)"],
        (
            (graph, *100 * np.mean([errors(seed, graph) for seed in range(20)], axis=0))
            for graph in (None, "knn")
        ),
    )
