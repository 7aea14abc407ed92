"""The functions that a formula may call. Each treats every row by itself, so that a prediction
never depends on which other rows came with it."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from scipy import special

from ogive.arrays import Array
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
SIGNATURES = {name: inspect.signature(function) for name, function in BASES.items()}
MOST_BASIS_COLUMNS = 200


def check_basis_size(name: str, arguments: list[Any], options: dict[str, Any]) -> None:
    sizes = [*arguments, options.get("df"), options.get("degree")]
    if any(isinstance(size, int) and size > MOST_BASIS_COLUMNS for size in sizes):
        raise FormulaError(f"{name}() may have at most {MOST_BASIS_COLUMNS} columns.")


def basis(
    name: str,
    x: Array,
    weights: Array | None,
    state: dict[str, Any],
    arguments: list[Any],
    options: dict[str, Any],
) -> Array:
    check_basis_size(name, arguments, options)
    given = SIGNATURES[name].bind(x, *arguments, **options).arguments
    if name == "bs":
        given.setdefault("extrapolation", "extend")  # the outer pieces continue, as in R
    if weights is not None and not state:
        if name == "poly" and not given.get("raw"):
            state |= recurrence(lambda sums: sums(x, weights), given.get("degree", 1))
        elif name == "bs" and given.get("df") and given.get("knots") is None:
            count = given["df"] - given.get("degree", 3) - given.get("include_intercept", False)
            if count > 0:
                given |= {"df": None, "knots": inner_quantiles(x, weights, count)}
    values = BASES[name](given.pop("x"), **given, _state=state)
    return np.column_stack(list(values.values())) if isinstance(values, dict) else np.array(values)


def inner_quantiles(x: Array, weights: Array, count: int) -> list[float]:
    """At equal steps of probability: NumPy's usual quantiles of the rows written out as often as
    their weights say. Weights that are not whole count by their proportions."""
    order = np.argsort(x)
    reached = np.cumsum(weights[order] / (weights.mean() if (weights % 1).any() else 1))
    shares, ranks = np.modf(np.linspace(0, reached[-1] - 1, count + 2)[1:-1])
    below, above = x[order[reached[:-1].searchsorted([ranks, ranks + 1], side="right")]]
    return (below + shares * (above - below)).tolist()


def recurrence(total: Callable[[Any], Array], degree: int) -> dict[str, Any]:
    """That of the orthogonal polynomials, by Stieltjes's procedure: a pass for each degree.

    `total` adds up a function of values and their weights over all rows.
    """
    alpha: dict[int, float] = {}
    norms: dict[int, float] = {}

    def sums(x: Array, weights: Array) -> Array:
        last, current = np.zeros(len(x)), np.ones(len(x))
        for k in alpha:
            ratio = norms[k] / norms[k - 1] if k else 0.0
            last, current = current, (x - alpha[k]) * current - ratio * last
        return np.array([weights @ current**2, (weights * x) @ current**2])

    for k in range(degree + 1):
        norms[k], moment = total(sums)
        alpha[k] = moment / norms[k]
    return {"alpha": alpha, "norms2": norms}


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
OFFERED = ["C", "I", *STANDARDISERS, *BASES, *(name for name in ROW_WISE if "." not in name)]
"""Those that a message lists."""
