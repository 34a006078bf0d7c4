"""Refuse work that cannot fit in memory before starting it."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from preflearn.errors import PreferenceDataError

#: psutil gives the host's memory even inside a container.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_memory(n_bytes: float, what: str, mend: str) -> None:
    """Refuse `what`, a phrase that starts a sentence, if it takes most of the machine's memory."""
    if n_bytes > 0.75 * total_memory():
        raise PreferenceDataError(
            f"{what} would need about {n_bytes / 1e9:,.1f} GB of memory, and this machine has "
            f"{total_memory() / 1e9:,.1f} GB. {mend}"
        )


@cache
def total_memory() -> int:
    """Give the machine's memory in bytes, or its container's limit if that is lower."""
    sizes: list[int] = [psutil.virtual_memory().total]
    for limit in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes)
