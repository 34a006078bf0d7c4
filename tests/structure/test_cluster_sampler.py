from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import ndtr
from twins import judge_clusters as twin

from preflearn.data.rows import Coded, Rows
from preflearn.structure.clusters import sampler as cluster_sampler
from preflearn.structure.clusters.answers import gather_answers
from preflearn.structure.clusters.sampler import ClusterPrior, ClusterSampler, ClusterState
from preflearn.structure.clusters.taste_moves import log_likelihood, log_link

N_JUDGES, N_ITEMS, N_FACTORS = 5, 3, 2
# Light tails keep the gaps inside the wall, where the model can be simulated directly.
PRIOR = ClusterPrior(within=(4.0, 2.0), apart=(4.0, 3.0), concentration=(2.0, 2.0))
JUDGE = np.repeat(np.arange(N_JUDGES), 3)
FIRST, SECOND = np.tile([0, 0, 1], N_JUDGES), np.tile([1, 2, 2], N_JUDGES)
LIMIT = 4


def from_prior(rng):
    within, apart = (scale / rng.gamma(shape) for shape, scale in (PRIOR.within, PRIOR.apart))
    alpha, cluster = rng.gamma(PRIOR.concentration[0]) / PRIOR.concentration[1], []
    for seated in range(N_JUDGES):
        at = int(rng.random() * (seated + alpha))
        cluster.append(cluster[at] if at < seated else len(set(cluster)))
    factors = rng.normal(0, N_FACTORS**-0.5, (N_ITEMS, N_FACTORS))
    steps = {"offsets": 1.0, "centres": 1.0, "factors": 1.0, "scale": 0.3, "spread": 0.3}
    return ClusterState(
        factors - factors.mean(axis=0),
        rng.normal(0, (within + apart) ** 0.5, (len(set(cluster)), N_FACTORS)),
        rng.normal(0, within**0.5, (N_JUDGES, N_FACTORS)),
        np.array(cluster),
        *(within, apart, alpha, np.full(N_JUDGES, 2.0), np.full(N_ITEMS, 5.0), steps, 0.2),
    )


def simulate(state, rng):
    utility = state.tastes @ state.factors.T
    chance = ndtr((utility[JUDGE, FIRST] - utility[JUDGE, SECOND]) / np.sqrt(2))
    share = rng.binomial(3, chance) / 3
    answers = gather_answers(
        Rows(
            FIRST,
            SECOND,
            share,
            np.full(len(JUDGE), 3.0),
            JUDGE < 0,
            Coded(np.arange(N_JUDGES), JUDGE),
        ),
        N_ITEMS,
    )
    return ClusterSampler(answers, N_ITEMS, N_FACTORS, PRIOR)


def statistics(state, sampler):
    utility = state.tastes @ state.factors.T
    squares = [
        np.mean(state.offsets**2) / state.within,
        np.mean(state.centres**2) / state.between,
        np.mean(state.factors**2),
        np.mean(utility**2),
    ]
    return [
        *np.log([*squares, state.within, state.apart, state.concentration]),
        len(state.centres),
        state.cluster[0] == state.cluster[1],
        np.log(state.concentration) * len(state.centres),
        log_likelihood(*sampler.answers[:3], utility.ravel()),
    ]


def geweke(move, n_runs, n_steps=2):
    """The largest z score of a drift from the joint distribution of unknowns and answers.

    Each run starts from an exact draw, so the runs are independent and their errors are exact.
    """
    rng, drift = np.random.default_rng(0), []
    for _ in range(n_runs):
        state = from_prior(rng)
        sampler = simulate(state, rng)
        before = statistics(state, sampler)
        for step in range(n_steps):
            sampler = simulate(state, rng) if step else sampler
            getattr(sampler, move)(state, rng, *[1.0] * (move == "sweep"))
        drift.append(np.subtract(statistics(state, sampler), before))
    error = np.std(drift, axis=0) / np.sqrt(n_runs)
    return np.max(np.abs(np.mean(drift, axis=0)) / (error + 1e-9))


def upside_down(real):
    return lambda log_ratio, rng: real(-log_ratio, rng)


@pytest.mark.slow
def test_a_sweep_keeps_the_joint_distribution_unless_a_ratio_is_broken(monkeypatch):
    assert geweke("sweep", 700) < LIMIT
    monkeypatch.setattr(cluster_sampler, "accept_one", upside_down(cluster_sampler.accept_one))
    assert geweke("sweep", 300) > LIMIT


def without_likelihood(real):
    def trajectory(*arguments):
        end, by_row, by_judge = real(*arguments)
        return end, by_row, 0 * by_judge

    return trajectory


def tilted(real):
    return lambda *arguments: real(*arguments) + 1.5


def lenient(real):
    return lambda log_ratio, rng: real(log_ratio / 4, rng)


def eager_to_open(real):
    return lambda *arguments: real(*arguments[:-3], 2 * arguments[-3], *arguments[-2:])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("move", "name", "fault"),
    [
        ("move_offsets", "accept", lenient),
        ("move_centres", "_trajectory", without_likelihood),
        ("move_factors", "_trajectory", without_likelihood),
        ("move_scales", "accept_one", upside_down),
        ("move_variances", "_log_normal", lambda real: lambda x, v: real(x, v) - 3 * np.log(v)),
        ("move_partition", "seat_table", lambda real: lambda *a: real(*a[:3], 3 * a[3])),
        ("relocate_judges", "relocate", eager_to_open),
    ],
)
def test_each_move_passes_and_fails_with_a_broken_ratio(move, name, fault, monkeypatch):
    assert geweke(move, 600) < LIMIT
    monkeypatch.setattr(cluster_sampler, name, fault(getattr(cluster_sampler, name)))
    assert geweke(move, 600) > LIMIT


def test_splits_and_merges_match_enumeration_unless_their_ratio_is_broken():
    rng = np.random.default_rng(0)
    tastes, variances, alpha = rng.normal(size=(4, 2)), (0.5, 2.0), 1.3
    seats = cluster_sampler.seat_table(4, 2, *variances)

    def canonical(cluster):
        return tuple(list(cluster).index(k) for k in cluster)

    exact = {}
    for cluster in {canonical(labels) for labels in np.ndindex(4, 4, 4, 4)}:
        earlier = (tastes[:j][np.array(cluster[:j]) == cluster[j]] for j in range(4))
        seated = (
            twin.log_seat(t, e, alpha, *variances) for t, e in zip(tastes, earlier, strict=True)
        )
        exact[cluster] = np.exp(sum(seated))

    def distance(move):
        cluster, seen = np.zeros(4, np.intp), dict.fromkeys(exact, 0)
        for _ in range(12_000):
            proposal, spare = cluster.copy(), int(np.bincount(cluster, minlength=4).argmin())
            log_ratio = move(
                tastes, proposal, spare, seats, alpha, rng.permutation(4), rng.random(4)
            )
            cluster = proposal if cluster_sampler.accept_one(log_ratio, rng) else cluster
            seen[canonical(cluster)] += 1 / 12_000
        return sum(abs(seen[key] - exact[key] / sum(exact.values())) for key in exact) / 2

    assert distance(cluster_sampler.split_or_merge) < 0.04
    assert distance(tilted(cluster_sampler.split_or_merge)) > 0.04


def with_random_answers(n_items):
    rng = np.random.default_rng(1)
    judge, first = rng.integers(12, size=60), rng.integers(n_items, size=60)
    second = (first + rng.integers(1, n_items, size=60)) % n_items
    outcome, weight = rng.choice([0, 0.3, 0.5, 1], 60), rng.uniform(0, 3, 60)
    rows = Rows(first, second, outcome, weight, judge < 0, Coded(np.arange(13), judge))
    sampler = ClusterSampler(gather_answers(rows, n_items), n_items, 3)
    assert (len(sampler.answers.cell_item) == 13 * n_items) == (n_items == 4)
    return sampler


@pytest.mark.parametrize("n_items", [4, 60])
def test_the_compiled_sweep_follows_its_plain_twin(n_items):
    sampler = with_random_answers(n_items)

    def run():
        rng = np.random.default_rng(2)
        state = sampler.start(rng)
        for warmth in (0, 0.5, 0.9, 1, 1, 1):
            sampler.sweep(state, rng, warmth)
        return asdict(state)

    compiled = run()
    with twin.in_place_of_compiled():
        plain = run()
    for name, value in plain.items():
        assert compiled[name] == pytest.approx(value, abs=1e-3), name


@pytest.mark.parametrize("n_items", [4, 60])
def test_the_forces_are_the_slopes_of_the_likelihood(n_items):
    rng = np.random.default_rng(3)
    sampler = with_random_answers(n_items)
    tastes, factors, one, other = (rng.normal(size=(n, 3)) for n in (13, n_items) * 2)

    def fit(shift):
        return sampler._slopes(sampler._utilities(tastes + shift * one, factors + shift * other))

    pull = fit(0)[1]
    slope = np.vdot(sampler._judge_forces(pull, factors), one)
    slope += np.vdot(sampler._item_forces(pull, tastes), other)
    assert (fit(1e-6)[0] - fit(-1e-6)[0]).sum() / 2e-6 == pytest.approx(slope, rel=1e-5)


def test_the_table_is_the_probit():
    gaps = np.linspace(-32, 32, 2001)
    value, slope = np.transpose([log_link(gap) for gap in gaps])
    assert value == pytest.approx(twin.log_link(gaps), abs=1e-7)
    assert slope == pytest.approx(twin.slope(gaps), abs=1e-5)
    for gap in (-200.0, 200.0):
        assert log_link(gap)[0] == pytest.approx(twin.log_link(gap), rel=0.01)
    assert np.isnan(log_link(np.nan)[0])
