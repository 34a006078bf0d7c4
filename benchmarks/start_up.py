"""Whole first runs of the command line, with nothing compiled yet, beside a plain `rank`.

python -m benchmarks.start_up
"""

from statistics import median

from benchmarks.harness import DATA, ROOT, print_table, ratio, run_python

N_RUNS = 7
RANK = "rank examples/votes.csv"
COMMANDS = (
    RANK,
    "rank examples/games.csv --time date",
    "rank examples/conjoint.csv",
    "rank real/choices/camera_long.csv",
    "labels examples/labels.csv",
    "clusters examples/votes.csv",
)


def first_run(command: str) -> float:
    verb, file, *flags = command.split()
    path = (ROOT if file.startswith("examples") else DATA) / file
    return run_python("-m", "preflearn", verb, str(path), *flags, cold=True)[0]


if __name__ == "__main__":
    seconds: dict[str, list[float]] = {name: [] for name in (*COMMANDS, "import sklearn.base")}
    for _ in range(N_RUNS):
        for name, runs in seconds.items():
            runs.append(first_run(name) if name in COMMANDS else run_python("-c", name)[0])
    print_table(
        ["Command", "Seconds", "Times a plain rank"],
        ([name, median(runs), ratio(runs, seconds[RANK])] for name, runs in seconds.items()),
    )
