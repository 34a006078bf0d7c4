"""The time to take an answer and choose the next pair, beside BoTorch's refit; and the memory.

python -m benchmarks.active_speed [time|memory]
"""

import json
import statistics
import sys

import numpy as np

import preflearn
from benchmarks.gp_workload import fit_botorch, workload
from benchmarks.harness import print_table, run_python, timed

MODELS = {"PreferenceGP": preflearn.PreferenceGP, "BradleyTerry": preflearn.BradleyTerry}
MANY_ITEMS = 30_000


def step_seconds(model, train, score, n_steps):
    """Give the median time of `partial_fit` on the answer to the last suggestion, and `suggest`."""
    rng, times = np.random.default_rng(0), []
    [(a, b)] = preflearn.suggest(model)
    for _ in range(n_steps):
        won = score[a] - score[b] + np.sqrt(2) * rng.normal() > 0
        answer = preflearn.Comparisons([a], [b], [won], features=train.features)
        seconds, [(a, b)] = timed(lambda new=answer: preflearn.suggest(model.partial_fit(new)))
        times.append(seconds)
    return statistics.median(times)


def beside_botorch():
    fit_botorch(workload(20, 30, 13)[0])
    train, _, score = workload(500, 700, 13)
    peer, _ = timed(lambda: fit_botorch(train))
    for name, estimator in MODELS.items():
        seconds = step_seconds(estimator().fit(train), train, score, 21)
        yield name, seconds, peer, f"1/{peer / seconds:.0f}"


def many_items(name):
    train, _, score = workload(MANY_ITEMS, MANY_ITEMS, 13)
    options = {"optimize": False} if name == "PreferenceGP" else {}
    fit_seconds, model = timed(lambda: MODELS[name](**options).fit(train))
    print(json.dumps([fit_seconds, step_seconds(model, train, score, 3)]))


def memory():
    for name in MODELS:
        _, megabytes, output = run_python("-m", "benchmarks.active_speed", name)
        yield name, *json.loads(output), round(megabytes)


def main(part=None):
    if part in MODELS:
        many_items(part)
    if part in (None, "time"):
        header = ["Model", "Answer and choice (s)", "BoTorch's refit (s)", "Ratio"]
        print_table(header, beside_botorch())
    if part in (None, "memory"):
        print_table(["Model", "First fit (s)", "Answer and choice (s)", "Peak (MB)"], memory())


if __name__ == "__main__":
    main(*sys.argv[1:])
