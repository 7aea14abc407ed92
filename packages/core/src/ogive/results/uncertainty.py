"""Standard errors and posterior draws of the predictors in given rows."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.families import Predictor
from ogive.models import Model
from ogive.results.request import Request


def design_matrix(predictor: Predictor, estimate: Estimate) -> Matrix:
    write = predictor.sparse_matrix if len(estimate.precision) > 1 else predictor.matrix
    return write(len(estimate.coefficients))


def unseen_groups(model: Model, estimate: Estimate, rows: Rows) -> Iterator[dict[int, Matrix]]:
    """For each term that meets new groups, `Term.unseen` by the number of each predictor."""
    sp = {(smooth.parameter, smooth.label): np.array(smooth.sp) for smooth in estimate.smooths}
    for summand in model.summands:
        term, own = summand.term, sp.get((summand.parameter, summand.term.label))
        if own is None or not rows.count:
            continue
        numbers = [k for k, p in enumerate(model.outputs) if p == summand.parameter]
        roots = (term.unseen(model.rows_for(term, rows, k), own) for k in numbers)
        if (first := next(roots, None)) is not None:
            yield dict(zip(numbers, [first, *roots], strict=True))


def standard_errors(model: Model, estimate: Estimate, request: Request, units: Matrix) -> Array:
    """With shape (parameter, row). `units`, unless None, maps the coefficients to the model's."""

    def evaluate(rows: Rows) -> Array:
        matrices = (design_matrix(predictor, estimate) for predictor in model.predictors(rows))
        return np.array(
            [estimate.standard_errors(m if units is None else m @ units) for m in matrices]
        )

    errors = request.map(evaluate, len(model.outputs), estimate.width + 2)
    for roots in unseen_groups(model, estimate, request.rows):
        for k, root in roots.items():
            variances = errors[k, request.complete] ** 2 + (root**2).sum(axis=1)
            errors[k, request.complete] = np.sqrt(variances)
    return errors


def coefficient_draws(
    estimate: Estimate, units: Matrix, count: int, rng: np.random.Generator
) -> Array:
    """With shape (coefficient, draw)."""
    flat = estimate.draw(count, rng)[0].T
    return np.ascontiguousarray(flat) if units is None else units @ flat


def draws(
    model: Model, estimate: Estimate, request: Request, flat: Array, rng: np.random.Generator
) -> Array:
    """At the `coefficient_draws`, with shape (parameter, chain, draw, row)."""
    total = flat.shape[1]

    def evaluate(rows: Rows) -> Array:
        return np.vstack([predictor.at_draws(flat).T for predictor in model.predictors(rows)])

    values = request.map(evaluate, len(model.outputs) * total, estimate.width + total + 1)
    values = values.reshape(len(model.outputs), total, -1)
    for roots in unseen_groups(model, estimate, request.rows):
        effects = rng.normal(size=(next(iter(roots.values())).shape[1], total))
        for k, root in roots.items():
            values[k][:, request.complete] += (root @ effects).T
    return values[:, None]
