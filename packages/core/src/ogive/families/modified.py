"""What the families that modify another have in common."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.families.family import MODIFIERS, Family
from ogive.families.parts import Predictor, PredictorBuilder
from ogive.formulas import Formula


class Modified(Family):
    """Has the parameters and links of its base. Its own known values follow those of the base."""

    variables: tuple[str, ...] = ()
    """Those of its own known values."""

    def __init_subclass__(cls, modifier: bool = False) -> None:
        super().__init_subclass__()
        if modifier:
            MODIFIERS[cls.__name__] = cls

    def __init__(self, *, base: Family) -> None:
        self.base, self.name, self.support = base, base.name, base.support
        self.parameters, self.links, self.groups = base.parameters, base.links, base.groups
        self.typical, self.multivariate = base.typical, base.multivariate
        self.columns, self.learning_rate = base.columns, base.learning_rate
        self.shares_level, self.hidden = base.shares_level, base.hidden
        self.running, self.unit = base.running, base.unit
        self.rough_density = base.rough_density

    @property
    def arguments(self) -> list[str]:
        return self.base.arguments if self.running else super().arguments

    def argument_predictors(self, rows: Rows, predictor: PredictorBuilder) -> list[Predictor]:
        if self.running:
            return self.base.argument_predictors(rows, predictor)
        return super().argument_predictors(rows, predictor)

    def amend(self, formulas: dict[str, Formula]) -> dict[str, Formula]:
        return self.base.amend(formulas)

    def is_baseline(self, parameter: str, columns: Sequence[str]) -> bool:
        return self.base.is_baseline(parameter, columns)

    def numbers(self, values: ArrayLike) -> Array:
        return self.base.numbers(values)

    def __repr__(self) -> str:
        return f"{self.base!r}, {self.describe()}"

    def describe(self) -> str:
        given = {k: v for k, v in self.options.items() if k != "base" and v is not None}
        settings = ", ".join(f"{option}={value!r}" for option, value in given.items())
        return f"{type(self).__name__.lower()}({settings})"

    def around(self, base: Family) -> Family:
        """The same modification of another family."""
        options: dict[str, Any] = self.options | {"base": base}
        return type(self)(**options)

    def split(self, values: Sequence[Array]) -> tuple[Sequence[Array], Sequence[Array]]:
        """The leading values, which are the base's, and its own known values."""
        shared = len(values) - len(self.variables)
        return values[:shared], values[shared:]

    def response(self, left: str) -> tuple[str, ...]:
        return *self.base.response(left), *self.variables

    def own_terms(self, sample: Sample, formulas: Mapping[str, Formula]) -> dict[str, list[Any]]:
        return self.base.own_terms(sample, formulas)

    def expecting(self, parameters: Collection[str]) -> Family:
        base = self.base.expecting(parameters)
        return self if base is self.base else self.around(base)

    def learn(self, left: str, rows: Rows) -> Family:
        base = self.base.learn(left, rows)
        return self if base is self.base else self.around(base)

    def precise(self, column: str) -> Family:
        return self.around(self.base.precise(column))

    def recorded(self, y: Array, *known: Array) -> Array:
        return self.base.recorded(y, *self.split(known)[0])

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        self.base.check(response, y, *self.split(known)[0])

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        return self.starts(y, weights, *known)[0]

    def starts(self, y: Array, weights: Array, *known: Array) -> list[Sequence[float]]:
        return self.base.starts(y, weights, *self.split(known)[0])
