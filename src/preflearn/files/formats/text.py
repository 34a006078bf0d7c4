"""From bytes to text in UTF-8."""

import codecs
import re

from preflearn.errors import PreferenceDataError
from preflearn.support.text import quoted

_UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
#: A few names cannot tell one Latin code page from another, so Windows-1252 stands for them all.
_LEGACY = ("cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8-r")
_EAST_ASIAN = ("cp932", "cp949", "gb18030", "big5")
#: One accented name can look three times as much like another script as like Windows-1252.
_WESTERN, _WESTERN_ODDS, _LEAST_CONFIDENCE = "Windows-1252", 4, 0.01
_SAMPLE_BYTES = 2**18
_ACCENTED_WORD = re.compile(r"\b[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}|[^\x00-\x7f]\w{0,20}")


def guess_encoding(data: bytes) -> str | None:
    import chardet

    tried = _UNICODE + _LEGACY + _EAST_ASIAN
    found = chardet.detect_all(data, True, include_encodings=tried)
    western = [each["confidence"] for each in found if each["encoding"] == _WESTERN]
    if found[0]["confidence"] > max([_LEAST_CONFIDENCE, *(_WESTERN_ODDS * c for c in western)]):
        return found[0]["encoding"]
    return _WESTERN if western else None


def as_utf8(
    name: str, data: bytes, encoding: str | None, notes: list[str], first_line: int = 1
) -> bytes:
    """Recode text as UTF-8 with no byte-order mark."""
    if encoding is None and (start := _not_utf8_from(data)) is not None:
        sample = data[start : start + _SAMPLE_BYTES].removeprefix(codecs.BOM_UTF8)
        data = data.removeprefix(codecs.BOM_UTF8)
        encoding = "UTF-8" if _has_stray_bytes(data) else guess_encoding(sample) or "UTF-8"
        word = _ACCENTED_WORD.search(sample.decode(encoding, "replace"))
        if word and "utf" not in encoding.lower():
            notes.append(
                f"{name} is not UTF-8, and was read as {encoding}. If {quoted(word[0])} looks "
                "wrong, give --encoding."
            )
    try:
        data = data if encoding is None else data.decode(encoding).encode()
    except LookupError:
        raise PreferenceDataError(f"There is no text encoding {quoted(encoding)}.") from None
    except ValueError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + first_line
        raise PreferenceDataError(
            f"{name}, line {line}: this is not text in {encoding}. Mend the line, save the file as "
            "UTF-8, or give --encoding."
        ) from None
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + first_line
        raise PreferenceDataError(
            f"{name}, line {line}: a zero byte shows that this is not text, or is damaged. The "
            "forms that can be read are CSV, TSV, JSON, JSON Lines, Parquet and xlsx."
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _not_utf8_from(data: bytes) -> int | None:
    """The start of the first line that is no UTF-8 text.

    The detector is shown only that: on a whole file it would add half to the time of reading.
    """
    if b"\0" in data:
        return 0
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return data.rfind(b"\n", 0, error.start) + 1
    return None


def _has_stray_bytes(data: bytes) -> bool:
    """Whether this is UTF-8 with faults: at least half of what lies beyond ASCII is sound."""
    if b"\0" in data or data.decode(errors="ignore").isascii():
        return False
    text = data.decode(errors="replace")
    return 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
