"""Data in pieces that stay where they were made: in this process, or on Dask's workers.

Only functions, their small arguments and their results travel. Results come back in the order of
the pieces, so a sum over them is the same to the last bit wherever it was computed.
"""

import ctypes
import os
import pickle
import platform
import sys
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from preflearn.errors import PreferenceDataError
from preflearn.support.threads import one_blas_thread

Result = TypeVar("Result")

#: A process without a cluster keeps this many bytes of pieces in memory, and the rest on disk.
KEPT_BYTES = 2**27
#: How long to wait for a cluster's first worker.
WORKER_SECONDS = 10.0


class Shards(Protocol):
    """Pieces of data. A function given to them is called as `function(piece, *shared)`."""

    def __len__(self) -> int: ...

    def gather(self, function: Callable[..., Result], *shared: Any) -> Iterator[Result]:
        """Give the function's result for each piece, in order."""

    def transform(self, function: Callable[..., Any], *shared: Any) -> None:
        """Put the function's result in place of each piece. Its `__sizeof__` should be true."""


@contextmanager
def sharded(pieces: Sequence[Any], client: Any = None) -> Iterator[Shards]:
    """Give small descriptions of pieces as `Shards`. What is made of them ends on exit."""
    with ExitStack() as cleanup:
        if client is None:
            yield _LocalShards(list(pieces), cleanup)
        else:
            await_worker(client)
            yield _RemoteShards(pieces, client, cleanup)


def backend_client() -> Any:
    """Give the client of joblib's Dask backend, or `None` if another backend is active."""
    if sys.modules.get("distributed") is None:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def any_client() -> Any:
    """Give the client of joblib's Dask backend, or else Dask's default client, or else `None`."""
    if sys.modules.get("distributed") is None:
        return None
    from distributed import default_client

    try:
        return backend_client() or default_client()
    except ValueError:
        return None


class _LocalShards:
    """Pieces are in memory up to a budget, and beyond it in a private temporary folder."""

    def __init__(self, pieces: list[Any], cleanup: ExitStack) -> None:
        self._pieces, self._cleanup = pieces, cleanup

    def __len__(self) -> int:
        return len(self._pieces)

    def gather(self, function: Callable[..., Result], *shared: Any) -> Iterator[Result]:
        for piece in self._pieces:
            if isinstance(piece, _Spilled):
                with piece.path.open("rb") as file:
                    piece = pickle.load(file)
            yield function(piece, *shared)

    def transform(self, function: Callable[..., Any], *shared: Any) -> None:
        room = KEPT_BYTES
        for index, piece in enumerate(self.gather(function, *shared)):
            if sys.getsizeof(piece) <= room:
                room -= sys.getsizeof(piece)
                self._pieces[index] = piece
            else:
                self._pieces[index] = spilled = _Spilled(self._folder / str(index))
                with spilled.path.open("wb") as file:
                    pickle.dump(piece, file, pickle.HIGHEST_PROTOCOL)

    @cached_property
    def _folder(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="preflearn-")))


@dataclass(frozen=True)
class _Spilled:
    path: Path


class _RemoteShards:
    """Every piece is a task that the scheduler remembers, so it remakes those of a lost worker."""

    def __init__(self, pieces: Sequence[Any], client: Any, cleanup: ExitStack) -> None:
        self._pieces: list[Any] = [_pack(piece) for piece in pieces]
        self._client, self._placed = client, False
        cleanup.callback(self._release)

    def __len__(self) -> int:
        return len(self._pieces)

    def gather(self, function: Callable[..., Result], *shared: Any) -> Iterator[Result]:
        from distributed import KilledWorker

        pending = deque(self._submit(function, shared))
        try:
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise PreferenceDataError(
                f"Several workers died on one task, the last at {error.last_worker.address}. "
                "Give the workers more memory, or split the data into smaller parts."
            ) from error
        finally:
            for future in pending:
                future.release()

    def transform(self, function: Callable[..., Any], *shared: Any) -> None:
        self._pieces, self._placed = self._submit(function, shared), True

    def _submit(self, function: Callable[..., Any], shared: tuple[Any, ...]) -> list[Any]:
        client, name = self._client, getattr(function, "__name__", "task").strip("_")
        with warnings.catch_warnings():
            # Dask advises to scatter large data, but scattered data dies with its workers.
            warnings.filterwarnings("ignore", "Sending large graph")
            call = client.submit(pickle.loads, _pack((function, shared)), pure=False)
            if self._placed:
                return list(client.map(_run, self._pieces, call=call, key=name, pure=False))
            # Dask would start a few tasks all beside `call`. These are hints, which it may undo.
            homes: list[Any] = [
                [worker] for worker, n in client.nthreads().items() for _ in range(n)
            ]
            return [
                client.submit(
                    _run_packed,
                    piece,
                    call,
                    key=f"{name}-{uuid4().hex}",
                    workers=home,
                    allow_other_workers=home is not None,
                    priority=-index,
                )
                for index, (piece, home) in enumerate(zip(self._pieces, cycle(homes or [None])))
            ]

    def _release(self) -> None:
        for future in self._pieces if self._placed else ():
            future.release()


def _pack(value: Any) -> bytes:
    """Pickle as Dask does, so that it looks no further into the value, and lambdas work."""
    from distributed.protocol.pickle import dumps

    return bytes(dumps(value))


def _run_packed(piece: bytes, call: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    return _run(pickle.loads(piece), call)


def _run(piece: Any, call: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    from joblib import parallel_config

    function, shared = call
    with one_blas_thread(), parallel_config(backend="sequential"), _reusing_memory():
        return function(piece, *shared)


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Let glibc keep freed memory for the length of a task.

    Dask's workers are told to hand it back at once. Every temporary array then faults its pages in
    anew, which costs more than the arithmetic.
    """
    usual = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not usual.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    set_option, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
    set_option(trim_threshold, 2**26)
    set_option(mmap_threshold, 2**25)
    try:
        yield
    finally:
        set_option(trim_threshold, int(usual))
        set_option(mmap_threshold, int(os.environ.get("MALLOC_MMAP_THRESHOLD_", 2**17)))


def await_worker(client: Any) -> None:
    """Refuse a cluster that has no worker and gets none soon, where tasks would wait for ever."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise PreferenceDataError(
            f"The Dask scheduler at {address} has no workers. Start one: dask worker {address}"
        ) from None
