"""Records the range and a typical value of each column, at which plots hold it without the rows."""

import numpy as np

from ogive.data import Labels, Profile, Sample
from ogive.formulas import quoted
from ogive.models.model import Model


def profile_columns(sample: Sample, model: Model) -> None:
    scope, rows = model.scope, sample.rows
    axes = [axis for summand in model.summands for axis in summand.term.axes()]
    for variable in [*axes, *map(quoted, scope.columns(*model.covariates))]:
        sample.profile(variable)
    if time := model.survival_time:
        # A baseline may have set the range already, to that of its basis.
        sample.profile(time).typical = rows.extent(time).mean
    profile_known(sample, model)
    for name in map(quoted, scope.columns(*model.partition)):
        if (present := rows.present(name)).any():
            Sample(rows if present.all() else rows.take(present), []).profile(name)
        scope.profiles.setdefault(name, Profile(np.nan))


def profile_known(sample: Sample, model: Model) -> None:
    """Typical values of the columns of known values, in which a bound may be infinite."""
    for name in model.scope.columns(*model.response[1:]):
        values = sample.rows.columns[name]
        if name == model.precision:
            model.scope.profiles.setdefault(quoted(name), Profile(1.0, 1.0, 1.0))
        elif isinstance(values, Labels):
            sample.profile(quoted(name))
        else:
            # A value that occurs, because a number of trials must be whole.
            ends = np.quantile(values, [0.5, 0, 1], method="nearest").astype(float).tolist()
            profile = Profile(*ends)
            model.scope.profiles.setdefault(quoted(name), profile)
