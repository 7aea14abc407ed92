"""Standard distributions, from which families are built by shifting, scaling and bending."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive.jit import kernel
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder, remainder_slopes


class Standard(ABC):
    """The defaults suit a distribution that is symmetric about zero."""

    @abstractmethod
    def logpdf(self, z: Array) -> Array: ...

    @abstractmethod
    def cdf(self, z: Array) -> Array: ...

    def sf(self, z: Array) -> Array:
        return self.cdf(-z)

    def logcdf(self, z: Array) -> Array | None:
        """None leaves the far tail to quadrature."""
        return None

    def logsf(self, z: Array) -> Array | None:
        return self.logcdf(-z)

    @abstractmethod
    def ppf(self, q: Array) -> Array: ...

    def rvs(self, rng: np.random.Generator, size: int) -> Array:
        return self.ppf(rng.uniform(np.finfo(float).tiny, 1, size))

    def mean(self) -> Array | float:
        return 0.0

    def variance(self) -> Array | float:
        return 1.0

    @abstractmethod
    def derivatives(self, z: Array) -> Derivatives:
        """Scores and Fisher information of a shift, a log scale, and each shape's predictor."""


def tempered_df(centre: Array, df: Array) -> Array:
    """A t's likelihood is about quadratic in 1 / df. So below `centre`, an error that is normal in
    log(df) becomes the one in 1 / df with the same slope. Otherwise data that look normal, and so
    leave log(df) vague, would give weight to the Cauchy's tails."""
    return np.where(df < centre, centre / (1 + np.log(centre / df)), df)


def per_row(weight: Array | float, rows: int) -> Array | float:
    """Undoes `compact`."""
    return np.full(rows, weight) if np.shape(weight) == (1,) else weight


def log_complement(log_probability: Array) -> Array:
    """log(1 - p), exact at both ends."""
    near_one = np.log(-np.expm1(log_probability))
    return np.where(log_probability > -1, near_one, np.log1p(-np.exp(log_probability)))


class Normal(Standard):
    cdf = staticmethod(special.ndtr)
    logcdf = staticmethod(special.log_ndtr)
    ppf = staticmethod(special.ndtri)

    def logpdf(self, z: Array) -> Array:
        return -0.5 * z * z - HALF_LOG_TWO_PI

    def rvs(self, rng: np.random.Generator, size: int) -> Array:
        return rng.standard_normal(size)

    def derivatives(self, z: Array) -> Derivatives:
        return Derivatives([z, z * z - 1], {(0, 0): 1.0, (1, 1): 2.0})


@dataclass(frozen=True)
class Student(Standard):
    df: Array

    def logpdf(self, z: Array) -> Array:
        df, half = self.df, self.df / 2
        constant = remainder(half + 0.5) - remainder(half) + half * np.log1p(1 / df) - 0.5
        return constant - HALF_LOG_TWO_PI - (half + 0.5) * np.log1p(z * z / df)

    def cdf(self, z: Array) -> Array:
        df, z = (np.array(values, float) for values in np.broadcast_arrays(self.df, z))
        series = tail_series(df.ravel(), z.ravel()).reshape(z.shape)
        tail, central = np.exp(self.logpdf(z)) * series, np.isnan(series)
        result = np.where(z < 0, tail, 1 - tail)
        result[central] = special.stdtr(df[central], z[central])
        return result

    def ppf(self, q: Array) -> Array:
        return special.stdtrit(self.df, q)

    def rvs(self, rng: np.random.Generator, size: int) -> Array:
        return rng.standard_t(np.broadcast_to(self.df, size))

    def mean(self) -> Array:
        return np.where(self.df > 1, 0.0, np.nan)

    def variance(self) -> Array:
        return np.where(self.df > 2, self.df / (self.df - 2), self.mean() + np.inf)

    def derivatives(self, z: Array) -> Derivatives:
        df, half = self.df, self.df / 2
        (slope, bend), (next_slope, next_bend) = map(remainder_slopes, (half, half + 0.5))
        by_location = z * (df + 1) / (df + z * z)
        constant = next_slope - slope + np.log1p(1 / df) - 1 / (df + 1)
        product = (df + 1) * (df + 3)
        return Derivatives(
            [
                by_location,
                by_location * z - 1,
                half * (constant - np.log1p(z * z / df)) + 0.5 * z * by_location,
            ],
            {
                (0, 0): (df + 1) / (df + 3),
                (1, 1): 2 * df / (df + 3),
                (1, 2): -2 * df / product,
                (2, 2): half * half * (bend - next_bend) + (2.5 * df + 1.5) / (df + 1) / product,
            },
        )


@kernel
def tail_series(dfs: Array, points: Array) -> Array:
    """Student's tail over its density, by the hypergeometric series; NaN where that is slow.

    Box-Cox families need a far tail in every row, and there this beats the general routine.
    """
    result = np.full(len(dfs), np.nan)
    for row in range(len(dfs)):
        df, z = dfs[row], abs(points[row])
        x = df / (df + z * z)
        if x < 0.75 and z < 1e8:
            total, term, rising = 1.0, 1.0, df + 1
            while term > 1e-17 * total:
                term *= x * rising / (rising + 1)
                total, rising = total + term, rising + 2
            result[row] = total * z / df
    return result


class Warped(Standard):
    """A distribution that an increasing function, `warp`, turns into `base`."""

    base: Standard = Normal()

    @abstractmethod
    def warp(self, z: Array) -> Array: ...

    @abstractmethod
    def unwarp(self, w: Array) -> Array: ...

    def cdf(self, z: Array) -> Array:
        return self.base.cdf(self.warp(z))

    def sf(self, z: Array) -> Array:
        return self.base.sf(self.warp(z))

    def logcdf(self, z: Array) -> Array | None:
        return self.base.logcdf(self.warp(z))

    def logsf(self, z: Array) -> Array | None:
        return self.base.logsf(self.warp(z))

    def ppf(self, q: Array) -> Array:
        return self.unwarp(self.base.ppf(q))
