"""Limits for linear terms under a log link, which would make any number of a far value."""

import dataclasses
import math

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.models import Model, Summand
from ogive.terms import Linear, Term

MOST_CHANGE = math.log(100)


def with_limits(model: Model, rows: Rows, coefficients: Array) -> Model:
    """A line stops where it has changed its parameter a hundredfold beyond the training `rows`, but
    no sooner than a whole range away: terms such as x + I(x**2) can be steep and cancel."""

    def limited(summand: Summand) -> Term:
        term, link = summand.term, model.family.links[summand.parameter].name
        if not (isinstance(term, Linear) and term.centres and link == "log"):
            return term
        if model.runs(*term.variables):
            return term
        # That of the steepest cell, for one standard deviation of each column.
        by_level = coefficients[summand.columns].reshape(term.coding.shape[1], -1)
        slope = np.abs(term.coding @ by_level).sum(axis=1).max()
        limits = {}
        for variable, scale in term.scales.items():
            lower, upper = ends(rows, variable)
            reach = np.fmax(upper - lower, MOST_CHANGE * scale / slope)
            limits[variable] = np.array([lower - reach, upper + reach])
        return dataclasses.replace(term, limits=limits)

    return model.with_terms(map(limited, model.summands))


def ends(rows: Rows, variable: str) -> Array:
    """The least and the greatest value in each of a variable's columns."""
    if profile := rows.scope.profiles.get(variable):  # spares a pass over partitions
        return np.array([[profile.lower], [profile.upper]])

    def of_part(part: Rows) -> Array:
        values = part.matrix(variable)
        return np.max([-values, values], axis=2, initial=-np.inf)

    return rows.total(of_part, np.maximum) * [[-1], [1]]
