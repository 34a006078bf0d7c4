"""What a fitted choice model found, in plain words and tables, for a terminal or a report."""

import textwrap
from dataclasses import dataclass

import numpy as np

from preflearn.data.result_table import text_of
from preflearn.item_model import fitted_table
from preflearn.structure.aspects.model import EliminationByAspects
from preflearn.structure.clusters.model import JudgeClusters
from preflearn.support.text import counted, listed, printable
from preflearn.support.text_table import TextTable, number

_MOST_ITEMS_SHOWN = 30
_MOST_CLUSTERS_SHOWN = 6
_MOST_JUDGES_SHOWN = 12
_MOST_PAIRS_SHOWN = 8
_SURE = 0.8


@dataclass(frozen=True)
class Findings:
    """The finding in a few sentences, and tables, each after a sentence on how to read it."""

    summary: str
    tables: tuple[tuple[str, TextTable], ...]

    def __str__(self) -> str:
        parts = [_paragraph(self.summary)]
        for caption, table in self.tables:
            parts += [_paragraph(caption), str(table)]
        return "\n\n".join(parts)


def describe_aspects(model: EliminationByAspects) -> Findings:
    """Say which aspects there are, whether they beat a plain ranking, and which items are alike."""
    names, given = fitted_table(model).shown_names, model.diagnostics_ is None
    n_shared = int((model.aspects_.sum(axis=0) > 1).sum())
    test, freedom = model.bradley_terry_test_, model.degrees_of_freedom_
    among = f"among {counted(len(names), 'item')}"
    if given:
        summary = f"Weighed {counted(len(model.weights_), 'given aspect')} {among}."
    elif n_shared:
        summary = (
            f"Found {counted(n_shared, 'shared aspect')} {among}. Items that share an aspect are "
            "close rivals: between them, a small edge decides the choice."
        )
    else:
        summary = f"Found no clear shared aspect {among}, so one score for each item will do."
    if not np.isnan(test.p_value) and test.degrees_of_freedom:
        verdict = "better" if test.p_value < 0.05 else "no better, beyond chance,"
        p_value = "< 0.001" if test.p_value < 0.001 else f"= {test.p_value:.3f}"
        summary += f" They explain the votes {verdict} than one score for each item (p {p_value})."
    summary += f" The misfit (deviance) is {model.deviance_:.3f}"
    if n_shared:
        summary += f" with these aspects, and {test.deviance:.3f} with one score for each item"
    summary += f"; chance alone would give about {freedom}." if freedom > 0 else "."

    holders = [", ".join(map(str, names[column > 0])) for column in model.aspects_.T]
    columns = {"aspect": model.aspect_names_.tolist()}
    if columns["aspect"] == holders:
        columns["aspect"] = ["shared" if size > 1 else "own" for size in model.aspects_.sum(axis=0)]
    columns["weight"] = [f"{weight:.1%}" for weight in model.weights_]
    columns["std"] = ["unknown" if np.isnan(std) else f"{std:.1%}" for std in model.weights_std_]
    caption = "An aspect's weight is its share of all that counts in a choice."
    if n_shared and not given:
        caption += " Support is the probability that exactly these items share it."
        columns["support"] = [
            f"{support:.0%}" if at < n_shared else "" for at, support in enumerate(model.support_)
        ]
    columns["items"] = holders
    tables = [(caption, TextTable(columns, left=("aspect", "items")))]
    if n_shared:
        sharing, (first, second) = model.sharing_, np.triu_indices(len(names), 1)
        top = np.argsort(-sharing[first, second], kind="stable")[:_MOST_PAIRS_SHOWN]
        top = top[sharing[first[top], second[top]] > 0]
        pairs = {
            "item": [str(name) for name in names[first[top]]],
            "with": [str(name) for name in names[second[top]]],
            "shared": [f"{share:.0%}" for share in sharing[first[top], second[top]]],
        }
        caption = "The items that are most alike, by how much of their weight they share."
        tables.append((caption, TextTable(pairs, left=("item", "with"))))
    ranking = model.ranking()
    tables.append((f"The ranking. {ranking.meaning}", text_of(ranking)))
    return Findings(summary, tuple(tables))


def describe_clusters(model: JudgeClusters) -> Findings:
    """Say how many groups there are, how clear they are, what each likes, and who is in doubt."""
    n_clusters, sizes, certainty = model.n_clusters_, model.cluster_sizes_, model.certainty_
    judges = counted(len(model.judges_), "judge")
    if n_clusters == 1:
        ranking = model.ranking()
        summary = f"The {judges} form one group: their tastes may differ, but not in clear camps."
        caption = f"The ranking of the average judge. {ranking.meaning}"
        return Findings(summary, ((caption, text_of(ranking, _MOST_ITEMS_SHOWN)),))

    n_sure = int((certainty >= _SURE).sum())
    summary = (
        f"The {judges} fall into {n_clusters} groups, and {n_sure:,} of them are placed with a "
        f"certainty of {_SURE:.0%} or more."
    )
    if n_sure < len(certainty) / 2:
        summary += " So the groups overlap: read them as regions of taste, and not as camps."
    rankings = [model.ranking(cluster=k) for k in range(n_clusters)]
    n_named = min(3, len(model.items_) // 2)
    groups = {
        "cluster": [str(k) for k in range(n_clusters)],
        "judges": [f"{size:,}" for size in sizes],
        "share": [f"{share:.0%}" for share in sizes / sizes.sum()],
        "certainty": [f"{mean:.0%}" for mean in np.bincount(model.clusters_, certainty) / sizes],
        "likes most": [listed(ranking.names[:n_named]) for ranking in rankings],
        "likes least": [listed(ranking.names[::-1][:n_named]) for ranking in rankings],
    }
    caption = "Certainty is how likely a judge is to belong with the others of the group."
    tables = [(caption, TextTable(groups, left=("likes most", "likes least")))]

    n_shown = min(len(model.items_), _MOST_ITEMS_SHOWN)
    columns = {"rank": [str(place + 1) for place in range(n_shown)]}
    for k, ranking in enumerate(rankings[:_MOST_CLUSTERS_SHOWN]):
        entries = zip(ranking.score[:n_shown], ranking.names, strict=False)
        columns[f"cluster {k}"] = [f"{number(score, 1):>4} {name}" for score, name in entries]
    caption = f"Each group's ranking. {rankings[0].meaning}"
    if n_shown < len(model.items_) or n_clusters > _MOST_CLUSTERS_SHOWN:
        caption += " This is a part; --format json has all."
    tables.append((caption, TextTable(columns, left=list(columns)[1:])))

    if n_sure < len(certainty):
        doubtful = np.argsort(certainty, kind="stable")[: len(certainty) - n_sure]
        doubtful = doubtful[:_MOST_JUDGES_SHOWN]
        columns = {
            "judge": [str(judge) for judge in model.judges_[doubtful]],
            "cluster": [str(k) for k in model.clusters_[doubtful]],
            "certainty": [f"{chance:.0%}" for chance in certainty[doubtful]],
        }
        caption = "The judges whose group is least certain."
        tables.append((caption, TextTable(columns, left=("judge",))))
    return Findings(summary, tuple(tables))


def _paragraph(text: str) -> str:
    return textwrap.fill(printable(text), 88)
