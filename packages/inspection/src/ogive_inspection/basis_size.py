"""Whether a smooth's basis is too small for the data.

The rows are cut into cells, several times as many as the basis has functions. A score test then
asks whether a step function on those cells would add anything that the basis cannot express.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.designs import Design, Indexed
from ogive.errors import DataError, OgiveError
from ogive.families import Derivatives, Part
from ogive.models import Likelihood, Model, Summand, labelled
from ogive.parallel import serial_blas
from ogive.results import Fit
from ogive.terms import Term

CELLS_PER_FUNCTION = 3
MOST_CELLS = 1000
ROWS_PER_CELL = 15
MOST_INPUTS = 3
MOST_NOISE = 3
FALSE_ALARMS = 0.001
"""The chance that any smooth of a right model is called too small."""
NEARLY_ALL = 0.8
"""The share of its size beyond which an edf is the verdict, where there is no test."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Steps(Term):
    """An indicator of each cell, for each level of the factors, times any multiplier."""

    cuts: dict[str, Array]
    levels: dict[str, tuple[str, ...]]
    multipliers: tuple[str, ...]

    @property
    def shape(self) -> list[int]:
        return [*map(len, self.levels.values()), *(len(cuts) + 1 for cuts in self.cuts.values())]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def design(self, rows: Rows) -> Design:
        places = [rows.codes(variable, levels) for variable, levels in self.levels.items()]
        places += [np.searchsorted(cuts, rows.numbers(v)) for v, cuts in self.cuts.items()]
        factors = [rows.numbers(variable) for variable in self.multipliers]
        return Indexed(
            np.ravel_multi_index(places, self.shape),
            sparse.eye_array(self.size, format="csr"),
            multiplier=np.prod(factors, axis=0) if factors else None,
        )


def steps_beside(model: Model, term: Term, rows: Rows) -> Steps | None:
    """None unless the term is a smooth in a few numbers."""
    axes, profiles = term.axes(), model.scope.profiles
    levels = {v: profiles[v].levels for v in axes if profiles[v].levels}
    inputs = [v for v, held in axes.items() if held is None and v not in levels]
    if not term.penalties() or term.sparse or term.named or not 0 < len(inputs) <= MOST_INPUTS:
        return None
    weights = rows.frequencies()
    cells = min(CELLS_PER_FUNCTION * term.size, MOST_CELLS, weights.sum() / ROWS_PER_CELL)
    each = max(round((cells / math.prod(map(len, levels.values()))) ** (1 / len(inputs))), 2)
    shares = np.arange(1, each) / each * (1 - 1e-9)
    cuts = {
        v: np.unique(np.quantile(rows.numbers(v), shares, weights=weights, method="inverted_cdf"))
        for v in inputs
    }
    multipliers = tuple(v for v, held in axes.items() if held is not None)
    return Steps(
        label="steps", variables=term.variables, cuts=cuts, levels=levels, multipliers=multipliers
    )


def dispersion(expanded: list[tuple[Part, Derivatives]], summand: Summand, cells: int) -> float:
    """How much more the scores vary than the family expects; the basis is not to blame for that."""
    part, own, k = next(
        (part, own, k)
        for part, own in expanded
        for k, predictor in enumerate(part.predictors)
        if summand.columns in predictor.designs
    )
    weights = np.ones(len(own.score[k])) if part.weights is None else part.weights
    curvature = np.broadcast_to(own.weights[k, k], weights.shape)
    mean, square = (np.average(values, weights=weights) for values in (curvature, curvature**2))
    if mean <= 0:
        return 1.0
    excess = max(np.average(own.score[k] ** 2, weights=weights) / mean, 1.0)
    # A cell's observed information is noisy, and dividing by it inflates the statistic.
    noise = min(square / mean**2 - 1, MOST_NOISE) * cells / weights.sum() if own.observed else 0
    return float(excess * (1 + noise))


def score_test(fit: Fit, rows: Rows, summand: Summand, steps: Steps) -> tuple[float, int]:
    """The statistic and its degrees of freedom, given the parameter's dense terms in those
    variables and its intercept."""
    model, coefficients = fit.model, fit.estimate.coefficients
    added = Summand(summand.parameter, steps, range(model.size, model.size + steps.size))
    wider = dataclasses.replace(model, summands=(*model.summands, added), size=added.columns.stop)
    given = [
        s.columns
        for s in model.summands
        if s.parameter == summand.parameter
        and not s.term.sparse
        and {*s.term.variables} <= {*steps.variables}
    ]
    score, curvature = Likelihood.of(wider, rows).quadratic(
        np.pad(coefficients, (0, steps.size)), (*given, added.columns)
    )
    scale = np.sqrt(np.abs(curvature.dense.diagonal()))
    scale[scale == 0] = 1
    score, information = score / scale, dense(curvature.dense) / np.outer(scale, scale)
    old, new = slice(-steps.size), slice(-steps.size, None)
    explained = information[new, old] @ linalg.pinvh(information[old, old], rtol=1e-10)
    values, vectors = linalg.eigh(information[new, new] - explained @ information[old, new])
    kept = values > 1e-6
    left = vectors[:, kept].T @ (score[new] - explained @ score[old])
    return float(left**2 @ (1 / values[kept])), int(kept.sum())


def check_basis(fit: Fit, data: Any = None) -> pd.DataFrame:
    """For each smooth: its `size` and `edf`, a test for detail that it cannot express, and the
    verdict `too_small`. A loaded model needs its training `data`."""
    model = fit.model
    if model.partition:
        raise OgiveError(
            f"The coefficients of a {fit.estimate.method} differ by row, so no one smooth can be "
            "tested. Check the formula under the default engine."
        )
    rows, coefficients, tests = fit.observed(data).rows, fit.estimate.coefficients, {}
    if rows.count == 0:
        raise DataError("The data has no complete row to check the fit on.")
    edf = {(smooth.parameter, smooth.label): smooth.edf for smooth in fit.estimate.smooths}
    with serial_blas, np.errstate(all="ignore"):
        expanded = [(p, p.function.expand(p.data, p.at(coefficients))) for p in model.parts(rows)]
        for summand in model.summands:
            term, parameter = summand.term, summand.parameter
            if (steps := steps_beside(model, term, rows)) is None:
                continue
            statistic, df = np.nan, 0
            # A family's quadrature resolves the basis of a term that runs, and nothing finer.
            if not model.runs(*term.variables):
                statistic, df = score_test(fit, rows, summand, steps)
                statistic /= dispersion(expanded, summand, steps.size)
            used = sum(edf.get((parameter, p.label), np.nan) for p in term.penalties())
            tests[parameter, term.label] = term.size, used, statistic, df
    table = pd.DataFrame(
        list(tests.values()),
        labelled(list(tests), ["parameter", "term"]),
        ["size", "edf", "statistic", "df"],
    ).astype({"statistic": float, "df": int})
    table["p_value"] = special.chdtrc(table["df"].where(table["df"] > 0), table["statistic"])
    untested = table["statistic"].isna() & (table["edf"] > NEARLY_ALL * table["size"])
    return table.assign(too_small=untested | (table["p_value"] * len(table) < FALSE_ALARMS))
