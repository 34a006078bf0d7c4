"""Data in pieces that stay where they were made: in this process, or on Dask's workers.

Only functions, their small arguments and their results travel. Results come back in the order of
the pieces, so a sum over them is the same to the last bit wherever it was computed.
"""

import pickle
import sys
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from preflearn.errors import PreferenceDataError

Result = TypeVar("Result")

#: A process without a cluster keeps this many bytes of pieces in memory, and the rest on disk.
KEPT_BYTES = 2**29
#: How long to wait for a cluster's first worker.
WORKER_SECONDS = 10.0


class Shards(Protocol):
    """Pieces of data. A function given to them is called as `function(piece, *shared)`."""

    def __len__(self) -> int: ...

    def gather(self, function: Callable[..., Result], *shared: Any) -> Iterator[Result]:
        """Give the function's result for each piece, in order."""

    def derive(self, function: Callable[..., Any], *shared: Any) -> "Shards":
        """Give new pieces, made from these and kept beside them."""


@contextmanager
def sharded(pieces: Sequence[Any], client: Any = None) -> Iterator[Shards]:
    """Give small descriptions of pieces as `Shards`. All that derives from them ends on exit."""
    with ExitStack() as cleanup:
        if client is None:
            yield _LocalShards(list(pieces), _Store(cleanup))
        else:
            await_worker(client)
            yield _RemoteShards([pickle.dumps(piece) for piece in pieces], client, cleanup)


def backend_client() -> Any:
    """Give the client of joblib's Dask backend, or `None` if another backend is active."""
    if "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def any_client() -> Any:
    """Give the client of joblib's Dask backend, or else Dask's default client, or else `None`."""
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        return backend_client() or default_client()
    except ValueError:
        return None


class _Store:
    """Keeps pieces in memory up to a budget, and beyond it in a private temporary folder."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup, self._room = cleanup, KEPT_BYTES
        self._folder: Path | None = None
        self._n_spilled = 0

    def put(self, piece: Any) -> Any:
        buffers: list[pickle.PickleBuffer] = []
        size = len(pickle.dumps(piece, 5, buffer_callback=buffers.append))
        size += sum(buffer.raw().nbytes for buffer in buffers)
        if size <= self._room:
            self._room -= size
            return piece
        if self._folder is None:
            folder = tempfile.TemporaryDirectory(prefix="preflearn-")
            self._folder = Path(self._cleanup.enter_context(folder))
        self._n_spilled += 1
        spilled = _Spilled(self._folder / str(self._n_spilled))
        with spilled.path.open("wb") as file:
            pickle.dump(piece, file, 5)
        return spilled


class _Spilled:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> Any:
        with self.path.open("rb") as file:
            return pickle.load(file)


class _LocalShards:
    def __init__(self, pieces: list[Any], store: _Store) -> None:
        self._pieces, self._store = pieces, store

    def __len__(self) -> int:
        return len(self._pieces)

    def gather(self, function: Callable[..., Result], *shared: Any) -> Iterator[Result]:
        for piece in self._pieces:
            yield function(piece.read() if isinstance(piece, _Spilled) else piece, *shared)

    def derive(self, function: Callable[..., Any], *shared: Any) -> Shards:
        pieces = [self._store.put(piece) for piece in self.gather(function, *shared)]
        return _LocalShards(pieces, self._store)


class _RemoteShards:
    """Every piece is a task that the scheduler remembers, so it remakes those of a lost worker."""

    def __init__(self, pieces: list[Any], client: Any, cleanup: ExitStack) -> None:
        self._pieces, self._client, self._cleanup = pieces, client, cleanup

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
            _release(pending)

    def derive(self, function: Callable[..., Any], *shared: Any) -> Shards:
        pieces = self._submit(function, shared)
        self._cleanup.callback(_release, pieces)
        return _RemoteShards(pieces, self._client, self._cleanup)

    def _submit(self, function: Callable[..., Any], shared: tuple[Any, ...]) -> list[Any]:
        from distributed.protocol.pickle import dumps

        with warnings.catch_warnings():
            # Dask advises to scatter large data, but scattered data dies with its workers.
            warnings.filterwarnings("ignore", "Sending large graph")
            call = self._client.submit(pickle.loads, dumps((function, shared)), pure=False)
            name = getattr(function, "__name__", "task").strip("_")
            return list(self._client.map(_run, self._pieces, call=call, key=name, pure=False))


def _run(piece: Any, call: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    from joblib import parallel_config

    from preflearn.parallel import one_blas_thread

    function, shared = call
    with one_blas_thread(), parallel_config(backend="sequential"):
        return function(pickle.loads(piece) if isinstance(piece, bytes) else piece, *shared)


def _release(futures: Iterable[Any]) -> None:
    for future in futures:
        future.release()


def await_worker(client: Any) -> None:
    """Refuse a cluster that has no worker and gets none soon, where tasks would wait for ever."""
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise PreferenceDataError(
            f"The Dask scheduler at {address} has no workers. Start one: dask worker {address}"
        ) from None
