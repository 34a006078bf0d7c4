"""How large an input may be. Each limit is far above real use, and is checked before the work."""

from preflearn.errors import PreferenceDataError

MOST_BYTES = 4_000_000_000
#: A packed file may unpack to this size, or to `MOST_PACKING` times its own if that is more.
ALWAYS_UNPACKED = 250_000_000
MOST_PACKING = 100
MOST_CELLS = 250_000_000
MOST_COLUMNS = 20_000
MOST_NESTING = 64
MOST_ITEMS = 5_000_000
MOST_OPTIONS = 50_000_000
MOST_LABELS = 1_000

_SPLIT = "Split it into parts, and give a pattern such as 'votes/*.csv'."


def check_limit(source: str, found: int, limit: int, what: str, mend: str = "") -> None:
    """Refuse an input that has more of `what` than `limit`."""
    if found > limit:
        raise PreferenceDataError(
            f"{source} has {found:,} {what}, and the limit is {limit:,}. {mend}".strip()
        )


def check_size(source: str, n_bytes: int) -> None:
    check_limit(source, n_bytes, MOST_BYTES, "bytes", _SPLIT)


def check_shape(source: str, n_rows: int, n_columns: int) -> None:
    check_limit(source, n_columns, MOST_COLUMNS, "columns")
    check_limit(source, n_rows * n_columns, MOST_CELLS, "cells", _SPLIT)


def most_unpacked(n_packed: int) -> int:
    return min(max(ALWAYS_UNPACKED, MOST_PACKING * n_packed), MOST_BYTES)


def check_unpacked(source: str, n_packed: int, n_unpacked: int) -> None:
    if n_unpacked > (limit := most_unpacked(n_packed)):
        raise PreferenceDataError(
            f"{source} unpacks to more than {limit:,} bytes, the limit for a file of its size. "
            "If it is sound, unpack it or save it as CSV first."
        )
