import dataclasses

import numpy as np
import pytest
from scipy import optimize, stats

import ogive as og
from helpers import assert_same, inverse_information
from ogive.arrays import dense
from ogive.testing import Example, registered

OTHERS = ["backfit", "optimize"]


@pytest.mark.parametrize("family", registered("family"))
@pytest.mark.parametrize(
    "smoothness",
    ["k=12", *(pytest.param(own, marks=pytest.mark.slow) for own in ("sp=50", "df=4"))],
)
def test_engines_reach_the_same_mode(family, smoothness):
    example = Example(family, rows=600)
    second = list(og.family(family).parameters)[1:2]
    formulas = [f"y ~ g + s(x, {smoothness}) + s(z, {smoothness})", *(f"{p} ~ x" for p in second)]
    newton = example.fit(formula=formulas)
    for engine in OTHERS:
        other = example.fit(formula=formulas, engine=engine)
        difference = (other.coef() - newton.coef()) / np.sqrt(np.diag(newton.vcov()))
        assert np.abs(difference).max() < 0.02
        assert other.edf == pytest.approx(newton.edf, abs=0.01)


@pytest.mark.parametrize(
    "engine", [*OTHERS, og.engine("optimize", method="CG"), og.engine("optimize", method="SLSQP")]
)
def test_nearly_collinear_terms(engine):
    formulas = ["y ~ x + I(x^2) + I(x^3)", "sigma ~ x"]
    newton, other = (
        og.fit(formulas, og.datasets.load("abdom"), "student_t", e) for e in (None, engine)
    )
    assert other.loglik() == pytest.approx(newton.loglik(), abs=1e-5)


def test_a_later_engine_starts_where_the_last_one_ended():
    assert Example().fit(engine=["backfit", "newton"]).estimate.iterations == 1


@dataclasses.dataclass
class Smoother:
    """Gaussian penalised least squares, written out from the textbook."""

    x: np.ndarray
    y: np.ndarray
    penalty: np.ndarray

    @classmethod
    def of(cls, data):
        frame = og.frame("y ~ s(x)", data)
        term = frame.model.summands[1].term
        x = np.column_stack([np.ones(len(data)), dense(term.design(frame.rows).matrix())])
        return cls(x, data.y.to_numpy(), np.pad(term.penalties()[0].matrices[0], (1, 0)))

    def at(self, log_ratio):
        matrix = self.x.T @ self.x + np.exp(log_ratio) * self.penalty
        coefficients = np.linalg.solve(matrix, self.x.T @ self.y)
        edf = np.trace(np.linalg.solve(matrix, self.x.T @ self.x))
        return matrix, coefficients, np.sum((self.y - self.x @ coefficients) ** 2), edf + 1

    def criterion(self, log_ratio, name):
        (matrix, coefficients, squares, edf), n = self.at(log_ratio), len(self.y)
        if name == "reml":
            total = squares + np.exp(log_ratio) * coefficients @ self.penalty @ coefficients
            return (n - 2) * np.log(total) + np.linalg.slogdet(matrix)[1] - 18 * log_ratio
        cost = {"aic": 2 * edf, "bic": np.log(n) * edf, "aicc": 2 * edf * n / (n - edf - 1)}
        return n * np.log(squares) + cost[name]


@pytest.mark.parametrize("criterion", ["reml", "aic", "aicc", "bic"])
@pytest.mark.parametrize("engine", ["newton", *OTHERS])
def test_smoothness_minimises_the_criterion(criterion, engine):
    data = og.datasets.load("mcycle").set_axis(["x", "y"], axis=1)
    smoother = Smoother.of(data)
    best = optimize.minimize_scalar(smoother.criterion, bounds=(-8, 8), args=(criterion,))
    _, coefficients, _, edf = smoother.at(best.x)
    model = og.fit("y ~ s(x)", data, engine=og.engine(engine, criterion=criterion))
    assert model.edf == pytest.approx(edf, abs=2e-3)
    np.testing.assert_allclose(model.predict().mu, smoother.x @ coefficients, atol=0.01)


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
def test_a_criterion_chooses_several_smooths_at_once(criterion):
    data = og.datasets.simulate(800, seed=1)

    def fit(options, **engine):
        terms = " + ".join(f"s(x{n + 1}{option})" for n, option in enumerate(options))
        return og.fit(f"count ~ {terms}", data, "poisson", og.engine("newton", **engine))

    def score(model):
        extra = 2 * model.edf * (model.edf + 1) / (model.nobs - model.edf - 1)
        return model.bic() if criterion == "bic" else model.aic() + extra * (criterion == "aicc")

    chosen = fit([""] * 4, criterion=criterion)
    for change in np.exp(np.vstack([np.eye(4), -np.eye(4)]) / 2):
        nearby = fit([f", sp={sp}" for sp in chosen.summary().smooths.sp * change])
        assert score(nearby) > score(chosen) - 0.02


@pytest.mark.parametrize("df", [1, 2.5, 7, 19])
def test_fixed_degrees_of_freedom(df):
    data = og.datasets.simulate(500, seed=1)
    model = og.fit([f"y ~ s(x1, df={df}) + s(x2)", "sigma ~ s(x2, df=3)"], data)
    np.testing.assert_allclose(model.summary().smooths.edf.iloc[[0, 2]], [df, 3], atol=2e-3)


def test_a_reported_smoothing_parameter_gives_the_fit_back():
    chosen = Example().fit(formula="y ~ s(x)")
    again = Example().fit(formula=f"y ~ s(x, sp={chosen.summary().smooths.sp.iloc[0]})")
    assert_same(again.predict(), chosen.predict(), 1e-5)


def test_the_covariance_inverts_the_hessian_of_the_log_likelihood():
    data = Example("student_t").data()
    model = og.fit(["y ~ x", "sigma ~ z"], data, "student_t")

    def loglik(b):
        return stats.t.logpdf(
            data.y, np.exp(b[4]), b[0] + b[1] * data.x, np.exp(b[2] + b[3] * data.z)
        )

    def gradient(b):
        return optimize.approx_fprime(b, lambda b: loglik(b).sum(), 1e-6)

    at = model.coef().to_numpy()
    covariance = np.linalg.inv(-optimize.approx_fprime(at, gradient, 1e-4))
    assert_same(np.diag(inverse_information(model)), np.diag(covariance), 5e-3)
    np.testing.assert_allclose(model.scores(), optimize.approx_fprime(at, loglik), atol=1e-5)


def test_a_scale_far_below_the_spread_of_the_response(any_engine):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=500)
    model = any_engine.fit({"x": x, "y": x**3 + rng.normal(0, 1e-7, 500)}, "y ~ s(x)")
    assert model.predict().sigma.iloc[0] == pytest.approx(1e-7, rel=0.15)


def test_a_wiggly_effect_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=500)
    model = og.fit(
        ["y ~ s(x, k=40)", "sigma ~ s(x)"], {"x": x, "y": rng.normal(np.cos(44 * x), 0.5)}
    )
    assert np.std(model.predict().mu - np.cos(44 * x)) < 0.2
