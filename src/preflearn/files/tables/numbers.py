"""Numbers as people write them: `1,5`, `1 234.5`, `80%`, `$12`, `TRUE`."""

import math
import re
from collections.abc import Iterable

from preflearn.files.tables.words import is_missing

_DECORATION = re.compile(r"^[$€£¥₹]\s?|\s?[$€£¥₹]$|(?<=[0-9])[\s'’](?=[0-9]{3}(?![0-9]))")
_PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?"),
}
#: The minus sign, and the full-width forms of East Asian keyboards.
_ASCII = {0x2212: "-"} | {0xFF00 + offset: chr(0x20 + offset) for offset in range(1, 95)}
_TRUTH = {"true": 1.0, "false": 0.0}
_WORDS = {*_TRUTH, "inf", "infinity"}
_LONGEST = 400


def parse_number(text: str, decimal: str = ".") -> float | None:
    """Give the number, NaN for a missing one, or `None` if the text is no number."""
    if is_missing(text):
        return math.nan
    if len(text) > _LONGEST or (text[0].isalpha() and text.lower() not in _WORDS):
        return None
    if text.isascii() and text.isdigit():
        return float(text)
    text = text.lower().translate(_ASCII)
    if text in _TRUTH:
        return _TRUTH[text]
    scale = 100 if text.endswith("%") else 1
    text = _DECORATION.sub("", text.removesuffix("%").rstrip())
    thousands = "," if decimal == "." else "."
    if _GROUPED[decimal].fullmatch(text):
        text = text.replace(thousands, "")
    elif thousands in text:
        return None
    text = text.replace(",", ".")
    return float(text) / scale if _PLAIN.fullmatch(text) else None


def any_number(text: str) -> float | None:
    """As `parse_number`, with a decimal point if that makes sense and else a decimal comma."""
    number = parse_number(text)
    return parse_number(text, ",") if number is None else number


def is_number(text: str) -> bool:
    return not is_missing(text) and any_number(text) is not None


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark, if some of the texts are numbers with that one only, and none the other."""
    marks = set()
    for text in texts:
        if "," in text or "." in text:
            fitting = [mark for mark in ".," if parse_number(text, mark) is not None]
            if len(fitting) == 1:
                marks.add(fitting[0])
    return marks.pop() if len(marks) == 1 else None
