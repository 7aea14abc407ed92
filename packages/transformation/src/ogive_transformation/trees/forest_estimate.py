"""A grown forest, and the coefficients that it gives to any row."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels, Rows
from ogive.errors import ConvergenceWarning, counted, warn
from ogive.models import Model
from ogive_transformation.trees.centring import Centring
from ogive_transformation.trees.covariates import read_values
from ogive_transformation.trees.grouping import group_rows
from ogive_transformation.trees.local_estimate import LocalEstimate
from ogive_transformation.trees.local_fit import LocalFitter
from ogive_transformation.trees.neighbours import Neighbours, Woods
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.skeleton_fit import with_skeletons

OUT_OF_BAG = "(out of bag)"
"""Among the values of rows that are to be out of bag: which distinct training row each is."""
ROWS_ROUTED_AT_ONCE = 50_000
MOST_REMEMBERED = 4
Found = tuple[Array, Array]
"""The coordinates of local fits, and which converged."""


def held_out_rows(rows: Rows) -> Array | None:
    return np.asarray(rows.values[OUT_OF_BAG]) if OUT_OF_BAG in rows.values else None


@dataclass(frozen=True, eq=False, kw_only=True)
class ForestEstimate(LocalEstimate):
    kind = "forest"
    held_out_by = "out_of_bag"
    usual_plot = "centiles"
    without_spread = "A forest has no standard errors, intervals or draws of its coefficients."

    woods: Woods
    columns: dict[str, Any]
    """Those of the node model in the distinct training rows; labels as their fields."""
    centring: Centring | None
    cells: float = math.inf
    """Into how many a local fit cuts the range of each of those columns."""
    skeletons: bool = False
    """Whether skeletons may stand in for a row's neighbours."""
    recalibration: tuple[float, ...] = ()
    """What the out-of-bag rows say of the distributions of new ones."""

    def __post_init__(self) -> None:
        super().__post_init__()
        centring = self.centring and Centring(*self.centring)
        vars(self).update(woods=Woods(*self.woods), centring=centring)

    @functools.cached_property
    def fitters(self) -> list[LocalFitter]:
        """At most one. It follows from the fields and the model, and is built when first needed."""
        return []

    @functools.cached_property
    def remembered(self) -> dict[object, Found]:
        """The fits of some rows that were asked about."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def training_rows(self, model: Model) -> Rows:
        columns = {n: Labels(*c) if isinstance(c, tuple) else c for n, c in self.columns.items()}
        return Rows(model.scope, columns, len(self.woods.frequencies))

    def plain_fitter(self, model: Model, only: Array | None = None) -> LocalFitter:
        """Without skeletons; perhaps for `only` some leaves."""
        rows = self.training_rows(model)
        if self.centring is None:
            groups, first = group_rows(rows, self.woods.frequencies, self.cells)
            node_model = NodeModel.of(model, rows.take(first), self.space)
        else:
            groups, node_model = None, self.centring.centred(NodeModel.of(model, rows, self.space))
        return LocalFitter(Neighbours(self.woods, len(self.u), groups, only), node_model, self.u)

    def fitter(self, model: Model) -> LocalFitter:
        if not self.fitters:
            plain = self.plain_fitter(model)
            self.fitters.append(with_skeletons(plain) if self.skeletons else plain)
        return self.fitters[0]

    def at(self, model: Model, rows: Rows) -> Array:
        if (own := held_out_rows(rows)) is not None:
            return self.recalled(self.fits_held_out, model, own)
        return self.recalled(self.fits_at, model, read_values(self.covariates, rows))

    def at_values(self, model: Model, values: Array, own: Array | None = None) -> Array:
        return self.coefficients_of(*self.fits_at(model, values, own))

    def held_out(self, model: Model, own: Array) -> Array:
        """The out-of-bag coefficients of distinct training rows."""
        return self.coefficients_of(*self.fits_held_out(model, own))

    def recalled(self, fits: Callable[[Model, Array], Found], model: Model, asked: Array) -> Array:
        """Rows are known by their content, so a caller who changes them gets a new answer."""
        key = fits.__name__, asked.shape, asked.dtype, hashlib.sha256(asked.tobytes()).digest()
        if (found := self.remembered.get(key)) is None:
            found = fits(model, asked)
            # The dearest stay. The dictionary is replaced whole, so threads need no lock.
            by_size = sorted(self.remembered.items(), key=lambda item: len(item[1][0]))
            vars(self)["remembered"] = dict(by_size[1 - MOST_REMEMBERED :]) | {key: found}
        return self.coefficients_of(*found)

    def coefficients_of(self, u: Array, converged: Array) -> Array:
        if not converged.all():
            warn(
                f"For {counted((~converged).sum())} of {len(u):,}, the local likelihood "
                "has no maximum, as when all neighbours have the same response. Raise min_leaf, or "
                "choose a family for such data.",
                ConvergenceWarning,
            )
        return self.space.coefficients(u)

    def fits_at(self, model: Model, values: Array, own: Array | None = None) -> Found:
        parts = []
        for first in range(0, max(values.shape[1], 1), ROWS_ROUTED_AT_ONCE):
            rows = slice(first, first + ROWS_ROUTED_AT_ONCE)
            leaves = self.trees.leaves(values[:, rows])
            u, converged = self.fitter(model)(leaves, None if own is None else own[rows])
            if self.centring is not None:
                u = self.centring.restore(self.space, u, self.centring.predict(values[:, rows]))
            parts.append((u, converged))
        u, converged = map(np.concatenate, zip(*parts, strict=True))
        return u, converged

    def fits_held_out(self, model: Model, own: Array, fitter: LocalFitter | None = None) -> Found:
        distinct, place = np.unique(own, return_inverse=True)
        u, converged = (fitter or self.fitter(model))(self.woods.leaves[:, distinct], distinct)
        if self.centring is not None:
            u = self.centring.restore(self.space, u, self.centring.held_out[:, distinct])
        return u[place], converged[place]
