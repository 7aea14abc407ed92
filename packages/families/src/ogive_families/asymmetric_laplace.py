"""Quantile regression by the asymmetric Laplace distribution, with its kink rounded off.

The rounded check loss is that of Fasiolo et al. (2021). Its density is that of a multiple of the
logit of a beta variable, which gives the tails and moments in closed form.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.engines import Engine, Estimate
from ogive.errors import OgiveError
from ogive.families import Derivatives
from ogive.models import Frame
from ogive_families import sparsity
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Standard, log_complement
from ogive_families.stirling import trigamma

EXPONENTIAL_FROM = 40.0
"""Beyond this logit the tails are exponential, to rounding."""


def log_tail(t: Array, a: float, b: float) -> Array:
    """log P(T <= t) for t <= 0, where T is the logit of a beta variable."""
    far = a * t - np.log(a) - special.betaln(a, b)
    return np.where(t < -EXPONENTIAL_FROM, far, np.log(special.betainc(a, b, special.expit(t))))


def logit_quantile(q: Array, a: float, b: float) -> Array:
    """The inverse of `log_tail`'s probability."""
    far = (np.log(q * a) + special.betaln(a, b)) / a
    return np.where(far < -EXPONENTIAL_FROM, far, special.logit(special.betaincinv(a, b, q)))


class RoundedLaplace(Standard):
    """z / width + offset is the logit of a beta variable; the offset puts the quantile at zero."""

    def __init__(self, quantile: float, width: float) -> None:
        self.width, self.a, self.b = width, width * (1 - quantile), width * quantile
        self.offset = 0.0
        with np.errstate(all="ignore"):
            self.offset = float(self.ppf(np.array(quantile))) / width
        # The information is the mean of the second derivatives, from moments of the beta.
        shifted = np.array([self.a, self.b]) + 1
        centre = special.digamma(shifted[0]) - special.digamma(shifted[1]) - self.offset
        bend = self.a * self.b / (width + 1)
        self.information = {
            (0, 0): float(bend / width**2),
            (0, 1): float(bend * centre / width),
            (1, 1): float(1 + bend * (centre**2 + trigamma(shifted).sum())),
        }

    def logpdf(self, z: Array) -> Array:
        t = z / self.width + self.offset
        loss = np.maximum(self.b * t, -self.a * t) + self.width * np.log1p(np.exp(-np.abs(t)))
        return -loss - np.log(self.width) - special.betaln(self.a, self.b)

    def log_beyond(self, side: int, z: Array) -> Array:
        t = z / self.width + self.offset
        outer = np.where(t < 0, log_tail(t, self.a, self.b), log_tail(-t, self.b, self.a))
        return np.where((t < 0) == (side < 0), outer, log_complement(outer))

    def logcdf(self, z: Array) -> Array:
        return self.log_beyond(-1, z)

    def logsf(self, z: Array) -> Array:
        return self.log_beyond(1, z)

    def cdf(self, z: Array) -> Array:
        return np.exp(self.logcdf(z))

    def sf(self, z: Array) -> Array:
        return np.exp(self.logsf(z))

    def ppf(self, q: Array) -> Array:
        a, b = self.a, self.b
        below = q < special.betainc(a, b, 0.5)
        t = np.where(below, logit_quantile(q, a, b), -logit_quantile(1 - q, b, a))
        return self.width * (t - self.offset)

    def mean(self) -> float:
        return self.width * (special.digamma(self.a) - special.digamma(self.b) - self.offset)

    def variance(self) -> float:
        return self.width**2 * trigamma(np.array([self.a, self.b])).sum()

    def derivatives(self, z: Array) -> Derivatives:
        by_location = special.expit(z / self.width + self.offset) - self.a / self.width
        return Derivatives([by_location, by_location * z - 1], self.information)


class AsymmetricLaplace(LocationScale):
    """`mu` is the given quantile of the response, and `sigma` about the mean check loss.

    smoothing: The width of the rounding at the median, as a multiple of `sigma`, for logistic data
        with 25 rows to a coefficient. It narrows with more rows, and follows their density.
    calibrate: Data seldom has this distribution's peak, so the plain likelihood misstates what it
        says about the quantile. If true, engines see it multiplied by `learning_rate`, the
        factor that makes standard errors right.
    learnt: What `scaled` has settled.
    """

    slow_quantiles = True

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        smoothing: float = 0.25,
        calibrate: bool = True,
        links: Mapping[str, str] | None = None,
        learnt: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(links=links)
        if not (isinstance(quantile, float) and 0 < quantile < 1):
            raise OgiveError(
                f"quantile must be one number between 0 and 1, not {quantile!r}. "
                "The 97th centile is quantile=0.97."
            )
        if not (isinstance(smoothing, float | int) and 0 < smoothing < np.inf):
            raise OgiveError(f"smoothing must be a positive number, not {smoothing!r}.")
        self.quantile: float = quantile
        # sigma shrinks towards the tails, where fewer rows lie near the kink.
        width = smoothing / np.sqrt(4 * quantile * (1 - quantile))
        # Until the family has met data it expects logistic data, whose sigma is this many s.
        entropy = float(special.entr(quantile) + special.entr(1 - quantile))
        rate = learnt["rate"] if learnt else entropy
        narrowing = learnt["narrowing"] if learnt else 1.0
        self.rounded = RoundedLaplace(quantile, width * narrowing * entropy / rate)
        self.learning_rate = rate if calibrate else 1.0

    def scaled(self, ratio: float, rows: float, **options: float) -> Self:
        """For data whose s is `ratio` times sigma, with so many `rows` to a coefficient. A kernel
        estimate of a quantile is best at a width of order n^(-1/3) (Azzalini, 1981)."""
        learnt = {"rate": 1 / ratio, "narrowing": min(25 / rows, 1.0) ** (1 / 3)}
        changed: dict[str, Any] = self.options | options | {"learnt": learnt}
        family = type(self)(**changed)
        family.name = self.name
        return family

    def calibrated(self, frame: Frame, engine: Engine) -> tuple[Frame, Estimate | None]:
        return sparsity.calibrated(self.scaled, self.quantile, frame, engine)

    def standard(self) -> Standard:
        return self.rounded

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        """The same factor turns the curvature at this peak into that of data without one."""
        peaked = super().derivatives(y, mu, sigma)
        flatter = {(0, k): self.learning_rate * peaked.weights[0, k] for k in (0, 1)}
        return Derivatives(peaked.score, {**peaked.weights, **flatter})

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        mu = np.quantile(y, self.quantile, weights=weights, method="inverted_cdf")
        return mu, weights @ ((y - mu) * (self.quantile - (y < mu))) / weights.sum()
