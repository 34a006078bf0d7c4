"""Independent tasks: in turn, on threads, or on whatever backend joblib has been given."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from preflearn.progress import Progress, silent
from preflearn.shards import backend_client, sharded

Result = TypeVar("Result")


def map_tasks(
    function: Callable[..., Result],
    tasks: Sequence[Any],
    *shared: Any,
    n_jobs: int | None,
    progress: Progress = silent,
    label: str = "Working",
) -> list[Result]:
    """Give `function(task, *shared)` for each task, in order.

    Pass large data as `shared` and not in a closure, so that a cluster can send it to each worker
    once. Split the work and spawn its seeds without regard to `n_jobs`, so that results do not
    depend on it.
    """
    results: list[Result] = []
    progress(label, 0, len(tasks))
    client = None if n_jobs == 1 or not len(tasks) else backend_client()
    with one_blas_thread(), ExitStack() as stack:
        if client is None:
            run = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
            arriving = run(delayed(function)(task, *shared) for task in tasks)
        else:
            # joblib would send `shared` with every batch, or scatter it to die with a worker.
            arriving = stack.enter_context(sharded(tasks, client)).gather(function, *shared)
        for result in arriving:
            results.append(result)
            progress(label, len(results), len(tasks))
    return results


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, where the work is already parallel or too small to gain."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy loads a BLAS of its own, which must be found too)

    return ThreadpoolController()
