"""From bytes to text in UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

_SAMPLE_BYTES = 2**16
_ACCENTED_WORD = re.compile(r"\b[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}|[^\x00-\x7f]\w{0,20}")


def as_utf8(name: str, data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    return b"".join(recoded(name, [data], encoding, notes))


def recoded(
    name: str, blocks: Iterable[bytes], encoding: str | None, notes: list[str]
) -> Iterator[bytes]:
    """Recode a file's blocks with no byte-order mark. The first beyond ASCII decides for all."""
    decoder, line, data = None, 1, b""
    for block in blocks:
        line += data.count(b"\n")
        is_guess = decoder is None and encoding is None
        if is_guess and block.isascii() and b"\0" not in block:
            data = block  # Every encoding that could follow reads this alike.
        else:
            encoding = encoding or _detected(block)
            try:
                "".encode(encoding)
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(block).removeprefix("\ufeff")
            except LookupError:
                raise PreferenceDataError(
                    f"There is no text encoding {quoted(encoding)}."
                ) from None
            except ValueError as error:
                line += block.count(b"\n", 0, getattr(error, "start", 0))
                raise _not_text(name, line, encoding) from None
            if is_guess and "utf" not in encoding.lower() and (word := _ACCENTED_WORD.search(text)):
                notes.append(
                    f"{name} is not UTF-8, and was read as {encoding}. If {quoted(word[0])} looks "
                    "wrong, give --encoding."
                )
            if b"\0" in (data := text.encode()):
                raise _not_text(name, line + data.count(b"\n", 0, data.index(b"\0")), encoding)
        yield data
    if decoder and decoder.getstate()[0]:
        raise _not_text(name, line + data.count(b"\n"), encoding)


def _detected(data: bytes) -> str:
    """Show chardet the stretch in which the first byte beyond ASCII stands."""
    import chardet

    first = int(np.argmax(np.frombuffer(data, np.uint8) > 127))
    start = max(0, first - 1024) // 4 * 4
    return chardet.detect(data[start : start + _SAMPLE_BYTES])["encoding"] or "UTF-8"


def _not_text(name: str, line: int, encoding: str | None) -> PreferenceDataError:
    return PreferenceDataError(
        f"{name}, line {line}: this is not text in {encoding}, or is damaged. Mend the line, save "
        "the file as UTF-8, or give --encoding."
    )
