"""The whole `preflearn rank` process on 600 votes, beside importing scikit-learn's base.

python -m benchmarks.start_up
"""

import numpy as np

from benchmarks.harness import ROOT, print_table, run_python

N_RUNS = 31
COMMANDS = (
    ("-m", "preflearn", "rank", str(ROOT / "examples" / "votes.csv")),
    ("-c", "import sklearn.base"),
)

if __name__ == "__main__":
    runs = [[run_python(*command, cold=True)[0] for command in COMMANDS] for _ in range(N_RUNS)]
    ours, peer = np.median(runs, axis=0)
    print_table(["rank (s)", "The import (s)", "Ratio"], [(ours, peer, ours / peer)])
