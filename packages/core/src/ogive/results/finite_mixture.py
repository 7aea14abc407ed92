"""A finite mixture in each row, with its quantiles and its CRPS."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import QUANTILE_SLACK, Distribution, Family, bisect, newton

MOST_CORRECTIONS = 5
LAST_STEP = 1e-7
"""From this relative error in the probability, one more Newton step leaves only rounding."""
FAR_UP = 0.999
FEW_COMPONENTS = 60
SMALL_CORRECTION = 0.01
"""As a share of the CRPS. From few components, its error is then below the sampler's own."""
PANEL_LEVELS = special.ndtr(np.linspace(-3.6, 3.6, 9))
FURTHEST = 30
"""How far the panels reach, in widths of the central 93%."""
GAUSS_NODES, GAUSS_WEIGHTS = special.roots_sh_legendre(4)


def log_mean(logs: Array, axis: int = 0) -> Array:
    """log(mean(exp(logs)))."""
    peak = np.nan_to_num(logs.max(axis=axis, keepdims=True), posinf=0, neginf=0)
    return np.log(np.exp(logs - peak).mean(axis=axis)) + peak.squeeze(axis)


@dataclass(frozen=True)
class Mixture:
    at: Any
    """The components: a distribution of shape (component, row)."""
    weights: Array
    centre: Distribution
    """The plug-in distribution of each row."""

    def among(self, rows: Array) -> "Mixture":
        if len(rows) == self.at.shape[1]:
            return self
        return Mixture(self.at[:, rows], self.weights, self.centre[rows])

    def average(self, values: Array) -> Array:
        return np.einsum("k,k...->...", self.weights, values)

    def log_average(self, logs: Array) -> Array:
        return log_mean(logs + np.log(self.weights * len(self.weights))[:, None])

    def variance(self, values: Array) -> Array:
        return self.average((values - self.average(values)) ** 2)

    def probability(self, values: Array) -> Array:
        """An average that stays at most one, and is one if all are, in spite of rounding."""
        return np.where(values.min(axis=0) == 1, 1.0, np.minimum(self.average(values), 1))

    def log_probability(self, logs: Array) -> Array:
        """Its logarithm, which near zero keeps the digits of the complement."""
        complement = self.average(np.expm1(logs))
        return np.where(complement > -0.5, np.log1p(complement), self.log_average(logs))

    def cdf(self, y: Array) -> Array:
        return self.probability(self.at.cdf(y))

    def sf(self, y: Array) -> Array:
        return self.probability(self.at.sf(y))

    def pdf(self, y: Array) -> Array:
        return self.average(self.at.pdf(y))

    def resample(self, count: int) -> Array:
        """The numbers of some components, in proportion to their weights."""
        # Evenly spaced ones could fall in step with a chain that swings from side to side.
        order = np.random.default_rng(0).permutation(len(self.weights))
        levels = (np.arange(count) + 0.5) / count
        return order[np.searchsorted(np.cumsum(self.weights[order]), levels)]


def ppf(mixture: Mixture, q: Array, guess: Array) -> Array:
    """The components usually differ so little that the `guess` at their centre needs only a
    small correction. That saves the quantiles of all components, which cost far more than cdfs."""
    if mixture.at.family.support.discrete:
        before, level = (mixture.cdf(y) for y in (guess - 1, guess))
        needed = q * (1 - QUANTILE_SLACK)
        y = np.where((before < needed) & (needed <= level), guess, np.nan)
    else:
        y = corrected(mixture, q, guess)
    if (rows := np.flatnonzero(np.isnan(y))).size:
        y[rows] = bracketed(mixture.among(rows), q[rows])
    return y


def corrected(mixture: Mixture, q: Array, guess: Array) -> Array:
    """By a few of Newton's steps; NaN where those do not settle."""
    found = np.full(len(q), np.nan)
    rows = np.flatnonzero(mixture.at.family.support.interior(guess))
    y, before = guess[rows], np.zeros(len(rows))
    for _ in range(MOST_CORRECTIONS):
        if not rows.size:
            break
        excess, step = newton_step(mixture.among(rows), q[rows], y)
        # Where the density all but vanishes, even a tiny excess gives a long step.
        close = (np.abs(excess) < LAST_STEP) & (np.abs(step) <= before)
        found[rows[close]] = (y + step)[close]
        going = ~close & (np.abs(excess) < 1)
        rows, y, before = rows[going], (y + step)[going], np.abs(step[going])
    return found


def bracketed(mixture: Mixture, q: Array) -> Array:
    """The mixture's quantile lies between the least and the greatest of the components'."""
    each = mixture.at.ppf(q)
    lower, upper, support = each.min(axis=0), each.max(axis=0), mixture.at.family.support
    lower, upper = np.where(q == 1, upper, lower), np.where(q == 0, lower, upper)
    if support.discrete:
        needed = q * (1 - QUANTILE_SLACK)
        return bisect(
            lambda k, rows: mixture.among(rows).cdf(k) < needed[rows],
            (lower - 1, upper),
            (lower - 1 + upper) // 2,
            whole=True,
        )
    if support.mass_at_lower:
        upper = np.where(mixture.cdf(lower) >= q, lower, upper)
    if support.mass_at_upper:
        lower = np.where(mixture.cdf(support.before(upper)) < q, upper, lower)
    return newton(
        lambda y, rows: newton_step(mixture.among(rows), q[rows], y),
        (lower, upper),
        np.clip(mixture.average(each), lower, upper),
        LAST_STEP,
    )


def newton_step(mixture: Mixture, q: Array, y: Array) -> tuple[Array, Array]:
    """How far `y` lies beyond the quantile, in the logarithm of a tail, and the step back."""
    tail, far_up = mixture.cdf(y), q > FAR_UP
    if far_up.any():
        tail[far_up] = mixture.among(np.flatnonzero(far_up)).sf(y[far_up])
    excess = np.where(far_up, np.log((1 - q) / tail), np.log(tail / q))
    return excess, -excess * tail / mixture.pdf(y)


def crps(mixture: Mixture, y: Array) -> Array:
    """Many components with a closed form: their mean score, less the disagreement of a few."""
    count = len(mixture.weights)
    if count < 2 * FEW_COMPONENTS or type(mixture.at.family).crps is Family.crps:
        return integrated_crps(mixture, y)
    scores, picks = mixture.at.crps(y), mixture.resample(FEW_COMPONENTS)
    few = Mixture(mixture.at[picks], equal_weights(FEW_COMPONENTS), mixture.centre)
    disagreement = few.average(scores[picks]) - integrated_crps(few, y)
    disagreement *= (1 - 1 / count) / (1 - 1 / FEW_COMPONENTS)
    score = mixture.average(scores) - disagreement
    # The few may miss a component that lies far from the others, but its score shows it.
    enough = (disagreement <= SMALL_CORRECTION * score) & (scores.max(axis=0) <= 3 * score)
    if (rows := np.flatnonzero(~enough)).size:
        score[rows] = integrated_crps(mixture.among(rows), y[rows])
    return score


def integrated_crps(mixture: Mixture, y: Array) -> Array:
    """By quadrature, less the error that the same rule makes for the centre, whose is known."""
    centre, finite = mixture.centre, np.where(np.isinf(y), np.nan, y)
    guesses = centre.ppf(PANEL_LEVELS[:, None])
    pairs = zip(PANEL_LEVELS, guesses, strict=True)
    edges = np.array([ppf(mixture, np.full(len(y), q), guess) for q, guess in pairs])
    discrete = centre.family.support.discrete
    score = brier_integral(mixture.cdf, edges, finite, discrete)
    usual = brier_integral(centre.cdf, guesses, finite, discrete)
    error = usual - centre.crps(y)
    # A larger one is that of a tail too heavy for either integral.
    score -= np.where(np.abs(error) <= usual, error, 0)
    return np.where(np.isfinite(y), score, np.abs(y))


def brier_integral(cdf: Callable[[Array], Array], edges: Array, y: Array, discrete: bool) -> Array:
    """That of (F(x) - [y <= x])² over x, on panels between the edges and `y`."""
    if not discrete:
        # A remote component with a very heavy tail must not decide the integral.
        width = FURTHEST * (edges[-3] - edges[2])
        edges = np.where(width > 0, np.clip(edges, edges[2] - width, edges[-3] + width), edges)
    total, split = np.zeros(len(y)), np.ceil(y) if discrete else y
    for start, end in itertools.pairwise(np.sort(np.vstack([edges, split]), axis=0)):
        nodes = start + np.outer(GAUSS_NODES, end - start)
        weights = np.outer(GAUSS_WEIGHTS, end - start)
        if discrete:
            nodes, weights = on_counts(nodes, weights, start, end)
        for node, weight in zip(nodes, weights, strict=True):
            if (used := weight > 0).any():
                gaps = cdf(np.where(used, node, np.nan)) - (split <= node)
                total += np.where(used, weight * gaps**2, 0)
    if discrete and (split > y).any():
        total += (split - y) * (1 - 2 * cdf(split - 1))
    return total


def on_counts(nodes: Array, weights: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """A rule for the sum from `start` to before `end`: every count, if they are few, or else the
    two beside each node of a rule for the integral."""
    below, share = np.divmod(nodes - 0.5, 1)
    every = start + np.arange(2 * len(nodes))[:, None]
    few = end - start <= len(every)
    return (
        np.where(few, every, np.vstack([below, below + 1])),
        np.where(few, every < end, np.vstack([weights * (1 - share), weights * share])),
    )


def equal_weights(count: int) -> Array:
    return np.full(count, 1 / count)
