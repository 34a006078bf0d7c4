"""Fit sites under the prior of scores: as given, or learned from the votes and their design."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from preflearn.inference.methods.adaptation import Adapted, Widening, adapt
from preflearn.inference.methods.approximation import (
    Approximation,
    Start,
    find_mode,
    propagate,
)
from preflearn.inference.methods.scale import learn_scale
from preflearn.inference.observations.contract import Observed
from preflearn.inference.observations.in_parts import TOLERANCE, PartsLikelihood
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors.scores import ScorePrior
from preflearn.inference.priors.wide_scores import WideScorePrior
from preflearn.support.progress import Progress, silent

#: As a share of each gap's standard error.
_EP_TOLERANCE = 1e-3
#: At most this many items get a wide prior of their own, since each costs a solve.
_MOST_WIDE = 256
#: A first fit sees one site in so many, if that leaves enough for each item.
_THINNING, _ENOUGH = 16, 50


def score_prior(size: int, ridge: float, widening: Widening | None) -> ScorePrior | WideScorePrior:
    if widening is None:
        # A lone score is 0 under any prior, and a proper one keeps its system regular.
        return ScorePrior(size, ridge if size > 1 else 1.0)
    wide = np.argsort(-widening.own, kind="stable")[
        : min(np.count_nonzero(widening.own), _MOST_WIDE)
    ]
    own = np.zeros((size, len(wide)))
    own[wide, np.arange(len(wide))] = np.sqrt(widening.own[wide])
    return WideScorePrior(ridge, np.hstack([widening.loadings, own - own.mean(axis=0)]))


@dataclass(frozen=True, eq=False)
class Solver:
    """By Laplace or EP. If the `sites` are a sample, the mode is that of `everything`."""

    sites: Observed
    ep: bool = False
    everything: PartsLikelihood | None = None
    progress: Progress = silent

    def at(
        self, scale: float, start: Start, widening: Widening | None = None, *, rough: bool = False
    ) -> Approximation[Any]:
        """Fit at one prior scale. A `rough` fit only shows the way to another."""
        size, total = self.sites.size, float(self.sites.weight.sum())
        prior = score_prior(size, scale**-2, widening)
        if not self.ep or start.messages is None:
            tolerance = TOLERANCE if self.everything else 1e-12 * min(total or 1, 1)
            if rough or self.ep:  # a last step of a tenth of each error, or of 0.03 in each gap
                tolerance = max(0.01 * size, 1e-4 * total)
            mode = find_mode(prior, self.sites, start, tolerance, self.progress, self.everything)
            if not self.ep:
                return mode
            start = replace(mode.start, messages=cast(Approximation[Sites], mode).messages)
        assert isinstance(self.sites, Sites)
        return propagate(prior, self.sites, start, _EP_TOLERANCE, self.progress)

    def learned(
        self, guess: float, start: Start, widening: Widening | None = None
    ) -> Approximation[Any]:
        """Fit at the scale of most evidence."""
        size, sites = self.sites.size, self.sites
        many = _THINNING * max(_ENOUGH * size, 10_000)
        if start.latent is None and isinstance(sites, Sites) and len(sites) > many:
            # Newton's first steps are the least exact, so a sample of the sites serves for them.
            thinned = Solver(sites.take(slice(None, None, _THINNING)).scaled(_THINNING))
            start = thinned.at(guess, start, widening, rough=True).start
        fit = partial(self.at, widening=widening)
        return learn_scale(fit, fit(guess, start, rough=True))

    def adapted(self, found: Approximation[Any], *, learn: bool) -> Adapted:
        """Suit the prior of a plain fit to the votes. With `learn`, that may change its scale."""
        if not isinstance(self.sites, Sites):
            return Adapted.plain(found)

        def refit(widening: Widening, found: Approximation[Any], anew: bool) -> Approximation[Any]:
            fit = self.learned if learn and anew else self.at
            return fit(found.system.ridge**-0.5, found.restart, widening)

        return adapt(found, lambda found: 1 / found.system.ridge, refit)
