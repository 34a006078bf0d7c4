"""From a user's features and prior mean function to the engine's points."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from preflearn.data.encoding import FeatureEncoder
from preflearn.data.features import FeatureTable
from preflearn.errors import PreferenceDataError
from preflearn.inference.covariance.inputs import Inputs
from preflearn.support.arrays import Floats, Ints
from preflearn.support.text import counted


def encode_points(
    features: FeatureTable,
    encoder: FeatureEncoder,
    prior_mean: Callable[[Any], Any] | None,
    n_outputs: int = 1,
) -> Inputs:
    """Encode the features, and ask `prior_mean` for each row's `n_outputs` expected values."""
    if prior_mean is None:
        return Inputs(encoder.transform(features), None, n_outputs)
    if not callable(prior_mean):
        raise PreferenceDataError(
            f"prior_mean must be None or a function of the features, not {prior_mean!r}."
        )
    given = prior_mean(replace(features, values=features.values.copy()).native())
    shape = (len(features),) if n_outputs == 1 else (len(features), n_outputs)
    try:
        mean = np.broadcast_to(np.asarray(given, dtype=np.float64).squeeze(), shape).flatten()
    except (TypeError, ValueError):
        mean = np.array([np.nan])
    if not np.isfinite(mean).all():
        numbers = "one finite number" if n_outputs == 1 else f"{n_outputs} finite numbers"
        raise PreferenceDataError(
            f"prior_mean must give {numbers} for each of the {counted(len(features), 'row')}."
        )
    return Inputs(encoder.transform(features), mean, n_outputs)


def distinct_points(inputs: Inputs) -> tuple[Inputs, Ints]:
    """Give the distinct points, sorted, and the position of each given point among them.

    A fit on these costs less, does not depend on the rows' order, and takes a weight as a repeat.
    """
    keys: Floats = np.hstack([inputs.features, inputs.prior_mean.reshape(len(inputs), -1)])
    _, rows, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return inputs.take(rows), position.ravel()
