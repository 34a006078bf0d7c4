"""A partial order as a diagram."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from rich.cells import chop_cells
from scipy.sparse.csgraph import shortest_path

from preflearn.errors import PreferenceDataError
from preflearn.plots.canvas import GREY, INK, axes_or_new, axis_names, literal
from preflearn.support.arrays import Bools, Floats, Ints

#: The width of a wide letter, or of half a Chinese character.
_EMS_A_COLUMN = 0.7


def plot_partial_order(order: Any, *, labels: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a partial order with the best on top. A line down leads to a label that is worse.

    Lines that follow from others are left out. Labels with no downward path between them are those
    on which the model abstains.

    Parameters
    ----------
    order : (c, c) booleans
        `[i, j]` says that label `i` beats label `j`: one row's `predict_partial_order`.
    labels : c names, optional
        Such as the ranker's `labels_`.
    ax : Matplotlib axes, optional
    """
    beats = np.asarray(order, dtype=bool)
    if beats.ndim != 2 or beats.shape[0] != beats.shape[1]:
        raise PreferenceDataError(
            f"order must be one row's (c, c) relation, but has shape {beats.shape}."
        )
    names = list(range(len(beats)) if labels is None else labels)
    if len(names) != len(beats):
        raise PreferenceDataError(f"labels has {len(names)} names, but order has {len(beats)}.")
    above = np.isfinite(shortest_path(beats, unweighted=True)) & ~np.eye(len(beats), dtype=bool)
    if (above & above.T).any() or beats.diagonal().any():
        raise PreferenceDataError("order has a cycle, so it is not a partial order.")
    covers = above & ~(above @ above)
    depth = _depths(above)
    x = _spread_out(covers, depth)

    n_beside = np.bincount(depth)
    ax = axes_or_new(ax, max(7, 1.3 * n_beside.max()), 1.2 + 0.75 * depth.max())
    # Each label wraps to its share of the level's width, less the box's padding.
    ems = ax.bbox.width * 72 / ax.figure.dpi / rcParams["font.size"]
    room = np.maximum((ems / n_beside - 1.2) / _EMS_A_COLUMN, 2).astype(int)
    for better, worse in np.argwhere(covers):
        # A line that skips a level bows, so that it does not seem to touch the labels there.
        bow = 0.0 if depth[worse] - depth[better] == 1 else 0.12
        line = {"arrowstyle": "-", "color": GREY, "connectionstyle": f"arc3,rad={bow}"}
        ends = (x[worse], depth[worse]), (x[better], depth[better])
        ax.annotate("", *ends, arrowprops=line, zorder=1)
    box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": INK}
    for name, across, down in zip(axis_names(names), x, depth, strict=True):
        lines = textwrap.wrap(name, room[down])
        text = "\n".join(piece for line in lines for piece in chop_cells(line, room[down]))
        ax.text(across, down, text, ha="center", va="center", bbox=box, **literal())
    ax.set(xlim=(0, 1), ylim=(depth.max() + 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _depths(above: Bools) -> Ints:
    """The length of the longest chain above each label."""
    depth = np.zeros(len(above), dtype=int)
    for label in np.argsort(above.sum(axis=0)):
        depth[label] = depth[above[:, label]].max(initial=-1) + 1
    return depth


def _spread_out(covers: Bools, depth: Ints) -> Floats:
    """Space each level evenly, in the order of the mean position of each label's betters."""
    x = np.zeros(len(depth))
    for level in range(depth.max() + 1):
        members = np.flatnonzero(depth == level)
        parents = covers[:, members]
        pull = x @ parents / np.maximum(parents.sum(axis=0), 1)
        x[members[np.argsort(pull, kind="stable")]] = (np.arange(len(members)) + 0.5) / len(members)
    return x
