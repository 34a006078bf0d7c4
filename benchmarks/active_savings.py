"""What chosen questions save, for items without features: on the ranking, and on the best item.

python -m benchmarks.active_savings ranking [--items 64 500] [--noise 1 3 10] [--most 12]
python -m benchmarks.active_savings best [--items 64] [--noise 1 3]

Both take [--seeds 20] [--cache FOLDER].
"""

import argparse
from itertools import islice, product

import numpy as np
from joblib import Memory
from scipy.stats import kendalltau

import preflearn
from benchmarks.harness import print_table

SPREAD = 3.0
#: Answers an item: for the tau to be matched, and at which the regret is measured.
BUDGET, REGRET_BUDGETS = 10, (2, 3, 5)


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


def taus(n_items, noise, most, seed):
    """Give the tau of random pairs at the budget, and of chosen ones at 1 to `most` an item."""
    world = World(n_items, noise, seed)
    batch = next(n_items // parts for parts in (4, 3, 2, 1) if n_items % parts == 0)
    scores = [
        random_scores(World(n_items, noise, seed), BUDGET),
        *islice(chosen_scores(world, "ranking", batch), most),
    ]
    return [kendalltau(world.utility, score).statistic for score in scores]


def regrets(n_items, noise, goal, seed):
    """Give how far the top-ranked item's utility is below the best. No goal is random pairs."""
    world = World(n_items, noise, seed)
    if goal is None:
        scores = [random_scores(world, per_item) for per_item in REGRET_BUDGETS]
    else:
        run = chosen_scores(world, goal, 8 if n_items % 8 == 0 else 1)
        every = list(islice(run, REGRET_BUDGETS[-1]))
        scores = [every[per_item - 1] for per_item in REGRET_BUDGETS]
    return [world.utility.max() - world.utility[score.argmax()] for score in scores]


def ranking_rows(given, memory):
    for n_items, noise in product(given.items or [64, 500], given.noise or [1.0, 3.0, 10.0]):
        runs = [memory.cache(taus)(n_items, noise, given.most, s) for s in range(given.seeds)]
        aim, *curve = np.mean(runs, axis=0)
        needed = np.interp(aim, np.maximum.accumulate([0, *curve]), range(given.most + 1))
        found = (f"{needed:.1f}", f"{1 - needed / BUDGET:.0%}")
        yield n_items, noise, f"{aim:.3f}", *(found if max(curve) >= aim else ("more", ""))


def regret_rows(given, memory):
    goals = (None, "ranking", "best")
    for n_items, noise, goal in product(given.items or [64], given.noise or [1.0, 3.0], goals):
        runs = [memory.cache(regrets)(n_items, noise, goal, seed) for seed in range(given.seeds)]
        errors = np.std(runs, axis=0, ddof=1) / np.sqrt(given.seeds)
        cells = map("{:.2f} ± {:.2f}".format, np.mean(runs, axis=0), errors)
        yield n_items, noise, f'`goal="{goal}"`' if goal else "random", *cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["ranking", "best"])
    parser.add_argument("--items", type=int, nargs="+")
    parser.add_argument("--noise", type=float, nargs="+")
    parser.add_argument("--most", type=int, default=12, help="The most chosen answers an item.")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cache", help="A folder of finished runs, to resume from.")
    given = parser.parse_args()
    memory = Memory(given.cache, verbose=0)
    if given.goal == "ranking":
        header = ["Items", "Noise", f"Tau of random at {BUDGET}", "Chosen need", "Saving"]
        print_table(header, ranking_rows(given, memory))
    else:
        header = ["Items", "Noise", "Questions", *(f"{count} an item" for count in REGRET_BUDGETS)]
        print_table(header, regret_rows(given, memory))


if __name__ == "__main__":
    main()
