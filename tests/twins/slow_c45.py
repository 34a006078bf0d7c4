"""C4.5 for two classes in the plainest way: recursion on lists of (features, class, weight)."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import NormalDist

TINY = 1e-6


@dataclass
class Node:
    cases: list
    feature: int = -1
    threshold: float | None = None
    children: list = field(default_factory=list)

    def size(self):
        return 1 + sum(child.size() for child in self.children)

    def branch(self, value):
        return int(value) if self.threshold is None else int(value > self.threshold)

    def divide(self, cases, n_branches):
        parts = [[] for _ in range(n_branches)]
        unknown = [case for case in cases if math.isnan(case[0][self.feature])]
        for case in known_cases(cases, self.feature):
            parts[self.branch(case[0][self.feature])].append(case)
        known = sum(map(mass, parts))
        shares = [mass(part) / known if known else 1 / n_branches for part in parts]
        return [
            part + [(x, y, w * share) for x, y, w in unknown if share]
            for part, share in zip(parts, shares, strict=True)
        ]

    def probability(self, x, fallback=0.5):
        """Give the probability of class 1."""
        own = mass(self.cases, 1) / mass(self.cases) if self.cases else fallback
        if not self.children:
            return own
        if not math.isnan(x[self.feature]):
            return self.children[self.branch(x[self.feature])].probability(x, own)
        return sum(mass(c.cases) * c.probability(x) for c in self.children) / mass(self.cases)


def fit(cases, n_levels):
    """`n_levels` counts each feature's categories, and is 0 for a number."""
    tree = grow(cases, n_levels, cases)
    collapse(tree)
    prune(tree)
    return tree


def mass(cases, of_class=None):
    return sum(w for _, y, w in cases if of_class in (None, y))


def known_cases(cases, feature):
    return [case for case in cases if not math.isnan(case[0][feature])]


def bits(*amounts):
    return -sum(a * math.log2(a / sum(amounts)) for a in amounts if a > 1e-12)


def disorder(*parts):
    return sum(bits(mass(part, 0), mass(part, 1)) for part in parts)


def best_split(cases, feature, levels, everything):
    """Give the gain, the gain ratio and the threshold, or None if the feature offers no split."""
    known, threshold, charge = known_cases(cases, feature), None, 0
    if levels:
        parts = [[c for c in known if c[0][feature] == level] for level in range(levels)]
        if sum(mass(part) > 2 - TINY for part in parts) < 2:
            return None
    else:
        fewest, cuts = min(max(0.1 * mass(known) / 2, 2), 25) - TINY, []
        left, right = [0, 0], [mass(known, 0), mass(known, 1)]
        for (x, y, w), (after, _, _) in pairwise(sorted(known, key=lambda c: c[0][feature])):
            left[y], right[y] = left[y] + w, right[y] - w
            if x[feature] < after[feature] and min(sum(left), sum(right)) >= fewest:
                cuts.append(
                    (round(bits(*left) + bits(*right), 8), (x[feature] + after[feature]) / 2)
                )
        if not cuts:
            return None
        _, middle = min(cuts)
        parts = [[c for c in known if (c[0][feature] > middle) == side] for side in (False, True)]
        threshold = max(c[0][feature] for c in everything if c[0][feature] <= middle)
        charge = math.log2(len(cuts))
    gained = disorder(known) - disorder(*parts) - charge
    if not levels and gained <= TINY * mass(cases):
        return None
    return (
        gained / mass(cases),
        gained / bits(*map(mass, parts), mass(cases) - mass(known)),
        threshold,
    )


def grow(cases, n_levels, everything):
    node = Node(cases)
    if mass(cases) < 4 - TINY or training_errors(cases) < TINY:
        return node
    splits = {f: best_split(cases, f, levels, everything) for f, levels in enumerate(n_levels)}
    splits = {f: split for f, split in splits.items() if split}
    modest = [f for f, levels in enumerate(n_levels) if levels < 0.3 * len(everything)]
    gains = [split[0] for f, split in splits.items() if f in modest or not modest]
    best = 0
    for feature, (gain, ratio, threshold) in splits.items():
        if gains and gain >= sum(gains) / len(gains) - 1e-3 and ratio > best + TINY:
            best, node.feature, node.threshold = ratio, feature, threshold
    if best:
        parts = node.divide(cases, n_levels[node.feature] or 2)
        node.children = [grow(part, n_levels, everything) for part in parts]
    return node


def training_errors(cases):
    return min(mass(cases, 0), mass(cases, 1))


def over_leaves(measure, node, cases):
    if not node.children:
        return measure(cases)
    parts = node.divide(cases, len(node.children))
    return sum(over_leaves(measure, *pair) for pair in zip(node.children, parts, strict=True))


def collapse(node):
    if over_leaves(training_errors, node, node.cases) >= training_errors(node.cases) - 1e-3:
        node.children = []
    for child in node.children:
        collapse(child)


def added_errors(n, e):
    if e < 1:
        base = n * (1 - 0.25 ** (1 / n))
        return base + e * (added_errors(n, 1) - base)
    if e + 0.5 >= n:
        return max(n - e, 0)
    z, f = NormalDist().inv_cdf(0.75), (e + 0.5) / n
    root = math.sqrt(f / n - f * f / n + z * z / (4 * n * n))
    return n * (f + z * z / (2 * n) + z * root) / (1 + z * z / n) - e


def pessimistic_errors(cases):
    wrong = training_errors(cases)
    return wrong + added_errors(mass(cases), wrong) if mass(cases) >= TINY else 0


def prune(node):
    if not node.children:
        return
    for child, part in zip(node.children, node.divide(node.cases, len(node.children)), strict=True):
        child.cases = part
        prune(child)
    largest = max(reversed(node.children), key=lambda child: round(mass(child.cases), 6))
    as_tree = over_leaves(pessimistic_errors, node, node.cases)
    as_branch = over_leaves(pessimistic_errors, largest, node.cases)
    if pessimistic_errors(node.cases) <= min(as_tree, as_branch) + 0.1 + TINY:
        node.children = []
    elif as_branch <= as_tree + 0.1 + TINY:
        node.feature, node.threshold = largest.feature, largest.threshold
        node.children = largest.children
        prune(node)
