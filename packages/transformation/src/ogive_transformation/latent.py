"""The distribution F of the transformed response, and the likelihood of an observation under it.

Every observation is a function of two numbers. `z` is the transformed value, or the lower of its
finite ends. `gap` is the distance to the upper end, or the slope of the transformation where the
value is exact.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive.jit import kernel

LINKS = ("probit", "logit", "cloglog", "loglog")
PROBIT, LOGIT, CLOGLOG, LOGLOG = range(4)
EXACT, BELOW, ABOVE, BETWEEN, ANYWHERE = range(5)
"""What is known of a value."""
HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
IMPROBABLE = 1e-6
"""The probability of each tail of F in which a resistant fit takes a row for an outlier."""


@dataclass(frozen=True)
class Latent:
    """The data are each row's kind, and the log of the factor that puts a slope in data units."""

    link: int
    resistant: bool = False
    """Whether the likelihood gives F heavy tails beyond its `fences`, as `draw_in` does."""

    @functools.cached_property
    def fences(self) -> tuple[float, float]:
        if not self.resistant:
            return -np.inf, np.inf
        lower, upper = self.ppf(np.array([IMPROBABLE, 1 - IMPROBABLE]))
        return float(lower), float(upper)

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        return self.table(data[0], predictors, 1)[0] + data[1]

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        coupled = BETWEEN in data[0]
        table = self.table(data[0], predictors, 5 if coupled else 4)
        weights = dict(zip([(0, 0), (1, 1), (0, 1)], table[2:], strict=False))
        return Derivatives([table[0], table[1]], weights, observed=True)

    def table(self, kind: Array, predictors: Sequence[Array], lines: int) -> Array:
        table = np.empty((lines, len(kind)))
        fill(self.link, kind, predictors[0], predictors[1], table, *self.fences)
        return table

    def log_density(self, z: Array) -> Array:
        """`density` for whole arrays, whose exponentials NumPy takes several at a time."""
        if self.link == PROBIT:
            return -0.5 * z * z - HALF_LOG_TWO_PI
        if self.link == LOGIT:
            return -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z)))
        return z - np.exp(z) if self.link == CLOGLOG else -z - np.exp(-z)

    def decay(self, z: float) -> float:
        """The rate at which the density falls."""
        return -density(self.link, z)[1]

    def log_tail(self, z: Array, kind: int) -> Array:
        return self.table(np.full(len(z), kind, np.int8), [z, z], 1)[0]

    def ppf(self, q: Array) -> Array:
        if self.link in (PROBIT, LOGIT):
            return special.ndtri(q) if self.link == PROBIT else special.logit(q)
        return np.log(-np.log1p(-q)) if self.link == CLOGLOG else -np.log(-np.log(q))


@kernel
def density(link: int, z: float) -> tuple[float, float, float]:
    """log f, its derivative, and minus its second derivative."""
    if link == PROBIT:
        return -0.5 * z * z - HALF_LOG_TWO_PI, -z, 1.0
    if link == LOGIT:
        odds = math.exp(-abs(z))
        value, slope = -abs(z) - 2 * math.log1p(odds), (1 - odds) / (1 + odds)
        return value, -math.copysign(slope, z), 2 * odds / (1 + odds) ** 2
    side = 1.0 if link == CLOGLOG else -1.0
    hazard = math.exp(side * z)
    return side * z - hazard, side * (1 - hazard), hazard


@kernel
def below(link: int, z: float) -> tuple[float, float, float]:
    """The same three of log F, with all their digits in both tails."""
    if link == PROBIT:
        if z < -25:
            # Laplace's continued fraction for the inverse of Mills's ratio.
            excess = 0.0
            for depth in range(10, 0, -1):
                excess = depth / (excess - z)
            ratio = excess - z
            return -0.5 * z * z - HALF_LOG_TWO_PI - math.log(ratio), ratio, ratio * excess
        tail = 0.5 * math.erfc(abs(z) / math.sqrt(2))
        value = math.log(tail) if z < 0 else math.log1p(-tail)
        ratio = math.exp(-0.5 * z * z - HALF_LOG_TWO_PI - value)
        return value, ratio, ratio * (ratio + z)
    if link == LOGIT:
        odds = math.exp(-abs(z))
        ratio = (1.0 if z < 0 else odds) / (1 + odds)
        return min(z, 0.0) - math.log1p(odds), ratio, odds / (1 + odds) ** 2
    if link == LOGLOG:
        hazard = math.exp(-z)
        return -hazard, hazard, hazard
    hazard = math.exp(min(z, 700.0))
    if z < -18:
        return z - hazard / 2, 1 - hazard / 2, hazard / 2
    value = math.log(-math.expm1(-hazard)) if z < 0 else math.log1p(-math.exp(-hazard))
    ratio = hazard / math.expm1(hazard)
    return value, ratio, ratio * (ratio + hazard - 1)


@kernel
def draw_in(link: int, z: float, lower: float, upper: float) -> tuple[float, float, float]:
    """g(z), its slope, and the slope of the log of that. Between the fences g(z) = z, and beyond
    them it grows as log(log(z)). Under F(g(z)), a row's influence fades with its distance."""
    fence = min(max(z, lower), upper)
    if fence == z:
        return z, 1.0, 0.0
    # The bend is as wide as the distance in which the density falls by a factor of e squared.
    width = 2 / abs(density(link, fence)[1])
    distance = (z - fence) / width
    inner, first = math.asinh(distance), 1 / math.hypot(1.0, distance)
    second = 1 / math.hypot(1.0, inner)
    bend = -first * (distance * first + inner * second**2) / width
    return fence + width * math.asinh(inner), first * second, bend


@kernel
def fill(
    link: int, kinds: Array, zs: Array, gaps: Array, table: Array, lower: float, upper: float
) -> None:
    """A table of one line gets the log-likelihood. A longer one gets the scores of z and of the
    gap, their weights, and then their joint weight."""
    mirror = link if link < CLOGLOG else CLOGLOG + LOGLOG - link
    for row in range(len(kinds)):
        kind, z, gap = kinds[row], zs[row], gaps[row]
        value = score = weight = gap_score = gap_weight = joint = 0.0
        top = z + gap if kind == BETWEEN else z
        far = (z < lower and kind != ABOVE) or (top > upper and kind != BELOW)
        slope, top_slope, bend = 1.0, 1.0, 0.0
        if far:
            z, slope, bend = draw_in(link, z, lower, upper)
            if kind == BETWEEN:
                top, top_slope, _ = draw_in(link, top, lower, upper)
                gap = top - z
        if kind == EXACT:
            value, score, weight = density(link, z)
            if len(table) == 1:
                value += math.log(gap * slope) if gap > 0 else -math.inf
            gap_score = 1 / gap
            gap_weight = gap_score * gap_score
        elif kind != ANYWHERE:
            # 1 - F(z) is the mirrored link's F(-z). An interval uses the tail in which it lies.
            flip = kind == ABOVE or (kind == BETWEEN and 2 * z + gap > 0)
            own, side = (mirror, -1.0) if flip else (link, 1.0)
            inner = -z if flip else z + gap * (kind == BETWEEN)
            value, score, weight = below(own, inner)
            if kind == BETWEEN:
                rest, rest_score, rest_weight = below(own, inner - gap)
                odds = 1 / math.expm1(value - rest)
                value = value - math.log1p(odds) if gap > 0 else -math.inf
                if odds == 0:
                    rest_score = rest_weight = 0.0
                spread, apart = odds * (1 + odds), score - rest_score
                if flip:
                    gap_score = odds * rest_score
                    gap_weight = spread * rest_score**2 - odds * rest_weight
                    joint = -spread * rest_score * apart - odds * rest_weight
                else:
                    gap_score = (1 + odds) * score
                    gap_weight = spread * score**2 + (1 + odds) * weight
                    joint = spread * score * apart + (1 + odds) * weight
                score += odds * apart
                weight += odds * (weight - rest_weight) + spread * apart**2
            score *= side
        if len(table) == 1:
            table[0, row] = value
            continue
        if far:
            score = score * slope + (bend if kind == EXACT else gap_score * (top_slope - slope))
            if kind == BETWEEN:
                gap_score, gap_weight = gap_score * top_slope, gap_weight * top_slope**2
            # The curvature is negative out here. Reweighted least squares has this weight instead.
            weight, joint = (
                abs(score) / max(abs(zs[row]), abs(zs[row] + gaps[row] * (kind == BETWEEN))),
                0.0,
            )
        table[0, row], table[1, row] = score, gap_score
        table[2, row], table[3, row] = weight, gap_weight
        if len(table) == 5:
            table[4, row] = joint
