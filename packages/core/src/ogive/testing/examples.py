"""A small model with a known truth for any family, term and engine."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive import api
from ogive.arrays import Array
from ogive.data import Rows, Scope
from ogive.engines import Engine
from ogive.families import Distribution, Family
from ogive.registry import installed
from ogive.results import Fit
from ogive.terms import Growing

POSITIVE_VALUES = (3.0, 0.25, 10.0)
"""Plausible for a location, a scale, and any further parameter on a log link."""
COLUMNS = ("y", "y2", "y3")
"""The response of a multivariate family."""
TRIALS = 12
NEIGHBORS = {area: [area + 1] * (area < 9) for area in range(10)}


def registered(kind: str) -> list[str]:
    """The name of every installed "family", "term" or "engine" that needs no other program,
    part or shape of data."""
    parts = {name: installed().find(kind, name) for name in installed().names(kind)}
    return [
        name
        for name, part in parts.items()
        if not any(getattr(part, need, False) for need in ("external", "supplied", "long_frame"))
    ]


def brief(engine: Any) -> Any:
    """A name as an engine that suits an example. A sampler runs just long enough to converge."""
    if isinstance(engine, list):
        return list(map(brief, engine))
    if not isinstance(engine, str):
        return engine
    return api.engine(engine, **installed().find("engine", engine).example)


def typical_values(family: Family) -> list[float]:
    return [
        family.typical.get(parameter, POSITIVE_VALUES[min(k, 2)] if link == "log" else 0.4)
        for k, (parameter, link) in enumerate(family.parameters.items())
    ]


@dataclass(frozen=True)
class Example:
    """The first parameter varies with the numbers x and z and the factor g; the others do not.

    For terms that need them, v is a further number, and `area` is a tenth of the range of x.
    """

    family: str | Family = "gaussian"
    term: str = "s"
    engine: str | Engine = "newton"
    rows: int = 400
    seed: int = 0

    def __post_init__(self) -> None:
        if self.engine == "newton" and issubclass(installed().find("term", self.term), Growing):
            growers = (
                name for name in registered("engine") if installed().find("engine", name).grows
            )
            object.__setattr__(self, "engine", next(growers))

    def __str__(self) -> str:
        parts = (self.family, self.term, self.engine)
        return "-".join(part if isinstance(part, str) else part.name for part in parts)

    @property
    def made_engine(self) -> Engine:
        return api.as_engines(brief(self.engine))[0]

    @property
    def level(self) -> float | None:
        """That of the intervals to ask for; None if the engine gives none."""
        return 0.9 if self.made_engine.intervals else None

    @functools.cached_property
    def columns(self) -> list[str]:
        return list(COLUMNS if api.as_family(self.family).multivariate else COLUMNS[:1])

    @functools.cached_property
    def left(self) -> str:
        family, several = api.as_family(self.family), f"Trials(y, {TRIALS})"
        # One trial tells nothing of a second parameter.
        if len(family.parameters) > 1 and family.response(several)[0] == "y":
            return several
        return " + ".join(self.columns)

    @functools.cached_property
    def formula(self) -> str:
        term = installed().find("term", self.term).example or f"{self.term}(x)"
        return f"{self.left} ~ z + g + {term}"

    def covariates(self) -> pd.DataFrame:
        rng = np.random.default_rng(self.seed)
        x, z = rng.uniform(size=(2, self.rows))
        g, v = rng.choice(["a", "b", "c"], self.rows), rng.uniform(size=self.rows)
        area = np.floor(x * len(NEIGHBORS)).astype(int)
        return pd.DataFrame({"x": x, "z": z, "g": g, "v": v, "area": area})

    def truth(self, covariates: pd.DataFrame) -> Distribution:
        family = api.as_family(self.family)
        if family.multivariate:
            family = family.learn(self.left, Rows(Scope(), {}, 0))
        effect = 0.4 * np.sin(3 * covariates.x) + 0.3 * covariates.z - 0.2 * (covariates.g == "b")
        predictors: list[Array] = [
            np.full(len(covariates), link.predictor(np.array(value)))
            for link, value in zip(family.links.values(), typical_values(family), strict=True)
        ]
        predictors[0] += effect.to_numpy()
        known = map(float, family.response(self.left)[1:])
        return family.distribution([*family.theta(predictors), *known])

    def data(self) -> pd.DataFrame:
        covariates = self.covariates()
        values = self.truth(covariates).rvs(random_state=self.seed + 1).reshape(self.rows, -1)
        return covariates.assign(**dict(zip(self.columns, values.T, strict=True)))

    def fit(self, data: Any = None, formula: Any = None, **options: Any) -> Fit:
        arguments: dict[str, Any] = {
            "family": self.family,
            "engine": self.engine,
            "seed": self.seed,
        }
        arguments |= {"context": {"neighbors": NEIGHBORS}} | options
        arguments["engine"] = brief(arguments["engine"])
        first, *rest = [formula] if isinstance(formula, str) else formula or [self.formula]
        # "y ~ x" serves every family, because y stands for the whole response.
        formulas = [re.sub(r"^y(?= *~)", self.left, first), *rest]
        return api.fit(formulas, self.data() if data is None else data, **arguments)
