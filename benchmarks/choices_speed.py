"""The hierarchical logit beside xlogit, and the cost of long rankings.

python -m benchmarks.choices_speed [xlogit|rankings ...]
"""

import sys
from functools import partial
from statistics import median

from benchmarks.choices_data import ELECTRICITY, electricity, table
from benchmarks.harness import print_table, run_python, timed
from preflearn import ChoiceLogit

LONG_RANKINGS = """
import sys, time
import numpy as np
from preflearn import ChoiceLogit, Choices
rng, shape = np.random.default_rng(0), tuple(map(int, sys.argv[1:]))
order = np.argsort(-rng.normal(size=shape[1]) - rng.gumbel(size=shape)).tolist()
start = time.perf_counter()
model = ChoiceLogit().fit(Choices.from_rankings(order))
fitted = time.perf_counter()
model.ranking()
print(fitted - start, time.perf_counter() - fitted)
"""


def xlogit() -> None:
    from xlogit import MixedLogit

    choices, rows = electricity(), table("electricity")
    fits = [partial(ChoiceLogit(individual=True, random_state=k).fit, choices) for k in range(3)]
    runs = [timed(fit) for fit in fits]
    theirs, _ = timed(
        lambda: MixedLogit().fit(
            *(rows[ELECTRICITY].to_numpy(), rows["choice"].to_numpy(), ELECTRICITY),
            alts=rows["alt"].to_numpy(),
            ids=rows["chid"].to_numpy(),
            randvars=dict.fromkeys(ELECTRICITY, "n"),
            panels=rows["id"].to_numpy(),
            n_draws=600,
            verbose=0,
        )
    )
    ours, converged = median(run[0] for run in runs), all(run[1].converged_ for run in runs)
    header = ["ChoiceLogit (s)", "Converged", "xlogit (s)", "Ratio"]
    print_table(header, [(ours, converged, theirs, theirs / ours)])


def rankings() -> None:
    def row(n_rankings: int, length: int) -> tuple[object, ...]:
        _, peak, printed = run_python("-c", LONG_RANKINGS, str(n_rankings), str(length))
        return n_rankings, length, *map(float, printed.split()), peak

    header = ["Rankings", "Items", "fit (s)", "ranking (s)", "Peak (MB)"]
    print_table(header, (row(*shape) for shape in ((40, 1200), (1, 5000))))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (xlogit, rankings)}
    for name in sys.argv[1:] or parts:
        parts[name]()
