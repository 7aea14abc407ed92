"""Scales quantile regression by the density of the residuals at the quantile.

The check loss divided by s = q(1 - q) / f, where 1 / f is Tukey's sparsity, has the curvature that
gives a sample quantile its variance. The likelihood's own scale is the mean check loss, which
follows the tails instead: skewness or one outlier makes it many times s. So pilot fits estimate s,
and the family's rounding and learning rate are set by it.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Engine, Estimate, Newton, Run
from ogive.errors import counted
from ogive.families import Family
from ogive.formulas import quoted
from ogive.models import Frame, Model, Posterior

PILOT = Newton(max_iterations=25, tolerance=1e-2)
MOST_PILOTS = 12
SETTLED = 1.5
"""A pilot whose scale was right within this factor is the last."""
FENCE = 10.0
"""A check loss of this many s is exceeded by one row in 22,000 of the distribution itself."""
WINSORISED = "(winsorised)"

Scaled = Callable[..., Family]
"""Makes the family for a ratio of s to sigma, and a number of rows to a coefficient."""


@dataclass(frozen=True)
class Pilot:
    """A rough `mu` and `sigma` for each row: those of a fit, or without one a `constant` mu."""

    model: Model
    estimate: Estimate | None = None
    constant: float = 0.0

    @property
    def edf(self) -> float:
        return self.estimate.edf if self.estimate else 1.0

    def parameters(self, rows: Rows) -> tuple[Array | float, Array | float]:
        if self.estimate is None:
            return self.constant, 1.0
        beta = self.estimate.coefficients
        mu, *sigma = self.model.family.theta([eta(beta) for eta in self.model.predictors(rows)])
        return mu, sigma[0] if sigma else 1.0

    def residuals(self, rows: Rows) -> Array:
        mu, sigma = self.parameters(rows)
        return (rows.numbers(self.model.response[0]) - mu) / sigma

    def losses(self, rows: Rows, quantile: float) -> Array:
        z = self.residuals(rows)
        return z * (quantile - (z < 0))

    def mean_loss(self, rows: Rows, quantile: float, cap: float = np.inf) -> float:
        total = rows.total(lambda own: own.frequencies() @ self.losses(own, quantile).clip(0, cap))
        return float(total / rows.size[1])

    def scale(self, rows: Rows, quantile: float) -> float:
        """s, from a difference quotient of the residuals' quantiles (Siddiqui, 1960)."""
        count = max(rows.size[1], 10.0)
        z, tail = special.ndtri(quantile), min(quantile, 1 - quantile)
        # Bofinger's (1975) bandwidth, beside the rows that the fit has drawn onto itself.
        reach = (4.5 * stats.norm.pdf(z) ** 4 / (2 * z * z + 1) ** 2 / count) ** 0.2
        reach, drawn = max(reach, 2 / count), min(self.edf / count / 2, 0.1)
        # The window leaves out the two outermost rows, and half the tail.
        outer = max(tail - reach - drawn, tail / 2, 2.5 / count)
        levels = np.array([outer, min(max(tail, outer) + reach + drawn, 1 - outer / 2)])
        share = max(levels[1] - levels[0] - 2 * drawn, reach)
        levels = levels if quantile <= 0.5 else 1 - levels[::-1]
        lower, upper = rows.quantiles(lambda own: (self.residuals(own), own.weights), [*levels])
        # Ties at the quantile have no density, and s would vanish.
        usual = rows.quantiles(lambda own: (self.losses(own, quantile), own.weights), [0.75])[0]
        scale = max(tail * (1 - tail) * (upper - lower) / share, usual / FENCE)
        return float(scale or self.mean_loss(rows, quantile))

    def winsorised(self, frame: Frame, quantile: float, cap: float) -> Frame:
        """With each response moved in until its loss is at most `cap`. It stays on its side of
        `mu`, which is all that a quantile sees of it, and no longer drags `sigma`."""

        def move(rows: Rows) -> Rows:
            mu, sigma = self.parameters(rows)
            y = rows.numbers(self.model.response[0])
            y = y.clip(mu - cap * sigma / (1 - quantile), mu + cap * sigma / quantile)
            return dataclasses.replace(rows, columns=rows.columns | {WINSORISED: y})

        far = frame.rows.total(lambda own: int((self.losses(own, quantile) > cap).sum()))
        if not far:
            return frame
        note = f"Far responses count for their side of the quantile alone: {counted(far)}."
        scope = frame.rows.scope
        scope = dataclasses.replace(scope, kinds=scope.kinds | {WINSORISED: "number"})
        return dataclasses.replace(
            frame,
            model=dataclasses.replace(frame.model, response=(quoted(WINSORISED),), scope=scope),
            rows=dataclasses.replace(frame.rows, scope=scope).changed(move),
            notes=(*frame.notes, note),
        )


def calibrated(
    scaled: Scaled, quantile: float, frame: Frame, engine: Engine
) -> tuple[Frame, Estimate | None]:
    """An engine that selects or splits has the quantile of all rows for a pilot."""
    rows, model = frame.rows, frame.model
    if model.has_intervals or model.summands[0].parameter != "mu":
        return frame, None
    pilot = marginal(frame, quantile)
    if engine.splits:  # a forest keeps the responses themselves, so none is moved
        return rescaled(scaled, quantile, frame, pilot, np.inf), None
    if engine.grows or not engine.intervals:
        # The covariates may explain any loss that more than two rows reach.
        level = max(1 - 2.5 / rows.size[1], 0.5)
        reached = rows.quantiles(lambda own: (pilot.losses(own, quantile), own.weights), [level])
        return rescaled(scaled, quantile, frame, pilot, 2 * reached[0]), None
    varying = {s.parameter for s in model.summands if s.term.variables}
    if not (varying or model.offsets):
        return rescaled(scaled, quantile, frame, pilot), None
    # Few rows steer an outer quantile, so it is approached from the median.
    pilot = marginal(frame, 0.5)
    for level in dict.fromkeys([0.5, quantile]):
        pilot = locate(scaled(1.0, 1.0, quantile=level, calibrate=True), level, frame, pilot)
    current, start = rescaled(scaled, quantile, frame, pilot), pilot.estimate
    if start:
        sigma = pilot.mean_loss(rows, quantile, FENCE * pilot.scale(rows, quantile))
        beta = current.posterior([0.0, sigma]).start()
        beta[: pilot.model.size] = start.coefficients
        start = dataclasses.replace(start, coefficients=beta, smooths=())
    for _ in range(2 * ("sigma" in varying)):
        start = rough_fit(current.posterior(), start)
        current = rescaled(scaled, quantile, frame, Pilot(model, start))
    return current, start


def marginal(frame: Frame, quantile: float) -> Pilot:
    y = frame.model.response[0]
    constant = frame.rows.quantiles(lambda own: (own.numbers(y), own.weights), [quantile])
    return Pilot(frame.model, constant=float(constant[0]))


def rough_fit(posterior: Posterior, start: Estimate | None) -> Estimate:
    return PILOT.estimate(posterior, start, Run(np.random.default_rng(0)))


def locate(family: Family, quantile: float, frame: Frame, pilot: Pilot) -> Pilot:
    """Fits of `mu` alone, each with `sigma` held at the s of the one before."""
    model, rows = frame.model, frame.rows
    summands = tuple(s for s in model.summands if s.parameter == "mu")
    offsets = tuple(offset for offset in model.offsets if offset[0] == "mu")
    size, used = summands[-1].columns.stop, np.inf
    for _ in range(MOST_PILOTS):
        scale = pilot.scale(rows, quantile)
        if not 0 < scale < used / SETTLED:
            break
        held = family.fixed(sigma=scale)
        own = dataclasses.replace(model, family=held, summands=summands, offsets=offsets, size=size)
        posterior = dataclasses.replace(frame, model=own).posterior([pilot.constant])
        pilot, used = Pilot(own, rough_fit(posterior, pilot.estimate), pilot.constant), scale
    return pilot


def rescaled(
    scaled: Scaled, quantile: float, frame: Frame, pilot: Pilot, least_cap: float = 0.0
) -> Frame:
    rows = frame.rows
    if not (scale := pilot.scale(rows, quantile)):  # the pilot fits every row exactly
        return frame
    cap = max(FENCE * scale, least_cap)
    ratio = scale / pilot.mean_loss(rows, quantile, cap)
    model = dataclasses.replace(frame.model, family=scaled(ratio, rows.size[1] / pilot.edf))
    return pilot.winsorised(dataclasses.replace(frame, model=model), quantile, cap)
