"""The cluster sampler's compiled moves in plain NumPy, drawing the same random numbers.

They use the exact probit in place of its table, and work out each cluster's predictive density
from its members in place of running sums.
"""

import math
from unittest import mock

import numpy as np
from scipy.special import log_ndtr, logsumexp, softmax

from preflearn.structure.clusters import sampler as cluster_sampler
from preflearn.structure.clusters.answers import GAP_PENALTY, SOFT_LIMIT


def in_place_of_compiled():
    moves = (add_forces, add_slopes, cell_products, log_likelihood, relocate)
    moves += (regroup, seat_table, split_or_merge)
    return mock.patch.multiple(cluster_sampler, **{move.__name__: move for move in moves})


def log_link(gap):
    excess = np.maximum(np.abs(gap) - SOFT_LIMIT, 0)
    return log_ndtr(gap / math.sqrt(2)) - GAP_PENALTY / 2 * excess**2


def slope(gap):
    mills = np.exp(-(gap**2) / 4 - log_ndtr(gap / math.sqrt(2))) / math.sqrt(4 * math.pi)
    return mills - GAP_PENALTY * np.sign(gap) * np.maximum(np.abs(gap) - SOFT_LIMIT, 0)


def cell_products(left, row, right, column, products):
    products[:] = (left[row] * right[column]).sum(axis=1)


def add_forces(force, row, right, column, pull):
    np.add.at(force, row, pull[:, None] * right[column])


def log_likelihood(winner, loser, weight, utility):
    return weight @ log_link(utility[winner] - utility[loser])


def add_slopes(winner, loser, weight, start, utility, fit, pull):
    gap, judge = utility[winner] - utility[loser], np.repeat(np.arange(len(fit)), np.diff(start))
    fit[:] = np.bincount(judge, weight * log_link(gap), len(fit))
    np.add.at(pull, winner, weight * slope(gap))
    np.add.at(pull, loser, -weight * slope(gap))


def relocate(*given):
    winner, loser, weight, start, item, own, with_spare, shared, sizes, cluster, *rest = given
    concentration, first, rng = rest
    for judge, home in list(enumerate(cluster))[first:]:
        sizes[home] -= 1
        options = {k: own + shared[k, item] for k in {home, *np.flatnonzero(sizes)}}
        if sizes[home] and not sizes.all():
            options[sizes.argmin()] = with_spare
        theirs, score = slice(start[judge], start[judge + 1]), {}
        for k in [home, *sorted(set(options) - {home})]:
            fit = log_likelihood(winner[theirs], loser[theirs], weight[theirs], options[k])
            score[k] = math.log(sizes[k] or concentration) + fit - math.log(-math.log(rng.random()))
        cluster[judge] = chosen = max(score, key=score.get)
        sizes[chosen] += 1
        if options[chosen] is with_spare:
            return judge
    return len(cluster)


def seat_table(n_judges, n_factors, within, between):
    return within, between


def centre_given(members, within, between):
    variance = 1 / (1 / between + len(members) / within)
    return variance * members.sum(axis=0) / within, variance


def log_seat(taste, members, concentration, within, between):
    mean, variance = centre_given(members, within, between)
    density = -np.sum((taste - mean) ** 2) / (variance + within) / 2
    density -= len(taste) / 2 * math.log(variance + within)
    return math.log(len(members) or concentration) + density


def split_or_merge(tastes, cluster, spare, seats, concentration, order, uniform):
    one, other = cluster[order[:2]]
    parts, apart, together, allocation = ([], []), 0.0, 0.0, 0.0
    for turn, judge in enumerate(order):
        if cluster[judge] in (one, other):
            groups = (*parts, parts[0] + parts[1])
            *odds, joined = (
                log_seat(tastes[judge], tastes[g], concentration, *seats) for g in groups
            )
            if turn < 2:
                side = turn
            else:
                side = int(
                    uniform[turn] < softmax(odds)[1] if one == other else cluster[judge] == other
                )
                allocation += odds[side] - logsumexp(odds)
            apart, together = apart + odds[side], together + joined
            parts[side].append(judge)
    cluster[parts[1]] = spare if one == other else one
    return (apart - together - allocation) * (1 if one == other else -1)


def regroup(tastes, factors, cluster, sizes, centres, seats, within, alpha, prior, n_rounds, rng):
    n_judges, n_factors = tastes.shape
    for _ in range(n_rounds):
        uniform = rng.random(n_judges + n_factors)
        for judge, taste in enumerate(tastes):
            sizes[cluster[judge]] -= 1
            cluster[judge] = -1
            options = sorted({*np.flatnonzero(sizes), sizes.argmin()})
            odds = np.array([log_seat(taste, tastes[cluster == k], alpha, *seats) for k in options])
            total = np.cumsum(np.exp(odds - odds.max()))
            cluster[judge] = options[np.searchsorted(total, uniform[judge] * total[-1])]
            sizes[cluster[judge]] += 1
        used = np.flatnonzero(sizes)
        normal = rng.standard_normal((n_factors + len(used), n_factors))
        for k, noise in zip(used, normal[n_factors:], strict=True):
            mean, variance = centre_given(tastes[cluster == k], *seats)
            centres[k] = mean + math.sqrt(variance) * noise
        shape, rate = prior[0] + len(used), prior[1] - math.log(rng.beta(alpha + 1, n_judges))
        odds = (shape - 1) / (n_judges * rate)
        alpha = rng.standard_gamma(shape if rng.random() < odds / (1 + odds) else shape - 1) / rate
        change_basis(tastes, factors, centres, cluster, used, *seats, normal, uniform[n_judges:])
    return alpha


def change_basis(tastes, factors, centres, cluster, used, within, between, normal, uniform):
    size = factors.shape[1]
    surplus = len(factors) - 1 - len(tastes) - len(used)

    def energy(matrix):
        inverse = np.linalg.inv(matrix).T
        spread = np.sum(((tastes - centres[cluster]) @ inverse) ** 2) / within
        spread += np.sum((centres[used] @ inverse) ** 2) / between
        return (size * np.sum((factors @ matrix) ** 2) + spread) / 2

    for a, b in np.ndindex(size, size):
        same, unit = np.eye(size), np.zeros((size, size))
        unit[b, a] = 1
        if a != b:
            # The energy is a parabola in the shear, which three points determine.
            below, here, above = (energy(same + shear * unit) for shear in (-1, 0, 1))
            precision = below - 2 * here + above
            amount = (below - above) / 2 / precision + normal[a, b] / math.sqrt(precision)
        else:
            log_stretch = normal[a, b] * math.sqrt(2 / (abs(surplus) + 4))
            amount = math.expm1(log_stretch)
            gain = energy(same) - energy(same + amount * unit) + surplus * log_stretch
            amount *= math.log(uniform[a]) < gain
        factors[:] = factors @ (same + amount * unit)
        for rows in (tastes, centres):
            rows[:] = rows @ np.linalg.inv(same + amount * unit).T
