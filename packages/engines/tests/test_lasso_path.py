"""The engine lasso, against glmnet and against the conditions that define an optimum."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import ogive as og
from ogive.errors import OgiveError

GLMNET = pd.read_csv(Path(__file__).with_name("glmnet_answers.csv"), index_col=[0, 1, 2])
GROUPS = np.array([0, 0, 0, 1, 1, -1, -1, -1])
NUMBERS = "x0, x1, x2, x3, x4"


def exact(**options):
    return og.engine("lasso", **{"penalties": 12, "ratio": 1e-3, "tolerance": 1e-9} | options)


def linear(rows, columns, effects, correlation=0.3, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    x += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    y = x[:, : len(effects)] @ effects + noise * rng.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def mixed(rows=400, seed=0):
    data, rng = linear(rows, 5, [1, -0.5], seed=seed), np.random.default_rng([seed, 1])
    data = data.assign(g=rng.integers(8, size=rows), z=rng.uniform(size=rows))
    data = data.assign(h=rng.choice(list("abcd"), rows), k=rng.choice(list("pqr"), rows))
    data["y"] += GROUPS[data.g] + (data.h == "b") + np.tanh(10 * data.z - 5)
    counts = rng.negative_binomial(3, 3 / (3 + np.exp(data.y / 3)))
    return data.assign(count=counts, time=np.exp(data.y / 2), event=rng.uniform(size=rows) < 0.8)


def along(fit):
    """Each fit on the path, with the λ of its penalties."""
    return [(fit.cut(position), sp) for position, sp in fit.path("sp").iterrows()]


def assert_subgradient(force, values, cost):
    """`force` is `cost` times a subgradient of the length at `values`."""
    length = np.linalg.norm(values)
    if length:
        np.testing.assert_allclose(force, cost * values / length, atol=2e-3, rtol=1e-4)
    else:
        assert np.linalg.norm(force) <= cost * (1 + 1e-4) + 2e-3


@pytest.mark.parametrize("alpha", [1, 0.4])
@pytest.mark.parametrize(
    ("family", "name", "response"),
    [("gaussian", "bodyfat", "DEXfat"), ("binomial", "gbsg2", "cens")],
)
def test_the_path_of_glmnet(family, name, response, alpha):
    expected = GLMNET.sort_index(level=[0, 1], sort_remaining=False).loc[family, alpha]
    data = og.datasets.load(name)[[response, *expected.index[2:]]]
    fit = og.fit(f"{response} ~ lasso(., alpha={alpha})", data, family, exact())
    found = fit.path("coefficients")["mu"][:12].T
    spreads = np.append(1, data.std()[1:])[:, None]
    np.testing.assert_allclose(found * spreads, expected[1:] * spreads, atol=1e-4, rtol=1e-4)
    np.testing.assert_array_equal(found == 0, expected[1:].abs() < 1e-12)
    variance = np.exp(
        2 * fit.path("coefficients").get("sigma", pd.DataFrame([0])).to_numpy()[:12, 0]
    )
    amounts = fit.path("sp").to_numpy()[:12, 0]
    np.testing.assert_allclose(amounts * variance / len(data), expected.loc["lambda"], rtol=2e-3)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ([f"y ~ lasso({NUMBERS})", "sigma ~ lasso(x0, x1, z)"], "gaussian"),
        ([f"count ~ lasso({NUMBERS}) + offset(z)", "sigma ~ lasso(x0, x1)"], "negbin"),
        ([f"y ~ lasso({NUMBERS}) + s(z, k=8) + re(g)", "sigma ~ s(z, k=5)"], "gaussian"),
        (f"y ~ lasso({NUMBERS}) + s(z, k=8, shape='increasing')", "gaussian"),
        (f"y ~ lasso({NUMBERS})", og.family("transformation", order=12)),
        (["Surv(time, event) ~ 1", f"gamma ~ lasso({NUMBERS})"], "cox"),
    ],
    ids=["scale", "counts", "smooths", "monotone", "transformation", "cox"],
)
def test_every_fit_is_optimal(formula, family):
    fit = og.fit(formula, mixed(250), family, exact(penalties=6))
    for cut, sp in along(fit):
        gradient, coefficients = (
            cut.model.to_data_units.T @ cut.scores().sum().to_numpy(),
            cut.estimate.coefficients,
        )
        for summand in cut.model.summands:
            term, force, own = (
                summand.term,
                gradient[summand.columns],
                coefficients[summand.columns],
            )
            amount = sp.get((summand.parameter, term.label))
            if term.label.startswith("lasso"):
                for pair in zip(force, own, strict=True):
                    assert_subgradient(*pair, amount)
                continue
            for penalty in term.penalties():
                force = force - amount * (penalty.matrices[0] @ own)
            if (walls := term.inequalities()) is not None:
                assert (walls @ own >= -1e-9).all()
                touched = walls * (walls @ own < 1e-7)[:, None]
                force = optimize.nnls(touched.T, -force)[1]
            if summand.parameter != "sigma" or "s(z" not in str(formula):  # which REML corrects
                np.testing.assert_allclose(force, 0, atol=5e-3)


def forces(fit, data, columns):
    """The gradient of a Gaussian log-likelihood by the coefficients of `columns`."""
    predicted = fit.predict()
    return np.asarray(columns, float).T @ ((data.y - predicted.mu) / predicted.sigma**2).to_numpy()


def test_a_factor_is_in_or_out():
    data = mixed()
    fit = og.fit("y ~ lasso(x0, h, k)", data, engine=exact())
    for (cut, sp), factor in itertools.product(along(fit), "hk"):
        columns = pd.get_dummies(data[factor], drop_first=True, dtype=float)
        root = np.linalg.cholesky(columns.cov(ddof=0))
        values = cut.coef()["mu"].filter(like=f"{factor}[").to_numpy()
        force = np.linalg.solve(root, forces(cut, data, columns))
        assert_subgradient(force, root.T @ values, sp.item() * np.sqrt(len(values)))
        assert values.all() or not values.any()
    assert fit.coef()["mu", "h[T.b]"] > 0
    assert fit.coef()["mu", "k[T.q]"] == 0


def level_effects(fit):
    return np.append(0, fit.coef()["mu"].filter(like="g["))


@pytest.mark.parametrize("fuse", ["nominal", "ordinal"])
def test_fused_levels_are_optimal(fuse):
    """Some forces between the tied levels, each within its cost, must balance the gradient."""
    data = mixed()
    shares, identity = data.g.value_counts(normalize=True).sort_index().to_numpy(), np.eye(8)
    pairs = (
        itertools.combinations(range(8), 2) if fuse == "nominal" else itertools.pairwise(range(8))
    )
    first, second = np.array(list(pairs)).T
    weights = np.sqrt(shares[first] + shares[second]) * (2 / 8 if fuse == "nominal" else 1)
    differences = identity[first] - identity[second]
    for cut, sp in along(
        og.fit(f"y ~ x0 + lasso(g, fuse={fuse!r}, adaptive=False)", data, engine=exact())
    ):
        effects = level_effects(cut)
        signs, costs = np.sign(differences @ effects), sp.item() * weights
        rest = forces(cut, data, identity[data.g]) - differences.T @ (costs * signs)
        balance = optimize.lsq_linear(differences.T * costs * (signs == 0), rest, (-1, 1), "bvls")
        np.testing.assert_allclose(balance.fun, 0, atol=5e-3)
        if fuse == "nominal":
            assert cut.edf == pytest.approx(2 + len(set(effects)), abs=1e-3)


def recoveries(fuse, adaptive, seeds, penalties):
    formula = f"y ~ x0 + x1 + lasso(g, fuse={fuse!r}, adaptive={adaptive})"
    engine = og.engine("lasso", penalties=penalties)
    effects = (level_effects(og.fit(formula, mixed(1000, s), engine=engine)) for s in range(seeds))
    return sum(np.array_equal(e[:, None] == e, GROUPS[:, None] == GROUPS) for e in effects)


@pytest.mark.parametrize("fuse", ["nominal", "ordinal"])
def test_fusion_recovers_groups_of_levels(fuse):
    assert recoveries(fuse, 2, seeds=5, penalties=30) >= 4


@pytest.mark.parametrize(("columns", "correlation"), [(400, 0.3), (150, 0.9999)])
def test_more_columns_than_rows(columns, correlation):
    data = linear(80, columns, [2, -2, 2], correlation)
    fit = og.fit("y ~ lasso(.)", data, engine=exact(penalties=30, folds=3), seed=1)
    x = data.drop(columns="y")
    for cut, sp in along(fit)[::3]:
        for pair in zip(forces(cut, data, x / x.std(ddof=0)), cut.coef()["mu"][1:], strict=True):
            assert_subgradient(*pair, sp.item())
    assert fit.path().held_out.idxmax() == fit.estimate.position
    assert -fit.loglik(linear(500, columns, [2, -2, 2], correlation, seed=1)) / 500 < 1.9


def test_the_criteria_choose_their_best():
    fits = {
        name: og.fit(f"y ~ lasso({NUMBERS}, h, k)", mixed(), engine=exact(criterion=name))
        for name in ("aic", "bic")
    }
    for name, fit in fits.items():
        assert getattr(fit, name)() == pytest.approx(fit.path()[name].min())


def test_a_penalty_for_each_parameter():
    data = linear(400, 20, [0.2] * 20, 0)
    formula = ["y ~ lasso(.)", "sigma ~ lasso(.)"]
    one, each = (og.fit(formula, data, engine=exact(separate=s)) for s in (False, True))
    assert each.bic() < one.bic() - 10
    assert not each.coef()["sigma"][1:].any()


def test_the_path_runs_on_where_there_is_hardly_any_noise():
    fit = og.fit("y ~ lasso(.)", linear(100, 5, [1, 2], noise=1e-6), engine=exact(tolerance=1e-5))
    assert fit.predict().sigma[0] == pytest.approx(1e-6, rel=0.3)


def test_heavy_tails_that_the_signal_hides_are_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=500)
    data = {"x": x, "y": 100 * x + rng.standard_t(3, 500)}
    assert og.fit("y ~ 1", data, "student_t").predict().nu[0] > 1000
    assert 2 < og.fit("y ~ lasso(x)", data, "student_t", "lasso").predict().nu[0] < 5


@pytest.mark.parametrize("options", ["alpha=0.5", "adaptive=True, alpha=0.5"])
@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_units_order_and_weights(options, criterion):
    def predict(data, **more):
        formula = [f"y ~ lasso(x0, x1, x2, h, {options})", "sigma ~ lasso(x0, x1)"]
        engine = exact(penalties=6, criterion=criterion, folds=2)
        return og.fit(formula, data, engine=engine, seed=1, **more).predict(data).sort_index()

    data = mixed(150)
    weights = np.random.default_rng(0).integers(1, 3, len(data))
    expected = predict(data, weights=weights)
    other = data.assign(y=1e6 * data.y, x0=1e9 + 1e3 * data.x0).loc[data.index.repeat(weights)][
        ::-1
    ]
    np.testing.assert_allclose(predict(other).groupby(level=0).first() / 1e6, expected, atol=1e-3)


def test_a_saved_path_can_be_cut(tmp_path):
    data = mixed()
    fit = og.fit(
        "y ~ lasso(g, fuse='nominal') + lasso(x0, h) + re(k)", data, engine=exact(penalties=5)
    )
    fit.save(tmp_path / "model.ogive")
    cut = og.load(tmp_path / "model.ogive").cut(1)
    pd.testing.assert_series_equal(cut.coef(), fit.path("coefficients").loc[1], check_names=False)
    assert cut.loglik(data) == pytest.approx(cut.loglik())
    assert "lasso(x0, h)" in str(cut.summary())


@pytest.mark.parametrize("term", ["lasso(x0, x1, sp=5)", "lasso(x0, x1)"])
def test_an_iteration_cap_is_reported(term):
    with pytest.warns(og.ConvergenceWarning, match="max_iterations=1"):
        fit = og.fit(f"y ~ {term}", mixed(), engine=exact(max_iterations=1))
    assert not fit.converged


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: og.engine("lasso", criterion="gcv"), "criterion"),
        (lambda: og.engine("lasso", ratio=2), "ratio must lie between 0 and 1"),
        (lambda: og.engine("lasso", penalties=1), "penalties must be"),
        (lambda: og.fit("y ~ lasso(x0, x1, df=1)", mixed(), engine="lasso"), "cut"),
        (lambda: og.fit("y ~ lasso(x0)", mixed(), engine=exact()).confint(), "mcmc"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(OgiveError, match=message):
        call()


@pytest.mark.slow
def test_how_often_fusion_recovers_the_groups():
    counts = {
        adaptive: [recoveries(fuse, adaptive, 20, 100) for fuse in ("nominal", "ordinal")]
        for adaptive in (False, True, 2)
    }
    print(counts)
    assert min(counts[2]) >= 17
