"""The multivariate normal distribution, by the modified Cholesky form of its covariance."""

import itertools
from collections.abc import Sequence

import numpy as np

import ogive
from ogive.arrays import Array, compact
from ogive.errors import DataError
from ogive.families import Data, Derivatives, Distribution
from ogive_families.multivariate.joint import Multivariate
from ogive_families.standard import per_row
from ogive_families.stirling import HALF_LOG_TWO_PI

LEAST_UNEXPLAINED = 1e-12


def pairs(count: int) -> list[tuple[int, int]]:
    """Each column with each one before it."""
    return [(j, k) for j in range(count) for k in range(j)]


class MultivariateNormal(Multivariate):
    """Each column is a regression on those before it (Pourahmadi's form):

        y_j = mu_j + Σ phi_j_k (y_k - mu_k) + sigma_j e_j, over k < j.

    So any values of `phi` give a valid covariance, and `sigma` is a conditional standard deviation.
    """

    needs_warm_up = False

    def layout(self, columns: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
        return {
            "mu": ("identity", [f"mu_{column}" for column in columns]),
            "sigma": ("log", [f"sigma_{column}" for column in columns]),
            "phi": ("identity", [f"phi_{columns[j]}_{columns[k]}" for j, k in pairs(len(columns))]),
        }

    def unpack(
        self, theta: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], dict[tuple[int, int], Array]]:
        d = len(self.columns)
        return theta[:d], theta[d : 2 * d], dict(zip(pairs(d), theta[2 * d :], strict=True))

    def innovations(self, y: Array, theta: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """Each column's deviation from its mean, and the part that earlier ones do not explain."""
        mu, _, phi = self.unpack(theta)
        off = [y[..., j] - mean for j, mean in enumerate(mu)]
        new = list(off)
        for (j, k), value in phi.items():
            new[j] = new[j] - value * off[k]
        return off, new

    def logpdf(self, y: Array, *theta: Array) -> Array:
        sigma = self.unpack(theta)[1]
        total = np.asarray(-sum(map(np.log, sigma), len(sigma) * HALF_LOG_TWO_PI))
        for new, scale in zip(self.innovations(y, theta)[1], sigma, strict=True):
            total = total - new * new * (0.5 / scale**2)
        return total

    # Most of the many parameters are usually constants, which then need no pass over the rows.

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        return super().loglik(data, list(map(compact, predictors)))

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        own = super().expand(data, list(map(compact, predictors)))
        weights = {pair: per_row(weight, len(data[0])) for pair, weight in own.weights.items()}
        return Derivatives(own.score, weights)

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        (_, sigma, phi), (off, new), d = self.unpack(theta), self.innovations(y, theta), y.shape[1]
        precision = [1 / scale**2 for scale in sigma]
        by_innovation = [n * p for n, p in zip(new, precision, strict=True)]
        # How much each innovation falls as each mean rises.
        slope = {pair: -value for pair, value in phi.items()} | {(j, j): 1.0 for j in range(d)}
        scores = [
            sum((slope[j, k] * by_innovation[j] for j in range(k + 1, d)), by_innovation[k])
            for k in range(d)
        ]
        scores += [n * p - 1 for n, p in zip(new, by_innovation, strict=True)]
        scores += [by_innovation[j] * off[k] for j, k in phi]
        weights = {
            (k, m): sum(slope[j, k] * slope[j, m] * precision[j] for j in range(m, d))
            for k, m in itertools.combinations_with_replacement(range(d), 2)
        }
        weights |= {(d + j, d + j): 2.0 for j in range(d)}
        place = {pair: 2 * d + number for number, pair in enumerate(phi)}
        for j, m in phi:
            scaled = off[m] * precision[j]
            weights |= {(place[j, k], place[j, m]): off[k] * scaled for k in range(m + 1)}
        return Derivatives(scores, weights)

    def start(self, y: Array, weights: Array) -> Sequence[float]:
        mean = np.average(y, axis=0, weights=weights)
        root = np.linalg.qr((y - mean) * np.sqrt(weights / weights.sum())[:, None]).R.T
        sigma = np.zeros(len(mean))
        sigma[: root.shape[1]] = np.abs(root.diagonal())
        if (idle := sigma**2 <= LEAST_UNEXPLAINED * (root**2).sum(axis=1)).any():
            raise DataError(
                f"The response column {self.columns[idle.argmax()]} is constant, or a linear "
                "function of the columns before it. Leave it out."
            )
        phi = -np.linalg.inv(root / root.diagonal())
        return [*mean, *sigma, *(phi[pair] for pair in pairs(len(mean)))]

    def root(self, theta: Sequence[Array]) -> Array:
        """The lower triangular L whose product with its transpose is the covariance."""
        _, sigma, phi = self.unpack(theta)
        root = np.stack(sigma, axis=-1)[..., None] * np.eye(len(sigma))
        for (j, k), value in phi.items():
            root[..., j, :] += value[..., None] * root[..., k, :]
        return root

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        mean = self.mean(*theta)
        return mean + np.einsum("...jk,...k->...j", self.root(theta), rng.normal(size=mean.shape))

    def mean(self, *theta: Array) -> Array:
        return np.stack(self.unpack(theta)[0], axis=-1)

    def covariance(self, *theta: Array) -> Array:
        root = self.root(theta)
        return root @ np.swapaxes(root, -1, -2)

    def marginal(self, column: int, *theta: Array) -> Distribution:
        std = np.linalg.norm(self.root(theta)[..., column, :], axis=-1)
        return ogive.family("gaussian").distribution([theta[column], std])

    def conditionals(self, y: Array, *theta: Array) -> list[tuple[Distribution, Array]]:
        steps = zip(self.innovations(y, theta)[1], self.unpack(theta)[1], strict=True)
        return [(ogive.family("gaussian").distribution([0, sigma]), new) for new, sigma in steps]
