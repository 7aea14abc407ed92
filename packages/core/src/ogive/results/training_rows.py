"""The rows at which a fit is a maximum of the likelihood."""

from typing import Any

import numpy as np

from ogive.errors import DataError
from ogive.results.fit import Fit
from ogive.results.request import Request


def fitted_rows(fit: Fit, data: Any, asked: str) -> Request:
    request = fit.observed(data)
    if data is not None and not np.isclose(fit.loglik(data), fit.loglik(), 1e-7):
        raise DataError(
            f"{asked} needs the rows and the weights that were fitted, and data has others. "
            "Leave data out, or pass the fitted data with its weights as a column."
        )
    return request
