import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
import workloads
from ogive_transformation.trees import p_values

ANSWERS = pd.read_csv(Path(__file__).with_name("partykit_answers.csv"))
LEAST_SQUARES = og.family("gaussian").fixed(sigma=1.0)


def tree(partition=".", **options):
    return og.engine("tree", partition=partition, **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("case", ANSWERS.groupby(["method", "data"]).groups, ids="-".join)
def test_first_splits_agree_with_partykit(case):
    (method, name), expected = case, ANSWERS.groupby(["method", "data"]).get_group(case)
    data = og.datasets.load(name)
    kinds = {"loc": "category", "tgrade": pd.CategoricalDtype(["I", "II", "III"], ordered=True)}
    data = data.astype({column: kind for column, kind in kinds.items() if column in data})
    test = "ctree" if method == "ctree" else "mob"
    engine = tree(expected.partition.iloc[0], test=test, depth=2, min_leaf=10)
    fit = og.fit(expected.formula.iloc[0], data, LEAST_SQUARES, engine)
    found, rows = fit.splits(), fit.nodes().rows
    found["smaller"] = np.minimum(rows[found.left].to_numpy(), rows[found.right].to_numpy())
    if method == "lmtree" and name in ("rent", "golf"):
        # partykit also looks for breaks among tied values, and for none beside a rare value.
        found, expected = found[:1], expected[:1]
    for column in ("variable", "rows", "smaller"):
        assert found[column].tolist() == expected[column].tolist()
    np.testing.assert_allclose(found.statistic, expected.statistic, 0.03 if test == "mob" else 1e-9)
    if test == "ctree":
        np.testing.assert_allclose(found.p_value, expected.p_value, 1e-7)


def noise(rng, rows):
    return {
        "number": rng.normal(size=rows),
        "skewed": rng.lognormal(size=rows),
        "rare": 1 * (rng.uniform(size=rows) < 0.1),
        "ordered": pd.Categorical(rng.integers(5, size=rows), ordered=True),
        "many": pd.Categorical(rng.integers(20, size=rows)),
        "gappy": np.where(rng.uniform(size=rows) < 0.3, np.nan, rng.normal(size=rows)),
        "y": rng.normal(size=rows),
    }


@pytest.mark.parametrize(
    ("family", "test", "repeats"),
    [
        ("gaussian", "ranks", 80),
        pytest.param("gaussian", "ranks", 1500, marks=pytest.mark.slow),
        pytest.param("transformation", "ranks", 1000, marks=pytest.mark.slow),
        pytest.param("gaussian", "ctree", 1500, marks=pytest.mark.slow),
        pytest.param("gaussian", "mob", 600, marks=pytest.mark.slow),
        pytest.param("transformation", "ctree", 1000, marks=pytest.mark.slow),
    ],
)
def test_without_signal_the_rate_is_nominal_and_no_kind_is_favoured(family, test, repeats, rng):
    engine = tree(test=test, alpha=1.0, depth=1, min_leaf=10)
    roots = pd.concat(
        og.fit("y ~ 1", noise(rng, 200), family, engine).splits() for _ in range(repeats)
    )
    rate, shares = (roots.p_value < 0.05).mean(), roots.variable.value_counts(normalize=True)
    assert rate == pytest.approx(0.05, abs=0.01 + 3 * (0.05 / repeats) ** 0.5)
    assert len(shares) == 6
    np.testing.assert_allclose(shares, 1 / 6, atol=0.015 + 3 * (0.14 / repeats) ** 0.5)


@pytest.mark.parametrize(("df", "cuts"), [(1, 2), (2, 9), (7, 160)])
def test_the_p_value_of_a_maximum_matches_simulation(df, cuts, rng):
    shares = np.linspace(0.1, 0.9, cuts)
    steps = np.diff([0, *shares, 1])[:, None, None] ** 0.5 * rng.normal(size=(cuts + 1, 3000, df))
    walks = steps.cumsum(axis=0)
    bridges = walks[:-1] - shares[:, None, None] * walks[-1]
    maxima = ((bridges**2).sum(axis=2) / (shares * (1 - shares))[:, None]).max(axis=0)
    levels = np.array([0.5, 0.2, 0.05])
    statistic, same = np.quantile(maxima, 1 - levels), np.ones(3)
    log_p = p_values.maximal(statistic, df * same, cuts * same, 2 * np.log(9) * same)
    np.testing.assert_allclose(np.exp(log_p), levels, 0.25)


def test_the_reference_has_the_moments_of_all_permutations(rng):
    def hat(columns):
        basis = np.linalg.qr(columns - columns.mean(axis=0))[0]
        return basis @ basis.T

    x, y = hat(rng.lognormal(size=(7, 1))), hat(rng.lognormal(size=(7, 2)))
    orders = np.array(list(itertools.permutations(range(7))))
    statistics = 6 * (x * y[orders[:, :, None], orders[:, None]]).sum(axis=(1, 2))
    scale = statistics.var() / statistics.mean() / 2
    regression = np.array([[3.5, 1, np.trace(x**2)]])
    log_p = p_values.permuted(regression, (2, np.trace(y**2)), 7)
    assert log_p == pytest.approx(stats.chi2.logsf(3, statistics.mean() / scale, scale=scale))


@pytest.mark.parametrize(("degree", "band"), [(1, [1]), (2, [2]), (3, [3, 4]), (6, [5, 6, 7, 8])])
def test_the_statistic_is_what_a_band_of_polynomials_in_the_ranks_explains(degree, band, rng):
    x = rng.poisson(8, 500) ** 3
    ranks = 2 * stats.rankdata(x) / 501 - 1
    basis = np.linalg.qr(np.polynomial.legendre.legvander(ranks, 8))[0]
    y = rng.normal(20 * basis[:, degree])
    fit = og.fit("y ~ 1", {"x": x, "y": y}, LEAST_SQUARES, tree(depth=1))
    assert fit.splits().statistic[1] == pytest.approx(np.sum((y @ basis[:, band]) ** 2) / y.var())


@pytest.mark.parametrize("waves", [1, 3])
def test_the_default_finds_an_effect_without_a_trend(waves, rng):
    data = noise(rng, 800) | {"x": np.linspace(0, 1, 800)}
    effect = np.cos(2 * np.pi * waves * data["x"])
    data["y"] += effect
    assert np.std(og.fit("y ~ 1", data, engine=tree()).predict().mu - effect) < 0.4
    assert og.fit("y ~ 1", data, engine=tree("x", test="ctree")).splits().empty


def test_leaves_are_shrunk_by_the_share_that_chance_explains(rng):
    data = pd.DataFrame(rng.normal(size=(4400, 7)), columns=list("abcdexy"))
    data["y"] += 0.7 * (data.x > 0)
    formula, (data, new) = "y ~ a + b + c + d + e", (data[:400], data[400:])
    fit, plain = (og.fit(formula, data, engine=tree("x", shrink=s)) for s in (True, False))
    root, left, right = map(fit.node, (1, 2, 3))
    share = (7 - 2) / (2 * (left.loglik() + right.loglik() - root.loglik()))
    expected = (1 - share) * left.coef() + share * root.coef()
    np.testing.assert_allclose(fit.coef(left.data()).iloc[0], expected, 1e-5)
    np.testing.assert_allclose(fit.summary().coefficients.estimate[2], expected, 1e-5)
    np.testing.assert_allclose(plain.coef(left.data()).iloc[0], left.coef())
    assert fit.loglik() == pytest.approx(fit.loglik(data))
    assert fit.loglik(new) > plain.loglik(new)


def test_a_leaf_without_events_does_not_call_them_impossible(rng):
    x = rng.uniform(size=400)
    data = {"x": x, "y": rng.binomial(1, 0.5 * (x > 0.5))}
    fit = og.fit("y ~ 1", data, "binomial", tree(depth=1))
    low, high = fit.predict({"x": [0.1, 0.9]}).mu
    assert fit.node(2).data().y.sum() == 0
    assert 0.1 / 200 < low < 1 / 200
    assert high == pytest.approx(fit.node(3).data().y.mean(), abs=1e-4)


def test_p_values_that_underflow_stay_in_order():
    with np.errstate(divide="ignore"):
        log_p = p_values.chi_squared(np.array([1200.0, 1400, 5000]), np.full(3, 2))
    np.testing.assert_allclose(log_p, [-600, -700, -2500])


@pytest.mark.parametrize("family", ["gaussian", "transformation"])
def test_a_change_in_variance_is_found_that_a_regression_tree_misses(family):
    data, new = workloads.steps(3000, 1), workloads.steps(2000, 2)
    partition = [f"x{j + 1}" for j in range(10)]
    full = og.fit("y ~ 1", data, family, tree(partition))
    plain = og.fit("y ~ 1", data, engine=tree(partition, scores="mu"))
    assert "x3" not in plain.splits().variable.tolist()
    assert full.splits().query("variable == 'x3'").cut.median() == pytest.approx(0.5, abs=0.03)
    assert full.loglik(new) > plain.loglik(new) + 0.03 * len(new)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        (["y ~ z", "sigma ~ z"], "gamma"),
        ("Surv(y, e) ~ z", "weibull"),
        ("Surv(start, y, e) ~ z", og.family("transformation", link="cloglog", basis="log")),
        ("y ~ z", og.family("gaussian").censored(lower=0.5)),
    ],
)
def test_each_leaf_is_the_fit_to_its_own_rows(formula, family, rng):
    data = pd.DataFrame(rng.uniform(size=(500, 2)), columns=["x", "z"])
    data["y"] = rng.gamma(6, (0.1 + 0.2 * (data.x > 0.4)) * np.exp(data.z))
    data = data.assign(e=rng.uniform(size=500) < 0.8, start=data.y * rng.uniform(0, 0.3, 500))
    data["w"] = rng.uniform(0.5, 2, 500)
    fit = og.fit(formula, data, family, tree("x", depth=1, shrink=False), weights="w")
    assert fit.splits().cut[1] == pytest.approx(0.4, abs=0.02)
    total = 0
    for number, rows in data.groupby(fit.leaf_of()):
        alone, node = og.fit(formula, rows, family, weights="w"), fit.node(number)
        np.testing.assert_allclose(fit.coef(rows), alone.coef(rows), atol=2e-3)
        np.testing.assert_allclose(np.diag(node.vcov()), np.diag(alone.vcov()), 0.3)
        assert node.data().index.equals(rows.index)
        total += alone.loglik()
    assert [fit.loglik(), fit.loglik(data)] == pytest.approx([total, total], abs=1e-3)
    assert fit.scores().sum().abs().max() < 0.05


def test_penalised_terms_keep_the_smoothness_of_the_root(rng):
    data = pd.DataFrame(rng.uniform(size=(800, 2)), columns=["x", "z"])
    data["g"] = rng.integers(8, size=800)
    truth = np.sin(5 * data.z) * np.where(data.x > 0.5, 1, 0.2) + rng.normal(size=8)[data.g] / 2
    data["y"] = rng.normal(truth, 0.2)
    fit = og.fit("y ~ s(z, k=8) + re(g)", data, engine=tree("x", depth=1))
    assert fit.splits().cut[1] == pytest.approx(0.5, abs=0.02)
    assert np.std(fit.predict().mu - truth) < 0.06
    assert 0 < fit.node(2).predict(interval=0.9).eval("mu_upper - mu_lower").median() < 0.3


@pytest.mark.parametrize(
    ("scores", "variable"),
    [(None, "a"), ("residual", "a"), ("w", "b"), (("mu", "w[T.yes]"), "b"), ("sigma", "c")],
)
def test_chosen_scores(scores, variable, rng):
    data = pd.DataFrame(rng.uniform(size=(2000, 3)), columns=list("abc"))
    w = rng.uniform(size=2000) < 0.3
    data["y"] = rng.normal(2 * data.a + 1.5 * (w - 0.3) * data.b, 0.5 + 0.6 * data.c)
    data["w"] = np.where(w, "yes", "no")
    # The default test would also see the U-shape that a trend in the mean leaves in sigma's score.
    fit = og.fit("y ~ w", data, engine=tree(test="ctree", scores=scores, depth=1))
    assert fit.splits().variable.tolist() == [variable]


@pytest.mark.parametrize("count", [6, 50])
def test_the_levels_of_a_factor_are_grouped(count, rng):
    codes, high = rng.integers(count, size=2000), rng.permutation(count) < count / 2
    names = np.array([f"level {n}" for n in range(count)])
    data = {"g": names[codes], "y": rng.normal(2 * high[codes])}
    fit = og.fit("y ~ 1", data, engine=tree(depth=1))
    assert set(fit.splits().cut[1]) in (set(names[high]), set(names[~high]))
    with pytest.raises(og.OgiveError, match="level 'new'"):
        fit.predict({"g": ["new"]})


@pytest.mark.parametrize("test", ["ctree", "mob"])
@pytest.mark.parametrize(("gap_mean", "side"), [(0, "left"), (3, "right")])
def test_missing_values_go_where_they_fit(gap_mean, side, test, rng):
    x, gap = rng.uniform(size=600), rng.uniform(size=600) < 0.2
    y = rng.normal(np.where(gap, gap_mean, 3 * (x > 0.7)), 0.5)
    data = {"x": np.where(gap, np.nan, x), "y": y}
    fit = og.fit("y ~ 1", data, engine=tree("log(x)", test=test, depth=1))
    assert (fit.nobs, fit.splits().missing[1]) == (600, side)
    assert fit.predict({"x": [None]}).mu[0] == pytest.approx(gap_mean, abs=0.15)
    assert fit.rules().count("or missing") == 1


@pytest.mark.parametrize("values", [[1.0, 2.0], ["a", "b"]])
def test_being_missing_can_be_the_split(values, rng):
    gap = rng.uniform(size=300) < 0.3
    data = {"x": pd.Series(rng.choice(values, 300)).mask(gap), "y": rng.normal(3 * gap)}
    fit = og.fit("y ~ 1", data, engine=tree(depth=1))
    assert "x is missing" in fit.nodes().condition.tolist()


def test_what_a_node_never_saw_goes_to_its_larger_child(rng):
    x = rng.uniform(size=400)
    fit = og.fit("y ~ 1", {"x": x, "y": rng.normal(3 * (x > 0.2))}, engine=tree(depth=1))
    assert fit.leaf_of({"x": [np.nan, 0.1, 0.9]}).tolist() == [3, 2, 3]


def test_controls_rules_and_summary():
    data = og.datasets.load("rent").assign(day=lambda d: pd.to_datetime(d.A * 10, unit="D"))
    fit = og.fit(
        "R ~ 1", data, "gamma", tree("Fl + day + C(loc)", depth=3, min_leaf=100, alpha=0.01)
    )
    nodes, splits = fit.nodes(), fit.splits()
    leaves = nodes[nodes.is_leaf]
    assert (nodes.depth.max(), leaves.rows.sum()) == (3, len(data))
    assert leaves.rows.min() >= 100
    assert splits.p_value.max() <= 0.01
    assert fit.leaf_of().value_counts().sort_index().tolist() == leaves.rows.tolist()
    assert nodes.parent[splits.left].tolist() == splits.index.tolist()
    assert fit.edf == 3 * len(leaves) - 1
    assert fit.rules().splitlines()[1].startswith("|   [2] Fl <= 69.5: 1,058 rows")
    assert isinstance(splits.query("variable == 'day'").cut.iloc[0], pd.Timestamp)
    assert all(rule in str(fit.summary()) for rule in leaves.rule)
    assert og.fit("R ~ 1", data, "gamma", tree("Fl", depth=0)).splits().empty


def test_the_curves_are_the_leaves_distributions(rng):
    x, w = rng.uniform(size=400), rng.integers(2, size=400)
    fit = og.fit(
        "y ~ w", {"x": x, "w": w, "y": rng.poisson(1 + w + 5 * (x > 0.5))}, "poisson", tree(depth=1)
    )
    curves = fit.node_curves().query("node == 3 and w == 1")
    expected = stats.poisson(fit.predict({"x": [0.9], "w": [1]}).mu[0]).pmf(curves.y)
    np.testing.assert_allclose(curves.probability, expected)
    top, *panels = fit.plot()
    top.figure.canvas.draw()
    assert [len(panel.lines) for panel in panels] == [2, 2]
    np.testing.assert_allclose(panels[1].lines[1].get_ydata(), expected)


def test_a_leaf_without_a_maximum_is_reported(rng):
    x = rng.uniform(size=200)
    with pytest.warns(og.ConvergenceWarning, match="no maximum"):
        fit = og.fit("y ~ 1", {"x": x, "y": rng.normal(5, 1, 200) * (x > 0.5)}, engine=tree())
    assert not fit.converged


def test_boosted_trees_find_an_interaction():
    data, new = workloads.steps(1500, 1), workloads.steps(1000, 2)
    formulas = ["y ~ tree(x1, x2, x3)", "sigma ~ tree(x3, depth=1)"]
    fit = og.fit(formulas, data, engine=og.engine("boost", steps=60, step_size=0.3), seed=1)
    assert np.std(fit.predict(new).mu - 2 * (new.x1 > 0.5) * new.x2) < 0.17
    assert np.std(np.log(fit.predict(new).sigma / (1 + (new.x3 > 0.5)))) < 0.13


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: og.fit("y ~ x", d, engine="tree"), "partition='a \\+ b'"),
        (lambda d: og.fit("y ~ 1", d, engine=tree("xx")), "Did you mean 'x'"),
        (lambda d: og.fit("y ~ 1", d, engine=tree("x:z")), "finds interactions"),
        (lambda d: og.fit("y ~ 1", d, engine=tree("x + y")), "part of the response"),
        (lambda d: og.fit("y ~ 1", d, engine=tree("s(x)")), "s\\b"),
        (lambda d: og.fit("y ~ x", d[["y", "x"]], engine=tree()), "no variable"),
        (lambda d: og.fit("y ~ z", d, engine=tree(scores="sigam")), "Did you mean 'sigma'"),
        (lambda d: og.fit("y ~ 1", d, engine=[tree(), "newton"]), "last in the list"),
        (lambda d: og.fit("y ~ s(x, k=300)", d, engine=tree()), "may have 200"),
        (lambda d: og.fit("Surv(x, z > 0.2) ~ 1", d, "cox", tree("v")), "cox_type"),
        (lambda d: og.fit("y ~ tree(x)", d), 'engine="boost"'),
        (lambda d: og.fit("y ~ tree()", d, engine="boost"), "needs the variables"),
        (lambda d: tree(alpha=5), "alpha must be a number in"),
        (lambda d: tree(shrink="yes"), "value of shrink"),
        (lambda d: tree(test="ctre"), "Did you mean 'ctree'"),
        (lambda d: og.fit("y ~ z", d).splits(), "needs a single tree"),
        (lambda d: og.fit("y ~ z", d, engine=tree()).confint(), "node\\(number\\)"),
        (lambda d: og.fit("y ~ z", d, engine=tree()).effect("z"), "differ by row"),
        (lambda d: og.fit("y ~ z", d, engine=tree()).node(99), "Unknown node"),
    ],
)
def test_refusals(call, message, data):
    with pytest.raises(og.OgiveError, match=message):
        call(data)
