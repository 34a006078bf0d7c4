"""The real choice data that the tests and benchmarks share, as `Choices`."""

from pathlib import Path

import numpy as np
import polars as pl

from preflearn import Choices


def yogurt(data: Path) -> Choices:
    rows = pl.read_csv(data / "real/choices/yogurt_long.csv")
    attributes = rows.select("price", "feat", "brand")
    return Choices(rows["obsID"], rows["choice"], attributes=attributes, judge=rows["id"])


def electricity(data: Path) -> Choices:
    rows = pl.read_csv(data / "real/choices/electricity_long.csv")
    attributes = rows.select("pf", "cl", "loc", "wk", "tod", "seas")
    return Choices(rows["chid"], rows["choice"], attributes=attributes, judge=rows["id"])


def camera(data: Path, tasks: range) -> Choices:
    rows = pl.read_csv(data / "real/choices/camera_long.csv").filter(pl.col("task").is_in(tasks))
    attributes = rows.drop("id", "task", "alt", "choice")
    return Choices(rows["task"], rows["choice"], attributes=attributes, judge=rows["id"])


def log_loss(model: object, choices: Choices) -> float:
    return float(-np.log(model.predict_shares(choices)[choices.place == 1]).mean())
