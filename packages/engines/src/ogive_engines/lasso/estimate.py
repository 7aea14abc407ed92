"""The estimate of the lasso engine: every fit on the path, and which of them was chosen."""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.engines import Smooth
from ogive.models import Model, Posterior, labelled
from ogive.results import POINT
from ogive_engines.lasso.proximal_newton import PathPoint
from ogive_engines.path import Path
from ogive_terms.lasso.penalty import Lasso

NEAR_ZERO = 1e-3
"""In prior standard deviations: where the next engine's quadratic penalty touches at a zero."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LassoPath(Path):
    kind = "lasso"
    without_spread = (
        "A lasso path has no standard errors, intervals or draws, since any would ignore the "
        'selection. For those of the matching prior, fit with engine="mcmc".'
    )

    solutions: Array
    """With shape (position, coefficient)."""
    sps: tuple[Array, ...]
    """For each penalty, with shape (position, smoothing parameter)."""
    edfs: Array
    """With shape (position, penalty)."""

    def coefficient_path(self) -> Array:
        return self.solutions

    def moved(self, model: Model, position: int) -> Self:
        fields = fields_at(model, position, self.measures, self.solutions, self.sps, self.edfs)
        return dataclasses.replace(self, **fields)

    def views(self, model: Model) -> dict[str, pd.DataFrame]:
        terms = labelled([(s.parameter, s.label) for s in self.smooths], ["parameter", "term"])
        lambdas = np.reshape([sp[:, 0] for sp in self.sps], self.edfs.T.shape).T
        return {
            "sp": pd.DataFrame(lambdas, columns=terms),
            "edf": pd.DataFrame(self.edfs, columns=terms),
        }


def fields_at(
    model: Model,
    position: int,
    measures: dict[str, Array],
    solutions: Array,
    sps: tuple[Array, ...],
    edfs: Array,
) -> dict[str, Any]:
    penalties = [(s.parameter, penalty) for s in model.summands for penalty in s.term.penalties()]
    smooths = tuple(
        Smooth(
            owner, p.label, tuple(sp.tolist()), edf, math.nan, math.nan, math.nan, p.describe(sp)
        )
        for (owner, p), sp, edf in zip(
            penalties, (sp[position] for sp in sps), edfs[position].tolist(), strict=True
        )
    )
    return {
        "position": position,
        "coefficients": solutions[position],
        "smooths": smooths,
        "edf": float(measures["edf"][position]),
        "loglik": float(measures["loglik"][position]) * model.family.learning_rate,
    }


LASSO = POINT._replace(estimate=LassoPath)


def assemble(
    posterior: Posterior,
    points: list[PathPoint],
    position: int,
    measures: dict[str, Array],
    method: str,
    converged: bool,
    notes: list[str],
) -> LassoPath:
    model, chosen = posterior.model, points[position]
    logliks = np.array([point.loglik for point in points]) / model.family.learning_rate
    measures = measures | {"loglik": logliks, "edf": np.array([point.edf for point in points])}
    solutions = np.array([point.coefficients for point in points])
    sps, edfs = smoothing(posterior, points)
    return LassoPath(
        **fields_at(model, position, measures, solutions, sps, edfs),
        index=np.flatnonzero(posterior.free),
        converged=converged,
        iterations=sum(point.steps for point in points) or chosen.others.iterations,
        method=method,
        notes=tuple(notes),
        measures=measures,
        solutions=solutions,
        sps=sps,
        edfs=edfs,
    )


def smoothing(posterior: Posterior, points: list[PathPoint]) -> tuple[tuple[Array, ...], Array]:
    """Each penalty's smoothing parameters and degrees of freedom, by position."""
    sps, edfs = [], np.zeros((len(points), len(posterior.penalties)))
    lassos, others = itertools.count(), itertools.count()
    for number, (summand, penalty) in enumerate(posterior.penalties):
        if isinstance(penalty, Lasso):
            own, contrasts, rows = next(lassos), penalty.contrasts, []
            for point in points:
                lambda_ = point.lambdas[own]
                lengths = contrasts.lengths(
                    contrasts @ point.coefficients[summand.columns.start : summand.columns.stop]
                )
                rows.append(penalty.tangent(lambda_, lengths + NEAR_ZERO / penalty.slopes(lambda_)))
            edfs[:, number] = [point.dfs[own] for point in points]
            sps.append(np.array(rows))
        else:
            own = next(others)
            edfs[:, number] = [point.others.smooths[own].edf for point in points]
            sps.append(np.array([point.others.smooths[own].sp for point in points]))
    return tuple(sps), edfs
