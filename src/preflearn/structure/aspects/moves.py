"""The compiled Markov chain over aspects, under the Indian buffet prior.

An aspect is a weight and a pattern: an integer whose bit i says whether item i has it. The buffet
is a Poisson process on patterns, in which one held by m of n items has the rate
alpha / (m C(n, m)), and a weight has the density exp(-w). Every move is a Metropolis step on that
process. The first n aspects stand apart from it: they are the items' own, and only their weights
move.

Each move passes weight from one pattern to another, either of which may be empty. In a balanced
move the items' own aspects make up the difference, so that each item keeps its total weight: it
can then change its aspects without changing its score.
"""

import math

import numpy as np

from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled, subroutine

#: The layers of `table`, each items by items. `_LEAD[i, j]` is the weight that i has and j lacks.
_WINS, _LEAD, _FIT, _NEW_FIT = range(4)


@compiled
def scan(
    patterns: Ints,
    weights: Floats,
    count: int,
    alpha: float,
    wins: Floats,
    lapse: float,
    n_scans: int,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Move the first `count` aspects in place, and give their new number and the new alpha.

    The arrays' other entries are room for births. `wins[i, j]` counts the choices of i over j.
    """
    n_items = len(wins)
    harmonic = 0.0
    for size in range(1, n_items + 1):
        harmonic += 1 / size
    table = np.zeros((4, n_items, n_items))
    for _ in range(n_scans):
        # Births go to the end, and a scan in order is valid only if the order carries no history.
        for k in range(n_items + 1, count):
            other = n_items + int(rng.random() * (k + 1 - n_items))
            patterns[k], patterns[other] = patterns[other], patterns[k]
            weights[k], weights[other] = weights[other], weights[k]
        _tabulate(table, wins, patterns, weights, count, lapse)
        _flip(table, patterns, weights, count, lapse, rng)
        _reweigh(table, patterns, weights, count, lapse, rng)
        count = _renew(table, patterns, weights, count, alpha, harmonic, lapse, rng)
        # The likelihood ignores the total weight, so that has its prior. Alpha's prior is Exp(1).
        total = 0.0
        for k in range(count):
            total += weights[k]
        stretch = _random_gamma(count, rng) / total
        for k in range(count):
            weights[k] *= stretch
        alpha = _random_gamma(count - n_items + 1, rng) / (1 + harmonic)
    return count, alpha


@subroutine
def _flip(
    table: Floats,
    patterns: Ints,
    weights: Floats,
    count: int,
    lapse: float,
    rng: np.random.Generator,
) -> None:
    """Offer each aspect to each item that lacks it, and take it from each that has it."""
    n_items = table.shape[1]
    for item in range(n_items):
        for k in range(n_items, count):
            old, new = patterns[k], patterns[k] ^ (1 << item)
            if new:
                others = _size(old & new)
                odds = others / (n_items - others) if new > old else (n_items - others) / others
                balanced, bar = rng.random() < 0.5, math.log(rng.random() / odds)
                if _attempt(table, weights, new, old, weights[k], balanced, lapse, bar):
                    patterns[k] = new


@subroutine
def _reweigh(
    table: Floats,
    patterns: Ints,
    weights: Floats,
    count: int,
    lapse: float,
    rng: np.random.Generator,
) -> None:
    """Stretch each weight, and then pass some of it to or from another aspect."""
    n_items = table.shape[1]
    for k in range(count):
        step = _random_scale(rng) * (4 * rng.random() - 2)
        amount = weights[k] * math.expm1(step)
        balanced, bar = rng.random() < 0.5 and k >= n_items, math.log(rng.random()) - step
        if _attempt(table, weights, patterns[k], 0, amount, balanced, lapse, bar):
            weights[k] += amount
        other = int(rng.random() * count)
        amount = _random_scale(rng) * (rng.random() - 0.5) * (weights[k] + weights[other])
        if other != k and -weights[k] < amount < weights[other]:
            balanced, bar = k >= n_items and other >= n_items, math.log(rng.random())
            if _attempt(table, weights, patterns[k], patterns[other], amount, balanced, lapse, bar):
                weights[k] += amount
                weights[other] -= amount


@subroutine
def _renew(
    table: Floats,
    patterns: Ints,
    weights: Floats,
    count: int,
    alpha: float,
    harmonic: float,
    lapse: float,
    rng: np.random.Generator,
) -> int:
    """Propose births and deaths, and splits and merges, and give the new count.

    A new aspect's pattern comes from the prior, and its weight is often small, so that it passes.
    A split breaks a piece off an aspect, and gives the piece one item more or fewer. `odds` is the
    ratio of prior and proposal for the move that adds an aspect; its reverse takes the inverse.
    """
    n_items = table.shape[1]
    for _ in range(4 * n_items):
        grow, split, balanced = rng.random() < 0.5, rng.random() < 0.5, rng.random() < 0.7
        if count == (len(patterns) if grow else n_items):
            continue
        first = 0 if grow else n_items
        k, n_removable = first + int(rng.random() * (count - first)), count + grow - n_items
        parent, source, pattern, weight = k, 0, patterns[k], weights[k]
        if split:
            if grow:
                pattern ^= 1 << int(rng.random() * n_items)
                weight *= rng.random()
            else:
                parent = _random_neighbour(patterns, count, pattern, rng)
            if not pattern or parent < 0:
                continue
            source, balanced = patterns[parent], balanced and parent >= n_items
            size, n_neighbours = _size(pattern), 0
            for other in range(count):
                n_neighbours += _size(patterns[other] ^ pattern) == 1
            rarity = math.lgamma(size) + math.lgamma(n_items - size + 1) - math.lgamma(n_items + 1)
            whole = weights[parent] + (0.0 if grow else weight)
            odds = rarity + math.log(whole * n_items * (count + grow - 1) / n_neighbours)
        else:
            mean = _random_scale(rng)
            if grow:
                pattern = _random_pattern(n_items, harmonic, rng)
                weight = -mean * math.log1p(-rng.random())
            odds = math.log(harmonic * mean) + weight / mean
        sign = 1.0 if grow else -1.0
        bar = math.log(rng.random()) - sign * (odds + math.log(alpha / n_removable))
        if _attempt(table, weights, pattern, source, sign * weight, balanced, lapse, bar):
            if split:
                weights[parent] -= sign * weight
            if grow:
                patterns[count], weights[count] = pattern, weight
                count += 1
            else:
                count -= 1
                patterns[k], weights[k] = patterns[count], weights[count]
    return count


@subroutine
def _attempt(
    table: Floats,
    weights: Floats,
    to: int,
    source: int,
    amount: float,
    balanced: bool,
    lapse: float,
    bar: float,
) -> bool:
    """Pass `amount` between patterns, if the log likelihood and weights' prior gain over `bar`.

    On success the table and the balancing own weights are changed, and the rest is the caller's.
    """
    n_items, touched = table.shape[1], to ^ source
    offset = amount if balanced else 0.0
    gain = amount * ((source != 0) - (to != 0)) + offset * (_size(to) - _size(source))
    for i in range(n_items):
        if weights[i] <= offset * ((to >> i & 1) - (source >> i & 1)):
            return False
    for commit in (False, True):
        for i in range(n_items):
            if not touched >> i & 1:
                continue
            own = offset * ((source >> i & 1) - (to >> i & 1))
            if commit:
                weights[i] += own
            for j in range(n_items):
                if j <= i and touched >> j & 1:
                    continue
                gained = (to >> i & 1) - (to >> j & 1)
                lost = (source >> i & 1) - (source >> j & 1)
                more = amount * ((gained > 0) - (lost > 0)) + own
                less = amount * ((gained < 0) - (lost < 0))
                less += offset * ((source >> j & 1) - (to >> j & 1))
                if not (more or less):
                    continue
                lead, lag = table[_LEAD, i, j] + more, table[_LEAD, j, i] + less
                if commit:
                    table[_LEAD, i, j], table[_LEAD, j, i] = lead, lag
                    table[_FIT, i, j] = table[_FIT, j, i] = table[_NEW_FIT, i, j]
                else:
                    fit = _pair_fit(lead, lag, table[_WINS, i, j], table[_WINS, j, i], lapse)
                    table[_NEW_FIT, i, j] = fit
                    gain += fit - table[_FIT, i, j]
        if not gain > bar:
            return False
    return True


@subroutine
def _tabulate(
    table: Floats, wins: Floats, patterns: Ints, weights: Floats, count: int, lapse: float
) -> None:
    for i in range(len(wins)):
        for j in range(i):
            lead, lag = 0.0, 0.0
            for k in range(count):
                side = (patterns[k] >> i & 1) - (patterns[k] >> j & 1)
                lead += weights[k] if side > 0 else 0.0
                lag += weights[k] if side < 0 else 0.0
            table[_WINS, i, j], table[_WINS, j, i] = wins[i, j], wins[j, i]
            table[_LEAD, i, j], table[_LEAD, j, i] = lead, lag
            table[_FIT, i, j] = table[_FIT, j, i] = _pair_fit(
                lead, lag, wins[i, j], wins[j, i], lapse
            )


@subroutine
def _pair_fit(lead: float, lag: float, wins: float, losses: float, lapse: float) -> float:
    chance = lapse + (1 - 2 * lapse) * lead / (lead + lag)
    fit = wins * math.log(chance) if wins else 0.0
    return fit + losses * math.log(1 - chance) if losses else fit


@subroutine
def _random_gamma(shape: int, rng: np.random.Generator) -> float:
    """A sum of exponentials: `rng.standard_gamma` would take a second to compile."""
    total = 0.0
    for _ in range(shape):
        total -= math.log1p(-rng.random())
    return total


@subroutine
def _random_scale(rng: np.random.Generator) -> float:
    """A scale from 1 down to 1/50, so that one proposal suits few votes and many."""
    return math.exp(-4 * rng.random())


@subroutine
def _random_pattern(n_items: int, harmonic: float, rng: np.random.Generator) -> int:
    """A pattern from the prior: a size m with a chance in proportion to 1 / m, then any m items."""
    size, point = 1, rng.random() * harmonic - 1
    while point > 0 and size < n_items:
        size += 1
        point -= 1 / size
    pattern = 0
    for item in range(n_items):
        if rng.random() * (n_items - item) < size:
            pattern |= 1 << item
            size -= 1
    return pattern


@subroutine
def _random_neighbour(patterns: Ints, count: int, pattern: int, rng: np.random.Generator) -> int:
    """One of the aspects that differ from `pattern` in one item, or -1 if there is none."""
    chosen, seen = -1, 0
    for k in range(count):
        if _size(patterns[k] ^ pattern) == 1:
            seen += 1
            if rng.random() * seen < 1:
                chosen = k
    return chosen


@subroutine
def _size(pattern: int) -> int:
    size = 0
    while pattern:
        pattern &= pattern - 1
        size += 1
    return size
