"""The sandwich covariance A⁻¹ (Σ u u' + S) A⁻¹, for the penalised curvature A, the penalty S, and
the score u of each row (White, 1982) or each cluster (Liang and Zeger, 1986). It holds when the
model is wrong, or rows are dependent within clusters."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, dense
from ogive.engines import GaussianEstimate
from ogive.errors import OgiveError
from ogive.models import Likelihood, positions
from ogive.parallel import serial_blas
from ogive.results import Fit, Request, fitted_rows, needs_mode, score_table
from ogive_transformation.fitted_rows import group_codes


@needs_mode
def sandwich(fit: Fit, terms: Any = None, *, cluster: Any = None, data: Any = None) -> pd.DataFrame:
    """The robust covariance of all coefficients, or of those of some terms, like `vcov`.

    cluster: A column's name, or a value for each row. Clusters are independent; their rows need
        not be. The result then has the factor G / (G - 1), for G clusters.
    data: The fitted data, for a loaded model or for a `cluster` that is no column of the model.
    """
    model, estimate = fit.model, fit.estimate_as(GaussianEstimate)
    request = fitted_rows(fit, data, "sandwich()")
    if cluster is not None and (grouped := [s.term for s in model.summands if s.term.sparse]):
        raise OgiveError(
            f"{grouped[0].label} already models the dependence of rows. Use it or cluster=."
        )
    columns = [column for summand in model.only(terms).summands for column in summand.columns]
    estimate.check_covariance(len(columns), "sandwich")
    with serial_blas:
        # How each chosen coefficient answers a change in the gradient.
        answers = np.zeros((model.size, len(columns)))
        chosen = dense(model.to_data_units[columns][:, estimate.index]).T
        answers[estimate.index] = estimate.factor.solve(chosen)
        if cluster is not None:
            covariance = by_cluster(
                fit, request, answers, group_codes(request, data, cluster, "cluster")
            )
        elif unit := model.family.unit:
            covariance = by_cluster(
                fit, request, answers, group_codes(request, None, unit, "cluster")
            )
        else:
            covariance = by_row(fit, request, answers)
        covariance = model.family.learning_rate**2 * covariance + from_penalties(fit, answers)
        if estimate.widening is not None:  # for the error of the smoothing parameters
            covariance += (moves := chosen.T @ estimate.widening) @ moves.T
    return pd.DataFrame(covariance, model.index[columns], model.index[columns])


def by_cluster(fit: Fit, request: Request, answers: Array, codes: Array) -> Array:
    count = np.count_nonzero(np.bincount(codes, request.rows.frequencies()))
    if count < 2:
        raise OgiveError("cluster= needs at least two clusters, and there is one.")
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    influence = members @ scores(fit, request) @ answers
    return influence.T @ influence * count / (count - 1)


def by_row(fit: Fit, request: Request, answers: Array) -> Array:
    """Where each row is in one part alone, the scores' products are an X'WX, and need no table."""
    model, rows = fit.model, request.rows
    likelihood = Likelihood.of(model, rows)
    predictors = [predictor for chunk in likelihood.chunks for predictor in chunk.part.predictors]
    if likelihood.rows != rows.count or any(predictor.at_nodes for predictor in predictors):
        weights = rows.frequencies()
        influence = (
            scores(fit, request) @ answers / np.sqrt(np.where(weights > 0, weights, 1))[:, None]
        )
        return influence.T @ influence
    terms = tuple(s.columns for s in sorted(model.summands, key=lambda s: s.term.sparse))

    def products(chunk: Any) -> Any:
        score = chunk.derivatives(fit.estimate.coefficients).score
        pairs = itertools.combinations_with_replacement(range(len(score)), 2)
        return chunk.curvature(terms, {(j, k): score[j] * score[k] for j, k in pairs})

    ordered = answers[positions(terms)]
    return ordered.T @ (likelihood.total(products) @ ordered)


def scores(fit: Fit, request: Request) -> Array:
    return score_table(fit.model, fit.estimate, request, fit.model)[request.complete]


def from_penalties(fit: Fit, answers: Array) -> Array | float:
    """The allowance for smoothing bias that `vcov` has too."""
    penalties = [(s, penalty) for s in fit.model.summands for penalty in s.term.penalties()]
    total: Array | float = 0.0
    for (summand, penalty), smooth in zip(penalties, fit.estimate.smooths, strict=True):
        own = answers[summand.columns[penalty.columns]]
        total += own.T @ (penalty.matrix(np.array(smooth.sp)) @ own)
    return total
