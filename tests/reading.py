"""Read a file given as text, and write the votes back in a form that is easy to compare."""

import io
from collections import Counter

import pytest

from preflearn import PreferenceDataError, read_choices, read_comparisons


def as_file(content):
    """Text has its lines separated by ` / `. Bytes are taken as they are."""
    if isinstance(content, str):
        content = content.replace(" / ", "\n").encode()
    return io.BytesIO(content) if isinstance(content, bytes) else content


def read(content, items=None, **options):
    return read_comparisons(as_file(content), items=as_file(items), **options)


def tally(votes):
    """The weight of each `(winner, loser)`, and of each tie as a set. A soft vote is split."""
    total = Counter()
    for first, second, share, weight in zip(
        votes.first, votes.second, votes.outcome, votes.weight, strict=True
    ):
        if share == 0.5:
            total[frozenset((first, second))] += weight
        else:
            total[first, second] += weight * share
            total[second, first] += weight * (1 - share)
    return {key: round(float(weight), 9) for key, weight in total.items() if weight}


def without_ties(votes):
    return {key: weight for key, weight in tally(votes).items() if isinstance(key, tuple)}


def refusal(content, items=None, **options):
    with pytest.raises(PreferenceDataError) as caught:
        read(content, items, **options)
    return str(caught.value)


def noted(votes):
    return " ".join(votes.notes)


def choose(content, **options):
    return read_choices(as_file(content), **options)


def refused_choice(content, **options):
    with pytest.raises(PreferenceDataError) as caught:
        choose(content, **options)
    return str(caught.value)


def answers(choices):
    """Each question as text, such as `oak > ash elm > yew`. The unplaced stand sorted."""

    def written(one):
        ends = sorted(zip(one.place.tolist(), one.item.tolist(), strict=True))
        middle = " ".join(item for place, item in ends if place == 0)
        best, worst = ([item for place, item in ends if sign * place > 0] for sign in (1, -1))
        return " > ".join(filter(None, [*best, middle, *worst]))

    return [written(choices[k]) for k in range(len(choices))]
