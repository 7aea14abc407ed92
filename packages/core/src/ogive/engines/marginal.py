"""The objective of the mode engines: the marginal likelihood (Wood, Pya and Säfken, 2016),

    V = l(b) - b'Sb / 2 + log|S|₊ / 2 - log|H| / 2 + log(weak prior),

where H is the curvature of the penalised log-likelihood in the integrated coefficients. The inner
coefficients u are at their mode, where their gradient g is zero. The outer ones, and the smoothing
parameters, maximise V.

A search does not settle u before each outer step. It adds to V the change of -log|H| / 2 along the
Newton step that u has left, so that the error of V is of second order in that step.

With Gauss-Newton weights H is not the curvature, and its slope leads the smoothing parameters to
where the mode is about to jump. If nothing else depends on that slope, each sweep takes the weights
as fixed, as the plain Fellner-Schall update does (Wood and Fasiolo, 2017).
"""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import Integral, Working
from ogive.engines.integration import Integration
from ogive.engines.quadratic import Quadratic, precision_of
from ogive.engines.quadrature import Integrand, Quadrature
from ogive.engines.search import Search
from ogive.engines.weak_prior import weak_priors, weakest_sp
from ogive.linalg import Factor, Symmetric, from_parts
from ogive.models import Block, Posterior, leverage_gradient


@dataclass
class Evaluation:
    coefficients: Array
    sp: bytes
    here: float
    """V with the inner coefficients as they stand."""
    ahead: float | None = None
    """What the step to their mode adds to -log|H| / 2."""


class MarginalLikelihood:
    def __init__(self, posterior: Posterior, integration: Integration) -> None:
        self.integration, self.everything = integration, posterior.everything
        self.groups = [g for g in integration.groups if integration.integrated[g.index].any()]
        self.quadrature = Quadrature.of(posterior, integration)
        self.priors = weak_priors(posterior, integration)
        self.is_plain = not (self.groups or self.priors)
        """Whether it is just the penalised log-likelihood."""
        self.moves_with_weights = bool(self.groups) and not integration.freezes_weights
        self.weak = np.zeros(posterior.sp_starts[-1])
        if self.groups:
            self.weak = weakest_sp(posterior, integration.location if integration.exact else ())
        self.moved, self.nobs = np.inf, posterior.nobs
        """How far the search has come since the gradient of log|H| was taken."""
        self.effect: float | None = None
        """How far that gradient moves the optimum."""
        self.integrals = {group: self.integral(group) for group in self.groups}
        self.latest: Evaluation | None = None
        self.frozen: dict[Block, Quadratic] = {}

    def factor(self, search: Search, group: Block, varying: Array) -> Factor:
        quadratic = self.frozen.get(group) or search.quadratic(group)
        return quadratic.factor(search.sp, self.integration.held(group, varying))

    def after_sweep(self, search: Search) -> None:
        if self.integration.freezes_weights:
            self.latest, self.frozen = None, {g: search.quadratics[g][1] for g in self.groups}

    def integral(self, group: Block) -> Integral:
        plan = self.integration
        return Integral(plan.held(group, plan.integrated), plan.held(group, plan.inner), self.weak)

    def integrand(self, search: Search) -> Integrand | None:
        """None while Laplace's approximation serves."""
        quadrature = self.quadrature
        return quadrature.at(search) if quadrature and quadrature.points > 1 else None

    def value(self, search: Search) -> float:
        """Up to a constant, which holds log|S|₊ of the penalties that V does not choose."""
        at, key, latest = search.coefficients, search.sp.tobytes(), self.latest
        if not (latest and latest.coefficients is at and latest.sp == key):
            latest = self.latest = Evaluation(at, key, self.evaluate(search))
        if latest.ahead is None:
            latest.ahead = sum(self.ahead(search, group) for group in self.groups)
        return latest.here + latest.ahead

    def ahead(self, search: Search, group: Block) -> float:
        if (skew := self.integrals[group].skew) is None:
            return 0.0
        slope = search.quadratic(group).slope(search.sp)
        return float(skew @ self.factor(search, group, self.integration.inner).solve(slope))

    def evaluate(self, search: Search) -> float:
        sp, plan = search.sp, self.integration
        own = search.coefficients[self.everything.index]
        value = search.loglik - own @ self.everything.penalty_gradient(own, sp) / 2
        value += self.log_weak_prior(search)
        for group in self.groups:
            chosen = (prior for prior in group.priors if prior.penalty.is_chosen)
            value += sum(prior.penalty.log_determinant(sp[prior.sp]) for prior in chosen) / 2
            value -= self.factor(search, group, plan.integrated).log_determinant() / 2
        if integrand := self.integrand(search):
            value += integrand.gains.sum()
        return float(value)

    def log_weak_prior(self, search: Search) -> float:
        chosen = (p for group in self.groups for p in group.priors if p.penalty.is_chosen)
        of_smoothness = sum(p.penalty.weak_prior(search.sp[p.sp], self.weak[p.sp]) for p in chosen)
        return of_smoothness + sum(prior.value(search.coefficients) for prior in self.priors)

    def differentiate(self, search: Search) -> None:
        """Find what the gradient of V has beyond that of the penalised log-likelihood. The search
        gets the part for the outer coefficients, and the `integrals` that for the smoothness."""
        if not self.moves_with_weights:
            return
        plan, everything, integrand = self.integration, self.everything, self.integrand(search)
        gradient = np.zeros(len(search.coefficients))
        if covariances := [(g.terms, c) for g in self.groups if (c := self.covariance(search, g))]:
            coefficients, terms = search.coefficients, everything.terms
            gradient[everything.index] = search.posterior.likelihood.total(
                lambda chunk: leverage_gradient(chunk, coefficients, terms, covariances)
            )[everything.free]
        multiplier, force = self.adjoint(search, gradient * plan.inner)
        adjustment = (gradient - force) * ~plan.inner
        search.adjust(adjustment + integrand.adjustment() if integrand else adjustment)
        for group in self.groups:
            own, integral = multiplier[group.index], self.integral(group)
            if own.any():
                skew = search.quadratic(group).curvature @ own + group.penalty_gradient(
                    own, search.sp
                )
                integral = integral._replace(skew=skew)
            if integrand and group is integrand.quadrature.group:
                integral = integral._replace(moments=integrand.moments())
            self.integrals[group] = integral
        self.moved, self.effect = 0.0, self.shift_of_optimum(search, multiplier)
        if self.latest:
            self.latest.ahead = None

    def shift_of_optimum(self, search: Search, multiplier: Array) -> float:
        """Squared, in standard errors. The information of a log sp is about b'Sb / 2."""
        shift = 0.0
        for group in self.integration.groups:
            if (own := search.adjustment[group.index]).any():
                shift += float(own @ search.quadratic(group).factor(search.sp).solve(own))
            coefficients, own = search.coefficients[group.index], multiplier[group.index]
            for part, matrix in group.penalties(search.sp) if own.any() else ():
                product = matrix @ coefficients[part]
                shift += (product @ own[part]) ** 2 / max(product @ coefficients[part] / 2, 0.01)
        return float(shift)

    def error_after(self, distance: float, edf: float) -> float:
        """About how far the age of the gradient of log|H| puts the optimum off, once a sweep has
        gone a further `distance`. Both are squared, in standard errors.

        The leverages add up to edf, so that gradient matters by about edf² / n: next to nothing
        with many rows. One standard error of a variance moves every group's leverage, but that of
        a smoothing parameter moves their sum by only about one.
        """
        self.moved, edf = self.moved + distance, max(edf, 1)
        effect = edf**2 / self.nobs if self.effect is None else self.effect
        rate = 1 / edf if self.integration.random else 1 / edf**2 + 1 / self.nobs
        return effect * min(self.moved * rate, 1) * self.moves_with_weights

    def refine(self, search: Search) -> bool:
        """Whether it has taken up a finer rule of quadrature."""
        if refined := self.quadrature is not None and self.quadrature.refine(search):
            self.latest = None
        return refined

    def gradient(self, search: Search, penalties: Container[int]) -> tuple[Array, Array]:
        """By the outer coefficients, and by the log smoothing parameters of some `penalties`."""
        self.differentiate(search)
        by_coefficient = np.zeros(len(search.coefficients))
        by_sp: dict[int, Array] = {}
        for group in self.integration.groups:
            quadratic = search.adjusted(group)
            slope = quadratic.slope(search.sp)
            to_mode = self.factor(search, group, self.integration.inner).solve(slope)
            slope -= quadratic.curvature @ to_mode + group.penalty_gradient(to_mode, search.sp)
            by_coefficient[group.index] = slope
            working = Working(quadratic, search.sp, self.integrals.get(group))
            working.mode = quadratic.coefficients + to_mode
            by_sp |= {p.number: working.gradient(p) for p in group.priors if p.number in penalties}
        return by_coefficient, np.concatenate([np.zeros(0), *(by_sp[n] for n in sorted(by_sp))])

    def reported(self, search: Search) -> float:
        """With every constant, and without the weak priors. Unpenalised coefficients that are
        integrated have a flat prior."""
        everything, total = self.everything, 0.0
        flat = self.integration.integrated[everything.index].sum() - len(everything.equalities)
        for prior in (prior for group in self.groups for prior in group.priors):
            penalty, sp = prior.penalty, search.sp[prior.sp]
            equalities = search.posterior.penalties[prior.number][0].term.equalities()
            rank, log_determinant = penalty.normaliser(sp, equalities)
            total += log_determinant - (penalty.log_determinant(sp) if penalty.is_chosen else 0)
            flat -= rank
        error = self.quadrature.error if self.quadrature else 0.0
        constant = float(total + flat * np.log(2 * np.pi)) / 2
        return self.value(search) - self.log_weak_prior(search) + constant + error

    def covariance(self, search: Search, group: Block) -> Symmetric | None:
        """H⁻¹ over all the group's columns, less any part that quadrature stands in for."""
        plan, pattern = self.integration, search.quadratic(group).curvature.parts()[-1]
        integrand = self.integrand(search)
        replaced = integrand is not None and group is integrand.quadrature.group
        if replaced and plan.held(group, plan.integrated).all():
            return None
        parts = self.factor(search, group, plan.integrated).selected(pattern)
        if replaced:
            conditional = self.factor(search, group, plan.inner).selected(pattern)
            parts = (*parts[:2], parts[2] - conditional[2])
        return from_parts(parts).padded(group.free)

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
        precision = precision_of(everything, observed, search.sp)
        try:
            factor = precision.only(kept).factor(everything.equalities)
        except np.linalg.LinAlgError:  # far from the mode
            return multiplier, force
        multiplier[everything.index[kept]] = factor.solve(gradient[everything.index[kept]])
        force[everything.index] = observed @ multiplier[everything.index]
        return multiplier, force
