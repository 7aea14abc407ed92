"""Each row's contribution to the gradient of the log-likelihood."""

import functools

import numpy as np
from scipy import sparse

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.models import Model
from ogive.results.request import Request
from ogive.terms import check_size


def score_table(model: Model, estimate: Estimate, request: Request, by: Model) -> Array:
    """With shape (row, coefficient of `by`): the same family, with any terms in its predictors."""
    check_size("A table of scores", by.size)
    scores = functools.partial(row_scores, model, by, estimate.at(model, request.rows))
    if (model.partition or model.family.unit) and request.rows.count:
        return request.fill(scores(request.rows)).T
    return request.map(scores, by.size, by.size + 1).T


def row_scores(model: Model, by: Model, coefficients: Array, rows: Rows) -> Array:
    total = np.zeros((rows.count, by.size))
    for part, reported in zip(model.parts(rows), by.parts(rows), strict=True):
        scores = part.function.expand(part.data, part.at(coefficients)).score
        contributions = np.zeros((part.predictors[0].rows, by.size))
        for score, predictor in zip(scores, reported.predictors, strict=True):
            for columns, design in predictor.designs.items():
                contributions[:, columns.start : columns.stop] += dense(
                    score.times(design, None)
                    if predictor.at_nodes
                    else sparse.diags_array(score) @ design.matrix()
                )
        contributions *= 1 if part.weights is None else part.weights[:, None]
        if part.owner is None:
            total += contributions
        else:
            np.add.at(total, part.owner, contributions)
    return total.T
