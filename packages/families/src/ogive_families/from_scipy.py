"""Any distribution of scipy.stats as a family."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError, OgiveError, check_choice
from ogive.families import Family, Support
from ogive_families.summaries import median_and_spread

PROBES = (1.5, 0.5, 2.5, 5.0, 2.0, 1.0, -0.5)
"""Whole numbers come late, so that a shape gets one only if it needs it."""
STARTS = {
    "identity": (0.0, 0.5, -0.5, 0.1, -0.1, 1.5, 4.0),
    "log": (1.5, 0.5, 4.0, 15.0),
    "logit": (0.5, 0.1, 0.9, 0.01),
}
PILOT_LEVELS = np.arange(0.005, 1, 0.01)


def find_distribution(given: Any) -> Any:
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    if isinstance(given, str):
        check_choice(
            "scipy distribution", given, (n for n, d in vars(stats).items() if isinstance(d, kinds))
        )
        return getattr(stats, given)
    if not isinstance(given, kinds):
        raise OgiveError(
            f"distribution must be a name in scipy.stats or an object such as scipy.stats.gamma, "
            f"not {given!r}. Do not call it: to fix parameters, pass constants={{name: value}}."
        )
    return given


def is_fixed(end: Array) -> bool:
    return bool(np.isfinite(end[0]) and (end == end[0]).all())


class FromScipy(Family):
    """Parameters have scipy's names, in the order `loc`, `scale`, shapes.

    A distribution with a fixed end has no `loc`, and one with two fixed ends no `scale` either.

    distribution: A name in scipy.stats, or the object.
    constants: Parameters that are not estimated. A shape that must be a whole number needs one.
    """

    def __init__(
        self,
        *,
        distribution: Any = "norm",
        constants: Mapping[str, float] | None = None,
        links: Mapping[str, str] | None = None,
    ) -> None:
        from scipy import stats

        self.scipy: Any = find_distribution(distribution)
        self.constants = dict(constants or {})
        if vars(stats).get(self.scipy.name) is self.scipy:
            # A name can be saved, and an object cannot.
            self.options = self.options | {"distribution": self.scipy.name}
        discrete = isinstance(self.scipy, stats.rv_discrete)
        shapes = (self.scipy.shapes or "").replace(",", " ").split()
        for name in self.constants:
            check_choice("parameter", name, [*shapes, "loc"] + ["scale"] * (not discrete))
        self.shapes = [name for name in shapes if name not in self.constants]
        probes = self.valid_probes()
        self.probe = probes[0]
        lower, upper = np.array([self.ends(probe) for probe in probes]).T
        fixed_ends = sum(is_fixed(end) for end in (lower, upper))
        placing = [("loc", "identity"), ("scale", "log")][2 if discrete else fixed_ends :]
        chosen = {name: link for name, link in placing if name not in self.constants}
        # Only an end at `loc` stays put as the scale changes.
        anchor = self.constants.get("loc", 0)
        ends = [
            float(end[0]) if is_fixed(end) and (not chosen or end[0] == anchor) else limit
            for end, limit in ((lower, -np.inf), (upper, np.inf))
        ]
        self.parameters = chosen | {name: self.link_for(name) for name in self.shapes}
        if not self.parameters:
            raise OgiveError(f"scipy's {self.scipy.name} has no parameter left to estimate.")
        with np.errstate(all="ignore"):
            closed = not discrete and all(
                np.isfinite(self.scipy.logpdf(ends[0], **probe, **self.constants))
                for probe in probes
            )
        self.support = Support(ends[0], ends[1], discrete, closed=closed)
        super().__init__(links=links)

    def __repr__(self) -> str:
        return super().__repr__().replace(" (", f" {self.scipy.name} (", 1)

    def ends(self, shapes: Mapping[str, float]) -> tuple[float, float]:
        """NaN if scipy refuses these shapes."""
        with np.errstate(all="ignore"):
            return self.scipy.support(**shapes, **self.constants)

    def allows(self, shapes: Mapping[str, float]) -> bool:
        return not np.isnan(self.ends(shapes)[0])

    def valid_probes(self) -> list[dict[str, float]]:
        values = itertools.product(PROBES, repeat=len(self.shapes))
        probes = list(filter(self.allows, (dict(zip(self.shapes, v, strict=True)) for v in values)))
        if not probes:
            raise OgiveError(
                f"scipy's {self.scipy.name} accepts no plain values of {self.shapes} with the "
                f"constants {self.constants}. Check the constants, or give more of them."
            )
        return probes

    def link_for(self, name: str) -> str:
        def allows(value: float) -> bool:
            return self.allows(self.probe | {name: value})

        if not (allows(self.probe[name] + 0.01) or allows(self.probe[name] - 0.01)):
            raise OgiveError(
                f"The {name} of scipy's {self.scipy.name} is a whole number, so it cannot be "
                f"estimated. Give its value, as in constants={{{name!r}: 10}}."
            )
        if allows(-0.5):
            return "identity"
        return "log" if allows(1.01) or self.probe[name] > 1 else "logit"

    def named(self, theta: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.parameters, theta, strict=True)) | self.constants

    def bounds(self, *theta: Array) -> tuple[Array, Array]:
        return self.scipy.support(**self.named(theta))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        function = self.scipy.logpmf if self.support.discrete else self.scipy.logpdf
        return function(y, **self.named(theta))

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.scipy.cdf(y, **self.named(theta))

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.scipy.sf(y, **self.named(theta))

    def ppf(self, q: Array, *theta: Array) -> Array:
        return self.scipy.ppf(q, **self.named(theta))

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        return self.scipy.rvs(**self.named(theta), size=len(theta[0]), random_state=rng)

    def mean(self, *theta: Array) -> Array:
        return self.scipy.mean(**self.named(theta))

    def variance(self, *theta: Array) -> Array:
        return self.scipy.var(**self.named(theta))

    def placed(self, shapes: dict[str, float], median: float, spread: float) -> list[float]:
        """All parameters, with the `loc` and `scale` that match the response's middle."""
        values = shapes | self.constants
        if {"loc", "scale"} & set(self.parameters):
            standard = values | {"loc": 0, "scale": 1}
            lower, middle, upper = self.scipy.ppf([0.16, 0.5, 0.84], **standard)
            if "loc" not in self.parameters and lower * upper > 0:
                values.setdefault("scale", (median - values.get("loc", 0)) / middle)
            values.setdefault("scale", 2 * spread / (upper - lower))
            values.setdefault("loc", median - values["scale"] * middle)
        return [values[name] for name in self.parameters]

    def start(self, y: Array, weights: Array) -> list[float]:
        """The best of a few shapes among those under which the extreme rows are possible."""
        median, spread = median_and_spread(y, weights)
        pilot = np.quantile(y, [0, 1, *PILOT_LEVELS], weights=weights, method="inverted_cdf")
        # A count has no scale, so a shape must carry its size.
        sizes = {"log": (weights @ np.abs(y) / weights.sum(),)} if self.support.discrete else {}
        links = (self.parameters[name] for name in self.shapes)
        values = itertools.product(*(STARTS[link] + sizes.get(link, ()) for link in links))
        choices = [self.probe, *(dict(zip(self.shapes, v, strict=True)) for v in values)]
        starts = np.array([self.placed(c, median, spread) for c in filter(self.allows, choices)])
        fits = self.logpdf(pilot[:, None], *starts.T)
        possible = np.isfinite(fits).all(axis=0)
        if not possible.any():
            raise DataError(
                f"No start was found at which scipy's {self.scipy.name} covers the response, from "
                f"{pilot[0]:g} to {pilot[1]:g}. Set its loc, scale or shapes with constants=."
            )
        return list(starts[possible][fits[2:, possible].sum(axis=0).argmax()])
