"""The distribution of an event time, given the log hazard at the nodes of a grid."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution, Family, Support, gauss_legendre
from ogive_survival.grid import GAUSS, ORDER, TimeGrid
from ogive_survival.panels import inverses, shares

TO_POWERS = np.linalg.inv(np.vander(GAUSS[0], increasing=True))
POINTS, SHARES, TO_INTEGRALS = gauss_legendre(12)
"""The rule for areas under the survival curve."""


class Tabulated(Family):
    """Its one parameter numbers a row, whose log hazard is a cubic in each panel."""

    parameters = {"row": "identity"}
    grid: TimeGrid
    powers: Array
    """As `panels` describes them."""
    totals: Array
    """The cumulative hazard over each panel, and over a unit of time in the endless one."""
    reached: Array
    """The cumulative hazard at the start of each panel, with shape (panel, row)."""

    @classmethod
    def at(cls, grid: TimeGrid, log_hazards: Array) -> Distribution:
        """`log_hazards` has `grid.nodes` along its first axis."""
        family, flat = cls(), log_hazards.reshape(len(log_hazards), -1)
        count = flat.shape[1]
        family.support = Support(lower=grid.edges[0])
        values = flat[:-1].reshape(grid.panels, ORDER, count)
        family.grid, family.powers = grid, np.zeros((grid.panels + 1, ORDER, count))
        np.matmul(TO_POWERS, values, out=family.powers[:-1])
        family.powers[-1, 0] = flat[-1]
        family.powers[:, :2] += grid.log_slopes[:, :, None]
        family.reached = np.zeros((grid.panels + 1, count))
        with np.errstate(over="ignore"):
            by_panel = np.einsum("pnr,pn->pr", np.exp(values), grid.whole[1])
            family.totals = np.vstack([by_panel, np.exp(flat[-1])])
            np.cumsum(by_panel, axis=0, out=family.reached[1:])
        rows = np.where(np.isnan(family.reached[-1] + flat[-1]), np.nan, np.arange(count))
        return Distribution(family, [rows.reshape(log_hazards.shape[1:])])

    def cumulative(self, row: Array, panel: Array, position: Array) -> Array:
        share = shares(self.powers, row, panel, position)
        return self.reached[panel, row] + share * np.where(share > 0, self.totals[panel, row], 0)

    def logsf(self, y: Array, *theta: Array) -> Array:
        return -self.cumulative(theta[0].astype(int), *self.grid.locate(y))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        row, (panel, position) = theta[0].astype(int), self.grid.locate(y)
        powers = self.powers[panel, :, row].T
        powers[:2] -= self.grid.log_slopes[panel].T
        log_hazard = polynomial.polyval(position, powers, tensor=False)
        return log_hazard - self.cumulative(row, panel, position)

    def sf(self, y: Array, *theta: Array) -> Array:
        return np.exp(self.logsf(y, *theta))

    def cdf(self, y: Array, *theta: Array) -> Array:
        return -np.expm1(self.logsf(y, *theta))

    def logcdf(self, y: Array, *theta: Array) -> Array:
        logsf = self.logsf(y, *theta)
        return np.where(logsf < -1, np.log1p(-np.exp(logsf)), np.log(-np.expm1(logsf)))

    def ppf(self, q: Array, *theta: Array) -> Array:
        row, wanted = theta[0].astype(int), -np.log1p(-q)
        panel = (self.reached[1:, row] < wanted).sum(axis=0)
        with np.errstate(divide="ignore"):
            share = (wanted - self.reached[panel, row]) / self.totals[panel, row]
        return self.grid.times(panel, inverses(self.powers, row, panel, share))[0]

    def curves(self, row: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each panel that ends: times, their weights, and the survival by time and row."""
        cubics = polynomial.polyvander(POINTS, ORDER - 1)
        for panel, (powers, reached) in enumerate(
            zip(self.powers[:-1], self.reached, strict=False)
        ):
            times, slopes = self.grid.times(np.full(len(POINTS), panel), POINTS)
            graded = slopes / np.exp(polynomial.polyval(POINTS, self.grid.log_slopes[panel]))
            # An overflow would meet weights of both signs.
            rates = np.exp(np.minimum(cubics @ powers[:, row], 600))
            passed = ((TO_INTEGRALS * graded) @ rates).clip(0, self.totals[panel, row])
            yield times, SHARES * slopes, np.exp(-reached[row] - passed)

    def tail(self, row: Array) -> tuple[Array, Array]:
        """The survival at the last edge, and the mean wait from there."""
        return np.exp(-self.reached[-1, row]), np.exp(-self.powers[-1, 0, row])

    def moments(self, row: Array) -> tuple[Array, Array]:
        """The integrals of S(t) and of 2 t S(t), with t counted from the origin."""
        alive, wait = self.tail(row)
        first, second = alive * wait, 2 * alive * wait * (self.grid.ages[-1] + wait)
        for times, weights, survival in self.curves(row):
            first += weights @ survival
            second += (2 * (times - self.support.lower) * weights) @ survival
        return first, second

    def mean(self, *theta: Array) -> Array:
        return self.support.lower + self.moments(theta[0].astype(int))[0]

    def variance(self, *theta: Array) -> Array:
        first, second = self.moments(theta[0].astype(int))
        return np.where(np.isinf(second), np.inf, second - first**2)

    def crps(self, y: Array, level: Array, *theta: Array) -> Array:
        """|y - origin|, less twice the integral of S up to y, plus the whole integral of S²."""
        row, (panel, position) = theta[0].astype(int), self.grid.locate(y)
        alive, wait = self.tail(row)
        up_to_y, of_squares = np.zeros(len(y)), alive**2 * wait / 2
        for number, (_, weights, survival) in enumerate(self.curves(row)):
            up_to_y += (number < panel) * (weights @ survival)
            of_squares += weights @ survival**2
        broken = sum(
            share * self.grid.times(panel, at)[1] * np.exp(-self.cumulative(row, panel, at))
            for share, at in zip(SHARES, np.outer(POINTS, position), strict=True)
        )
        endless = alive * special.exprel(-position / wait)
        up_to_y += position * np.where(panel == self.grid.panels, endless, broken)
        return np.abs(y - self.support.lower) - 2 * up_to_y + of_squares


class HazardDistribution(Distribution):
    """Integrates each row's hazard once, however many times or levels are asked of it."""

    family: Any

    @functools.cached_property
    def tabulated(self) -> Distribution:
        return Tabulated.at(self.family.grid, self.family.log_hazards(*self.theta))

    def _apply(
        self, function: Callable[..., Array], values: list[Array], inside: Any, outside: Any
    ) -> Array:
        own = getattr(self.tabulated.family, function.__name__)
        return self.tabulated._apply(own, values, inside, outside)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        return self.tabulated.rvs(size, random_state)
