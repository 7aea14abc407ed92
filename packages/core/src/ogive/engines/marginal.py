"""The objective of the mode engines: the marginal likelihood (Wood, Pya and Säfken, 2016),

    V = l(b) - b'Sb / 2 + log|S|₊ / 2 - log|H| / 2,

where H is the curvature of the penalised log-likelihood in the integrated coefficients. The inner
coefficients u are at their mode, where their gradient g is zero. The outer ones, and the smoothing
parameters, maximise V.

A search does not settle u before each outer step. It climbs V + a'g instead, where a is the
Lagrange multiplier that makes this stationary in u. That differs from V only in second order.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import Integral, Working
from ogive.engines.integration import Integration
from ogive.engines.quadratic import Quadratic
from ogive.engines.quadrature import Quadrature
from ogive.engines.search import Search
from ogive.engines.weak_prior import weak_priors, weakest_sp
from ogive.linalg import Factor, Symmetric
from ogive.models import Block, Posterior, leverage_gradient


class Slopes(NamedTuple):
    """What the gradient of V has beyond that of the penalised log-likelihood."""

    adjustment: Array
    """By the outer coefficients."""
    multiplier: Array
    integrals: dict[Block, Integral]
    """For the gradient by each group's smoothing parameters."""


class MarginalLikelihood:
    def __init__(self, posterior: Posterior, integration: Integration) -> None:
        self.integration, self.everything = integration, posterior.everything
        self.groups = [g for g in integration.groups if integration.integrated[g.index].any()]
        self.quadrature = Quadrature.of(posterior, integration)
        is_penalised = integration.integrated.any() or not integration.inner.all()
        self.priors = weak_priors(posterior, integration.location) if is_penalised else []
        self.is_plain = not (self.groups or self.priors)
        """Whether it is just the penalised log-likelihood."""
        self.weak = np.zeros(posterior.sp_starts[-1])
        if self.groups:
            self.weak = weakest_sp(posterior, integration.location if integration.exact else ())
        self.moved, self.nobs = np.inf, posterior.nobs
        """How far the search has come since the `slopes` were taken."""
        self.effect: float | None = None
        """How far they move the optimum."""
        zero = np.zeros(posterior.model.size)
        self.slopes = Slopes(zero, zero, {g: self.integral(g, None) for g in self.groups})

    def factor(self, search: Search, group: Block, varying: Array) -> Factor:
        return search.quadratic(group).factor(search.sp, self.integration.held(group, varying))

    def integral(self, group: Block, skew: Array | None) -> Integral:
        plan = self.integration
        return Integral(
            plan.held(group, plan.integrated), plan.held(group, plan.inner), skew, self.weak
        )

    def value(self, search: Search) -> float:
        """Up to a constant, which holds log|S|₊ of the penalties that V does not choose."""
        sp, plan = search.sp, self.integration
        own = search.coefficients[self.everything.index]
        value = search.loglik - own @ self.everything.pull(own, sp) / 2
        value += sum(prior.value(search.coefficients) for prior in self.priors)
        for group in self.groups:
            for prior in (prior for prior in group.priors if prior.penalty.is_chosen):
                value += prior.penalty.log_determinant(sp[prior.sp]) / 2
                value += prior.penalty.weak_prior(sp[prior.sp], self.weak[prior.sp])
            value -= self.factor(search, group, plan.integrated).log_determinant() / 2
            if (skew := self.slopes.integrals[group].skew) is not None:
                slope = search.quadratic(group).slope(sp)
                value += skew @ self.factor(search, group, plan.inner).solve(slope)
        if self.quadrature and self.uses_quadrature:
            value += self.quadrature.at(search).gains.sum()
        return float(value)

    @property
    def uses_quadrature(self) -> bool:
        return self.quadrature is not None and self.quadrature.points > 1

    def differentiate(self, search: Search) -> None:
        """Renew the `slopes`, and hand the search its adjustment."""
        if not self.groups:
            return
        plan, everything = self.integration, self.everything
        gradient = np.zeros(len(search.coefficients))
        if covariances := [(g.terms, c) for g in self.groups if (c := self.covariance(search, g))]:
            coefficients, terms = search.coefficients, everything.terms
            gradient[everything.index] = search.posterior.likelihood.total(
                lambda chunk: leverage_gradient(chunk, coefficients, terms, covariances)
            )[everything.free]
        multiplier, force = self.adjoint(search, gradient * plan.inner)
        adjustment, integrals = (gradient - force) * ~plan.inner, {}
        for group in self.groups:
            own, skew = multiplier[group.index], None
            if own.any():
                skew = search.quadratic(group).curvature @ own + group.pull(own, search.sp)
            integrals[group] = self.integral(group, skew)
        if self.uses_quadrature:
            integrand, group = self.quadrature.at(search), self.quadrature.group
            adjustment += integrand.adjustment()
            integrals[group] = integrals[group]._replace(moments=integrand.moments())
        self.slopes = Slopes(adjustment, multiplier, integrals)
        search.adjust(adjustment)
        self.moved, self.effect = 0.0, self.effect_of_slopes(search)

    def effect_of_slopes(self, search: Search) -> float:
        effect, (adjustment, multiplier, _) = 0.0, self.slopes
        for group in self.integration.groups:
            if (own := adjustment[group.index]).any():
                effect += own @ search.quadratic(group).factor(search.sp).solve(own)
            coefficients, shift = search.coefficients[group.index], multiplier[group.index]
            for part, matrix in group.penalties(search.sp) if shift.any() else ():
                pull = matrix @ coefficients[part]
                effect += (pull @ shift[part]) ** 2 / (pull @ coefficients[part] / 2 + 0.01)
        return float(effect)

    def error_after(self, distance: float, edf: float) -> float:
        """About how far the age of the `slopes` puts the optimum off, once a sweep has gone a
        further `distance`. Both are squared, in standard errors.

        The leverages add up to edf, so the slopes matter by about edf² / n: next to nothing with
        many rows.
        """
        self.moved += distance
        effect = edf**2 / self.nobs if self.effect is None else self.effect
        return effect * min(self.moved / max(edf, 1), 1) * bool(self.groups)

    def refine(self, search: Search) -> bool:
        """Whether it has taken up a finer rule of quadrature."""
        return self.quadrature is not None and self.quadrature.refine(search)

    def gradient(self, search: Search, penalties: Container[int]) -> tuple[Array, Array]:
        """By the outer coefficients, and by the log smoothing parameters of some `penalties`."""
        self.differentiate(search)
        by_coefficient, by_sp = np.zeros(len(search.coefficients)), {}
        for group in self.integration.groups:
            quadratic = search.adjusted(group)
            slope = quadratic.slope(search.sp)
            to_mode = self.factor(search, group, self.integration.inner).solve(slope)
            slope -= quadratic.curvature @ to_mode + group.pull(to_mode, search.sp)
            by_coefficient[group.index] = slope
            working = Working(quadratic, search.sp, self.slopes.integrals.get(group))
            working.mode = quadratic.coefficients + to_mode
            by_sp |= {p.number: working.gradient(p) for p in group.priors if p.number in penalties}
        return by_coefficient, np.concatenate([np.zeros(0), *map(by_sp.get, sorted(by_sp))])

    def constant(self, search: Search) -> float:
        """What `value` lacks. Unpenalised coefficients that are integrated have a flat prior."""
        everything, total = self.everything, 0.0
        flat = self.integration.integrated[everything.index].sum() - len(everything.equalities)
        for prior in (prior for group in self.groups for prior in group.priors):
            penalty, sp = prior.penalty, search.sp[prior.sp]
            equalities = search.posterior.penalties[prior.number][0].term.equalities()
            rank, log_determinant = penalty.normaliser(sp, equalities)
            total += log_determinant - (penalty.log_determinant(sp) if penalty.is_chosen else 0)
            flat -= rank
        error = self.quadrature.error if self.quadrature else 0.0
        return float(total + flat * np.log(2 * np.pi)) / 2 + error

    def covariance(self, search: Search, group: Block) -> Symmetric | None:
        """H⁻¹ over all the group's columns, less any part that quadrature stands in for."""
        plan, pattern = self.integration, search.quadratic(group).curvature.parts()[-1]
        replaced = self.uses_quadrature and group is self.quadrature.group
        if replaced and plan.held(group, plan.integrated).all():
            return None
        parts = self.factor(search, group, plan.integrated).selected(pattern)
        if replaced:
            conditional = self.factor(search, group, plan.inner).selected(pattern)
            parts = (*parts[:2], parts[2] - conditional[2])
        return Symmetric.of(parts).padded(group.free)

    def adjoint(self, search: Search, gradient: Array) -> tuple[Array, Array]:
        """The multiplier a, which solves Ha = `gradient` among the inner coefficients, and Ha
        among the outer ones. Here H is the observed curvature, by which a mode moves."""
        plan, everything = self.integration, self.everything
        multiplier, force = np.zeros((2, len(gradient)))
        for group in self.groups if gradient.any() else ():
            factor = self.factor(search, group, plan.inner)
            multiplier[group.index] = factor.solve(gradient[group.index])
            force[group.index] = search.quadratic(group).curvature @ multiplier[group.index]
        likelihood = search.posterior.likelihood
        if multiplier @ gradient < 1e-10 or (
            len(plan.groups) == 1 and likelihood.has_observed_weights(search.coefficients)
        ):
            return multiplier, force
        observed = everything.restrict(
            likelihood.information(search.coefficients, everything.terms)
        )
        kept = plan.inner[everything.index]
        precision = Quadratic(everything, multiplier, multiplier, observed).precision(search.sp)
        try:
            factor = precision.only(kept).factor(everything.equalities)
        except np.linalg.LinAlgError:  # far from the mode
            return multiplier, force
        multiplier[everything.index[kept]] = factor.solve(gradient[everything.index[kept]])
        force[everything.index] = observed @ multiplier[everything.index]
        return multiplier, force
