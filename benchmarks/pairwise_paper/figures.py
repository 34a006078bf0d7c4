"""The results that are plots. They are written to docs/images."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import IMAGES, ROOT, print_table
from benchmarks.pairwise_paper.setting import LABEL_COUNTS, N_ROWS, agents
from preflearn import metrics
from preflearn.datasets import drop_preferences, randomize_preferences
from preflearn.labels.aggregation import aggregate, to_ranks

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666")
PERCENTS = np.array([0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99])
ERROR, RHO = 0, 3


def figure_1():
    """Figure 1: Spearman's rho when every pair model errs at the same rate, independently."""
    rng = np.random.default_rng(0)
    sizes = [2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50]

    def rho(c, rate):
        n_rows, (first, second) = 40_000 // c, np.triu_indices(c, 1)
        true = rng.random((n_rows, c)).argsort(axis=1)
        votes = (true[:, first] < true[:, second]) ^ (rng.random((n_rows, len(first))) < rate)
        order = np.arange(c)
        decision = aggregate("vote", votes * 1.0, (first, second), np.ones(len(first)), order)
        return metrics.spearman_rho(true, to_ranks(decision.scores, order))

    figure, (axes,) = _panels(1)
    curves = {rate: [rho(c, rate) for c in sizes] for rate in (0.1, 0.2, 0.3, 0.4, 0.5)}
    for colour, (rate, curve) in zip(COLOURS, curves.items(), strict=True):
        axes.plot(sizes, curve, ".-", color=colour, label=str(rate))
    axes.set(xlabel="Labels", ylabel="Spearman's rho")
    figure.legend(title="Error rate", loc="outside right upper", frameon=False)
    print_table(["Error", *map(str, sizes)], ([rate, *_cells(c)] for rate, c in curves.items()))
    _save(figure, "paper-figure-1")


def figures_2_and_3():
    """Figures 2 and 3: Spearman's rho with preferences dropped, or replaced by coin flips."""
    (second, (left, right)), (third, (axes,)) = _panels(2), _panels(1)
    rows, shown = [], np.isin(PERCENTS, [0, 20, 50, 80, 90, 95])
    for colour, c in zip(COLOURS, LABEL_COUNTS, strict=False):
        dropped = _spoiled(c, drop_preferences)
        randomized = _spoiled(c, randomize_preferences)
        for panel, measure in ((left, ERROR), (right, RHO)):
            _curve(panel, PERCENTS, dropped[..., measure], colour, f"{c} labels")
            # The top label is in 2 / c of the pairs.
            for share in (2 / c, 1 - 2 / c):
                panel.axvline(100 * share, color=colour, linestyle=":", linewidth=0.8)
        _curve(axes, PERCENTS, randomized[..., RHO], colour, f"{c} labels")
        axes.plot(PERCENTS, dropped[..., RHO].mean(axis=0), "--", color=colour, linewidth=0.8)
        constant = np.mean([_constant_rho(agent) for agent in agents(c)])
        for name, found in (("dropped", dropped), ("random", randomized)):
            rows.append([c, name, *_cells([*found[:, shown, RHO].mean(axis=0), constant])])
    axes.plot([], [], "--", color="black", linewidth=0.8, label="dropped instead")
    left.set(xlabel="Preferences dropped, %", ylabel="Error on the top label, %")
    right.set(xlabel="Preferences dropped, %", ylabel="Spearman's rho")
    axes.set(
        xlabel="Preferences replaced by a coin flip, %", ylabel="Spearman's rho", ylim=(0.6, 1)
    )
    right.legend(loc="lower left")
    axes.legend(loc="lower left")
    print_table(["Labels", "Preferences", *(f"{p}%" for p in PERCENTS[shown]), "Constant"], rows)
    _save(second, "paper-figure-2")
    _save(third, "paper-figure-3")


def rows_or_preferences():
    """Section 5.4's question: p% of the rows, or p% of every row's preferences? Spearman's rho."""
    percents = np.array([2, 5, 10, 20, 50])

    def both(agent, share):
        thinned = drop_preferences(agent.Y, 1 - share, random_state=agent.seed)
        rankers = agent.fit(agent.Y, n_rows=round(share * N_ROWS)), agent.fit(thinned)
        return [agent.measure(ranker)[RHO] for ranker in rankers]

    figure, panels = _panels(3, width=3.0, sharey=True)
    rows = []
    for axes, c in zip(panels, LABEL_COUNTS, strict=True):
        found = np.array([[both(agent, p / 100) for p in percents] for agent in agents(c, 30)])
        for side, name in enumerate(("of the rows", "of the preferences")):
            _curve(axes, percents, found[..., side], COLOURS[side], name)
            rows.append([c, name, *_cells(found[..., side].mean(axis=0))])
        gain = found[..., 1] - found[..., 0]
        errors = gain.std(axis=0, ddof=1) / np.sqrt(len(gain))
        rows.append([c, "gain ± s.e.", *map("{:z.4f} ± {:.4f}".format, gain.mean(axis=0), errors)])
        axes.set(title=f"{c} labels", xscale="log", xlabel="Kept, %")
        axes.set_xticks(percents, map(str, percents))
        axes.minorticks_off()
    panels[0].set(ylabel="Spearman's rho")
    panels[-1].legend(loc="lower right")
    print_table(["Labels", "Kept", *(f"{p}%" for p in percents)], rows)
    _save(figure, "paper-rows-or-preferences")


def _spoiled(n_labels, spoil):
    """Give the measures by agent and percentage."""

    def measures(agent, percent):
        return agent.measure(agent.fit(spoil(agent.Y, percent / 100, random_state=agent.seed)))

    return np.array([[measures(agent, p) for p in PERCENTS] for agent in agents(n_labels)])


def _constant_rho(agent):
    """The quality of giving every row the ranking by mean training rank."""
    return metrics.spearman_rho(agent.Y_test, np.tile(agent.Y.mean(axis=0), (N_ROWS, 1)))


def _panels(count, width=4.6, **options):
    figure = Figure(figsize=(max(5.6, width * count), 3.6), layout="constrained")
    panels = figure.subplots(1, count, squeeze=False, **options)[0]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _curve(axes, x, by_agent, colour, label):
    """Draw the mean over the agents, in a band of one standard deviation."""
    mean, spread = by_agent.mean(axis=0), by_agent.std(axis=0, ddof=1)
    axes.plot(x, mean, ".-", color=colour, label=label)
    axes.fill_between(x, mean - spread, mean + spread, color=colour, alpha=0.12, linewidth=0)


def _cells(values):
    return [f"{value:z.3f}" for value in values]


def _save(figure, name):
    IMAGES.mkdir(parents=True, exist_ok=True)
    figure.savefig(path := IMAGES / f"{name}.png", dpi=100)
    print(f"\nWrote {path.relative_to(ROOT)}.")
