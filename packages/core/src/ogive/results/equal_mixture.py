"""Quantiles and the CRPS of an equal mixture of distributions of shape (component, row)."""

import itertools

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import QUANTILE_SLACK, Distribution

MOST_STEPS = 200
MOST_CORRECTIONS = 5
LAST_STEP = 1e-7
"""From this relative error in the probability, one more Newton step leaves only rounding."""
FAR_UP = 0.999
FEW_COMPONENTS = 60
SMALL_CORRECTION = 0.01
"""As a share of the CRPS. From few components, its error is then below the sampler's own."""
PANEL_LEVELS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
OUTER_TAIL = 1e-5
GAUSS_NODES, GAUSS_WEIGHTS = special.roots_sh_legendre(4)
SHARES_OF_PANEL = np.linspace(0, 1, 9)[:, None]


def log_mean(logs: Array, axis: int = 0) -> Array:
    """log(mean(exp(logs)))."""
    peak = np.nan_to_num(logs.max(axis=axis, keepdims=True), posinf=0, neginf=0)
    return np.log(np.exp(logs - peak).mean(axis=axis)) + peak.squeeze(axis)


def ppf(components: Distribution, q: Array, guess: Array) -> Array:
    """A posterior's draws usually differ so little that the `guess` at their centre needs only a
    small correction. That saves the quantiles of all components, which cost far more than cdfs."""
    if components.family.support.discrete:
        before, level = (components.cdf(y).mean(axis=0) for y in (guess - 1, guess))
        needed = q * (1 - QUANTILE_SLACK)
        y = np.where((before < needed) & (needed <= level), guess, np.nan)
    else:
        y = corrected(components, q, guess)
    if (rows := np.flatnonzero(np.isnan(y))).size:
        y[rows] = bracketed(among(components, rows), q[rows])
    return y


def corrected(components: Distribution, q: Array, guess: Array) -> Array:
    """By a few of Newton's steps; NaN where those do not settle."""
    found = np.full(len(q), np.nan)
    rows = np.flatnonzero(components.family.support.interior(guess))
    y, before = guess[rows], np.zeros(len(rows))
    for _ in range(MOST_CORRECTIONS):
        if not rows.size:
            break
        excess, step = newton_step(among(components, rows), q[rows], y)
        # Where the density all but vanishes, even a tiny excess gives a long step.
        close = (np.abs(excess) < LAST_STEP) & (np.abs(step) <= before)
        found[rows[close]] = (y + step)[close]
        going = ~close & (np.abs(excess) < 1)
        rows, y, before = rows[going], (y + step)[going], np.abs(step[going])
    return found


def bracketed(components: Distribution, q: Array) -> Array:
    """The mixture's quantile lies between the least and the greatest of the components'."""
    each = components.ppf(q)
    lower, upper, support = each.min(axis=0), each.max(axis=0), components.family.support
    lower, upper = np.where(q == 1, upper, lower), np.where(q == 0, lower, upper)
    if support.discrete:
        return bisect(components, q, lower - 1, upper)
    if support.mass_at_lower:
        upper = np.where(components.cdf(lower).mean(axis=0) >= q, lower, upper)
    if support.mass_at_upper:
        lower = np.where(components.cdf(support.before(upper)).mean(axis=0) < q, upper, lower)
    return newton(components, q, np.clip(each.mean(axis=0), lower, upper), lower, upper)


def among(components: Distribution, rows: Array) -> Distribution:
    return components if len(rows) == components.shape[1] else components[:, rows]


def bisect(components: Distribution, q: Array, below: Array, above: Array) -> Array:
    while True:
        middle = (below + above) // 2
        rows = np.flatnonzero((below < middle) & (middle < above))
        if not rows.size:
            return above
        level = among(components, rows).cdf(middle[rows]).mean(axis=0)
        short = level < q[rows] * (1 - QUANTILE_SLACK)
        below[rows[short]], above[rows[~short]] = middle[rows[short]], middle[rows[~short]]


def newton_step(components: Distribution, q: Array, y: Array) -> tuple[Array, Array]:
    """How far `y` lies beyond the quantile, in the logarithm of a tail, and the step back."""
    tail, far_up = components.cdf(y).mean(axis=0), q > FAR_UP
    if far_up.any():
        tail[far_up] = components[:, far_up].sf(y[far_up]).mean(axis=0)
    excess = np.where(far_up, np.log((1 - q) / tail), np.log(tail / q))
    return excess, -excess * tail / components.pdf(y).mean(axis=0)


def newton(components: Distribution, q: Array, y: Array, lower: Array, upper: Array) -> Array:
    """A step that would leave the bracket halves it instead."""
    rows = np.flatnonzero(lower < upper)
    for _ in range(MOST_STEPS):
        if not rows.size:
            break
        here = y[rows]
        excess, step = newton_step(among(components, rows), q[rows], here)
        low = lower[rows] = np.where(excess < 0, here, lower[rows])
        high = upper[rows] = np.where(excess < 0, upper[rows], here)
        trial = here + step
        # Positive quantiles can lie many orders of magnitude apart.
        middle = np.where(low > 0, np.sqrt(low) * np.sqrt(high), (low + high) / 2)
        close, inside = np.abs(excess) < LAST_STEP, (low < trial) & (trial < high)
        y[rows] = np.select([inside, close], [trial, here], middle)
        rows = rows[~close & (low < middle) & (middle < high)]
    return y


def crps(components: Distribution, y: Array) -> Array:
    """The components' mean score, less their `disagreement`."""
    scores, count = components.crps(y), components.shape[0]
    score, correction = scores.mean(axis=0), np.full(len(y), np.nan)
    if count >= 2 * FEW_COMPONENTS:
        # Evenly spaced ones could fall in step with a chain that swings from side to side.
        few = components[np.random.default_rng(0).permutation(count)[:FEW_COMPONENTS]]
        correction = disagreement(few) * (1 - 1 / count) / (1 - 1 / len(few))
    # The few may miss a component that lies far from the others, but its score shows it.
    enough = (correction <= SMALL_CORRECTION * score) & (scores.max(axis=0) <= 3 * score)
    if (rows := np.flatnonzero(~enough)).size:
        correction[rows] = disagreement(among(components, rows))
    return score - correction


def disagreement(components: Distribution) -> Array:
    """The integral of the variance of their cdfs."""
    total = np.zeros(components.shape[1])
    for start, end in itertools.pairwise(panel_edges(components)):
        if components.family.support.discrete:
            cuts = np.round(start + SHARES_OF_PANEL * (end - start))
            nodes, weights = (cuts[:-1] + cuts[1:] - 1) / 2, np.diff(cuts, axis=0)
        else:
            nodes = start + np.outer(GAUSS_NODES, end - start)
            weights = np.outer(GAUSS_WEIGHTS, end - start)
        for node, weight in zip(nodes, weights, strict=True):
            rows = np.flatnonzero(weight > 0)
            total[rows] += weight[rows] * among(components, rows).cdf(node[rows]).var(axis=0)
    return total


def panel_edges(components: Distribution) -> Array:
    """Rough quantiles of the mixture, from one value of each component."""
    count = components.shape[0]
    levels = (np.random.default_rng(0).permutation(count) + 0.5) / count
    inner = np.quantile(components.ppf(levels[:, None]), PANEL_LEVELS, axis=0, method="nearest")
    first, last = components.ppf(OUTER_TAIL).min(axis=0), components.ppf(1 - OUTER_TAIL).max(axis=0)
    return np.vstack([first, inner, last])
