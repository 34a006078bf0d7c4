"""From bytes to text in UTF-8."""

import codecs
import re

from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

#: Code pages are left out where a few Western names can pass for them.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r", "gb18030"),
)
_ACCENTED_WORD = re.compile(r"\b[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}|[^\x00-\x7f]\w{0,20}")


def encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
    return found["encoding"] or "UTF-8"


def as_utf8(
    name: str, data: bytes, encoding: str | None, notes: list[str], first_line: int = 1
) -> bytes:
    """Recode text as UTF-8 with no byte-order mark."""
    data = data.removeprefix(codecs.BOM_UTF8)
    chosen = encoding or ("UTF-8" if _is_mostly_utf8(data) else encoding_of(data))
    try:
        if chosen != "UTF-8" or not data.isascii():
            data = data.decode(chosen).encode()
    except LookupError:
        raise PreferenceDataError(f"There is no text encoding {quoted(chosen)}.") from None
    except ValueError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + first_line
        raise PreferenceDataError(
            f"{name}, line {line}: this is not text in {chosen}. Mend the line, save the file as "
            "UTF-8, or give --encoding."
        ) from None
    is_guess = not encoding and "utf" not in chosen.lower()
    if is_guess and (word := _ACCENTED_WORD.search(data.decode())):
        notes.append(
            f"{name} is not UTF-8, and was read as {chosen}. If {quoted(word[0])} looks wrong, "
            "give --encoding."
        )
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + first_line
        raise PreferenceDataError(
            f"{name}, line {line}: a zero byte shows that this is not text, or is damaged. The "
            "forms that can be read are CSV, TSV, JSON, JSON Lines, Parquet and xlsx."
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether at least half of what lies beyond ASCII is sound, so that the rest is damage.

    Read as a code page, such a file would hold both "Café" and "CafÃ©".
    """
    if (has_zeros := b"\0" in data) or data.isascii():
        return not has_zeros
    text = data.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
