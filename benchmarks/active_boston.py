"""Chosen against random questions on Boston housing, with and without the graph.

python -m benchmarks.active_boston [--trials 20] [--graph-trials 20] [--cache FOLDER]
"""

import argparse

import numpy as np
from joblib import Memory, Parallel, delayed
from matplotlib.figure import Figure

import preflearn
from benchmarks.harness import DATA, IMAGES, print_table

#: The model is fitted anew, and its error measured, at these numbers of answers.
CHECKPOINTS = (10, 30, 50, 100, 150, 200, 300, 400)
ARMS = {
    "Random": (False, None),
    "Chosen": (True, None),
    "Random, with the graph": (False, "knn"),
    "Chosen, with the graph": (True, "knn"),
}


def trial(features, target, seed, chosen, graph):
    """Give the percentage of all pairs with unequal targets that are wrong, at each checkpoint."""

    def answers(pairs):
        first, second = np.transpose(pairs)
        outcome = (1 + np.sign(target[first] - target[second])) / 2
        return preflearn.Comparisons(first, second, outcome, features=features)

    every = np.column_stack(np.triu_indices(len(target), 1))
    at_random = np.random.default_rng(seed).permutation(every)[: CHECKPOINTS[-1]].tolist()
    truth = np.sign(target[every[:, 0]] - target[every[:, 1]])
    model, pairs, errors = preflearn.PreferenceGP(graph=graph), at_random[: CHECKPOINTS[0]], []
    for count in CHECKPOINTS:
        while chosen and len(pairs) < count:
            size = 5 if count <= 200 else 20
            batch = preflearn.suggest(model, n=size, exclude=pairs, random_state=seed)
            pairs += batch
            if len(pairs) < count:
                model.partial_fit(answers(batch))
        score = model.fit(answers(pairs if chosen else at_random[:count])).predict_utility()
        wrong = np.sign(score[every[:, 0]] - score[every[:, 1]]) != truth
        errors.append(100 * wrong[truth != 0].mean())
    return errors


def plot(errors):
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name in errors:
        chosen, graph = ARMS[name]
        mean, spread = errors[name].mean(axis=0), errors[name].std(axis=0, ddof=1)
        label = f"{name} ({len(errors[name])} trials)"
        colour = "#2f5fd0" if chosen else "#c4572b"
        axes.plot(CHECKPOINTS, mean, "--" if graph else "-", color=colour, marker=".", label=label)
        axes.fill_between(CHECKPOINTS, mean - spread, mean + spread, color=colour, alpha=0.1, lw=0)
    axes.set(xlabel="Answers", ylabel="Pairs in the wrong order (%)", title="Boston housing")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)
    IMAGES.mkdir(parents=True, exist_ok=True)
    figure.savefig(IMAGES / "active-boston.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--graph-trials", type=int, default=20, help="These take far longer.")
    parser.add_argument("--cache", help="A folder of finished runs, to resume from.")
    given = parser.parse_args()
    run = Memory(given.cache, verbose=0).cache(trial)
    path = DATA / "benchmarks" / "instance" / "boston-housing.csv"
    table, errors = np.loadtxt(path, delimiter=",", skiprows=1), {}
    # Copies hash alike here and in a worker, so the cache does not depend on the number of cores.
    features, target = table[:, :-1].copy(), table[:, -1].copy()

    def rows():
        for name, (chosen, graph) in ARMS.items():
            seeds = range(given.graph_trials if graph else given.trials)
            if not seeds:
                continue
            tasks = (delayed(run)(features, target, s, chosen, graph) for s in seeds)
            found = errors[name] = np.array(Parallel(n_jobs=-1)(tasks))
            yield name, len(seeds), *(f"{at.mean():.2f} ± {at.std(ddof=1):.2f}" for at in found.T)

    print_table(["Questions", "Trials", *map(str, CHECKPOINTS)], rows())
    plot(errors)


if __name__ == "__main__":
    main()
