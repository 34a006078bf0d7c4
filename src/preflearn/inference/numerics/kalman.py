"""The Kalman filter and its smoother, for scores that are sums of two Ornstein-Uhlenbeck processes.

Each item that is in play holds a slot: two entries of the state. Step j sees the sum of the
`entries[j]`, whose signs run + + - - and so on: that of the e-th is `1 - (e & 2)`. Before that,
each is multiplied by its `decay[j, e]`, and takes the noise that keeps its prior variance. So a
decay of 0 hands the slot to a new item. The backward passes are those of Durbin and Koopman's
disturbance smoother, which inverts nothing.

Results go into arrays that the caller makes, as does the zeroed `state` to work in, since making
arrays here would double the time that a first run spends compiling.
"""

from preflearn.support.arrays import Floats, Ints
from preflearn.support.compiled import compiled

PARTS = 2


@compiled
def covariance_times(decay: Floats, variance: Floats, vector: Floats, product: Floats) -> None:
    """Multiply by the prior covariance of points in order, each with its `decay` since the last."""
    slow = fast = 0.0
    for p in range(len(vector)):
        slow, fast = decay[p, 0] * slow + vector[p], decay[p, 1] * fast + vector[p]
        product[p] = variance[0] * slow + variance[1] * fast
    slow = fast = 0.0
    for p in range(len(vector) - 1, -1, -1):
        product[p] += variance[0] * slow + variance[1] * fast
        slow, fast = decay[p, 0] * (slow + vector[p]), decay[p, 1] * (fast + vector[p])


@compiled
def accumulated(decay: Floats, shocks: Floats, scores: Floats) -> None:
    """Give the scores of such points, from what each adds to each part."""
    slow = fast = 0.0
    for p in range(len(shocks)):
        slow, fast = decay[p, 0] * slow + shocks[p, 0], decay[p, 1] * fast + shocks[p, 1]
        scores[p] = slow + fast


@compiled
def filter_variances(
    entries: Ints,
    decay: Floats,
    variance: Floats,
    precision: Floats,
    state: Floats,
    gains: Floats,
    predicted: Floats,
) -> None:
    """Give the covariance of each step's z with the state, and its variance, before the step."""
    used, width = 0, entries.shape[1]
    for j in range(len(entries)):
        for e in range(width):
            k, kept = entries[j, e], decay[j, e]
            used = k + 1 if k >= used else used
            if kept != 1:
                for i in range(used):
                    state[k, i] = state[i, k] = kept * state[k, i]
                state[k, k] = kept * state[k, k] + variance[e & 1] * (1 - kept * kept)
        for e in range(0, width, PARTS):
            k = entries[j, e]
            for i in range(used):
                gains[j, i] += (1 - (e & 2)) * (state[k, i] + state[k + 1, i])
        total = 0.0
        for e in range(width):
            total += (1 - (e & 2)) * gains[j, entries[j, e]]
        predicted[j] = 0.0 if total < 0 else total
        if precision[j] != 0:
            share = precision[j] / (1 + precision[j] * predicted[j])
            for row in range(0, used, PARTS):
                slow, fast = share * gains[j, row], share * gains[j, row + 1]
                for i in range(used):
                    gain = gains[j, i]
                    state[row, i] -= slow * gain
                    state[row + 1, i] -= fast * gain


@compiled
def filter_means(
    entries: Ints,
    decay: Floats,
    gains: Floats,
    share: Floats,
    pull: Floats,
    state: Floats,
    means: Floats,
) -> None:
    """Give the mean of each step's z before the step, which then adds `pull - share * mean`."""
    for j in range(len(entries)):
        mean = 0.0
        for e in range(entries.shape[1]):
            k = entries[j, e]
            state[k] = entry = state[k] * decay[j, e]
            mean += (1 - (e & 2)) * entry
        means[j], step = mean, pull[j] - share[j] * mean
        for i in range(len(state)):
            state[i] += step * gains[j, i]


@compiled
def smooth_slopes(
    entries: Ints, decay: Floats, gains: Floats, share: Floats, steps: Floats, later: Floats
) -> None:
    """Turn the filter's steps, in place, into the sites' slopes at the smoothed mean."""
    for j in range(len(entries) - 1, -1, -1):
        explained = 0.0
        for i in range(len(later)):
            explained += gains[j, i] * later[i]
        steps[j] = slope = steps[j] - share[j] * explained
        for e in range(entries.shape[1] - 1, -1, -1):
            k = entries[j, e]
            later[k] = (later[k] + (1 - (e & 2)) * slope) * decay[j, e]


@compiled
def smooth_variances(
    entries: Ints,
    decay: Floats,
    gains: Floats,
    share: Floats,
    variances: Floats,
    later: Floats,
    pushed: Floats,
) -> None:
    """Turn the variance of each step's z before the step, in place, into that given all steps."""
    size, width = len(pushed), entries.shape[1]
    for j in range(len(entries) - 1, -1, -1):
        for i in range(size):
            pushed[i] = 0.0
        for row in range(size):
            gain = gains[j, row]
            for i in range(size):
                pushed[i] += gain * later[row, i]
        explained, kept = 0.0, 1 - share[j] * variances[j]
        for i in range(size):
            explained += gains[j, i] * pushed[i]
        variances[j] = kept * (variances[j] - kept * explained)
        # N loses share * (h u' + u h'), where h is the step's row and u is `pushed`, and decays.
        for e in range(width):
            pushed[entries[j, e]] -= (1 - (e & 2)) * (1 + share[j] * explained) / 2
        for e in range(width - 1, -1, -1):
            k, factor, kept = entries[j, e], (1 - (e & 2)) * share[j], decay[j, e]
            for i in range(size):
                later[k, i] = later[i, k] = kept * (later[k, i] - factor * pushed[i])
            pushed[k] *= kept
            later[k, k] = kept * (later[k, k] - factor * pushed[k])
