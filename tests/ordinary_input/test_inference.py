import numpy as np
import pytest
from scipy import optimize, special, stats

import ogive as og
from ogive.testing import Example

DRAW = {
    "gaussian": lambda rng, eta: rng.normal(eta, 0.7),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "binomial": lambda rng, eta: rng.binomial(1, special.expit(eta)),
    "gamma": lambda rng, eta: rng.gamma(4, np.exp(eta) / 4),
}


def study(family, formulas, seeds):
    """p-values of the noise smooths, and the coverage of bands for predictors and effects."""
    p_values, covered, effect_covered = [], [], []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        x, noise = rng.uniform(size=(2, 400))
        eta = np.sin(5 * x)
        model = og.fit(formulas, {"x": x, "noise": noise, "y": DRAW[family](rng, eta)}, family)
        p_values.append(model.summary().smooths.p_value.iloc[1:])
        band = model.predict(scale="link", interval=0.95)
        covered.append(np.mean((band.mu_lower < eta) & (eta < band.mu_upper)))
        flat = model.effect("s(noise)")
        effect_covered.append(np.mean((flat.lower < 0) & (flat.upper > 0)))
    return np.array(p_values), np.mean(covered), np.mean(effect_covered)


@pytest.mark.parametrize(
    ("family", "scale", "seeds"),
    [
        ("gaussian", ["sigma ~ s(noise)"], 200),
        pytest.param("gaussian", ["sigma ~ s(noise)"], 2000, marks=pytest.mark.slow),
        pytest.param("gamma", ["sigma ~ s(noise)"], 1000, marks=pytest.mark.slow),
        pytest.param("poisson", [], 1000, marks=pytest.mark.slow),
        pytest.param("binomial", [], 1000, marks=pytest.mark.slow),
    ],
)
def test_noise_smooths_reject_and_bands_cover_at_about_the_nominal_rate(family, scale, seeds):
    p_values, covered, effect_covered = study(family, ["y ~ s(x) + s(noise)", *scale], seeds)
    least, most = stats.binom.ppf([0.001, 0.999], seeds, [0.04, 0.065]) / seeds
    rates = np.mean(p_values < 0.05, axis=0)
    assert ((least <= rates) & (rates <= most)).all(), rates
    assert 0.92 < covered < 0.98
    assert 0.92 < effect_covered < 0.995


def test_a_small_crossover_trial_has_the_variances_of_its_anova(any_mode_engine):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(6, 1)) * 2 + rng.normal(size=(6, 3)) + [0, 1, 2]
    patient, treatment = np.indices(y.shape).reshape(2, -1)
    data = {"y": y.ravel(), "patient": patient, "treatment": treatment}
    summary = any_mode_engine.fit(data, "y ~ C(treatment) + re(patient)").summary()
    within = np.sum((y - y.mean(axis=0) - y.mean(axis=1)[:, None] + y.mean()) ** 2) / (5 * 2)
    between = y.mean(axis=1).var(ddof=1) - within / 3
    errors = summary.coefficients.std_error["mu"][1:]
    np.testing.assert_allclose(errors, np.sqrt(2 * within / 6), rtol=0.005)
    np.testing.assert_allclose(summary.random_effects.estimate, np.sqrt(between), rtol=0.005)


def test_groups_of_two_do_not_shrink_their_own_scale(any_mode_engine):
    """In each arm, the exact answer is all but the variance within its groups."""
    rng, shapes = np.random.default_rng(0), [(60, 2), (15, 10)]
    small, large = (30 * rng.normal(size=(n, 1)) + rng.normal(size=(n, m)) for n, m in shapes)
    sizes = [m for n, m in shapes for _ in range(n)]
    group = np.repeat(np.arange(len(sizes)), sizes)
    data = {"y": np.r_[small.ravel(), large.ravel()], "group": group, "arm": group >= len(small)}
    model = any_mode_engine.fit(data, ["y ~ re(group)", "sigma ~ arm"])
    within = [np.sqrt(arm.var(axis=1, ddof=1).mean()) for arm in (small, large)]
    np.testing.assert_allclose(model.predict().sigma.iloc[[0, -1]], within, rtol=0.005)


def repeated(draw, rows_each, sd, seed=1):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(300), rows_each)
    x = rng.normal(size=len(group))
    return {"y": draw(rng, x - 1 + sd * rng.normal(size=300)[group]), "x": x, "group": group}


@pytest.mark.parametrize(("family", "sd"), [("binomial", 1.5), ("poisson", 1)])
def test_the_spread_of_small_groups_is_near_that_by_quadrature(family, sd, any_mode_engine):
    data = repeated(DRAW[family], 4, sd)
    nodes = np.linspace(-6, 6, 241)
    weights = stats.norm.pdf(nodes)
    cumulant = special.softplus if family == "binomial" else np.exp

    def deviance(at):
        eta = (at[0] + at[1] * data["x"])[:, None] + at[2] * nodes
        each = data["y"][:, None] * eta - cumulant(eta)
        return -special.logsumexp(each.reshape(300, 4, -1).sum(axis=1), 1, weights).sum()

    exact = optimize.minimize(deviance, [-1, 1, sd]).x[2]
    summary = any_mode_engine.fit(data, "y ~ x + re(group)", family=family).summary()
    # The rule of quadrature keeps an estimate within a fiftieth of its standard error, here 0.15.
    assert summary.random_effects.estimate.item() == pytest.approx(exact, abs=0.005)


def test_groups_that_are_all_or_nothing_have_a_finite_spread():
    model = og.fit("y ~ x + re(group)", repeated(DRAW["binomial"], 4, 100), "binomial")
    # The weak prior's density is exp(-(sd / 15)⁴), which at 30 outweighs any 300 groups.
    assert 10 < model.summary().random_effects.estimate.item() < 30


@pytest.mark.parametrize("seed", range(3))
def test_groups_keep_their_spread_while_a_dispersion_vanishes(seed):
    model = og.fit("y ~ s(x) + re(group)", repeated(DRAW["poisson"], 3, 1, seed), "negbin")
    assert model.estimate.iterations < 50
    assert model.summary().random_effects.estimate.item() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("term", ["s(x, cyclic=(0, 1))", "s(x, shrink=True)"])
def test_a_plain_signal_is_about_as_significant_as_by_its_own_regressor(term):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=300)
    data = {"x": x, "y": np.sin(2 * np.pi * x) + rng.normal(size=300)}
    oracle = stats.linregress(np.sin(2 * np.pi * x), data["y"]).pvalue
    assert og.fit(f"y ~ {term}", data).summary().smooths.p_value.item() < oracle**0.7


def test_pairs_of_censored_times_keep_their_frailty():
    data = repeated(lambda rng, eta: rng.exponential(np.exp(eta)), 2, 1)
    data |= {"time": np.minimum(data["y"], 0.3), "event": data["y"] < 0.3}
    model = og.fit("Surv(time, event) ~ x + re(group)", data, "weibull")
    assert model.summary().random_effects.estimate.item() == pytest.approx(1, abs=0.2)
    assert model.predict().sigma[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("family", ["jsu", "skew_normal", "generalized_pareto"])
def test_groups_of_three_keep_their_spread_beside_a_shape(family):
    example = Example(family, rows=600)
    # The groups carry the effect of x, whose standard deviation is about 0.12.
    data = example.data().sort_values("x").assign(group=np.arange(600) // 3)
    spread = example.fit(data, "y ~ z + re(group)").summary().random_effects
    assert spread.estimate.item() > 0.08
    assert spread.lower.item() < 0.3
