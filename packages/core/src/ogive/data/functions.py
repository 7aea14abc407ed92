"""The functions that a formula may call. Each treats every row by itself, so that a prediction
never depends on which other rows came with it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from scipy import special

from ogive.arrays import Array
from ogive.data.responses import RESPONSES
from ogive.errors import FormulaError

NUMPY = (
    *("abs", "sign", "ceil", "floor", "round", "mod", "clip", "minimum", "maximum", "where"),
    *("sqrt", "cbrt", "square", "power", "hypot"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arctanh"),
)
ROW_WISE: dict[str, Callable[..., Any]] = {
    **{prefix + name: getattr(np, name) for name in NUMPY for prefix in ("", "np.")},
    "expit": special.expit,
    "logit": special.logit,
}
CONSTANTS = {
    "pi": np.pi,
    "np.pi": np.pi,
    "np.e": np.e,
    "inf": np.inf,
    "np.inf": np.inf,
    "TRUE": True,
    "FALSE": False,
    "Inf": np.inf,
}
CONTRASTS: dict[str, Any] = {
    **{
        f"contr.{name}": getattr(TRANSFORMS["contr"], name)
        for name in ("treatment", "sum", "helmert", "poly", "diff", "SAS", "custom")
    },
    **{name: TRANSFORMS[name] for name in ("Treatment", "Sum", "Helmert", "Poly", "Diff")},
}
BUILT_IN = CONSTANTS | CONTRASTS
BASES: dict[str, Any] = {name: TRANSFORMS[name] for name in ("poly", "bs", "cr", "cs", "cc")}
"""formulaic's bases, which learn their state in training and give several columns."""
MOST_BASIS_COLUMNS = 200


def check_basis_size(name: str, arguments: list[Any], options: dict[str, Any]) -> None:
    sizes = [*arguments, options.get("df"), options.get("degree")]
    if any(isinstance(size, int) and size > MOST_BASIS_COLUMNS for size in sizes):
        raise FormulaError(f"{name}() may have at most {MOST_BASIS_COLUMNS} columns.")


def center(x: Array, weights: Array | None, state: dict[str, Any]) -> Array:
    if "mean" not in state:
        state["mean"] = float(np.average(x, weights=weights))
    return x - state["mean"]


def scale(x: Array, weights: Array | None, state: dict[str, Any]) -> Array:
    x = center(x, weights, state)
    if "sd" not in state:
        count = len(x) if weights is None else weights.sum()
        variance = np.average(x * x, weights=weights) * (count / (count - 1) if count > 1 else 1)
        state["sd"] = float(np.sqrt(variance)) or 1.0
    return x / state["sd"]


STANDARDISERS = {"center": center, "scale": scale}
FUNCTIONS = {*ROW_WISE, *CONTRASTS, *BASES, *STANDARDISERS, *RESPONSES, "C", "I", "c"}
OFFERED = ["C", "I", *STANDARDISERS, *BASES, *(name for name in ROW_WISE if "." not in name)]
"""Those that a message lists."""
