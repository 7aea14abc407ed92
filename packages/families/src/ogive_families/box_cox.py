"""The Box-Cox families of growth charts.

z = ((y / mu) ** nu - 1) / (nu sigma) follows a standard distribution. A positive y keeps z within
1 / (sigma |nu|) of zero on one side, so that distribution is truncated there.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array, compact
from ogive.families import POSITIVE, Derivatives, Family
from ogive_families.power_exponential import LARGEST_POWER, PowerExponential
from ogive_families.standard import Normal, Standard, Student, per_row, tempered_df
from ogive_families.summaries import mean_and_sd, median_and_spread

SHAPE_STEP = 1e-6
# Distances of log y from log mu, in units of sigma, and their weights. Together the two sides of
# the first are one trapezoidal rule; the second, double-exponential, suits a kink or a cliff.
_STEPS = (np.arange(60) + 0.5) / 5
SHORT_RULE = np.sinh(_STEPS), np.cosh(_STEPS) / 5
_STEPS = np.arange(-52, 39) / 16
_DISTANCES = np.exp(np.pi / 2 * np.sinh(_STEPS))
LONG_RULE = _DISTANCES, _DISTANCES * np.pi / 2 * np.cosh(_STEPS) / 16
GENTLE_BEND = 0.5
"""A greater |sigma nu| gives the density of log y a cliff on one side."""
NEGLIGIBLE_MASS, REMOTE_MASS = 1e-16, 1e-11


def edge(sigma: Array, nu: Array) -> Array:
    return 1 / np.maximum(sigma * np.abs(nu), 1e-100)


def transform(y: Array, mu: Array, sigma: Array, nu: Array) -> tuple[Array, Array]:
    """z and log(y / mu). `exprel` carries z smoothly through nu = 0."""
    log_ratio = np.log(y / mu)
    return log_ratio * special.exprel(nu * log_ratio) / sigma, log_ratio


def exprel_slope(x: Array) -> Array:
    series = 0.5 + x * (1 / 3 + x * (1 / 8 + x / 30))
    return np.where(np.abs(x) < 2e-3, series, (np.exp(x) - special.exprel(x)) / x)


class BoxCox(Family):
    """`mu` is about the median, `sigma` about the coefficient of variation, and `nu` the power."""

    support = POSITIVE
    smooth = True
    """Whether the density has no kink at `mu`."""

    @abstractmethod
    def standard(self, *shape: Array) -> Standard: ...

    def logpdf(self, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, (z, log_ratio) = self.standard(*map(compact, shape)), transform(y, mu, sigma, nu)
        cut = standard.cdf(-compact(edge(sigma, nu)))
        return standard.logpdf(z) + nu * log_ratio - np.log(y * sigma * (1 - cut))

    def log_densities(self, values: Array, *theta: Array) -> Array:
        return self.logpdf(values, *theta)

    def derivatives(
        self, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array
    ) -> Derivatives:
        """The score is exact. The weights are the information for a small sigma."""
        shape, (z, log_ratio) = tuple(map(compact, shape)), transform(y, mu, sigma, nu)
        standard, bound = self.standard(*shape), compact(edge(sigma, nu))
        of_z, cut = standard.derivatives(z), standard.cdf(-bound)
        (by_location, by_log_scale), shift, scale = (
            of_z.score[:2],
            of_z.weights[0, 0],
            of_z.weights[1, 1],
        )
        truncation = bound * np.exp(standard.logpdf(bound)) / (1 - cut)
        z_by_nu = log_ratio**2 * exprel_slope(nu * log_ratio) / sigma
        score = [
            by_location / sigma + nu * by_log_scale,
            by_log_scale + truncation,
            log_ratio - by_location * z_by_nu + truncation * bound * sigma * np.sign(nu),
        ]
        weights = {
            (0, 0): shift / sigma**2 + nu**2 * scale,
            (0, 1): nu * scale,
            (0, 2): (1 - scale) / 2,
            (1, 1): scale,
            (2, 2): self.power_information(*shape) * sigma**2,
        }
        for tau in shape:
            moved = self.standard(tau * (1 + SHAPE_STEP)).cdf(-bound)
            score.append(of_z.score[2] + (moved - cut) / (SHAPE_STEP * (1 - cut)))
            with_scale = of_z.weights[1, 2]
            weights |= {(0, 3): nu * with_scale, (1, 3): with_scale, (3, 3): of_z.weights[2, 2]}
        return Derivatives(score, {pair: per_row(w, len(y)) for pair, w in weights.items()})

    def power_information(self, *shape: Array) -> Array | float:
        """Of `nu`, over sigma². The normal's also serves the t, whose own can be infinite."""
        return 1.75

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        median, spread = median_and_spread(np.log(y), weights)
        return np.exp(median), spread, 0.0

    def tail(self, side: int, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, z = self.standard(*shape), transform(y, mu, sigma, nu)[0]
        cut = standard.cdf(-edge(sigma, nu))
        removed = np.where(side * nu < 0, cut, 0)
        tail = (standard.cdf(-side * z) - removed) / (1 - cut)
        # Next to the edge the subtraction cancels.
        return np.exp(self.log_tail(tail, 1e-6 * removed, y, (mu, sigma, nu, *shape), side))

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.tail(-1, y, *theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.tail(1, y, *theta)

    def ppf(self, q: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, side = self.standard(*shape), np.where(q < 0.5, -1, 1)
        cut = standard.cdf(-edge(sigma, nu))
        tail = np.minimum(q, 1 - q) * (1 - cut) + np.where(side * nu < 0, cut, 0)
        scaled = -side * sigma * standard.ppf(tail)
        x = np.maximum(nu * scaled, -1 + 1e-16)
        return mu * np.exp(scaled * np.where(x == 0, 1, np.log1p(x) / x))

    def moment(self, about: Array, power: int, sigma: Array, nu: Array, *shape: Array) -> Array:
        """E (y / mu - about) ** power. It is infinite if the remotest tail still adds to it."""
        about, sigma, nu, *compacted = map(compact, (about, sigma, nu, *shape))
        standard, bend = self.standard(*compacted), np.where(nu == 0, 1e-100, nu * sigma)
        masses, total, remote = np.zeros((3, max(map(len, (about, bend, *compacted)))))
        gentle = self.smooth and np.abs(bend).max() < GENTLE_BEND
        distances, weights = SHORT_RULE if gentle else LONG_RULE
        for side in (-1, 1):
            for t, weight in zip(side * distances, weights, strict=True):
                bent = bend * t
                mass = weight * np.exp(standard.logpdf(np.expm1(bent) / bend) + bent)
                if not (counts := mass > NEGLIGIBLE_MASS).any():
                    break
                share = np.where(counts, mass * (np.exp(sigma * t) - about) ** power, 0)
                masses += np.where(counts, mass, 0)
                total += share
                remote += np.where(mass < REMOTE_MASS, share, 0)
        return np.where(remote > 0.01 * total, np.inf, total / masses)

    def mean(self, mu: Array, *theta: Array) -> Array:
        return mu * self.moment(np.zeros(1), 1, *theta)

    def variance(self, mu: Array, *theta: Array) -> Array:
        mean = self.moment(np.zeros(1), 1, *theta)
        return np.where(np.isinf(mean), np.inf, mu**2 * self.moment(mean, 2, *theta))


class BoxCoxNormal(BoxCox):
    """Cole and Green's LMS distribution."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity"}

    def standard(self) -> Standard:
        return Normal()


class BoxCoxT(BoxCox):
    """The Box-Cox t distribution, with `tau` degrees of freedom."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity", "tau": "log"}
    slow_quantiles = True

    def standard(self, tau: Array) -> Standard:
        return Student(tau)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *super().start(y, weights), 10.0

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        return *theta[:3], tempered_df(centre[3], theta[3])


class BoxCoxPowerExponential(BoxCox):
    """Tails like exp(-|z| ** tau): the Laplace's at `tau` = 1, and the normal's at 2."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity", "tau": "log"}
    typical = {"tau": 2.5}
    slow_quantiles = True
    smooth = False

    def standard(self, tau: Array) -> Standard:
        return PowerExponential(tau)

    def power_information(self, tau: Array) -> Array:
        return (1 + 3 * np.minimum(tau, LARGEST_POWER)) / 4

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        mu, sigma, nu = super().start(y, weights)
        return mu, max(sigma, mean_and_sd(np.log(y), weights)[1]), nu, 2.0
