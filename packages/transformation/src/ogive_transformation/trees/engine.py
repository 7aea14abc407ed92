"""What the engines "tree" and "forest" share: their options, and the work before any split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Engine, Estimate, Newton, Run
from ogive.errors import OgiveError, check_choice, check_count
from ogive.models import Model, Posterior
from ogive_transformation.trees.covariates import Binned, Covariate, parse_partition, read_values
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.scorers import Choice, Focus
from ogive_transformation.trees.selection import TESTS
from ogive_transformation.trees.space import Space, check_node_size


def check_share(name: str, value: object, ends: str = "(0, 1]") -> None:
    within = isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1
    if not within or (value == 0 and ends[0] == "(") or (value == 1 and ends[-1] == ")"):
        raise OgiveError(f"{name} must be a number in {ends}, not {value!r}.")


def distinct_rows(model: Model, rows: Rows) -> Array:
    """Numbers the distinct rows in the order of their values, the response first. So neither the
    order of the rows matters, nor whether a repeat is written out or weighted."""
    return rows.patterns([*model.scope.columns(*model.response), *rows.columns])


@dataclass(frozen=True)
class RootModel:
    """The fit to all rows, and the distinct rows in the forms that growing needs."""

    model: Model
    root: Estimate
    rows: Rows
    frequencies: Array
    covariates: tuple[Covariate, ...]
    binned: Binned
    node_model: NodeModel

    def fields(self, method: str, converged: bool, notes: Sequence[str]) -> dict[str, Any]:
        """Those that every estimate has."""
        return {
            "coefficients": self.root.coefficients,
            "index": self.root.index,
            "smooths": self.root.smooths,
            "converged": converged and self.root.converged,
            "iterations": self.root.iterations,
            "method": method,
            "notes": (*notes, *self.root.notes) if self.root.converged else self.root.notes,
            "terms": self.root.terms,
            "covariates": self.covariates,
            "space": self.node_model.space,
        }


class Partitioning(Engine):
    intervals = False

    def __init__(
        self,
        partition: str | Sequence[str] | None,
        test: str,
        scores: Choice | Sequence[Choice] | None,
        alpha: float,
        depth: int | None,
        min_leaf: float | None,
        shrink: bool,
    ) -> None:
        if isinstance(partition, list | tuple) and all(isinstance(p, str) for p in partition):
            partition = " + ".join(f"`{name}`" for name in partition)
        if not (isinstance(partition, str) and partition.strip()):
            raise OgiveError(
                f"A {self.name} needs the variables that may split, as in og.engine({self.name!r}, "
                "partition='a + b'); a dot stands for all that the formula does not use. The "
                "formula is the model in each node, such as 'y ~ 1' or 'y ~ treated'."
            )
        check_choice("test", test, TESTS)
        check_share("alpha", alpha)
        if depth is not None:
            check_count("depth", depth, 0)
        if min_leaf is not None:
            check_count("min_leaf", min_leaf)
        check_choice("value of shrink", shrink, [True, False])
        self.choices: Any = scores if isinstance(scores, list | None) else [scores]
        if self.choices is not None and not (
            self.choices and all(isinstance(choice, str | tuple) for choice in self.choices)
        ):
            raise OgiveError(
                "scores must be a parameter, a term, a coefficient, 'residual', or a list of "
                f"those, not {scores!r}."
            )
        self.text, self.test, self.alpha, self.min_leaf = partition, test, alpha, min_leaf
        self.depth, self.shrink = math.inf if depth is None else depth, shrink

    def partition(self, unused: Sequence[str]) -> tuple[str, ...]:
        return parse_partition(self.text, unused)

    def prepare(self, posterior: Posterior, start: Estimate | None, run: Run) -> RootModel:
        model, rows = posterior.model, posterior.rows
        self.check(posterior)
        root = Newton().estimate(posterior, start, Run(run.rng))
        if root.terms:
            model = model.with_terms(root.terms)
            posterior = Posterior(model, rows, posterior.constants)
        pattern = distinct_rows(model, rows)
        frequencies = np.bincount(pattern, rows.frequencies()) / model.family.learning_rate
        first = np.empty(len(frequencies), dtype=np.intp)
        first[pattern] = np.arange(rows.count)
        covariates = tuple(Covariate.learn(variable, rows) for variable in model.partition)
        rows = rows.take(first)
        binned = Binned.of(covariates, read_values(covariates, rows))
        node_model = NodeModel.of(model, rows, Space.around(root, posterior))
        return RootModel(model, root, rows, frequencies, covariates, binned, node_model)

    def check(self, posterior: Posterior) -> None:
        model = posterior.model
        if any(p.at_nodes for chunk in posterior.likelihood.chunks for p in chunk.part.predictors):
            raise OgiveError(
                f"In the {model.family.name} family the rows share the nodes of an integral, so "
                "a tree or forest cannot give them coefficients of their own. For proportional "
                "hazards in each node, use the family 'cox_type'."
            )
        if model.family.unit is not None:
            raise OgiveError(
                f"A {self.name} divides rows, but the likelihood of the {model.family.name} family "
                f"needs all rows of each {model.family.unit} together."
            )
        splitting = set(model.scope.columns(*model.partition))
        if shared := splitting.intersection(model.scope.columns(model.response[0])):
            raise OgiveError(f"{min(shared)} is part of the response. Take it out of partition=.")
        for term in (s.term for s in model.summands if s.term.inequalities() is not None):
            if not term.supplied and (
                shared := splitting & {*model.scope.columns(*term.variables)}
            ):
                raise OgiveError(
                    f"{term.label} cannot keep its shape across a split on {min(shared)}. Take "
                    "that column out of partition=."
                )
        check_node_size(model.size)

    def focus(self, model: Model, space: Space) -> Focus | None:
        return None if self.choices is None else Focus.of(self.choices, model, space)
