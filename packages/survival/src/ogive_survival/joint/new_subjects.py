"""The posterior of a new subject's random effects b, at each draw of the fitted parameters:
p(b | marker, T > t) ∝ p(b | marker) S(t | b) (Rizopoulos, 2011).

The first factor is normal, and is sampled at Sobol points. The second gives their importance
weights. It is bounded, so that the weights stay moderate.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix, dense
from ogive.data import Labels, Rows
from ogive.models import Model
from ogive_survival.joint.likelihood import LOG_ROOT_TWO_PI
from ogive_survival.joint.visits import Spells, Visits
from ogive_survival.quadrature import HazardQuadrature

Smoothing: TypeAlias = Mapping[tuple[str, str], Array]

NEW = "(a new subject)"
ENTRIES_AT_ONCE = 2_000_000


@functools.lru_cache(maxsize=8)
def normal_points(sets: int, count: int, dimension: int) -> Array:
    """Sobol points with shape (set, point, dimension). `count` is a power of two."""
    from scipy.stats import qmc

    generator = qmc.Sobol(dimension + 1, rng=0)
    uniform = generator.random_base2((sets * count - 1).bit_length())[: sets * count, 1:]
    return special.ndtri(uniform + 2.0 ** -(generator.bits + 1)).reshape(sets, count, dimension)


class Affine(NamedTuple):
    """A predictor as a function of standard normal effects."""

    fixed: Array
    """With shape (draw, row)."""
    loadings: Array
    """With shape (draw or one, effect, row)."""

    def at(self, effects: Array, rows: Array) -> Array:
        """With shape (draw, point or one, row), for effects of shape (draw, point, effect)."""
        fixed, loadings = self.fixed[:, None, rows], self.loadings[..., rows]
        return fixed + effects @ loadings if loadings.any() else fixed


@dataclass(frozen=True, eq=False)
class NewSubject:
    """One subject, with its predictors at the times that are needed of it."""

    predictors: Mapping[str, Affine]
    centre: float
    values: Array
    """The marker."""
    places: tuple[Array, ...]
    """The predictors' rows for the measurements, the nodes, and the further times asked for."""
    pool: Matrix
    """Sums the nodes into each spell's integral."""

    def given_marker(self, sets: int, count: int) -> tuple[Array, Array]:
        """`count` points of the effects at each draw, and the marker's log-likelihood for each.

        With one set of points, all draws share them. Effects on sigma come from their prior.
        """
        mu, rows = self.predictors["mu"], self.places[0]
        points = normal_points(sets, count, mu.loadings.shape[1])
        log_sigma = self.predictors["sigma"].at(points, rows)
        z = (self.values - mu.fixed[:, None, rows]) * np.exp(-log_sigma)
        design = mu.loadings[:, None][..., rows] * np.exp(-log_sigma[:, :, None])
        lower = np.linalg.cholesky(np.eye(points.shape[-1]) + design @ design.mT)
        root = np.linalg.inv(lower)
        white = (root @ (design @ z[..., None]))[..., 0]
        loglik = (white**2).sum(axis=-1) / 2 - np.log(np.linalg.diagonal(lower)).sum(axis=-1)
        loglik -= (z**2 / 2 + log_sigma + LOG_ROOT_TWO_PI).sum(axis=-1)
        return np.einsum("...i,...ij->...j", white + points, root), loglik

    def log_hazards(self, effects: Array, rows: Array) -> Array:
        at = {name: self.predictors[name].at(effects, rows) for name in ("alpha", "mu")}
        level = sum(self.predictors[name].at(effects, rows) for name in ("lambda", "gamma"))
        values = level + at["alpha"] * (at["mu"] - self.centre)
        return np.broadcast_to(values, (*effects.shape[:2], len(rows)))

    def cumulative_hazards(self, effects: Array) -> Array:
        """Over each spell, with shape (draw, point, spell)."""
        # An overflow would turn the zeros of the pool into NaN.
        hazards = np.exp(np.minimum(self.log_hazards(effects, self.places[1]), 600))
        return hazards @ dense(self.pool).T


@dataclass(frozen=True, eq=False)
class Draws:
    """Of a joint model's parameters: `coefficients` by columns, and each `sp` by rows."""

    model: Model
    coefficients: Array
    sp: Smoothing

    def affine(self, rows: Rows) -> dict[str, Affine]:
        """Each parameter's predictor. Every group that training lacks brings effects of its own."""
        model, most = self.model, max(map(len, self.sp.values()), default=1)
        blocks = [("", np.zeros((most, 0, rows.count)))]
        for summand in model.summands:
            term, sp = summand.term, self.sp.get((summand.parameter, summand.term.label))
            if sp is not None and term.unseen(rows, sp[0]) is not None:
                roots = [dense(term.unseen(rows, own)).T for own in sp]
                blocks.append((summand.parameter, np.array(roots)))
        build = model.predictor_builder()
        return {
            parameter: Affine(
                build(parameter, rows).at_draws(self.coefficients).T,
                np.concatenate([block * (owner == parameter) for owner, block in blocks], axis=1),
            )
            for parameter in model.parameters
        }

    def new_subjects(
        self, visits: Visits, spells: Spells, asked: Array, times: Array
    ) -> Iterator[NewSubject]:
        """Each subject in turn, whether or not training had it. Further predictors are evaluated
        for the rows `asked` at `times`."""
        family: Any = self.model.family
        measured, values = family.measurements(visits.rows)
        quadrature = HazardQuadrature.of(
            family.grid, spells.entry, spells.stop, np.arange(len(spells.row))
        )
        pool = quadrature.pool.rows @ quadrature.pool.spans
        sources = measured, spells.row[quadrature.owner], asked
        source = np.concatenate(sources)
        kind = np.repeat(np.arange(3), list(map(len, sources)))
        time = np.concatenate([visits.times[measured], quadrature.times, times])
        by_subject = grouped(visits.codes[source], visits.count)
        own_spells = grouped(visits.codes[spells.row], visits.count)

        entries = len(source) * self.coefficients.shape[1] * len(self.model.parameters)
        batches = min(entries // ENTRIES_AT_ONCE + 1, visits.count)
        for batch in np.array_split(np.arange(visits.count), batches):
            chosen = np.concatenate([by_subject[subject] for subject in batch])
            new = Labels(np.zeros(len(chosen), np.int32), (NEW,))
            rows = visits.rows.take(source[chosen]).assign(**{family.subject: new})
            predictors, end = self.affine(family.rows_at(rows, time[chosen])), 0
            for subject in batch:
                own = by_subject[subject]
                places = tuple(np.flatnonzero(kind[own] == number) for number in range(3))
                yield NewSubject(
                    restricted(predictors, slice(end, end := end + len(own))),
                    family.centre,
                    values[own[places[0]]],
                    places,
                    pool[own_spells[subject]][:, own[places[1]] - len(measured)],
                )


def grouped(codes: Array, count: int) -> list[Array]:
    """The positions of each code, in order."""
    ends = np.cumsum(np.bincount(codes, minlength=count))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def restricted(predictors: Mapping[str, Affine], rows: slice) -> dict[str, Affine]:
    """On some rows, without the effects that none of those has."""
    used = np.any([p.loadings[..., rows].any(axis=(0, 2)) for p in predictors.values()], axis=0)
    return {n: Affine(p.fixed[:, rows], p.loadings[:, used, rows]) for n, p in predictors.items()}


def subject_logliks(draws: Draws, visits: Visits, spells: Spells, points: int = 128) -> Array:
    """Of marker and event together, with the effects integrated out; by subject and draw."""
    family: Any = draws.model.family
    events = spells.event > 0
    stops = family.grid.level(spells.stop[events])
    logliks = []
    for new_subject in draws.new_subjects(visits, spells, spells.row[events], stops):
        effects, loglik = new_subject.given_marker(1, points)
        loglik = loglik + new_subject.log_hazards(effects, new_subject.places[2]).sum(axis=-1)
        loglik -= new_subject.cumulative_hazards(effects).sum(axis=-1)
        logliks.append(special.logsumexp(loglik, axis=1) - np.log(points))
    return np.array(logliks)
