"""Refuse work that cannot fit in memory before starting it."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from preflearn.errors import PreferenceDataError

#: Stands in where the system does not tell.
_USUAL_MEMORY = 16 * 2**30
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
    sizes = []
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for limit in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes, default=_USUAL_MEMORY)
