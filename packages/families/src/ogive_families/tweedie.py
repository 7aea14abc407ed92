"""The Tweedie distribution with a power between 1 and 2: a Poisson number of gamma amounts.

With nu = power - 1, the number has mean `rate` and each amount has shape (1 - nu) / nu. Below, y is
in units of its mean, so that `rate` and `nu` are the only parameters.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families import Derivatives, Support, solve_tail
from ogive_families.information import NORMAL_MASSES, InformationTable
from ogive_families.precision_weights import DividesSigma
from ogive_families.tweedie_series import density_series, tail_series

LIMIT_DAMPING = 1e-8
"""Added to the weight of nu, to halt it near the gamma limit before its score is mere rounding."""


def half_deviance(y: Array, rate: Array, nu: Array) -> tuple[Array, Array]:
    """Over the dispersion; and the likeliest number of amounts."""
    log_growth = (1 - nu) * np.log(y)
    return rate * ((1 - nu) * (y - 1) - np.expm1(log_growth)) / nu, rate * np.exp(log_growth)


def log_density(y: Array, rate: Array, nu: Array) -> Array:
    deviance, peak = half_deviance(y, rate, nu)
    return np.where(y == 0, -rate, density_series(peak, nu)[0] - deviance - np.log(y))


def scores(y: Array, rate: Array, nu: Array) -> tuple[Array, Array]:
    """By the log of the variance, and by nu at a given variance."""
    (deviance, peak), rest = half_deviance(y, rate, nu), 1 - nu
    _, by_peak, by_shape = density_series(peak, nu)
    log_y = np.log(np.where(y > 0, y, 1))
    by_nu = (rate * y - peak - by_shape) / nu**2 - (by_peak + peak / nu) * log_y
    return deviance - by_peak, by_nu + (by_peak - deviance) / rest


def gamma_like(rate: Array, nu: Array) -> tuple[Array, Array]:
    """The shape and scale of the gamma with the mean and variance of the positive values."""
    positive = -np.expm1(-rate)
    scale = 1 / (rate * (1 - nu)) - np.exp(-rate) / positive
    return 1 / (positive * scale), scale


def weighted_scores(deviates: Array, log_variance: Array, nu: Array) -> list[Array]:
    """Scores at the quantiles of a like gamma, times the roots of their importance weights."""
    rate = np.exp(-log_variance) / (1 - nu)
    shape, scale = gamma_like(rate, nu)
    x = special.gammaincinv(shape, special.ndtr(deviates))
    log_proposal = (shape - 1) * np.log(x) - x - special.gammaln(shape) - np.log(scale)
    # The first node, which carries next to nothing, is moved to the mass at zero.
    x[0], log_proposal[0] = 0, np.log(NORMAL_MASSES[0])
    at = [column.ravel() for column in np.broadcast_arrays(x * scale, rate, nu)]
    root = np.exp((log_density(*at).reshape(x.shape) - log_proposal) / 2)
    return [root * score.reshape(x.shape) for score in scores(*at)]


INFORMATION = InformationTable(weighted_scores, ((-8.0, 10.0, 37), (0.05, 0.95, 19)))


class Tweedie(DividesSigma):
    """Mean `mu` and variance sigma² mu ** (1 + nu), with a point mass at zero.

    power: Fixes 1 + nu, which is otherwise estimated.
    """

    parameters = {"mu": "log", "sigma": "log", "nu": "logit"}
    scale_has_fixed_units = False
    support = Support(lower=0, mass_at_lower=True)
    typical = {"sigma": 1.2}
    slow_quantiles = True

    def __init__(
        self, *, power: float | None = None, links: Mapping[str, str] | None = None
    ) -> None:
        self.power = power
        if power is not None:
            if not (isinstance(power, float) and 1 < power < 2):
                raise OgiveError(
                    f"power must lie strictly between 1 and 2, not {power!r}. The families for "
                    "powers 0, 1, 2 and 3 are gaussian, poisson, gamma and inverse_gaussian."
                )
            self.parameters = {"mu": "log", "sigma": "log"}
            self.scale_has_fixed_units = True
        super().__init__(links=links)

    def compound(self, mu: Array, sigma: Array, *free: Array) -> tuple[Array, Array]:
        """`rate` and `nu`."""
        nu = np.array(free[0]) if self.power is None else np.full(len(mu), self.power - 1.0)
        return mu ** (1 - nu) / (sigma**2 * (1 - nu)), nu

    def logpdf(self, y: Array, mu: Array, *theta: Array) -> Array:
        return log_density(y / mu, *self.compound(mu, *theta)) - np.where(y > 0, np.log(mu), 0)

    def derivatives(self, y: Array, mu: Array, *theta: Array) -> Derivatives:
        rate, nu = self.compound(mu, *theta)
        precision, (by_variance, by_nu) = rate * (1 - nu), scores(y / mu, rate, nu)
        variance, both, of_nu = INFORMATION(-np.log(precision), nu).values()
        score = [precision * (y / mu - 1), 2 * by_variance]
        weights = {(0, 0): precision, (1, 1): 4 * variance}
        if self.power is None:
            slope, log_mu = nu * (1 - nu), np.log(mu)
            score.append(slope * (by_nu + log_mu * by_variance))
            weights[1, 2] = 2 * slope * (both + log_mu * variance)
            weights[2, 2] = (
                slope**2 * (of_nu + log_mu * (2 * both + log_mu * variance)) + LIMIT_DAMPING
            )
        return Derivatives(score, weights)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        mean, nu = weights @ y / weights.sum(), 0.5 if self.power is None else self.power - 1
        with np.errstate(divide="ignore"):
            deviance = (
                weights @ half_deviance(y / mean, np.ones(1), np.array(nu))[0] / weights.sum()
            )
        return (mean, np.sqrt(2 * deviance * mean ** (1 - nu) / (1 - nu)), nu)[: len(self.links)]

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        """The error of log(sigma) offsets that of nu log(mu) / 2 only along the logit's tangent.
        Without the rest, the variance would depend on the response's units."""
        if self.power is not None or self.links["nu"].name != "logit":
            return theta
        (mu, sigma, nu), middle = theta, centre[2]
        tangent = middle + middle * (1 - middle) * (special.logit(nu) - special.logit(middle))
        return mu, sigma * centre[0] ** ((tangent - nu) / 2), nu

    def tail(self, side: int, y: Array, mu: Array, *theta: Array) -> Array:
        """Sums the tail that leads away from the mean, whose complement is the other."""
        (rate, nu), ratio, outer = self.compound(mu, *theta), y / mu, np.empty(len(y))
        outward = np.where(ratio > 1, 1, -1)
        for direction in (-1, 1):
            rows = outward == direction
            outer[rows] = tail_series(direction, ratio[rows], rate[rows], nu[rows])
        if side < 0:
            return np.where(ratio > 1, 1 - outer, np.exp(-rate) + outer)
        return np.where(ratio > 1, outer, -np.expm1(-rate) - outer)

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.tail(-1, y, *theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.tail(1, y, *theta)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return np.where(y == 0, -self.compound(*theta)[0], super().logcdf(y, *theta))

    def ppf(self, q: Array, mu: Array, *theta: Array) -> Array:
        rate, nu = self.compound(mu, *theta)
        below, y = q - np.exp(-rate), np.zeros_like(q)
        for side, tail in ((-1, below), (1, 1 - q)):
            rows = (below > 0) & ((below < 1 - q) == (side < 0))
            y[rows] = positive_quantile(side, tail[rows], rate[rows], nu[rows])
        return mu * y

    def rvs(self, rng: np.random.Generator, mu: Array, *theta: Array) -> Array:
        rate, nu = self.compound(mu, *theta)
        shape = (1 - nu) / nu
        return mu * rng.gamma(shape * rng.poisson(rate), 1 / (shape * rate))

    def mean(self, mu: Array, *theta: Array) -> Array:
        return mu

    def variance(self, mu: Array, *theta: Array) -> Array:
        rate, nu = self.compound(mu, *theta)
        return mu**2 / (rate * (1 - nu))


def positive_quantile(side: int, tail: Array, rate: Array, nu: Array) -> Array:
    """The y beyond which the positive values have probability `tail`."""

    def evaluate(t: Array, rows: Array) -> tuple[Array, Array]:
        at = np.maximum(np.exp(-side * t), np.finfo(float).tiny), rate[rows], nu[rows]
        return np.log(tail_series(side, *at)), log_density(*at) - side * t

    shape, scale = gamma_like(rate, nu)
    invert = special.gammainccinv if side > 0 else special.gammaincinv
    start = np.log(np.maximum(scale * invert(shape, tail / -np.expm1(-rate)), 1e-300))
    return np.exp(-side * solve_tail(evaluate, np.log(tail), -side * start))
