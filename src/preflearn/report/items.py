"""The report on a ranking of items."""

from functools import partial
from typing import Any

import numpy as np

from preflearn import plots
from preflearn.data.ranking import Ranking
from preflearn.data.result_table import text_of
from preflearn.item_model import fitted_table
from preflearn.plots.canvas import rows_height
from preflearn.report.page import Plot, Report, Section
from preflearn.support.text import counted, listed, quoted

_ITEMS_PLOTTED = 30
_ITEMS_IN_MATRIX = 12
_ITEMS_LISTED = 2000
_FEATURES_PLOTTED = 15
_FEATURES_WITH_CURVES = 3
#: A chance of being best, or a share in the utility, that is worth a mention.
_NOTABLE = 0.1


def ranking_report(model: Any, ranking: Ranking) -> Report:
    sections = [ranking_section(ranking)]
    n_matrix = min(len(ranking), _ITEMS_IN_MATRIX)
    draw = partial(plots.plot_win_matrix, model, top=n_matrix)
    reading = "How often the item of each row is expected to beat the item of each column."
    sections.append(Section("Head to head", [reading, Plot(draw, 3.2 + 0.3 * n_matrix)]))
    finding = _finding(ranking)
    if np.any(shares := getattr(model, "relevance_", ())):
        features = fitted_table(model).features
        assert features is not None
        columns = features.columns
        order = np.argsort(-np.asarray(shares), kind="stable")[:_FEATURES_WITH_CURVES]
        notable = [columns[k] for k in order if shares[k] >= _NOTABLE] or [columns[order[0]]]
        finding.append(f"Among the features, preference follows {listed(notable)} most.")
        sections.append(_features_section(model, notable))
    return Report(f"A ranking of {counted(len(ranking), 'item')}", finding, sections)


def ranking_section(ranking: Ranking) -> Section:
    reading = ranking.meaning
    if not np.isnan(ranking.std).all():
        reading += (
            f" A bar holds the item's true score with a probability of {100 * ranking.level:g}%."
            " The rank range gives the places that it could plausibly have."
        )
    height = rows_height(min(len(ranking), _ITEMS_PLOTTED))
    plot = Plot(partial(plots.plot_ranking, ranking, top=_ITEMS_PLOTTED), height)
    parts: list[Any] = [reading, plot, text_of(ranking, _ITEMS_LISTED)]
    if len(ranking) > _ITEMS_LISTED:
        parts.append(f"These are the top {_ITEMS_LISTED:,}. The command's own output has all.")
    return Section("The ranking", parts)


def _finding(ranking: Ranking) -> list[str]:
    names, p_best = ranking.names, ranking.p_best
    leaders = names[ranking.rank == 1]
    if len(leaders) > 1:
        lead = f"{listed(leaders)} share the first place."
    elif np.isnan(p_best[0]):
        lead = f"{quoted(names[0])} ranks first. This model cannot say how surely."
    else:
        verdict = "is clearly the best" if p_best[0] >= 0.95 else "ranks first, but not for certain"
        lead = f"{quoted(names[0])} {verdict}: its chance of being best is {_percent(p_best[0])}."
    finding = [lead]
    rivals = np.flatnonzero((p_best >= _NOTABLE) & (ranking.rank > 1))
    if len(rivals):
        chances = ", ".join(f"{quoted(names[k])} ({_percent(p_best[k])})" for k in rivals)
        finding.append(f"Also in the running: {chances}.")
    basis = f"This rests on {counted(round(ranking.n_comparisons.sum() / 2), 'comparison')}."
    if not np.isnan(ranking.rank_low).all():
        span = round(float(np.median(ranking.rank_high - ranking.rank_low)))
        if span:
            basis += f" A typical item could stand at any of {span + 1:,} neighbouring places."
        else:
            basis += " Most items have a settled place."
    return [*finding, basis]


def _percent(chance: float) -> str:
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _features_section(model: Any, notable: list[str]) -> Section:
    height = rows_height(min(len(model.relevance_), _FEATURES_PLOTTED))
    parts: list[Any] = [
        "Each feature's share in what the model learned. It shows association, and not cause.",
        Plot(partial(plots.plot_relevance, model, top=_FEATURES_PLOTTED), height),
        "The score to expect of a new item as one feature varies and the others stay typical, with "
        "its 95% band. Grey dots are the ranked items.",
        *(Plot(partial(plots.plot_utility, model, feature), 3.2) for feature in notable),
    ]
    return Section("What drives preference", parts)
