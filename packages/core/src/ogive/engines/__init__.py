"""The engine contract, the backfitting loop, and the engines that find the posterior mode."""

from ogive.engines.acceleration import anderson
from ogive.engines.adaptive import adapted
from ogive.engines.balance import Working
from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import Estimate, Smooth, central_levels, normal_multiple
from ogive.engines.loop import State, Update, sweeps
from ogive.engines.marginal import Marginalise
from ogive.engines.mode import Backfit, ModeEngine, Newton
from ogive.engines.quadratic import TRUST_RADIUS, Quadratic
from ogive.engines.search import Search, Tilt
from ogive.engines.sequence import run_engines

__all__ = [
    "TRUST_RADIUS",
    "Backfit",
    "Engine",
    "Estimate",
    "Marginalise",
    "ModeEngine",
    "Newton",
    "Quadratic",
    "Run",
    "Search",
    "Smooth",
    "State",
    "Tilt",
    "Update",
    "Working",
    "adapted",
    "anderson",
    "central_levels",
    "normal_multiple",
    "run_engines",
    "sweeps",
]
