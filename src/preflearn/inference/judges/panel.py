"""Judges as a mixture of three kinds: the sound, the random and the contrary.

A sound judge votes by the gap z, a random one as if it were 0, and a contrary one by -z. EM
alternates between the scores and each judge's chances of being of each kind.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from preflearn.data.merging import merged
from preflearn.data.names import locate, number_keys
from preflearn.data.rows import Coded, Rows
from preflearn.errors import Caution, PreferenceDataError
from preflearn.inference.dependence.clusters import Clustered
from preflearn.inference.judges.disagreement import disagreement_p_value
from preflearn.inference.methods.approximation import Approximation, Start, find_mode
from preflearn.inference.methods.scale import learn_scale
from preflearn.inference.observations.contract import Observed
from preflearn.inference.observations.votes import VoteModel
from preflearn.inference.priors.dense import DensePrior
from preflearn.inference.priors.scores import MOST_EXACT, ScorePrior
from preflearn.support.arrays import Bools, Floats, Names
from preflearn.support.progress import Progress, silent
from preflearn.support.text import counted, listed

#: What a sound, a random and a contrary judge make of a lead.
SIGNS = np.array([1.0, 0.0, -1.0])
#: The kinds' shares are estimated as if these judges had been seen as well.
_PRIOR_JUDGES = np.array([4.0, 0.5, 0.25])
#: Judges are weighed only if the test of their disagreement has a lower p-value than this, or the
#: mixture gains this much log likelihood. The second finds one bad judge among very many.
_LEVEL, _GAIN = 0.02, 3.0
#: A judge is flagged if the chance of being sound is less.
_DOUBTED = 0.25
#: With fewer picks, a coin is right every time in more than 5% of trials.
_FEWEST_IF_SOUND = 5
#: A note warns if more than this share of the judges are neither flagged nor as surely sound.
_MANY = 0.15
_MOST_ROUNDS, _TOLERANCE = 60, 5e-3
#: The share of each update that is taken. Whole ones make two opposed judges swap kinds for ever.
_STEP = 0.7
#: The doubt is kept along so many directions. Between two opposed camps it would be infinite.
_MOST_MODES, _MOST_MISSING = 64, 0.8


@dataclass(frozen=True, eq=False)
class Panel:
    """The `(j, 3)` `chances` that each of the `judges` is sound, random or contrary.

    `doubt` has the `(n, k)` factors that not knowing the kinds adds to the scores' covariance.
    """

    judges: Names
    chances: Floats
    converged: bool = True
    doubt: Floats | None = None

    @property
    def reliability(self) -> Floats:
        return self.chances[:, 0] - self.chances[:, 2]

    @property
    def flagged(self) -> Bools:
        return self.chances[:, 0] < _DOUBTED

    @property
    def verdict(self) -> Names:
        sound, random, contrary = self.chances.T
        doubted = np.where(random >= contrary, "random", "contrary")
        trusted = np.where(sound > 1 - _DOUBTED, "sound", "unclear")
        return np.where(self.flagged, doubted, trusted).astype(object)

    def verdict_on(self, n_picks: Floats) -> Names:
        """As `verdict`, but nobody is called sound merely because most judges are."""
        is_thin = (self.verdict == "sound") & (n_picks < _FEWEST_IF_SOUND)
        return np.where(is_thin, "unclear", self.verdict)

    def chances_of(self, judge: Coded | None) -> Floats:
        """Return those of each row's judge. One who is not on the panel is like its average."""
        known = np.vstack([self.chances, self.chances.mean(axis=0)])
        return (
            known[[-1]] if judge is None else known[locate(judge.names, self.judges)][judge.values]
        )

    def weighed(self, rows: Rows) -> Rows:
        """Drop the random share of each vote, and reverse the contrary one."""
        return _weighed(rows, self.chances_of(rows.judge))

    def notes(self) -> list[str]:
        if (self.chances[:, 0] == 1).all():
            return ["The judges differ no more than chance explains, so all count equally."]
        found = [
            f"{counted(len(names), 'judge')} as {kind} ({listed(names, most=3)})"
            for kind in ("random", "contrary")
            if len(names := self.judges[self.verdict == kind])
        ]
        flagged = f"It takes {' and '.join(found)}." if found else "None is clearly unsound."
        sound, _, contrary = self.chances.sum(axis=0)
        notes = [
            "The fit weighs the judges: a random one's votes are dropped, and a contrary one's "
            f"reversed. {flagged}"
        ]
        if contrary > 0.6 * sound:
            camps = (
                "The judges form two opposed camps of about one size, and the larger is taken as "
                "sound. If the other is right, the ranking is upside down."
            )
            notes.append(Caution(camps))
        if (unclear := np.count_nonzero(self.verdict == "unclear")) > _MANY * len(self.judges):
            notes.append(
                f"{unclear:,} of the judges have too few votes to be classed. The scores are then "
                "too close together, and their intervals err narrow."
            )
        if not self.converged:
            notes.append(Caution("The judges' weights did not settle."))
        return notes


def panel_of_votes(
    model: VoteModel,
    rows: Rows,
    size: int,
    centre: Floats | None = None,
    progress: Progress = silent,
) -> Panel:
    """Class the judges of votes. The scores' prior lies about `centre`, if features give one."""
    judge, model = named_judges(rows.judge), model.with_units_of(rows)
    rows = replace(rows, judge=judge, time=None)

    def weighed(chances: Floats) -> Observed:
        counted = _weighed(model.standing(rows), chances[judge.values])
        return model.sites(merged(counted, size, *model.key), size)

    return fit_panel(judge.names, model.clustered(rows, size), weighed, centre, progress)


def named_judges(judge: Coded | None) -> Coded:
    if judge is None:
        raise PreferenceDataError(
            "These answers do not say who judged. Give judge=, or name the column with --judge."
        )
    return judge.used()


def fit_panel(
    judges: Names,
    judged: Clustered,
    weighed: Callable[[Floats], Observed],
    centre: Floats | None = None,
    progress: Progress = silent,
) -> Panel:
    """`judged` has every answer by itself, and `weighed` counts them by the judges' chances."""
    chances = np.tile([1.0, 0.0, 0.0], (len(judges), 1))
    if len(chances) < 2:
        return Panel(judges, chances)
    found, overcount = quick_fit(weighed(chances), centre), 1 + judged.overcount_of_rankings
    for done in range(_MOST_ROUNDS):
        progress("Weighing judges", done, None)
        judged = replace(judged, observed=judged.observed.given(found.sites.effects))
        evidence = _evidence(judged, found, chances) / overcount
        shares = kind_shares(evidence)
        if not done:
            gain = logsumexp(evidence - evidence[:, :1], axis=1, b=shares).sum()
            if gain < _GAIN and disagreement_p_value(judged, found.mean) > _LEVEL:
                return Panel(judges, chances)
        target = softmax(evidence + np.log(shares), axis=1)
        if settled := np.abs(target - chances).max() < _TOLERANCE:
            break
        chances += _STEP * (target - chances)
        found = quick_fit(weighed(chances), centre, found)
    # Turning the scores round, and every judge with them, explains the answers as well.
    is_turned = target[:, 2].sum() > target[:, 0].sum()
    doubt = _doubt(judged, found, target, overcount) if len(found.mean) <= MOST_EXACT else None
    return Panel(judges, target[:, ::-1] if is_turned else target, bool(settled), doubt)


def quick_fit(
    observed: Observed, centre: Floats | None = None, near: Approximation[Any] | None = None
) -> Approximation[Any]:
    """Return the mode under independent scores of a learned spread about `centre`."""

    def at(scale: float, start: Start) -> Approximation[Any]:
        return find_mode(ScorePrior(observed.size, scale**-2, centre), observed, start, 1e-6)

    first = at(near.system.ridge**-0.5, near.start) if near else at(1.0, Start())
    return learn_scale(at, first, lambda found: found.weights / 2) if observed.size > 1 else first


def _weighed(rows: Rows, chances: Floats) -> Rows:
    counted_share = chances[:, 0] + chances[:, 2]
    turned = chances[:, 2] / np.maximum(counted_share, 1e-300)
    return replace(
        rows,
        outcome=rows.outcome + turned * (1 - 2 * rows.outcome),
        weight=counted_share * rows.weight,
        tied=counted_share * rows.tie_weight,
    )


def _evidence(judged: Clustered, found: Approximation[Any], chances: Floats) -> Floats:
    """Return each judge's log likelihood as each kind, by the scores of the other judges.

    Those are one Newton step from the fit, item by item. By the fit itself, a judge of thinly
    compared items would always look sound.
    """
    observed, judge, size = judged.observed, judged.levels["judge"], len(found.mean)
    seen, entries = observed.a @ found.mean, observed.a.tocoo()
    sound, contrary = observed.by_row(seen), observed.by_row(seen, -1.0)
    as_sound, as_contrary = chances[judge, 0], chances[judge, 2]
    slope = as_sound * sound.slope + as_contrary * contrary.slope
    information = (as_sound + as_contrary) * sound.information

    keys, cell = number_keys(judge[entries.row].astype(np.int64) * size + entries.col)
    pull = np.bincount(cell, entries.data * slope[entries.row])
    own, item = np.bincount(cell, information[entries.row]), keys % size
    others = np.maximum(np.bincount(item, own)[item] - own, 0)
    variance = (1 - 1 / size) / (others + found.system.ridge)
    mean = found.mean[item] - variance * pull
    by_others = np.bincount(entries.row, entries.data * mean[cell], len(seen)).astype(np.float64)
    doubt = np.bincount(entries.row, variance[cell], len(seen))
    damping = 1 / np.sqrt(1 + doubt / observed.likelihood.probit_variance)
    by_kind = (observed.by_row(by_others, sign * damping).log_prob for sign in SIGNS)
    return np.column_stack([np.bincount(judge, each, len(chances)) for each in by_kind])


def _doubt(
    judged: Clustered, found: Approximation[Any], chances: Floats, overcount: float
) -> Floats:
    """Take from the information what the kinds leave missing (Louis 1982).

    That is the variance, over each judge's kinds, of the gradient of their log likelihood.
    """
    observed, judge = judged.observed, judged.levels["judge"]
    slopes = [observed.by_row(observed.a @ found.mean, sign).slope for sign in SIGNS]
    own = chances[judge].T
    expected, missing = np.sum(own * slopes, axis=0), np.zeros((len(found.mean),) * 2)
    for chance, slope in zip(own, slopes, strict=True):
        pulls = np.sqrt(chance) * (slope - expected), (judge, np.arange(len(judge)))
        by_judge = sparse.csr_array(pulls) @ observed.a
        missing += (by_judge.T @ by_judge).toarray() / overcount
    root = DensePrior(found.mean, found.system.covariance).root
    share, modes = np.linalg.eigh(root.T @ missing @ root)
    share = np.clip(share[-_MOST_MODES:], 0, _MOST_MISSING)
    return np.asarray(root @ modes[:, -_MOST_MODES:] * np.sqrt(share / (1 - share)))


def kind_shares(evidence: Floats) -> Floats:
    """Give the shares of the kinds that best explain the judges' evidence."""
    likelihood, shares = softmax(evidence, axis=1), _PRIOR_JUDGES / _PRIOR_JUDGES.sum()
    for _ in range(200):
        counts = shares * (1 / (likelihood @ shares) @ likelihood) + _PRIOR_JUDGES
        shares = counts / counts.sum()
    return np.asarray(shares)
