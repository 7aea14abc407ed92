"""Student's t distribution, shifted and scaled."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive_families.location_scale import LocationScale
from ogive_families.precision_weights import DividesSigma
from ogive_families.standard import Standard, Student, tempered_df
from ogive_families.summaries import median_and_spread


class StudentT(LocationScale, DividesSigma):
    """Centre `mu`, scale `sigma` and `nu` degrees of freedom."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "log"}

    def standard(self, nu: Array) -> Standard:
        return Student(nu)

    def start(self, y: Array, weights: Array) -> tuple[float, float, float]:
        return *median_and_spread(y, weights), 8.0

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        return *theta[:2], tempered_df(centre[2], theta[2])

    def excess(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        z, standard = (y - mu) / sigma, self.shaped((nu,))
        above = np.exp(standard.logpdf(z)) * (nu + z * z) / (nu - 1)
        # Near one degree of freedom it is so large that differences of it keep no digits.
        return np.where(nu > 1 + 1e-6, sigma * (above - z * standard.sf(z)), np.nan)

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        z = (y - mu) / sigma
        betas = np.exp(special.betaln(0.5, nu - 0.5) - 2 * special.betaln(0.5, nu / 2))
        spread = np.exp(Student(nu).logpdf(z)) * (nu + z * z) - np.sqrt(nu) * betas
        return np.where(nu > 1, sigma * (z * (2 * level - 1) + 2 * spread / (nu - 1)), np.inf)
