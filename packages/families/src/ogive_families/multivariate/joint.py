"""What the multivariate families share. The response's columns lie along an array's last axis."""

import ast
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import FormulaError, OgiveError, check_choice, listing
from ogive.families import Distribution, Family
from ogive.formulas import label_of, operands

MOST_PARAMETERS = 250


def summands(left: str) -> list[str]:
    """The variables of a left side such as y1 + y2 + y3."""
    return operands(left, ast.Add)


class Multivariate(Family):
    """It has no parameters until it has learnt its `columns` from the response."""

    multivariate = True

    def __init__(
        self, *, columns: Sequence[str] = (), links: Mapping[str, str] | None = None
    ) -> None:
        self.columns, layout = list(columns), self.layout(columns) if columns else {}
        self.groups = {group: names for group, (_, names) in layout.items()}
        self.parameters = {name: link for link, names in layout.values() for name in names}
        count = sum(map(len, self.groups.values()))
        if count > MOST_PARAMETERS:
            raise OgiveError(
                f"A response of {len(columns):,} columns or categories needs {count:,} parameters, "
                f"and a family may have at most {MOST_PARAMETERS}. Merge or drop some."
            )
        if count > len(self.parameters):
            raise FormulaError(f"The response's columns {listing(columns)} need distinct names.")
        chosen = {
            p: link for name, link in (links or {}).items() for p in self.groups.get(name, [name])
        }
        super().__init__(links=chosen if columns else None)

    @abstractmethod
    def layout(self, columns: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
        """Each group's default link and its parameters."""

    @abstractmethod
    def covariance(self, *theta: Array) -> Array: ...

    @abstractmethod
    def marginal(self, column: int, *theta: Array) -> Distribution: ...

    @abstractmethod
    def conditionals(self, y: Array, *theta: Array) -> list[tuple[Distribution, Array]]:
        """For each column that is free to vary, a distribution given the earlier columns, and the
        value that follows it."""

    def variance(self, *theta: Array) -> Array:
        return np.einsum("...jj->...j", self.covariance(*theta))

    def possible(self, y: Array) -> Array:
        return np.asarray(self.support.contains(y).all(axis=-1))

    def as_columns(self, y: Any) -> Array:
        """Values that a user gives, with the columns along the last axis."""
        named = hasattr(y, "columns") and set(self.columns) <= set(y.columns)
        values = np.asarray(y[list(self.columns)] if named else y, dtype=float)
        if values.shape[-1:] != (len(self.columns),):
            raise OgiveError(
                f"Values need the columns {listing(self.columns)} along their last axis, but have "
                f"the shape {values.shape}."
            )
        return values

    def response(self, left: str) -> tuple[str, ...]:
        variables = summands(left)
        if len(variables) < 2:
            raise FormulaError(
                f"The {self.name} family needs a response of several columns, as in "
                f"'y1 + y2 ~ x', not {left}."
            )
        return (f"Columns({', '.join(variables)})",)

    def learn(self, left: str, rows: Rows) -> Family:
        return self.with_columns([label_of(variable) for variable in summands(left)])

    def with_columns(self, columns: list[str]) -> Family:
        options: dict[str, Any] = self.options | {"columns": columns}
        learnt = type(self)(**options)
        learnt.name = self.name
        return learnt

    def distribution(self, theta: Sequence[ArrayLike]) -> "JointDistribution":
        return JointDistribution(self, theta)


class JointDistribution(Distribution):
    """Values, means and random draws have the response's columns as their last axis."""

    family: Multivariate

    def logpdf(self, y: Any) -> Array:
        y = self.family.as_columns(y)
        gaps = self._argument(y.sum(axis=-1)) + np.sum(self.theta, axis=0)
        with np.errstate(all="ignore"):
            value = np.where(self.family.possible(y), self.family.logpdf(y, *self.theta), -np.inf)
        return np.where(np.isnan(gaps), np.nan, value)[()]

    logpmf = logpdf

    def mean(self) -> Array:
        return self.family.mean(*self.theta)

    def var(self) -> Array:
        return self.family.variance(*self.theta)

    def covariance(self) -> Array:
        """With the columns along the last two axes."""
        return self.family.covariance(*self.theta)

    def correlation(self) -> Array:
        std = self.std()
        return self.covariance() / (std[..., :, None] * std[..., None, :])

    def marginal(self, column: str) -> Distribution:
        """The distribution of one column of the response."""
        check_choice("column of the response", str(column), self.family.columns)
        return self.family.marginal(self.family.columns.index(str(column)), *self.theta)

    def zscore(self, y: Any, position: ArrayLike = 0.5) -> Array:
        """Of each column given those before it, so that they are independent.

        Where the columns have a fixed sum, the last is left out.
        """
        y = self.family.as_columns(y)
        positions = np.moveaxis(np.broadcast_to(position, y.shape), -1, 0)
        with np.errstate(all="ignore"):
            steps = zip(self.family.conditionals(y, *self.theta), positions, strict=False)
            return np.stack([at.zscore(value, place) for (at, value), place in steps], axis=-1)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise OgiveError(
            f"The {self.family.name} distribution has several columns, so it has no order, and no "
            "centiles or tail probabilities. Ask for one column, as in "
            f"distribution.marginal({self.family.columns[0]!r}).ppf(0.9)."
        )

    cdf = sf = logcdf = logsf = ppf = hazard = crps = expect = _refuse
