"""From formulas and data to the posterior that engines work on."""

from ogive.models.block import Block, Prior
from ogive.models.chunk import Chunk, Columns, positions
from ogive.models.estimability import not_estimable, null_spaces
from ogive.models.frame import UNNAMED_PRECISION, Frame, build_frame
from ogive.models.group_nodes import GroupNodes, effects_by_row
from ogive.models.leverage import Covariances, has_blur, leverage_gradient
from ogive.models.likelihood import Likelihood
from ogive.models.model import Model, NullSpace, Summand, labelled
from ogive.models.posterior import Posterior
from ogive.models.reading import gaps_in, no_rows, usable
from ogive.models.response import Observations, check_support

__all__ = [
    "UNNAMED_PRECISION",
    "Block",
    "Chunk",
    "Columns",
    "Covariances",
    "Frame",
    "GroupNodes",
    "Likelihood",
    "Model",
    "NullSpace",
    "Observations",
    "Posterior",
    "Prior",
    "Summand",
    "build_frame",
    "check_support",
    "effects_by_row",
    "gaps_in",
    "has_blur",
    "labelled",
    "leverage_gradient",
    "no_rows",
    "not_estimable",
    "null_spaces",
    "positions",
    "usable",
]
