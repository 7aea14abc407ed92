"""The posterior: the likelihood and the penalties, over the coefficients that are not aliased."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows, needs_all_rows, row_folds
from ogive.errors import FormulaError
from ogive.linalg import Cholesky, Symmetric, independent_columns
from ogive.models.block import Block, Prior
from ogive.models.chunk import Columns, positions
from ogive.models.likelihood import Likelihood
from ogive.models.model import Model, Summand
from ogive.terms import INTERCEPT, Penalty


class Posterior:
    """What an engine is given.

    The weights of `rows` include the family's learning rate. `nobs` is their sum without it.
    For data in partitions, `rows` is only an excerpt, and the likelihood is that of the whole.
    """

    def __init__(
        self,
        model: Model,
        rows: Rows,
        constants: Sequence[float],
        likelihood: Likelihood | None = None,
    ) -> None:
        self.model, self.rows, self.constants = model, rows, constants
        self.likelihood = likelihood = likelihood or Likelihood.of(model, rows)
        self.nobs = rows.size[1] / model.family.learning_rate
        self.terms: Columns = tuple(summand.columns for summand in model.summands)
        self.penalties = [(s, penalty) for s in model.summands for penalty in s.term.penalties()]
        self.sp_starts = [0, *itertools.accumulate(penalty.count for _, penalty in self.penalties)]
        self.intercepts = {
            s.parameter: s.columns for s in model.summands if s.term.label == INTERCEPT
        }
        self.terms_by_parameter = {
            parameter: tuple(summand.columns for summand in summands)
            for parameter, summands in itertools.groupby(model.summands, lambda s: s.parameter)
        }

        # A sparse term's penalty and constraints identify it, so only dense ones can be aliased.
        self.dense_terms = tuple(s.columns for s in model.summands if not s.term.sparse)
        self.dense_columns = positions(self.dense_terms)
        self.sparse_grams = {
            s.columns: likelihood.gram((s.columns,)).block(slice(0, s.term.size))
            for s in model.summands
            if s.term.sparse and self.is_unit_free(s)
        }
        self.free = np.ones(model.size, dtype=bool)
        if self.selecting:
            # So does a lasso, which may have thousands of columns whose X'X is never needed.
            self.free = self.without_selecting(rows, likelihood).free
        else:
            self.mark_aliased()
        self.penalties = [
            (summand, penalty.in_units(functools.partial(self.scale, summand.parameter)))
            for summand, penalty in self.penalties
        ]

    @functools.cached_property
    def gram(self) -> Array:
        return self.likelihood.gram(self.dense_terms).dense

    @functools.cached_property
    def everything(self) -> Block:
        return self.block(self.terms)

    @property
    def selecting(self) -> list[tuple[Summand, Penalty]]:
        return [(summand, penalty) for summand, penalty in self.penalties if penalty.selects]

    def mark_aliased(self) -> None:
        least_size = self.nobs / max(len(self.gram), 1) ** 2
        # A term that a family supplies comes first, so that what repeats it gives way.
        supplied = positions(s.columns for s in self.model.summands if s.term.supplied)
        order = np.argsort(~np.isin(self.dense_columns, supplied), kind="stable")
        gram = self.penalised_gram()[order[:, None], order]
        self.free[self.dense_columns[order]] = independent_columns(gram, least_size)

    def without_selecting(self, rows: Rows, likelihood: Likelihood) -> "Posterior":
        """The posterior of the other terms, given the coefficients of those that select."""
        left_out = {summand for summand, _ in self.selecting}
        others = tuple(summand for summand in self.model.summands if summand not in left_out)
        model = dataclasses.replace(self.model, summands=others)
        return Posterior(model, rows, self.constants, likelihood)

    def on(self, rows: Rows) -> "Posterior":
        """The same terms, on other rows or with other weights."""
        return Posterior(self.model, rows, self.constants)

    def folds(self, count: int, rng: np.random.Generator) -> Array:
        """The weight that each fold holds out of each of `rows`, with shape (fold, row)."""
        if self.rows.is_excerpt:
            raise needs_all_rows("Cross-validation holds out single rows")
        family = self.model.family
        weights = self.rows.frequencies() / family.learning_rate
        return family.learning_rate * row_folds(self.rows, weights, family.unit, count, rng)

    def is_unit_free(self, summand: Summand) -> bool:
        return self.model.family.links[summand.parameter].unit_free

    def scale(self, parameter: str) -> float:
        """One for a log or logit link; else the change that one row can just detect at the start,
        which for a Gaussian mean is the response's standard deviation."""
        if self.model.family.links[parameter].unit_free:
            return 1.0
        if parameter in self.model.family.scales:
            return self.model.family.scales[parameter]
        term = self.terms_by_parameter[parameter][0]
        information = self.likelihood.quadratic(self.start(), (term,))[1]
        gram, whole = self.likelihood.gram((term,)), slice(0, len(term))
        return float(np.sqrt(gram.block(whole).trace() / abs(information.block(whole).trace())))

    def squares(self, summand: Summand) -> Array:
        """The diagonal of a term's X'X."""
        if summand.term.sparse:
            return self.likelihood.gram((summand.columns,)).parts()[-1].diagonal()
        return self.gram.diagonal()[np.searchsorted(self.dense_columns, summand.columns)]

    def penalised_gram(self) -> Array:
        """The dense terms' X'X plus penalties of its size: singular where the posterior is flat."""
        block = self.block(self.dense_terms)
        gram = block.restrict(Symmetric(self.gram))
        sp = np.zeros(self.sp_starts[-1])
        for prior in block.priors:
            fixed = prior.penalty.fixed_sp
            sp[prior.sp] = self.balanced_sp(prior, gram) * (fixed is None or fixed > 0)
        return gram.plus(block.penalties(sp)).dense

    def balanced_sp(self, prior: Prior, curvature: Symmetric, share: float = 1.0) -> Array:
        """Smoothing parameters that make a penalty a share of its columns' curvature."""
        own = np.abs(curvature.block(prior.columns).diagonal()).sum()
        least = 1e-10 * np.abs(curvature.dense.diagonal()).max(initial=1e-290)
        return prior.penalty.balanced(share * max(own, least))

    def block(self, terms: Iterable[range]) -> Block:
        chosen = set(terms)
        summands = [summand for summand in self.model.summands if summand.columns in chosen]
        summands.sort(key=lambda summand: summand.term.sparse)
        ordered = tuple(summand.columns for summand in summands)
        columns = positions(ordered)
        index = columns[self.free[columns]]
        before = np.zeros(self.model.size, dtype=int)
        before[columns] = np.cumsum(self.free[columns]) - self.free[columns]

        def locate(own: range) -> slice:
            return slice(int(before[own[0]]), int(before[own[-1]] + self.free[own[-1]]))

        priors = []
        for number, (summand, penalty) in enumerate(self.penalties):
            if summand.columns in chosen:
                own = summand.columns[penalty.columns]
                kept, sp = (
                    self.free[own.start : own.stop],
                    slice(*self.sp_starts[number : number + 2]),
                )
                penalty = penalty if kept.all() else penalty.only(kept)
                priors.append(Prior(number, summand.parameter, penalty, locate(own), sp))
        places = {summand: locate(summand.columns) for summand in summands}
        first_sparse = sum(p.stop - p.start for s, p in places.items() if not s.term.sparse)
        return Block(
            ordered,
            self.free[columns],
            index,
            tuple(priors),
            tuple(self.mean_squares(places, index)),
            self.constraints("equalities", places, len(index))[:, first_sparse:],
            self.constraints("inequalities", places, len(index)),
            self.nobs,
        )

    def blocks(self, groups: Iterable[Columns]) -> list[Block]:
        """A block for each group of terms that has a coefficient to fit."""
        return [block for block in map(self.block, groups) if block.index.size]

    def mean_squares(
        self, places: dict[Summand, slice], index: Array
    ) -> list[tuple[slice, Matrix]]:
        pieces = []
        unit_free = filter(self.is_unit_free, places)
        for _, run in itertools.groupby(unit_free, lambda s: s if s.term.sparse else s.parameter):
            first, *others = run
            part = slice(places[first].start, places[[first, *others][-1]].stop)
            if first.term.sparse:
                pieces.append((part, self.sparse_grams[first.columns] / self.nobs))
            elif part.stop > part.start:
                own = np.searchsorted(self.dense_columns, index[part])
                pieces.append((part, self.gram[own[:, None], own] / self.nobs))
        return pieces

    def constraints(self, kind: str, places: dict[Summand, slice], size: int) -> Array:
        stacked = [np.zeros((0, size))]
        for summand, place in places.items():
            if (matrix := getattr(summand.term, kind)()) is not None:
                if matrix.shape[1] > place.stop - place.start:
                    raise FormulaError(summand.term.explain_aliased(self.free[summand.columns]))
                stacked.append(np.pad(matrix, [(0, 0), (place.start, size - place.stop)]))
        return np.vstack(stacked)

    def start(self) -> Array:
        """Coefficients that bring each predictor near the family's starting constant."""
        coefficients = np.zeros(self.model.size)
        links = self.model.family.links.items()
        levels = {
            parameter: link.predictor(np.array(constant, float))
            for (parameter, link), constant in zip(links, self.constants, strict=False)
        }
        for parameter in levels.keys() & self.intercepts.keys():
            coefficients[self.intercepts[parameter]] = levels.pop(parameter)
        own = {
            s.columns: start for s in self.model.summands if (start := s.term.start()) is not None
        }
        for columns, start in own.items():
            coefficients[columns] = start
        if not own and (self.model.offsets or levels):
            block, change = self.block(self.dense_terms), self.make_up(levels)
            if block.allows(change):
                coefficients[block.index] += change
        return coefficients

    def make_up(self, levels: dict[str, Array]) -> Array:
        """Least squares for the levels of predictors without an intercept, less mean offsets."""
        offsets, ones, target = np.zeros((3, self.model.size))
        offsets[self.dense_columns] = self.likelihood.offset_gradient(self.dense_terms)
        ones[self.dense_columns] = self.likelihood.column_sums(self.dense_terms)
        for parameter, terms in self.terms_by_parameter.items():
            own = positions(terms)
            target[own] = ones[own] * levels.get(parameter, 0)
            if parameter in dict(self.model.offsets):
                constant = self.intercepts.get(parameter)
                mean = None if constant is None else offsets[constant] / ones[constant]
                target[own] -= offsets[own] if mean is None else ones[own] * mean
        fitted = self.dense_columns[self.free[self.dense_columns]]
        return Cholesky(self.penalised_gram()).solve(target[fitted])
