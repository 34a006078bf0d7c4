"""Write the simulated example files beside this script. No real person tasted anything."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr

from preflearn.datasets import make_comparisons, make_expected_utility

HERE = Path(__file__).parent
COFFEES = """Alder Amber Aspen Basalt Birch Canyon Cedar Cinder Clover Copper Delta Ember Fern Flint
Garnet Harbor Hazel Indigo Juniper Lagoon Maple Meadow Onyx Prairie Quartz Russet Sierra Willow"""
N_TASTED, N_JUDGES, N_VOTES = 24, 40, 600


def write_tasting(rng):
    """Everyone shares one smooth taste. Three judges in five also like dark roasts, two light."""
    names = np.array(COFFEES.split())
    drawn, shared = make_comparisons(len(names), 0, 3, return_utility=True, random_state=rng)
    price, roast, acidity = drawn.features.T
    items = pl.DataFrame(
        {
            "coffee": names,
            "price": np.round(8 + 14 * price, 1),
            "roast": np.round(1 + 9 * roast, 1),
            "acidity": np.round(1 + 4 * acidity, 1),
            "origin": rng.choice(["Brazil", "Colombia", "Ethiopia"], len(names)),
        }
    )
    items[:N_TASTED].write_csv(HERE / "items.csv")
    items[N_TASTED:].write_csv(HERE / "new_items.csv")

    pairs = make_comparisons(N_TASTED, N_VOTES, random_state=rng)
    left, right = pairs.first_index, pairs.second_index
    judge = np.repeat(np.arange(N_JUDGES), N_VOTES // N_JUDGES)
    likes_dark = np.where(judge % 5 < 3, 1, -1)
    gap = 1.5 * (shared[left] - shared[right]) + 5 * likes_dark * (roast[left] - roast[right])
    margin = ndtr(gap / np.sqrt(2)) - rng.random(N_VOTES)
    votes = {
        "judge": [f"judge{number + 1:02}" for number in judge],
        "left": names[left],
        "right": names[right],
        "winner": np.select([np.abs(margin) < 0.02, margin > 0], ["tie", "left"], "right"),
    }
    pl.DataFrame(votes).write_csv(HERE / "votes.csv")


def write_crops(rng):
    """A farmer ranks five crops by expected yield, given the chances of four kinds of season."""
    X, Y = make_expected_utility(305, 5, 4, sampler="simplex", random_state=rng)
    seasons = pl.DataFrame(X.round(3), schema=["dry", "wet", "hot", "cold"], orient="row")
    crops = [f"rank_{crop}" for crop in ("wheat", "maize", "barley", "rye", "oats")]
    ranks = pl.DataFrame(Y, schema=crops, orient="row")
    seasons.hstack(ranks)[:300].write_csv(HERE / "labels.csv")
    seasons[300:].write_csv(HERE / "new_rows.csv")


if __name__ == "__main__":
    write_tasting(np.random.default_rng(0))
    write_crops(np.random.default_rng(0))
