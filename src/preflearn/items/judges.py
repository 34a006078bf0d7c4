"""How far each judge sides with the others."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from preflearn.data.comparisons import Comparisons, rows_of
from preflearn.items.bradley_terry.model import BradleyTerry

_MOST_FITS = 10


def agreement_with_others(votes: Comparisons) -> dict[str, float]:
    """Give the share of each judge's decided votes that go as the other judges' votes predict.

    A judge is never in the fit that they are measured against: with many judges, a tenth of them
    are left out at a time. Votes on items that the others have not linked say nothing, and a judge
    with only such votes gets no entry.
    """
    rows = rows_of(votes)
    if rows.judge is None:
        return {}
    judge, n_judges, n_items = rows.judge.values, len(rows.judge.names), len(votes.items)
    lead = np.zeros(len(votes))
    for fold in np.unique(judge % _MOST_FITS):
        own = judge % _MOST_FITS == fold
        others = ~own & (rows.weight > 0)
        # Only the sign of a gap is used, so the prior's scale need not be learned.
        score = BradleyTerry(prior_scale=1.0).fit(votes[others]).predict_utility()
        met = coo_array(
            (rows.weight[others], (rows.first[others], rows.second[others])), (n_items, n_items)
        )
        island = connected_components(met, directed=False)[1]
        first, second = rows.first[own], rows.second[own]
        lead[own] = (score[first] - score[second]).round(8) * (island[first] == island[second])
    weight = rows.weight * (lead != 0) * (rows.outcome != 0.5)
    agreed = np.bincount(
        judge, weight * np.where(lead > 0, rows.outcome, 1 - rows.outcome), n_judges
    )
    total = np.bincount(judge, weight, n_judges)
    return {str(rows.judge.names[k]): float(agreed[k] / total[k]) for k in np.flatnonzero(total)}
