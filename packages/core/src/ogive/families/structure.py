"""The part of the family contract that most families leave alone: how formulas and data become
predictors, where that is not one formula, one predictor and one row each."""

from collections.abc import Mapping, Sequence
from typing import Any

from ogive.arrays import Array
from ogive.data import Resolution, Rows, Sample
from ogive.errors import OgiveError
from ogive.families.intervals import Intervals
from ogive.families.parts import Predictor, PredictorBuilder
from ogive.formulas import Formula


class Structure:
    name: str
    parameters: Mapping[str, str]
    """The name of each parameter, and of its default link."""

    groups: Mapping[str, Sequence[str]] = {}
    """Names for sets of parameters that one formula may model together. The first formula models
    the whole of the first parameter's group."""
    shares_level: Mapping[str, str] = {}
    """Parameters that have no intercept, each with the parameter whose intercept it is added to."""
    scales: Mapping[str, float] = {}
    """A noticeable change in a parameter with units, where the start's curvature gives none."""
    needs_warm_up = True
    """Whether coupled parameters are first fitted singly, lest one explain another's effects."""
    skips_rows = False
    """Whether some rows may say nothing of the location, as zeros do in a hurdle model. Nothing but
    a prior then keeps it from running away in them."""
    scale_has_fixed_units = True
    """If not, the error of log(sigma) alone depends on the units, and says little of the spread."""
    needs_integration = False
    """Whether it is biased unless an engine integrates its random effects out."""

    # Parameters that are functions, such as a hazard or a transformation

    running: Sequence[str] = ()
    """Columns to which the family gives values of its own, such as time. A distribution does not
    need them, and `predict` shows a parameter that uses one only if the data has it."""
    resolutions: Mapping[str, Resolution] = {}
    """How finely terms may resolve the variables that run."""
    hidden: Sequence[str] = ()
    """Parameters that `predict` and `draws` do not show."""
    own_parts = False
    """Whether `interval_parts` is the way to its likelihood, which modifiers must then take."""

    # Several rows for each subject

    unit: str | None = None
    """The column of subjects, if the likelihood is a sum over those and not over rows."""
    long_frame = False
    """Whether its data has several rows for each `unit`, which `ogive.testing.Example` has not."""
    further: Sequence[str] = ()
    """Variables that the likelihood reads beside the response, and a distribution does not need."""
    optional: Sequence[str] = ()
    """Columns among those in which a missing value leaves the row complete."""

    def group_of(self, parameter: str) -> str:
        """The name of its group, or its own if it is in none."""
        return next((name for name, group in self.groups.items() if parameter in group), parameter)

    @property
    def location(self) -> set[str]:
        """The parameters of the first one's group, and any that is added to one of them."""
        first = self.group_of(next(iter(self.parameters)))
        names = {name for name in self.parameters if self.group_of(name) == first}
        return names.union(*(pair for pair in self.shares_level.items() if names & set(pair)))

    # Building a model calls these, in this order. The family learns after `prepare`.

    def prepare(self, data: Any, weights: Any) -> tuple[Any, Any]:
        """The user's data and weights, or what the likelihood is to read in their place."""
        return data, weights

    def recorded_intervals(self, intervals: Intervals) -> Intervals:
        """Those that a `Surv` or an `Interval` stands for, as when time 0 means the first day."""
        return intervals

    def amend(self, formulas: dict[str, Formula]) -> dict[str, Formula]:
        """Each parameter's formula, with any terms that the family adds, such as a baseline."""
        return formulas

    def own_terms(self, sample: Sample, formulas: Mapping[str, Formula]) -> dict[str, list[Any]]:
        """The terms of any parameters whose formulas the family reads itself."""
        return {}

    # Engines and results call these.

    def is_baseline(self, parameter: str, columns: Sequence[str]) -> bool:
        """Whether the parameter's term in these columns belongs to the model without covariates,
        as an intercept or a baseline hazard does. An engine that selects terms always fits it."""
        return set(columns) <= set(self.running)

    @property
    def arguments(self) -> list[str]:
        """The parameter behind each of `argument_predictors`."""
        return list(self.parameters)

    def argument_predictors(self, rows: Rows, predictor: PredictorBuilder) -> list[Predictor]:
        """The predictors that `theta` turns into the arguments of the distribution. A parameter
        that is a function, such as a hazard, gives one for each of several `running` values."""
        return [predictor(parameter, rows) for parameter in self.parameters]

    def argument_rows(self, rows: Rows, number: int) -> Rows:
        """The rows with the `running` values of one of the `argument_predictors`."""
        return rows

    def unit_logliks(
        self, model: Any, rows: Rows, coefficients: Array, sp: Mapping[tuple[str, str], Array]
    ) -> Array:
        """That of each `unit` as if it were new, in the order of `Rows.ranks`, with shape (unit,
        draw). `coefficients` has a column for each draw, and each `sp` a row, or one for all."""
        raise OgiveError(f"The {self.name} family gives no likelihood for a new {self.unit}.")
