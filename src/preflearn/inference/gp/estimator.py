"""The fitted attributes of the estimators that learn from choices with Gaussian processes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from preflearn.data.encoding import FeatureEncoder
from preflearn.inference.gp.latent import LatentGP
from preflearn.inference.gp.sampled import SampledGP
from preflearn.inference.likelihoods.threshold import Robust
from preflearn.inference.methods.diagnostics import Diagnostics
from preflearn.support.arrays import Floats


class GPMixin(ABC):
    """Where an estimator has several processes, `kernel_` and `error_rate_` are lists."""

    @abstractmethod
    def _processes(self) -> tuple[list[LatentGP], FeatureEncoder | None]:
        """Give the fitted processes, and the encoder of their features."""

    @property
    def kernel_(self) -> Any:
        return _one_or_all([gp.kernel for gp in self._fitted_gps()])

    @property
    def relevance_(self) -> Floats:
        check_is_fitted(self)
        gps, encoder = self._processes()
        if encoder is None:
            return np.empty(0)
        return np.asarray(np.mean([gp.relevance(encoder) for gp in gps], axis=0))

    @property
    def error_rate_(self) -> Any:
        likelihoods = [gp.likelihood for gp in self._fitted_gps()]
        if rates := [each.error_rate for each in likelihoods if isinstance(each, Robust)]:
            return _one_or_all(rates)
        raise AttributeError("Only likelihood='robust' has an error_rate_.")

    @property
    def diagnostics_(self) -> Diagnostics:
        if found := [gp.diagnostics for gp in self._fitted_gps() if isinstance(gp, SampledGP)]:
            return min(found, key=lambda each: (each.converged, each.ess))
        raise AttributeError("Only a fit with inference='mcmc' has diagnostics_.")

    def _fitted_gps(self) -> list[LatentGP]:
        check_is_fitted(self)
        return self._processes()[0]


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
