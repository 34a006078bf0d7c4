"""The time of one sweep: beside the plain twins of the tests, and as the judges multiply.

python -m benchmarks.structure_speed
"""

import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.harness import ROOT, print_table, timed
from benchmarks.structure_data import count_matrix, judged_votes, planted_groups
from preflearn import Comparisons
from preflearn.data.comparisons import rows_of
from preflearn.structure.aspects.buffet import BuffetSampler
from preflearn.structure.clusters.answers import gather_answers
from preflearn.structure.clusters.sampler import ClusterSampler

N_WARM = 50


def cluster_sampler(votes: Comparisons) -> ClusterSampler:
    n_items = len(votes.items)
    return ClusterSampler(gather_answers(rows_of(votes), n_items), n_items, min(n_items - 1, 10))


def warmed(sampler: Any, n_sweeps: int) -> Callable[[], None]:
    """Warm a chain up, and give a function that makes the same sweeps from there each time."""
    rng = np.random.default_rng(0)
    start = sampler.start(rng)
    for sweep in range(N_WARM):
        sampler.sweep(start, rng, sweep / N_WARM)

    def sweeps() -> None:
        state, rng = deepcopy(start), np.random.default_rng(1)
        for _ in range(n_sweeps):
            sampler.sweep(state, rng, 1.0)

    return sweeps


def beside_twins() -> Iterator[tuple[object, ...]]:
    sys.path.append(str(ROOT / "tests"))
    from twins import buffet, judge_clusters

    buffet_twin = mock.patch("preflearn.structure.aspects.buffet.scan", buffet.scan)
    cluster_twin = judge_clusters.in_place_of_compiled()
    counts = np.ascontiguousarray(count_matrix("celebrities")[0])
    for name, sampler, twin in (
        ("Aspects, celebrities", BuffetSampler(counts, 0.01), buffet_twin),
        ("Clusters, cems", cluster_sampler(judged_votes("cems")), cluster_twin),
        ("Clusters, cars_prefs1", cluster_sampler(judged_votes("cars_prefs1")), cluster_twin),
        ("Clusters, planted groups", cluster_sampler(planted_groups(0)[0]), cluster_twin),
    ):
        sweeps = warmed(sampler, 3)
        compiled, _ = timed(sweeps, repeat=5)
        with twin:
            plain, _ = timed(sweeps, repeat=2)
        yield name, 1000 * compiled / 3, 1000 * plain / 3, plain / compiled


def by_judges() -> Iterator[tuple[object, ...]]:
    before = None
    for n_judges in (100, 1000, 10_000):
        votes, _ = planted_groups(0, n_judges=n_judges, n_answers=50)
        seconds, _ = timed(warmed(cluster_sampler(votes), 3), repeat=3)
        yield n_judges, len(votes), 1000 * seconds / 3, "" if before is None else seconds / before
        before = seconds


if __name__ == "__main__":
    print_table(("Sampler and data", "Compiled, ms", "Twin, ms", "Ratio"), beside_twins())
    print_table(("Judges", "Answers", "ms a sweep", "Times the row above"), by_judges())
