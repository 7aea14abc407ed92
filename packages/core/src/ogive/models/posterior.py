"""The posterior: the likelihood and the penalties, over the coefficients that are not aliased."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Array
from ogive.models.chunk import Columns
from ogive.models.likelihood import Likelihood
from ogive.models.linalg import Cholesky, independent_columns
from ogive.models.model import Model
from ogive.terms import INTERCEPT, Penalty


@dataclass(frozen=True, eq=False)
class Prior:
    """A penalty as it stands in a block."""

    number: int
    """Its place in the vector of smoothing parameters."""
    penalty: Penalty
    columns: slice
    matrix: Array


@dataclass(frozen=True, eq=False)
class Block:
    """Whole terms that are updated together."""

    terms: Columns
    free: Array
    """Which of the terms' coefficients are not aliased. The fields below cover only those."""
    index: Array
    """Their positions among all coefficients."""
    priors: tuple[Prior, ...]
    mean_squares: tuple[tuple[slice, Array], ...]
    """For each unit-free predictor, its coefficients b and an M with b'Mb its mean square."""
    nobs: float
    last_penalty: dict[bytes, Array] = field(default_factory=dict)

    def restrict(self, array: Array) -> Array:
        return array if self.free.all() else array[np.ix_(*[self.free] * array.ndim)]

    def penalty(self, sp: Array) -> Array:
        """S: the sum of the penalty matrices, each times its smoothing parameter."""
        key = sp.tobytes()
        if key not in self.last_penalty:
            total = np.zeros((len(self.index), len(self.index)))
            for prior in self.priors:
                total[prior.columns, prior.columns] += sp[prior.number] * prior.matrix
            self.last_penalty.clear()
            self.last_penalty[key] = total
        return self.last_penalty[key]

    def moves(self, step: Array) -> list[float]:
        """The root mean square by which a step changes each unit-free predictor."""
        return [abs(step[part] @ metric @ step[part]) ** 0.5 for part, metric in self.mean_squares]


class Posterior:
    """What an engine is given. `nobs` is the sum of the frequency weights."""

    def __init__(
        self, model: Model, likelihood: Likelihood, constants: Sequence[float], nobs: float
    ) -> None:
        self.model, self.likelihood, self.constants, self.nobs = model, likelihood, constants, nobs
        self.terms: Columns = tuple(summand.columns for summand in model.summands)
        self.penalties = [(s, penalty) for s in model.summands for penalty in s.term.penalties()]
        self.gram = likelihood.gram(self.terms)
        self.free = np.ones(model.size, dtype=bool)
        self.everything = self.block(self.terms)
        self.free = independent_columns(self.penalised_gram(), nobs / model.size**2)
        if not self.free.all():
            self.everything = self.block(self.terms)

    def penalised_gram(self) -> Array:
        """X'X plus penalties of its own size: singular only where the posterior is flat."""
        gram = self.everything.restrict(self.gram)
        sp = self.balanced_sp(self.everything, gram)
        sp[[penalty.fixed_sp == 0 for _, penalty in self.penalties]] = 0
        return gram + self.everything.penalty(sp)

    def balanced_sp(self, block: Block, curvature: Array) -> Array:
        """Smoothing parameters that make each penalty as large as its columns' curvature."""
        sp, sizes = np.zeros(len(self.penalties)), np.abs(curvature.diagonal())
        for prior in block.priors:
            size = max(sizes[prior.columns].sum(), 1e-10 * sizes.max())
            sp[prior.number] = size / prior.matrix.trace()
        return sp

    def block(self, terms: Columns) -> Block:
        columns = np.fromiter(itertools.chain(*terms), int)
        free = self.free[columns]
        index = columns[free]

        def locate(start: int, stop: int) -> slice:
            return slice(*np.searchsorted(index, [start, stop]).tolist())

        priors = []
        for number, (summand, penalty) in enumerate(self.penalties):
            if summand.columns in terms:
                own = summand.columns[penalty.columns]
                kept = self.free[own.start : own.stop]
                matrix = penalty.matrix if kept.all() else penalty.matrix[np.ix_(kept, kept)]
                priors.append(Prior(number, penalty, locate(own.start, own.stop), matrix))
        parts = [
            locate(own.start, own.stop)
            for parameter, own in self.columns_by_parameter.items()
            if self.model.family.links[parameter].unit_free
        ]
        mean_squares = [
            (part, self.gram[np.ix_(index[part], index[part])] / self.nobs)
            for part in parts
            if part.stop > part.start
        ]
        return Block(terms, free, index, tuple(priors), tuple(mean_squares), self.nobs)

    def blocks(self, groups: Sequence[Columns]) -> list[Block]:
        """A block for each group of terms that has a coefficient to fit."""
        return [block for block in map(self.block, groups) if block.index.size]

    @functools.cached_property
    def columns_by_parameter(self) -> dict[str, range]:
        by_parameter = itertools.groupby(self.model.summands, lambda summand: summand.parameter)
        groups = {parameter: list(summands) for parameter, summands in by_parameter}
        return {p: range(own[0].columns.start, own[-1].columns.stop) for p, own in groups.items()}

    def start(self) -> Array:
        """Coefficients that bring each predictor near the family's starting constant."""
        model, coefficients = self.model, np.zeros(self.model.size)
        links = model.family.links.items()
        levels = {
            p: link.predictor(np.array(c, float))
            for (p, link), c in zip(links, self.constants, strict=False)
        }
        intercepts = {
            s.parameter: s.columns[0] for s in model.summands if s.term.label == INTERCEPT
        }
        for parameter in levels.keys() & intercepts.keys():
            coefficients[intercepts[parameter]] = levels.pop(parameter)
        if model.offsets or levels:
            coefficients[self.free] += self.make_up(levels, intercepts)
        return coefficients

    def make_up(self, levels: dict[str, Array], intercepts: dict[str, int]) -> Array:
        """Least squares for the levels of predictors without an intercept, less mean offsets."""
        offsets = self.likelihood.offset_gradient(self.terms)
        target, ones = np.zeros(self.model.size), self.likelihood.column_sums(self.terms)
        for parameter, own in self.columns_by_parameter.items():
            target[own] = ones[own] * levels.get(parameter, 0)
            if parameter in dict(self.model.offsets):
                constant = intercepts.get(parameter)
                mean = None if constant is None else offsets[constant] / ones[constant]
                target[own] -= offsets[own] if mean is None else ones[own] * mean
        return Cholesky(self.penalised_gram()).solve(target[self.free])
