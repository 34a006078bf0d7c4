"""How many threads the linear algebra libraries may use, and other work on as many."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from preflearn.support.arrays import blocks

Result = TypeVar("Result")

_CHANGING = threading.Lock()
#: A band of a matrix has about so many entries, and threads pay from so many bands.
_BAND, _LEAST_BANDS = 2**16, 8


def in_bands(work: Callable[[slice], Result], n_rows: int, n_columns: int) -> list[Result]:
    """Work on a matrix by bands of rows that fit the cache, on as many threads as BLAS may use."""
    bands = list(blocks(n_rows, max(_BAND // max(n_columns, 1), 32)))
    pools = _blas_pools().lib_controllers if len(bands) >= _LEAST_BANDS else []
    if (n_threads := max((pool.num_threads for pool in pools), default=1)) > 1:
        with ThreadPoolExecutor(n_threads) as threads:
            return list(threads.map(work, bands))
    return list(map(work, bands))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, where the work is already parallel or too small to gain."""
    with _held_to_one_thread(_blas_pools()):
        yield


@contextmanager
def one_blas_pool() -> Iterator[None]:
    """Leave the threads to SciPy's BLAS, where NumPy has brought one of its own.

    Each pool's threads spin for a while after a call. So work that goes back and forth between the
    two takes several times as long as on one thread. SciPy's does the factorisations.
    """
    pools = _blas_pools()
    paths = [pool.filepath for pool in pools.lib_controllers]
    of_numpy = [path for path in paths if {"numpy", "numpy.libs"} & set(Path(path).parts[-3:])]
    with _held_to_one_thread(pools.select(filepath=of_numpy)):
        yield


@contextmanager
def _held_to_one_thread(pools: ThreadpoolController) -> Iterator[None]:
    """The limit may be the whole process's, so a caller that finds it set leaves it alone.

    If that caller ended last, it would restore the 1 that it found. Counting the callers would not
    do, since threadpoolctl lets only the thread that set a limit lift it.
    """
    limit = ExitStack()
    with _CHANGING:
        free = [pool.filepath for pool in pools.lib_controllers if pool.num_threads != 1]
        limit.enter_context(pools.select(filepath=free).limit(limits=1))
    try:
        yield
    finally:
        with _CHANGING:
            limit.close()


@cache
def _blas_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own, which must be found too)

    return ThreadpoolController().select(user_api="blas")
