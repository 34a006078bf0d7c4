"""Whether judges differ, beyond chance, in how far they follow the scores."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from preflearn.data.names import number_keys
from preflearn.data.rows import Rows
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import VoteModel
from preflearn.support.arrays import Floats

#: The statistic's tail is heavier than its chi-square's on small panels, so the level is strict.
LEVEL = 0.002


def sites_at(model: VoteModel, rows: Rows, size: int, fitted: Sites) -> Sites:
    """Give a site for each row, at the effects of a fit."""
    return replace(model, link=fitted.likelihood).sites(rows, size).given(fitted.effects)


def disagreement_p_value(rows: Rows, sites: Sites, score: Floats) -> float:
    """Test for a random slope of each judge on the fitted gaps. `sites` has one for each row.

    A vote's residual is signed by the side that the scores favour. If judges are alike, two
    residuals of one judge are uncorrelated. The statistic sums their products, leaving out those
    within one group or ranking, and is referred to a chi-square of the same variance.
    """
    assert rows.judge is not None
    judge, local = rows.judge.values, sites.derivatives(score)
    favour = np.tanh(sites.design.times(score) / 2)
    pull, variance = favour * local.slope, favour**2 * local.precision
    if not variance.any():
        return 1.0
    pull -= variance * (pull.sum() / variance.sum())
    if (cluster := rows.group.values if rows.group else rows.ranking) is not None:
        keys, unit = number_keys(cluster.astype(np.int64) * len(rows.judge.names) + judge)
        pull, variance = (np.asarray(np.bincount(unit, x), float) for x in (pull, variance))
        judge = keys % len(rows.judge.names)
    variance *= pull @ pull / variance.sum()

    def products(values: Floats) -> Floats:
        return np.asarray(np.bincount(judge, values) ** 2 - np.bincount(judge, values**2))

    weight = 1 / (np.bincount(judge, variance) + 10 * variance.mean() + 1e-300)
    spread = weight * np.sqrt(np.maximum(products(variance), 0))
    if np.count_nonzero(np.bincount(judge, variance)) < 2 or not spread.any():
        return 1.0
    freedom = spread.sum() ** 2 / (spread @ spread)
    statistic = freedom * (1 + weight @ products(pull) / spread.sum())
    return float(chdtrc(freedom, max(statistic, 0)))


def disagreement_doubts(model: VoteModel, rows: Rows, fitted: Sites, score: Floats) -> list[str]:
    if rows.judge is None:
        return []
    p_value = disagreement_p_value(rows, sites_at(model, rows, len(score), fitted), score)
    if p_value >= LEVEL:
        return []
    return [
        f"The judges disagree beyond chance (p < {LEVEL:g}, by a score test), but here all "
        "count equally. If some are careless or contrary, give weigh_judges=True "
        "(--weigh-judges), and see preflearn judges. If tastes differ, see preflearn clusters."
    ]
