"""Standard errors and posterior draws of the predictors in given rows."""

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.models import Model
from ogive.results.request import Request


def standard_errors(model: Model, estimate: Estimate, request: Request, units: Matrix) -> Array:
    """With shape (parameter, row). `units`, unless None, maps the coefficients to the model's."""

    def evaluate(rows: Rows) -> Array:
        matrices = [predictor.matrix(model.size) for predictor in model.predictors(rows)]
        return np.array(
            [estimate.standard_errors(m if units is None else m @ units) for m in matrices]
        )

    return request.map(evaluate, len(model.parameters), model.size + 1)


def draws(
    model: Model, estimate: Estimate, request: Request, count: int, rng: np.random.Generator
) -> Array:
    """With shape (parameter, chain, draw, row)."""
    coefficients = estimate.draw(count, rng)
    flat = coefficients.reshape(-1, model.size)

    def evaluate(rows: Rows) -> Array:
        return np.vstack([flat @ p.matrix(model.size).T + p.offset for p in model.predictors(rows)])

    values = request.map(evaluate, len(model.parameters) * len(flat), model.size + len(flat))
    return values.reshape(len(model.parameters), *coefficients.shape[:2], -1)
