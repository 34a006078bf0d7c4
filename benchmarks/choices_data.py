"""The real choice data of the benchmarks."""

import polars as pl

from benchmarks.harness import DATA
from preflearn import Choices

ELECTRICITY = ["pf", "cl", "loc", "wk", "tod", "seas"]


def table(name: str) -> pl.DataFrame:
    return pl.read_csv(DATA / "real" / "choices" / f"{name}_long.csv")


def electricity() -> Choices:
    rows = table("electricity")
    return Choices(rows["chid"], rows["choice"], attributes=rows[ELECTRICITY], judge=rows["id"])


def camera(tasks: range) -> Choices:
    rows = table("camera").filter(pl.col("task").is_in(tasks))
    attributes = rows.drop("id", "task", "alt", "choice")
    return Choices(rows["task"], rows["choice"], attributes=attributes, judge=rows["id"])
