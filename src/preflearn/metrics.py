"""How good predictions are. Every metric takes `(true, predicted)`.

For label rankings, `true` is a rank matrix, a vector of classes or `LabelPreferences`, and
`predicted` is an `(n, c)` rank matrix, 1 for the best. Two flat vectors are one ranking each. The
result is a mean over the rows that hold a preference, weighted by `sample_weight`. Labels whose
true rank is unknown are left out of their row. `labels` names the columns of `predicted`, which
is needed where `true` is a vector that lacks some of the classes.

For comparisons of items, `true` is `Comparisons` or their outcomes, and `predicted` is the
probability that the first item wins, or the two columns of `predict_proba`.
"""

from typing import Any

import numpy as np

from preflearn.data import label_inputs
from preflearn.data.columns import check_outcomes, check_weights
from preflearn.data.comparisons import Comparisons
from preflearn.data.label_preferences import (
    LabelPreferences,
    as_label_preferences,
    form_of,
    kind_of,
    on_labels,
)
from preflearn.errors import PreferenceDataError, RowError, warn
from preflearn.support.arrays import Bools, Floats
from preflearn.support.text import counted, listed

__all__ = [
    "kendall_tau",
    "log_loss_scorer",
    "max_deviation",
    "mean_deviation",
    "pair_error",
    "pair_log_loss",
    "spearman_rho",
    "top_error",
]


def kendall_tau(
    true: Any, predicted: Any, *, sample_weight: Any = None, labels: Any = None
) -> float:
    """Give the share of the known preferences that are kept, less the share that are reversed.

    It runs from -1 to 1. A pair that is tied or unknown in `true` does not count, and one that is
    tied in `predicted` is neither kept nor reversed. On multi-label sets, `(1 - tau) / 2` is the
    ranking loss.

    >>> kendall_tau([[1, 2, 3], [1, 2, np.nan]], [[3, 2, 1], [2, 3, 1]])
    0.0
    """
    truth, ranks = _rankings(true, predicted, labels)
    net, total = form_of(truth).agreement(ranks)
    return _mean(net / np.where(total > 0, total, 1), total > 0, sample_weight)


def spearman_rho(
    true: Any, predicted: Any, *, sample_weight: Any = None, labels: Any = None
) -> float:
    """Give the correlation of true and predicted ranks, from -1 to 1. Ties share their mean rank.

    >>> spearman_rho([1, 2, 3], [1, 3, 2])
    0.5
    """
    truth, ranks = _rankings(true, predicted, labels)
    ours, theirs = (np.mean(span, axis=0) for span in _positions(truth, ranks))
    centre = (np.count_nonzero(~np.isnan(ours), axis=1, keepdims=True) + 1) / 2
    ours, theirs = np.nan_to_num(ours - centre), np.nan_to_num(theirs - centre)
    spread = np.sqrt((ours**2).sum(axis=1) * (theirs**2).sum(axis=1))
    rho = (ours * theirs).sum(axis=1) / np.where(spread > 0, spread, 1)
    return _mean(rho, form_of(truth).counts > 0, sample_weight)


def top_error(true: Any, predicted: Any, *, sample_weight: Any = None, labels: Any = None) -> float:
    """Give the fraction of rows whose predicted top label is not a true top label.

    A true top label beats some label and loses to none. A row without one, as in a cycle, does
    not count. Labels that tie for the predicted top share the row.

    >>> top_error(["tea", "milk"], [[2, 1], [2, 1]], labels=["milk", "tea"])
    0.5
    """
    truth, ranks = _rankings(true, predicted, labels)
    is_top = np.zeros(truth.shape, dtype=bool)
    is_top[form_of(truth).tops()] = True
    known = _known(truth)
    chosen = known & (ranks == np.where(known, ranks, np.inf).min(axis=1, keepdims=True))
    error = (chosen & ~is_top).sum(axis=1) / np.maximum(chosen.sum(axis=1), 1)
    return _mean(error, is_top.any(axis=1), sample_weight)


def mean_deviation(
    true: Any, predicted: Any, *, sample_weight: Any = None, labels: Any = None
) -> float:
    """Give the mean number of places between a label's predicted and true positions.

    A label that is tied in `true` may take any position of its tie.

    >>> mean_deviation([1, 2, 3, 4], [2, 1, 3, 4])
    0.5
    """
    truth, ranks = _rankings(true, predicted, labels)
    n_known = np.maximum(_known(truth).sum(axis=1), 1)
    return _mean(
        _deviations(truth, ranks).sum(axis=1) / n_known, form_of(truth).counts > 0, sample_weight
    )


def max_deviation(
    true: Any, predicted: Any, *, sample_weight: Any = None, labels: Any = None
) -> float:
    """As `mean_deviation`, but for the label of each row that is furthest from its place.

    >>> max_deviation([1, 2, 3, 4], [2, 3, 4, 1])
    3.0
    """
    truth, ranks = _rankings(true, predicted, labels)
    return _mean(_deviations(truth, ranks).max(axis=1), form_of(truth).counts > 0, sample_weight)


def pair_error(true: Any, predicted: Any, *, sample_weight: Any = None) -> float:
    """Give the weighted fraction of wrong winners among the comparisons that are not ties.

    A probability of exactly 0.5 is half wrong. `sample_weight` multiplies the comparisons' own.

    >>> pair_error([1, 0, 0.5], [0.9, 0.6, 0.1])
    0.5
    """
    outcome, (_, win), weight = _votes(true, predicted, sample_weight)
    side = np.sign(outcome - 0.5)
    return _mean((1 - side * np.sign(win - 0.5)) / 2, side != 0, weight)


def pair_log_loss(true: Any, predicted: Any, *, sample_weight: Any = None) -> float:
    """Give the weighted mean negative log probability of the outcomes. A coin gets 0.693.

    An outcome `y` counts as `y` wins and `1 - y` losses, so a tie is half of each. Probabilities
    are held above machine precision, which keeps the loss finite.

    >>> round(pair_log_loss([1, 0.5], [0.5, 0.5]), 3)
    0.693
    """
    outcome, chances, weight = _votes(true, predicted, sample_weight)
    log_loss, log_win = np.log(np.maximum(chances, np.finfo(np.float64).eps))
    losses = -(outcome * log_win + (1 - outcome) * log_loss)
    return _mean(losses, np.ones(len(losses), dtype=bool), weight)


def log_loss_scorer(estimator: Any, comparisons: Comparisons, y: Any = None) -> float:
    """Give minus the `pair_log_loss` of an item model, so that higher is better.

    Pass it as `scoring=` to `cross_val_score` or `GridSearchCV`. `y` replaces the outcomes.
    """
    predicted = estimator.predict_proba(comparisons)
    if y is None:
        return -pair_log_loss(comparisons, predicted)
    return -pair_log_loss(y, predicted, sample_weight=getattr(comparisons, "weight", None))


def _rankings(true: Any, predicted: Any, labels: Any) -> tuple[LabelPreferences, Floats]:
    """Check both sides, and put their labels in one order. A label never predicted comes last."""
    if not hasattr(predicted, "columns") and label_inputs.class_vector(predicted) is not None:
        if isinstance(true, LabelPreferences) or np.ndim(true) != 1:
            raise PreferenceDataError("predicted must be a rank matrix, with a column a label.")
        true, predicted = [true], [predicted]
    ranks = label_inputs.as_matrix(predicted, "Predicted ranks")
    names, named = label_inputs.column_labels(predicted, ranks.shape, labels)
    truth = as_label_preferences(true)
    if len(truth) != len(ranks):
        raise PreferenceDataError(
            f"true has {counted(len(truth), 'row')}, but predicted has {len(ranks):,}."
        )
    if np.isnan(ranks).any():
        raise RowError(int(np.isnan(ranks).any(axis=1).argmax()), "a predicted rank is NaN.")
    if named:
        truth = on_labels(truth, names)
        if len(new := truth.labels[len(names) :]):
            warn(
                f"The predictions lack {listed(new)}, which counts as ranked last. If the rows "
                "are sorted by class, shuffle them before splitting."
            )
    elif truth.n_labels != len(names):
        mend = " Name its columns with labels=." if kind_of(truth) == "classes" else ""
        raise PreferenceDataError(
            f"true has {counted(truth.n_labels, 'label')}, but predicted has {len(names)}.{mend}"
        )
    return truth, np.pad(ranks, ((0, 0), (0, truth.n_labels - len(names))), constant_values=np.inf)


def _known(truth: LabelPreferences) -> Bools:
    if kind_of(truth) != "pairs":
        return ~np.isnan(truth.to_ranks())
    known = np.zeros(truth.shape, dtype=bool)
    row, winner, loser, _ = form_of(truth).triples()
    known[row, winner] = known[row, loser] = True
    return known


def _positions(truth: LabelPreferences, ranks: Floats) -> list[Floats]:
    """For each side, the `(2, n, c)` first and last position of a label's tie among the known."""
    true = truth.to_ranks()
    return [_tie_spans(true), _tie_spans(np.where(np.isnan(true), np.nan, ranks))]


def _tie_spans(ranks: Floats) -> Floats:
    # NaN sorts last in either direction, so the known labels take the first positions.
    upward = np.argsort(ranks, axis=1)
    ordered = np.take_along_axis(ranks, upward, axis=1)
    place = np.arange(1, ranks.shape[1] + 1)
    starts = np.ones(ranks.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.where(starts, place, 0), axis=1)
    ends = np.where(np.roll(starts, -1, axis=1), place, len(place))
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    spans = np.empty((2, *ranks.shape))
    np.put_along_axis(spans, upward[None], np.stack([first, last]), axis=2)
    return np.where(np.isnan(ranks), np.nan, spans)


def _deviations(truth: LabelPreferences, ranks: Floats) -> Floats:
    (first, last), span = _positions(truth, ranks)
    place = span.mean(axis=0)
    deviations: Floats = np.nan_to_num(np.abs(place - np.clip(place, first, last)))
    return deviations


def _votes(true: Any, predicted: Any, sample_weight: Any) -> tuple[Floats, Floats, Floats]:
    """Give the outcomes, the `(2, m)` probabilities of a loss and a win, and the weights."""
    try:
        chances = np.asarray(predicted, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PreferenceDataError(f"predicted must hold probabilities: {error}.") from None
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances])
    if chances.shape[1:] != (2,):
        raise PreferenceDataError(f"predicted must have shape (m,) or (m, 2), not {chances.shape}.")
    valid = ((chances >= 0) & (chances <= 1)).all(axis=1) & (abs(chances.sum(axis=1) - 1) < 1e-6)
    if not valid.all():
        raise RowError(int(valid.argmin()), "the prediction is not a probability.")
    own = isinstance(true, Comparisons)
    outcome = check_outcomes(true.outcome if own else true, len(chances))
    weight = check_weights(sample_weight, len(chances)) * (true.weight if own else 1)
    return outcome, chances.T, weight


def _mean(values: Floats, counts: Any, sample_weight: Any) -> float:
    weight = check_weights(sample_weight, len(values)) * counts
    if not weight.any():
        warn("There is no preference to score, so the result is not defined.")
        return np.nan
    return float(np.average(values, weights=weight))
