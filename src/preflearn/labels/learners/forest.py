"""A forest whose trees serve all label pairs at once.

The trees say which training rows are a new row's neighbours. A pair's probability is its share of
wins among those neighbours that have a preference on it.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from preflearn.labels.learners.forest_growth import FEATURE, LEFT, MIDDLE, grow_tree
from preflearn.labels.learners.inner_folds import InnerFolds
from preflearn.labels.learners.neighbours import Kept, keep
from preflearn.labels.learners.targets import can_show_trends, leading_trends, surplus_wins
from preflearn.labels.learners.training import Training, Workers, check_arrays, is_within
from preflearn.support.arrays import Bools, Floats, Ints
from preflearn.support.compiled import compiled
from preflearn.support.memory import check_memory
from preflearn.support.stored import stored

_TREES_IN_A_TASK = 5
_ROWS_IN_A_TASK = 250
#: A larger leaf is represented by this many of its rows, evenly spaced.
_MOST_FROM_A_LEAF = 64
_LEAF_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)
# A node tries a third of the features, as is usual in regression, but at least this many.
_FEWEST_TRIES = 16
# The weight of a pair's overall rate, beside neighbours whose weights add up to 1.
_PRIOR_WEIGHT = 0.01


@stored("pair-forest")
@dataclass(frozen=True, eq=False)
class Forest:
    """The trees, end to end, and the training preferences that their leaves point to.

    Attributes
    ----------
    n_features, leaf_size : int
        A row goes down a tree for as long as `leaf_size` training rows go with it.
    start : (t + 1,) integers
        Where each tree's nodes begin.
    links, thresholds : (m, 4) integers, (m,) single floats
        The nodes, as `forest_growth` describes them.
    order : (t, n) integers
        The training rows in each tree's order.
    weight : (n,) floats
    kept : KeptRanks or KeptLists
    prior : (k,) floats
        Each pair's probability where no neighbour has a preference on it.
    trends : (n_features, j) floats or None
        The trees also split on `encoded @ trends`, as the features that follow the others.
    """

    n_features: int
    leaf_size: int
    start: Ints
    links: Ints
    thresholds: Floats
    order: Ints
    weight: Floats
    kept: Kept
    prior: Floats
    trends: Floats | None = None

    def __post_init__(self) -> None:
        (n_trees, n_used), (n_rows, n_pairs) = self.order.shape, self.kept.shape
        n_trends = np.shape(self._trends)[-1]
        check_arrays(
            "forest",
            trends=(self._trends, np.float64, (self.n_features, n_trends)),
            start=(self.start, np.int64, (n_trees + 1,)),
            links=(self.links, np.int32, (len(self.links), 4)),
            thresholds=(self.thresholds, np.float32, (len(self.links),)),
            order=(self.order, np.uint32, (n_trees, n_used)),
            weight=(self.weight, np.float64, (n_rows,)),
            prior=(self.prior, np.float64, (n_pairs,)),
        )
        if not (
            self.leaf_size >= 1
            and self.order.size
            and (self.start[0], self.start[-1]) == (0, len(self.links))
            and (np.diff(self.start) > 0).all()
            and is_within(self.order, 0, n_rows)
            and is_within(self.weight, np.finfo(float).smallest_subnormal, np.inf)
            and is_within(self.links[:, FEATURE], 0, max(self.n_features + n_trends, 1))
            and is_within(self.links[:, MIDDLE], 0, n_used)
            and all(map(_lead_onwards, np.split(self.links[:, LEFT:], self.start[1:-1])))
        ):
            raise ValueError("its trees point to nodes, rows or features that they cannot have")

    @property
    def row_cost(self) -> int:
        """About how many floats the neighbours of one row take."""
        return 3 * min(
            len(self.weight), len(self.order) * min(4 * self.leaf_size, _MOST_FROM_A_LEAF)
        )

    def probabilities(self, raw: Any, encoded: Any) -> Floats:
        if encoded.shape[1] != self.n_features:
            raise ValueError(f"The trees take {self.n_features} features, not {encoded.shape[1]}.")
        return self.averaged(self.points(encoded), self.leaf_size)

    def points(self, encoded: Floats) -> Floats:
        """Give the columns that the trees split on."""
        return _points(encoded, self._trends)

    @property
    def _trends(self) -> Floats:
        return np.empty((self.n_features, 0)) if self.trends is None else self.trends

    def averaged(self, rows: Floats, leaf_size: int) -> Floats:
        """Give the probabilities of some `points`, from leaves of at least `leaf_size` rows."""
        wins, losses = self.kept.tally(self._neighbours(rows, leaf_size))
        losses += wins
        losses += _PRIOR_WEIGHT
        wins += _PRIOR_WEIGHT * self.prior
        wins /= losses
        return wins

    def _neighbours(self, points: Floats, leaf_size: int) -> Any:
        """Give a CSR matrix whose rows weigh the training rows, and add up to 1."""
        (n_trees, n_used), n_rows = self.order.shape, len(self.weight)
        spans = np.empty((len(points), n_trees, 2), np.int32)
        _find_leaves(points, self.start, self.links, self.thresholds, n_used, leaf_size, spans)
        room = len(points) * min(n_rows, n_trees * _MOST_FROM_A_LEAF) + 1
        shares, rows = np.empty(room), np.empty(room, np.int64)
        start = np.zeros(len(points) + 1, np.int64)
        _share_out(spans, self.order, self.weight, np.zeros(n_rows), shares, rows, start)
        end = start[-1]
        return sparse.csr_array((shares[:end], rows[:end], start), (len(points), n_rows))


@dataclass(frozen=True, eq=False)
class ForestData:
    """What all the trees of all the forests of one fit are grown from."""

    encoded: Floats
    targets: Floats
    weight: Floats
    kept: Kept

    @classmethod
    def of(
        cls, encoded: Floats, training: Training, n_trees: int, rng: np.random.Generator
    ) -> Self:
        what = f"A forest of {n_trees:,} trees on {len(encoded):,} rows"
        check_memory(56 * n_trees * len(encoded), what, "Lower n_trees.")
        return cls(encoded, surplus_wins(training, rng), training.weight, keep(training))


@dataclass(frozen=True)
class Growth:
    """How the trees grow: to what size of leaf, and whether they may split on trends."""

    leaf_size: int = 1
    follows_trends: bool = False


def fit_forest(
    data: ForestData,
    growth: Growth,
    n_trees: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Forest:
    """Grow the trees on all rows that hold a preference."""
    return _grow_forest(data, data.targets[:, -1] > 0, growth, n_trees, rng, workers)


def choose_growth(
    data: ForestData, inner: InnerFolds, n_trees: int, rng: np.random.Generator, workers: Workers
) -> tuple[Growth, Floats]:
    """Give the growth of least held-out squared error, and its forecast."""
    data = replace(data, kept=data.kept.on_pairs(inner.pairs))
    has_trends = can_show_trends(int(np.count_nonzero(data.targets[:, -1])), data.encoded.shape[1])
    tried = [
        _choose_leaf_size(data, inner, follows_trends, -(-n_trees // 2), rng, workers)
        for follows_trends in ([False, True] if has_trends else [False])
    ]
    return min(tried, key=lambda found: inner.squared_error(found[1]))


def _choose_leaf_size(
    data: ForestData,
    inner: InnerFolds,
    follows_trends: bool,
    n_trees: int,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Growth, Floats]:
    """A fully grown tree holds the tree of every larger leaf size, so a fold needs one forest."""
    forests: list[Forest] = []
    tasks, places = [], []
    for fold in range(inner.n_folds):
        is_kept = (data.targets[:, -1] > 0) & (inner.fold != fold)
        asked = np.flatnonzero(inner.fold[inner.row] == fold)
        if is_kept.any() and len(asked):
            forest = _grow_forest(data, is_kept, Growth(1, follows_trends), n_trees, rng, workers)
            rows, position = np.unique(inner.row[asked], return_inverse=True)
            points = forest.points(data.encoded[rows])
            for low in range(0, len(rows), _ROWS_IN_A_TASK):
                among = (position >= low) & (position < low + _ROWS_IN_A_TASK)
                cells = position[among] - low, inner.column[asked[among]]
                tasks.append((len(forests), points[low : low + _ROWS_IN_A_TASK], cells))
                places.append(asked[among])
            forests.append(forest)

    best, least, n_idle = (Growth(), inner.outcome), np.inf, 0
    for leaf_size in _LEAF_SIZES:
        forecast = np.full(len(inner.row), 0.5)
        parts = workers.map("Choosing the leaves' size", _forecast, tasks, forests, leaf_size)
        for asked, part in zip(places, parts, strict=True):
            forecast[asked] = part
        error = inner.squared_error(forecast)
        n_idle = 0 if error < least else n_idle + 1
        if error < least:
            best, least = (Growth(leaf_size, follows_trends), forecast), error
        if n_idle == 2:
            break
    return best


def _forecast(
    task: tuple[int, Floats, tuple[Ints, Ints]], forests: list[Forest], leaf_size: int
) -> Floats:
    index, points, cells = task
    return forests[index].averaged(points, leaf_size)[cells]


def _points(encoded: Floats, trends: Floats) -> Floats:
    """Give features and trends in single precision, or a column of zeros if there are none."""
    if not encoded.shape[1]:
        return np.zeros((len(encoded), 1), np.float32)
    points = np.hstack([encoded, encoded @ trends])
    return np.clip(points, -1e30, 1e30, out=points).astype(np.float32, order="C")


def _grow_trees(
    seeds: Ints, columns: Floats, targets: Floats, rows: Ints, leaf_size: int
) -> list[tuple[Any, ...]]:
    n_tries = max(_FEWEST_TRIES, len(columns) // 3)
    trees = []
    for seed in seeds:
        order, rng = rows.astype(np.uint32), np.random.default_rng(seed)
        links, thresholds = grow_tree(columns, targets, order, leaf_size, n_tries, rng)
        trees.append((links.copy(), thresholds.copy(), order))
    return trees


def _grow_forest(
    data: ForestData,
    is_kept: Bools,
    growth: Growth,
    n_trees: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Forest:
    tasks = np.array_split(rng.integers(2**63, size=n_trees), -(-n_trees // _TREES_IN_A_TASK))
    rows, leaf_size = np.flatnonzero(is_kept), growth.leaf_size
    trends: Floats = np.empty((data.encoded.shape[1], 0))
    if growth.follows_trends:
        trends = leading_trends(data.encoded[rows], data.targets[rows])
    shared = (np.ascontiguousarray(_points(data.encoded, trends).T), data.targets, rows, leaf_size)
    parts = workers.map("Growing the forest", _grow_trees, tasks, *shared)
    links, thresholds, order = zip(*(tree for part in parts for tree in part), strict=True)
    start = np.cumsum([0, *map(len, links)], dtype=np.int64)
    everyone = (data.weight[rows] / data.weight[rows].sum(), rows, [0, len(rows)])
    wins, losses = data.kept.tally(sparse.csr_array(everyone, (1, len(data.weight))))
    total = wins[0] + losses[0]
    prior = np.divide(wins[0], total, out=np.full(len(total), 0.5), where=total > 0)
    nodes = (start, np.concatenate(links), np.concatenate(thresholds), np.array(order))
    return Forest(len(trends), leaf_size, *nodes, data.weight, data.kept, prior, trends)


def _lead_onwards(children: Ints) -> bool:
    """Say whether each child in a tree is a leaf, or a later node of that tree."""
    is_later = (children > np.arange(len(children))[:, None]) & (children < len(children))
    return bool((is_later | (children == 0)).all())


@compiled
def _find_leaves(
    points: Floats,
    start: Ints,
    links: Ints,
    thresholds: Floats,
    n_used: int,
    leaf_size: int,
    spans: Ints,
) -> None:
    """Set the `(n, t, 2)` stretches of each tree's order at which the points come to rest."""
    for tree in range(len(start) - 1):
        for point in range(len(points)):
            node, low, high = start[tree], 0, n_used
            while True:
                side = points[point, links[node, FEATURE]] > thresholds[node]
                middle = links[node, MIDDLE]
                if (high - middle if side else middle - low) < leaf_size:
                    break
                low, high = (middle, high) if side else (low, middle)
                if not links[node, LEFT + side]:
                    break
                node = start[tree] + links[node, LEFT + side]
            spans[point, tree, 0], spans[point, tree, 1] = low, high


@compiled
def _share_out(
    spans: Ints,
    order: Ints,
    weight: Floats,
    amount: Floats,
    shares: Floats,
    rows: Ints,
    start: Ints,
) -> None:
    """Fill in the parts of the neighbours' matrix. `amount` is zero before and after each point."""
    n_trees, end = len(order), 0
    for point in range(len(spans)):
        for tree in range(n_trees):
            low, high = spans[point, tree, 0], spans[point, tree, 1]
            stride, total = (high - low - 1) // _MOST_FROM_A_LEAF + 1, 0.0
            for k in range(low, high, stride):
                total += weight[order[tree, k]]
            for k in range(low, high, stride):
                row = rows[end] = order[tree, k]
                before = amount[row]
                after = amount[row] = before + weight[row] / total
                end += (before == 0) & (after > 0)
        for k in range(start[point], end):
            shares[k], amount[rows[k]] = amount[rows[k]] / n_trees, 0.0
        start[point + 1] = end
