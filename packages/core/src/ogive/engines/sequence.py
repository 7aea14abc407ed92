"""From a frame to its estimate: what terms learn first, the start, and then each engine in turn."""

import dataclasses
from collections.abc import Sequence

from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import Estimate
from ogive.engines.multistart import best_start, head_start
from ogive.errors import OgiveError
from ogive.models import Frame, Model, Posterior
from ogive.terms import Growing


def run_engines(frame: Frame, engines: Sequence[Engine], run: Run) -> tuple[Frame, Estimate]:
    """The frame comes back with its terms as the fit has left them."""
    check_order(frame.model, engines)
    given = frame
    frame, piloted = given.model.family.calibrated(given, engines[-1])
    constants, start = best_start(frame)
    for first_fit in filter(None, dict.fromkeys(s.term.first_fit() for s in frame.model.summands)):
        frame = first_fit(frame, constants, run)
    posterior = frame.posterior(constants)
    check_integration(posterior, engines)
    start = head_start(frame, posterior, start or piloted)
    for engine in engines:
        if posterior.model is not frame.model:
            posterior = frame.posterior(constants)
        start = estimate = engine.estimate(posterior, start, run)
        if estimate.terms:
            frame = dataclasses.replace(frame, model=frame.model.with_terms(estimate.terms))
    # The result holds the response as it was given.
    model = dataclasses.replace(frame.model, response=given.model.response, scope=given.model.scope)
    return dataclasses.replace(frame, model=model, rows=given.rows), estimate


def check_order(model: Model, engines: Sequence[Engine]) -> None:
    for early in engines[:-1]:
        if early.splits:
            raise OgiveError(
                f"The coefficients of {early.name} differ by row, so no other engine can start "
                "from them. Put it last in the list."
            )
    growing = [s.term.label for s in model.summands if isinstance(s.term, Growing)]
    if growing and not (len(engines) == 1 and engines[0].grows):
        raise OgiveError(f'{growing[0]} grows step by step. Fit it with engine="boost" alone.')


def check_integration(posterior: Posterior, engines: Sequence[Engine]) -> None:
    unable = [engine.name for engine in engines if not engine.integrates]
    if unable and posterior.model.family.needs_integration:
        raise OgiveError(
            f"The {posterior.model.family.name} family is biased unless its random effects are "
            f'integrated out, which the {unable[0]} engine does not do. Use "newton" or "mcmc"; '
            "both take lasso() terms and shrink=True, to select effects."
        )
