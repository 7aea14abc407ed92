"""Checks a term's design and penalties."""

import itertools

import numpy as np
from scipy import linalg

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.designs import Dense, Design
from ogive.terms import Linear, Penalty, Term
from ogive.testing.trial import Trial, require, require_close

MANY_ROWS = 6000
"""Enough for a term to choose the kind of design that it uses on large data."""


def learnt(trial: Trial) -> tuple[Term, Rows]:
    """The term under test, and its training rows."""
    frame = trial.frame
    terms = [s.term for s in frame.model.summands if not isinstance(s.term, Linear)]
    return terms[-1], frame.rows


def require_same(found: Array, expected: Array, fault: str) -> None:
    require(found.shape == expected.shape, f"{fault}: it has the wrong shape, {found.shape}.")
    require_close(found, expected, 1e-9 * np.abs(expected).max(), fault)


def sizes(trial: Trial) -> None:
    term, rows = learnt(trial)
    shape, names = term.design(rows).matrix().shape, set(term.coefficient_names())
    require(
        shape == (rows.count, term.size),
        f"The design has the shape {shape} for {rows.count} rows and {term.size} coefficients.",
    )
    require(
        len(names) == term.size,
        f"There are {len(names)} distinct names for {term.size} coefficients.",
    )


def products(trial: Trial) -> None:
    term, rows = learnt(trial)
    rng, design = np.random.default_rng(0), term.design(rows)
    matrix, coefficients = dense(design.matrix()), rng.normal(size=term.size)
    u, w = rng.normal(size=(2, rows.count))
    predictor = u.copy()
    design.add_to(predictor, coefficients)
    require_same(predictor, u + matrix @ coefficients, "add_to does not add X b")
    require_same(design.gradient(u), matrix.T @ u, "gradient is not X'u")
    others: list[Design] = [Dense(rng.normal(size=(3, rows.count)))]
    others += [summand.term.design(rows) for summand in trial.frame.model.summands]
    for other in [design, *others]:
        for left, right in itertools.permutations([design, other]):
            expected = dense(left.matrix()).T @ (w[:, None] * dense(right.matrix()))
            fault = f"cross of {type(left).__name__} with {type(right).__name__} is not X'WZ"
            require_same(dense(left.cross(right, w)), expected, fault)


def independent_rows(trial: Trial) -> None:
    term, rows = learnt(trial)
    whole, rng = dense(term.design(rows).matrix()), np.random.default_rng(0)
    for count in (1, 7, MANY_ROWS):
        chosen = rng.integers(rows.count, size=count)
        found = dense(term.design(rows.take(chosen)).matrix())
        require_same(found, whole[chosen], "A row of the design changes with the other rows")


def penalties(trial: Trial) -> None:
    """The rank counts the penalised directions among those that the term's equalities allow."""
    term, _ = learnt(trial)
    equalities = term.equalities()
    for penalty in term.penalties():
        subject, columns = f"The penalty {penalty.label}", penalty.columns
        inside = 0 <= columns.start < columns.stop <= term.size
        require(inside, f"{subject} covers columns that the term does not have.")
        size = columns.stop - columns.start
        for matrix in map(dense, penalty.matrices):
            require(matrix.shape == (size, size), f"{subject} is not {size} by {size}.")
            require_same(matrix, matrix.T, f"{subject} is not symmetric")
        sp = penalty.balanced(1.0)
        total = dense(penalty.matrix(sp))
        allowed = np.eye(size) if equalities is None else linalg.null_space(equalities[:, columns])
        values = np.linalg.eigvalsh(allowed.T @ total @ allowed)
        rounding = 1e-13 * np.abs(values).max()
        require(values[0] > -rounding, f"{subject} is not positive semidefinite.")
        rank = np.sum(values > rounding)
        require(rank == penalty.rank, f"{subject} has rank {rank}, but declares {penalty.rank}.")
        if penalty.count > 1 and type(penalty).components is Penalty.components:
            require_same(
                total,
                np.diag(total.diagonal()),
                f"{subject} has several matrices, which must be diagonal",
            )


def constraints(trial: Trial) -> None:
    term, _ = learnt(trial)
    equalities, inequalities = term.equalities(), term.inequalities()
    for name, matrix in (("equalities", equalities), ("inequalities", inequalities)):
        independent = matrix is None or np.linalg.matrix_rank(matrix) == len(matrix)
        require(independent, f"The rows of the {name} are not independent.")
    [columns] = (s.columns for s in trial.fit.model.summands if s.term.label == term.label)
    coefficients = trial.fit.estimate.coefficients[columns]
    if equalities is not None:
        require_close(equalities @ coefficients, 0, 1e-6, "The fit breaks an equality")
    if inequalities is not None:
        broken = np.minimum(inequalities @ coefficients, 0)
        require_close(broken, 0, 1e-6, "The fit breaks an inequality")
