"""The degrees of freedom of estimated variances, and the tests that allow for them."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ogive.arrays import Array

MOST_DF = 1e10
"""Beyond this, the error of a variance is rounding."""


def satterthwaite(variances: Array, errors: Array) -> Array:
    """2v² / Var(v) for each variance v (Satterthwaite, 1946), and at least one. A row of `errors`
    has the standard deviations that one independent source adds to the variances."""
    noise, doubled = np.square(errors).sum(axis=0), 2 * np.square(variances)
    df = np.divide(doubled, noise, np.full(len(noise), np.inf), where=noise * MOST_DF > doubled)
    return np.maximum(df, 1)


def joint_df(df: Array) -> float:
    """The denominator's, for which an F has the mean of independent squared t statistics with these
    degrees of freedom (Fai and Cornelius, 1996). That mean is infinite from two down."""
    if df.min() <= 2:
        return float(min(df.mean(), 2))
    return float(np.inf if np.isinf(df).all() else 2 + 1 / np.mean(1 / (df - 2)))


class Test(NamedTuple):
    statistic: float
    """F; or chi-square, if the variances are known and `denominator_df` is infinite."""
    df: float
    denominator_df: float
    p_value: float

    @classmethod
    def of(cls, chi_square: float, df: float, denominator_df: float) -> Self:
        if np.isinf(denominator_df):
            statistic, p_value = chi_square, special.chdtrc(df, chi_square)
        else:
            statistic, p_value = chi_square / df, special.fdtrc(df, denominator_df, chi_square / df)
        return cls(float(statistic), float(df), float(denominator_df), float(p_value))
