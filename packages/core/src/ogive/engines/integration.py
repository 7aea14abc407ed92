"""Which coefficients the marginal likelihood integrates over, and which it is maximised over.

Penalised coefficients are always integrated. So are the location's others, as in REML, unless there
are random effects in which the log-likelihood is not quadratic: the mode that is joint with such
effects is biased, and every other coefficient then maximises the marginal likelihood.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.models import Block, Chunk, Columns, Posterior, has_blur, positions

ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Integration:
    groups: list[Block]
    """Blocks of terms that are stepped together. The curvature between them is left out."""
    location: Columns
    random: Columns
    exact: bool
    """Whether the log-likelihood is quadratic in the location, which has all random effects."""
    inner: Array
    """Which coefficients are at their mode, given the others."""
    integrated: Array
    freezes_weights: bool
    """Whether V takes the weights in H as fixed during a sweep."""

    @classmethod
    def of(cls, posterior: Posterior, start: Array, criterion: str) -> "Integration":
        location = location_terms(posterior)
        random = tuple(dict.fromkeys(s.columns for s, p in posterior.penalties if p.is_random))
        exact = set(random) <= set(location) and is_quadratic(posterior, location, start)
        inner, reached = np.zeros(posterior.model.size, bool), penalised(posterior)
        integrated = reached & (bool(random) or criterion in ("reml", "ml"))
        if not reached.any():
            inner[:] = True
        elif random and not exact:
            inner[positions(random)] = True
        else:
            inner[positions(location)] = True
            integrated |= inner & integrated.any() & (criterion != "ml")
        # A sparse factor cannot hold a term fixed.
        inner[positions(set(posterior.terms) - set(posterior.dense_terms))] = True

        groups = posterior.likelihood.coupled(start)
        if random and integrated.any():
            groups = around_random_effects(posterior, groups, location, random)
        freezes = bool(integrated.any() and inner.all()) and not random
        freezes = freezes and bool(posterior.likelihood.total(lambda c: lacks_slopes(c, start)))
        return cls(posterior.blocks(groups), location, random, exact, inner, integrated, freezes)

    def held(self, block: Block, varying: Array) -> Array:
        """Which of the block's dense coefficients are not among the `varying`."""
        return ~varying[block.index[: block.dense_size]]


def location_terms(posterior: Posterior) -> Columns:
    model = posterior.model
    return tuple(s.columns for s in model.summands if s.parameter in model.family.location)


def penalised(posterior: Posterior) -> Array:
    mask = np.zeros(posterior.model.size, bool)
    for summand, penalty in posterior.penalties:
        mask[summand.columns[penalty.columns]] = penalty.reaches
    return mask


def lacks_slopes(chunk: Chunk, coefficients: Array) -> int:
    derivatives = chunk.derivatives(coefficients)
    return int(derivatives.gauss_newton or has_blur(derivatives))


def is_quadratic(posterior: Posterior, terms: Columns, start: Array) -> bool:
    """Whether the weights foretell the score exactly, about a standard deviation per row away."""
    direction = np.zeros(len(start))
    direction[positions(terms)] = 1
    return bool(terms) and not posterior.likelihood.total(
        lambda chunk: int(misfit_of_quadratic(chunk, start, direction) > ROUNDING)
    )


def misfit_of_quadratic(chunk: Chunk, coefficients: Array, direction: Array) -> float:
    """How far the scores stray from the line that the weights give, as a share of their change
    over a move of about one standard deviation in each row."""
    before = chunk.derivatives(coefficients)
    if len(chunk.on_rows) < len(chunk.joined):
        return np.inf
    moves = [dataclasses.replace(p, offset=0.0)(direction) for p in chunk.joined]
    expected: list[Any] = [0.0] * len(moves)
    for (j, k), weight in before.weights.items():
        for one, other in {(j, k), (k, j)}:
            expected[one] += weight * moves[other]
    size = abs(sum(np.mean(move * own) for move, own in zip(moves, expected, strict=True)))
    if not size:
        return 0.0
    moved = [eta + move / size**0.5 for eta, move in zip(chunk.predictors, moves, strict=True)]
    after = chunk.part.function.expand(chunk.part.data, moved)
    misfit = sum(
        np.mean(np.abs(move * (new - old + own / size**0.5)))
        for move, new, old, own in zip(moves, after.score, before.score, expected, strict=True)
    )
    return float(np.nan_to_num(misfit / size**0.5, nan=np.inf))


def around_random_effects(
    posterior: Posterior, groups: list[Columns], location: Columns, random: Columns
) -> list[Columns]:
    """One group for the predictors that have random effects, and the other parameters apart.

    Their estimate is no joint mode, so the curvature across them need not be definite there.
    """
    hosts = (terms for terms in posterior.terms_by_parameter.values() if set(terms) & set(random))
    host = set(location).union(*hosts)
    return [tuple(host), *(tuple(set(group) - host) for group in groups)]
