"""Standard errors and posterior draws of the predictors in given rows."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.engines import Estimate, Smooth
from ogive.engines.satterthwaite import satterthwaite
from ogive.families import Predictor
from ogive.models import Model
from ogive.results.request import Request


def design_matrix(predictor: Predictor, estimate: Estimate) -> Matrix:
    write = predictor.sparse_matrix if len(estimate.precision) > 1 else predictor.matrix
    return write(len(estimate.coefficients))


def unseen_groups(
    model: Model, estimate: Estimate, rows: Rows
) -> Iterator[tuple[Smooth, dict[int, Matrix]]]:
    """For each term that meets new groups, `Term.unseen` by the number of each predictor."""
    smooths = {(smooth.parameter, smooth.label): smooth for smooth in estimate.smooths}
    for summand in model.summands:
        term, smooth = summand.term, smooths.get((summand.parameter, summand.term.label))
        if smooth is None or not rows.count:
            continue
        numbers = [k for k, p in enumerate(model.outputs) if p == summand.parameter]
        roots = (term.unseen(model.rows_for(term, rows, k), np.array(smooth.sp)) for k in numbers)
        if (first := next(roots, None)) is not None:
            yield smooth, dict(zip(numbers, [first, *roots], strict=True))


def errors_and_df(
    model: Model, estimate: Estimate, request: Request, units: Matrix, with_df: bool = True
) -> tuple[Array, Array]:
    """Standard errors and their degrees of freedom, each with shape (parameter, row). `units`,
    unless None, maps the coefficients to the model's.

    A new group adds the variance between groups. The errors of the two variances are taken to add
    up, as they do in a one-way layout.
    """

    def evaluate(rows: Rows) -> Array:
        values = np.full((2, len(model.outputs), rows.count), np.inf)
        for k, predictor in enumerate(model.predictors(rows)):
            matrix = design_matrix(predictor, estimate)
            matrix = matrix if units is None else matrix @ units
            values[0, k] = estimate.standard_errors(matrix)
            if with_df:
                values[1, k] = estimate.degrees_of_freedom(matrix)
        return values.reshape(-1, rows.count)

    errors, df = np.split(request.map(evaluate, 2 * len(model.outputs), estimate.width + 2), 2)
    for smooth, roots in unseen_groups(model, estimate, request.rows):
        for k, root in roots.items():
            between = (root**2).sum(axis=1)
            new, between = np.flatnonzero(request.complete)[between > 0], between[between > 0]
            variances = errors[k, new] ** 2
            noise = variances / np.sqrt(df[k, new]) + between / np.sqrt(smooth.variation_df)
            df[k, new] = satterthwaite(variances + between, np.sqrt(2) * noise[None])
            errors[k, new] = np.sqrt(variances + between)
    return errors, df


def knows_variances(model: Model, estimate: Estimate, rows: Rows) -> bool:
    """Whether all degrees of freedom in these rows are infinite."""
    if estimate.nudge_root is not None or np.isfinite(estimate.residual_df):
        return False
    return all(np.isinf(own.variation_df) for own, _ in unseen_groups(model, estimate, rows))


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
    for _, roots in unseen_groups(model, estimate, request.rows):
        effects = rng.normal(size=(next(iter(roots.values())).shape[1], total))
        for k, root in roots.items():
            values[k][:, request.complete] += (root @ effects).T
    return values[:, None]
