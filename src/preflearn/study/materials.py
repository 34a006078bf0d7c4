"""Items on their way into a study, with what judges are shown of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Self, TypeVar

import numpy as np

from preflearn.data.features import FeatureTable, embedded
from preflearn.data.items import ItemTable
from preflearn.errors import PreferenceDataError, warn
from preflearn.study.media import TEXT_SUFFIXES, check_exists, check_size
from preflearn.support.text import counted, listed, quoted
from preflearn.texts.feature import TextFeature

File = TypeVar("File", Path, str)


@dataclass(frozen=True)
class Content(Generic[File]):
    """What an item has beside its name and features. A file is a path, or once stored a digest.

    Items are paired only if they share a `block`, their value in the study's `within` column.
    `block_file` is the file that this value names, if it names one.
    """

    text: str | None = None
    markdown: bool = False
    files: tuple[File, ...] = ()
    prompt: str | None = None
    block: str | None = None
    block_file: File | None = None
    system: str | None = None

    @property
    def is_blank(self) -> bool:
        return not (self.text or self.files or self.prompt)


@dataclass(frozen=True, eq=False)
class Materials:
    """Items and their contents.

    `system` is the column that named the systems. `typed` says that the user gave the names one by
    one, and `blind` that they were made up from the systems, so that judges must not see them.
    """

    table: ItemTable
    contents: list[Content[Path]]
    notes: tuple[str, ...] = ()
    system: str | None = None
    typed: bool = False
    blind: bool = False

    @classmethod
    def bare(cls, table: ItemTable) -> Self:
        return cls(table, [Content()] * len(table))

    @property
    def columns(self) -> dict[str, bool]:
        """Whether each feature is categorical."""
        if (features := self.table.features) is None:
            return {}
        return dict(zip(features.columns, features.categorical.tolist(), strict=True))

    def with_embedding(
        self, feature: TextFeature, known: Sequence[int] = (), verbose: bool = False
    ) -> Self:
        """Embed what judges see of each item, unless that is done: its text, or else its name.

        The items at the positions `known` are in the study, so their bare names say nothing new.
        """
        own = self.table.features
        if own is not None and feature in TextFeature.among(own.columns):
            return self
        texts = [content.text for content in self.contents]
        for at in np.setdiff1d(np.arange(len(texts)), known):
            if self.contents[at].is_blank:
                texts[at] = str(self.table.shown_names[at])
        features = embedded(feature, texts, verbose=verbose)
        features = features if own is None else own.beside(features)
        return replace(self, table=replace(self.table, features=features))

    def with_columns(self, columns: dict[str, bool]) -> Self:
        """Put the features in the terms of a running study, which has these `columns`."""
        own, size = self.table.features, len(self.table)
        if own is not None and own.origin == "array" and columns:
            if len(own.columns) != len(columns):
                raise PreferenceDataError(
                    f"The study's items have {counted(len(columns), 'feature')}, but the new ones "
                    f"have {len(own.columns)}."
                )
            own = replace(own, columns=tuple(columns))
        own = own or FeatureTable(np.empty((size, 0)), (), ())
        if extra := [name for name in own.columns if name not in columns]:
            warn(f"Left out {listed(extra)} of the new items: the study has no such feature.")
        if lacking := tuple(name for name in columns if name not in own.columns):
            warn(
                f"The new items lack the study's features {listed(lacking)}, so those are missing."
            )
        padded = FeatureTable(
            np.column_stack([own.values, np.full((size, len(lacking)), np.nan)]),
            own.columns + lacking,
            own.levels + (None,) * len(lacking),
            "polars",
        )
        levels = tuple(() if categorical else None for categorical in columns.values())
        features = padded.aligned(tuple(columns), levels, "polars") if columns else None
        return replace(self, table=replace(self.table, features=features))


def with_file(
    content: Content[Path], path: Path, item: object, encoding: str | None, notes: list[str]
) -> Content[Path]:
    """Add a file to the content of `item`. A text file is read now, and becomes its text."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return replace(content, files=(*content.files, path))
    check_exists(path, item)
    check_size(path, item, "text")
    if not (text := read_text(path, encoding, notes).strip("\n")).strip():
        raise PreferenceDataError(
            f"{path} is empty, so judges would see nothing of {quoted(item)}."
        )
    text = text if content.text is None else f"{content.text}\n\n{text}"
    return replace(content, text=text, markdown=path.suffix.lower() != ".txt")


def read_text(source: Path | str, encoding: str | None, notes: list[str]) -> str:
    from preflearn.files.formats.source import read_bytes, source_name
    from preflearn.files.formats.text import as_utf8

    data = as_utf8(source_name(source), read_bytes(source), encoding, notes)
    return b"\n".join(data.splitlines()).decode()
