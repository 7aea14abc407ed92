"""Reads a response, and checks that it suits its family."""

import ast
import itertools
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels, Rows, Sample, is_interval, refuse
from ogive.errors import DataError, FormulaError, OgiveError, counted, listing
from ogive.families import Family, Intervals
from ogive.formulas import label_of, parse
from ogive.registry import installed

SUGGESTIONS_PER_SUPPORT = 2
COUNT_FOR_RATIO = (
    "For a rate, model the count with offset(log(exposure)); for a share of trials, write "
    "Trials(successes, total) with a binomial family. "
)


@dataclass(frozen=True, eq=False)
class Observations:
    y: Array
    """With a column for each of a multivariate family's; for intervals, a point in each."""
    known: list[Array]
    intervals: Intervals | None = None

    @classmethod
    def read(cls, family: Family, response: tuple[str, ...], rows: Rows) -> "Observations":
        known = [rows.numbers(variable) for variable in response[1:]]
        if is_interval(response[0]):
            intervals = family.recorded_intervals(Intervals(*rows.matrix(response[0])))
            return cls(intervals.points(family.support), known, intervals)
        if isinstance(column := rows.value(response[0]), Labels) and column.ordered:
            raise DataError(
                f"{label_of(response[0])} is ordered categories, which the {family.name} family "
                'does not take. Use family="proportional_odds", or model its .cat.codes.'
            )
        y = rows.matrix(response[0]).T if family.multivariate else rows.numbers(response[0])
        return cls(family.recorded(y, *known), known)


def response_variables(family: Family, left: str) -> tuple[str, ...]:
    counts = family.support.discrete and not family.own_parts
    if is_interval(left) and (counts or family.multivariate):
        raise FormulaError(
            f"{left} needs a continuous family with one response, and {family.name} is not one. "
            "Censor counts with the family's .censored()."
        )
    variables = family.response(left)
    match parse(variables[0]):
        case ast.BinOp(ast.Name() | ast.BinOp(_, ast.Add(), ast.Name()), ast.Add(), ast.Name()):
            raise FormulaError(
                f"The {family.name} family takes one response. To model a sum, write I({left}); "
                "for several responses, use a family such as multivariate_normal."
            )
        case ast.Call(ast.Name("Trials")):
            raise FormulaError(
                f"The {family.name} family takes no Trials(). Use family='binomial'."
            )
    return variables


def check_support(family: Family, response: tuple[str, ...], rows: Rows) -> None:
    if rows.count == 0:
        return
    seen = Observations.read(family, response, rows)
    y, known, support = seen.y, seen.known, family.support
    if seen.intervals is not None:
        lower, upper, _ = seen.intervals
        if support.lower == 0 and not support.contains(np.array(0.0)):
            refuse_events_at_zero(family, response[0], seen.intervals)
        rule = f"The {family.name} family needs {support}, so {response[0]} must allow one"
        beyond = (upper + support.discrete <= support.lower) | (lower >= support.upper)
        refuse(np.where(seen.intervals.exact, ~support.contains(lower), beyond), rule, lower, upper)
        exact = seen.intervals.exact
        y, known = y[exact], [column[exact] for column in known]
    outside = ~support.contains(y)
    if outside.any():
        others = [] if family.multivariate else families_for(y)
        count = outside.reshape(len(y), -1).any(axis=1).sum()
        ratio = support.discrete and (y > 0)[outside].all()
        raise DataError(
            f"The {family.name} family needs {support}, but {label_of(response[0])} is "
            f"outside these in {counted(count)}, the first being {y[outside][0]:g}. "
            + COUNT_FOR_RATIO * bool(ratio)
            + (f"Families that would do: {listing(others, 12)}." if others else "")
        )
    family.check(response, y, *known)


def refuse_events_at_zero(family: Family, left: str, intervals: Intervals) -> None:
    if count := (intervals.exact & (intervals.lower == 0)).sum():
        raise DataError(
            f"The {family.name} family needs {family.support}, but {left} has an event at time 0 "
            f"in {counted(count)}. If times were rounded down, give each event its interval, as "
            'Interval(0, 1) does for the first. Or use family="cox", which takes such events.'
        )


def check_variation(family: Family, response: tuple[str, ...], rows: Rows) -> None:
    seen = Observations.read(family, response, rows)
    if seen.intervals is not None:
        for side, ends in zip(
            ("below", "above"), seen.intervals.open_ends(family.support), strict=True
        ):
            if (ends & ~seen.intervals.exact).all():
                raise DataError(
                    f"Every row of {response[0]} is censored, and open {side}, so the likelihood "
                    "has no maximum. Check how events and open ends are coded."
                )
        if not seen.intervals.exact.all():
            return
    if all((column == column[0]).all() for column in (seen.y, *seen.known)):
        value = listing(f"{number:g}" for number in np.atleast_1d(seen.y[0]))
        raise DataError(
            f"The response {label_of(response[0])} is constant, at {value}, in all "
            f"{counted(rows.size[0])}, so there is nothing to model."
        )


def note_negative_times(sample: Sample, family: Family, left: str) -> None:
    """For those who leave out the family, and expect the Cox model."""
    match parse(left):
        case ast.Call(ast.Name("Surv"), [*_, ast.Name(), _]) if family.support.lower < 0:
            if (sample.rows.matrix(left)[0] > 0).all():
                sample.note(
                    f"The {family.name} family gives negative times a probability. For the time "
                    'to an event, consider family="cox", "weibull" or "lognormal".'
                )


def families_for(y: Array) -> list[str]:
    """The simplest installed families that can take these values, the narrowest support first."""
    registry, ranked = installed(), []
    for name in registry.names("family"):
        try:
            family = registry.find("family", name)()
            if family.multivariate or family.shares_level or not family.support.contains(y).all():
                continue
            family.check(("y",), y, *(np.ones_like(y) for _ in family.response("y")[1:]))
        except (OgiveError, TypeError):
            continue
        support = family.support
        narrowness = (not support.discrete, -support.lower, support.upper, support.has_masses)
        ranked.append((narrowness, bool(family.hidden), len(family.parameters), name))
    return [
        name
        for _, alike in itertools.groupby(sorted(ranked), lambda entry: entry[0])
        for *_, name in itertools.islice(alike, SUGGESTIONS_PER_SUPPORT)
    ]
