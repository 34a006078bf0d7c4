"""What the benchmarks share: the data folder, timing, memory, and the printed table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("PREFLEARN_DATA", ROOT.parent / "shared" / "data"))
IMAGES = ROOT / "docs" / "images"

Result = TypeVar("Result")


def timed(work: Callable[[], Result], *, repeat: int = 1, threads: int = 1) -> tuple[float, Result]:
    """Give the least wall time of `repeat` runs, and the result. Warm up before calling this."""
    times = []
    with threadpool_limits(threads):
        for _ in range(repeat):
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return min(times), result


def run_python(*arguments: str, cold: bool = False) -> tuple[float, float, str]:
    """Run Python in a new process. Give its wall time, its peak memory in MB, and its output.

    With `cold`, Numba starts from an empty cache, as on first use.
    """
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as output:
        environment = {**os.environ, **({"NUMBA_CACHE_DIR": cache} if cold else {})}
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *arguments], stdout=output, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, child.args)
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return seconds, megabytes, output.read()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time as the rows are measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
