"""Writing a file so that it is either whole or untouched."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

#: A draft's name holds the machine and the process that write it.
_PREFIX = f".preflearn-{zlib.crc32(os.fsencode(platform.node())):08x}-"
_LOCAL_DRAFT = re.compile(re.escape(_PREFIX) + r"([0-9]{1,9})-\w+\.tmp")
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a file that takes the place of `path` only if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f"{_PREFIX}{os.getpid()}-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()


def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove what killed writes left. Another machine's draft can be judged only by its age."""
    for draft in folder.glob(".preflearn-*.tmp"):
        import psutil

        with suppress(OSError):
            if local := _LOCAL_DRAFT.fullmatch(draft.name):
                is_abandoned = not psutil.pid_exists(int(local[1]))
            else:
                is_abandoned = time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS
            if is_abandoned:
                draft.unlink()
