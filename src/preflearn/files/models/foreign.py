"""Users' own scikit-learn classifiers inside a model file, which skops stores without pickle."""

from typing import Any

import numpy as np

from preflearn.errors import PreferenceDataError
from preflearn.support.text import listed

# skops leaves this type to the caller, because prediction follows its indices unchecked.
# `_check_trees` checks them.
_TREE = "sklearn.tree._tree.Tree"


class Refusal(PreferenceDataError):
    """A reason, other than damage, not to load a file."""


def pack(estimators: list[Any]) -> bytes:
    return bytes(_skops().dumps(estimators))


def unpack(packed: bytes, trusted: list[str]) -> list[Any]:
    skops, allowed = _skops(), [*trusted, _TREE]
    if doubted := sorted(set(skops.get_untrusted_types(data=packed)) - set(allowed)):
        raise Refusal(
            f"its classifier has types that skops does not vouch for: {listed(doubted, most=20)}. "
            f"If you trust the file, load it with trusted={doubted!r} (--trusted for each)."
        )
    estimators = list(skops.loads(packed, trusted=allowed))
    _check_trees(estimators, np.inf)
    return estimators


def _check_trees(part: Any, n_features: float) -> None:
    """Refuse a tree whose walk could loop, or leave its nodes or the row that it is given."""
    if f"{type(part).__module__}.{type(part).__name__}" == _TREE:
        if not 0 < part.node_count <= part.capacity:
            raise ValueError("a decision tree has the wrong number of nodes")
        inner = np.flatnonzero(part.children_left != -1)
        children = np.stack([part.children_left[inner], part.children_right[inner]])
        feature = part.feature[inner]
        in_order = (children > inner) & (children < part.node_count)
        if not (in_order & (feature >= 0) & (feature < min(n_features, part.n_features))).all():
            raise ValueError("a decision tree points outside itself")
    elif isinstance(part, list | tuple):
        for entry in part:
            _check_trees(entry, n_features)
    elif isinstance(part, np.ndarray) and part.dtype.hasobject:
        _check_trees(part.tolist(), n_features)
    elif isinstance(part, dict):
        _check_trees(list(part.values()), n_features)
    elif hasattr(part, "get_params") and not isinstance(part, type):
        # An ensemble checks the width of the rows once, and its trees then skip the check.
        inherited = n_features if hasattr(part, "tree_") else np.inf
        _check_trees(vars(part), min(inherited, vars(part).get("n_features_in_", np.inf)))


def _skops() -> Any:
    try:
        import skops.io
    except ImportError:
        raise Refusal(
            "A model with a scikit-learn classifier inside needs skops: pip install skops."
        ) from None
    return skops.io
