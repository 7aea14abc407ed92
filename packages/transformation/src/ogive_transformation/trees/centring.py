"""Centres a treatment and the outcome at what the covariates predict for them (Robinson, 1988).

The first predictor becomes m(x) + mu(x) + beta(x) (w - e(x)), for the propensity e and the marginal
outcome m. Covariates that drive both the treatment and the outcome then hardly bias beta.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, dense
from ogive.errors import FormulaError, unknown
from ogive.models import Model, Summand
from ogive.terms import INTERCEPT
from ogive_transformation.trees.engine import RootModel
from ogive_transformation.trees.growth import Level
from ogive_transformation.trees.neighbours import Neighbours, Woods
from ogive_transformation.trees.node_model import DensePart, NodeModel
from ogive_transformation.trees.space import Space, level_of
from ogive_transformation.trees.structure import Trees

ROUNDS = 2
STEEPEST_SLOPE = 2.0
Plant = Callable[[Array], tuple[Woods, Trees, Level]]


def find_treatment(model: Model, name: str) -> Summand:
    first = model.parameters[0]
    terms = {s.term.label: s for s in model.summands if s.parameter == first}
    terms.pop(INTERCEPT, None)
    if (treatment := terms.get(name) or terms.get(f"`{name}`")) is None:
        raise FormulaError(f"centre= names the treatment. {unknown('term', name, terms)}")
    columns = set(model.scope.columns(*treatment.term.variables))
    others = [v for s in terms.values() if s is not treatment for v in s.term.variables]
    if treatment.term.penalties() or not columns.isdisjoint(model.scope.columns(*others)):
        raise FormulaError(
            f"To be centred, {name} must be a plain term, and in no other term of {first}."
        )
    if not columns.isdisjoint(model.scope.columns(*model.partition)):
        raise FormulaError(f"The treatment {name} would predict itself. Take it out of partition=.")
    return treatment


def regress(values: Array, frequencies: Array, plant: Plant) -> tuple[list[Any], Array]:
    """Regression forests that add up, as trees with the means of their nodes; and the sum's
    out-of-bag predictions.

    A forest shrinks what it finds, and what is left of a confounder biases the effect. So each is
    stretched as far as its out-of-bag predictions bear, and the next one fits its residuals.
    """
    forests, residuals = [], values
    for _ in range(ROUNDS):
        woods, trees, _ = plant(np.ascontiguousarray(residuals[:, None]))
        around = Neighbours(woods, len(trees.left))
        centre = np.average(residuals, weights=frequencies)
        residuals = residuals - centre
        held_out = around.means(residuals, woods.leaves, np.arange(len(values)))
        squares, products = frequencies @ held_out**2, frequencies @ (held_out * residuals)
        slope = np.clip(products / squares, 0, STEEPEST_SLOPE) if squares > 0 else 0.0
        means = around.members @ residuals / np.where(around.totals > 0, around.totals, 1)
        forests.append((trees, centre + slope * means))
        residuals = residuals - slope * held_out
    return forests, values - residuals


class Centring(NamedTuple):
    """The outcome has a regression, and then each column of the treatment has one."""

    columns: Array
    """The treatment's coefficients."""
    level: Array
    regressions: tuple[Any, ...]
    held_out: Array
    """Their out-of-bag predictions, with shape (regression, distinct training row)."""

    @classmethod
    def learn(
        cls,
        root_model: RootModel,
        treatment: Summand,
        plant: Plant,
    ) -> Self:
        model, space = root_model.node_model, root_model.node_model.space
        level, columns = level_of(root_model.model, space, "centre="), np.array(treatment.columns)
        doses = dense(treatment.term.design(root_model.rows).matrix())
        # The outcome on the scale of the predictor: its working response, linearised at the root.
        everything, root = sparse.csr_array(root_model.frequencies[None]), np.zeros((1, space.size))
        information = level @ model.quadratic(everything, root)[2][0] @ level / everything.sum()
        outcome = model.scores(everything, root) @ level / information + doses @ space.root[columns]
        fitted = [regress(values, root_model.frequencies, plant) for values in (outcome, *doses.T)]
        regressions, held_out = zip(*fitted, strict=True)
        return cls(columns, level, regressions, np.array(held_out))

    def predict(self, values: Array) -> Array:
        return np.array(
            [
                sum(means[Trees(*trees).leaves(values)].mean(axis=0) for trees, means in forests)
                for forests in self.regressions
            ]
        )

    def centred(self, model: NodeModel) -> NodeModel:
        space, (outcome, *propensities) = model.space, self.held_out
        shift = outcome - space.root[self.columns] @ propensities
        propensity_effect = np.transpose(propensities) @ space.basis[self.columns]

        def centre(piece: DensePart) -> DensePart:
            owner = slice(None) if piece.owners is None else piece.owners.tocsc().indices
            constant = piece.design @ self.level
            design = piece.design - constant[:, :, None] * propensity_effect[owner, None]
            offset = piece.offset + constant * shift[owner, None]
            return dataclasses.replace(piece, design=design, offset=offset)

        return dataclasses.replace(model, pieces=tuple(map(centre, model.pieces)))

    def restore(self, space: Space, u: Array, predicted: Array) -> Array:
        """The same predictors in terms of the treatment as it is."""
        effects = space.coefficients(u)[self.columns]
        return u + np.outer(predicted[0] - (effects * predicted[1:]).sum(axis=0), self.level)
