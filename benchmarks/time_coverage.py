"""Do the bands of drifting scores hold the truth, and what is lost where nothing drifts?"""

import warnings

import numpy as np
from scipy.special import expit

from preflearn import BradleyTerry, Comparisons, DynamicBradleyTerry

#: Items, games, times, and how far apart in their numbers two opponents may be.
DESIGNS = {
    "2 items, 400 games": (2, 400, 100, 1),
    "8 items, 800 games": (8, 800, 40, 7),
    "20 items, 4,000 games": (20, 4000, 200, 19),
    "100 items, 1,500 games": (100, 1500, 30, 99),
    "30 items who meet neighbours, 3,000 games": (30, 3000, 50, 2),
    "500 items, 20,000 games": (500, 20_000, 50, 499),
}


def truth(kind, n_items, n_times, rng):
    """Give (times, items) scores. None of the kinds is the model's own prior."""
    start, moment = rng.normal(0, 0.8, n_items), np.linspace(0, 1, n_times)[:, None]
    change = {
        "none": 0 * moment,
        "random walk": rng.normal(0, n_times**-0.5, (n_times, n_items)).cumsum(axis=0),
        "waves": 0.7 * np.sin(2 * np.pi * (1.5 * moment + rng.random(n_items))),
        "jumps": rng.normal(0, 1, n_items) * (moment > rng.random(n_items)),
    }
    scores = start + change[kind]
    return scores - scores.mean(axis=1, keepdims=True)


def games(scores, n_games, reach, rng):
    n_times, n_items = scores.shape
    time, first = rng.integers(n_times, size=n_games), rng.integers(n_items, size=n_games)
    second = (first + rng.integers(1, reach + 1, n_games)) % n_items
    won = rng.random(n_games) < expit(scores[time, first] - scores[time, second])
    return Comparisons(first, second, won, time=time, items=range(n_items))


def measure(kind, design, seed):
    """Give the coverage, and the mean squared errors of the dynamic and the static model."""
    (n_items, n_games, n_times, reach), rng = design, np.random.default_rng(seed)
    scores = truth(kind, n_items, n_times, rng)
    votes = games(scores, n_games, reach, rng)
    history = DynamicBradleyTerry().fit(votes).history()
    with warnings.catch_warnings(action="ignore"):
        static = BradleyTerry().fit(votes).predict_utility()[history.item]
    true = scores[history.time.astype(int), history.item]
    inside = (history.low <= true) & (true <= history.high)
    return inside.mean(), np.mean((history.score - true) ** 2), np.mean((static - true) ** 2)


def main():
    kinds = ("none", "random walk", "waves", "jumps")
    print("| Design |", " | ".join(kinds), "|\n|---|---|---|---|---|")
    for name, design in DESIGNS.items():
        seeds, cells = range(max(min(400 // design[0], 30), 1)), []
        for kind in kinds:
            covered, dynamic, static = np.mean([measure(kind, design, s) for s in seeds], axis=0)
            cells.append(f"{covered:.3f}, {np.sqrt(dynamic / static):.2f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
