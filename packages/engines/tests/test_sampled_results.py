import functools
import pickle
import sys
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import integrate, special, stats

import ogive as og
from helpers import assert_same
from ogive.engines import draw_quantiles
from ogive.families import Distribution, Family, Part
from ogive.results import finite_mixture, log_score
from ogive.testing import Example
from ogive_engines.draws.psis import psis_loo

# Short runs do not converge, and comparisons with their own draws do not need them to.
pytestmark = pytest.mark.filterwarnings("ignore::ogive.errors.ConvergenceWarning")
SHORT = og.engine("mcmc", chains=2, draws=40, warmup=20)
LEVELS = np.array([1e-9, 0.03, 0.5, 0.9, 1 - 1e-9])[:, None]
percentiles = functools.partial(np.quantile, method="weibull")


def sample(formula, data, family="gaussian", engine=SHORT, **options):
    return og.fit(formula, data, family, engine, seed=1, **options)


@functools.cache
def linear():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.linspace(10, 20, 16)})
    data["y"] = 2 * data.x + rng.normal(size=16)
    return sample("y ~ x", data, engine=og.engine("mcmc", chains=2, draws=1500)), data


def student(data, x):
    """Under flat priors on the line and on log sigma: the mean at x, and a new response there."""
    design, new = np.vander(data.x, 2), np.vander(x, 2)
    line, (squares,), *_ = np.linalg.lstsq(design, data.y)
    df, leverage = len(data) - 2, np.sum(new @ np.linalg.inv(design.T @ design) * new, axis=1)
    return [stats.t(df, new @ line, np.sqrt(squares / df * (leverage + own))) for own in (0, 1)]


@functools.cache
def smooth():
    data = Example("gamma", rows=120).data().assign(w=np.arange(120) % 3 + 1)
    return sample(["y ~ z + s(x, k=6)", "sigma ~ z"], data, "gamma", weights="w"), data


def test_the_linear_model_has_a_student_t_posterior_and_predictive():
    model, data = linear()
    new = {"x": np.array([0.0, 15, 21])}
    mean, response = student(data, new["x"])
    ends = model.predict(new, interval=0.9)[["mu_lower", "mu_upper"]].to_numpy().T
    assert np.abs(mean.cdf(ends) - [[0.05], [0.95]]).max() < 0.015
    assert_same(model.confint(0.9).loc["mu", "Intercept"], ends[:, 0])
    assert_same(model.vcov().iloc[0, 0], mean.var()[0], 0.15)
    predictive, q = model.distribution(new, draws=3000), LEVELS[1:-1]
    assert np.abs(response.cdf(predictive.ppf(q)) - q).max() < 0.025
    assert_same(predictive.std(), response.std(), 0.06)


def test_loo_is_near_exact_leave_one_out():
    model, data = linear()
    exact = [student(data.drop(n), [x])[1].logpdf(y)[0] for n, x, y in data.itertuples()]
    assert model.loo().elpd == pytest.approx(np.sum(exact), abs=0.3)
    assert model.dic().effective_parameters == pytest.approx(3, abs=0.5)


def test_an_interval_from_few_draws_holds_its_level():
    draws = np.random.default_rng(0).uniform(size=(2000, 50))
    lower, upper = draw_quantiles(draws, [0.025, 0.975])
    assert np.mean(upper - lower) == pytest.approx(0.95, abs=0.003)


def test_arviz_finds_the_same_loo_and_coefficients():
    model, _ = linear()
    tree, ours = model.to_arviz(log_likelihood=True), model.loo()
    elpd, k, penalty = array_stats.loo(tree.log_likelihood["y"].to_numpy(), 0, 1)
    assert_same([ours.elpd, ours.effective_parameters], [elpd.sum(), penalty.sum()])
    assert_same(ours.pareto_k, k)
    assert_same(tree.posterior["mu: x"].mean(), model.coef()["mu", "x"])
    assert smooth()[0].to_arviz().posterior["mu: s(x, k=6) sp"].shape == (2, 40)


def test_an_influential_row_is_named():
    data = linear()[1].copy()
    data.loc[15] = [60, 0]
    result = sample("y ~ x", data, engine=og.engine("mcmc", chains=1, draws=300)).loo()
    assert result.pareto_k.idxmax() == 15
    assert "Read with care" in str(result)


def test_a_mode_exports_its_approximation_and_refuses_the_rest(data, monkeypatch):
    model = og.fit("y ~ I(x / 2)", data, seed=1)
    slope = list(model.to_arviz().posterior.values())[1]
    assert_same(slope.var(), model.vcov().iloc[1, 1], 0.15)
    for name in ("dic", "waic", "loo", "trace"):
        with pytest.raises(og.OgiveError, match="mcmc.*aic"):
            getattr(model, name)()
    monkeypatch.setitem(sys.modules, "arviz_base", None)
    with pytest.raises(og.OgiveError, match="pip install arviz-base"):
        model.to_arviz()


def test_predictions_and_contrasts_summarise_the_draws():
    model, data = smooth()
    mu = model.draws(data[:5])["mu"]
    assert mu.shape == (2, 40, 5)
    assert model.draws(data[:5], draws=30)["mu"].shape == (2, 15, 5)

    def summarised(values):
        return np.vstack([values.mean((0, 1)), percentiles(values, [0.1, 0.9], (0, 1))]).T

    assert_same(model.predict(data[:5], interval=0.8).iloc[:, :3], summarised(mu))
    assert_same(model.predict(data[:5], scale="link").mu, np.log(mu).mean((0, 1)))
    ratio = model.contrast(data[:5], data[:1], kind="ratio", level=0.8)
    assert_same(ratio, summarised(mu / mu[..., :1]))
    slope = model.to_arviz().posterior["mu: z"].to_numpy()[..., None]
    alone = model.predict({"z": [1.5]}, terms=["z"], interval=0.8)
    assert_same(alone.iloc[:, :3], summarised(np.exp(1.5 * slope)))
    band = model.effect("z", "mu", level=0.8)
    ends = np.sort(band.iloc[-1][["lower", "upper"]] / band.estimate.iloc[-1] * slope.mean())
    assert_same(ends, percentiles(slope, [0.1, 0.9]))


def test_criteria_count_each_row_by_its_weight():
    model, data = smooth()
    repeated = data.loc[data.index.repeat(data.w)].drop(columns="w")
    draws = {name: d.reshape(80, -1) for name, d in model.draws(repeated).items()}
    shape = draws["sigma"] ** -2
    logliks = stats.gamma(shape, scale=draws["mu"] / shape).logpdf(repeated.y)
    elpd = special.logsumexp(logliks, 0, 1 / 80) - logliks.var(0, ddof=1)
    assert_same(model.waic().elpd, elpd.sum())
    assert_same(model.waic().std_error, 2 * np.sqrt(len(elpd) * elpd.var()))
    assert_same(model.dic().estimate, 2 * model.loglik() - 4 * logliks.sum(1).mean())
    assert_same(model.loo().estimate, model.loo(repeated).estimate)
    assert f"{model.dic().estimate:.2f}" in model.summary().overview.value["DIC"]


class Halves(Family):
    """A normal likelihood, as two halves of every row in another order."""

    parameters = {"mu": "identity"}

    def logpdf(self, y, mu):
        return stats.norm.logpdf(y, mu)

    def parts(self, rows, data, predictor):
        owner = np.tile(np.arange(rows.count)[::-1], 2)
        nodes = rows.take(owner)
        return [
            Part(self, [data[0][owner]], [predictor("mu", nodes)], nodes.frequencies() / 2, owner)
        ]


def test_parts_add_up_in_the_rows_that_own_them():
    data = linear()[1]
    model = sample("y ~ x", data, Halves())
    logliks = model.to_arviz(log_likelihood=True).log_likelihood["y"]
    assert_same(logliks, stats.norm.logpdf(data.y, model.draws()["mu"]))


@pytest.mark.parametrize(
    "family",
    ["gamma", "negbin", og.family("gaussian").censored(lower=0.5, upper=1.2)],
    ids=["continuous", "discrete", "masses"],
)
def test_the_predictive_is_the_mixture_over_draws(family):
    example = Example(family, rows=40)
    model, rows = example.fit(formula="y ~ x + z", engine=SHORT), example.data()[:4]
    each = model.model.family.distribution([d.reshape(80, 4) for d in model.draws(rows).values()])
    at, y = model.distribution(rows), rows.y.to_numpy()
    for name in ("pdf", "cdf", "sf"):
        expected = getattr(each, name)(y).mean(0)
        assert_same(getattr(at, name)(y), expected)
        assert_same(np.exp(getattr(at, f"log{name}")(y)), expected)
    assert_same(at.var(), (each.var() + each.mean() ** 2).mean(0) - at.mean() ** 2)
    quantiles = at.ppf(LEVELS)
    assert (at.cdf(quantiles) >= LEVELS * (1 - 1e-9)).all()
    assert (at.sf(quantiles - 1e-6) > 1 - LEVELS).all()
    assert_same(at.ppf([[0], [1]]), at.support())
    assert_same(at[2].ppf(0.9), quantiles[3, 2])
    assert_same(at[::-1].zscore(y[::-1]), at.zscore(y)[::-1])
    values = at.rvs(20_000, random_state=0)
    assert np.abs((values <= quantiles[3]).mean(0) - at.cdf(quantiles[3])).max() < 0.01
    edges = np.union1d(np.linspace(np.floor(quantiles[0, 0]), quantiles[-1, 0], 3000), y[0])
    edges = np.union1d(edges, np.arange(edges[0], edges[-1]))
    middles = (edges[1:] + edges[:-1]) / 2
    squares = (each[:, :1].cdf(middles).mean(0) - (middles >= y[0])) ** 2
    assert_same(at.crps(y)[0], squares @ np.diff(edges), 1e-3)


def test_shortcuts_hold_for_components_that_agree_and_that_do_not():
    """The rows have close components, spread ones, one far from the rest, and two far groups."""
    means = np.random.default_rng(0).normal(size=(400, 4)) * [0.05, 3, 0.05, 0.05]
    means[1, 2] += 15
    means[::2, 3] += 12
    components = Distribution(og.family("gaussian"), [means, 1])
    centre = Distribution(components.family, [means.mean(0), 1])
    mixture = finite_mixture.Mixture(components, np.full(400, 1 / 400), centre)
    for q in np.array([0.2, 0.5, 0.999])[:, None] + np.zeros(4):
        with np.errstate(all="ignore"):
            quantiles = finite_mixture.ppf(mixture, q, centre.ppf(q))
        assert_same(components.cdf(quantiles).mean(0), q, 1e-10)
    gap = stats.foldnorm.mean(np.abs(means - means[:, None]).reshape(-1, 4) / 2**0.5)
    exact = stats.foldnorm.mean(np.abs(means - 1)).mean(0) - gap.mean(0) / 2**0.5
    with np.errstate(all="ignore"):
        assert finite_mixture.crps(mixture, np.ones(4)) == pytest.approx(exact, rel=0.005)


def test_leaving_out_survives_weights_without_a_tail():
    logliks = np.zeros((3, 100))
    logliks[1, 0], logliks[2, 0] = -2000, -np.inf
    with np.errstate(all="ignore"):
        elpd, k, _ = psis_loo(logliks)
    assert_same(elpd, [0, np.log(100) - 2000, -np.inf])
    assert_same(k, [np.nan, np.inf, np.inf])


def test_a_table_of_values_is_the_same_in_small_pieces(monkeypatch):
    model, data = smooth()
    at, y = model.distribution(data[:5])[[4, 0, 0, 2]], np.linspace(0.5, 2, 13)
    by_value = [at.cdf(value) for value in y]
    monkeypatch.setattr("ogive.results.request.ENTRIES_AT_ONCE", 600)
    assert_same(at.cdf(y[:, None]), by_value)


def test_incomplete_rows_stay_in_place():
    model, data = smooth()
    gappy = data[:3].assign(x=[data.x[0], np.nan, data.x[2]])
    for ask in (
        lambda rows: model.predict(rows, interval=0.9),
        lambda rows: model.distribution(rows).ppf(LEVELS).T,
        lambda rows: model.distribution(rows).crps(rows.y),
        lambda rows: model.contrast(data[:1], rows, "median"),
        lambda rows: model.draws(rows)["mu"].T,
    ):
        expected = np.array(ask(data[:3]))
        expected[1] = np.nan
        assert_same(ask(gappy), expected)
        assert np.isnan(np.array(ask(gappy[1:2]))).all()
        assert len(ask(data[:0])) == 0


def test_a_multivariate_predictive():
    example = Example("multivariate_normal", rows=30)
    model, row = example.fit(formula="y ~ x", engine=SHORT), example.data()[:1]
    at, y = model.distribution(row), row[example.columns].to_numpy()
    each = model.model.family.distribution([d.reshape(80, 1) for d in model.draws(row).values()])
    assert_same(at.pdf(row), each.pdf(y).mean(0))
    assert_same(at.marginal("y2")[0].var(), at.covariance()[0, 1, 1])
    values = at.rvs(20_000, random_state=0)
    assert np.abs(np.corrcoef(values.T) - at.correlation()[0]).max() < 0.03
    last = np.linspace(-12, 12, 4001) * at.std()[0, 2] + y[0, 2]
    density = at.pdf(np.column_stack([np.tile(y[0, :2], (4001, 1)), last]))
    below = integrate.simpson(density[:2001]) / integrate.simpson(density)
    assert_same(special.ndtr(model.residuals(row).y3), below, 1e-4)
    with pytest.raises(og.OgiveError, match="no order"):
        at.ppf(0.5)


def test_a_new_group_adds_the_spread_between_groups():
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(30), 4)
    data = {"g": g.astype(str), "y": 3 * rng.normal(size=30)[g] + rng.normal(size=120)}
    model = sample("y ~ re(g)", data, engine=og.engine("mcmc", chains=1, draws=400, warmup=50))
    new, spread = (
        pd.DataFrame({"g": ["p", "3", "q", "p"]}),
        model.summary().random_effects.iloc[0, 0],
    )
    table = model.predict(new, interval=0.6827)
    assert_same((table.mu_upper - table.mu_lower)[0] / 2, spread, 0.12)
    assert_same(model.predict(new[2:3], interval=0.6827), table[2:3])
    assert_same(model.distribution(new).std()[0], np.hypot(spread, table.sigma[0]), 0.12)
    draws = model.draws(new)["mu"][0]
    assert_same(draws[:, 0], draws[:, 3])
    assert_same(np.std(draws[:, 0] - draws[:, 2]), np.sqrt(2) * spread, 0.15)


def test_memory_does_not_grow_with_rows_times_draws():
    model, data = linear()
    rows = pd.concat([data] * 500)
    tracemalloc.start()
    model.predict(rows)
    model.distribution(rows, draws=3000).mean()
    model.dic(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    per_thread = 20e6
    assert peak < per_thread * numba.config.NUMBA_NUM_THREADS + 8 * len(rows) * 3000 / 10


def test_models_are_compared_by_their_predictive():
    data, engine = linear()[1], og.engine("mcmc", chains=1, draws=1000, warmup=50)
    model = sample("y ~ x", data[::2], engine=engine)
    exact = student(data[::2], data.x[1::2])[1].logpdf(data.y[1::2])
    assert np.abs(log_score(model, data[1::2]) + exact).max() < 0.15


def test_the_summary_shows_diagnostics_and_no_tests():
    model, _ = smooth()
    summary = model.summary()
    slope = model.to_arviz().posterior["mu: z"].to_numpy()
    row = summary.coefficients.loc["mu", "z"]
    assert_same(row[:4], [slope.mean(), slope.std(ddof=1), *percentiles(slope, [0.025, 0.975])])
    assert_same(row[4:], summary.diagnostics.loc["mu", "z"])
    own = summary.diagnostics.loc[[("mu", "s(x, k=6)"), ("mu", "s(x, k=6) sp")]]
    assert summary.smooths.ess_bulk.item() == own.ess_bulk.min()
    assert "p_value" not in str(summary)
    assert "acceptance" in summary._repr_html_()


def test_a_loaded_run_is_whole_and_continues(tmp_path):
    model, data = smooth()
    model.save(tmp_path / "model")

    def continued(fit):
        engine = og.engine("mcmc", resume=fit, draws=10)
        return sample(list(model.model.formulas), data, "gamma", engine, weights="w").trace()

    expected = continued(model)
    for copy in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert str(copy.summary()) == str(model.summary())
        assert copy.waic(data).estimate == model.waic().estimate
        pd.testing.assert_frame_equal(continued(copy), expected)
