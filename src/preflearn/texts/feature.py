"""A column of texts as features: an embedding, and counts of what an embedding does not show.

The embedder stands in the vector's name, as in `answer <name@revision>`. So it goes wherever the
columns go, into a frame, a study or a saved model, and vectors of two embedders never mix.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import category

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.support.arrays import Floats
from preflearn.support.text import quoted
from preflearn.texts.embedder import DEFAULT_MODEL, load_embedder

#: Saved models hold these by name, so a count keeps its definition for good.
COUNTS = ("length", "word length", "lines", "capitals", "punctuation", "digits")
#: Two machines' vectors for one text differ by less than this.
ROUNDING = 1e-4
_VECTOR = re.compile(r"(?s)(.*) <(.+@[0-9a-f]{16,})>\[[0-9]+/[0-9]+\]")


@dataclass(frozen=True)
class TextFeature:
    """The column of the texts, and their embedder as `name@revision`."""

    column: str
    embedder: str

    @classmethod
    def new(cls, column: str, embedder: str | None) -> Self:
        return cls(column, load_embedder(embedder or DEFAULT_MODEL).pinned)

    @classmethod
    def of(cls, name: str) -> Self | None:
        """Give the feature, if this is the name of a component of its embedding."""
        match = _VECTOR.fullmatch(name) if ">[" in name else None
        return None if match is None else cls(match[1], match[2])

    @classmethod
    def among(cls, names: Iterable[str]) -> list[Self]:
        return list(dict.fromkeys(filter(None, map(cls.of, names))))

    @property
    def vector_name(self) -> str:
        return f"{self.column} <{self.embedder}>"

    @property
    def count_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}: {count}" for count in COUNTS)

    def values(
        self, texts: Sequence[str | None], moved_to: str | None = None, verbose: bool = False
    ) -> Floats:
        """Give each text's vector and then its counts, or NaN for a blank one."""
        name, revision = self.embedder.rsplit("@", 1)
        if moved_to not in (None, name, self.embedder) and len(revision) == 40:
            raise PreferenceDataError(
                f"{quoted(self.column)} was embedded by {name} from the hub, and no other embedder "
                "gives the same vectors. Leave out --embedder."
            )
        embedder = load_embedder(f"{(moved_to or name).removesuffix(f'@{revision}')}@{revision}")
        given = {row: text for row, text in enumerate(texts) if text and not text.isspace()}
        values = np.full((len(texts), embedder.width + len(COUNTS)), np.nan)
        what = f"texts of {quoted(self.column)}"
        vectors = embedder.embed(list(given.values()), what, verbose)
        values[list(given)] = np.hstack([vectors, surface_counts(given.values())])
        return values


def surface_counts(texts: Iterable[str]) -> Floats:
    """Give the `COUNTS`: three logarithms, and three shares of the characters."""

    def counts(text: str) -> list[float]:
        lines, words = text.strip().splitlines(), text.split()
        kinds = "".join(map(category, "\n".join(lines)))
        length = len(kinds) // 2
        sizes = (length, sum(map(len, words)) / len(words), len(lines))
        return [*map(math.log, sizes), *(kinds.count(kind) / length for kind in ("Lu", "P", "Nd"))]

    return np.array(list(map(counts, texts))).reshape(-1, len(COUNTS))
