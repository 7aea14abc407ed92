"""Draws as ArviZ takes them."""

import re
import unicodedata
from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.formulas import label_of
from ogive.results import Fit, Needs
from ogive_engines.draws.information_criteria import over_rows

MOST_NAME_BYTES = 240
"""netCDF allows 256, and a name may yet gain " dim" and a number."""


def variable(label: str, taken: Container[str]) -> str:
    """A name that is not `taken`, and that both a DataTree and a netCDF file allow."""
    name = unicodedata.normalize("NFC", label).replace("/", "\N{DIVISION SIGN}")
    name = re.sub(r"[\x00-\x1f\x7f]", " ", name if re.match(r"\w", label) else f"_{name}")
    name = stem = name.encode()[:MOST_NAME_BYTES].decode(errors="ignore").rstrip()
    number = 1
    while name in taken:
        number += 1
        name = f"{stem} {number}"
    return name


def row_labels(index: pd.Index) -> Array:
    """netCDF holds numbers, plain dates and text. So other labels, such as tuples, become text."""
    labels = index.to_numpy()
    return np.array(list(map(str, labels)), dtype=str) if labels.dtype == object else labels


@Needs(
    "draws, or a Gaussian approximation to draw from",
    'Fit with engine="newton" or "mcmc".',
    lambda fit: fit.estimate.has_spread,
)
def to_arviz(fit: Fit, data: Any = None, *, log_likelihood: bool = False, seed: Any = None) -> Any:
    """An xarray DataTree of the draws; with `log_likelihood`, also each row's at each draw."""
    model, estimate = fit.model, fit.estimate
    observed = fit.observed(data) if log_likelihood else None
    try:
        import arviz_base
    except ImportError as error:
        raise OgiveError("to_arviz() needs ArviZ. Run: pip install arviz-base xarray") from error

    if observed is not None and model.family.unit:
        raise OgiveError(
            f"The rows of one {model.family.unit} have no separate likelihoods. Leave out "
            "log_likelihood=, and use the fit's own loo() or waic()."
        )
    draws = estimate.draw(estimate.usual_draws(), fit.rng(seed))
    flat, shape = draws.reshape(-1, model.size).T, draws.shape[:2]
    reported = (model.to_data_units @ flat).T.reshape(draws.shape)
    labelled = {
        f"{s.parameter}: {s.term.label}": (reported[..., s.columns], s.term.coefficient_names())
        for s in model.summands
    }
    for (parameter, label), values in estimate.sp_by_smooth().items():
        labelled[f"{parameter}: {label} sp"] = values, list(map(str, range(1, values.shape[2] + 1)))
    groups: dict[str, dict[str, Array]] = {"posterior": {}}
    dims: dict[str, list[str]] = {}
    coords: dict[str, Any] = {}
    for label, (values, names) in labelled.items():
        name = variable(label, groups["posterior"])
        groups["posterior"][name] = values if len(names) > 1 else values[..., 0]
        if len(names) > 1:
            dims[name], coords[f"{name} dim"] = [f"{name} dim"], names
    if observed is not None:
        name = variable(label_of(model.response[0]), {"chain", "draw", "row"})
        complete = observed.complete
        logliks = over_rows(
            model, np.ascontiguousarray(flat), observed, np.transpose, flat.shape[1]
        )
        groups["log_likelihood"] = {name: logliks[:, complete].reshape(*shape, complete.sum())}
        dims[name], coords["row"] = ["row"], row_labels(observed.index[complete])
        if observed.rows.weights is not None:
            groups["constant_data"], dims["weights"] = {"weights": observed.rows.weights}, ["row"]
    return arviz_base.from_dict(groups, coords=coords, dims=dims, check_conventions=False)
