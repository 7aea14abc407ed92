"""Dynamic prediction: a subject's survival and marker, given its history up to a landmark."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array
from ogive.data import Labels, Table, refuse
from ogive.engines import central_levels
from ogive.errors import DataError, ExtrapolationWarning, OgiveError, check_count, warn
from ogive.families import Intervals
from ogive.formulas import as_call, names_in
from ogive.parallel import serial_blas
from ogive.results import Fit, Needs, Request
from ogive_survival.joint.family import Joint
from ogive_survival.joint.new_subjects import Draws, NewSubject
from ogive_survival.joint.visits import Spells, Visits

POINTS = 64
USUAL_TIMES = 31
FAR = 1.2
COLUMNS = [name + end for name in ("survival", "marker") for end in ("", "_lower", "_upper")]


@Needs(
    "a marker's history",
    "Fit the joint family, or use distribution().",
    lambda fit: isinstance(fit.model.family, Joint),
)
def forecast(
    fit: Fit,
    history: Any,
    times: ArrayLike | None = None,
    *,
    landmark: float | str | None = None,
    level: float = 0.95,
    draws: int = 200,
) -> pd.DataFrame:
    """Each subject's probability to survive `times`, and its marker's mean there, with bands.

    history: The visits of one or more subjects, in the columns of the fit, without the response.
        Each is taken as new, so only these rows tell of its random effects.
    times: On the scale of the response; by default, evenly over the follow-up in training.
    landmark: A time, or a column of times, to which the subjects are known to have survived. Later
        visits are ignored. By default it is each subject's last visit.
    draws: How many draws of the fitted parameters to average over.
    """
    family = fit.model.family
    assert isinstance(family, Joint)
    check_count("draws", draws)
    levels, times = central_levels(level), read_times(times, family.grid.edges[-1])
    history = family.prepare(history, None)[0]
    subjects = Table(history).series(family.subject)
    visits, followed, positions = read_history(fit, family, history, landmark)
    first = visits.order[visits.first]
    table = np.empty((visits.count, len(times), len(COLUMNS)))
    if visits.count:
        past = visits.spells(followed)
        spells = joined(past, future(visits, followed.lower, times))
        asked = visits.holding(times).ravel()
        lengths = np.bincount(visits.codes[past.row], minlength=visits.count)
        with serial_blas:
            new_subjects = parameter_draws(fit, draws).new_subjects(
                visits, spells, asked, np.tile(times, visits.count)
            )
            for own, new_subject, length in zip(table, new_subjects, lengths, strict=True):
                own[:] = summarise(new_subject, length, levels).T
    names = [family.subject, "time"]
    index = pd.MultiIndex.from_product([subjects.iloc[positions[first]], times], names=names)
    frame = pd.DataFrame(table.reshape(-1, len(COLUMNS)), index, COLUMNS)
    frame.insert(0, "landmark", np.repeat(followed.lower[first], len(times)))
    everyone = pd.MultiIndex.from_product([subjects.dropna().unique(), times], names=names)
    return frame.reindex(everyone)


def read_times(times: Any, last: float) -> Array:
    if times is None:
        return np.linspace(0, last, USUAL_TIMES)
    values = np.ravel(times)
    if not (values.size and values.dtype.kind in "iuf" and np.isfinite(values).all()):
        raise OgiveError(f"times must be one or more finite numbers, not {times!r:.80}.")
    if values.max() > FAR * last:
        warn(
            f"The time {values.max():g} lies far beyond the follow-up in training, which ends at "
            f"{last:g}. The hazard stays level from there on.",
            ExtrapolationWarning,
        )
    return np.unique(values).astype(float)


def read_history(
    fit: Fit, family: Joint, history: Any, landmark: Any
) -> tuple[Visits, Intervals, Array]:
    """The visits up to the landmark, the follow-up so far, and their positions in `history`."""
    table, call = Table(history), as_call(fit.model.response[0])
    entries = call.arguments[:-2] if call else ()
    starts = [start for start in entries if all(name in table for name in names_in(start))]
    request = Request.read(fit.model.for_distribution, history, starts, None, family.further)
    rows, positions = request.rows, np.flatnonzero(request.complete)
    visits = family.visits(rows)
    if landmark is None:
        stop = visits.times[visits.last][visits.codes].clip(0)
    elif isinstance(landmark, str):
        column = table.read(landmark)[0][positions]
        stop = column.numbers(landmark) if isinstance(column, Labels) else column.astype(float)
    elif isinstance(landmark, Real):
        stop = np.full(rows.count, float(landmark))
    else:
        raise OgiveError(f"landmark must be a time or the name of a column, not {landmark!r:.80}.")
    refuse(~(stop >= 0) | np.isinf(stop), "The landmark must be a time from zero on", stop)
    if (~visits.first & visits.changes(stop)).any():
        raise DataError(f"The landmark {landmark} must be the same in all rows of a subject.")

    # A subject whose visits all come later keeps the covariates of its first, and no marker.
    later = visits.times > stop
    kept = ~later
    kept[visits.order[visits.first]] = True
    marker = np.full(rows.count, np.nan)
    measured, values = family.measurements(rows)
    marker[measured] = values
    visits = family.visits(
        rows.assign(**{family.marker: np.where(later, np.nan, marker)}).take(kept)
    )
    visits.check_covariates()
    entry = visits.rows.numbers(starts[0]) if starts else np.zeros(visits.rows.count)
    return visits, Intervals(stop[kept], np.full(kept.sum(), np.inf), entry), positions[kept]


def future(visits: Visits, landmarks: Array, times: Array) -> Spells:
    """For each subject, the spells that end at `times`. Those before its landmark are empty."""
    last = visits.last
    stop = np.maximum(times, landmarks[last, None])
    entry = np.column_stack([landmarks[last], stop[:, :-1]])
    return Spells(np.repeat(last, len(times)), entry.ravel(), stop.ravel(), np.zeros(stop.size))


def joined(first: Spells, second: Spells) -> Spells:
    return Spells(*map(np.concatenate, zip(first, second, strict=True)))


def parameter_draws(fit: Fit, count: int) -> Draws:
    """A mode has no draws of the variances of the random effects, and holds them fixed."""
    estimate = fit.estimate
    sp = {(smooth.parameter, smooth.label): np.array([smooth.sp]) for smooth in estimate.smooths}
    sp |= {key: np.concatenate(own) for key, own in estimate.sp_by_smooth(count).items()}
    coefficients = estimate.draw(count, np.random.default_rng([fit.record.seed, 1]))
    return Draws(fit.model, np.concatenate(coefficients).T, sp)


def summarise(new_subject: NewSubject, past: int, levels: Array) -> Array:
    """The `COLUMNS` at each time. The first `past` spells are those that it has survived."""
    mu = new_subject.predictors["mu"]
    effects, loglik = new_subject.given_marker(len(mu.fixed), POINTS)
    cumulative = new_subject.cumulative_hazards(effects)
    weights = special.softmax(loglik - cumulative[..., :past].sum(axis=-1), axis=1).ravel()
    survival = np.exp(-np.cumsum(cumulative[..., past:], axis=-1))
    marker = np.broadcast_to(mu.at(effects, new_subject.places[2]), survival.shape)
    lines = []
    for values in (survival, marker):
        flat = np.ascontiguousarray(values.reshape(len(weights), -1).T)
        lines.append(np.average(flat, 1, weights))
        lines.extend(np.quantile(flat, levels, 1, weights=weights, method="inverted_cdf"))
    return np.array(lines)
