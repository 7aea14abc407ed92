"""The scores by which held-out rows are judged, and the standard error of their mean."""

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.models import Model
from ogive.results import crps, log_score


def has_crps(model: Model) -> bool:
    return not (model.has_intervals or model.family.multivariate)


def check_score(name: str, model: Model) -> None:
    if model.family.unit is not None:
        raise OgiveError(
            f"The rows of one {model.family.unit} have no separate scores in the "
            f"{model.family.name} family. Compare such models by a criterion."
        )
    if name == "crps" and not has_crps(model):
        raise OgiveError(
            "The CRPS needs one known number in each row, which "
            f'{model.response[0]} is not. Use "log_score".'
        )


SCORES = {"log_score": log_score, "crps": crps}


def standard_error(scores: pd.Series, frequencies: pd.Series, clusters: Array | None) -> float:
    """That of the mean of scores, which are independent between any clusters. Their index has the
    rows' positions, at which `clusters` has their codes."""
    values, weights = scores.to_numpy(), frequencies.to_numpy()
    if weights.sum() <= 1:
        return np.nan
    deviations = values - np.average(values, weights=weights)
    if clusters is not None:
        own = clusters[scores.index]
        count, sums = len(np.unique(own)), np.bincount(own, weights * deviations)
        return float(np.sqrt(np.divide(sums @ sums * count, count - 1)) / weights.sum())
    return float(np.sqrt(np.average(deviations**2, weights=weights) / (weights.sum() - 1)))
