"""The buffet's scan in plain NumPy. It draws the same random numbers as the compiled one.

Every acceptance ratio is the whole posterior after over the whole posterior before, times the
proposal's densities written out one by one.
"""

import math

import numpy as np
from scipy.special import xlogy


def rate(pattern, n):
    size = pattern.bit_count()
    return 1 / (size * math.comb(n, size))


def log_posterior(patterns, weights, alpha, wins, lapse):
    n = len(wins)
    if min(weights) <= 0:
        return -math.inf
    has = np.array(patterns) >> np.arange(n)[:, None] & 1
    lead = (has * weights) @ (1 - has).T + np.eye(n)
    chance = lead / (lead + lead.T)
    fit = xlogy(wins, (1 - lapse) * chance + lapse * chance.T).sum()
    return fit - sum(weights) + sum(math.log(alpha * rate(p, n)) for p in patterns[n:])


class Chain:
    def __init__(self, patterns, weights, alpha, wins, lapse, rng):
        self.patterns, self.weights, self.alpha = patterns, weights, alpha
        self.wins, self.lapse, self.rng, self.n = wins, lapse, rng, len(wins)
        self.harmonic = sum(1 / size for size in range(1, self.n + 1))

    def scan(self):
        n, rng = self.n, self.rng
        for k in range(n + 1, len(self.patterns)):
            other = n + self.pick(k + 1 - n)
            for row in (self.patterns, self.weights):
                row[k], row[other] = row[other], row[k]
        self.now = log_posterior(self.patterns, self.weights, self.alpha, self.wins, self.lapse)
        for item in range(n):
            for k in range(n, len(self.patterns)):
                self.flip(item, k)
        for k in range(len(self.patterns)):
            self.stretch(k)
            self.transfer(k)
        for _ in range(4 * n):
            grow, split, balanced = rng.random() < 0.5, rng.random() < 0.5, rng.random() < 0.7
            if grow:
                (self.split if split else self.birth)(self.pick(len(self.patterns)), balanced)
            elif len(self.patterns) > n:
                k = n + self.pick(len(self.patterns) - n)
                (self.merge if split else self.death)(k, balanced)
        stretch = gamma(rng, len(self.weights)) / sum(self.weights)
        self.weights = [stretch * weight for weight in self.weights]
        self.alpha = gamma(rng, len(self.weights) - n + 1) / (1 + self.harmonic)

    def flip(self, item, k):
        patterns = list(self.patterns)
        patterns[k] ^= 1 << item
        if patterns[k]:
            self.offer(patterns, list(self.weights), self.rng.random() < 0.5, 1, 1)

    def stretch(self, k):
        weights = list(self.weights)
        weights[k] *= math.exp(self.scale() * (4 * self.rng.random() - 2))
        balanced = self.rng.random() < 0.5 and k >= self.n
        self.offer(self.patterns, weights, balanced, 1 / weights[k], 1 / self.weights[k])

    def transfer(self, k):
        weights, other = list(self.weights), self.pick(len(self.weights))
        amount = self.scale() * (self.rng.random() - 0.5) * (weights[k] + weights[other])
        weights[k] += amount
        weights[other] -= amount
        if other != k and min(weights) > 0:
            self.offer(self.patterns, weights, min(k, other) >= self.n, 1, 1)

    def birth(self, _, balanced):
        mean, point = self.scale(), self.rng.random() * self.harmonic
        size = 1 + np.searchsorted(np.cumsum(1 / np.arange(1, self.n)), point)
        pattern = 0
        for item in range(self.n):
            if self.rng.random() * (self.n - item) < size - pattern.bit_count():
                pattern |= 1 << item
        weight = -mean * math.log1p(-self.rng.random())
        there = self.newborn(pattern, weight, mean)
        back = 1 / (len(self.patterns) + 1 - self.n)
        self.offer([*self.patterns, pattern], [*self.weights, weight], balanced, there, back)

    def death(self, k, balanced):
        there = 1 / (len(self.patterns) - self.n)
        back = self.newborn(self.patterns[k], self.weights[k], self.scale())
        self.offer(without(self.patterns, k), without(self.weights, k), balanced, there, back)

    def split(self, k, balanced):
        pattern, weights = self.patterns[k] ^ 1 << self.pick(self.n), list(self.weights)
        piece = weights[k] * self.rng.random()
        if pattern:
            there = 1 / (len(weights) * self.n * weights[k])
            back = 1 / ((len(weights) + 1 - self.n) * len(self.neighbours(pattern)))
            weights[k] -= piece
            balanced = balanced and k >= self.n
            self.offer([*self.patterns, pattern], [*weights, piece], balanced, there, back)

    def merge(self, k, balanced):
        neighbours, weights = self.neighbours(self.patterns[k]), list(self.weights)
        if neighbours:
            parent = [j for at, j in enumerate(neighbours, 1) if self.rng.random() * at < 1][-1]
            weights[parent] += weights[k]
            there = 1 / ((len(weights) - self.n) * len(neighbours))
            back = 1 / ((len(weights) - 1) * self.n * weights[parent])
            balanced = balanced and parent >= self.n
            self.offer(without(self.patterns, k), without(weights, k), balanced, there, back)

    def offer(self, patterns, weights, balanced, there, back):
        if balanced:
            for item in range(self.n):
                had = total(self.patterns, self.weights, item)
                weights[item] += had - total(patterns, weights, item)
        after = log_posterior(patterns, weights, self.alpha, self.wins, self.lapse)
        bar = math.log(self.rng.random())
        if back and after - self.now + math.log(back / there) > bar:
            self.patterns, self.weights, self.now = patterns, weights, after

    def newborn(self, pattern, weight, mean):
        return rate(pattern, self.n) / self.harmonic * math.exp(-weight / mean) / mean

    def neighbours(self, pattern):
        return [k for k, other in enumerate(self.patterns) if (other ^ pattern).bit_count() == 1]

    def pick(self, count):
        return int(self.rng.random() * count)

    def scale(self):
        return math.exp(-4 * self.rng.random())


def total(patterns, weights, item):
    return sum(w for pattern, w in zip(patterns, weights, strict=True) if pattern >> item & 1)


def without(row, k):
    row = list(row)
    row[k] = row[-1]
    return row[:-1]


def scan(patterns, weights, count, alpha, wins, lapse, n_scans, rng):
    chain = Chain(patterns[:count].tolist(), weights[:count].tolist(), alpha, wins, lapse, rng)
    for _ in range(n_scans):
        chain.scan()
    count = len(chain.patterns)
    patterns[:count], weights[:count] = chain.patterns, chain.weights
    return count, chain.alpha


def gamma(rng, shape):
    return -np.log1p(-rng.random(shape)).sum()
