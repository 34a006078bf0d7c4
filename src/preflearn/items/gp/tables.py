"""How `PreferenceGP` reads a table of items: their encoding, their prior mean, and new arrivals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.data.items import ItemTable
from preflearn.data.names import as_names, locate
from preflearn.errors import PreferenceDataError
from preflearn.inference.gp.encoded import encode_points
from preflearn.inference.posteriors.base import Inputs
from preflearn.support.arrays import Ints
from preflearn.support.text import counted, listed


def encode_items(
    features: FeatureTable | None,
    size: int,
    encoder: FeatureEncoder | None,
    prior_mean: Callable[[Any], Any] | None,
) -> Inputs:
    if features is None or encoder is None:
        return Inputs(np.empty((size, 0)))
    return encode_points(features, encoder, prior_mean)


def grown_table(table: ItemTable, arriving: ItemTable) -> tuple[ItemTable, Ints]:
    """Append the items that are new, and give the position of each arriving item."""
    position = table.match(arriving)
    new = position < 0
    if not new.any():
        return table, position
    added = arriving.take(new)
    if (changed := locate(added.items, table.items) >= 0).any():
        raise PreferenceDataError(
            f"The features of {listed(added.items[changed])} differ from those at fit. Give a "
            "changed item a new name, or fit again."
        )
    features = table.features
    if features is not None:
        if added.features is None:
            raise PreferenceDataError(f"New items need features: {listed(added.items)}.")
        aligned = added.features.aligned_with(features)
        features = replace(aligned, values=np.vstack([features.values, aligned.values]))
    items = as_names([*table.items.tolist(), *added.items.tolist()], "items")
    names = None
    if table.names is not None or added.names is not None:
        names = as_names([*table.shown_names.tolist(), *added.shown_names.tolist()], "names")
    position[new] = np.arange(len(table), len(items))
    return ItemTable(items, names, features), position


def dependence_notes(votes: Comparisons) -> tuple[str, ...]:
    """Say where the model takes votes as independent though the data say that they are not."""
    rows, notes = rows_of(votes), []
    doubt = "This model takes them as independent, so its intervals may be too narrow."
    if rows.ranking is not None and len(votes):
        first_pairs = np.unique(rows.ranking, return_index=True)[1]
        rankings = counted(float(rows.weight[first_pairs].sum()), "ranking")
        notes.append(f"The pairs come from {rankings}. {doubt}")
    if rows.group is not None and len(rows.group.used().names) < len(votes):
        notes.append(f"The votes come in groups. {doubt}")
    return tuple(notes)
