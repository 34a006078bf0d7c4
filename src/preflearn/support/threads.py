"""How many threads the linear algebra libraries may use."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_CHANGING = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, where the work is already parallel or too small to gain.

    The limit may be the whole process's. A caller that finds it set leaves it alone: if it ended
    last, it would restore the 1 that it found. Counting the callers would not do, since
    threadpoolctl lets only the thread that set a limit lift it.
    """
    pools, limit = _blas_pools(), ExitStack()
    with _CHANGING:
        if any(pool.num_threads != 1 for pool in pools.lib_controllers):
            limit.enter_context(pools.limit(limits=1))
    try:
        yield
    finally:
        with _CHANGING:
            limit.close()


@cache
def _blas_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own, which must be found too)

    return ThreadpoolController().select(user_api="blas")
