"""Families in which an increasing function of the response has a standard distribution."""

from abc import abstractmethod

import numpy as np

from ogive.arrays import Array, compact
from ogive.families import Derivatives, Family
from ogive_families.standard import Standard, per_row


class Standardised(Family):
    """The first two parameters standardise the response; any others shape the result."""

    @abstractmethod
    def standard(self, *shape: Array) -> Standard: ...

    @abstractmethod
    def standardise(self, y: Array, mu: Array, sigma: Array) -> Array: ...

    @abstractmethod
    def restore(self, z: Array, mu: Array, sigma: Array) -> Array:
        """The inverse of `standardise`."""

    def shaped(self, shape: tuple[Array, ...]) -> Standard:
        return self.standard(*map(compact, shape))

    def cdf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.shaped(shape).cdf(self.standardise(y, mu, sigma))

    def sf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.shaped(shape).sf(self.standardise(y, mu, sigma))

    def logcdf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        exact = self.shaped(shape).logcdf(self.standardise(y, mu, sigma))
        return super().logcdf(y, mu, sigma, *shape) if exact is None else exact

    def logsf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        exact = self.shaped(shape).logsf(self.standardise(y, mu, sigma))
        return super().logsf(y, mu, sigma, *shape) if exact is None else exact

    def ppf(self, q: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.restore(self.shaped(shape).ppf(q), mu, sigma)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.restore(self.shaped(shape).rvs(rng, len(mu)), mu, sigma)


class LocationScale(Standardised):
    """The response is mu + sigma z."""

    parameters = {"mu": "identity", "sigma": "log"}

    def standardise(self, y: Array, mu: Array, sigma: Array) -> Array:
        return (y - mu) / sigma

    def restore(self, z: Array, mu: Array, sigma: Array) -> Array:
        return mu + sigma * z

    def logpdf(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Array:
        return self.shaped(shape).logpdf((y - mu) / sigma) - np.log(sigma)

    def derivatives(self, y: Array, mu: Array, sigma: Array, *shape: Array) -> Derivatives:
        inverse = 1 / sigma
        of_z = self.shaped(shape).derivatives((y - mu) * inverse)
        weights = {
            (j, k): per_row(weight, len(y)) if j else weight * (inverse if k else inverse**2)
            for (j, k), weight in of_z.weights.items()
        }
        return Derivatives([of_z.score[0] * inverse, *of_z.score[1:]], weights)

    def mean(self, mu: Array, sigma: Array, *shape: Array) -> Array:
        return mu + sigma * self.shaped(shape).mean()

    def variance(self, mu: Array, sigma: Array, *shape: Array) -> Array:
        return sigma**2 * self.shaped(shape).variance()
