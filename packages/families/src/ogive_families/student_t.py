"""Student's t distribution, shifted and scaled."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives, Family
from ogive_families.standard import Student
from ogive_families.summaries import median_and_spread


class StudentT(Family):
    """Centre `mu`, scale `sigma` and `nu` degrees of freedom."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "log"}

    def logpdf(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        return Student(nu).logpdf((y - mu) / sigma) - np.log(sigma)

    def derivatives(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Derivatives:
        standard, z = Student(nu), (y - mu) / sigma
        pull, (shift, scale) = standard.pull(z), standard.information()
        df_score, df, scale_and_df = standard.by_log_df(z)
        return Derivatives(
            [pull / sigma, pull * z - 1, df_score],
            {(0, 0): shift / sigma**2, (1, 1): scale, (1, 2): scale_and_df, (2, 2): df},
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float, float]:
        return *median_and_spread(y, weights), 8.0

    def cdf(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        return Student(nu).cdf((y - mu) / sigma)

    def sf(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        return Student(nu).cdf((mu - y) / sigma)

    def ppf(self, q: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        return mu + sigma * Student(nu).ppf(q)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array, nu: Array) -> Array:
        return mu + sigma * rng.standard_t(nu)

    def mean(self, mu: Array, sigma: Array, nu: Array) -> Array:
        return np.where(nu > 1, mu, np.nan)

    def variance(self, mu: Array, sigma: Array, nu: Array) -> Array:
        return np.where(nu > 2, sigma**2 * nu / (nu - 2), np.where(nu > 1, np.inf, np.nan))

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        z = (y - mu) / sigma
        betas = np.exp(special.betaln(0.5, nu - 0.5) - 2 * special.betaln(0.5, nu / 2))
        spread = np.exp(Student(nu).logpdf(z)) * (nu + z * z) - np.sqrt(nu) * betas
        return np.where(nu > 1, sigma * (z * (2 * level - 1) + 2 * spread / (nu - 1)), np.inf)
