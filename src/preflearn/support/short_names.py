"""Names cut to a width, so that those which differ still do."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

from rich.cells import cell_len, chop_cells

from preflearn.support.text import printable

#: How much of what similar names share is kept before the place where they part.
_CONTEXT = 4


def short_names(names: Iterable[object], width: int = 64) -> list[str]:
    """Give printable names of about `width` columns at most. A Chinese character takes two.

    A long name loses its middle. Where that would make two alike, they keep where they differ.
    """
    texts = [printable(name) for name in names]
    short = _distinct(list(dict.fromkeys(texts)), width)
    return [short[text] for text in texts]


def _distinct(texts: list[str], width: int) -> dict[str, str]:
    alike = defaultdict(list)
    for text in texts:
        alike[_without_middle(text, width)].append(text)
    short = {}
    for cut, group in alike.items():
        if len(group) == 1:
            short[group[0]] = cut
            continue
        shared = commonprefix(group)  # noqa: RUF071  (these are names, and not paths)
        head, start = _head(cut, width // 4), max(len(shared) - _CONTEXT, 0)
        rests = [_without_middle(text[start:], width - width // 4 - 1) for text in group]
        if len(set(rests)) < len(rests):
            rests = [f"{rest} #{number}" for number, rest in enumerate(rests, start=1)]
        short.update({text: f"{head}…{rest}" for text, rest in zip(group, rests, strict=True)})
    return short


def _without_middle(text: str, width: int) -> str:
    if 2 * len(text) <= width or cell_len(text) <= width:
        return text
    return f"{_head(text, width - width // 3 - 1)}…{_head(text[::-1], width // 3)[::-1]}"


def _head(text: str, width: int) -> str:
    return chop_cells(text, width)[0]
