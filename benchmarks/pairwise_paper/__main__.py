"""Rerun the paper: `python -m benchmarks.pairwise_paper [PART ...]`. The default is every part."""

import sys

from benchmarks.pairwise_paper import costs, figures, tables

PARTS = {
    "table": tables.table_1,
    "sampler": tables.samplers,
    "logistic": tables.logistic,
    "figure1": figures.figure_1,
    "figures23": figures.figures_2_and_3,
    "budget": figures.rows_or_preferences,
    "top": tables.one_against_all,
    "aggregations": tables.aggregations,
    "costs": costs.costs,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"There is no part {unknown.pop()!r}. The parts are: {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        print(f"\n## {PARTS[name].__doc__}", flush=True)
        PARTS[name]()
