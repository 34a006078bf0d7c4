"""A fitted Gaussian process: the prior, the observations, and the Gaussians that stand for them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from preflearn.inference.gp.process import Process
from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.methods.approximation import Start, approximate
from preflearn.inference.methods.ep import Messages, Propagation
from preflearn.inference.observations.design import SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.posteriors.base import GaussianBelief, Inputs, PointBelief
from preflearn.support.arrays import Floats, Ints
from preflearn.support.progress import Progress, silent
from preflearn.support.stored import stored

#: New points are predicted this many at a time.
_BLOCK = 1024
_RELEVANCE_ROWS = 512


@stored("latent-gp")
@dataclass(frozen=True, eq=False)
class LatentGP:
    """The posterior over functions. Factorisations are not stored, but made again when needed.

    Attributes
    ----------
    process : Process
    sites : Sites
        Over the latent values of all the fitted points.
    method : "laplace" or "ep"
    precision, shift : (m,) floats
        The Gaussian sites.
    weights : floats
        For the latent values of the `observed` points. The others need not enter any system.
    log_evidence : float
    converged : bool
    notes : tuple of str
        The approximations that were chosen, in words.
    """

    process: Process
    sites: Sites
    method: str
    precision: Floats
    shift: Floats
    weights: Floats
    log_evidence: float
    converged: bool
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        process: Process,
        sites: Sites,
        method: str,
        start: Start,
        *,
        rough: bool = False,
        progress: Progress = silent,
    ) -> "LatentGP":
        """Condition on the sites. `start.latent` covers the observed points only."""
        rows, local = observed_part(sites, process.inputs)
        anchor = process.at(process.points(rows))
        found = approximate(method, anchor.prior(), local, start, rough=rough, progress=progress)
        sent = found.messages if isinstance(found, Propagation) else Messages.at(local, found.mean)
        gaussians = (sent.precision, sent.shift, found.weights)
        fitted = cls(process, sites, method, *gaussians, found.log_evidence, found.converged)
        vars(fitted).update(observed=(rows, local), anchor=anchor, system=found.system)
        return fitted

    def amended(self, **changes: Any) -> "LatentGP":
        """Change fields that the factorisations do not depend on, and keep those."""
        other = replace(self, **changes)
        for name in vars(self).keys() & {"observed", "anchor", "system"}:
            vars(other)[name] = vars(self)[name]
        return other

    def updated(self, inputs: Inputs, sites: Sites) -> "LatentGP":
        """Refit with the same hyperparameters. The points fitted so far come first in `inputs`."""
        process = self.process
        if len(inputs) > len(process.inputs):
            process = replace(process, inputs=inputs)
        rows = observed_part(sites, inputs)[0]
        latent = replace(inputs.take(rows), known=np.where(rows < len(self.inputs), rows, -1))
        start = Start(self.predict(latent, with_variance=False)[0], self._messages_for(sites))
        return LatentGP.fit(process, sites, self.method, start).amended(notes=self.notes)

    @property
    def inputs(self) -> Inputs:
        return self.process.inputs

    @property
    def likelihood(self) -> Likelihood:
        return self.sites.likelihood

    @property
    def kernel(self) -> Any:
        """The kernel as scikit-learn's, over the encoded features."""
        return self.process.kernel.to_sklearn()

    @cached_property
    def observed(self) -> tuple[Ints, Sites]:
        """The points that some site sees, and the sites over just their latent values."""
        return observed_part(self.sites, self.inputs)

    @cached_property
    def anchor(self) -> GaussianBelief:
        """The prior at the observed points."""
        return self.process.at(self.process.points(self.observed[0]))

    @cached_property
    def system(self) -> Any:
        curvature = SiteCurvature(self.observed[1].design, self.precision)
        return self.anchor.prior().condition(curvature)

    @cached_property
    def fitted(self) -> PointBelief:
        """The posterior at all the fitted points."""
        if len(self.observed[0]) == len(self.inputs):
            return self.anchor.conditioned(self.anchor, self.system, self.weights)
        return self.at(self.process.points(np.arange(len(self.inputs))))

    def at(self, inputs: Inputs) -> PointBelief:
        """Give the joint posterior at distinct points."""
        return self.process.at(inputs).conditioned(self.anchor, self.system, self.weights)

    def predict(
        self, inputs: Inputs, *, with_variance: bool = True, centred: bool = False
    ) -> tuple[Floats, Floats | None]:
        """Give the mean and variance of each latent value, at any number of points.

        If `centred`, they are of the value less the average of the fitted ones.
        """
        identity = inputs.identity
        known = identity >= 0
        mean, variance = np.empty((2, len(identity)))
        if known.any():
            mean[known] = self.fitted_mean[identity[known]]
            if with_variance:
                fitted = self.fitted.variance() if centred else self.fitted.marginal_variance()
                variance[known] = fitted[identity[known]]
        new = np.flatnonzero(~known[:: inputs.n_outputs])
        for start in range(0, len(new), _BLOCK):
            rows = new[start : start + _BLOCK]
            block, latents = inputs.take(rows), inputs.latents(rows)
            mean[latents] = block.prior_mean + self._learned(block.features).ravel()
            if with_variance:
                belief = self.at(block)
                variance[latents] = belief.marginal_variance()
                if centred:
                    with_average = belief.covariance_with_average(self.fitted)
                    variance[latents] += self._average_variance - 2 * with_average
        if centred:
            mean -= self._average
        return mean, np.maximum(variance, 0) if with_variance else None

    def relevance(self, groups: Ints, n_groups: int) -> Floats:
        """Give each group of features' share of the learned function's dependence on them all.

        That is the mean squared change in the function when a group is shuffled among the points:
        Sobol's total effect, which unlike a length scale means the same under every kernel.
        """
        rng, features = np.random.default_rng(0), self.inputs.features
        rows = rng.permuted(np.resize(rng.permutation(len(features)), _RELEVANCE_ROWS))
        sample, others = features[rows], features[np.roll(rows, 1)]
        learned, effects = self._learned(sample), np.zeros(n_groups)
        for group in np.unique(groups):
            shuffled = np.where(groups == group, others, sample)
            effects[group] = np.mean(np.square(self._learned(shuffled) - learned))
        return effects / (effects.sum() or 1.0)

    @cached_property
    def fitted_mean(self) -> Floats:
        """`fitted.mean`, without the cost of the covariance."""
        if self.process.graph is not None:
            return self.fitted.mean
        rows, mean = self.observed[0], self.inputs.prior_mean.copy()
        mean[self.inputs.latents(rows)] += self.anchor.prior().times(self.weights).latent
        unseen = np.setdiff1d(np.arange(len(self.inputs)), rows)
        if len(unseen):
            new = self.inputs.take(unseen)
            mean[self.inputs.latents(unseen)] = self.predict(new, with_variance=False)[0]
        return mean

    @cached_property
    def _average(self) -> float:
        return float(self.fitted_mean.mean())

    @cached_property
    def _average_variance(self) -> float:
        return float(self.fitted.with_own_average().mean())

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats]:
        return self.process.expansion(self.anchor, self.observed[0], self.weights)

    def _learned(self, features: Floats) -> Floats:
        """Give the `(q, n_outputs)` posterior mean at new points, less the prior mean."""
        basis, coefficients = self._expansion
        if not len(basis):
            return np.zeros((len(features), self.inputs.n_outputs))
        return self.process.kernel.gram(features, basis).matrix @ coefficients

    def _messages_for(self, sites: Sites) -> Messages | None:
        """Carry EP's Gaussians over to merged pairs that include the present ones."""
        if self.method != "ep" or sites.design.second is None:
            return None
        now, before = [
            np.ravel_multi_index(each.design.columns, (sites.design.size,) * 2)
            for each in (sites, self.sites)
        ]
        precision, shift = np.zeros((2, len(sites)))
        kept = np.searchsorted(now, before)
        precision[kept], shift[kept] = self.precision, self.shift
        return Messages(precision, shift)


def observed_part(sites: Sites, inputs: Inputs) -> tuple[Ints, Sites]:
    """Give the points that some site sees, and the sites over just their latent values."""
    seen = np.zeros(sites.design.size, dtype=bool)
    for end in sites.design.columns:
        seen[end] = True
    rows = np.flatnonzero(seen.reshape(len(inputs), -1).any(axis=1))
    if len(rows) == len(inputs):
        return rows, sites
    latents, position = inputs.latents(rows), np.zeros(sites.design.size, dtype=np.intp)
    position[latents] = np.arange(len(latents))
    return rows, replace(sites, design=sites.design.renumbered(position, len(latents)))
