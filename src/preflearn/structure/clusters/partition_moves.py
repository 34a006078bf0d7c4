"""The cluster sampler's moves that leave every judge's utilities as they are.

The partition moves integrate the clusters' centres out. Row n of the table `seats` describes the
next taste in a cluster of n judges: log n (0 for a new cluster) less the normal's log normaliser,
the factor that turns the sum of the n tastes into its mean, and half its precision.
"""

import math

import numpy as np

from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled, subroutine


def seat_table(n_judges: int, n_factors: int, within: float, between: float) -> Floats:
    """Give `seats`, from the variance of a taste about its centre and that of a centre about 0."""
    size = np.arange(n_judges + 1.0)
    seats = np.empty((n_judges + 1, 3))
    seats[:, 1] = 1 / (size + within / between)
    seats[:, 2] = 0.5 / (within * (1 + seats[:, 1]))
    seats[:, 0] = np.log(np.maximum(size, 1)) + n_factors / 2 * np.log(seats[:, 2])
    return seats


def regroup(
    tastes: Floats,
    factors: Floats,
    cluster: Ints,
    sizes: Ints,
    centres: Floats,
    seats: Floats,
    within: float,
    concentration: float,
    prior: tuple[float, float],
    n_rounds: int,
    rng: np.random.Generator,
) -> float:
    """Draw in turn the partition, the centres, the concentration (which is returned) and the basis.

    Where clusters overlap, these hold each other back, and a round costs little beside a look at
    the answers: so there are many rounds. `sizes` and `centres` have empty slots.
    """
    n_judges, n_factors = tastes.shape
    identity, sums, chance = np.eye(n_factors), np.zeros(centres.shape), np.empty(len(sizes))
    top = int(cluster.max()) + 1
    sums[:top] = np.eye(top).take(cluster, axis=1).dot(tastes)
    items, forward = n_factors * factors.T.dot(factors), identity.copy()
    for _ in range(n_rounds):
        uniform = rng.random(n_judges + n_factors)
        top = _reseat(tastes, cluster, sizes, sums, top, seats, concentration, uniform, chance)
        n_clusters = int(np.count_nonzero(sizes))
        normal = rng.standard_normal((n_factors + n_clusters, n_factors))
        judges = tastes.T.dot(tastes)
        _draw_centres(sizes, sums, seats, within, normal[n_factors:], centres, judges)
        concentration = _draw_concentration(concentration, prior, n_judges, n_clusters, rng)
        surplus, backward = len(factors) - 1 - n_judges - n_clusters, identity.copy()
        judges /= within
        _change_basis(items, judges, surplus, normal, uniform[n_judges:], forward, backward)
        tastes[:], sums[:top] = tastes.dot(backward), sums[:top].dot(backward)
    factors[:], centres[:] = factors.dot(forward), centres.dot(backward)
    return concentration


def split_or_merge(
    tastes: Floats,
    cluster: Ints,
    spare: int,
    seats: Floats,
    concentration: float,
    order: Ints,
    uniform: Floats,
) -> float:
    """Propose in place to split or merge the clusters of the first two judges in `order`.

    This is Dahl's (2003) sequential allocation. A split fills the slot `spare`. The result is the
    log acceptance ratio, in which the chance of each allocation cancels against its probability.
    """
    parts = np.zeros(3, np.intp), np.zeros((3, tastes.shape[1])), np.empty(3)
    return _allocate(tastes, cluster, spare, seats, concentration, order, uniform, *parts)


def _draw_concentration(
    now: float, prior: tuple[float, float], n_judges: int, n_clusters: int, rng: np.random.Generator
) -> float:
    """Escobar and West (1995), equation 13."""
    shape, rate = prior[0] + n_clusters - 1, prior[1] - math.log(rng.beta(now + 1, n_judges))
    if rng.random() * (shape + n_judges * rate) < shape:
        shape += 1
    return rng.standard_gamma(shape) / rate


@compiled
def _allocate(
    tastes: Floats,
    cluster: Ints,
    spare: int,
    seats: Floats,
    concentration: float,
    order: Ints,
    uniform: Floats,
    sizes: Ints,
    sums: Floats,
    chance: Floats,
) -> float:
    """In `sizes`, `sums` and `chance`, slots 0 and 1 are the two parts, and 2 is their union."""
    one, other = cluster[order[0]], cluster[order[1]]
    splitting = one == other
    apart = math.log(concentration)
    for turn in range(len(order)):
        judge = order[turn]
        if cluster[judge] != one and cluster[judge] != other:
            continue
        _log_seats(tastes, judge, sizes, sums, seats, chance, len(chance))
        stay = chance[0] if turn != 1 else -math.inf
        leave = chance[1] if turn != 0 else -math.inf
        odds = math.exp(-abs(stay - leave))
        apart += (leave if leave > stay else stay) + math.log1p(odds) - chance[2]
        if splitting:
            leaves = uniform[turn] * (1 + odds) < (1.0 if leave > stay else odds)
        else:
            leaves = cluster[judge] == other
        cluster[judge] = spare if splitting and leaves else one
        for k in (1 if leaves else 0, 2):
            sizes[k] += 1
            _add_taste(tastes, judge, sums, k, 1.0)
    return apart if splitting else -apart


@compiled
def _reseat(
    tastes: Floats,
    cluster: Ints,
    sizes: Ints,
    sums: Floats,
    top: int,
    seats: Floats,
    concentration: float,
    uniform: Floats,
    chance: Floats,
) -> int:
    """Draw each judge's cluster (Neal's algorithm 3), and keep up the `sums` of their tastes.

    The slots from `top` on have never been used. The result is the new `top`.
    """
    log_concentration = math.log(concentration)
    for judge in range(len(cluster)):
        sizes[cluster[judge]] -= 1
        _add_taste(tastes, judge, sums, cluster[judge], -1.0)
        n_open = top + (top < len(sizes))
        _log_seats(tastes, judge, sizes, sums, seats, chance, n_open)
        opening, best = log_concentration, -math.inf
        for k in range(n_open):
            if not sizes[k]:
                chance[k] += opening
                opening = -math.inf
            best = chance[k] if chance[k] > best else best
        total = 0.0
        for k in range(n_open):
            total += math.exp(chance[k] - best) if chance[k] > best - 40 else 0.0
            chance[k] = total
        point, chosen = uniform[judge] * total, 0
        while chosen < n_open - 1 and chance[chosen] <= point:
            chosen += 1
        cluster[judge], top = chosen, top + (chosen == top)
        sizes[chosen] += 1
        _add_taste(tastes, judge, sums, chosen, 1.0)
    return top


@subroutine
def _add_taste(tastes: Floats, judge: int, sums: Floats, k: int, sign: float) -> None:
    for m in range(tastes.shape[1]):
        sums[k, m] += sign * tastes[judge, m]


@subroutine
def _log_seats(
    tastes: Floats, judge: int, sizes: Ints, sums: Floats, seats: Floats, out: Floats, count: int
) -> None:
    for k in range(count):
        size = sizes[k]
        shrink, distance = seats[size, 1], 0.0
        for m in range(tastes.shape[1]):
            difference = tastes[judge, m] - shrink * sums[k, m]
            distance += difference * difference
        out[k] = seats[size, 0] - seats[size, 2] * distance


@compiled
def _draw_centres(
    sizes: Ints,
    sums: Floats,
    seats: Floats,
    within: float,
    normal: Floats,
    centres: Floats,
    judges: Floats,
) -> None:
    """Draw the centres, and turn the tastes' outer products in `judges` into the offsets'.

    The centres' own are added, each scaled as if it had the offsets' prior variance.
    """
    n_factors, drawn = len(judges), 0
    for k in range(len(sizes)):
        if sizes[k]:
            shrink = seats[sizes[k], 1]
            for a in range(n_factors):
                mean, noise = shrink * sums[k, a], normal[drawn, a]
                centres[k, a] = mean + math.sqrt(within * shrink) * noise
                for b in range(n_factors):
                    judges[a, b] += within * noise * normal[drawn, b] - mean * sums[k, b]
            drawn += 1


@compiled
def _change_basis(
    items: Floats,
    judges: Floats,
    surplus: int,
    normal: Floats,
    uniform: Floats,
    forward: Floats,
    backward: Floats,
) -> None:
    """Multiply `forward`, for the factors, and `backward`, for the tastes, by a drawn change.

    `items` and `judges`, each side's outer products over its prior variance, change with them.
    `surplus` is the number of free rows on the items' side less that on the judges'. A shear's
    conditional is normal (Liu and Sabatti 2000); a stretch of one axis takes a Metropolis step.
    """
    size = len(items)
    for a in range(size):
        for b in range(size):
            if a != b:
                precision = items[b, b] + judges[a, a]
                mean = (judges[a, b] - items[a, b]) / precision
                there = mean + normal[a, b] / math.sqrt(precision)
                back = -there
            else:
                log_stretch = normal[a, a] * math.sqrt(2 / (abs(surplus) + 4))
                there, back = math.exp(log_stretch) - 1, math.exp(-log_stretch) - 1
                cost = items[a, a] * there * (there + 2) + judges[a, a] * back * (back + 2)
                if uniform[a] >= math.exp(surplus * log_stretch - cost / 2):
                    continue
            for m in range(size):
                forward[m, a] += there * forward[m, b]
                items[m, a] += there * items[m, b]
                backward[m, b] += back * backward[m, a]
                judges[m, b] += back * judges[m, a]
            for m in range(size):
                items[a, m] += there * items[b, m]
                judges[b, m] += back * judges[a, m]
