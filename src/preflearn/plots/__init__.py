"""Pictures of results. Each function takes Matplotlib axes as `ax`, or makes them, and gives them.

Save one with `ax.figure.savefig("plot.png")`.
"""

from preflearn.plots.choices import plot_part_worths
from preflearn.plots.history import plot_history
from preflearn.plots.order import plot_partial_order
from preflearn.plots.quality import plot_calibration, plot_learning_curve
from preflearn.plots.scores import plot_ranking, plot_relevance, plot_utility, plot_win_matrix
from preflearn.plots.structure import plot_aspects, plot_clusters

__all__ = [
    "plot_aspects",
    "plot_calibration",
    "plot_clusters",
    "plot_history",
    "plot_learning_curve",
    "plot_part_worths",
    "plot_partial_order",
    "plot_ranking",
    "plot_relevance",
    "plot_utility",
    "plot_win_matrix",
]
