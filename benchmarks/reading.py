"""Reading files: speed beside pandas, and how time and memory grow with the file.

python -m benchmarks.reading [speed] [growth]
"""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import preflearn
from benchmarks.harness import print_table, run_python, timed

# Run in a new process, so that the peak of memory is that of one reading. Linux's VmHWM starts
# afresh there, where getrusage would carry over this process's peak.
MEASURE = """
import sys, time, preflearn
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
read = getattr(preflearn, sys.argv[1])
read(sys.argv[2])
before, start = peak(), time.perf_counter()
read(sys.argv[3])
print(time.perf_counter() - start, peak() - before)
"""


def votes(n_rows: int, n_items: int = 1000) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    names = pl.Series([f"model-{k}" for k in range(n_items)])
    first = rng.integers(n_items, size=n_rows)
    second = (first + rng.integers(1, n_items, size=n_rows)) % n_items
    winner = pl.Series(["left", "right", "tie"]).gather(rng.integers(3, size=n_rows))
    return pl.DataFrame({"left": names[first], "right": names[second], "winner": winner})


def by_name(frame: pl.DataFrame) -> pl.DataFrame:
    won = pl.when(winner="left").then("left").otherwise("right")
    return frame.with_columns(winner=won)


def by_id(frame: pl.DataFrame) -> pl.DataFrame:
    ids = [pl.col(side).str.strip_prefix("model-").cast(pl.Int64) for side in ("left", "right")]
    return frame.select(winner=ids[0], loser=ids[1])


def with_pandas(path: Path, sides: list[str]) -> None:
    frame = pd.read_csv(path)
    pd.factorize(pd.concat([frame[side] for side in sides]))


def speed(folder: Path) -> Iterator[tuple[object, ...]]:
    few, many, sides = votes(1_000_000), votes(1_000_000, 100_000), ["left", "right"]
    judged = few.with_columns(judge=pl.format("worker-{}", pl.int_range(pl.len()) % 5000))
    cases = {
        "left, right, winner; 1,000 items": (few, sides),
        "the same with a judge": (judged, [*sides, "judge"]),
        "the winner by name": (by_name(few), sides),
        "100,000 items": (many, sides),
        "winner, loser as integer ids": (by_id(few), ["winner", "loser"]),
    }
    for name, (frame, columns) in cases.items():
        frame.write_csv(path := folder / "votes.csv")
        ours, found = timed(lambda path=path: preflearn.read_comparisons(path), repeat=3)
        theirs, _ = timed(lambda path=path, columns=columns: with_pandas(path, columns), repeat=3)
        assert len(found) == frame.height
        yield name, ours, theirs, f"{ours / theirs:.2f}"


def ranks(n_rows: int, prefix: str = "") -> pl.DataFrame:
    places = np.random.default_rng(0).permuted(np.tile(np.arange(1, 7), (n_rows, 1)), axis=1)
    return pl.DataFrame(places, schema=[f"{prefix}{name}" for name in "uvwxyz"])


def cells(n_rows: int) -> pl.DataFrame:
    return ranks(n_rows).select(ranking=pl.concat_str(pl.all(), separator=">"))


def labelled(n_rows: int) -> pl.DataFrame:
    features = pl.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 10)).round(4))
    return features.hstack(ranks(n_rows, "rank_"))


def packed(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=1))


Write = Callable[[pl.DataFrame, Path], object]
GROWING: dict[str, tuple[Callable[[int], pl.DataFrame], Write, int]] = {
    "votes, CSV": (votes, pl.DataFrame.write_csv, 300_000),
    "votes, gzipped CSV": (votes, packed, 200_000),
    "votes, Parquet": (votes, pl.DataFrame.write_parquet, 300_000),
    "votes, JSON Lines": (votes, pl.DataFrame.write_ndjson, 30_000),
    "votes, xlsx": (votes, pl.DataFrame.write_excel, 5_000),
    "ranks of 6 items, CSV": (ranks, pl.DataFrame.write_csv, 20_000),
    "a ranking a cell, CSV": (cells, pl.DataFrame.write_csv, 20_000),
    "label table, CSV": (labelled, pl.DataFrame.write_csv, 50_000),
}


def growth(folder: Path) -> Iterator[tuple[object, ...]]:
    for name, (make, write, n_rows) in GROWING.items():
        reader = "read_label_table" if make is labelled else "read_comparisons"
        paths = [folder / f"{size}.xlsx" for size in (50, n_rows, 10 * n_rows)]
        for path in paths:
            write(make(int(path.stem)), path)
        runs = [run_python("-c", MEASURE, reader, str(paths[0]), str(path)) for path in paths[1:]]
        small, large = (np.array(output.split(), dtype=float) for _, _, output in runs)
        yield name, f"{10 * n_rows:,}", *large.round(2), *(large / small).round(1)


def main(parts: list[str]) -> None:
    print(f"Threads for each: {pl.thread_pool_size()} (set by POLARS_MAX_THREADS)")
    with suppress(pd.errors.OptionError):  # Before 3.1, pandas reads with one thread.
        pd.set_option("mode.max_threads", pl.thread_pool_size())
    with tempfile.TemporaryDirectory() as folder:
        if "speed" in parts:
            header = ["1,000,000 rows", "preflearn (s)", "pandas (s)", "Ratio"]
            print_table(header, speed(Path(folder)))
        if "growth" in parts:
            header = ["File", "Rows", "Time (s)", "Memory (MB)", "Time ratio", "Memory ratio"]
            print_table(header, growth(Path(folder)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "growth"])
