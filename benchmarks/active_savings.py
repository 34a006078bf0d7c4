"""What chosen questions save, for items without features: on the ranking, and on the best item.

python -m benchmarks.active_savings ranking [--items 64 500] [--noise 1 3 10] [--seeds 20]
python -m benchmarks.active_savings best [--items 64] [--noise 1 3] [--seeds 20]
"""

import argparse
from itertools import product

import numpy as np
from scipy.stats import kendalltau

import preflearn
from benchmarks.harness import print_table

SPREAD = 3.0
BUDGET = 10


class World:
    """Items with normal utilities, and a judge who sees each with normal noise."""

    def __init__(self, n_items, noise, seed):
        self.rng, self.noise = np.random.default_rng(seed), noise
        self.utility = self.rng.normal(0, SPREAD, n_items)
        self.votes = np.empty((0, 3), dtype=int)

    def ask(self, pairs):
        first, second = np.transpose(pairs)
        seen = self.utility[first] - self.utility[second]
        won = seen + np.sqrt(2) * self.noise * self.rng.normal(size=len(seen)) > 0
        self.votes = np.vstack([self.votes, np.column_stack([first, second, won])])

    def ask_at_random(self, count):
        size = len(self.utility)
        first = self.rng.integers(size, size=count)
        self.ask(np.column_stack([first, (first + self.rng.integers(1, size, count)) % size]))

    def comparisons(self):
        return preflearn.Comparisons(*self.votes.T, items=range(len(self.utility)))


def chosen_scores(world, goal, batch):
    """Yield the scores after each answer an item, when the prior scale is also learned anew."""
    model, size = preflearn.BradleyTerry().fit(world.comparisons()), len(world.utility)
    while True:
        world.ask(preflearn.suggest(model, n=batch, goal=goal, random_state=world.rng))
        if len(world.votes) % size:
            model.partial_fit(world.comparisons()[-batch:])
        else:
            yield model.fit(world.comparisons()).predict_utility()


def random_scores(world, per_item):
    world.ask_at_random(per_item * len(world.utility) - len(world.votes))
    return preflearn.BradleyTerry().fit(world.comparisons()).predict_utility()


def ranking_row(n_items, noise, seeds):
    def tau(worlds, scores):
        return np.mean([kendalltau(w.utility, s)[0] for w, s in zip(worlds, scores, strict=True)])

    worlds = [World(n_items, noise, seed) for seed in seeds]
    aim = tau(worlds, [random_scores(world, BUDGET) for world in worlds])
    worlds = [World(n_items, noise, seed) for seed in seeds]
    batch = next(n_items // k for k in range(4, 0, -1) if n_items % k == 0)
    runs, curve = [chosen_scores(world, "ranking", batch) for world in worlds], [0.0]
    while curve[-1] < aim and len(curve) <= 2 * BUDGET:
        curve.append(tau(worlds, [next(run) for run in runs]))
    if curve[-1] < aim:
        return n_items, noise, f"{aim:.3f}", f"over {2 * BUDGET}", "none"
    needed = len(curve) - 2 + (aim - curve[-2]) / (curve[-1] - curve[-2])
    return n_items, noise, f"{aim:.3f}", f"{needed:.1f}", f"{1 - needed / BUDGET:.0%}"


def regret_rows(n_items, noise, seeds, budgets):
    def regrets(goal, seed):
        world = World(n_items, noise, seed)
        if goal is None:
            scores = [random_scores(world, per_item) for per_item in budgets]
        else:
            run = chosen_scores(world, goal, 8 if n_items % 8 == 0 else 1)
            every = [next(run) for _ in range(budgets[-1])]
            scores = [every[per_item - 1] for per_item in budgets]
        return [world.utility.max() - world.utility[score.argmax()] for score in scores]

    for goal in (None, "ranking", "best"):
        found = np.array([regrets(goal, seed) for seed in seeds])
        cells = (f"{at.mean():.2f} ± {at.std(ddof=1) / len(at) ** 0.5:.2f}" for at in found.T)
        yield n_items, noise, f'`goal="{goal}"`' if goal else "random", *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["ranking", "best"])
    parser.add_argument("--items", type=int, nargs="+")
    parser.add_argument("--noise", type=float, nargs="+")
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    seeds, budgets = range(given.seeds), (2, 3, 5)
    if given.goal == "ranking":
        cases = product(given.items or [64, 500], given.noise or [1, 3, 10])
        header = ["Items", "Noise", f"Tau of random at {BUDGET}", "Chosen need", "Saving"]
        print_table(header, (ranking_row(*case, seeds) for case in cases))
    else:
        cases = product(given.items or [64], given.noise or [1, 3])
        header = ["Items", "Noise", "Questions", *(f"{count} an item" for count in budgets)]
        print_table(header, (row for case in cases for row in regret_rows(*case, seeds, budgets)))


if __name__ == "__main__":
    main()
