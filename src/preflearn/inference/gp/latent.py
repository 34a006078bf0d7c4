"""A fitted Gaussian process: the prior, the observations, and their Gaussian approximations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from preflearn.data.encoding import FeatureEncoder
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.process import Process
from preflearn.inference.likelihoods.base import Likelihood
from preflearn.inference.methods.approximation import Approximation, Start, approximate
from preflearn.inference.methods.ep import Messages
from preflearn.inference.observations.design import Design, SiteCurvature
from preflearn.inference.observations.sites import Sites
from preflearn.inference.posteriors.base import GaussianPosterior, Posterior
from preflearn.inference.posteriors.widened import Coupled
from preflearn.support.arrays import Floats, Ints, blocks
from preflearn.support.progress import Progress, silent

#: New points are predicted this many at a time.
_BLOCK = 1024
_RELEVANCE_ROWS = 512


@dataclass(frozen=True, eq=False)
class SeenPoints:
    """The points that some site sees, the sites over just those, and the prior there."""

    rows: Ints
    sites: Sites
    anchor: GaussianPosterior

    @classmethod
    def of(cls, process: Process, sites: Sites) -> Self:
        rows, local = observed_part(sites, process.inputs)
        return cls(rows, local, process.at(process.points(rows)))


@dataclass(frozen=True, eq=False)
class LatentGP:
    """The posterior over functions. Factorisations are not stored, but made again when needed.

    Attributes
    ----------
    process : Process
    sites : Sites
        Over the latent values of all the fitted points, at the fitted effects.
    method : "laplace" or "ep"
    precision, shift : (m,) floats
        The Gaussian sites.
    weights : floats
        For the latent values of the `observed` points. The others need not enter any system.
    log_evidence : float
    converged : bool
    notes : tuple of str
        The approximations that were chosen, in words.
    moves : (n, r) floats or None
        The weights of the factors that any effects and dependent votes add.
    adapts : bool
        Whether later fits suit the prior to the design anew.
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
    moves: Floats | None = None
    adapts: bool = False
    solved: tuple[SeenPoints, Any] | None = None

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
        seen = SeenPoints.of(process, sites)
        prior = seen.anchor.prior()
        found = approximate(method, prior, seen.sites, start, rough=rough, progress=progress)
        return cls.of(process, sites.design, seen, found)

    @classmethod
    def of(
        cls, process: Process, design: Design, seen: SeenPoints, found: Approximation[Sites]
    ) -> "LatentGP":
        """Keep an approximation at the observed points. `design` is its sites' among all points."""
        sent = found.messages
        return cls(
            process,
            replace(found.sites, design=design),
            "ep" if found.propagation else "laplace",
            sent.precision,
            sent.shift,
            found.weights,
            found.log_evidence,
            found.converged,
            moves=found.joint.spread.weights,
            solved=(replace(seen, sites=found.sites), found.system),
        )

    def continued(self, inputs: Inputs, sites: Sites) -> tuple[Process, Start]:
        """Return the prior and a start for more sites. The points so far come first in `inputs`."""
        process, every = self.process, np.arange(len(inputs))
        if len(inputs) > len(process.inputs):
            process = replace(process, inputs=inputs)
        points = replace(inputs, known=np.where(every < len(self.inputs), every, -1))
        rows, latent = observed_part(sites, inputs)[0], np.zeros(len(inputs))
        latent[rows] = self.predict(points.take(rows), with_variance=False)[0]
        sent = Messages(self.precision, self.shift)
        carried = sent.carried_to(self.sites.design, sites, latent) if self.method == "ep" else None
        return process, Start(latent[rows], carried)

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

    @property
    def observed(self) -> SeenPoints:
        return self._solved[0]

    @property
    def system(self) -> Any:
        """The conditioned prior of the observed points."""
        return self._solved[1]

    @cached_property
    def _solved(self) -> tuple[SeenPoints, Any]:
        if self.solved is not None:
            return self.solved
        seen = SeenPoints.of(self.process, self.sites)
        return seen, seen.anchor.prior().condition(SiteCurvature(seen.sites.design, self.precision))

    def given_effects(self, inputs: Inputs | None = None) -> Posterior:
        """Give the posterior without `moves`: at distinct points, or else at the observed ones."""
        seen, system = self._solved
        prior = seen.anchor if inputs is None else self.process.at(inputs)
        return prior.conditioned(seen.anchor, system, self.weights)

    def at(self, inputs: Inputs | None = None) -> Posterior:
        """Give the joint posterior at distinct points, or else at the observed ones."""
        plain, anchor = self.given_effects(inputs), self.observed.anchor
        if self.moves is None or not self.moves.size:
            return plain
        prior = anchor if inputs is None else self.process.at(inputs)
        return Coupled(plain, prior.moved_by(anchor, self.moves))

    @cached_property
    def fitted(self) -> Posterior:
        """The posterior at all the fitted points."""
        if len(self.observed.rows) == len(self.inputs):
            return self.at()
        return self.at(self.process.points(np.arange(len(self.inputs))))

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
        for at in blocks(len(new), _BLOCK):
            block, latents = inputs.take(new[at]), inputs.latents(new[at])
            mean[latents] = block.prior_mean + self._learned(block.features).ravel()
            if with_variance:
                posterior = self.at(block)
                variance[latents] = posterior.marginal_variance()
                if centred:
                    with_average = posterior.covariance_with_average(self.fitted)
                    variance[latents] += self._average_variance - 2 * with_average
        if centred:
            mean -= self._average
        return mean, np.maximum(variance, 0) if with_variance else None

    def relevance(self, encoder: FeatureEncoder) -> Floats:
        """Give each input column's share of the learned function's dependence on them all.

        That is the mean squared change in the function when a column is shuffled among the points:
        Sobol's total effect, which unlike a length scale means the same under every kernel.
        """
        rng, features = np.random.default_rng(0), self.inputs.features
        rows = rng.permuted(np.resize(rng.permutation(len(features)), _RELEVANCE_ROWS))
        sample, others = features[rows], features[np.roll(rows, 1)]
        learned, effects = self._learned(sample), np.zeros(len(encoder.columns))
        for column in np.unique(encoder.source):
            shuffled = np.where(encoder.source == column, others, sample)
            effects[column] = np.mean(np.square(self._learned(shuffled) - learned))
        return effects / (effects.sum() or 1.0)

    @cached_property
    def fitted_mean(self) -> Floats:
        """`fitted.mean`, without the cost of the covariance."""
        if self.process.graph is not None:
            return self.fitted.mean
        rows, mean = self.observed.rows, self.inputs.prior_mean.copy()
        mean[self.inputs.latents(rows)] += self.observed.anchor.prior().times(self.weights).latent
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
        return self.process.expansion(self.observed.anchor, self.observed.rows, self.weights)

    def _learned(self, features: Floats) -> Floats:
        """Give the `(q, n_outputs)` posterior mean at new points, less the prior mean."""
        basis, coefficients = self._expansion
        if not len(basis):
            return np.zeros((len(features), self.inputs.n_outputs))
        return self.process.kernel.gram(features, basis).matrix @ coefficients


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
