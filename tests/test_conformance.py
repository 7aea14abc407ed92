"""The kit passes everything that is registered, and each of its checks catches a faulty part."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse, special

import ogive as og
from helpers import run_python
from ogive.designs import Dense
from ogive.engines import GaussianEstimate, Newton
from ogive.errors import PluginError
from ogive.families import COUNTS, Derivatives, Family, Support
from ogive.registry import Offer, installed
from ogive.results.storage import fields_of
from ogive.terms import Penalty, Term
from ogive.testing import Example, check_engine, check_family, check_term, conformance, registered

MODIFIERS = {
    "censored": lambda family, lower, upper: family.censored(lower, upper),
    "truncated": lambda family, lower, upper: family.truncated(lower, upper),
    "fixed": lambda family, *_: family.fixed(sigma=0.25),
}
VARIANTS = [
    "s(x, by=g)",
    "s(area, by=v)",
    "s(x, cyclic=True)",
    "s(x, shrink=True)",
    "s(x, shape='increasing')",
    "s(x, shape='concave')",
    "te(x, v, by=g)",
    "re(area, by=v)",
    "re(area, 1 + x)",
    "re(area/g)",
    "mrf(area, neighbors=neighbors, by=v)",
]


@pytest.mark.parametrize("name", registered("family"))
def test_every_family(name):
    check_family(name)


@pytest.mark.parametrize("name", ["gaussian", "gamma", "negbin"])
@pytest.mark.parametrize("modify", MODIFIERS.values(), ids=MODIFIERS)
def test_modified_families(name, modify):
    bounds = np.quantile(Example(name).data().y, [0.2, 0.9], method="nearest")
    check_family(modify(og.family(name), *bounds.tolist()))


@pytest.mark.parametrize("term", [*registered("term"), *VARIANTS])
def test_every_term(term):
    check_term(term)


@pytest.mark.parametrize("name", registered("engine"))
def test_every_engine(name):
    check_engine(name)


def test_the_kit_needs_no_pytest():
    code = "import sys, ogive.testing; print('pytest' in sys.modules)"
    assert run_python(code).stdout.strip() == "False"


def test_an_unknown_term_is_the_callers_error():
    with pytest.raises(PluginError, match="Unknown term 'wiggle'"):
        check_term("wiggle(x)")


class Normal(Family):
    parameters = {"mu": "identity", "sigma": "log"}

    def logpdf(self, y, mu, sigma):
        return -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))

    def cdf(self, y, mu, sigma):
        return special.ndtr((y - mu) / sigma)

    def ppf(self, q, mu, sigma):
        return mu + sigma * special.ndtri(q)

    def derivatives(self, y, mu, sigma):
        z = (y - mu) / sigma
        return Derivatives([z / sigma, z**2 - 1], {(0, 0): sigma**-2, (1, 1): 2.0})


class Geometric(Family):
    parameters, support = {"p": "logit"}, COUNTS

    def logpdf(self, y, p):
        return np.log(p) + y * np.log1p(-p)


class Dry(Family):
    """Zero with probability 0.3, and otherwise exponential."""

    parameters, support = {"mu": "log"}, Support(0, mass_at_lower=True)

    def logpdf(self, y, mu):
        return np.where(y == 0, np.log(0.3), np.log(0.7 / mu) - y / mu)

    def ppf(self, q, mu):
        return np.maximum(-mu * np.log((1 - q) / 0.7), 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cubic(Term):
    centre: float

    @classmethod
    def learn(cls, sample, label, x):
        return cls(label=label, variables=(x,), centre=float(np.mean(sample.range(x))))

    size = 3

    def design(self, rows):
        return Dense((rows.numbers(self.variables[0]) - self.centre) ** np.array([[1], [2], [3]]))

    def penalties(self):
        return [Penalty(self.label, slice(0, 3), (np.diag([0.0, 1, 1]),), 2)]


def altered(base, method, change):
    """A subclass in which `change` is applied to what a method returns."""

    def faulty(self, *arguments):
        return change(getattr(base, method)(self, *arguments))

    return type("Faulty", (base,), {method: faulty})


def replaced(base, method, /, **fields):
    """The same for some fields of a returned record; each is a function of the record."""
    return altered(
        base, method, lambda old: dataclasses.replace(old, **{k: f(old) for k, f in fields.items()})
    )


def with_penalty(matrix, rank=2, columns=slice(0, 3), count=1, **options):
    penalty = Penalty("cubic(x)", columns, (matrix,) * count, rank, **options)
    return altered(Cubic, "penalties", lambda _: [penalty])


def with_design(method, change):
    return altered(Cubic, "design", lambda old: altered(Dense, method, change)(old.columns))


class Overwriting(Dense):
    def add_to(self, predictor, coefficients):
        predictor[:] = coefficients @ self.columns


class Forgetful(Normal):
    """Its links are not among the options that are saved."""

    def __init__(self, **options):
        super().__init__(**options)
        self.options = {}


class Drifting(Cubic):
    def __init__(self, *, centre, **fields):
        super().__init__(centre=centre + 0.1, **fields)


class ColdOnly(Newton):
    def estimate(self, posterior, start, run):
        if start:
            raise TypeError("no start expected")
        return super().estimate(posterior, start, run)


class Overconfident(GaussianEstimate):
    def draw(self, count, rng):
        return (super().draw(count, rng) + self.coefficients) / 2


def jittered(estimate):
    return estimate.coefficients + np.random.default_rng().normal(0, 1e-6, len(estimate.free))


FAULTY_FAMILIES = [
    ("density", altered(Normal, "logpdf", lambda value: value + 0.01), "cdf does not rise"),
    ("density", altered(Geometric, "cdf", lambda value: value**1.1), "cdf does not rise"),
    ("density", altered(Dry, "logpdf", lambda value: value - 0.01), ""),
    ("density", altered(Normal, "ppf", lambda value: value + 0.5), "does not add up to one"),
    ("tails", altered(Normal, "sf", lambda value: value**1.01), "sf is not one minus cdf"),
    ("tails", altered(Normal, "logcdf", lambda value: value / np.log(10)), r"exp\(logcdf\)"),
    ("tails", altered(Normal, "logsf", lambda value: value / np.log(10)), r"exp\(logsf\)"),
    ("quantiles", altered(Normal, "ppf", lambda value: value + 0.001), "give back q"),
    ("quantiles", altered(Geometric, "ppf", lambda value: value + 1), "give back q"),
    ("random numbers", altered(Normal, "rvs", lambda value: value + 0.05), "not its cdf"),
    ("moments", altered(Normal, "mean", lambda value: value + 0.05), "The mean"),
    ("moments", altered(Normal, "variance", np.sqrt), "The variance is not"),
    ("moments", altered(Normal, "variance", lambda value: value * np.inf), "tails are light"),
    (
        "conditionals",
        altered(type(og.family("dirichlet")), "rvs", lambda y: y[:, ::-1]),
        "z-scores",
    ),
    ("mean scores", altered(Normal, "rvs", lambda value: value + 0.05), "score of mu"),
    ("log likelihood", altered(Normal, "loglik", lambda value: value + 1), "not the log density"),
    (
        "scores",
        replaced(Normal, "derivatives", score=lambda d: [d.score[0], 1.001 * d.score[1]]),
        "score of sigma",
    ),
    (
        "weights",
        replaced(Normal, "derivatives", weights=lambda d: d.weights | {(1, 1): 4.0}),
        "weight of sigma",
    ),
    ("observed weights", replaced(Normal, "derivatives", observed=lambda _: True), "mu and sigma"),
    (
        "full loglik",
        altered(Normal, "parts", lambda parts: [*parts, *parts]),
        "not its summed log density",
    ),
    ("family recovery", altered(Normal, "rvs", lambda value: value + 0.2), "too far"),
    ("saving", lambda: Forgetful(links={"mu": "log"}), "predictions"),
]
FAULTY_TERMS = [
    ("sizes", type("Faulty", (Cubic,), {"size": 4}), "has the shape"),
    ("sizes", altered(Cubic, "coefficient_names", lambda _: ["b"] * 3), "1 distinct names"),
    ("products", altered(Cubic, "design", lambda old: Overwriting(old.columns)), "add_to"),
    ("products", with_design("gradient", lambda value: 1.001 * value), "gradient is not"),
    ("products", with_design("cross", np.abs), "cross of"),
    (
        "independent rows",
        altered(Cubic, "design", lambda old: Dense(old.columns - old.columns.mean())),
        "changes with the other rows",
    ),
    ("penalties", with_penalty(np.triu(np.ones((3, 3)))), "not symmetric"),
    ("penalties", with_penalty(np.diag([1.0, -1, 1]), 3), "not positive semidefinite"),
    ("penalties", with_penalty(sparse.eye_array(3)), "has rank 3, but declares 2"),
    ("penalties", with_penalty(np.eye(2)), "not 3 by 3"),
    ("penalties", with_penalty(np.eye(3), 3, slice(1, 4)), "columns that the term does not have"),
    ("penalties", with_penalty(np.ones((3, 3)), 1, count=2), "must be diagonal"),
    ("constraints", altered(Cubic, "inequalities", lambda _: np.ones((2, 3))), "not independent"),
    ("constraints", altered(Cubic, "equalities", lambda _: np.ones((1, 3))), "breaks an equality"),
    ("term recovery", with_penalty(np.eye(3), 3, df=1), "misses the true one"),
    ("saving", Drifting, "predictions"),
]
FAULTY_ENGINES = [
    ("engine recovery", lambda: Newton(max_iterations=1), "fit to simulated data failed"),
    (
        "engine recovery",
        replaced(Newton, "estimate", coefficients=lambda e: 0.9 * e.coefficients),
        "misses the true one",
    ),
    ("reported loglik", replaced(Newton, "estimate", loglik=lambda e: e.loglik - 1), "loglik"),
    (
        "uncertainty",
        altered(Newton, "estimate", lambda e: Overconfident(**fields_of(e))),
        "0.5 times",
    ),
    ("seeding", replaced(Newton, "estimate", coefficients=jittered), "run.rng"),
    ("warm start", ColdOnly, "It raised TypeError"),
    ("saving", replaced(Newton, "estimate", method=lambda _: object()), "It raised"),
]


def over(cases):
    return pytest.mark.parametrize(("check", "faulty", "words"), cases, ids=[c[0] for c in cases])


@pytest.fixture
def check_cubic(monkeypatch):
    def check(term):
        offers = [*installed().offers, Offer("term", "cubic", "tests", term)]
        monkeypatch.setattr(installed(), "offers", offers)
        check_term("cubic")

    return check


def test_the_parts_pass_before_faults_are_put_in(check_cubic):
    for family in (Normal(), Normal(links={"mu": "log"}), Geometric(), Dry()):
        check_family(family)
    check_cubic(Cubic)


@over(FAULTY_FAMILIES)
def test_a_faulty_family(check, faulty, words):
    with pytest.raises(AssertionError, match=f"- {check}: .*{words}"):
        check_family(faulty())


@over(FAULTY_TERMS)
def test_a_faulty_term(check_cubic, check, faulty, words):
    with pytest.raises(AssertionError, match=f"- {check}: .*{words}"):
        check_cubic(faulty)


@over(FAULTY_ENGINES)
def test_a_faulty_engine(check, faulty, words):
    with pytest.raises(AssertionError, match=f"- {check}: .*{words}"):
        check_engine(faulty())


@pytest.mark.parametrize(
    ("checks", "cases"),
    [
        (
            conformance.UNIVARIATE_CHECKS
            + conformance.MULTIVARIATE_CHECKS
            + conformance.FAMILY_CHECKS,
            FAULTY_FAMILIES,
        ),
        (conformance.TERM_CHECKS, FAULTY_TERMS),
        (conformance.ENGINE_CHECKS, FAULTY_ENGINES),
    ],
    ids=["family", "term", "engine"],
)
def test_every_check_has_a_faulty_part(checks, cases):
    assert {check.__name__.replace("_", " ") for check in checks} == {case[0] for case in cases}
