"""`Tuner` beside BoTorch's `PairwiseGP` with EUBO, on one thread.

python -m benchmarks.tuning [--seeds 0 1 ...] [--functions NAME ...] [--keep FOLDER] [--alone]
"""

import argparse
import json
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import sem
from threadpoolctl import threadpool_limits

import preflearn
from benchmarks.harness import print_table
from benchmarks.tuning_functions import PROBLEMS

ANSWERS = 60


class BoTorchLoop:
    """The loop of BoTorch's tutorial "Bayesian optimization with pairwise comparison data"."""

    def __init__(self, size, seed):
        import torch

        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.cube = torch.tensor([[0.0] * size, [1.0] * size], dtype=torch.float64)
        self.points, self.model, self.failed_fits = self.cube[:0], None, 0

    def ask(self):
        import torch
        from botorch.acquisition.preference import AnalyticExpectedUtilityOfBestOption

        if self.model is None:
            return torch.rand_like(self.cube).numpy()
        return self._maximize(AnalyticExpectedUtilityOfBestOption(pref_model=self.model), 2)

    def tell(self, winner, loser):
        import torch
        from botorch.exceptions import ModelFittingError
        from botorch.fit import fit_gpytorch_mll
        from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood
        from botorch.models.transforms.input import Normalize

        self.points = torch.cat([self.points, torch.tensor(np.array([winner, loser]))])
        pairs = torch.arange(len(self.points)).reshape(-1, 2)
        self.model = PairwiseGP(self.points, pairs, input_transform=Normalize(self.cube.shape[1]))
        try:
            fit_gpytorch_mll(
                PairwiseLaplaceMarginalLogLikelihood(self.model.likelihood, self.model)
            )
        except ModelFittingError:  # the run goes on, with the kernel's first values
            self.failed_fits += 1
            self.model.eval()

    def recommendations(self):
        """The tutorial recommends nothing, so both of the usual rules are tried."""
        from botorch.acquisition import PosteriorMean

        shown = self.points[self.model.posterior(self.points).mean.argmax()].numpy()
        return {"anywhere": self._maximize(PosteriorMean(self.model), 1)[0], "shown": shown}

    def _maximize(self, acquisition, count):
        from botorch.optim import optimize_acqf

        found, _ = optimize_acqf(acquisition, self.cube, q=count, num_restarts=3, raw_samples=512)
        return found.detach().numpy()


class TunerLoop:
    failed_fits = 0

    def __init__(self, size, seed):
        self.names = [f"x{at}" for at in range(size)]
        self.tuner = preflearn.Tuner(dict.fromkeys(self.names, (0.0, 1.0)), random_state=seed)

    def ask(self):
        return [np.array(list(settings.values())) for settings in self.tuner.ask()]

    def tell(self, winner, loser):
        self.tuner.tell(*(dict(zip(self.names, point, strict=True)) for point in (winner, loser)))

    def recommendations(self):
        return {"best": np.array(list(self.tuner.best().values()))}


def run(kind, problem, seed, answers=ANSWERS):
    """Give the final regrets, the CPU seconds of a question with its refit, and the pairs."""
    loop, judge, pairs = kind(problem.size, seed), problem.judge(seed), []
    start = time.process_time()
    for _ in range(answers):
        a, b = loop.ask()
        pairs.append([a, b] if judge(a, b) else [b, a])
        loop.tell(*pairs[-1])
    seconds = (time.process_time() - start) / answers
    return {
        "regret": {rule: float(problem.regret(x)) for rule, x in loop.recommendations().items()},
        "seconds": seconds,
        "failed_fits": loop.failed_fits,
        "pairs": np.array(pairs).tolist(),
    }


@cache
def warm_up(kind):
    run(kind, PROBLEMS["Branin-2"], 0, answers=3)


def peer_run(name, seed, folder):
    """Give BoTorch's run. One that was kept has no `seconds`, since a ratio needs one process."""
    file = folder and folder / f"BoTorch-{name}-{seed}.json"
    if file and file.exists():
        return json.loads(file.read_text()) | {"seconds": None}
    warm_up(BoTorchLoop)
    found = run(BoTorchLoop, PROBLEMS[name], seed)
    if file:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found))
    return found


def regrets(runs):
    """Give the regrets under the rule that did best on average, which favours BoTorch."""
    by_rule = [[one["regret"][rule] for one in runs] for rule in runs[0]["regret"]]
    return np.array(min(by_rule, key=np.mean))


def with_error(values):
    error = f" ± {sem(values):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):.3f}{error}"


def habits(runs):
    """Give the shares of pairs that differ by under 2% of every range, and of values at a bound."""
    pairs = np.array([pair for one in runs for pair in one["pairs"]])
    alike = np.abs(pairs[:, 0] - pairs[:, 1]).max(axis=1) < 0.02
    return f"{alike.mean():.0%}", f"{np.isin(pairs, [0, 1]).mean():.0%}"


def main(functions, seeds, keep, alone):
    warm_up(TunerLoop)
    quality, speed = [], []
    for name in functions:
        sides = {"preflearn": [], "BoTorch": []}
        for seed in seeds:
            sides["preflearn"].append(ours := run(TunerLoop, PROBLEMS[name], seed))
            if alone:
                continue
            sides["BoTorch"].append(peer := peer_run(name, seed, keep))
            if theirs := peer["seconds"]:
                speed.append((name, seed, ours["seconds"], theirs, theirs / ours["seconds"]))
        for library, runs in sides.items():
            if runs:
                found, failed = regrets(runs), sum(one["failed_fits"] for one in runs)
                summary = with_error(found), np.median(found), found.max(), *habits(runs), failed
                quality.append((name, library, len(runs), *summary))
    header = ["Mean regret", "Median", "Worst", "Alike", "At a bound", "Failed fits"]
    print_table(["Function", "Library", "Seeds", *header], quality)
    print_table(["Function", "Seed", "preflearn (s)", "BoTorch (s)", "Times faster"], speed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(16))
    parser.add_argument("--keep", type=Path, help="A folder for BoTorch's runs, to reuse them.")
    parser.add_argument("--alone", action="store_true", help="Leave out BoTorch.")
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
