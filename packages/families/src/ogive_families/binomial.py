"""The binomial distribution, and its response `Trials(successes, total)`."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.errors import DataError, FormulaError, counted
from ogive.families import COUNTS, Data, Derivatives, Family, ProbabilityLink
from ogive.formulas import as_call
from ogive_families.beta import upper_tail
from ogive_families.counts import Panjer
from ogive_families.stirling import log_factorial


def log_choose(trials: Array, y: Array) -> Array:
    return log_factorial(trials) - log_factorial(y) - log_factorial(np.maximum(trials - y, 0))


class Successes(Family):
    """A count of successes, whose last known value is the number of trials."""

    support = COUNTS

    def response(self, left: str) -> tuple[str, ...]:
        call = as_call(left)
        if not call or call.function != "Trials":
            return left, "1"
        if len(call.arguments) != 2 or call.options:
            raise FormulaError(f"Write Trials(successes, total), not {left}.")
        return call.arguments

    def check(self, response: tuple[str, ...], y: Array, trials: Array) -> None:
        wrong = (y > trials) | ~COUNTS.contains(trials)
        if wrong.any():
            first = wrong.argmax()
            raise DataError(
                f"{response[0]} must count successes out of a whole number of trials, but does not "
                f"in {counted(wrong.sum())}, the first having {y[first]:g} of {trials[first]:g}. "
                f"Write Trials(successes, total); or {response[0]} == {y[first]:g} for another "
                "coding of yes and no; or use family='poisson' for counts without a total."
            )

    def bounds(self, *theta: Array) -> tuple[float, Array]:
        return 0.0, theta[-1]


class Binomial(Successes, Panjer):
    """The probability `mu` of a success. The response is 0 or 1, or `Trials(successes, total)`."""

    parameters = {"mu": "logit"}

    def logpdf(self, y: Array, mu: Array, trials: Array) -> Array:
        value = log_choose(trials, y) + special.xlogy(y, mu) + special.xlog1py(trials - y, -mu)
        return np.where(y <= trials, value, -np.inf)

    def derivatives(self, y: Array, mu: Array, trials: Array) -> Derivatives:
        return Derivatives([y - trials * mu], {(0, 0): trials * mu * (1 - mu)}, observed=True)

    # Fitting goes through log probabilities, because a probability rounds to one too soon.

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        (y, trials), link = data, self.links["mu"]
        if not isinstance(link, ProbabilityLink):
            return super().loglik(data, predictors)
        log_success, log_failure = link.log_tails(predictors[0])
        failures = np.where(y < trials, (trials - y) * log_failure, 0)
        value = y * log_success + failures
        return value if trials.max(initial=0) <= 1 else value + log_choose(trials, y)

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        (y, trials), link = data, self.links["mu"]
        if link.name == "logit" or not isinstance(link, ProbabilityLink):
            return super().expand(data, predictors)
        log_slope = link.log_slope(predictors[0])
        success, failure = (np.exp(log_slope - tail) for tail in link.log_tails(predictors[0]))
        score = y * success - (trials - y) * failure
        return Derivatives([score], {(0, 0): trials * success * failure})

    def start(self, y: Array, weights: Array, trials: Array) -> tuple[float]:
        return (np.clip(weights @ y / (weights @ trials), 1e-8, 1 - 1e-8),)

    def cdf(self, y: Array, mu: Array, trials: Array) -> Array:
        return upper_tail(y + 1, trials - y, mu)

    def sf(self, y: Array, mu: Array, trials: Array) -> Array:
        return special.betainc(y + 1, trials - y, mu)

    def recursion(self, mu: Array, trials: Array) -> tuple[Array, Array, Array]:
        odds = mu / (1 - mu)
        return np.exp(special.xlog1py(trials, -mu)), -odds, (trials + 1) * odds

    def rvs(self, rng: np.random.Generator, mu: Array, trials: Array) -> Array:
        return rng.binomial(trials.astype(np.int64), mu)

    def mean(self, mu: Array, trials: Array) -> Array:
        return trials * mu

    def variance(self, mu: Array, trials: Array) -> Array:
        return trials * mu * (1 - mu)
