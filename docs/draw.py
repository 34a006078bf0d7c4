"""Draw the README's picture from the example data: `python docs/draw.py`."""

from pathlib import Path

from matplotlib.figure import Figure

import preflearn
from preflearn import plots

DOCS = Path(__file__).parent
EXAMPLES = DOCS.parent / "examples"

if __name__ == "__main__":
    votes = preflearn.read_comparisons(EXAMPLES / "votes.csv", items=EXAMPLES / "items.csv")
    model = preflearn.PreferenceGP().fit(votes)
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.plot_ranking(model, top=12, ax=left)
    plots.plot_utility(model, int(model.relevance_.argmax()), ax=right)
    figure.savefig(DOCS / "images" / "ranking.png", dpi=100)
