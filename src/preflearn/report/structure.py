"""The reports on aspects and on clusters of judges."""

from functools import partial
from typing import Any

import numpy as np

from preflearn.choice_model import has_attributes
from preflearn.data.names import locate
from preflearn.item_model import fitted_table
from preflearn.plots.structure import draw_co_clustering
from preflearn.report.items import score_charts, which_items
from preflearn.report.parts import Bars, Block, Grid, Plot, Report, Section
from preflearn.structure.aspects.findings import describe_aspects
from preflearn.structure.clusters.findings import MOST_CLUSTERS_SHOWN, describe_clusters, own_scores
from preflearn.structure.findings import Findings, island_rows
from preflearn.support.short_names import short_names
from preflearn.support.text import counted, percent, quoted
from preflearn.support.text_table import number

_MOST_ASPECTS_SHOWN = 10
_ITEMS_A_GROUP = 10
_ITEMS_CHARTED = 30


def aspects_report(model: Any) -> Report:
    reading = "A higher score wins more votes. A bar shows where it lies, with 95% certainty."
    sections = [Section("The ranking", [reading, *score_charts(model.ranking())])]
    if len(shared := np.flatnonzero(model.aspects_.sum(axis=0) > 1)):
        sections.insert(0, Section("Who has which aspect", [_aspect_grid(model, shared)]))
    title = f"The aspects behind choices among {counted(len(model.items_), 'item')}"
    return _report(title, describe_aspects(model), sections)


def clusters_report(model: Any) -> Report:
    if has_attributes(model):
        sections = [_agreement(model)] * (model.n_clusters_ > 1)
    else:
        sections = [_one_group(model)] if model.n_clusters_ == 1 else _groups(model)
    title = f"The tastes of {counted(len(model.judges_), 'judge')}"
    return _report(title, describe_clusters(model), sections)


def _report(title: str, findings: Findings, sections: list[Section]) -> Report:
    details: list[Block] = [part for table in findings.tables for part in table]
    return Report(title, findings.sentences, sections, details)


def _aspect_grid(model: Any, shared: Any) -> Grid:
    shown = shared[:_MOST_ASPECTS_SHOWN]
    holds, weights = model.aspects_[:, shown] > 0, model.weights_[shown]
    order = np.lexsort(~holds.T[::-1])
    caption = (
        "Each column is a shared aspect, with its share of all that counts in a choice. Between "
        "two items, only the aspects that they do not share decide."
    )
    if hasattr(model.aspects, "columns"):
        names = enumerate(short_names(model.aspect_names_[shown]), start=1)
        caption += f" The columns: {', '.join(f'{at} is {quoted(name)}' for at, name in names)}."
    if len(shown) < len(shared):
        caption += f" These are the first {len(shown)} of {len(shared):,}."
    texts = np.where(holds[order], [number(100 * weight, 0) + "%" for weight in weights], "")
    items = fitted_table(model).shown_names[order].tolist()
    return Grid(caption, items, texts.tolist(), holds[order] * 0.8, numbers_rows=False)


def _one_group(model: Any) -> Section:
    ranking = model.ranking()
    parts: list[Block] = [
        "A dot is the average judge's score, and higher is better liked. A bar covers the own "
        "scores of eight judges in ten: the more that bars overlap, the more the judges disagree."
    ]
    for island in island_rows(ranking)[:MOST_CLUSTERS_SHOWN]:
        rows = island[:_ITEMS_CHARTED]
        own = own_scores(model, locate(ranking.items[rows], model.items_))
        low, high = np.quantile(own, [0.1, 0.9], axis=(0, 1))
        caption, score = which_items(ranking, rows, island), ranking.score[rows]
        texts = [number(each, 2) for each in score]
        parts.append(Bars(caption, ranking.names[rows].tolist(), score, low, high, texts))
    return Section("How much the judges differ", parts)


def _groups(model: Any) -> list[Section]:
    likes: list[Block] = [
        "A higher score is better liked. A bar shows where the group's average lies, with 95% "
        "certainty."
    ]
    for cluster, size in enumerate(model.cluster_sizes_[:MOST_CLUSTERS_SHOWN]):
        caption = f"The group of {counted(size, 'judge')} ({percent(size / len(model.judges_))})."
        likes += score_charts(model.ranking(cluster=cluster), caption, _ITEMS_A_GROUP)
    if model.n_clusters_ > MOST_CLUSTERS_SHOWN:
        likes.append(f"These are the {MOST_CLUSTERS_SHOWN} largest of {model.n_clusters_} groups.")
    return [Section("What each group likes", likes), _agreement(model)]


def _agreement(model: Any) -> Section:
    caption = (
        "Judges stand along both sides, largest group first. The stronger the colour, the likelier "
        "it is that two belong together, so a clear group is a solid square."
    )
    picture = Plot(caption, partial(draw_co_clustering, model), 3.6)
    return Section("Who agrees with whom", [picture])
