"""The penalties of random effects, which are the inverse of each group's covariance."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg, sparse, special

from ogive.arrays import Array, Matrix
from ogive.terms import Penalty

LEAST_FLEXIBILITY = 1e-4
NO_FLEXIBILITY = 1e-2
"""Degrees of freedom, below which a variance counts as zero."""
STEP = 1e-5
LEVELS = np.array([0.025, 0.975])


def of_eigenvalues(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """A function of a symmetric matrix."""
    values, vectors = linalg.eigh(matrix)
    return (vectors * function(values)) @ vectors.T


@dataclass(frozen=True, eq=False)
class Independent(Penalty):
    """Each of a group's effects has a variance of its own."""

    is_random: bool = field(default=True, kw_only=True)
    names: tuple[str, ...] = ()
    to_data_units: Array = field(default_factory=lambda: np.eye(1))

    def covariance(self, sp: Array) -> Array:
        return np.diag(1 / sp)

    def reported_covariance(self, sp: Array) -> Array:
        return self.to_data_units @ self.covariance(sp) @ self.to_data_units.T

    def describe(self, sp: Array) -> dict[str, float]:
        deviations = np.sqrt(self.reported_covariance(sp).diagonal()).tolist()
        return {f"sd({name})": sd for name, sd in zip(self.names, deviations, strict=True)}

    @property
    def groups(self) -> int:
        return int(np.count_nonzero(self.diagonals[0]))

    def reliabilities(self, sp: Array, covariance: Matrix) -> Array:
        """For each variance t, the mean share t / (t + e), where e is the error with which a group
        by itself would estimate its effect."""
        left = sp * (self.diagonals @ covariance.diagonal()) / self.diagonals.sum(axis=1)
        return np.clip(1 - left, 1e-12, 1)

    def intervals(
        self, sp: Array, root: Array, covariance: Matrix
    ) -> dict[str, tuple[float, float]]:
        """Those of a sample variance and a sample correlation (Fisher's z), for the effects plus
        their errors. Unlike an interval for log sd, they can reach zero, and a correlation one."""
        names, values = zip(*self.describe(sp).items(), strict=True)
        nudged = [
            list(self.describe(sp * np.exp(step)).values()) for step in STEP * np.eye(len(sp))
        ]
        errors = np.linalg.norm((np.array(nudged) - values).T @ root, axis=1) / STEP
        shares, ends = self.reliabilities(sp, covariance), []
        for sd, error, share in zip(values, errors, shares, strict=False):
            df = 2 / np.clip((2 * share * error / sd) ** 2, 2 / max(self.groups - 1, 1), 2)
            ratios = df / special.chdtri(df, LEVELS)
            ends.append(sd * np.sqrt(np.maximum((ratios - 1) / share + 1, 0)))
        pairs, width = itertools.combinations(shares, 2), len(shares)
        for value, error, pair in zip(values[width:], errors[width:], pairs, strict=False):
            share = np.sqrt(np.prod(pair)) * (1 - 1e-12)
            spread = max(
                share * error / (1 - (share * value) ** 2), max(self.groups - 3, 1) ** -0.5
            )
            z = np.arctanh(share * value) + special.ndtri(LEVELS) * spread
            ends.append(np.clip(np.tanh(z) / share, -1, 1))
        return {name: tuple(own.tolist()) for name, own in zip(names, ends, strict=True)}

    def boundary(self, sp: Array, covariance: Matrix) -> list[str]:
        shares = zip(self.names, self.reliabilities(sp, covariance), strict=True)
        return [
            f"sd({name}) of {self.label} is estimated as zero: the groups differ no more than "
            "chance would make them."
            for name, share in shares
            if share * self.groups < NO_FLEXIBILITY
        ]


@dataclass(frozen=True, eq=False)
class Correlated(Independent):
    """A group's effects have any covariance. The logarithms of the smoothing parameters are the
    lower triangle of the matrix logarithm of its inverse, so every value of them is valid."""

    @property
    def count(self) -> int:
        return len(self.names) * (len(self.names) + 1) // 2

    @property
    def groups(self) -> int:
        return self.size // len(self.names)

    def weak_prior(self, sp: Array, weak: Array) -> float:
        return -(float(weak[0] * np.trace(self.covariance(sp))) ** 2)

    def reliabilities(self, sp: Array, covariance: Matrix) -> Array:
        units, width = self.to_data_units, len(self.names)
        left = units @ covariance.data.reshape(-1, width, width).mean(axis=0) @ units.T
        return np.clip(1 - left.diagonal() / self.reported_covariance(sp).diagonal(), 1e-12, 1)

    def boundary(self, sp: Array, covariance: Matrix) -> list[str]:
        width, root = len(self.names), of_eigenvalues(self.log_precision(sp) / 2, np.exp)
        shrunk = root @ covariance.data.reshape(-1, width, width).sum(axis=0) @ root
        if (zeros := super().boundary(sp, covariance)) or (
            self.groups - linalg.eigvalsh(shrunk)[-1] > NO_FLEXIBILITY
        ):
            return zeros
        return [
            f"The effects of {self.label} are estimated as perfectly correlated: the groups differ "
            "in fewer ways than the term allows."
        ]

    def log_precision(self, sp: Array) -> Array:
        lower = np.zeros((len(self.names),) * 2)
        lower[np.tril_indices_from(lower)] = np.log(sp)
        return lower + np.tril(lower, -1).T

    def smoothing(self, log_precision: Array) -> Array:
        return np.exp(log_precision[np.tril_indices_from(log_precision)])

    def covariance(self, sp: Array) -> Array:
        return of_eigenvalues(-self.log_precision(sp), np.exp)

    def matrix(self, sp: Array) -> Matrix:
        block, pattern = of_eigenvalues(self.log_precision(sp), np.exp), self.matrices[0]
        return sparse.csr_array(
            (np.tile(block.ravel(), self.groups), pattern.indices, pattern.indptr)
        )

    def balanced(self, information: float) -> Array:
        return self.smoothing(np.log(information / self.size) * np.eye(len(self.names)))

    @property
    def margins(self) -> tuple[Matrix, ...]:
        diagonals = np.tile(np.eye(len(self.names)), self.groups)
        return tuple(sparse.diags_array(diagonal, format="csr") for diagonal in diagonals)

    def log_prior(self, sp: Array, spreads: Array, density: Callable[[float], float]) -> float:
        """Each standard deviation has its prior, and correlation matrices are uniform."""
        logs, deviations = (
            -linalg.eigvalsh(self.log_precision(sp)),
            np.sqrt(self.covariance(sp).diagonal()),
        )
        # The Jacobians from the matrix logarithm to the covariance, and on to these quantities.
        pairs = itertools.combinations(logs, 2)
        stretch = logs.sum() + sum(low + np.log(special.exprel(high - low)) for high, low in pairs)
        squeeze = (len(logs) + 1) * np.log(deviations).sum()
        return float(sum(map(density, (spreads * deviations).tolist())) + stretch - squeeze)

    def roughness(self, coefficients: Array) -> Callable[[Array], float]:
        effects = coefficients.reshape(self.groups, -1)
        products = effects.T @ effects
        return lambda sp: float(np.vdot(of_eigenvalues(self.log_precision(sp), np.exp), products))

    def log_determinant(self, sp: Array) -> float:
        return self.groups * float(self.log_precision(sp).trace())

    def propose(
        self, sp: Array, covariance: Matrix, left: Array, right: Array, weak: Array
    ) -> tuple[Array, float]:
        """A step of Fisher scoring. It is taken in axes in which every direction is equally well
        determined; there, clipping eigenvalues also finds an optimum at a correlation of one."""
        width = len(self.names)
        root = of_eigenvalues(self.log_precision(sp) / 2, np.exp)
        flexibility = np.eye(width) - root @ covariance.data.reshape(-1, width, width) @ root
        mean = flexibility.mean(axis=0)
        scatter = root @ left.reshape(-1, width).T @ right.reshape(-1, width) @ root
        prior = self.covariance(sp)
        scatter -= 4 * weak[0] ** 2 * prior.trace() * prior  # the weak prior's pull
        # A direction that fixed effects repeat has no flexibility, and stays where it is.
        mean = of_eigenvalues(mean, lambda values: np.maximum(values, 1e-10))
        even = of_eigenvalues(mean, lambda values: values**-0.5)
        surprise = even @ (scatter + scatter.T) @ even / (2 * self.groups) - np.eye(width)
        imbalance = np.sum((even @ flexibility @ even) ** 2) / (self.groups * width)
        values, vectors = linalg.eigh(mean + surprise / max(imbalance, 1))
        current = np.diag(vectors.T @ mean @ vectors)
        floor = np.clip(LEAST_FLEXIBILITY / self.groups, current / 20, current)
        values = np.maximum(values, floor)
        inverse_root = root @ np.linalg.solve(even, vectors) / np.sqrt(values)
        change = (vectors * values) @ vectors.T - mean
        distance = self.groups * imbalance * np.vdot(change, change) / 2
        return self.smoothing(of_eigenvalues(inverse_root @ inverse_root.T, np.log)), distance

    def describe(self, sp: Array) -> dict[str, float]:
        covariance = self.reported_covariance(sp)
        correlation = covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))
        return super().describe(sp) | {
            f"cor({self.names[j]}, {self.names[k]})": float(correlation[j, k])
            for j, k in itertools.combinations(range(len(self.names)), 2)
        }
