"""A predictor's coefficients as effects that are independent in the prior, and nearly so after it.

Neither program could be told the curvature at the mode otherwise: JAGS updates most effects one at
a time, and Stan learns only a scale for each.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.linalg import Symmetric
from ogive.models import Posterior, Prior
from ogive.terms import mixed_form

MOST_GROUPS_TO_ROTATE = 50


@dataclass(frozen=True)
class Effects:
    """They add `basis @ u` to the coefficients, and u has the prior precisions `loadings @ sp`."""

    basis: Matrix
    loadings: Array
    mode: Array
    prior: Prior | None = None
    by_group: bool = False
    """Whether each effect reaches only a few rows."""

    @property
    def size(self) -> int:
        return len(self.mode)


def split_penalty(
    posterior: Posterior, prior: Prior, sp: Array, mode: Array
) -> tuple[Matrix, Effects]:
    """The directions that a penalty leaves free, and its effects."""
    penalty, term = prior.penalty, posterior.penalties[prior.number][0].term
    columns = posterior.everything.index[prior.columns]
    place = sparse.eye_array(len(mode), format="csc")[:, columns]
    if penalty.count > 1 or not sp.any():
        reached, identity = sp @ penalty.diagonals > 0, sparse.eye_array(penalty.size, format="csc")
        free, basis = identity[:, ~reached], identity[:, reached]
        loadings, at_mode = penalty.diagonals.T[reached], mode[columns][reached]
    else:
        form = mixed_form(penalty, equalities=term.equalities())
        free, basis = form.fixed, form.random
        loadings = np.ones((basis.shape[1], 1))
        at_mode = basis.T @ (penalty.matrices[0] @ mode[columns])
    by_group = term.sparse and sparse.issparse(basis) and penalty.size > MOST_GROUPS_TO_ROTATE
    effects = Effects(place @ sparse.csr_array(basis), loadings, at_mode, prior, by_group)
    return place @ sparse.csr_array(free), effects


def whitened(directions: Matrix, curvature: Matrix) -> Effects:
    """Unpenalised effects that start at zero and have unit curvature."""
    size = directions.shape[1]
    own = Symmetric(dense(directions.T @ curvature @ directions))
    root = own.robust_factor(np.zeros((0, 0)))[1].colour(np.eye(size))
    return Effects(directions @ sparse.csr_array(root), np.zeros((size, 0)), np.zeros(size))


def decorrelated(effects: Effects, fixed: Matrix, curvature: Matrix) -> Effects:
    """Move the whitened `fixed` directions along with the effects; then, if the prior is the same
    in any axes, turn to those of the curvature, as Demmler and Reinsch do."""
    if effects.by_group:
        return effects
    basis = effects.basis - fixed @ (fixed.T @ curvature @ effects.basis)
    if effects.loadings.shape[1] > 1:
        return dataclasses.replace(effects, basis=basis)
    written_out = dense(basis)
    axes = np.linalg.eigh(written_out.T @ (curvature @ written_out))[1]
    return dataclasses.replace(
        effects, basis=sparse.csr_array(written_out @ axes), mode=axes.T @ effects.mode
    )


def find_effects(
    posterior: Posterior, parameter: str, mode: Array, sp: Array, curvature: Matrix
) -> list[Effects]:
    """Those of one predictor, the unpenalised first."""
    block, plain = posterior.everything, np.zeros(len(mode), dtype=bool)
    for columns in posterior.terms_by_parameter.get(parameter, ()):
        plain[columns] = posterior.free[columns]
    free, penalised = [], []
    for prior in (prior for prior in block.priors if prior.parameter == parameter):
        directions, effects = split_penalty(posterior, prior, sp[prior.sp], mode)
        plain[block.index[prior.columns]] = False
        free.append(directions)
        penalised += [effects] * bool(effects.size)
    fixed = sparse.hstack([sparse.eye_array(len(mode), format="csc")[:, plain], *free], "csr")
    if not fixed.shape[1]:
        return [decorrelated(effects, fixed, curvature) for effects in penalised]
    first = whitened(fixed, curvature)
    return [first, *(decorrelated(effects, first.basis, curvature) for effects in penalised)]
