"""What the normal approximation misses about the error of an estimated scale, to first order.

If a row's log standard deviation has the error variance v, it is known as well as from 1 / 2v
normal residuals, and it gets their chi-square law. With a scale for each level of a factor, that
is the level's own t distribution.
"""

import numpy as np

from ogive.arrays import Array
from ogive.models import Model
from ogive.terms import INTERCEPT

FEWEST_DF = 2
"""A larger error comes from extrapolation or a prior, and not from a few residuals."""


def scales(model: Model) -> list[int]:
    """The numbers of the predictors that are scales."""
    if not (family := model.family).scale_has_fixed_units:
        return []
    return [
        number
        for number, name in enumerate(model.outputs)
        if family.group_of(name) in ("sigma", "scale") and family.links[name].unit_free
    ]


def limited(variance: Array) -> Array:
    return np.minimum(variance, 1 / (2 * FEWEST_DF))


def skewness(scores: Array, variance: Array) -> Array:
    """What log(sigma / s) has beyond √v z at the normal score z, by Cornish and Fisher's expansion
    of the chi-square. Its mean is v: the mode of a log scale is too small."""
    return limited(variance) * (2 + scores**2) / 3


def weights_factor(model: Model, number: int, variance: Array) -> Array:
    """By how much the predictors' variances grow where a scale with covariates weights the rows.

    The log weights have the error variance 4v. That makes an estimate worse by as much (Kackar and
    Harville, 1984), and its nominal variance smaller by as much again (Kenward and Roger, 1997).
    """
    own = [s.term.label for s in model.summands if s.parameter == model.outputs[number]]
    return 1 + 8 * limited(variance) * (own != [INTERCEPT])
