"""Standard errors and posterior draws of the predictors in given rows."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.designs import Dense, Design, row_products
from ogive.engines import Estimate, GaussianEstimate, Smooth
from ogive.engines.satterthwaite import satterthwaite
from ogive.families import Predictor
from ogive.models import Model, Summand
from ogive.parallel import CHUNK_ROWS
from ogive.results.request import ENTRIES_AT_ONCE, Request
from ogive.terms import Linear

MANY_ROWS = 2000
MOST_DOUBT = 1.0
"""On a log or logit scale. More would make the ends of an interval absurd."""


def design_matrix(predictor: Predictor, estimate: Estimate, units: Matrix = None) -> Matrix:
    write = predictor.sparse_matrix if estimate.width < len(estimate.index) else predictor.matrix
    matrix = write(len(estimate.coefficients))
    return matrix if units is None else matrix @ units


def unseen_effects(
    model: Model, estimate: Estimate, rows: Rows
) -> Iterator[tuple[Smooth, dict[int, Matrix]]]:
    """For each term that meets new groups or leaves the data, and by the number of each predictor,
    a matrix U such that the unknown effects are U times standard normal noise."""
    smooths = {(smooth.parameter, smooth.label): smooth for smooth in estimate.smooths}

    def root_of(summand: Summand, smooth: Smooth, own: Rows) -> Matrix:
        doubt = summand.term.doubt(own, estimate.coefficients[summand.columns])
        if doubt is None:
            return summand.term.unseen(own, np.array(smooth.sp))
        most = MOST_DOUBT if model.family.links[summand.parameter].unit_free else np.inf
        return doubt.clip(-most, most)[:, None]

    for summand in model.summands if rows.count else ():
        labels = (penalty.label for penalty in summand.term.penalties())
        smooth = smooths.get((summand.parameter, next(labels, "")))
        if isinstance(summand.term, Linear) and summand.term.limits:
            smooth = Smooth(summand.parameter, summand.term.label, sp=(), edf=summand.term.size)
        if smooth:
            numbers = [k for k, p in enumerate(model.outputs) if p == summand.parameter]
            roots = (
                root_of(summand, smooth, model.rows_for(summand.term, rows, k)) for k in numbers
            )
            if (first := next(roots, None)) is not None:
                pairs = zip(numbers, [first, *roots], strict=True)
                yield smooth, {k: root for k, root in pairs if root is not None}


def unseen_variances(
    model: Model, estimate: Estimate, request: Request
) -> Iterator[tuple[int, Array, float]]:
    """For each of the `unseen_effects`: its predictor's number, its variance in every row, and that
    variance's degrees of freedom."""
    for smooth, roots in unseen_effects(model, estimate, request.rows):
        for k, root in roots.items():
            variances = np.zeros(len(request.index))
            variances[request.complete] = (root**2).sum(axis=1)
            yield k, variances, smooth.variation_df


def covariances(
    model: Model,
    estimate: Estimate,
    request: Request,
    units: Matrix,
    pairs: Sequence[tuple[int, int]],
) -> Array:
    """Those that the coefficients give to pairs of predictors, with shape (pair, row). `units`,
    unless None, maps the coefficients to the model's."""

    def from_matrices(rows: Rows) -> Array:
        matrices = [design_matrix(p, estimate, units) for p in model.predictors(rows)]
        errors = [estimate.standard_errors(matrix) for matrix in matrices]

        def between(j: int, k: int) -> Array:
            # The sum of two standardised predictors has the variance 2 + 2 corr.
            total = sum(
                sparse.diags_array(1 / np.where(errors[n] > 0, errors[n], 1)) @ matrices[n]
                for n in (j, k)
            )
            return errors[j] * errors[k] * (estimate.standard_errors(total) ** 2 / 2 - 1)

        return np.array([errors[j] ** 2 if j == k else between(j, k) for j, k in pairs])

    def from_designs(rows: Rows) -> Array:
        designs = [with_dense_joined(predictor) for predictor in model.predictors(rows)]
        entries = functools.cache(lambda design: design.entries())
        values = np.zeros((len(pairs), rows.count))
        for total, (j, k) in zip(values, pairs, strict=True):
            for a, (first, left) in enumerate(designs[j]):
                for b, (second, right) in enumerate(designs[k]):
                    if (j != k or a <= b) and (middle := whole[np.ix_(first, second)]).any():
                        middle *= 1 + (j == k and a < b)
                        total += row_products(left, middle, right, rows.count, entries)
            if j == k:
                np.maximum(total, 0, out=total)
        return values

    size = len(estimate.coefficients)
    # With many rows it pays to write out the covariance, and to leave the designs as they are.
    is_sparse = estimate.width < len(estimate.index)
    if is_sparse or request.rows.count < max(size, MANY_ROWS) or model.whole:
        return request.map(from_matrices, len(pairs), len(model.outputs) * estimate.width + 2)
    root = estimate.covariance_root(
        sparse.eye_array(size, format="csr") if units is None else units
    )
    whole = root.T @ root
    return request.map(from_designs, len(pairs), ENTRIES_AT_ONCE // CHUNK_ROWS)


def with_dense_joined(predictor: Predictor) -> list[tuple[list[int], Design]]:
    """Each design with the numbers of its coefficients."""
    dense = {c: own.columns for c, own in predictor.designs.items() if isinstance(own, Dense)}
    designs = [(list(c), own) for c, own in predictor.designs.items() if c not in dense]
    if dense:
        designs.append(([n for c in dense for n in c], Dense(np.vstack(list(dense.values())))))
    return designs


def degrees_of_freedom(model: Model, estimate: Estimate, request: Request, units: Matrix) -> Array:
    """Those of the coefficients' part of each standard error, with shape (parameter, row)."""
    if not isinstance(estimate, GaussianEstimate):
        return np.full((len(model.outputs), len(request.index)), np.inf)

    def evaluate(rows: Rows) -> Array:
        matrices = (design_matrix(p, estimate, units) for p in model.predictors(rows))
        return np.array([estimate.degrees_of_freedom(matrix) for matrix in matrices])

    if estimate.nudge_root is None or not estimate.nudged_factors:
        return np.full((len(model.outputs), len(request.index)), estimate.residual_df)
    return request.map(evaluate, len(model.outputs), estimate.width + 2)


def errors_and_df(
    model: Model, estimate: Estimate, request: Request, units: Matrix, with_df: bool = True
) -> tuple[Array, Array]:
    """Standard errors and their degrees of freedom, each with shape (parameter, row).

    A new group adds the variance between groups. The errors of the two variances are taken to add
    up, as they do in a one-way layout.
    """
    given = model, estimate, request, units
    errors = np.sqrt(covariances(*given, [(k, k) for k in range(len(model.outputs))]))
    df = degrees_of_freedom(*given) if with_df else np.full(errors.shape, np.inf)
    for k, unseen, unseen_df in unseen_variances(model, estimate, request):
        new = np.flatnonzero(unseen > 0)
        variances, between = errors[k, new] ** 2, unseen[new]
        noise = variances / np.sqrt(df[k, new]) + between / np.sqrt(unseen_df)
        df[k, new] = satterthwaite(variances + between, np.sqrt(2) * noise[None])
        errors[k, new] = np.sqrt(variances + between)
    return errors, df


def knows_variances(model: Model, estimate: Estimate, rows: Rows) -> bool:
    """Whether all degrees of freedom in these rows are infinite."""
    if isinstance(estimate, GaussianEstimate) and (
        estimate.nudge_root is not None or np.isfinite(estimate.residual_df)
    ):
        return False
    return all(np.isinf(own.variation_df) for own, _ in unseen_effects(model, estimate, rows))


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
    for _, roots in unseen_effects(model, estimate, request.rows):
        effects = rng.normal(size=(next(iter(roots.values())).shape[1], total))
        for k, root in roots.items():
            values[k][:, request.complete] += (root @ effects).T
    return values[:, None]
