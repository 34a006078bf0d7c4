"""Latent points that are items at times, and the order in which a Kalman filter meets them."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from preflearn.data.names import number_keys
from preflearn.inference.observations.design import Design
from preflearn.inference.observations.teams import design_of
from preflearn.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Schedule:
    """A filter's steps. Step j is the caller's row `order[j]`, and sees `entries[j]`.

    Those are the two entries of the state for each end's slot. `reached[j]` has the points that
    the step is the first to see, and -1 for the others.
    """

    order: Ints
    entries: Ints
    reached: Ints
    n_slots: int

    def restored(self, values: Floats) -> Floats:
        """Put the steps' values in the order of the caller's rows."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


@dataclass(frozen=True, eq=False)
class Timeline:
    """The distinct points of some rows, sorted by `item` and then `time`.

    `ends` has the points of each row, a side's and the other's in turn. An end of -1 is none.
    """

    item: Ints
    time: Floats
    ends: Ints

    @classmethod
    def of(cls, ends: Ints, time: Floats) -> Self:
        """`ends` has the items of each row."""
        times, step = np.unique(time, return_inverse=True)
        n_times, items = max(len(times), 1), ends.astype(np.int64)
        keys, real = items * n_times + step[:, None], items >= 0
        numbered = np.full(items.shape, -1)
        points, numbered[real] = number_keys(keys[real])
        return cls(points // n_times, times[points % n_times], numbered)

    def __len__(self) -> int:
        return len(self.item)

    def take(self, rows: Ints) -> Self:
        """Return the timeline of some rows."""
        return self.of(np.append(self.item, -1)[self.ends[rows]], self.row_time[rows])

    @property
    def row_time(self) -> Floats:
        return self.time[self.ends[:, 0]]

    @cached_property
    def steps(self) -> tuple[Floats, Ints]:
        """The distinct times, and each point's position among them."""
        return np.unique(self.time, return_inverse=True)

    @cached_property
    def design(self) -> Design:
        return design_of(len(self), self.ends)

    @cached_property
    def elapsed(self) -> Floats:
        """The time since each point's predecessor. An item's first point has none: infinity."""
        same = np.diff(self.item, prepend=-1) == 0
        return np.where(same, np.diff(self.time, prepend=0.0), np.inf)

    @cached_property
    def together(self) -> Schedule:
        """The rows in order of time. An item has a slot from its first row to its last."""
        order = np.argsort(self.row_time, kind="stable")
        ends, width = self.ends[order], self.ends.shape[1]
        points = ends.ravel()
        at = np.flatnonzero(points >= 0)
        first, last = np.empty((2, len(self)), dtype=np.intp)
        first[points[at[::-1]]], last[points[at]] = at[::-1], at
        reached = np.full(len(points), -1)
        reached[first] = np.arange(len(self))
        is_start = np.isinf(self.elapsed)
        slot = _slots(first[is_start] // width, last[np.roll(is_start, -1)] // width)
        # Nothing ever enters one more slot, which stands for an end of -1.
        spare = int(slot.max(initial=-1)) + 1
        slots = np.append(slot[np.cumsum(is_start) - 1], spare)[ends]
        # Unsigned, which spares compiled code the test for negative indices.
        entries = (2 * slots.repeat(2, axis=1) + np.arange(2 * width) % 2).astype(np.uint32)
        return Schedule(order, entries, reached.reshape(-1, width), spare + 1)


def span_of(time: Floats | None) -> float:
    return float(np.ptp(time)) if time is not None and len(time) else 0.0


def _slots(start: Ints, end: Ints) -> Ints:
    """Share as few slots as possible among stretches of steps."""
    slots = np.empty(len(start), dtype=np.intp)
    held: list[tuple[int, int]] = []
    for at in np.argsort(start, kind="stable").tolist():
        slots[at] = heapq.heappop(held)[1] if held and held[0][0] < start[at] else len(held)
        heapq.heappush(held, (int(end[at]), int(slots[at])))
    return slots
