"""The real and the simulated votes of the benchmarks of aspects and clusters."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from benchmarks.harness import DATA
from preflearn import Comparisons

JUDGED_SETS = ("germanparties2009", "topmodel2007", "cems", "cars_prefs1")


def judged_votes(name: str) -> Comparisons:
    """One of `JUDGED_SETS`, without its ties, unanswered rows and control rows."""
    if name == "cems":
        table = pl.read_csv(DATA / "real/judges/cems_preferences.csv").filter(pl.col("tied") == 0)
        return Comparisons(
            table["school1"], table["school2"], table["win1"], judge=table["student"]
        )
    if name == "cars_prefs1":
        rows = np.loadtxt(DATA / "real/features/cars_prefs1.csv", int, delimiter=",", skiprows=1)
        judge, winner, loser, _ = rows[rows[:, 3] == 0].T
        return Comparisons(winner, loser, judge=judge)
    table = pl.read_csv(DATA / f"real/judges/{name}.csv").select("^.*:.*$").with_row_index("judge")
    table = table.unpivot(index="judge")
    first, second = zip(*(pair.split(":") for pair in table["variable"]), strict=True)
    return Comparisons(first, second, table["value"] > 0, judge=table["judge"])


def count_matrix(name: str) -> tuple[np.ndarray, list[str]]:
    """How often the row's item was chosen over the column's, and the items' names."""
    table = pl.read_csv(DATA / f"real/counts/{name}.csv")
    return table[:, 1:].to_numpy().astype(float), table.columns[1:]


def planted_groups(
    seed: int,
    *,
    n_judges: int = 300,
    n_items: int = 20,
    n_answers: int = 30,
    n_groups: int = 4,
    spread: float = 0.3,
) -> tuple[Comparisons, np.ndarray]:
    """Groups with standard normal utilities, and judges who stray from them on every item."""
    rng = np.random.default_rng(seed)
    group = rng.permutation(n_judges) % n_groups
    utility = rng.normal(size=(n_groups, n_items))[group]
    utility += rng.normal(0, spread, utility.shape)
    judge = np.repeat(np.arange(n_judges), n_answers)
    first = rng.integers(n_items, size=len(judge))
    second = (first + rng.integers(1, n_items, size=len(judge))) % n_items
    won = rng.random(len(judge)) < ndtr(utility[judge, first] - utility[judge, second])
    return Comparisons(first, second, won, judge=judge), group


def planted_aspects(seed: int, *, n_votes: int = 200) -> tuple[Comparisons, np.ndarray]:
    """Twelve items in three families, each with an aspect in common, and `n_votes` on each pair."""
    rng = np.random.default_rng(seed)
    family = rng.permutation(12) % 3
    own = rng.permutation(np.geomspace(0.1, 1, 12))
    lead = own[:, None] + rng.uniform(1, 2, 3)[family, None] * (family[:, None] != family)
    wins = np.triu(rng.binomial(n_votes, lead / (lead + lead.T)), 1)
    return Comparisons.from_counts(wins + np.tril(n_votes - wins.T, -1)), family
