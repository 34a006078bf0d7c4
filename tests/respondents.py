"""Simulated answers to choice questions, and their likelihood written the slow, plain way."""

import numpy as np
from scipy.special import log_softmax

from preflearn import Choices


def places(utility, rng, n_best=1, n_worst=0):
    """Answer `(m, k)` questions: the best from all, and then the worst from the rest."""
    place, rows = np.zeros(utility.shape, int), np.arange(len(utility))
    for turn in [*range(1, n_best + 1), *range(-1, -n_worst - 1, -1)]:
        felt = np.sign(turn) * utility + rng.gumbel(size=utility.shape)
        place[rows, np.where(place == 0, felt, -np.inf).argmax(axis=1)] = turn
    return place


def survey(scores, n_questions, shown, rng, n_best=1, n_worst=0):
    """Show random items. With `(N, n)` scores, each of N judges answers `n_questions`."""
    each = np.repeat(np.atleast_2d(scores), n_questions, axis=0)
    item = rng.random(each.shape).argsort(axis=1)[:, :shown]
    place = places(np.take_along_axis(each, item, axis=1), rng, n_best, n_worst)
    question = np.arange(item.size) // shown
    judge = question // n_questions if np.ndim(scores) == 2 else None
    return Choices(question, place.ravel(), item=item.ravel(), judge=judge)


def conjoint(tastes, n_questions, rng, shown=3):
    """Each row of `tastes` is a judge's effects of as many standard normal attributes."""
    each = np.repeat(tastes, n_questions, axis=0)
    attributes = rng.normal(size=(len(each), shown, each.shape[1]))
    place = places(np.einsum("qkp,qp->qk", attributes, each), rng)
    question = np.arange(place.size) // shown
    attributes = attributes.reshape(place.size, -1)
    return Choices(question, place.ravel(), attributes=attributes, judge=question // n_questions)


def log_likelihood(choices, utility):
    """Go through every stage of every question. `utility` has an entry for each option."""
    total, place, question, weight = 0.0, choices.place, choices.question, choices.weight
    for name in np.unique(question):
        left = list(np.flatnonzero(question == name))
        for pick in sorted(
            (k for k in left if place[k]), key=lambda k: (place[k] < 0, abs(place[k]))
        ):
            total += (
                weight[pick] * log_softmax(np.sign(place[pick]) * utility[left])[left.index(pick)]
            )
            left.remove(pick)
    return total


def log_loss(model, choices):
    return float(-np.log(model.predict_shares(choices)[choices.place == 1]).mean())
