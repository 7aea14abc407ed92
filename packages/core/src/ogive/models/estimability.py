"""Finds the predictions that the training rows leave open, as in an empty cell of an interaction.

A row x of the design is estimable if x'n = 0 for every n with Xn = 0. Otherwise its
prediction depends on which columns were aliased, and so on the order of terms and levels.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.designs import Dense
from ogive.linalg import Cholesky, independent_columns
from ogive.models.model import Model, NullSpace, Summand
from ogive.terms import INTERCEPT, Growing, Linear, Term

PROBES = 2
"""A row that is orthogonal to so many random null vectors is all but surely orthogonal to all."""
NEGLIGIBLE = 1e-4
"""In units of a design's columns, which are of order one."""


def null_spaces(model: Model, rows: Rows, free: Array, selects: bool) -> tuple[NullSpace, ...]:
    """Of the predictors in which the fit has aliased a coefficient, so that it is not `free`.

    An engine that `selects` among the terms is meant for more columns than rows. It leaves open
    only what an interaction and its own margins do.
    """
    spaces: list[NullSpace] = []
    for parameter, summands in itertools.groupby(model.summands, lambda s: s.parameter):
        own = [summand for summand in summands if is_plain(model, summand)]
        terms = [summand.term for summand in own]
        aliased = any(not free[s.columns].all() and s.term.label != INTERCEPT for s in own)
        for group in interactions(terms, rows) if selects else [terms] * aliased:
            flat = [term for term in group if unpenalised(term).any()]
            spaces += null_spaces_of(parameter, flat, rows, parameter in model.family.shares_level)
    return tuple(spaces)


def interactions(terms: list[Term], rows: Rows) -> Iterator[list[Term]]:
    """Each that has a factor, with its margins."""
    linear = [term for term in terms if isinstance(term, Linear)]
    for term in linear:
        if len(term.variables) > 1 and any(map(rows.is_categorical, term.variables)):
            yield [other for other in linear if set(other.variables) <= set(term.variables)]


def is_plain(model: Model, summand: Summand) -> bool:
    term = summand.term
    return not (
        term.sparse or term.supplied or isinstance(term, Growing) or model.runs(*term.variables)
    )


def unpenalised(term: Term) -> Array:
    """A penalty determines the other columns, and widens the intervals where data is lacking."""
    flat = np.ones(term.size, dtype=bool)
    for penalty in term.penalties():
        flat[penalty.columns] = penalty.pattern.diagonal() == 0 if penalty.nullity else False
    return flat


def null_spaces_of(
    parameter: str, terms: list[Term], rows: Rows, levelled: bool
) -> Iterator[NullSpace]:
    """A predictor is `levelled` if another holds its intercept."""
    flat = np.concatenate([[levelled], *map(unpenalised, terms)])
    gram = rows.pieces().total(lambda own: gram_of(terms, own))[np.ix_(flat, flat)]
    kept = independent_columns(gram, rows.size[1] / max(len(gram), 1) ** 2)
    if kept.all():
        return
    null, places = np.zeros((len(flat), (~kept).sum())), np.flatnonzero(flat)
    null[places[~kept], np.arange(null.shape[1])] = 1
    null[places[kept]] = -Cholesky(gram[np.ix_(kept, kept)]).solve(gram[np.ix_(kept, ~kept)])

    starts = np.cumsum([1, *(term.size for term in terms)])[:-1]
    involved = [np.abs(part).max(axis=0) > NEGLIGIBLE**2 for part in np.split(null, starts)[1:]]
    of_cells = np.zeros(null.shape[1], dtype=bool)
    for term, uses in zip(terms, involved, strict=True):
        if len(term.variables) > 1 or any(map(rows.is_categorical, term.variables)):
            of_cells |= uses
    for chosen, cells in ((of_cells, True), (~of_cells, False)):
        if chosen.any():
            mixture = np.random.default_rng(0).uniform(1, 2, (chosen.sum(), PROBES))
            constant, *parts = np.split(null[:, chosen] @ mixture, starts)
            pairs = zip(terms, parts, involved, strict=True)
            vectors = {term.label: part for term, part, uses in pairs if uses[chosen].any()}
            yield NullSpace(parameter, vectors, constant[0] + vectors.pop(INTERCEPT, [0])[0], cells)


def gram_of(terms: list[Term], rows: Rows) -> Array:
    """X'WX, for a constant and then the terms."""
    designs = [Dense(np.ones((1, rows.count))), *(term.design(rows) for term in terms)]
    runs = itertools.groupby(designs, lambda design: isinstance(design, Dense))
    designs = [d for plain, run in runs for d in ([Dense.join(list(run))] if plain else run)]
    weights = rows.frequencies()
    return np.block([[dense(left.cross(right, weights)) for right in designs] for left in designs])


def not_estimable(model: Model, space: NullSpace, rows: Rows) -> Array:
    """Which rows are not estimable. A model that lacks some of the terms has no such row, since it
    stands for the other terms as they are coded."""
    terms = {s.term.label: s.term for s in model.summands if s.parameter == space.parameter}
    if not space.vectors.keys() <= terms.keys():
        return np.zeros(rows.count, dtype=bool)
    products = np.repeat(space.constant[:, None], rows.count, axis=1)
    for label, vectors in space.vectors.items():
        design = terms[label].design(rows)
        for product, vector in zip(products, np.ascontiguousarray(vectors.T), strict=True):
            design.add_to(product, vector)
    return (np.abs(products) > NEGLIGIBLE).any(axis=0)
