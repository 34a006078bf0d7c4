"""The owner's view of a study: its ranking as rows of a chart, and its judges."""

from dataclasses import dataclass

from preflearn.study.status import Status
from preflearn.study.study import Study, file_of
from preflearn.support.text_table import number

_MOST_ROWS = 200


@dataclass(frozen=True)
class Row:
    """An item's line. `low`, `middle` and `high` place its interval, in percent of the width."""

    rank: int
    name: str
    retired: bool
    score: str
    interval: str
    low: float
    middle: float
    high: float
    rank_range: str
    p_best: str
    n_votes: str


@dataclass(frozen=True)
class Results:
    status: Status
    rows: list[Row]
    notes: list[str]


def results_of(study: Study) -> Results:
    fit = file_of(study).fit()
    ranking, top = fit.ranking(), slice(_MOST_ROWS)
    retired = set(fit.model.items_[list(fit.revision.retired)].tolist())
    least, most = ranking.low[top].min(), ranking.high[top].max()

    def place(score: float) -> float:
        return round(float(2 + 96 * (score - least) / ((most - least) or 1)), 1)

    rows = []
    for k, item in enumerate(ranking.items[top].tolist()):
        best, worst = ranking.rank_low[k], ranking.rank_high[k]
        rows.append(
            Row(
                rank=int(ranking.rank[k]),
                name=str(ranking.names[k]),
                retired=item in retired,
                score=number(ranking.score[k], 2),
                interval=f"{number(ranking.low[k], 2)} to {number(ranking.high[k], 2)}",
                low=place(ranking.low[k]),
                middle=place(ranking.score[k]),
                high=place(ranking.high[k]),
                rank_range=f"{best:.0f}" if best == worst else f"{best:.0f}–{worst:.0f}",
                p_best=f"{ranking.p_best[k]:.0%}",
                n_votes=f"{ranking.n_comparisons[k]:,.0f}",
            )
        )
    notes = [f"Bars are 95% intervals. {ranking.meaning}", *ranking.notes]
    if len(ranking) > _MOST_ROWS:
        notes.insert(0, f"These are the first {_MOST_ROWS}. `preflearn rank` lists them all.")
    return Results(fit.status, rows, notes)
