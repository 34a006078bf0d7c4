"""Simulated votes, written to disk in parts."""

import numpy as np
import polars as pl


def simulated_votes(n_items, n_votes, seed=0):
    """Give a frame of votes with ties and an order effect, and a frame of the items' features."""
    rng = np.random.default_rng(seed)
    features = rng.random((n_items, 2))
    utility = 2 * np.sin(3 * features[:, 0]) + features[:, 1] + 0.3 * rng.normal(size=n_items)
    first = rng.integers(n_items, size=n_votes)
    second = (first + rng.integers(1, n_items, n_votes)) % n_items
    lead = utility[first] - utility[second] + 0.3 + rng.logistic(size=n_votes)
    names = np.char.add("item", np.arange(n_items).astype(str))
    winner = np.where(np.abs(lead) < 0.3, "tie", np.where(lead > 0, "left", "right"))
    votes = pl.DataFrame({"left": names[first], "right": names[second], "winner": winner})
    return votes, pl.DataFrame({"name": names, "x": features[:, 0], "y": features[:, 1]})


def write_parts(frame, folder, n_parts=4, form="parquet"):
    """Write the rows in order, and give the pattern that matches the files."""
    folder.mkdir(exist_ok=True)
    for number, part in enumerate(frame.iter_slices(-(-len(frame) // n_parts))):
        getattr(part, f"write_{form}")(folder / f"part-{number:02}.{form}")
    return str(folder / f"*.{form}")
