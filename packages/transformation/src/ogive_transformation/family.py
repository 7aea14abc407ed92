"""The transformation family: P(Y <= y | x) = F(h(y | x)), for a fixed distribution F and a rising
h whose coefficients maximise the exact likelihood (Hothorn, Möst and Bühlmann, 2018)."""

import copy
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, Sample, is_interval
from ogive.errors import DataError, FormulaError, check_choice
from ogive.families import Data, Family, FromLogTails, Intervals, Part, Predictor
from ogive.formulas import Formula, as_call, label_of, names_in
from ogive_transformation.baseline import FUNCTIONS_OF_Y, Baseline
from ogive_transformation.bases import Basis, Polynomial, Thresholds
from ogive_transformation.categories import category_numbers
from ogive_transformation.conditional import ConditionalForm
from ogive_transformation.forms import Build, Form, Shifted
from ogive_transformation.interpretation import explain
from ogive_transformation.latent import ABOVE, BELOW, LINKS, Latent
from ogive_transformation.moments import moments
from ogive_transformation.options import BasisOptions

Bound: TypeAlias = float | str | None


class Transformation(FromLogTails):
    """P(Y <= y | x) = F((h(y) + shift) / scale), with a rising h that is estimated from the data.

    A formula for `baseline` gives strata and effects that vary with y, and one for `scale` a scale
    term. With `conditional=True` the first formula models every coefficient of h instead.
    `bounds`, `scaled` and `learnt` hold what modifiers, formulas and the data have settled.
    """

    own_parts = rough_density = True
    hidden: Sequence[str] = ("baseline",)
    presets: Mapping[str, Any] = {}
    """The defaults of a named model, in the place of "probit", "bernstein" and no counts."""

    def __init__(
        self,
        *,
        link: str | None = None,
        basis: str | None = None,
        order: int = 6,
        support: Sequence[float] | None = None,
        counts: bool | None = None,
        levels: Sequence[Any] | None = None,
        conditional: bool = False,
        bounds: Sequence[float | None] = (None, None),
        scaled: bool = False,
        learnt: Mapping[str, Any] | None = None,
    ) -> None:
        self.link = self.presets.get("link", "probit") if link is None else link
        check_choice("link", self.link, LINKS)
        check_choice("value of conditional", conditional, [True, False])
        self.latent = Latent(LINKS.index(self.link))
        self.wanted = BasisOptions(
            self.presets.get("basis", "bernstein") if basis is None else basis,
            order,
            support,
            self.presets.get("counts", False) if counts is None else counts,
            levels,
            conditional,
            bounds,
        )
        self.learnt = dict(learnt or {})
        self.basis = Basis.read(self.learnt["basis"]) if learnt else self.wanted.standard()
        self.fitted_latent = Latent(self.latent.link, self.learnt.get("resistant", False))
        self.form: Form = (
            ConditionalForm(self.basis)
            if conditional
            else Shifted(self.basis, bool(learnt), scaled)
        )
        self.parameters, self.support = self.form.parameters, self.basis.support
        if conditional:
            self.groups, self.hidden = {"baseline": list(self.parameters)}, ()
        elif learnt:
            self.shares_level, self.running = {"shift": "baseline"}, (FUNCTIONS_OF_Y,)
        super().__init__()
        if self.learnt.get("separable"):
            self.links["shift"] = copy.copy(self.links["shift"])
            self.links["shift"].unit_free = True

    def __repr__(self) -> str:
        basis = self.basis
        name = "thresholds" if isinstance(basis, Thresholds) else self.wanted.name
        if self.learnt and isinstance(basis, Polynomial) and name.endswith("bernstein"):
            name += f" of order {basis.width - 1} on [{basis.ends[0]:.4g}, {basis.ends[1]:.4g}]"
            if basis.growth and not self.wanted.log:
                name += f" in {basis.scale.name('y')}{' and y' * basis.straight}"
        extras = ", counts" * self.wanted.counts
        extras += ", conditional" * isinstance(self.form, ConditionalForm)
        return f"{self.name} (link: {self.link}, basis: {name}{extras})"

    def changed(self, **options: Any) -> Family:
        family = type(self)(**self.options | options)
        family.name = self.name
        return family

    def censored(self, lower: Bound = None, upper: Bound = None) -> Family:
        return Family.censored(self.within(lower, upper), lower, upper)

    def truncated(self, lower: Bound = None, upper: Bound = None) -> Family:
        return Family.truncated(self.within(lower, upper), lower, upper)

    def within(self, lower: Bound, upper: Bound) -> Family:
        """The family that knows its constant bounds, and so learns a support that holds them."""
        bounds = [
            float(b) if isinstance(b, Real) and np.isfinite(b) else None for b in (lower, upper)
        ]
        if isinstance(self.basis, Thresholds) or self.wanted.levels is not None:
            dataclasses.replace(self.wanted, bounds=bounds).refuse_bounds()
        return self.changed(bounds=bounds)

    # Learning

    def expecting(self, parameters: Collection[str]) -> Family:
        # A misspelt name also brings the scale in, so that the error lists it.
        return self.changed(scaled=True) if set(parameters) - {"shift", "baseline"} else self

    def learn(self, left: str, rows: Rows) -> Family:
        responses = self.wanted.responses(left, rows)
        basis, call = self.wanted.learn(responses, self.latent), as_call(left)
        if basis.width == 1 and "scale" in self.parameters:
            raise DataError(
                f"{left} has two categories, so its distribution has a shift and nothing else. "
                "Leave out conditional= and any formula for scale."
            )
        # Only censored or discrete data can send a shift to infinity, as a group without events.
        separable, axis = is_interval(left) or basis.support.discrete, left
        if call and is_interval(left):
            axis = call.arguments[-2 if call.function == "Surv" else 0]
        learnt = {"basis": basis.state, "separable": separable, "axis": axis}
        # A straight h is a named model, such as least squares, and keeps its plain likelihood.
        resistant = isinstance(basis, Polynomial) and self.wanted.degree > 1
        family = self.changed(learnt=learnt | {"resistant": resistant})
        if self.wanted.starts_with_events(basis, responses):
            # Zero then gets a point mass, which takes all that would be negative.
            return Family.censored(family, lower=0)
        return family

    def response(self, left: str) -> tuple[str, ...]:
        if is_interval(left) or not (self.learnt and isinstance(self.basis, Thresholds)):
            return (left,)
        values = self.basis.values.astype(int).tolist()
        return (f"Numbered({left}, {list(self.basis.categories)!r}, {values})",)

    def amend(self, formulas: dict[str, Formula]) -> dict[str, Formula]:
        """The baseline holds the level and the overall scale, with or without a `0 +`."""
        used = (names_in(v) for f in formulas.values() for term in f.terms for v in term)
        if (axis := label_of(self.learnt["axis"])) in set().union(*used):
            raise FormulaError(
                f"The response {axis} cannot be a covariate. For an effect of z that varies with "
                "it, add the formula 'baseline ~ z'."
            )
        if isinstance(self.form, ConditionalForm):
            return formulas
        if "scale" in formulas and not any(formulas["scale"].terms):
            raise FormulaError("scale needs a covariate: a constant scale is part of the baseline.")
        return {
            parameter: dataclasses.replace(formula, terms=((), *filter(None, formula.terms)))
            for parameter, formula in formulas.items()
        }

    def own_terms(self, sample: Sample, formulas: Mapping[str, Formula]) -> dict[str, list[Any]]:
        conditional, rows = isinstance(self.form, ConditionalForm), sample.rows
        sample.note(explain(self.link, self.basis, list(self.parameters)))
        if conditional:
            return {}
        calls = (as_call(term[0]) for term in formulas["shift"].terms if term)
        offsets = [call.arguments[0] for call in calls if call and call.function == "offset"]
        mean = float(sum(rows.extent(v).mean for v in offsets))
        term = Baseline.build(sample, formulas["baseline"], self.learnt["axis"], self.basis, mean)
        return {"baseline": [term]}

    def is_baseline(self, parameter: str, columns: Sequence[str]) -> bool:
        return parameter == "baseline" or not columns

    def start(self, y: Array, weights: Array) -> Sequence[float]:
        if isinstance(self.form, ConditionalForm):
            return self.form.start()
        return [float(link == "log") for link in self.parameters.values()]

    # The likelihood

    def parts(self, rows: Rows, data: Data, predictor: Build) -> list[Part]:
        return [self.part(data[0], data[0], rows, predictor)]

    def part(self, lower: Array, upper: Array, rows: Rows, predictor: Build) -> Part:
        window = self.basis.window(*self.basis.within_reach(lower, upper))
        return self.form.part(self.fitted_latent, window, rows, predictor)

    def interval_parts(
        self, rows: Rows, intervals: Intervals, known: Data, predictor: Build
    ) -> list[Part]:
        lower, upper, entry = intervals
        parts = [self.part(lower, upper, rows, predictor)]
        if (entry > -np.inf).any():
            parts.append(self.part(entry, np.full_like(entry, np.inf), rows, predictor).negated())
        return parts

    # The distribution

    @property
    def arguments(self) -> list[str]:
        return self.form.arguments

    def argument_predictors(self, rows: Rows, predictor: Build) -> list[Predictor]:
        return self.form.argument_predictors(rows, predictor)

    def numbers(self, values: Any) -> Array:
        if isinstance(self.basis, Thresholds):
            return category_numbers(values, self.basis)
        return super().numbers(values)

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        return self.form.tempered(centre, theta)

    def transformed(self, y: Array, arguments: Sequence[Array]) -> Array:
        return np.einsum("kr,kr->r", self.basis.evaluate(y)[0], self.form.coefficients(arguments))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        window, coefficients = self.basis.window(y, y), self.form.coefficients(theta)
        predictors = [np.einsum("kr,kr->r", functions, coefficients) for functions in window[2:]]
        return self.latent.loglik(window[:2], predictors)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return self.latent.log_tail(self.transformed(y, theta), BELOW)

    def logsf(self, y: Array, *theta: Array) -> Array:
        return self.latent.log_tail(self.transformed(y, theta), ABOVE)

    @property
    def curve(self) -> Polynomial | None:
        """The basis, if the response is continuous."""
        return self.basis if isinstance(self.basis, Polynomial) and not self.basis.counts else None

    def ppf(self, q: Array, *theta: Array) -> Array:
        if not self.curve:
            return super().ppf(q, *theta)
        positions = self.curve.positions(self.latent.ppf(q)[:, None], self.form.coefficients(theta))
        return self.curve.response_at(positions[:, 0])

    def mean(self, *theta: Array) -> Array:
        if not self.curve:
            return super().mean(*theta)
        return moments(self.curve, self.latent, self.form.coefficients(theta), theta[1:])[0]

    def variance(self, *theta: Array) -> Array:
        if not self.curve:
            return super().variance(*theta)
        return moments(self.curve, self.latent, self.form.coefficients(theta), theta[1:])[1]
