"""The engine contract, the backfitting loop, and the engines that find the posterior mode."""

from ogive.engines.ascent import anderson
from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import (
    Estimate,
    Smooth,
    central_levels,
    draw_quantiles,
    normal_multiple,
    t_multiple,
)
from ogive.engines.fellner_schall import Working
from ogive.engines.gaussian_estimate import GaussianEstimate
from ogive.engines.loop import State, Update, sweeps
from ogive.engines.mode import SCORING_SWEEPS, Backfit, ModeEngine, Newton
from ogive.engines.quadratic import TRUST_RADIUS, Quadratic
from ogive.engines.satterthwaite import Test, joint_df
from ogive.engines.search import Search
from ogive.engines.sequence import run_engines

__all__ = [
    "SCORING_SWEEPS",
    "TRUST_RADIUS",
    "Backfit",
    "Engine",
    "Estimate",
    "GaussianEstimate",
    "ModeEngine",
    "Newton",
    "Quadratic",
    "Run",
    "Search",
    "Smooth",
    "State",
    "Test",
    "Update",
    "Working",
    "anderson",
    "central_levels",
    "draw_quantiles",
    "joint_df",
    "normal_multiple",
    "run_engines",
    "sweeps",
    "t_multiple",
]
