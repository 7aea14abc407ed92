"""The conditional model, in which all of θ depends on the covariates and always rises.

θ = (shift + size * (cumulative shares - their value at the middle)) / scale. The shares of the
rises of θ are positive and add up to one. Their logarithms are a polynomial in the number of the
rise, with the logs of `shape_1`, `shape_2` and so on as its coefficients. So a change of location
or of spread needs one parameter alone, and with all shapes at one a polynomial is a straight line.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.families import Data, Derivatives, Part
from ogive.jit import kernel
from ogive_transformation.bases import Window
from ogive_transformation.chain_rule import chained
from ogive_transformation.forms import Build, Form
from ogive_transformation.latent import Latent

LARGEST_LOG = 300.0


@dataclass(frozen=True, eq=False)
class ConditionalForm(Form):
    @property
    def parameters(self) -> Mapping[str, str]:
        shapes = [f"shape_{degree}" for degree in range(1, self.basis.width - 1)]
        return {"shift": "identity"} | dict.fromkeys(["scale", *shapes], "log")

    @functools.cached_property
    def contrasts(self) -> Array:
        """Orthogonal polynomials with a mean square of one, with shape (rise, shape)."""
        count = self.basis.width - 1
        powers = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), count - 1)
        axes, triangle = np.linalg.qr(powers)
        return (axes * np.sign(triangle.diagonal()))[:, 1:] * np.sqrt(count)

    @functools.cached_property
    def steps(self) -> Array:
        """θ from the shares, with shape (coefficient, rise)."""
        order, start = self.basis.width - 1, self.basis.start
        middle = np.clip(order / 2 - np.arange(order), 0, 1)
        return (np.tri(order + 1, order, -1) - middle) * (start[-1] - start[0])

    def start(self) -> list[float]:
        """The marginal distribution, drawn towards a straight line."""
        rises = np.diff(self.basis.start)
        logs = np.log(rises + rises.mean()) @ self.contrasts / len(rises)
        theta = self.coefficients([np.zeros(1), np.ones(1), *np.exp(logs)[:, None]])[:, 0]
        return [float(np.mean(self.basis.start - theta)), 1.0, *np.exp(logs)]

    def rises(self, log_shapes: Sequence[Array], rows: int) -> Array:
        """In proportion to the shares."""
        logs = self.contrasts @ np.reshape(log_shapes, (len(log_shapes), rows))
        # The logs of a row add up to zero, so most often none is large enough to overflow.
        if not logs.max(initial=0) <= LARGEST_LOG:
            logs -= logs.max(axis=0)
        return np.exp(logs, out=logs)

    def coefficients(self, arguments: Sequence[Array]) -> Array:
        shift, scale, *shapes = arguments
        rises = self.rises([np.log(shape) for shape in shapes], len(shift))
        return (shift + self.steps @ (rises / rises.sum(axis=0))) / scale

    def tempered(self, centre: Sequence[Array], arguments: Sequence[Array]) -> Sequence[Array]:
        """A change of shape is shortened until it no more than doubles or halves any rise. The
        likelihood is about quadratic in the rises, and far from that in their logarithms."""
        if len(arguments) == 2:
            return arguments
        shapes = np.array(centre[2:])[:, None]
        changes = np.log(np.array(arguments[2:]) / shapes)
        largest = np.abs(np.tensordot(self.contrasts, changes, 1)).max(axis=0)
        return *arguments[:2], *(shapes * np.exp(changes / np.maximum(largest / np.log(2), 1)))

    def part(self, latent: Latent, window: Window, rows: Rows, build: Build) -> Part:
        # Rounding must not make the slope of a step negative.
        gaps = np.maximum(window.gaps.T @ self.steps, 0)
        data = [window.kind, window.log_jacobian, window.values.T @ self.steps, gaps]
        predictors = self.argument_predictors(rows, build)
        return Part(ConditionalLikelihood(self, latent), data, predictors, rows.weights)


@dataclass(frozen=True)
class ConditionalLikelihood:
    """The data are those of `Latent`, then what each share adds to z and to the gap."""

    form: ConditionalForm
    latent: Latent

    def transformed(self, data: Data, predictors: Sequence[Array], derivatives: bool) -> Array:
        shift, log_scale, *log_shapes = predictors
        rises = self.form.rises(log_shapes, len(shift))
        table = np.empty((2, 1 + derivatives * len(predictors), len(shift)))
        transform(data[2], data[3], shift, np.exp(-log_scale), rises, self.form.contrasts, table)
        return table

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        z, gap = self.transformed(data, predictors, False)
        return self.latent.loglik(data, [z[0], gap[0]])

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        z, gap = self.transformed(data, predictors, True)
        return chained(self.latent, data, [z[0], gap[0]], z[1:], gap[1:])


@kernel
def transform(
    values: Array,
    gaps: Array,
    shift: Array,
    factor: Array,
    rises: Array,
    contrasts: Array,
    table: Array,
) -> None:
    """For z and then the gap: its value, and as many derivatives as `table` has room for."""
    count = len(rises)
    to_z, to_gap = np.empty(count), np.empty(count)
    for row in range(len(shift)):
        total = height = gap = 0.0
        for k in range(count):
            total += rises[k, row]
            height += rises[k, row] * values[row, k]
            gap += rises[k, row] * gaps[row, k]
        share = 1 / total
        height, gap = height * share, gap * share
        table[0, 0, row], table[1, 0, row] = (shift[row] + height) * factor[row], gap * factor[row]
        if table.shape[1] == 1:
            continue
        table[0, 1, row], table[1, 1, row] = factor[row], 0.0
        table[0, 2, row], table[1, 2, row] = -table[0, 0, row], -table[1, 0, row]
        for k in range(count):
            scaled = rises[k, row] * share * factor[row]
            to_z[k], to_gap[k] = scaled * (values[row, k] - height), scaled * (gaps[row, k] - gap)
        for shape in range(count - 1):
            by_z = by_gap = 0.0
            for k in range(count):
                by_z += to_z[k] * contrasts[k, shape]
                by_gap += to_gap[k] * contrasts[k, shape]
            table[0, 3 + shape, row], table[1, 3 + shape, row] = by_z, by_gap
