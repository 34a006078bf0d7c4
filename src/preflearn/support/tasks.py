"""Independent tasks: in turn, on threads or processes, or on the backend that joblib was given."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from multiprocessing.pool import ThreadPool
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from preflearn.support.progress import Progress, silent
from preflearn.support.shards import backend_client, sharded
from preflearn.support.threads import one_blas_thread

Result = TypeVar("Result")
#: Tasks that hold the GIL gain nothing from threads. Long ones suit processes, if they neither warn
#: nor make notes. The others run "in turn", unless joblib has been given processes or a cluster.
Sharing = Literal["threads", "processes", "in turn"]


def map_tasks(
    function: Callable[..., Result],
    tasks: Sequence[Any],
    *shared: Any,
    n_jobs: int | None,
    prefer: Sharing = "threads",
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
    backend, usual = get_active_backend(prefer="threads" if prefer == "in turn" else prefer)
    on_threads, asked = isinstance(backend, ThreadingBackend), usual if n_jobs is None else n_jobs
    is_alone = n_jobs == 1 or not len(tasks) or (on_threads and prefer == "in turn")
    n_cores = 1 if is_alone else backend.effective_n_jobs(1 if asked is None else asked)
    with one_blas_thread(), ExitStack() as stack:
        if not is_alone and (client := backend_client()) is not None:
            # joblib would send `shared` with every batch, or scatter it to die with a worker.
            arriving = stack.enter_context(sharded(tasks, client)).gather(function, *shared)
        elif (n_workers := min(n_cores, len(tasks))) <= 1:
            arriving = (function(task, *shared) for task in tasks)
        elif on_threads:
            arriving = stack.enter_context(closing(_on_threads(function, tasks, shared, n_workers)))
        else:
            stack.enter_context(_safe_path())
            # Without `max_nbytes`, joblib would leave users' data in a shared temporary folder.
            run = Parallel(n_workers, backend, return_as="generator", max_nbytes=None)
            arriving = run(delayed(_on_one_thread)(function, task, shared) for task in tasks)
        for result in arriving:
            results.append(result)
            progress(label, len(results), len(tasks))
    return results


@contextmanager
def _safe_path() -> Iterator[None]:
    """A new worker would import a stray `random.py` from the current folder, and so run it."""
    if os.environ.get("PYTHONSAFEPATH"):
        yield
        return
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ.pop("PYTHONSAFEPATH", None)


def _on_one_thread(function: Callable[..., Result], task: Any, shared: tuple[Any, ...]) -> Result:
    with one_blas_thread():
        return function(task, *shared)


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
