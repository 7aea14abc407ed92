"""Proposals for the smoothing parameters: their marginal posteriors under the approximation."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.models import Prior
from ogive_engines.mcmc.approximation import GroupGaussian
from ogive_engines.sampling import Priors

DEPTH = 9.0
"""The table ends where the log density is this far below its peak."""
CELLS = 200
MOST_POINTS = 60


@dataclass(frozen=True, eq=False)
class Marginal:
    """A histogram of one log sp, with the others held."""

    prior: Prior
    place: int
    edges: Array
    probabilities: Array
    cumulative: Array

    def draw(self, rng: np.random.Generator) -> float:
        return float(np.interp(rng.uniform(), self.cumulative, self.edges))

    def log_density(self, log_sp: float) -> float:
        cell = math.floor((log_sp - self.edges[0]) / (self.edges[1] - self.edges[0]))
        return math.log(self.probabilities[cell]) if 0 <= cell < CELLS else -math.inf

    def quantile(self, q: float) -> float:
        return float(np.interp(q, self.cumulative, self.edges))


def tabulate(priors: Priors, quadratics: list[Quadratic], sp: Array) -> list[Marginal]:
    """One for each free smoothing parameter but a lasso's. Each is then held at its median."""
    marginals, sp = [], sp.copy()
    for quadratic in quadratics:
        for prior in quadratic.block.priors:
            if not prior.penalty.is_free or prior.penalty.has_latent:
                continue
            for place in range(prior.sp.start, prior.sp.stop):
                marginals.append(tabulate_one(priors, quadratic, prior, place, sp))
                sp[place] = math.exp(marginals[-1].quantile(0.5))
    return marginals


def tabulate_one(
    priors: Priors, quadratic: Quadratic, prior: Prior, place: int, sp: Array
) -> Marginal:
    def log_density(log_sp: float) -> float:
        trial = sp.copy()
        trial[place] = math.exp(log_sp)
        with contextlib.suppress(np.linalg.LinAlgError):
            return GroupGaussian.of(quadratic, trial).log_mass + priors.log_density(
                prior, trial[prior.sp]
            )
        return -1e300

    points, values = walk(log_density, math.log(sp[place]), math.sqrt(2 / prior.penalty.rank))
    high = np.flatnonzero(values >= values.max() - DEPTH)
    ends = points[max(high[0] - 1, 0)], points[min(high[-1] + 1, len(points) - 1)]
    edges = np.linspace(*ends, CELLS + 1)
    heights = np.interp(
        (edges[1:] + edges[:-1]) / 2, points, (values - values.max()).clip(-3 * DEPTH)
    )
    probabilities = np.exp(heights) / np.exp(heights).sum()
    return Marginal(prior, place, edges, probabilities, np.cumsum(np.append(0, probabilities)))


def walk(log_density: Callable[[float], float], start: float, width: float) -> tuple[Array, Array]:
    """Values from `start` outwards, with longer strides where the density is flat."""
    seen = {start: log_density(start)}
    for direction in (-1, 1):
        point, stride = start, width
        for _ in range(MOST_POINTS):
            before, point = seen[point], point + direction * stride
            seen[point] = log_density(point)
            if seen[point] < min(max(seen.values()) - DEPTH, before):
                break
            if abs(seen[point] - before) < 0.5:
                stride = min(1.5 * stride, 2.0)
    points = sorted(seen)
    return np.array(points), np.array([seen[point] for point in points])
