"""One message for a damaged file, whatever its decoder makes of it."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from preflearn.errors import PreferenceDataError

_STANDARD_ERROR = 2


def damaged(name: str, form: str, error: BaseException) -> PreferenceDataError:
    cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return PreferenceDataError(
        f"{name}: this {form} file is damaged or cut short "
        f"({'it cannot be decoded' if _is_panic(error) else cause}). Save or fetch it again."
    )


@contextmanager
def decoding(name: str, form: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn `errors`, and the panics of a decoder written in Rust, into our own error."""
    try:
        with _without_panic_report():
            yield
    except BaseException as error:
        if isinstance(error, PreferenceDataError):
            raise
        if isinstance(error, errors) or _is_panic(error):
            raise damaged(name, form, error) from None
        raise


def _is_panic(error: BaseException) -> bool:
    return type(error).__name__ == "PanicException"  # Each library has a class of its own.


@contextmanager
def _without_panic_report() -> Iterator[None]:
    """Hold back standard error, and pass it on afterwards unless the block ends in a panic.

    Rust writes its report straight to the descriptor. All threads share that, so only the main
    one may move it.
    """
    with ExitStack() as cleanup:
        held = None
        if threading.current_thread() is threading.main_thread():
            with suppress(OSError):  # There may be no standard error, or no temporary folder.
                usual = cleanup.enter_context(os.fdopen(os.dup(_STANDARD_ERROR), "wb", 0))
                held = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))
        if held is None:
            yield
            return
        try:
            os.dup2(held.fileno(), _STANDARD_ERROR)
            yield
        except BaseException as error:
            if _is_panic(error):
                held.truncate(0)
            raise
        finally:
            os.dup2(usual.fileno(), _STANDARD_ERROR)
            if held.tell():
                held.seek(0)
                usual.write(held.read())
