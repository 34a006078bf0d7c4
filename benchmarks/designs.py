"""Simulated votes under designs that people really use, each with its true scores."""

from collections.abc import Callable

import numpy as np

from preflearn import BradleyTerry, Comparisons, suggest

Simulated = tuple[Comparisons, np.ndarray]


def played(truth, first, second, rng) -> Simulated:
    won = truth[first] - truth[second] + rng.logistic(size=len(first)) > 0
    return Comparisons(first, second, won, items=range(len(truth))), truth - truth.mean()


def random_pairs(size, n_votes, rng):
    first = rng.integers(size, size=n_votes)
    return first, (first + rng.integers(1, size, n_votes)) % size


def dense(rng, size=40, n_votes=600, spread=1.0) -> Simulated:
    return played(rng.normal(0, spread, size), *random_pairs(size, n_votes, rng), rng)


def thin(rng, size=60, spread=1.0) -> Simulated:
    """Three votes an item."""
    return dense(rng, size, 3 * size // 2, spread)


def ladder(rng, size=25, games=90, step=0.25, wobble=0.15) -> Simulated:
    """Each version plays the one before, and is on average a `step` better."""
    newer = np.repeat(np.arange(1, size), games)
    return played(np.cumsum(rng.normal(step, wobble, size)), newer, newer - 1, rng)


def matchmaking(rng, size=60, games=30, reach=4, spread=1.5) -> Simulated:
    """Players meet those within `reach` places of their own."""
    first = rng.integers(size, size=games * size)
    second = first + rng.integers(1, reach + 1, len(first)) * rng.choice([-1, 1], len(first))
    real = (second >= 0) & (second < size)
    return played(np.sort(rng.normal(0, spread, size)), first[real], second[real], rng)


def leagues(rng, count=4, teams=12, games=15, between=12, step=1.0, spread=0.6) -> Simulated:
    """Leagues a `step` apart, with few games between neighbouring ones."""
    league = np.repeat(np.arange(count), games * teams)
    lower = np.repeat(np.arange(count - 1), between)
    home, away = np.array(random_pairs(teams, len(league), rng)) + teams * league
    visitor, host = rng.integers(teams, size=(2, len(lower))) + teams * np.array([lower, lower + 1])
    truth = step * np.repeat(np.arange(count), teams) + rng.normal(0, spread, count * teams)
    return played(truth, np.append(home, visitor), np.append(away, host), rng)


def leader(rng, size=40, n_votes=600, lead=2.5, spread=0.3) -> Simulated:
    """Item 0 is far ahead of the field."""
    truth = np.append(lead, rng.normal(0, spread, size - 1))
    return played(truth, *random_pairs(size, n_votes, rng), rng)


def suggested(rng, size=30, rounds=20, batch=15, spread=1.0) -> Simulated:
    """Each batch is chosen by `suggest`, from a default fit to the answers so far."""
    truth, pairs, won = rng.normal(0, spread, size), np.empty((0, 2), dtype=int), []
    for _ in range(rounds):
        model = BradleyTerry().fit(Comparisons(*pairs.T, won, items=range(size)))
        asked = np.array(suggest(model, n=batch, random_state=int(rng.integers(2**31))))
        pairs, won = np.vstack([pairs, asked]), [*won, *played(truth, *asked.T, rng)[0].outcome]
    return Comparisons(*pairs.T, won, items=range(size)), truth - truth.mean()


DESIGNS: dict[str, Callable[..., Simulated]] = {
    "Random pairs, dense": dense,
    "Random pairs, 3 votes an item": thin,
    "A ladder of versions": ladder,
    "Matchmaking among near equals": matchmaking,
    "Pairs chosen by suggest": suggested,
    "Leagues with few games between them": leagues,
    "One leader far ahead (that item alone)": leader,
}
