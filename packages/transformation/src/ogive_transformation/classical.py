"""The classical transformation models. Each takes the options of the family."""

from ogive_transformation.family import Transformation


class NormalLinear(Transformation):
    """The normal linear model: shift / slope is minus the mean."""

    presets = {"basis": "linear"}


class BoxCoxType(Transformation):
    """A linear model after a transformation that is estimated with it."""


class ContinuousLogistic(Transformation):
    """Logistic regression of Y <= y at all y together."""

    presets = {"link": "logit"}


class ProportionalOdds(Transformation):
    presets = {"link": "logit", "basis": "thresholds"}


class CoxType(Transformation):
    """Proportional hazards, with a smooth log cumulative hazard in log time."""

    presets = {"link": "cloglog", "basis": "log_bernstein"}


class WeibullHazards(Transformation):
    """The Weibull model with log hazard ratios as its coefficients."""

    presets = {"link": "cloglog", "basis": "log"}


class Lehmann(Transformation):
    """Proportional hazards in reversed time."""

    presets = {"link": "loglog"}
