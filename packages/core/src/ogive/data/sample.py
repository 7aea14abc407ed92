"""The training data as terms see it while they learn: through summaries of the whole."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.evaluate import Evaluator
from ogive.data.labels import Labels, Levels, label
from ogive.data.rows import Rows
from ogive.data.scope import Profile
from ogive.errors import DataError, FormulaError, listing
from ogive.formulas import as_call, label_of, quoted

LOOKS_NUMERIC = re.compile(r"\s*[-+$€£]?\s*\.?\d[\d.,' ]*([eE][-+]?\d+)?\s*%?\s*")
LOOKS_LIKE_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}).*")
MOST_NUMERALS_AS_LEVELS = 20
FEWEST_NEAR_LOWEST = 8


class Resolution(NamedTuple):
    """What a family says of a running time, in which rounding error must not count as detail."""

    near_lowest: float
    distinct: float


class Sample:
    """Each summary is a sum, an extreme or a union over chunks, so none needs all rows at once.

    For data in partitions `rows` is an excerpt, and functions are sent to the chunks: they must
    not hold the sample itself.
    """

    resolutions: Mapping[str, Resolution] = {}
    """For these variables, they replace the methods of the same names."""

    def __init__(
        self, rows: Rows, variables: list[str], seed: int = 0, unit: str | None = None
    ) -> None:
        self.rows, self.seed, self.unit = rows, seed, unit
        self.scope = rows.scope
        self.notes: list[str] = []
        self.weight = rows.size[1]
        # Evaluated before the split, because calls such as center(x) learn from every row.
        for variable in variables:
            rows.value(variable)
        self.chunks = rows.pieces()

    def mean(self, weighted_sum: Callable[[Rows, Array], Any]) -> Any:
        """The mean over all rows, given a function that sums over a chunk with its weights."""
        return self.chunks.total(lambda rows: weighted_sum(rows, rows.frequencies())) / self.weight

    def profile(self, variable: str) -> Profile:
        if variable not in self.scope.profiles:
            if isinstance(self.rows.value(variable), Labels):
                self.levels(variable)
            else:
                self.range(variable)
        return self.scope.profiles[variable]

    def range(self, variable: str) -> tuple[float, float]:
        own = self.rows.extent(variable)
        self.scope.profiles.setdefault(variable, Profile(own.mean, own.lower, own.upper))
        return own.lower, own.upper

    def distinct(self, variable: str, most: int) -> int:
        """The number of distinct values, counted no further than `most`."""
        if variable in self.resolutions:
            return int(min(self.resolutions[variable].distinct, most))
        values = self.rows.numbers(variable)
        if len(pd.unique(values[: 4 * most])) >= most:
            return most
        return len(self.unique(lambda rows: rows.numbers(variable), most))

    def unique(self, function: Callable[[Rows], Array], most: int | None = None) -> Array:
        """The distinct values that a function gives, sorted; no more than the `most` lowest."""
        return self.rows.total(
            lambda rows: np.sort(pd.unique(function(rows)))[:most],
            lambda first, second: np.union1d(first, second)[:most],
        )

    def near_lowest(self, variable: str) -> float:
        """The 5% quantile of the distances from the least value, but past the first few distinct
        ones, between which nothing can be resolved. One if all values are equal."""
        if variable in self.resolutions:
            return self.resolutions[variable].near_lowest
        lowest = self.unique(lambda rows: rows.numbers(variable), FEWEST_NEAR_LOWEST)
        if len(lowest) == 1:
            return 1.0

        def distances(rows: Rows) -> tuple[Array, Array]:
            values = rows.numbers(variable) - lowest[0]
            return values[values > 0], rows.frequencies()[values > 0]

        rows = self.rows
        if self.unit is not None:  # a subject's time counts once, however many rows repeat it
            codes = rows.patterns([self.unit, *self.scope.columns(variable)])
            rows = rows.take(np.unique(codes, return_index=True)[1])
        # The odd level keeps a round number of rows off the quantile's steps.
        return float(max(rows.quantiles(distances, [0.05001])[0], lowest[-1] - lowest[0]))

    def is_factor(self, variable: str) -> bool:
        column = self.rows.value(variable)
        if isinstance(column, Labels) and not column.declared and holds_numerals(variable, column):
            self.note(
                f"{label_of(variable)} holds numbers as text, and is taken as a factor. For a "
                "number, convert it with pd.to_numeric."
            )
        return isinstance(column, Labels)

    def levels(
        self, variable: str, labels: Callable[[Rows], Labels] | None = None
    ) -> tuple[str, ...]:
        """The levels that occur, in their declared order or else sorted.

        `labels` computes a variable that is no expression in the columns.
        """
        labels = labels or operator.methodcaller("labels", variable)
        rows = self.rows.by_level(variable, labels)
        column = labels(rows)
        totals = np.bincount(column.codes, rows.weights, len(column.levels))
        levels = tuple(level for level, total in zip(column.levels, totals, strict=True) if total)
        declared = column.levels if column.declared else levels
        call = as_call(variable)
        if call and call.function == "C" and "levels" in call.options:
            declared = tuple(map(label, self.constant(call.options["levels"])))
            if unlisted := [level for level in levels if Levels(declared).position(level) < 0]:
                raise DataError(f"{variable} does not list the levels {listing(unlisted)}.")
            seen = Levels(levels)
            levels = tuple(level for level in declared if seen.position(level) >= 0)
        if len(levels) < len(declared):
            unused = listing(sorted(set(declared) - set(levels)))
            self.note(f"Aliased, because no row has them: the levels {unused} of {variable}.")
        self.hold_at_commonest(variable, rows, (column.codes == totals.argmax()).argmax())
        self.scope.profiles[variable] = Profile(column.levels[totals.argmax()], levels=levels)
        return levels

    def hold_at_commonest(self, variable: str, rows: Rows, commonest: np.intp) -> None:
        """The mean of a column that is used as a factor need not be one of its levels."""
        for name in self.scope.columns(variable):
            values = self.rows.columns[name]
            if not isinstance(values, Labels):
                typical = np.asarray(rows.columns[name])[commonest].item()
                self.scope.profiles[quoted(name)] = Profile(typical, values.min(), values.max())

    def constant(self, expression: str) -> Any:
        """The value of an option, such as k=20, in which names refer to the context."""
        try:
            return Evaluator(self.scope, {}).evaluate(expression)
        except FormulaError as error:
            raise FormulaError(
                f"The option value {expression} must be a constant or a name in context=. {error}"
            ) from None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def holds_numerals(variable: str, column: Labels) -> bool:
    """Whether text is a few whole numbers. Any other that is mostly numbers or dates was misread,
    and is refused before it becomes dummies."""
    used = column.used()
    advice = f"If the values are categories, write C({variable})."
    if 2 * sum(bool(LOOKS_LIKE_DATE.fullmatch(text)) for text in used) > len(used):
        raise DataError(
            f"{label_of(variable)} holds dates as text, such as {used[0]!r}. "
            f"Convert it with pd.to_datetime. {advice}"
        )
    if 2 * sum(bool(LOOKS_NUMERIC.fullmatch(text)) for text in used) <= len(used):
        return False
    try:
        column.numbers(variable)
    except DataError as error:
        raise DataError(f"{error} {advice}") from None
    if len(used) > MOST_NUMERALS_AS_LEVELS or not all(text.isdigit() for text in used):
        raise DataError(
            f"{label_of(variable)} holds numbers as text, such as {used[0]!r}. "
            f"Convert it with pd.to_numeric. {advice}"
        )
    return True
