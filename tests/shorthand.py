"""Small sets of votes, written as `A>B x3, B>A, A=B`."""

import re

from preflearn import Comparisons


def votes(text, **options):
    rows = []
    for entry in text.split(","):
        first, sign, second, times = re.fullmatch(
            r"\s*(\w+)([>=])(\w+)(?: x(\d+))?", entry
        ).groups()
        rows += [(first, second, 1.0 if sign == ">" else 0.5)] * int(times or 1)
    return Comparisons(*zip(*rows, strict=True), **{"ordered": False, **options})


def by_item(ranking, field="score"):
    return dict(zip(ranking.items.tolist(), getattr(ranking, field).tolist(), strict=True))
