"""A copy of a user's scikit-learn classifier for each label pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from preflearn.errors import PreferenceDataError
from preflearn.labels.learners.training import Training, Workers
from preflearn.support.arrays import Floats, Ints
from preflearn.support.memory import check_memory
from preflearn.support.stored import stored
from preflearn.support.text import listed

_PAIRS_IN_A_TASK = 4


@stored("classifier-pairs")
@dataclass(frozen=True, eq=False)
class ClassifierPairs:
    """Fitted classifiers, whose class 1 is a win for the pair's first label.

    Attributes
    ----------
    members : list
        For each pair a classifier, or its probability if the pair always went one way.
    """

    members: list[Any]

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        out = np.empty((len(self.members), encoded.shape[0]))
        for chances, member in zip(out, self.members, strict=True):
            if isinstance(member, float):
                chances[:] = member
            elif hasattr(member, "predict_proba"):
                chances[:] = member.predict_proba(encoded)[:, 1]
            elif hasattr(member, "decision_function"):
                chances[:] = expit(member.decision_function(encoded))
            else:
                chances[:] = member.predict(encoded)
        return out.T


def fit_classifiers(
    encoded: Any, classifier: Any, training: Training, rng: np.random.Generator, workers: Workers
) -> ClassifierPairs:
    """Fit a clone on the rows that say something about each pair."""
    what = f"A classifier for each of {training.n_pairs:,} label pairs"
    check_memory(2000 * training.n_pairs, what, "Use fewer labels, or a built-in learner.")
    template = clone(classifier)
    # Left unset, a seed comes from NumPy's global state, which threads draw from in any order.
    unset = [
        name
        for name, value in template.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    seeds = rng.integers(2**31 - 1, size=training.n_pairs)
    shared = (training, encoded, template, unset, seeds)
    parts = workers.map(
        "Fitting classifiers", _fit_block, training.blocks(_PAIRS_IN_A_TASK), *shared
    )
    return ClassifierPairs([member for part in parts for member in part])


def _fit_block(
    pairs: Ints, training: Training, encoded: Any, template: Any, unset: list[str], seeds: Ints
) -> list[Any]:
    found = training.lists(pairs)
    members = []
    for pair, low, high in zip(pairs, found.start[:-1], found.start[1:], strict=True):
        rows, won = found.row[low:high], (found.sign[low:high] > 0).astype(np.intp)
        if won.min() == won.max():
            members.append(float(won[0]))
            continue
        member = clone(template).set_params(**dict.fromkeys(unset, int(seeds[pair])))
        rows, classes, options = _weighted(member, rows, won, found.weight[low:high])
        try:
            members.append(member.fit(encoded[rows], classes, **options))
        except ValueError as error:
            labels = training.labels[[training.first[pair], training.second[pair]]]
            raise PreferenceDataError(
                f"{type(member).__name__} could not be fitted to the {len(rows):,} rows that "
                f"compare {listed(labels)}: {error}"
            ) from error
    return members


def _weighted(
    member: Any, rows: Ints, won: Ints, weight: Floats
) -> tuple[Ints, Ints, dict[str, Floats]]:
    """Give the rows and the arguments of `fit` by which this classifier can heed the weights."""
    if (weight == 1).all():
        return rows, won, {}
    last, prefix = member, ""
    while hasattr(last, "steps"):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    if has_fit_parameter(last, "sample_weight"):
        return rows, won, {f"{prefix}sample_weight": weight}
    if (weight != np.round(weight)).any():
        raise PreferenceDataError(
            f"{type(last).__name__} takes no sample_weight, so weights must be whole numbers, by "
            "which rows are repeated. Round them, or use another classifier."
        )
    check_memory(1000 * weight.sum(), "Repeating the rows by their weights", "Scale them down.")
    repeats = weight.astype(np.intp)
    return np.repeat(rows, repeats), np.repeat(won, repeats), {}
