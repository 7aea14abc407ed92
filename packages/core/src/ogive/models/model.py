"""A model: the family and its learnt terms. It holds neither rows nor coefficients."""

import ast
import dataclasses
import functools
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Scope, is_interval
from ogive.designs import Design
from ogive.errors import check_choice
from ogive.families import Family, Part, Predictor, PredictorBuilder
from ogive.formulas import as_call, label_of, quoted
from ogive.models.response import Observations
from ogive.terms import INTERCEPT, Term


@dataclass(frozen=True, eq=False)
class Summand:
    """A term in one parameter's predictor, with its place among all coefficients."""

    parameter: str
    term: Term
    columns: range

    @staticmethod
    def arrange(terms: Iterable[tuple[str, Term]]) -> tuple["Summand", ...]:
        summands, start = [], 0
        for parameter, term in terms:
            summands.append(Summand(parameter, term, range(start, start := start + term.size)))
        return tuple(summands)


class NullSpace(NamedTuple):
    """A few changes of one predictor's coefficients that no training row notices."""

    parameter: str
    vectors: dict[str, Array]
    """By the label of each term that takes part, with shape (coefficient, change)."""
    constant: Array
    """The intercept's part."""
    of_cells: bool
    """Whether a factor or an interaction takes part, and not only numbers that were collinear."""


@dataclass(frozen=True, eq=False)
class Model:
    formulas: tuple[str, ...]
    family: Family
    response: tuple[str, ...]
    """The response variable, then the family's known values."""
    summands: tuple[Summand, ...]
    offsets: tuple[tuple[str, str], ...]
    """Pairs of a parameter and a variable."""
    scope: Scope
    size: int
    precision: str | None = None
    """The column of precision weights, which new rows may go without."""
    partition: tuple[str, ...] = ()
    """Variables along which the coefficients vary. A row may go without their values."""
    null_spaces: tuple[NullSpace, ...] = ()
    shown: tuple[str, ...] | None = None
    """The parameters that `predictors` evaluates, if not all."""
    whole: bool = False
    """Whether `predictors` gives the arguments of the distribution instead."""

    @property
    def has_intervals(self) -> bool:
        """Whether the response is a `Surv` or an `Interval`."""
        return is_interval(self.response[0])

    @property
    def survival_time(self) -> str | None:
        """The time in `Surv(time, event)`, if that is the response."""
        call = as_call(self.response[0])
        return call.arguments[-2] if call and call.function == "Surv" else None

    @property
    def response_label(self) -> str:
        """The response as an axis names it."""
        call = as_call(self.response[0])
        if call and call.function in ("Numbered", "Indicators"):
            return label_of(call.arguments[0])
        return label_of(self.survival_time or self.response[0])

    @property
    def response_categories(self) -> dict[str, float]:
        """The number that stands for each category, if the response is ordered categories."""
        call = as_call(self.response[0])
        if not (call and call.function == "Numbered"):
            return {}
        return dict(zip(*map(ast.literal_eval, call.arguments[1:]), strict=True))

    def predictor_label(self, parameter: str) -> str:
        link = self.family.links[parameter].name
        return parameter if link == "identity" else f"{link}({parameter})"

    @property
    def parameters(self) -> list[str]:
        return list(self.family.parameters)

    @property
    def outputs(self) -> list[str]:
        """The parameter behind each of the `predictors`."""
        if self.whole:
            return self.family.arguments
        return self.parameters if self.shown is None else list(self.shown)

    def runs(self, *variables: str) -> bool:
        """Whether any of these uses one of the family's running columns."""
        running = self.family.running
        return bool(running) and not set(running).isdisjoint(self.scope.columns(*variables))

    @functools.cached_property
    def for_distribution(self) -> "Model":
        plain = not self.family.running and self.family.arguments == self.parameters
        return self if plain else dataclasses.replace(self, whole=True)

    def for_parameters(self, columns: Container[str]) -> "Model":
        """Without the hidden parameters, and those that use a running column outside `columns`."""
        absent = {name for name in self.family.running if name not in columns}
        omitted = set(self.family.hidden)
        if absent:
            uses = [(s.parameter, v) for s in self.summands for v in s.term.variables]
            omitted |= {p for p, v in [*uses, *self.offsets] if absent & {*self.scope.columns(v)}}
        if not omitted:
            return self
        return dataclasses.replace(
            self,
            summands=tuple(s for s in self.summands if s.parameter not in omitted),
            offsets=tuple(offset for offset in self.offsets if offset[0] not in omitted),
            shown=tuple(p for p in self.parameters if p not in omitted),
        )

    def with_terms(self, terms: Iterable[Term]) -> "Model":
        """The model with another term in the place of each."""
        summands = Summand.arrange(zip((s.parameter for s in self.summands), terms, strict=True))
        return dataclasses.replace(self, summands=summands, size=summands[-1].columns.stop)

    @functools.cached_property
    def covariates(self) -> list[str]:
        """The variables that the predictors need."""
        variables = [variable for summand in self.summands for variable in summand.term.variables]
        variables += [variable for _, variable in self.offsets]
        if self.whole:
            columns = self.scope.columns(*filter(self.runs, variables))
            variables = [variable for variable in variables if not self.runs(variable)]
            variables += [quoted(name) for name in columns if name not in self.family.running]
        return list(dict.fromkeys(variables))

    @functools.cached_property
    def lone_factors(self) -> list[str]:
        """The columns that no term uses, because they had a single level in training."""
        used = self.scope.columns(*self.covariates, *self.response, *self.partition)
        lone = (name for name in self.scope.kinds if len(self.scope.levels(name).labels) == 1)
        return [name for name in lone if name not in used]

    @functools.cached_property
    def index(self) -> pd.MultiIndex:
        """The (parameter, name) of every coefficient."""
        pairs = [(s.parameter, name) for s in self.summands for name in s.term.coefficient_names()]
        return labelled(pairs, ["parameter", "name"])

    def predictor_builder(self) -> PredictorBuilder:
        """A function `predictor(parameter, rows)` whose predictors share their common designs."""
        designs: dict[tuple[Hashable, Rows], Design] = {}

        def design(term: Term, rows: Rows) -> Design:
            if (key := (term.design_key(rows), rows)) not in designs:
                designs[key] = term.design(rows)
            return designs[key]

        def predictor(parameter: str, rows: Rows, running: bool | None = None) -> Predictor:
            def wanted(owner: str, *variables: str) -> bool:
                return owner == parameter and (running is None or running == self.runs(*variables))

            return Predictor(
                rows.count,
                {
                    s.columns: design(s.term, rows)
                    for s in self.summands
                    if wanted(s.parameter, *s.term.variables)
                },
                sum((rows.numbers(v) for owner, v in self.offsets if wanted(owner, v)), 0.0),
                self.family.links[parameter].unit_free,
            )

        return predictor

    def predictors(self, rows: Rows) -> list[Predictor]:
        build = self.predictor_builder()
        if self.whole:
            return self.family.argument_predictors(rows, build)
        return [build(parameter, rows) for parameter in self.outputs]

    def rows_for(self, term: Term, rows: Rows, output: int) -> Rows:
        """Those on which one of the `predictors` evaluates a term."""
        moves = self.whole and self.runs(*term.variables)
        return self.family.argument_rows(rows, output) if moves else rows

    def parts(self, rows: Rows) -> list[Part]:
        seen, build = Observations.read(self.family, self.response, rows), self.predictor_builder()
        if seen.intervals is not None:
            return self.family.interval_parts(rows, seen.intervals, seen.known, build)
        return self.family.parts(rows, [seen.y, *seen.known], build)

    @functools.cached_property
    def to_data_units(self) -> Matrix:
        """The matrix that turns fitted coefficients into reported ones."""
        starts = {(s.parameter, s.term.label): s.columns.start for s in self.summands}
        levels = {
            parameter: (s.columns.start, sparse.csr_array(level[:, None]))
            for parameter, host in self.family.shares_level.items()
            for s in self.summands
            if s.parameter == host and (level := s.term.level()) is not None
        }
        entries = []
        for summand in self.summands:
            term = summand.term
            for label, block in (term.to_data_units() or {term.label: None}).items():
                part = sparse.coo_array(sparse.eye_array(term.size) if block is None else block)
                if label == INTERCEPT and summand.parameter in levels:
                    first, level = levels[summand.parameter]
                    part = sparse.coo_array(level @ part)
                else:
                    first = starts[summand.parameter, label]
                entries.append((part.data, part.row + first, part.col + summand.columns.start))
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(self.size, self.size))

    def in_data_units(self) -> "Model":
        """The same model, for the reported coefficients."""
        summands = [dataclasses.replace(s, term=s.term.in_data_units()) for s in self.summands]
        return dataclasses.replace(self, summands=tuple(summands))

    def only(self, terms: Iterable[object] | None, exclude: Iterable[object] = ()) -> "Model":
        """Keep some terms and offsets, each named by its label or as (parameter, label)."""
        keys = [(s.parameter, s.term.label) for s in self.summands]
        keys += [(parameter, f"offset({variable})") for parameter, variable in self.offsets]
        kept = (set(keys) if terms is None else match(terms, keys)) - match(exclude, keys)
        chosen = [key in kept for key in keys]
        return dataclasses.replace(
            self,
            summands=tuple(s for s, keep in zip(self.summands, chosen, strict=False) if keep),
            offsets=tuple(
                o
                for o, keep in zip(self.offsets, chosen[len(self.summands) :], strict=True)
                if keep
            ),
        )


def match(names: Iterable[object], keys: list[tuple[str, str]]) -> set[tuple[str, str]]:
    """The keys that the names mean. Spaces do not matter, and s(x) also means s(x, k=10)."""
    matched = set()
    for name in [names] if isinstance(names, str) else names:
        parameter, label = name if isinstance(name, tuple) else (None, name)
        if parameter is not None:
            check_choice("parameter", parameter, dict(keys))
        pool = [key for key in keys if parameter in (None, key[0])]
        wanted = str(label).replace(" ", "")
        found = [key for key in pool if key[1].replace(" ", "") == wanted]
        found = found or [k for k in pool if k[1].replace(" ", "").startswith(wanted[:-1] + ",")]
        if not found:
            check_choice("term", label, dict.fromkeys(key[1] for key in pool))
        matched.update(found)
    return matched


def labelled(pairs: list[tuple[str, str]], names: list[str]) -> pd.MultiIndex:
    """An index whose levels keep the model's order, so that pandas finds it sorted."""
    factorised = [pd.factorize(np.array([pair[n] for pair in pairs], object)) for n in (0, 1)]
    codes, levels = zip(*factorised, strict=True)
    return pd.MultiIndex(levels=levels, codes=codes, names=names)
