"""Says to which fits a method applies that a plugin offers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ogive.engines import Estimate, GaussianEstimate
from ogive.errors import NotApplicableError
from ogive.results.fitted import Fitted

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Needs:
    """A decorator for a function of `ogive_methods`. Only fits that meet it have that method."""

    what: str
    """Such as "a single tree"."""
    advice: str
    """A sentence that names the engine or the family which gives it."""
    when: type[Estimate] | Callable[[Fitted], bool]
    """The class of the estimate, or a test of the fit."""

    def __call__(self, method: Method) -> Method:
        vars(method)["needs"] = self
        return method

    def met_by(self, fit: Fitted) -> bool:
        return (
            isinstance(fit.estimate, self.when) if isinstance(self.when, type) else self.when(fit)
        )

    def check(self, fit: Fitted, asked: str) -> None:
        if not self.met_by(fit):
            raise NotApplicableError(
                f"{asked} needs {self.what}, and this fit is of the {fit.model.family.name} "
                f"family, by {fit.estimate.method}. {self.advice}"
            )


needs_mode = Needs("a maximum of the likelihood", 'Fit with engine="newton".', GaussianEstimate)
