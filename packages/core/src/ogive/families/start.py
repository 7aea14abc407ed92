"""Starting values for a family that gives none."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.links import LINKS
from ogive.families.numerics.density import Density

MOST_COMBINATIONS = 400


def search_start(
    family: Density, links: Iterable[str], y: Array, weights: Array, known: Sequence[Array]
) -> list[float]:
    """Try the response's own summaries, and a few plain numbers, as each parameter.

    `links` names the default link of each, whose range the value must lie in.
    """
    mean = np.average(y, weights=weights)
    spread = np.sqrt(np.average((y - mean) ** 2, weights=weights))
    summaries = [mean, spread, 0.5, 5.0, 0.1, 0.0]
    if family.support.lower >= 0 and mean > 0:
        summaries += [np.log(mean), 1 / mean]
    choices = [
        [value for value in summaries if np.isfinite(LINKS[link].predictor(np.array(value)))]
        for link in links
    ]

    def fit(values: Sequence[float], rows: slice = slice(None)) -> float:
        theta = [np.full(len(y[rows]), value) for value in values]
        total = weights[rows] @ family.logpdf(y[rows], *theta, *(column[rows] for column in known))
        return float(total) if np.isfinite(total) else -np.inf

    pilot = slice(None, None, 1 + len(y) // 500)
    combinations = itertools.islice(itertools.product(*choices), MOST_COMBINATIONS)
    ranked = sorted(combinations, key=lambda values: -fit(values, pilot))
    return list(next((values for values in ranked if fit(values) > -np.inf), ranked[0]))
