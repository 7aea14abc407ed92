"""Tests that a penalised term is zero.

Given the other terms, the data say of its coefficients b what a score u with the information A
would. So b = Vu with V = (A + S)⁻¹, and if the term is zero, u is normal with the covariance A.
"""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special
from scipy.sparse.linalg import LinearOperator, cg

from ogive.arrays import Array, Matrix, dense
from ogive.engines.estimate import Smooth
from ogive.engines.fellner_schall import Working
from ogive.engines.gaussian_estimate import GaussianEstimate
from ogive.engines.satterthwaite import Test, joint_df, satterthwaite
from ogive.engines.search import Search
from ogive.engines.variance_parameters import STEP
from ogive.linalg import Cholesky, Symmetric
from ogive.models import Prior
from ogive.terms.term import MOST_COEFFICIENTS

GROWTH = 3
"""Each rank that a smooth is tested at is this many times the last."""
NO_INFORMATION = 1e-10
"""As a share of the precision in one direction."""
MOST_EXACT_COLUMNS = 300
PROBE_ENTRIES = 50_000
MOST_ITERATIONS = 30
"""Of conjugate gradients. They approach the statistic from below."""


NO_EVIDENCE = Test(0.0, 0.0, math.inf, 1.0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The working model of one group of terms, and how uncertain its variances are."""

    working: Working
    estimate: GaussianEstimate
    sp_root: Array

    @functools.cached_property
    def mode(self) -> Array:
        """The exact one of that model. The scores of rough directions need its last digits."""
        quadratic, working = self.working.quadratic, self.working
        step = working.mode - quadratic.coefficients
        return working.mode + (quadratic.within_inequalities(step, working.factor)[0] - step)

    def balanced(self, prior: Prior) -> Self:
        """With a penalty as large as the term's curvature, which favours none of its parts."""
        quadratic, sp = self.working.quadratic, self.working.sp.copy()
        information = quadratic.curvature.block(prior.columns).trace()
        sp[prior.sp] = prior.penalty.balanced(information)
        return dataclasses.replace(self, working=Working(quadratic, sp))

    def penalty(self, prior: Prior) -> Matrix:
        return prior.penalty.matrix(self.working.sp[prior.sp])

    def errors(self, drifts: Array, least_size: int = 0) -> Array:
        """Those of w'Pw for the precision P and each w of the `drifts`, with shape (source, drift).
        They come from the scale, and from random effects with more than `least_size` coefficients.

        If w is a term's x with the best response of the other terms, they are the errors of x'Ax.
        """
        estimate, block = self.estimate, self.working.quadratic.block
        errors = np.zeros((self.sp_root.shape[1], drifts.shape[1]))
        if estimate.nudge_root is not None:
            padded = np.zeros((len(estimate.coefficients), drifts.shape[1]))
            padded[block.index] = drifts
            own = padded[estimate.index]
            rises = [np.sum(own * products, axis=0) for products in estimate.nudged_products(own)]
            errors += estimate.nudge_root.T @ rises
        for prior in (prior for prior in block.priors if prior.penalty.is_random):
            up, down = (self.roughness_errors(prior, drifts, step) for step in (STEP, -STEP))
            # Near a correlation of one, the nudges' one-sided differences are far from the slope.
            errors -= up * (estimate.nudge_root is not None)
            errors += (up + down) / 2 * (prior.penalty.size > least_size)
        return errors

    def roughness_errors(self, prior: Prior, drifts: Array, step: float) -> Array:
        """Those of x'Sx for one penalty's part x of each drift, by a `step` in each log sp."""
        sp = self.estimate.sp[prior.sp]
        rises = [
            [roughness(sp * ratios) - roughness(sp) for ratios in np.exp(step * np.eye(len(sp)))]
            for roughness in map(prior.penalty.roughness, drifts[prior.columns].T)
        ]
        return (np.array(rises) / step @ self.sp_root[prior.sp]).T


def with_tests(estimate: GaussianEstimate, search: Search, sp_root: Array) -> GaussianEstimate:
    """`sp_root` is a root of the covariance of the log smoothing parameters of random effects."""
    smooths: list[Smooth] = list(estimate.smooths)
    for group in (group for group in search.groups if group.priors):
        quadratic = search.quadratics[group][1]
        gradient = quadratic.gradient + search.adjustment[group.index]
        working = Working(dataclasses.replace(quadratic, gradient=gradient), search.sp)
        evidence = Evidence(working, estimate, sp_root)
        # A lasso has picked its columns by the very evidence.
        for prior in (prior for prior in group.priors if not prior.penalty.selects):
            has_ranks = not prior.penalty.is_random and prior.penalty.size <= MOST_COEFFICIENTS
            test = (rank_test if has_ranks else variance_test)(evidence, prior)
            smooths[prior.number] = dataclasses.replace(smooths[prior.number], **test._asdict())
    return dataclasses.replace(estimate, smooths=tuple(smooths))


def rank_test(evidence: Evidence, prior: Prior) -> Test:
    """F tests of the r smoothest directions, in which A and S are both diagonal, for a few nested r
    (Baraud, Huet and Laurent, 2003).

    A test at the one rank that the smooth's own degrees of freedom suggest (Wood, 2013) rejects too
    often, since noise that looks like a curve also raises that rank. Here they only end the list.
    Each rank has half of the level that is left, and the best one is reported.
    """
    penalty, estimate, working = prior.penalty, evidence.estimate, evidence.working
    root = root_of(working.spread(prior, np.eye(penalty.size)))
    shrinkage, axes = np.linalg.eigh(root.lower.T @ dense(evidence.penalty(prior)) @ root.lower)
    kept = 1 - shrinkage[shrinkage < 1 - NO_INFORMATION]
    if not kept.size:
        return NO_EVIDENCE
    # The degrees of freedom with less bias, tr(2F - FF), where F maps the truth to its estimate.
    used = max(round(kept @ (2 - kept)), 1)
    shares = levels_by_rank(penalty.nullity, used, len(kept)) if penalty.is_free else {used: 1.0}

    axes = (axes[:, : len(kept)] / np.sqrt(kept))[:, : max(shares)]
    squares = (root.whiten_gradient(evidence.mode[prior.columns]) @ axes) ** 2 / estimate.inflation
    df = np.full(len(squares), estimate.residual_df)
    if estimate.nudge_root is not None:
        errors = evidence.errors(working.drift(prior, root.colour(axes)))
        df = satterthwaite(np.ones(len(df)), errors)
    tests = (
        with_share(Test.of(squares[:rank].sum(), rank, joint_df(df[:rank])), share)
        for rank, share in shares.items()
    )
    return min(tests, key=lambda test: (test.p_value, -test.df))


def levels_by_rank(nullity: int, used: int, most: int) -> dict[int, float]:
    """Each rank's share of the level, up to the first that covers the degrees of freedom `used`."""
    rank, left, shares = min(max(nullity, 1), most), 1.0, {}
    while rank < most:
        shares[rank] = left = left / 2
        if rank >= used:
            return shares
        rank *= GROWTH
    return shares | {most: left}


def with_share(test: Test, share: float) -> Test:
    """Šidák's p-value, for one of several tests that has this share of their level."""
    return test._replace(p_value=float(-special.expm1(special.log1p(-test.p_value) / share)))


def variance_test(evidence: Evidence, prior: Prior) -> Test:
    """For random effects: the penalised likelihood ratio b'V⁻¹b. If they are zero, that is a sum of
    chi-squares weighted by the eigenvalues of F = VA, and a scaled one with the same mean and
    variance stands for it. In a balanced design this is the F test of the analysis of variance.
    """
    estimate, penalty = evidence.estimate, prior.penalty
    mean = estimate.smooths[prior.number].edf
    if penalty.count > 1 and penalty.is_free:
        # A fitted covariance would weight just those effects that chance has made large.
        evidence = evidence.balanced(prior)
        mean = penalty.nullity + penalty.rank - evidence.working.shrunk(prior)
    half_variance = trace_of_square(evidence, prior)
    if not (mean > NO_INFORMATION and half_variance > 0):
        return NO_EVIDENCE
    score = score_of(evidence, prior)
    ratio = score @ evidence.mode[prior.columns] / estimate.inflation
    df = information_df(evidence, prior, score)
    return Test.of(ratio * mean / half_variance, mean**2 / half_variance, df)


def score_of(evidence: Evidence, prior: Prior) -> Array:
    """u = V⁻¹b by conjugate gradients, since V may be too large to write out. They are
    preconditioned by what V⁻¹ would be without the other terms."""
    working, shape = evidence.working, (prior.penalty.size,) * 2
    covariance = LinearOperator(shape, functools.partial(working.spread, prior), dtype=float)
    alone = working.quadratic.curvature.block(prior.columns) + evidence.penalty(prior)
    return cg(covariance, evidence.mode[prior.columns], maxiter=MOST_ITERATIONS, M=alone)[0]


def trace_of_square(evidence: Evidence, prior: Prior) -> float:
    """tr(FF) for F = I - VS, within any equalities; by Hutchinson's probes where F is large."""
    working, penalty, size = evidence.working, evidence.penalty(prior), prior.penalty.size
    if size <= MOST_EXACT_COLUMNS:
        probes = np.eye(size)
    else:
        count = max(PROBE_ENTRIES // size, 4)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, count)) / np.sqrt(count)
    block = working.quadratic.block
    equalities = np.pad(block.equalities, [(0, 0), (block.dense_size, 0)])[:, prior.columns]
    forbidden = np.linalg.qr(equalities[equalities.any(axis=1)].T)[0]
    smoothed = probes = probes - forbidden @ (forbidden.T @ probes)
    for _ in range(2):
        smoothed = smoothed - working.spread(prior, penalty @ smoothed)
    return float(np.vdot(probes, smoothed))


def information_df(evidence: Evidence, prior: Prior, score: Array) -> float:
    """Satterthwaite's for b'Ab, which depends on the scale and on the variances of finer groups.

    The variance of coarser groups is estimated from the very directions in which it matters, so
    that its error cannot pass for an effect.
    """
    if not evidence.sp_root.size:
        return evidence.estimate.residual_df
    drift = evidence.working.drift(prior, score[:, None])
    effects = drift[prior.columns, 0]
    information = np.array([effects @ (score - evidence.penalty(prior) @ effects)])
    return float(satterthwaite(information, evidence.errors(drift, prior.penalty.size))[0])


def root_of(covariance: Array) -> Cholesky:
    """Any root serves, and this one is indifferent to a covariance's wildly varied scales."""
    return Cholesky(Symmetric(covariance).robust_factor(np.zeros(0))[0].dense)
