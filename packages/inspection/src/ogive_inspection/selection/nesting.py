"""Whether one model is a special case of another on the same rows, and what the larger adds."""

import dataclasses
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ogive.arrays import Array, dense
from ogive.data import Labels, Rows
from ogive.errors import DataError, OgiveError, listing
from ogive.families import Family
from ogive.models import Model, Summand
from ogive.results import Fit, all_options
from ogive.terms import Penalty

MOST_ROWS = 10_000
"""So many serve to show that a column lies outside the span of others."""
ROUNDING = 1e-6


class Size(NamedTuple):
    """The numbers of a model's parameters."""

    fixed: int
    variances: int
    """A smoothing parameter counts as one."""
    correlations: int

    @classmethod
    def of(cls, fit: Fit) -> "Size":
        free = [p for s in fit.model.summands for p in s.term.penalties() if p.is_free]
        variances = sum(len(penalty.margins) for penalty in free)
        correlations = sum(penalty.count for penalty in free) - variances
        return cls(int(fixed_columns(fit).sum()), variances, correlations)


def fixed_columns(fit: Fit) -> Array:
    """Which coefficients are neither penalised nor aliased."""
    fixed = fit.estimate.free.copy()
    for summand in fit.model.summands:
        for penalty in summand.term.penalties():
            fixed[summand.columns[penalty.columns]] &= ~penalty.reaches
    return fixed


def name(fit: Fit) -> str:
    return "; ".join(fit.model.formulas)


def not_nested(small: Fit, large: Fit, reason: str) -> OgiveError:
    return OgiveError(
        f"{name(small)} is no special case of {name(large)}: {reason}. "
        "Compare such fits by aic() or og.cross_validate()."
    )


def check_same_family(first: Family, second: Family) -> None:
    """With the same links, and the same options among those that are numbers or words."""
    own, other = (
        {key: value for key, value in all_options(family).items() if isinstance(value, str | Real)}
        for family in (first, second)
    )
    differing = [key for key in own if other.get(key, own[key]) != own[key]]
    if differing or repr(first) != repr(second):
        raise OgiveError(
            f"og.anova() needs fits of one family, but has {first!r} and {second!r}"
            + f", which differ in {listing(differing)}" * bool(differing)
            + ". Rank families with og.compare()."
        )


def check_same_data(small: Fit, large: Fit) -> None:
    """As far as fits without their rows can show."""
    first, second = small.model, large.model
    if first.response != second.response:
        raise DataError(
            f"og.anova() needs fits to one response, but has {listing(first.response)} and "
            f"{listing(second.response)}."
        )
    if not np.isclose(small.nobs, large.nobs, 1e-12):
        raise DataError(
            f"og.anova() needs fits to the same rows and weights, but {name(small)} has "
            f"{small.nobs:,} observations and {name(large)} has {large.nobs:,}. If a variable has "
            "missing values, drop those rows before fitting either."
        )
    if small.training and large.training:
        differences = differences_of(small.training.rows, large.training.rows)
    else:
        own, other = first.scope.profiles, second.scope.profiles
        ranges = {v: [(p[v].lower, p[v].upper) for p in (own, other)] for v in own if v in other}
        differences = [variable for variable, ends in ranges.items() if ends[0] != ends[1]]
    if differences:
        raise DataError(
            "og.anova() needs fits to the same rows, in the same order, but those of "
            f"{name(small)} and {name(large)} differ in {listing(differences)}."
        )


def differences_of(first: Rows, second: Rows) -> list[str]:
    def same(one: Array | Labels, two: Array | Labels) -> bool:
        if isinstance(one, Labels) and isinstance(two, Labels):
            one, two = (np.array(own.levels)[own.codes] for own in (one, two))
            return np.array_equal(one, two)
        if isinstance(one, Labels) or isinstance(two, Labels):
            return False
        return np.array_equal(one, two, equal_nan=True)

    shared = {
        n: (own, second.columns[n]) for n, own in first.columns.items() if n in second.columns
    }
    shared["their weights"] = first.frequencies(), second.frequencies()
    return [column for column, pair in shared.items() if not same(*pair)]


def penalties(fit: Fit) -> dict[tuple[str, str], tuple[Summand, Penalty]]:
    return {
        (summand.parameter, penalty.label): (summand, penalty)
        for summand in fit.model.summands
        for penalty in summand.term.penalties()
        if penalty.reaches.any()
    }


def check_penalised_terms(small: Fit, large: Fit) -> None:
    """The larger has each of the smaller's, or more random effects of the same groups."""
    own, others = penalties(small), penalties(large)
    for key, (_, penalty) in (own | others).items():
        if penalty.selects or not (penalty.is_free or (key in own and key in others)):
            raise OgiveError(
                f"The marginal likelihood did not choose the penalty of {penalty.label}, so its "
                "ratio has no known distribution. Test single terms with the fit's own anova()."
            )
    offered = set().union(*(variation(*pair) for pair in others.values()))
    for key, (summand, penalty) in own.items():
        needed = variation(summand, penalty)
        if key not in others and not (needed and needed <= offered):
            raise not_nested(small, large, f"the latter lacks {penalty.label} in {key[0]}")


def variation(summand: Summand, penalty: Penalty) -> set[tuple[object, ...]]:
    """The standard deviations and correlations of a random effect, each with its grouping."""
    grouping = summand.parameter, getattr(summand.term, "factors", penalty.label)
    names = penalty.describe(np.ones(penalty.count))
    return {(*grouping, name) for name in names}


def fixed_terms(fit: Fit) -> set[tuple[str, str]]:
    """The terms that have unpenalised coefficients, and the offsets."""
    fixed = fixed_columns(fit)
    labels = {(s.parameter, s.term.label) for s in fit.model.summands if fixed[s.columns].any()}
    return labels | {(parameter, f"offset({v})") for parameter, v in fit.model.offsets}


def has_all_terms(small: Fit, large: Fit) -> bool:
    offsets = {*small.model.offsets} == {*large.model.offsets}
    return offsets and fixed_terms(small) <= fixed_terms(large)


def check_span(small: Fit, large: Fit, rows: tuple[Rows, Rows]) -> None:
    """The larger's unpenalised columns can express any predictor of the smaller's, as x and x² can
    express poly(x, 2)."""
    strata = [
        {variable for s in fit.model.summands if s.term.supplied for variable in s.term.variables}
        for fit in (small, large)
    ]
    if missing := strata[0] - strata[1]:
        raise not_nested(small, large, f"the latter's baseline lacks {listing(sorted(missing))}")
    few = [own.take(slice(0, None, 1 + own.count // MOST_ROWS)) for own in rows]
    for parameter in small.model.parameters:
        (columns, offset), (basis, other) = (
            fixed_design(fit.model, fixed_columns(fit), parameter, own)
            for fit, own in zip((small, large), few, strict=True)
        )
        if parameter in large.model.family.shares_level:
            basis = np.column_stack([basis, np.ones(len(basis))])
        wanted = np.column_stack([columns, np.full(len(columns), offset - other)])
        span = linalg.orth(basis)
        left = np.linalg.norm(wanted - span @ (span.T @ wanted), axis=0)
        if (left > ROUNDING * np.linalg.norm(wanted, axis=0)).any():
            own, others = ({t for p, t in fixed_terms(f) if p == parameter} for f in (small, large))
            lacking = listing(sorted(own - others)) or "an offset"
            raise not_nested(small, large, f"they differ by {lacking} in {parameter}")


def fixed_design(
    model: Model, fixed: Array, parameter: str, rows: Rows
) -> tuple[Array, Array | float]:
    """One predictor's unpenalised columns, without any that the family supplies, and its offset."""
    summands = tuple(summand for summand in model.summands if not summand.term.supplied)
    predictor = dataclasses.replace(model, summands=summands).predictor_builder()(parameter, rows)
    columns = [
        dense(design.matrix())[:, fixed[own]]
        for own, design in predictor.designs.items()
        if fixed[own].any()
    ]
    return np.hstack([np.empty((rows.count, 0)), *columns]), predictor.offset
