import importlib.util
from pathlib import Path

import numpy as np
import pytest
from twins import buffet as twin

from preflearn.structure.aspects import moves as aspect_moves
from preflearn.structure.aspects.buffet import BuffetSampler, as_matrix
from preflearn.structure.aspects.rule import choice_chances, leads

N_ITEMS, LAPSE, LIMIT = 4, 0.05, 4


def from_prior(rng):
    """The buffet as its story tells it, customer by customer."""
    alpha, dishes = rng.exponential(), []
    for item in range(N_ITEMS):
        dishes = [d | (rng.random() * (item + 1) < d.bit_count()) << item for d in dishes]
        dishes += [1 << item] * rng.poisson(alpha / (item + 1))
    patterns = np.zeros(100, np.int64)
    patterns[: N_ITEMS + len(dishes)] = [1 << item for item in range(N_ITEMS)] + dishes
    return patterns, rng.exponential(size=100), N_ITEMS + len(dishes), alpha


def geweke(scan, n_runs):
    """The largest z score of a drift from the joint distribution, over independent short runs."""
    rng, drift = np.random.default_rng(0), []

    def chances():
        return choice_chances(leads(as_matrix(patterns[:count], N_ITEMS), weights[:count]), LAPSE)

    def statistics():
        sizes = np.bincount(np.bitwise_count(patterns[N_ITEMS:count]), minlength=N_ITEMS + 1)
        logs, fit = np.log(weights[:count]), np.sum(wins * np.log(chances()))
        return [count, *sizes[1:], np.log(alpha), logs[:N_ITEMS].sum(), logs[N_ITEMS:].sum(), fit]

    for _ in range(n_runs):
        patterns, weights, count, alpha = from_prior(rng)
        for step in range(2):
            wins = np.triu(rng.binomial(8, chances()), 1).astype(float)
            wins += np.tril(8 - wins.T, -1)
            if not step:
                before = statistics()
            count, alpha = scan(patterns, weights, count, alpha, wins, LAPSE, 5, rng)
        drift.append(np.subtract(statistics(), before))
    return np.max(np.abs(np.mean(drift, axis=0)) / np.std(drift, axis=0)) * np.sqrt(n_runs)


@pytest.mark.slow
def test_a_scan_keeps_the_joint_distribution():
    assert geweke(aspect_moves.scan, 4000) < LIMIT


@pytest.mark.slow
def test_a_broken_acceptance_ratio_is_caught(tmp_path):
    right, wrong = " / n_neighbours)", ")"
    source = Path(aspect_moves.__file__).read_text()
    assert source.count(right) == 1
    (tmp_path / "broken.py").write_text(source.replace(right, wrong))
    spec = importlib.util.spec_from_file_location("broken", tmp_path / "broken.py")
    broken = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(broken)
    assert geweke(broken.scan, 4000) > LIMIT


@pytest.mark.parametrize(("n_items", "lapse"), [(2, 0.01), (6, 0.0), (6, 0.1)])
def test_the_compiled_scan_follows_its_plain_twin(n_items, lapse):
    wins = np.random.default_rng(0).poisson(2, (n_items, n_items)) * (1 - np.eye(n_items)) / 2

    def run(scan):
        rng = np.random.default_rng(1)
        state = BuffetSampler(wins, lapse).start(rng)
        count, alpha = scan(state.patterns, state.weights, state.count, 3.0, wins, lapse, 25, rng)
        return [alpha, *state.patterns[:count], *state.weights[:count]]

    assert run(aspect_moves.scan) == pytest.approx(run(twin.scan))
