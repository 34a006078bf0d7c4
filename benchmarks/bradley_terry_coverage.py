"""How often BradleyTerry's 95% intervals hold the true score, in simulation.

python -m benchmarks.bradley_terry_coverage
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import print_table
from preflearn import BradleyTerry, Comparisons

#: Each line pools about this many intervals, so its coverage is good to about 0.6%.
N_INTERVALS = 2400
SPREADS = (0.5, 1.0, 2.0)

Design = Callable[[np.ndarray, np.random.Generator], Comparisons]


def noise(rng: np.random.Generator, likelihood: str, shape: tuple[int, ...]) -> np.ndarray:
    return rng.gumbel(size=shape) if likelihood == "logistic" else rng.normal(size=shape)


def votes(
    utility: np.ndarray,
    rng: np.random.Generator,
    *,
    per_item: int,
    likelihood: str = "logistic",
    n_groups: int | None = None,
) -> Comparisons:
    """Random pairs. In each group, every item's utility is shifted by its own amount."""
    size = len(utility)
    n_votes = size * per_item // 2
    first = rng.integers(size, size=n_votes)
    pairs = np.stack([first, (first + rng.integers(1, size, n_votes)) % size])
    felt, group = utility[pairs] + noise(rng, likelihood, pairs.shape), None
    if n_groups:
        # The shift is half of the probit's noise, so that the average gap keeps its scale.
        group = rng.integers(n_groups, size=n_votes)
        shift = rng.normal(size=(n_groups, size))[group, pairs]
        felt = utility[pairs] + (shift + rng.normal(size=pairs.shape)) / np.sqrt(2)
    return Comparisons(*pairs, felt[0] > felt[1], group=group, items=range(size))


def rankings(
    utility: np.ndarray,
    rng: np.random.Generator,
    *,
    per_item: int,
    length: int,
    likelihood: str = "logistic",
) -> Comparisons:
    """Plackett-Luce or Thurstone rankings of random subsets. `per_item` counts their pairs."""
    size = len(utility)
    n_rankings = round(size * per_item / (length * (length - 1)))
    chosen = np.argsort(rng.random((n_rankings, size)), axis=1)[:, :length]
    order = np.argsort(-utility[chosen] - noise(rng, likelihood, chosen.shape), axis=1)
    return Comparisons.from_rankings(np.take_along_axis(chosen, order, 1), items=range(size))


def coverage(
    design: Design, n_items: int, spread: float, n_intervals: int = N_INTERVALS, **options: object
) -> float:
    rng, held = np.random.default_rng(0), []
    for _ in range(max(n_intervals // n_items, 1)):
        utility = rng.normal(0, spread, n_items)
        model = BradleyTerry(**options).fit(design(utility, rng))
        ranking = model.ranking()
        truth = (utility - utility.mean())[ranking.items]
        held.append((ranking.low <= truth) & (truth <= ranking.high))
    return float(np.mean(held))


def rows() -> Iterator[list[object]]:
    probit = {"likelihood": "probit"}
    lines: list[tuple[str, Callable[..., Comparisons], int, int, dict[str, str]]] = [
        ("votes", votes, 30, 100, {}),
        ("votes, probit", partial(votes, **probit), 30, 100, probit),
        ("rankings of 5", partial(rankings, length=5), 30, 100, {}),
        ("rankings of 10", partial(rankings, length=10), 20, 100, {}),
        ("5 groups, probit", partial(votes, n_groups=5), 20, 200, probit),
        ("30 groups, probit", partial(votes, n_groups=30), 20, 200, probit),
        ("votes", votes, 60, 5, {}),
        ("votes", votes, 60, 3, {}),
        ("rankings of 4", partial(rankings, length=4), 60, 5, {}),
    ]
    for name, design, n_items, per_item, options in lines:
        simulate = partial(design, per_item=per_item)
        covered = (coverage(simulate, n_items, spread, **options) for spread in SPREADS)
        yield [name, n_items, per_item, *(f"{share:.1%}" for share in covered)]


if __name__ == "__main__":
    print_table(["Data", "Items", "Votes an item", *(f"Spread {s:g}" for s in SPREADS)], rows())
