"""How far each judge sides with the others, and how reliable their scale is."""

from dataclasses import replace

import numpy as np

from preflearn.data.comparisons import Comparisons, rows_of, with_columns
from preflearn.data.islands import components
from preflearn.data.merging import merged
from preflearn.data.rows import Rows
from preflearn.errors import PreferenceDataError
from preflearn.inference.judges.disagreement import disagreement_p_value
from preflearn.inference.judges.panel import panel_of_votes, quick_fit
from preflearn.inference.methods.approximation import Start, find_mode
from preflearn.inference.observations.votes import VoteModel
from preflearn.inference.priors.scores import ScorePrior
from preflearn.item_model import with_outcomes
from preflearn.items.bradley_terry import BradleyTerry
from preflearn.items.gaussian_model import fitted_state, sites_at_fit
from preflearn.results.judge_table import JudgeTable
from preflearn.support.arrays import Floats
from preflearn.support.options import RandomState, as_generator

_MOST_FITS = 10
#: The judges are split in half this often, but less often if that would refit more votes than this.
_MOST_SPLITS, _FEWEST_SPLITS, _SPLIT_VOTES = 100, 5, 500_000


def check_judges(comparisons: Comparisons, *, random_state: RandomState = None) -> JudgeTable:
    """Measure each judge against the others, and flag the random and the contrary.

    The result has each judge's agreement, position bias, ties and infit, and the scale separation
    and split-half reliabilities. Any covariates are fitted beside the scores.

    Parameters
    ----------
    comparisons : Comparisons
        With a `judge` for each.
    random_state : int, Generator or None
        Seeds the splits of the judges into halves. `None` is a fixed seed.

    Examples
    --------
    >>> judge = ["Ann", "Bo", "Cy", "Di"]
    >>> votes = Comparisons(["tea"] * 4, ["milk"] * 4, [0.9, 0.8, 0.9, 0.1], weight=30, judge=judge)
    >>> check_judges(votes).verdict.tolist()
    ['sound', 'sound', 'sound', 'contrary']
    """
    votes = with_outcomes(comparisons, None)
    if rows_of(votes).mates is not None:
        raise PreferenceDataError("Judges are checked on single items, and these are teams.")
    if not (votes := votes[votes.weight > 0]):
        raise PreferenceDataError("There are no comparisons to check the judges by.")
    fitted, rows, size = plain_fit(votes), rows_of(votes), len(votes.items)
    fit, kept = fitted_state(fitted)
    posterior, panel = fit.posterior, panel_of_votes(kept.model, rows, size)
    assert rows.judge is not None
    rows = replace(rows, judge=(judge := rows.judge.used()))
    sites = sites_at_fit(fitted, rows)
    judged = replace(kept.model.clustered(rows, size), observed=sites)
    local, agreement = sites.derivatives(posterior.mean), agreement_with_others(votes)

    def ratio(above: Floats, below: Floats) -> Floats:
        total, whole = np.bincount(judge.values, above), np.bincount(judge.values, below)
        return np.where(whole > 0, total, np.nan) / np.where(whole > 0, whole, 1)

    shown = rows.ordered * (rows.weight - rows.tie_weight)
    n_votes = np.asarray(np.bincount(judge.values, rows.weight), dtype=np.float64)
    return JudgeTable(
        judge.names,
        n_votes=n_votes,
        agreement=np.array([agreement.get(str(name), np.nan) for name in judge.names.tolist()]),
        first_share=ratio(shown * rows.outcome, shown),
        tie_share=ratio(rows.tie_weight, rows.weight),
        infit=ratio(local.slope**2 / rows.weight, local.precision),
        reliability=panel.reliability,
        flagged=panel.flagged,
        verdict=panel.verdict_on(n_votes),
        p_value=disagreement_p_value(judged, posterior.mean),
        scale_reliability=fitted.ranking().reliability,
        split_half=_split_half(kept.model, rows, size, as_generator(random_state, default=0)),
    )


def agreement_with_others(votes: Comparisons) -> dict[str, float]:
    """Return the share of each judge's decided votes that go as the other judges' votes predict.

    A judge is never in the fit that they are measured against: with many judges, a tenth of them
    are left out at a time. Votes on items that the others have not linked say nothing, and a judge
    with only such votes gets no entry.
    """
    rows = rows_of(votes)
    if rows.judge is None:
        return {}
    judge, n_judges, n_items = rows.judge.values, len(rows.judge.names), len(votes.items)
    lead = np.zeros(len(votes))
    votes = with_columns(votes, judge=None, group=None, covariates=None, subset=None, time=None)
    for fold in np.unique(judge % _MOST_FITS):
        own = judge % _MOST_FITS == fold
        others = ~own & (rows.weight > 0)
        # Only the sign of a gap is used, so the prior's scale need not be learned.
        score = (
            BradleyTerry(prior_scale=1.0, order_effect=False).fit(votes[others]).predict_utility()
        )
        island = components(rows.first[others], rows.second[others], n_items, "weak")
        first, second = rows.first[own], rows.second[own]
        lead[own] = (score[first] - score[second]).round(8) * (island[first] == island[second])
    weight = rows.weight * (lead != 0) * (rows.outcome != 0.5)
    agreed = np.bincount(
        judge, weight * np.where(lead > 0, rows.outcome, 1 - rows.outcome), n_judges
    )
    total = np.bincount(judge, weight, n_judges)
    return {str(rows.judge.names[k]): float(agreed[k] / total[k]) for k in np.flatnonzero(total)}


def plain_fit(votes: Comparisons) -> BradleyTerry:
    """Fit one score an item, with every judge counting equally."""
    return BradleyTerry().fit(with_columns(votes, judge=None, subset=None, time=None))


def _split_half(model: VoteModel, rows: Rows, size: int, rng: np.random.Generator) -> float:
    """Return the median of Pearson's correlation, over the items that both halves compared."""
    assert rows.judge is not None
    n_judges, found = len(rows.judge.names), []
    whole = quick_fit(model.sites(merged(rows, size, *model.key), size))
    prior = ScorePrior(size, whole.system.ridge)
    n_splits = int(np.clip(_SPLIT_VOTES // len(rows), _FEWEST_SPLITS, _MOST_SPLITS))
    for _ in range(n_splits if n_judges > 2 else n_judges - 1):
        in_first = (rng.permutation(n_judges) < n_judges // 2)[rows.judge.values]
        halves = [merged(rows.take(half), size, *model.key) for half in (in_first, ~in_first)]
        shared = (halves[0].degrees(size) > 0) & (halves[1].degrees(size) > 0)
        scores = [
            find_mode(prior, model.sites(half, size), Start(), 1e-3).mean[shared] for half in halves
        ]
        if shared.sum() > 2 and min(map(np.ptp, scores)) > 1e-9:
            found.append(np.asarray(np.corrcoef(scores))[0, 1])
    return float(np.median(found)) if found else np.nan
