"""Hyperparameters for more data than the evidence can be maximised on.

A sample settles the length scales and the inducing inputs. But its items have few comparisons each,
so it says little about the size of their own effects, which is then set on all the data.
"""

from dataclasses import replace

import numpy as np

from preflearn.inference.covariance.built_in import BuiltInCovariance
from preflearn.inference.covariance.inputs import Inputs
from preflearn.inference.gp.latent import observed_part
from preflearn.inference.gp.process import Process
from preflearn.inference.methods.approximation import Start
from preflearn.inference.methods.laplace import laplace
from preflearn.inference.observations.sites import Sites
from preflearn.inference.priors.low_rank import LowRankPrior
from preflearn.support.progress import Progress

_SAMPLE_LATENTS, _SAMPLE_SITES = 6000, 60_000
_MOST_ROUNDS = 3
#: The rounds end once the variance changes by less than this factor, in logarithms.
_SETTLED = 0.3


def search_sample(sites: Sites, inputs: Inputs, rng: np.random.Generator) -> Sites:
    """Take the points of random sites until there are enough, then all the sites among them."""
    if sites.design.size > _SAMPLE_LATENTS:
        ends = np.column_stack(sites.design.columns) // inputs.n_outputs
        met = ends[rng.permutation(len(ends))].ravel()
        firsts = np.sort(np.unique(met, return_index=True)[1])
        chosen = np.zeros(len(inputs), dtype=bool)
        chosen[met[firsts[: max(_SAMPLE_LATENTS // inputs.n_outputs, 2)]]] = True
        sites = sites.take(np.flatnonzero(chosen[ends].all(axis=1)))
    if len(sites) > _SAMPLE_SITES:
        sites = sites.take(np.sort(rng.choice(len(sites), _SAMPLE_SITES, replace=False)))
    return sites


def recalibrated(process: Process, sites: Sites, progress: Progress) -> tuple[Process, Start]:
    """Rescale a sparse kernel by Fisher scoring on the evidence of the own effects.

    So many items pin down the shared function, whatever its prior's amplitude. A user's own kernel
    keeps its form, and is left alone.
    """
    kernel = process.kernel
    paired = sites.design.second is not None
    if not (isinstance(kernel, BuiltInCovariance) and paired and sites.likelihood.smooth):
        return process, Start(effects=sites.effects)
    rows, sites = observed_part(sites, process.inputs)
    prior: LowRankPrior = process.at(process.points(rows)).prior()
    factor, latent = 1.0, None
    for done in range(_MOST_ROUNDS):
        progress("Calibrating on all the data", done, None)
        scaled = replace(prior, own=factor * prior.own)
        mode = laplace(scaled, sites, start=latent, tolerance=1e-3 * len(rows))
        latent, effects = mode.mean, mode.system.effects
        skew = sites.derivatives(latent).precision_slope * effects.site_variances()
        adjoint = mode.system.solve(sites.design.transposed_times(-0.5 * skew), 1e-3).weights
        own = np.repeat(scaled.own, len(latent) // len(scaled.own))
        explained = own * effects.reduction_diagonal()
        score = (own * mode.weights) @ (mode.weights + 2 * adjoint) - explained.sum()
        # The number added to the information stands for what the sample had shown.
        change = float(np.clip(1 + score / (explained @ explained + 20), 0.3, 3))
        factor *= change
        if abs(np.log(change)) < _SETTLED:
            break
    return replace(process, kernel=kernel.times(factor)), Start(latent, effects=sites.effects)
