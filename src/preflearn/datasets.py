"""Simulated preferences, and ways to thin out or spoil preferences among labels."""

from typing import Any, Literal, overload

import numpy as np
from scipy.special import expit, ndtr

from preflearn.data.comparisons import Comparisons
from preflearn.data.label_preferences import (
    LabelPreferences,
    as_label_preferences,
    form_of,
    with_triples,
)
from preflearn.support.arrays import Floats, Ints
from preflearn.support.options import (
    RandomState,
    as_generator,
    check_between,
    check_choice,
    check_count,
)

__all__ = ["drop_preferences", "make_comparisons", "make_expected_utility", "randomize_preferences"]

_N_COSINES = 50


def make_expected_utility(
    n_rows: int = 1000,
    n_labels: int = 5,
    n_states: int = 10,
    *,
    sampler: str = "normalized",
    random_state: RandomState = None,
) -> tuple[Floats, Ints]:
    """Simulate an agent who ranks actions by expected utility (Fürnkranz and Hüllermeier 2003).

    Each action has a utility in each state of the world, drawn once, uniformly from 0 to 1. A row
    holds the probabilities of the states. Training and test rows must come from one call.

    Parameters
    ----------
    n_rows, n_labels, n_states : int
    sampler : "normalized" or "simplex"
        How a row is drawn: independent uniform numbers divided by their sum, which reproduces the
        paper's results, or uniformly on the simplex, which its text describes.
    random_state : int, generator or None

    Returns
    -------
    X : (n_rows, n_states) floats
    Y : (n_rows, n_labels) integers
        Ranks, 1 for the best action.

    Examples
    --------
    >>> X, Y = make_expected_utility(100, 4, random_state=0)
    >>> X.shape, Y.shape
    ((100, 10), (100, 4))
    """
    check_choice("sampler", sampler, ("normalized", "simplex"))
    shape = (check_count("n_rows", n_rows), check_count("n_states", n_states))
    rng = as_generator(random_state)
    utility = rng.random((n_states, check_count("n_labels", n_labels, at_least=2)))
    X = rng.random(shape) if sampler == "normalized" else rng.standard_exponential(shape)
    X /= X.sum(axis=1, keepdims=True)
    return X, np.argsort(np.argsort(-(X @ utility), axis=1), axis=1) + 1


@overload
def make_comparisons(
    n_items: int = ...,
    n_comparisons: int = ...,
    n_features: int = ...,
    *,
    noise: float = ...,
    likelihood: str = ...,
    return_utility: Literal[False] = ...,
    random_state: RandomState = ...,
) -> Comparisons: ...


@overload
def make_comparisons(
    n_items: int = ...,
    n_comparisons: int = ...,
    n_features: int = ...,
    *,
    noise: float = ...,
    likelihood: str = ...,
    return_utility: Literal[True],
    random_state: RandomState = ...,
) -> tuple[Comparisons, Floats]: ...


def make_comparisons(
    n_items: int = 50,
    n_comparisons: int = 500,
    n_features: int = 0,
    *,
    noise: float = 1.0,
    likelihood: str = "probit",
    return_utility: bool = False,
    random_state: RandomState = None,
) -> Comparisons | tuple[Comparisons, Floats]:
    """Simulate votes between random pairs of items, which are named 0, 1, ...

    Without features, the utilities are independent and normal. With them, features are uniform on
    the unit cube, and utility is a smooth function of them: a sum of 50 random cosines of length
    scale `0.25 sqrt(n_features)`. Either way, utilities are scaled to mean 0 and variance 1.

    Parameters
    ----------
    n_items, n_comparisons, n_features : int
    noise : float
        With 0 the better item always wins. A model's scores estimate `utility / noise`.
    likelihood : "probit" or "logistic"
        A gap `g` in utility wins with probability `Phi(g / (sqrt(2) noise))` or `expit(g / noise)`.
    return_utility : bool
    random_state : int, generator or None

    Returns
    -------
    comparisons : Comparisons
    utility : (n_items,) floats
        Only if `return_utility`.

    Examples
    --------
    >>> make_comparisons(20, 100, n_features=3, random_state=0)
    <Comparisons: 100 comparisons of 20 items, with 3 features>
    """
    check_count("n_items", n_items, at_least=2)
    check_count("n_comparisons", n_comparisons, at_least=0)
    check_count("n_features", n_features, at_least=0)
    check_between("noise", noise, closed=True)
    check_choice("likelihood", likelihood, ("probit", "logistic"))
    rng = as_generator(random_state)
    if n_features:
        frequency = rng.standard_normal((n_features, _N_COSINES)) / (0.25 * np.sqrt(n_features))
        phase, amplitude = rng.uniform(0, 2 * np.pi, _N_COSINES), rng.standard_normal(_N_COSINES)
        features = rng.random((n_items, n_features))
        utility = np.cos(features @ frequency + phase) @ amplitude
    else:
        features, utility = None, rng.standard_normal(n_items)
    utility = (utility - utility.mean()) / utility.std()

    first = rng.integers(n_items, size=n_comparisons)
    second = (first + rng.integers(1, n_items, size=n_comparisons)) % n_items
    gap = utility[first] - utility[second]
    if noise == 0:
        chance = gap > 0
    else:
        chance = ndtr(gap / (np.sqrt(2) * noise)) if likelihood == "probit" else expit(gap / noise)
    won = rng.random(n_comparisons) < chance
    votes = Comparisons(first, second, won, items=np.arange(n_items), features=features)
    return (votes, utility) if return_utility else votes


def drop_preferences(Y: Any, p: float, *, random_state: RandomState = None) -> LabelPreferences:
    """Leave out each pairwise preference with probability `p`.

    `Y` is a rank matrix, a vector of classes or `LabelPreferences`. Rows and labels all stay.

    >>> drop_preferences([[1, 2, 3], [3, 2, 1]], 1.0)
    <LabelPreferences: 2 rows, 3 labels, 0 preferences>
    """
    check_between("p", p, 0, 1, closed=True)
    preferences = as_label_preferences(Y)
    row, winner, loser, weight = form_of(preferences).triples()
    kept = as_generator(random_state).random(len(row)) >= p
    return with_triples(preferences, row[kept], winner[kept], loser[kept], weight[kept])


def randomize_preferences(
    Y: Any, p: float, *, random_state: RandomState = None
) -> LabelPreferences:
    """Replace each pairwise preference by a coin flip with probability `p`.

    About `p / 2` of them end up reversed, so rows may hold cycles. `Y` is a rank matrix, a vector
    of classes or `LabelPreferences`.

    >>> randomize_preferences([[1, 2, 3], [3, 2, 1]], 0.5, random_state=0)
    <LabelPreferences: 2 rows, 3 labels, 6 preferences>
    """
    check_between("p", p, 0, 1, closed=True)
    preferences = as_label_preferences(Y)
    row, winner, loser, weight = form_of(preferences).triples()
    flip = as_generator(random_state).random(len(row)) < p / 2
    winner, loser = np.where(flip, loser, winner), np.where(flip, winner, loser)
    return with_triples(preferences, row, winner, loser, weight)
