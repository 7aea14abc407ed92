"""The priors that complete a posterior: on smoothing parameters, and on what no penalty reaches."""

import copy
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ogive.arrays import Array, Matrix, dense
from ogive.errors import OgiveError
from ogive.linalg import Symmetric
from ogive.models import Columns, Likelihood, Posterior, Prior, positions
from ogive.terms import mixed_form, sparse_prior
from ogive_engines.sampling.variance_priors import VariancePrior

WEAK_SD = 2.5
"""On a log or logit scale. Without it, the posterior of a t's degrees of freedom, or of separated
classes, would be improper."""


class Priors:
    """`variance_prior` and `linear_sd` are one value, or a dict by parameter or by term."""

    def __init__(self, posterior: Posterior, variance_prior: Any, linear_sd: Any) -> None:
        self.posterior = posterior
        units = {name: posterior.scale(name) for name in posterior.terms_by_parameter}
        priors = posterior.everything.priors
        self.variances = [
            VariancePrior.read(
                self.pick(variance_prior, p.parameter, posterior.penalties[p.number][0].term.label)
                or "scale_dependent",
                units[p.parameter],
            )
            for p in priors
        ]
        """One for each penalty."""
        self.spreads = [self.spread(prior) for prior in priors]
        """For each penalty, the sd of the effect of each of its matrices at an sp of one."""
        self.mean = np.zeros(posterior.model.size)
        self.precision = np.zeros((len(posterior.dense_columns),) * 2)
        """With `mean`, the normal prior of the unpenalised directions, over the dense columns."""
        for parameter in posterior.terms_by_parameter:
            self.add_linear_prior(parameter, linear_sd)
        used = self.precision.any(axis=0)
        self.columns = posterior.dense_columns[used]
        self.compact = self.precision[np.ix_(used, used)]
        """The precision over just the `columns` that it reaches."""

    def log_linear(self, coefficients: Array) -> float:
        distance = (coefficients - self.mean)[self.columns]
        return -0.5 * float(distance @ self.compact @ distance)

    def log_density(self, prior: Prior, sp: Array) -> float:
        """Of a penalty's log sp, plus the log of the normalising constant of its coefficients."""
        density, spreads = self.variances[prior.number].log_density, self.spreads[prior.number]
        return prior.penalty.log_prior(sp, spreads, density) + prior.penalty.log_determinant(sp) / 2

    def pick(self, option: Any, parameter: str, label: str) -> Any:
        if not isinstance(option, Mapping):
            return option
        model = self.posterior.model
        for key, value in option.items():
            chosen = () if key in model.parameters else model.only([key]).summands
            if any((s.parameter, s.term.label) == (parameter, label) for s in chosen):
                return value
        return option.get(parameter)

    def spread(self, prior: Prior) -> Array:
        summand, penalty = self.posterior.penalties[prior.number]
        gram = self.posterior.likelihood.gram((summand.columns,)).block(slice(0, summand.term.size))
        gram = gram[penalty.columns, penalty.columns] / self.posterior.nobs
        equalities = summand.term.equalities()
        return np.sqrt([mean_variance(gram, matrix, equalities) for matrix in penalty.margins])

    def add_linear_prior(self, parameter: str, linear_sd: Any) -> None:
        posterior, model = self.posterior, self.posterior.model
        summands = [s for s in model.summands if s.parameter == parameter and not s.term.sparse]
        if not summands:
            return
        bases, precisions = [], []
        for summand in summands:
            free = [mixed_form(penalty).fixed for penalty in summand.term.penalties()]
            bases.append(
                linalg.block_diag(*map(dense, free)) if free else np.eye(summand.term.size)
            )
            sd = self.pick(linear_sd, parameter, summand.term.label)
            if sd is not None and not (isinstance(sd, Real) and 0 < float(sd) < np.inf):
                raise OgiveError(f"linear_sd must be a positive number, not {sd!r}.")
            precisions += [0 if sd is None else sd**-2.0] * bases[-1].shape[1]
        basis, columns = linalg.block_diag(*bases), positions(s.columns for s in summands)
        own = np.ix_(*[np.searchsorted(posterior.dense_columns, columns)] * 2)
        if any(precisions):
            reported = basis.T @ dense(model.to_data_units[columns][:, columns])
            self.precision[own] = reported.T * precisions @ reported
        elif model.family.links[parameter].unit_free:
            projector, self.mean[columns] = basis @ basis.T, posterior.start()[columns]
            mean_square = projector @ posterior.gram[own] @ projector / posterior.nobs
            self.precision[own] = mean_square / WEAK_SD**2

    def applied(self) -> Posterior:
        """The posterior whose `likelihood` includes the normal prior."""
        posterior = copy.copy(self.posterior)
        posterior.likelihood = WithPrior(self.posterior.likelihood, self)
        return posterior


def mean_variance(gram: Matrix, matrix: Matrix, equalities: Array | None) -> float:
    """tr(G S⁻): the prior variance of an effect, averaged over the rows."""
    if not sparse.issparse(matrix):
        return float(np.vdot(gram, np.linalg.pinv(matrix, 1e-14, hermitian=True))) or 1.0
    size, used = matrix.shape[0], matrix.diagonal() > 0
    factor = sparse_prior(matrix, equalities)
    variances = factor.covariance(slice(0, size), sparse.eye_array(size)).diagonal()
    return float(gram.diagonal()[used] @ variances[used]) or 1.0


class WithPrior(Likelihood):
    def __init__(self, likelihood: Likelihood, priors: Priors) -> None:
        super().__init__(likelihood.chunks)
        self.priors, self.columns, self.precision = priors, priors.columns, priors.compact
        self.mean = priors.mean[priors.columns]
        self.places: dict[Columns, tuple[Array, Array]] = {}

    def place(self, block: Columns) -> tuple[Array, Array]:
        """Where the block's coefficients that have a prior stand, in the block and in the prior."""
        if block not in self.places:
            _, *places = np.intersect1d(positions(block), self.columns, return_indices=True)
            self.places[block] = places[0], places[1]
        return self.places[block]

    def pulled(self, gradient: Array, coefficients: Array, block: Columns) -> Array:
        there, here = self.place(block)
        gradient[there] -= (self.precision @ (coefficients[self.columns] - self.mean))[here]
        return gradient

    def stiffened(self, curvature: Symmetric, block: Columns) -> Symmetric:
        (there, here), extra = self.place(block), np.zeros_like(curvature.dense)
        extra[np.ix_(there, there)] = self.precision[np.ix_(here, here)]
        return curvature.plus([(slice(0, len(extra)), extra)] if len(there) else [])

    def value(self, coefficients: Array) -> float:
        return super().value(coefficients) + self.priors.log_linear(coefficients)

    def gradient(self, coefficients: Array, block: Columns) -> Array:
        return self.pulled(super().gradient(coefficients, block), coefficients, block)

    def quadratic(self, coefficients: Array, block: Columns) -> tuple[Array, Symmetric]:
        gradient, curvature = super().quadratic(coefficients, block)
        return self.pulled(gradient, coefficients, block), self.stiffened(curvature, block)

    def information(self, coefficients: Array, block: Columns) -> Symmetric:
        return self.stiffened(super().information(coefficients, block), block)
