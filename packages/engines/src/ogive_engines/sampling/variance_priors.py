"""Priors on how much a penalised term varies."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ogive.errors import OgiveError, check_choice

DEFAULTS = {
    "scale_dependent": (1.0,),
    "half_normal": (2.5,),
    "half_cauchy": (1.0,),
    "inverse_gamma": (1.0, 0.01),
}


@dataclass(frozen=True)
class VariancePrior:
    """A prior on sd, the standard deviation of the term's effect, averaged over the rows.

    "scale_dependent" is exponential with mean `scale` (Klein and Kneib, 2016), and "half_normal"
    and "half_cauchy" have that scale. "inverse_gamma" is on sd², with `shape` and scale².
    """

    kind: str
    scale: float
    shape: float = 0.0

    @classmethod
    def read(cls, given: Any, unit: float = 1.0) -> "VariancePrior":
        """From a name, whose default scale is in `unit`s; or from a tuple of it and its numbers."""
        kind, *numbers = given if isinstance(given, tuple | list) and given else [given]
        check_choice("variance prior", kind, DEFAULTS)
        positive = all(
            isinstance(number, Real) and 0 < float(number) < math.inf for number in numbers
        )
        if not positive or len(numbers) not in (0, len(DEFAULTS[kind])):
            raise OgiveError(
                f"Write the prior as {kind!r} or {(kind, *DEFAULTS[kind])}, not {given}."
            )
        *shape, scale = numbers or DEFAULTS[kind]
        return cls(kind, (math.sqrt(scale) if shape else scale) * (1 if numbers else unit), *shape)

    def log_density(self, sd: float) -> float:
        """Of log sd, up to a constant."""
        ratio = sd / self.scale
        match self.kind:
            case "scale_dependent":
                return math.log(ratio) - ratio
            case "half_normal":
                return math.log(ratio) - ratio * ratio / 2
            case "half_cauchy":
                return math.log(ratio) - math.log1p(ratio * ratio)
        return -2 * self.shape * math.log(ratio) - 1 / (ratio * ratio)
