"""A posterior as the plain arrays that both programs are given.

The programs sample z and `ratio`, each standard deviation over the scale of its prior. With

    precision = known_precision + loadings @ ratio**-2,    total = information + precision,

the effects are u = pull / total + z / sqrt(total). That is their Gaussian approximation given the
variances, so z is near standard normal whatever those are, and in whatever units the data come. It
is the centred form for an effect that keeps its degree of freedom, and the non-centred one for an
effect that is shrunk away.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.engines import Estimate
from ogive.models import positions
from ogive_bridges.effects import Effects, find_effects
from ogive_bridges.scope import family_name
from ogive_engines.sampling import Priors, VariancePrior

LEAST_STARTING_RATIO = 0.05
STARTING_SCATTER = 0.5
MOST_HALVINGS = 60


@dataclass(frozen=True)
class Linear:
    """`offset + design @ basis @ u`. Its first rows are a parameter's predictor. The rest are
    standard normal, which is the prior on the unpenalised directions."""

    design: Matrix
    offset: Array
    effects: list[Effects]


class Problem:
    def __init__(self, priors: Priors, mode: Estimate) -> None:
        self.priors, self.mode = priors, mode.coefficients
        self.sp = mode.sp
        self.family = priors.posterior.model.family
        self.family_name = str(family_name(self.family))

        chunks = priors.posterior.likelihood.chunks
        self.weights = np.concatenate([chunk.weighted(1.0) for chunk in chunks])
        self.y, *known = map(np.concatenate, zip(*(c.part.data for c in chunks), strict=True))
        self.trials = known[0] if known else np.ones_like(self.y)

        self.origin = self.mode.copy()
        self.linears: list[Linear] = []
        informations, pulls = [], []
        for number, parameter in enumerate(self.family.parameters):
            design, offset, gradient, curvature = self.expand(number, parameter)
            found = find_effects(priors.posterior, parameter, self.mode, self.sp, curvature)
            for effects in found:
                self.origin -= effects.basis @ effects.mode
                informations.append(effects.basis.multiply(curvature @ effects.basis).sum(axis=0))
                pulls.append(informations[-1] * effects.mode + effects.basis.T @ gradient)
            self.linears.append(Linear(design, offset + design @ self.origin, found))
        self.effects = [effects for linear in self.linears for effects in linear.effects]
        self.basis = sparse.hstack([effects.basis for effects in self.effects], "csr")
        self.information = np.maximum(np.concatenate(informations), 0)
        self.pull = np.concatenate(pulls)
        self.read_variances()

    def expand(self, number: int, parameter: str) -> tuple[Matrix, Array, Array, Matrix]:
        """A parameter's design and offset, with the gradient and curvature at the mode."""
        root = prior_root(self.priors, parameter)
        pieces = []
        for chunk in self.priors.posterior.likelihood.chunks:
            predictor, derivatives = chunk.part.predictors[number], chunk.derivatives(self.mode)
            pieces.append(
                (
                    predictor.sparse_matrix(len(self.mode)),
                    np.full(predictor.rows, predictor.offset),
                    chunk.weighted(derivatives.score[number]),
                    np.abs(chunk.weighted(derivatives.weights[number, number])),
                )
            )
        mean = root @ self.priors.mean
        pieces.append((root, -mean, mean - root @ self.mode, np.ones(len(mean))))
        designs, *columns = zip(*pieces, strict=True)
        design, (offset, score, weight) = sparse.vstack(designs, "csr"), map(np.hstack, columns)
        return design, offset, design.T @ score, design.T @ sparse.diags_array(weight) @ design

    def read_variances(self) -> None:
        """Separate the smoothing parameters that are sampled from those that are given."""
        self.sampled = np.zeros(len(self.sp), dtype=bool)
        self.variances: list[VariancePrior] = []
        unit_sp, loadings = np.ones(len(self.sp)), []
        for effects in self.effects:
            loadings.append(np.zeros((effects.size, len(self.sp))))
            if effects.prior:
                loadings[-1][:, effects.prior.sp] = effects.loadings
        for prior in self.priors.posterior.everything.priors:
            if prior.penalty.is_free:
                variance = self.priors.variances[prior.number]
                self.variances += [variance] * prior.penalty.count
                self.sampled[prior.sp] = True
                unit_sp[prior.sp] = (self.priors.spreads[prior.number] / variance.scale) ** 2
        every = np.vstack(loadings)
        self.unit_sp = unit_sp[self.sampled]
        """The sampled smoothing parameters at ratios of one."""
        self.loadings = every[:, self.sampled] * self.unit_sp
        self.known_precision = every[:, ~self.sampled] @ self.sp[~self.sampled]

    def start(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """z and the ratios near the mode, where every row is possible."""
        # The mode of a variance is often zero, which is far out in the tail of its logarithm.
        ratio = np.maximum(np.sqrt(self.unit_sp / self.sp[self.sampled]), LEAST_STARTING_RATIO)
        z = rng.normal(0, STARTING_SCATTER, len(self.pull))
        ratio = ratio * rng.lognormal(0, STARTING_SCATTER, len(ratio))
        total = self.total_precision(ratio)
        at_mode = (np.concatenate([e.mode for e in self.effects]) * total - self.pull) / total**0.5
        for _ in range(MOST_HALVINGS):
            if np.isfinite(self.priors.posterior.likelihood.value(self.coefficients(z, ratio))):
                break
            z = (z + at_mode) / 2
        return z, ratio

    def total_precision(self, ratio: Array) -> Array:
        return self.information + self.known_precision + ratio**-2.0 @ self.loadings.T

    def coefficients(self, z: Array, ratio: Array) -> Array:
        """Of one draw, or of one in each row."""
        total = self.total_precision(ratio)
        return self.origin + (self.pull / total + z / np.sqrt(total)) @ self.basis.T

    def smoothing_parameters(self, ratio: Array) -> Array:
        sp = np.tile(self.sp, (len(ratio), 1))
        sp[:, self.sampled] = self.unit_sp / ratio**2
        return sp


def prior_root(priors: Priors, parameter: str) -> Matrix:
    """R, over all coefficients, with R'R the precision of the parameter's normal prior."""
    posterior = priors.posterior
    own = np.isin(
        posterior.dense_columns, positions(posterior.terms_by_parameter.get(parameter, ()))
    )
    own &= priors.precision.diagonal() > 0
    scales = np.sqrt(priors.precision.diagonal()[own])
    values, vectors = np.linalg.eigh(priors.precision[np.ix_(own, own)] / np.outer(scales, scales))
    kept = values > 1e-13
    root = np.zeros((kept.sum(), posterior.model.size))
    root[:, posterior.dense_columns[own]] = (vectors[:, kept] * np.sqrt(values[kept])).T * scales
    return sparse.csr_array(root)
