"""The score test for a bias towards the item shown first, at a fit that has no order effect."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from preflearn.inference.likelihoods.base import Derivatives
from preflearn.inference.observations.sites import Sites
from preflearn.inference.observations.votes import Votes
from preflearn.support.arrays import Floats

#: An order bias is marked if it is this large (52.5% between equals) and this many errors from 0.
_MARKED_BIAS, _MARKED_Z = 0.1, 3.0


def order_bias_note(
    votes: Votes,
    fitted: Sites,
    mean: Floats,
    covariance_times: Callable[[Floats], Floats],
    local: Derivatives | None = None,
) -> list[str]:
    """Note a marked bias. `votes` keep the order, and `local` are `fitted`'s known derivatives."""
    rows = votes.rows
    if votes.model.order_effect or not rows.ordered.any() or not fitted.likelihood.smooth:
        return []
    model, size = replace(votes.model, link=fitted.likelihood), len(votes.counts)
    sites = fitted
    if sites.weight is not rows.weight:  # The fit merged the two orders.
        sites, local = model.sites(rows, size).given(fitted.effects), None
    local = local or sites.derivatives(mean)
    border = sites.design.transposed_times(rows.ordered * local.precision)
    explained = covariance_times(border)
    # Only the part of the order that the scores cannot mimic counts. The length of `explained` is
    # fitted, since the covariance of EP or of tempered votes comes from another curvature.
    mimic = sites.design.times(explained)
    length = border @ explained / (local.precision @ mimic**2 or 1)
    rest = rows.ordered - length * mimic
    pull = rest @ local.slope
    variance = information = rest**2 @ local.precision
    if votes.dependent is not None:
        clustered, cluster, copies = votes.dependent.clusters()
        sites = model.sites(clustered, size).given(fitted.effects)
        slopes = sites.derivatives(mean).slope
        rest = clustered.ordered - length * sites.design.times(explained)
        sums = np.bincount(cluster, rest * slopes)
        variance = max(information, sums**2 @ (1 / copies))
    z = abs(pull) / max(float(variance), 1) ** 0.5
    if abs(pull) < _MARKED_BIAS * information or z < _MARKED_Z:
        return []
    shown = rows.ordered * rows.weight
    share = shown @ rows.outcome / shown.sum()
    expected = share - rows.ordered @ local.slope / shown.sum()
    return [
        f"There is a marked order bias: the item shown first took {share:.0%} of the votes, where "
        f"the scores explain about {np.clip(expected, 0, 1):.0%} ({z:.1f} standard errors apart, "
        "by the score test). Allow for it with order_effect=True (--order-effect)."
    ]
