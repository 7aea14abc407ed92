"""DIC, WAIC and leave-one-out cross-validation, from each row's log-likelihood at each draw."""

import dataclasses
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import OgiveError, counted
from ogive.models import Model
from ogive.results import Fit, Request, log_mean
from ogive_engines.draws.estimate import Sampled, needs_draws
from ogive_engines.draws.psis import psis_loo

FEWEST_DRAWS_FOR_LOO = 25
DRAWS_FOR_UNITS = 400
"""A unit's likelihood is an integral, which is too dear for every draw."""
HIGHEST_PARETO_K = 0.7
HIGHEST_ROW_VARIANCE = 0.4


@dataclass(frozen=True, eq=False)
class Criterion:
    """On the scale of the AIC: lower is better."""

    name: str
    estimate: float
    std_error: float
    effective_parameters: float
    pointwise: pd.Series
    """For one observation in each row. Their sum, with the frequency weights, is `estimate`."""
    pareto_k: pd.Series | None = None
    notes: tuple[str, ...] = ()

    @property
    def elpd(self) -> float:
        """The expected log predictive density, as ArviZ and R's loo report it."""
        return -self.estimate / 2

    def __float__(self) -> float:
        return self.estimate

    def __repr__(self) -> str:
        lines = [
            f"{self.name} {self.estimate:.2f} (standard error {self.std_error:.2f}), "
            f"with {self.effective_parameters:.2f} effective parameters"
        ]
        if self.pareto_k is not None:
            lines.append(f"Highest Pareto k {self.pareto_k.max():.2f}")
        return "\n".join([*lines, *(textwrap.fill(note, 100) for note in self.notes)])


def row_logliks(model: Model, coefficients: Array, rows: Rows) -> Array:
    """Of one observation in each row, with shape (row, draw)."""
    count = coefficients.shape[1]
    total = np.zeros((rows.count, count))
    for part in model.parts(dataclasses.replace(rows, weights=None)):
        predictors = [predictor.at_draws(coefficients).ravel() for predictor in part.predictors]
        data = [np.repeat(column, count, axis=0) for column in part.data]
        values = part.function.loglik(data, predictors).reshape(-1, count)
        if part.weights is not None:
            values = values * part.weights[:, None]
        if part.owner is not None:
            entries = np.ones(len(values)), (part.owner, np.arange(len(values)))
            values = sparse.csr_array(entries, shape=(rows.count, len(values))) @ values
        total += values
    return total


def over_rows(
    model: Model, coefficients: Array, request: Request, reduce: Callable[..., Array], width: int
) -> Array:
    """`reduce(row_logliks)` for a few rows at a time, with shape (width, row)."""
    size = len(model.parameters) * coefficients.shape[1]
    size += sum(s.term.size for s in model.summands if not s.term.sparse)
    return request.map(lambda rows: reduce(row_logliks(model, coefficients, rows)), width, size)


def pointwise(
    model: Model,
    estimate: Sampled,
    request: Request,
    reduce: Callable[..., Array],
    width: int,
    at_mean: bool = False,
) -> tuple[Request, Array]:
    """The rows, or else the family's units, and `reduce` of their log-likelihoods at each draw."""
    family = model.family
    coefficients = estimate.coefficients[:, None] if at_mean else estimate.by_coefficient()
    if family.unit is None or not request.rows.count:
        return request, over_rows(model, coefficients, request, reduce, width)
    sp = {key: np.concatenate(draws) for key, draws in estimate.sp_by_smooth().items()}
    if at_mean:
        sp = {key: np.median(draws, axis=0, keepdims=True) for key, draws in sp.items()}
    logliks = family.unit_logliks(model, request.rows, coefficients, sp)
    return request.by_unit(family.unit), reduce(logliks)


def affordable(fit: Fit) -> Sampled:
    return fit.estimate_as(Sampled).thinned(DRAWS_FOR_UNITS if fit.model.family.unit else None)


def totalled(name: str, request: Request, elpd: Array, penalty: Array) -> Criterion:
    weights = request.rows.frequencies()
    if not weights.sum():
        raise OgiveError(f"The {name} needs at least one complete row, and the data has none.")
    seen, weights = np.flatnonzero(request.complete)[weights > 0], weights[weights > 0]
    values = -2 * elpd[seen]
    with np.errstate(invalid="ignore"):
        error = math.sqrt(weights @ (values - np.average(values, weights=weights)) ** 2)
    by_row = pd.Series(-2 * elpd, request.index, name=name)
    return Criterion(name, float(weights @ values), error, float(weights @ penalty[seen]), by_row)


@needs_draws
def dic(fit: Fit, data: Any = None) -> Criterion:
    """The deviance information criterion (Spiegelhalter et al., 2002), at the posterior mean of
    the coefficients. A loaded model needs its training `data`."""
    model, estimate, request = fit.model, affordable(fit), fit.observed(data)
    (_, [at_mean]), (request, [mean]) = (
        pointwise(model, estimate, request, lambda logliks: logliks.mean(axis=1)[None], 1, at_mean)
        for at_mean in (True, False)
    )
    penalty = 2 * (at_mean - mean)
    return totalled("DIC", request, at_mean - penalty, penalty)


@needs_draws
def waic(fit: Fit, data: Any = None) -> Criterion:
    """The widely applicable information criterion (Watanabe, 2010), whose penalty is the variance
    of each row's log-likelihood. `data` is as for `dic`."""

    def reduce(logliks: Array) -> Array:
        return np.array([log_mean(logliks, axis=1), logliks.var(axis=1, ddof=1)])

    request, (density, penalty) = pointwise(
        fit.model, affordable(fit), fit.observed(data), reduce, 2
    )
    high = int(np.sum(penalty > HIGHEST_ROW_VARIANCE))
    note = (
        f"Read with care: the fit leans so heavily on {counted(high)} that the WAIC may flatter "
        "it. Prefer loo()."
    )
    result = totalled("WAIC", request, density - penalty, penalty)
    return dataclasses.replace(result, notes=(note,) * bool(high))


@needs_draws
def loo(fit: Fit, data: Any = None) -> Criterion:
    """Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and
    Gabry, 2017). `data` is as for `dic`."""
    model, estimate, request = fit.model, affordable(fit), fit.observed(data)
    count = estimate.logliks.size
    if count < FEWEST_DRAWS_FOR_LOO:
        raise OgiveError(f"loo() needs at least {FEWEST_DRAWS_FOR_LOO} draws, not {count}.")
    request, (elpd, k, penalty) = pointwise(model, estimate, request, psis_loo, 3)
    limit = min(1 - 1 / math.log10(count), HIGHEST_PARETO_K)
    high = int(np.sum(k > limit))
    note = (
        f"Read with care: leaving out one row would change the fit too much to be estimated from "
        f"these draws, for {counted(high)} (Pareto k above {limit:.2f}). The LOO may flatter the "
        "model. Look at those rows in pareto_k, take more draws, or cross-validate with "
        "ogive.compare."
    )
    return dataclasses.replace(
        totalled("LOO", request, elpd, penalty),
        pareto_k=pd.Series(k, request.index, name="pareto_k"),
        notes=(note,) * bool(high),
    )
