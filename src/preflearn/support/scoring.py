"""scikit-learn's scorers by name, such as "neg_log_loss", cannot see the samples' outcomes."""

import traceback

import numpy as np

from preflearn.errors import PreferenceDataError


def check_scoring() -> None:
    """Refuse a fit for a cross-validation whose every score would be NaN.

    Such a scorer fails before it calls the model, and a search then takes its first candidate for
    the best. scikit-learn offers a model no way to learn of the scorer but its caller's frame.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name != "_fit_and_score":
            continue
        scorer, y = frame.f_locals.get("scorer"), frame.f_locals.get("y", ())
        scorers = map(repr, getattr(scorer, "_scorers", {"": scorer}).values())
        has_ties = isinstance(y, np.ndarray) and y.dtype.kind == "f" and (y % 1).any()
        start = "make_scorer(" if y is None else "make_scorer(log_loss," if has_ties else ()
        if all(each.startswith(start) for each in scorers):
            raise PreferenceDataError(
                'A scorer such as "neg_log_loss" needs y, and takes no ties. Use '
                "scoring=preflearn.metrics.log_loss_scorer, or leave scoring out for the accuracy."
            )
        return
