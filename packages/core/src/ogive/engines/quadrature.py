"""Adaptive quadrature (Liu and Pierce, 1994) over the effects of one grouping.

Each group's effects b have an integral of their own, with the nodes b = u + Rz, where u is their
mode and RR' the inverse of their curvature. One node gives Laplace's approximation. The gradient of
the logarithm of an integral is the posterior mean of the score (Fisher's identity).
"""

import functools
import itertools

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from ogive.arrays import Array, Matrix
from ogive.engines.fellner_schall import Moments
from ogive.engines.integration import Integration
from ogive.engines.search import Search
from ogive.models import Block, Chunk, GroupNodes, Posterior, effects_by_row

POINTS = (1, 3, 5, 9, 17, 33, 65)
"""For each of a group's effects."""
MOST_NODES = 300
MOST_HERMITE_POINTS = 17
REACH = 12.0
TOLERANCE = 0.002
"""For the groups' errors in log-likelihood, added up, over the root of their number. An estimate is
then off by about a fiftieth of its standard error."""


def normal_rule(points: int) -> tuple[Array, Array]:
    """Nodes and weights for the standard normal: Gauss-Hermite's, if there are few.

    Many are needed only where a group's posterior has a cliff on one side and a long tail on the
    other. The trapezoid rule in arcsinh z resolves both with fewer.
    """
    if points <= MOST_HERMITE_POINTS:
        nodes, weights = special.roots_hermitenorm(points)
        return nodes, weights / weights.sum()
    steps = np.linspace(-1, 1, points) * np.arcsinh(REACH)
    nodes = np.sinh(steps)
    weights = special.softmax(np.log(np.cosh(steps)) - nodes**2 / 2)
    return nodes / np.sqrt(weights @ nodes**2), weights


class Quadrature:
    """`cluster` numbers the group of each random effect, and `slots` lists each group's effects.
    Groups with fewer are filled up with the position after the last."""

    def __init__(self, group: Block, cluster: Array, rules: list[int]) -> None:
        self.group, self.cluster, self.rules = group, cluster, rules
        self.effects = group.index[group.dense_size :]
        order, sizes = np.argsort(cluster, kind="stable"), np.bincount(cluster)
        self.slots = np.full((len(sizes), sizes.max()), len(cluster))
        self.slots[np.arange(sizes.max()) < sizes[:, None]] = order
        self.last: Integrand | None = None
        self.error = 0.0
        """That of the log marginal likelihood by the first of the `rules`, which is in use."""

    @classmethod
    def of(cls, posterior: Posterior, integration: Integration) -> "Quadrature | None":
        """None if Laplace's approximation is exact, or the groups are not small and separate."""
        group, size = integration.groups[0], posterior.model.size
        effects = group.index[group.dense_size :]
        if integration.exact or group.equalities.size or not effects.size:
            return None
        if not np.array_equal(np.flatnonzero(integration.inner), np.sort(effects)):
            return None

        def links(chunk: Chunk) -> Matrix:
            incidence = effects_by_row(chunk, size, effects)
            return incidence.T @ incidence

        patterns = [p.penalty.pattern for p in group.priors if p.columns.start >= group.dense_size]
        graph = posterior.likelihood.total(links) + sparse.block_diag(patterns)
        cluster = csgraph.connected_components(graph, directed=False)[1]
        width = min(int(np.bincount(cluster).max()), MOST_NODES)
        rules = [points for points in POINTS if points**width <= MOST_NODES]
        return cls(group, cluster, rules) if len(rules) > 1 else None

    @property
    def points(self) -> int:
        return self.rules[0]

    def refine(self, search: Search) -> bool:
        """Take up the first rule that the next one confirms. Return whether that is a new one."""
        before, gains = self.points, self.at(search).gains if self.points > 1 else 0.0
        while len(self.rules) > 1:
            finer = Integrand(self, search, self.rules[1])
            errors = finer.gains - gains
            if np.abs(errors).sum() < TOLERANCE * np.sqrt(len(errors)):
                self.error = errors.sum()
                break
            self.rules, self.last, self.error, gains = self.rules[1:], finer, 0.0, finer.gains
        return self.points > before

    def at(self, search: Search) -> "Integrand":
        last = self.last
        if not (
            last and last.coefficients is search.coefficients and np.array_equal(last.sp, search.sp)
        ):
            self.last = last = Integrand(self, search, self.points)
        return last

    def blocks(self, matrix: Matrix) -> Array:
        """Each group's block of a matrix over the effects."""
        whole = sparse.csr_array(sparse.block_diag([matrix, np.zeros((1, 1))]))
        rows, columns = np.broadcast_arrays(self.slots[:, :, None], self.slots[:, None])
        filler = np.eye(rows.shape[1]) * (rows == len(self.cluster))
        return whole[rows.ravel(), columns.ravel()].reshape(rows.shape) + filler

    def flat(self, by_group: Array) -> Array:
        values = np.zeros(len(self.cluster) + 1)
        values[self.slots] = by_group
        return values[:-1]


class Integrand:
    """The posterior of every group's effects, at the nodes."""

    def __init__(self, quadrature: Quadrature, search: Search, points: int) -> None:
        self.quadrature, group = quadrature, quadrature.group
        self.coefficients, self.sp = search.coefficients, search.sp.copy()
        self.posterior, self.quadratic = search.posterior, search.quadratic(group)
        tail = slice(group.dense_size, len(group.index))
        penalties = [
            matrix for part, matrix in group.penalties(self.sp) if part.start >= tail.start
        ]
        prior = quadrature.blocks(sparse.block_diag(penalties))
        curvature = quadrature.blocks(self.quadratic.precision(self.sp).block(tail))
        values, vectors = np.linalg.eigh(curvature)
        self.root = vectors / np.sqrt(np.abs(values))[:, None]

        width = quadrature.slots.shape[1]
        scores, weights = normal_rule(points)
        self.z = z = np.array(list(itertools.product(scores, repeat=width)))
        log_weights = np.log(list(itertools.product(weights, repeat=width)))
        roots = np.zeros((width, len(self.coefficients)))
        roots[:, quadrature.effects] = [quadrature.flat(self.root[:, :, k]) for k in range(width)]
        self.nodes = GroupNodes(self.coefficients, roots, z, quadrature.effects, quadrature.cluster)

        centre = np.append(self.coefficients[quadrature.effects], 0)[quadrature.slots]
        pulled = prior @ self.root
        linear = np.einsum("gi,gik->kg", centre, pulled)
        square = np.einsum("gij,gik->jkg", self.root, pulled).reshape(width**2, -1)
        self.products = (z[:, :, None] * z[:, None]).reshape(len(z), -1)
        heights = self.posterior.likelihood.total(self.nodes.logliks)
        heights = heights - heights[len(z) // 2] - z @ linear - self.products @ square / 2
        heights += (log_weights.sum(axis=1) + (z * z).sum(axis=1) / 2)[:, None]
        heights[~np.isfinite(heights)] = -np.inf
        top = heights.max(axis=0)
        masses = np.exp(heights - top)
        totals = masses.sum(axis=0)
        self.masses = masses / totals
        self.gains = top + np.log(totals)
        """Of each group's log marginal likelihood, over Laplace's approximation."""

    @functools.cached_property
    def to_mode(self) -> Array:
        """The Newton step of the effects alone."""
        group = self.quadrature.group
        held = np.ones(group.dense_size, bool)
        return self.quadratic.factor(self.sp, held).solve(self.quadratic.slope(self.sp))

    def adjustment(self) -> Array:
        """The posterior mean of the dense coefficients' score, less its value at the mode."""
        posterior, group, nodes = self.posterior, self.quadrature.group, self.nodes
        masses, terms = np.pad(self.masses, [(0, 0), (0, 1)]), posterior.dense_terms
        masses[len(masses) // 2, :-1] -= 1
        adjustment = np.zeros(len(self.coefficients))
        adjustment[posterior.dense_columns] = posterior.likelihood.total(
            lambda chunk: nodes.gradient(chunk, masses, terms)
        )
        head = slice(0, group.dense_size)
        adjustment[group.index[head]] += (self.quadratic.curvature @ self.to_mode)[head]
        return adjustment * posterior.free

    def information(self) -> Array:
        """Of the dense coefficients, by Louis's (1982) formula: the posterior mean of the
        information, less the posterior variance of each group's score."""
        terms, total = self.posterior.dense_terms, self.posterior.likelihood.total
        size = sum(map(len, terms))
        information, mean = np.zeros((size, size)), np.zeros((self.masses.shape[1], size))
        for z, mass in zip(self.z, np.pad(self.masses, [(0, 0), (0, 1)]), strict=True):
            mass[-1] = not z.any()  # rows without an effect count once
            if mass.max() > 1e-10:
                ask = functools.partial(self.nodes.information, z=z, mass=mass, terms=terms)
                own, scores = total(ask)
                scores, mass = scores[:-1], mass[:-1, None]
                information += own - scores.T @ (mass * scores)
                mean += mass * scores
        return information + mean.T @ mean

    def moments(self) -> Moments:
        """How the effects' mean and covariance differ from those of Laplace's approximation."""
        quadrature, slots = self.quadrature, self.quadrature.slots
        mean, width = self.masses.T @ self.z, slots.shape[1]
        second = (self.masses.T @ self.products).reshape(-1, width, width)
        excess = second - mean[:, :, None] * mean[:, None] - np.eye(width)
        excess = self.root @ excess @ self.root.transpose(0, 2, 1)
        shift, first = -self.to_mode, quadrature.group.dense_size
        shift[first:] += quadrature.flat(np.einsum("gjk,gk->gj", self.root, mean))
        rows, columns = np.broadcast_arrays(first + slots[:, :, None], first + slots[:, None])
        entries = excess.ravel(), (rows.ravel(), columns.ravel())
        return Moments(shift, sparse.csr_array(entries, shape=(len(shift) + 1,) * 2))
