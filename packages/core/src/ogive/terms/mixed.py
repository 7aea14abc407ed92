"""The mixed-model form of a penalty, for engines that know only fixed and independent random
effects."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ogive.arrays import Array, Matrix, dense
from ogive.terms.penalty import Penalty
from ogive.terms.term import check_size


@dataclass(frozen=True)
class MixedForm:
    """The coefficients as b = fixed @ beta + random @ u, with the penalty b'Sb equal to u'u."""

    fixed: Matrix
    random: Matrix


def mixed_form(
    penalty: Penalty, sp: Array | None = None, equalities: Array | None = None
) -> MixedForm:
    """At `sp`, or at smoothing parameters of one. The columns span the b that meet `equalities`."""
    matrix = sparse.csr_array(penalty.matrix(np.ones(penalty.count) if sp is None else sp))
    if equalities is None and (blocks := repeated_block(matrix)):
        block, repeats = blocks
        form, identity = (
            split(block, len(block) * penalty.rank // penalty.size),
            sparse.eye_array(repeats),
        )
        return MixedForm(
            *(
                sparse.kron(identity, sparse.csr_array(part), "csr")
                for part in (form.fixed, form.random)
            )
        )
    check_size(f"The mixed form of {penalty.label}", penalty.size)
    allowed = np.eye(penalty.size) if equalities is None else linalg.null_space(equalities)
    form = split(allowed.T @ matrix @ allowed, penalty.rank)
    return MixedForm(allowed @ form.fixed, allowed @ form.random)


def repeated_block(matrix: Matrix) -> tuple[Array, int] | None:
    """The small block that a random effect's penalty repeats for every group."""
    size = matrix.shape[0]
    for width in (width for width in range(1, min(size // 2, 10) + 1) if size % width == 0):
        block = dense(matrix[:width, :width])
        if (
            sparse.kron(sparse.eye_array(size // width), sparse.csr_array(block)) != matrix
        ).nnz == 0:
            return block, size // width
    return None


def split(matrix: Array, rank: int) -> MixedForm:
    values, vectors = np.linalg.eigh(matrix)
    free = len(values) - rank
    return MixedForm(vectors[:, :free], vectors[:, free:] / np.sqrt(values[free:]))
