"""Builds a symmetric matrix from the blocks between its terms."""

import numpy as np
from scipy import sparse

from ogive.arrays import Matrix, dense
from ogive.linalg.bordered import Bordered, embed
from ogive.linalg.symmetric import Symmetric


class Assembly:
    """Collects blocks M, and gives M + M'."""

    def __init__(self, first_sparse: int, size: int) -> None:
        self.first, self.tail = first_sparse, size - first_sparse
        self.dense, self.border = np.zeros((self.first,) * 2), np.zeros((self.tail, self.first))
        self.sparse: list[Matrix] = []

    def add(self, rows: slice, columns: slice, block: Matrix) -> None:
        if rows.start < self.first <= columns.start:
            rows, columns, block = columns, rows, block.T
        row, column = rows.start - self.first, columns.start - self.first
        if row < 0:
            self.dense[rows, columns] += dense(block)
        elif column < 0:
            self.border[row : row + block.shape[0], columns] += dense(block)
        else:
            self.sparse.append(embed(block, row, column, (self.tail, self.tail)))

    def symmetric(self) -> Symmetric:
        if not self.tail:
            return Symmetric(self.dense + self.dense.T)
        # The smallest first, so that the largest is copied once.
        blocks = sorted(self.sparse, key=lambda block: block.nnz)
        half = sum(blocks[1:], blocks[0]) if blocks else sparse.csr_array((self.tail,) * 2)
        return Bordered(self.dense + self.dense.T, self.border, half + half.T)
