"""Comparisons that lie in parts, and are never all in memory at once."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass

from preflearn.data.items import ItemTable
from preflearn.progress import Progress
from preflearn.shards import Shards


@dataclass(frozen=True, eq=False)
class OpenParts:
    """The table of all items, and the parts. Each is a `Rows` that points into that table."""

    table: ItemTable
    parts: Shards


class ComparisonParts(ABC):
    """Comparisons in parts. A model fits on them by summing a small statistic of each part."""

    @abstractmethod
    def opened(self, progress: Progress) -> AbstractContextManager[OpenParts]:
        """Read every part once, where it will be used, and keep it there until exit."""
