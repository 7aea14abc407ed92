"""Stability selection (Meinshausen and Bühlmann, 2010) on complementary pairs of half samples
(Shah and Samworth, 2013)."""

import functools
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import ConvergenceWarning, OgiveError, check_choice, check_count, counted, warn
from ogive.models import Frame
from ogive.parallel import serial_blas
from ogive.progress import Progress
from ogive.results import Fit, Needs
from ogive_engines.boost.bagging import repeated
from ogive_engines.boost.componentwise import Booster
from ogive_engines.boost.estimate import Boosted, term_index
from ogive_engines.boost.plan import Plan

MOST_STEPS = 5000


@dataclass(frozen=True, eq=False)
class Stability:
    frequencies: pd.Series
    """For each term, the share of half samples in which it was among the first `q` chosen."""
    q: int
    cutoff: float
    error_bound: float
    """The expected number of terms without an effect among the `selected` is at most this."""

    @property
    def selected(self) -> list[tuple[str, str]]:
        return list(self.frequencies.index[self.frequencies >= self.cutoff])

    def __repr__(self) -> str:
        seen = self.frequencies[self.frequencies > 0].sort_values(ascending=False, kind="stable")
        table = pd.DataFrame({"frequency": seen, "selected": seen >= self.cutoff})
        full = " A larger q may find more." * (len(self.selected) >= self.q)
        return (
            f"{len(self.selected)} of {counted(len(self.frequencies), 'term')} selected, with "
            f"q={self.q} and cutoff={self.cutoff:g}. At most {self.error_bound:.3g} of them are "
            f"expected to be false.{full}\n{table.to_string(index_names=False)}"
        )


def error_bound(terms: int, q: int, cutoff: float, pairs: int, unimodal: bool) -> float:
    """On the expected number of false selections."""
    plain, share = 1 / (2 * cutoff - 1), q / terms
    # The sharper bound holds only for a cutoff above this.
    least = 0.5 + min(share**2, 1 / (2 * pairs) + 0.75 * share**2)
    if not (unimodal and share <= 3**-0.5 and cutoff > max(least, 0.5 + 1 / (2 * pairs))):
        return q * share * plain
    if cutoff <= 0.75:
        return q * share * min(plain, 1 / (2 * (2 * cutoff - 1 - 1 / (2 * pairs))))
    return q * share * min(plain, 4 * (1 - cutoff + 1 / (2 * pairs)) / (1 + 1 / pairs))


@Needs("one path of boosting", 'Fit with engine="boost", without bags.', Boosted)
def stability(
    fit: Fit,
    *,
    q: int | None = None,
    errors: float | None = None,
    cutoff: float = 0.9,
    pairs: int = 50,
    assumption: str = "unimodal",
    seed: Any = None,
    progress: Progress = "auto",
) -> Stability:
    """The terms that boosting chooses among its first `q` in a share `cutoff` of half samples.

    Without `q`, it is the largest that keeps the expected number of false selections within
    `errors`, or one. `assumption="none"` gives the wider bound of Meinshausen and Bühlmann.
    """
    estimate = fit.estimate_as(Boosted)
    if fit.training is None:
        raise OgiveError("stability() refits the model, and a loaded one holds no training rows.")
    check_count("pairs", pairs, 2)
    check_choice("assumption", assumption, ["unimodal", "none"])
    if not (isinstance(cutoff, Real) and 0.5 < cutoff <= 1):
        raise OgiveError(f"cutoff must be above 0.5 and at most 1, not {cutoff!r}.")
    # The learners of a term that a group shares count as one, under the name of the first.
    keys = [(fit.model.family.group_of(name), label) for name, label in estimate.learners]
    term_of, _ = pd.factorize(pd.Series(keys))
    names = [estimate.learners[first] for first in np.unique(term_of, return_index=True)[1]]
    terms = len(names)
    bounds = [error_bound(terms, k, cutoff, pairs, assumption != "none") for k in range(1, terms)]
    q, options, rng = choose_q(bounds, q, errors), estimate.options, fit.rng(seed)
    model = fit.model.with_terms(estimate.terms_at(fit.model, 0))
    frame = Frame(model, fit.training.rows, fit.training.index, 0, ())
    with serial_blas, np.errstate(all="ignore"):
        plan = Plan(frame.posterior(estimate.constants), options["mandatory"])
        job = functools.partial(first_chosen, plan, options, term_of, q)
        chosen = [own for pair in repeated(job, rng, pairs, progress, "stability") for own in pair]
    if short := sum(len(own) < q for own in chosen):
        warn(
            f"In {short} of {2 * pairs} half samples, boosting chose fewer than q={q} terms. The "
            "error bound holds, but terms may be missed. Raise step_size.",
            ConvergenceWarning,
        )
    counts = np.bincount([term for own in chosen for term in own], minlength=terms)
    frequencies = pd.Series(counts / len(chosen), term_index(names), name="frequency")
    return Stability(frequencies, q, cutoff, bounds[q - 1])


def choose_q(bounds: list[float], q: int | None, errors: float | None) -> int:
    """`bounds` has the error bound of each q from one on."""
    if not bounds:
        raise OgiveError("Stability selection needs at least two terms to choose from.")
    if q is not None:
        check_count("q", q)
        if errors is not None:
            raise OgiveError("q and cutoff fix the number of errors. Give q or errors, not both.")
        if q > len(bounds):
            raise OgiveError(f"q must be below the number of terms, {len(bounds) + 1}, not {q}.")
        return q
    errors = 1.0 if errors is None else errors
    if not (isinstance(errors, Real) and errors >= bounds[0]):
        raise OgiveError(f"With this cutoff, errors must be at least {bounds[0]:.3g}: {errors!r}.")
    return max(k for k, bound in enumerate(bounds, 1) if bound <= errors)


def first_chosen(
    plan: Plan, options: dict[str, Any], term_of: Array, q: int, rng: np.random.Generator
) -> list[set[int]]:
    """The first `q` terms in each half of the observations."""
    pair = [set[int](), set[int]()]
    for chosen, half in zip(pair, plan.posterior.folds(2, rng), strict=True):
        rows = plan.posterior.rows.weighted(half)
        booster = Booster(plan, rows, options["step_size"], options["df"])
        while len(chosen) < q and len(booster.steps) < MOST_STEPS and (step := booster.advance()):
            chosen.add(int(term_of[step.learner]))
    return pair
