"""R-hat and effective sample sizes (Vehtari et al., 2021), and what they mean in plain words."""

import numpy as np

from ogive.arrays import Array
from ogive.models import Posterior
from ogive_engines.draws.estimate import Diagnostic, spaced

COEFFICIENTS_PER_TERM = 3
MOST_LINEAR_COEFFICIENTS = 30


def worst(parameter: str, name: str, values: Array) -> list[Diagnostic]:
    """Over values of shape (chain, draw, quantity); none for quantities that are fixed."""
    from arviz_stats.base import array_stats

    varying = np.moveaxis(values, 2, 0)[np.ptp(values, axis=(0, 1)) > 0]
    if not len(varying):
        return []
    # R-hat needs two chains, and the halves of a single one serve.
    halves = varying[:, :, : varying.shape[2] // 2 * 2].reshape(len(varying), 2, -1)
    r_hat = array_stats.rhat(varying if varying.shape[1] > 1 else halves).max()
    bulk = array_stats.ess(varying, method="bulk").min()
    tail = array_stats.ess(varying, method="tail", prob=(0.05, 0.95)).min()
    return [Diagnostic(parameter, name, float(r_hat), float(bulk), float(tail))]


def diagnose(
    posterior: Posterior, draws: Array, sp_draws: Array, logliks: Array
) -> list[Diagnostic]:
    model, diagnostics = posterior.model, []
    flat = draws.reshape(-1, model.size)
    for summand in (summand for summand in model.summands if not summand.term.penalties()):
        columns, names = summand.columns, summand.term.coefficient_names()
        for n in spaced(len(columns), MOST_LINEAR_COEFFICIENTS):
            units = model.to_data_units[[columns[n]]]
            values = (flat[:, units.indices] @ units.data).reshape(*logliks.shape, 1)
            diagnostics += worst(summand.parameter, names[n], values)
    for prior, (summand, penalty) in zip(
        posterior.everything.priors, posterior.penalties, strict=True
    ):
        own = np.array(summand.columns[penalty.columns])
        # A smooth's first coefficients are its broadest features, which matter most.
        chosen = own[spaced(len(own), 10)] if penalty.is_sparse else own[:COEFFICIENTS_PER_TERM]
        diagnostics += worst(prior.parameter, penalty.label, draws[:, :, chosen])
        sp = sp_draws[:, :, prior.sp][:, :, : penalty.reported]
        diagnostics += worst(prior.parameter, f"{penalty.label} sp", sp)
    return diagnostics + worst("", "log-likelihood", logliks[:, :, None])


def judge(
    diagnostics: list[Diagnostic], fallbacks: dict[str, int], draws: int
) -> tuple[bool, list[str]]:
    """Whether the run can be trusted, and what to say about it."""
    if not diagnostics:
        return False, ["Not converged: the chains never moved."]
    apart = max(diagnostics, key=lambda d: np.nan_to_num(d.r_hat, nan=np.inf))
    slow = min(diagnostics, key=lambda d: np.nan_to_num(min(d.ess_bulk, d.ess_tail)))
    ess, troubled = min(slow.ess_bulk, slow.ess_tail), sum(fallbacks.values())

    def named(diagnostic: Diagnostic) -> str:
        return diagnostic.name + f" in {diagnostic.parameter}" * bool(diagnostic.parameter)

    faults: list[str] = []
    cautions: list[str] = []
    if not apart.r_hat < 1.01:
        text = f"the chains disagree about {named(apart)} (R-hat {apart.r_hat:.3f})"
        (cautions if apart.r_hat < 1.05 else faults).append(text)
    if not ess >= 400:
        text = f"the draws of {named(slow)} are worth only {ess:.0f} independent ones"
        (cautions if ess >= 100 else faults).append(text)
    if troubled > 0.01 * draws:
        text = (
            f"{troubled:,} proposals met numerical trouble, so part of the posterior may be missed"
        )
        (cautions if troubled < 0.1 * draws else faults).append(text)
    notes = []
    if faults:
        notes.append(f"Not converged: {'; '.join(faults)}. Take more draws, or simplify the model.")
    if cautions:
        notes.append(f"Read with care: {'; '.join(cautions)}. More draws would help.")
    return not faults, notes
