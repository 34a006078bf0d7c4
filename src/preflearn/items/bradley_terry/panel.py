"""Judges as a mixture of three kinds: the sound, the random and the contrary.

A sound judge votes by the gap z, a random one as if it were 0, and a contrary one by -z. EM
alternates between the scores and each judge's chances of being of each kind.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from preflearn.data.names import locate, number_keys
from preflearn.data.rows import Rows, merged
from preflearn.errors import PreferenceDataError
from preflearn.inference.methods.approximation import Approximation, Start, find_mode
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import DependentVotes, VoteModel
from preflearn.inference.priors.dense import DensePrior
from preflearn.inference.priors.scores import MOST_EXACT, ScorePrior
from preflearn.items.bradley_terry.disagreement import disagreement_p_value, sites_at
from preflearn.items.bradley_terry.scale import learn_scale
from preflearn.support.arrays import Bools, Floats, Names
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored
from preflearn.support.text import counted, listed

_SIGNS = np.array([1.0, 0.0, -1.0])
#: The kinds' shares are estimated as if these judges had been seen as well.
_PRIOR_JUDGES = np.array([4.0, 0.5, 0.25])
#: Judges are weighed only if the test of their disagreement has a lower p-value than this, or the
#: mixture gains this much log likelihood. The second finds one bad judge among very many.
_LEVEL, _GAIN = 0.02, 3.0
#: A judge is flagged if the chance of being sound is less.
_DOUBTED = 0.25
#: A note warns if more than this share of the judges are neither flagged nor as surely sound.
_MANY = 0.15
_MOST_ROUNDS, _TOLERANCE = 60, 5e-3
#: The share of each update that is taken. Whole ones make two opposed judges swap kinds for ever.
_STEP = 0.7
#: The doubt is kept along so many directions. Between two opposed camps it would be infinite.
_MOST_MODES, _MOST_MISSING = 64, 0.8


@stored("panel")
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

    def weighed(self, rows: Rows) -> Rows:
        """Drop the random share of each vote, and reverse the contrary one.

        A judge who is not on the panel is like its average.
        """
        known = np.vstack([self.chances, self.chances.mean(axis=0)])
        if rows.judge is None:
            return _weighed(rows, known[[-1]])
        return _weighed(rows, known[locate(rows.judge.names, self.judges)][rows.judge.values])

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
            notes.append(
                "The judges form two opposed camps of about one size, and the larger is taken as "
                "sound. If the other is right, the ranking is upside down."
            )
        if (unclear := np.count_nonzero(self.verdict == "unclear")) > _MANY * len(self.judges):
            notes.append(
                f"{unclear:,} of the judges have too few votes to be classed. The scores are then "
                "too close together, and their intervals err narrow."
            )
        return notes + ["The judges' weights did not settle."] * (not self.converged)


def fit_panel(model: VoteModel, rows: Rows, size: int, progress: Progress = silent) -> Panel:
    if rows.judge is None:
        raise PreferenceDataError(
            "These comparisons do not say who judged. Give judge=, or name the column with --judge."
        )
    judge, model = rows.judge.used(), model.with_covariates_of(rows)
    rows = replace(rows, judge=judge)
    chances, found = np.tile([1.0, 0.0, 0.0], (len(judge.names), 1)), fit_scores(model, rows, size)
    if len(chances) < 2:
        return Panel(judge.names, chances)
    dependent = DependentVotes.of(rows)
    overcount = 1 + dependent.excess / rows.weight.sum() if dependent else 1.0
    weighed = rows
    for done in range(_MOST_ROUNDS):
        progress("Weighing judges", done, None)
        sites = sites_at(model, weighed, size, found.sites)
        evidence = _evidence(rows, sites, found) / overcount
        shares = _shares(evidence)
        if not done:
            gain = logsumexp(evidence - evidence[:, :1], axis=1, b=shares).sum()
            if gain < _GAIN and disagreement_p_value(rows, sites, found.mean) > _LEVEL:
                return Panel(judge.names, chances)
        target = softmax(evidence + np.log(shares), axis=1)
        if settled := np.abs(target - chances).max() < _TOLERANCE:
            break
        chances += _STEP * (target - chances)
        weighed = _weighed(rows, chances[judge.values])
        found = fit_scores(model, weighed, size, found)
    # Turning the scores round, and every judge with them, explains the votes as well.
    is_turned = target[:, 2].sum() > target[:, 0].sum()
    doubt = _doubt(rows, sites, found, target, overcount) if size <= MOST_EXACT else None
    return Panel(judge.names, target[:, ::-1] if is_turned else target, bool(settled), doubt)


def fit_scores(
    model: VoteModel, rows: Rows, size: int, near: Approximation | None = None
) -> Approximation:
    """Give the mode under independent scores of a learned spread: a quick fit, without notes."""
    sites = model.sites(merged(rows, size, *model.key), size)

    def at(scale: float, start: Start) -> Approximation:
        return find_mode(ScorePrior(size, scale**-2), sites, start, 1e-6)

    return learn_scale(at, at(near.system.ridge**-0.5, near.start) if near else at(1.0, Start()))


def _weighed(rows: Rows, chances: Floats) -> Rows:
    counted_share = chances[:, 0] + chances[:, 2]
    turned = chances[:, 2] / np.maximum(counted_share, 1e-300)
    return replace(
        rows,
        outcome=rows.outcome + turned * (1 - 2 * rows.outcome),
        weight=counted_share * rows.weight,
        tied=counted_share * rows.tie_weight,
    )


def _evidence(rows: Rows, sites: Sites, found: Approximation) -> Floats:
    """Give each judge's log likelihood as each kind, by the scores of the other judges.

    Those are one Newton step from the fit, item by item. By the fit itself, a judge of thinly
    compared items would always look sound.
    """
    assert rows.judge is not None
    judge, size, local = rows.judge.values, len(found.mean), sites.derivatives(found.mean)
    ends = np.concatenate([rows.first, rows.second])
    keys, entry = number_keys(np.tile(judge.astype(np.int64), 2) * size + ends)
    pull = np.bincount(entry, np.concatenate([local.slope, -local.slope]))
    own = np.bincount(entry, np.tile(local.precision, 2))
    others = np.maximum(np.bincount(keys % size, own)[keys % size] - own, 0)
    variance = (1 - 1 / size) / (others + found.system.ridge)
    first, second = entry.reshape(2, -1)
    mean, likelihood = found.mean[keys % size] - variance * pull, sites.likelihood
    doubt = np.sqrt(1 + (variance[first] + variance[second]) / likelihood.probit_variance)
    gap = sites.shifted(mean[first] - mean[second]) / doubt
    by_kind = (likelihood.log_prob(sign * gap, rows.outcome, rows.weight) for sign in _SIGNS)
    return np.column_stack([np.bincount(judge, each) for each in by_kind])


def _doubt(
    rows: Rows, sites: Sites, found: Approximation, chances: Floats, overcount: float
) -> Floats:
    """Take from the information what the kinds leave missing (Louis 1982).

    That is the variance, over each judge's kinds, of the gradient of their log likelihood.
    """
    assert rows.judge is not None
    gap = sites.shifted(sites.design.times(found.mean))
    slopes = [
        sign * sites.likelihood.derivatives(sign * gap, rows.outcome, rows.weight).slope
        for sign in _SIGNS
    ]
    own = chances[rows.judge.values].T
    expected, missing = np.sum(own * slopes, axis=0), np.zeros((len(found.mean),) * 2)
    for chance, slope in zip(own, slopes, strict=True):
        pulls = np.sqrt(chance) * (slope - expected), (rows.judge.values, np.arange(len(rows)))
        by_judge = sparse.csr_array(pulls) @ sites.design.matrix
        missing += (by_judge.T @ by_judge).toarray() / overcount
    root = DensePrior(found.mean, found.system.covariance).root
    share, modes = np.linalg.eigh(root.T @ missing @ root)
    share = np.clip(share[-_MOST_MODES:], 0, _MOST_MISSING)
    return np.asarray(root @ modes[:, -_MOST_MODES:] * np.sqrt(share / (1 - share)))


def _shares(evidence: Floats) -> Floats:
    """Give the shares of the kinds that best explain the judges' evidence."""
    likelihood, shares = softmax(evidence, axis=1), _PRIOR_JUDGES / _PRIOR_JUDGES.sum()
    for _ in range(200):
        counts = shares * (1 / (likelihood @ shares) @ likelihood) + _PRIOR_JUDGES
        shares = counts / counts.sum()
    return np.asarray(shares)
