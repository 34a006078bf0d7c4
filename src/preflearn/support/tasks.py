"""Independent tasks: in turn, on threads, or on whatever backend joblib has been given."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from preflearn.support.progress import Progress, silent
from preflearn.support.shards import backend_client, sharded
from preflearn.support.threads import one_blas_thread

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
        if client is not None:
            # joblib would send `shared` with every batch, or scatter it to die with a worker.
            arriving = stack.enter_context(sharded(tasks, client)).gather(function, *shared)
        elif (n_threads := min(_n_threads(n_jobs), len(tasks))) > 1:
            arriving = stack.enter_context(closing(_on_threads(function, tasks, shared, n_threads)))
        else:
            run = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
            arriving = run(delayed(function)(task, *shared) for task in tasks)
        for result in arriving:
            results.append(result)
            progress(label, len(results), len(tasks))
    return results


def _n_threads(n_jobs: int | None) -> int:
    """Count the threads that joblib would use: none if it has been given another backend."""
    backend, usual = get_active_backend(prefer="threads")
    if not isinstance(backend, ThreadingBackend):
        return 0
    return int(backend.effective_n_jobs((usual or 1) if n_jobs is None else n_jobs))


def _on_threads(
    function: Callable[..., Result], tasks: Sequence[Any], shared: tuple[Any, ...], n_threads: int
) -> Generator[Result, None, None]:
    """joblib looks for its threads' results every 10 ms, and many tasks take less than that."""

    def attempt(task: Any) -> tuple[Any, BaseException | None]:
        try:
            return function(task, *shared), None
        except BaseException as error:  # The pool itself would wait for ever after a SystemExit.
            return None, error

    with ThreadPool(n_threads) as pool:
        for result, error in pool.imap(attempt, tasks):
            if error is not None:
                raise error
            yield result
