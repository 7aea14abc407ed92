"""What terms with a few random coefficients for each group share."""

import ast
import functools
import re
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Labels, Levels, Rows, Sample
from ogive.designs import Design, Indexed
from ogive.formulas import label_of, operands, quoted
from ogive.terms import Penalty, Term
from ogive_terms.group_penalty import Independent
from ogive_terms.variables import as_factor

NESTED = re.compile(r"(.*?)/((?:\\.|[^\\/])*)", re.DOTALL)


def factors_of(sample: Sample, *groups: str) -> tuple[str, ...]:
    """Those of groups such as a and b:c."""
    return tuple(as_factor(sample, f) for group in groups for f in operands(group, ast.MatMult))


def nest(outer: Labels, inner: Labels) -> Labels:
    codes, pairs = pd.factorize(
        outer.codes.astype(np.int64) * len(inner.levels) + inner.codes, sort=True
    )
    inners = [level.replace("\\", "\\\\").replace("/", "\\/") for level in inner.levels]
    parts = zip(*(part.tolist() for part in np.divmod(pairs, len(inners))), strict=True)
    return Labels(
        codes, tuple(f"{outer.levels[first]}/{inners[second]}" for first, second in parts)
    )


def unnest(group: str, count: int) -> list[str]:
    """The `count` labels that `nest` has joined."""
    if count == 1 or not (parts := NESTED.fullmatch(group)):
        return [group] * count
    return [*unnest(parts[1], count - 1), re.sub(r"\\(.)", r"\1", parts[2])]


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouped(Term):
    """A new group has the effect zero."""

    sparse = True

    factors: tuple[str, ...]
    """Outermost first. A group is a combination of their levels."""
    groups: tuple[str, ...]
    names: tuple[str, ...]
    """Those of one group's coefficients."""

    @abstractmethod
    def values(self, rows: Rows) -> Array | None:
        """What a group's coefficients multiply, with shape (name, row); None for a constant."""

    @functools.cached_property
    @abstractmethod
    def penalty(self) -> Independent: ...

    @property
    def grouping(self) -> str:
        """The name under which rows keep their group."""
        return (
            self.factors[0]
            if len(self.factors) == 1
            else quoted("/".join(map(label_of, self.factors)).replace("`", ""))
        )

    def labels(self, rows: Rows) -> Labels:
        if self.grouping not in rows.values:
            parts = map(rows.labels, self.factors)
            if len(self.factors) > 1 and self.groups:
                parts = map(Levels.respelt, self.known_parts, parts)
            rows.values[self.grouping] = functools.reduce(nest, parts)
        return rows.labels(self.grouping)

    @functools.cached_property
    def known_parts(self) -> list[Levels]:
        """The levels of each factor, since a group is matched part by part."""
        if len(self.factors) == 1:
            return [self.known]
        parts = zip(*(unnest(group, len(self.factors)) for group in self.groups), strict=True)
        return [Levels(tuple(dict.fromkeys(levels))) for levels in parts]

    @functools.cached_property
    def known(self) -> Levels:
        return Levels(self.groups)

    @functools.cached_property
    def identity(self) -> Matrix:
        return sparse.eye_array(self.size, format="csr")

    @property
    def size(self) -> int:
        return len(self.groups) * len(self.names)

    def coefficient_names(self) -> list[str]:
        endings = [f".{name}" for name in self.names] if len(self.names) > 1 else [""]
        return [f"{self.label}[{group}]{ending}" for group in self.groups for ending in endings]

    def design(self, rows: Rows) -> Design:
        group = self.known.positions(self.labels(rows))
        seen = None if (group >= 0).all() else (group >= 0).astype(float)
        return Indexed(np.maximum(group, 0), self.identity, self.values(rows), seen)

    def doubts(self, rows: Rows) -> list[str]:
        return [
            f"{label_of(factor)} has {typed!r}, which is taken as a new group though training had "
            f"{meant!r}. Spell them alike if they are the same."
            for factor, known in zip(self.factors, self.known_parts, strict=True)
            for meant, typed in known.mistyped(rows.labels(factor))[:1]
        ]

    def for_every_group(self, block: Array) -> Matrix:
        return sparse.csr_array(
            sparse.kron(sparse.eye_array(len(self.groups)), sparse.csr_array(block))
        )

    def penalties(self) -> list[Penalty]:
        return [self.penalty]

    def group_root(self, sp: Array) -> Array:
        """A root of the covariance of one group's coefficients."""
        return np.linalg.cholesky(self.penalty.covariance(sp))

    def unseen(self, rows: Rows, sp: Array) -> Matrix:
        labels = self.labels(rows)
        new = self.known.positions(labels) < 0
        if not new.any():
            return None
        group, distinct = pd.factorize(labels.codes * new)
        root, values = self.group_root(sp), self.values(rows)
        noise = sparse.eye_array(len(distinct) * len(root), format="csr")
        loadings = root.T @ (np.ones((1, rows.count)) if values is None else values)
        return Indexed(group, noise, loadings, new.astype(float)).matrix()
