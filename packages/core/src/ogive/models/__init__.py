"""From formulas and data to the posterior that engines work on."""

from ogive.models.frame import Frame, build_frame
from ogive.models.likelihood import Likelihood
from ogive.models.linalg import Cholesky, with_positive_eigenvalues
from ogive.models.model import Model, Summand, labelled
from ogive.models.posterior import Block, Posterior, Prior
from ogive.models.response import Observations, check_support

__all__ = [
    "Block",
    "Cholesky",
    "Frame",
    "Likelihood",
    "Model",
    "Observations",
    "Posterior",
    "Prior",
    "Summand",
    "build_frame",
    "check_support",
    "labelled",
    "with_positive_eigenvalues",
]
