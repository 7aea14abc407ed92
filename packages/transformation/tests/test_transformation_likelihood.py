"""The likelihood against R, direct integration, ordinary families and differences."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import ogive as og
from helpers import assert_same, inverse_information
from ogive.testing import Example, check_family
from ogive_transformation.latent import ABOVE, BELOW, BETWEEN, EXACT, LINKS, Latent

HERE = Path(__file__).parent
LAWS = [stats.norm, stats.logistic, stats.gumbel_l, stats.gumbel_r]


def family(**options):
    return og.family("transformation", **options)


@pytest.mark.parametrize("link", range(4), ids=LINKS)
def test_each_kind_of_row_against_scipy_and_differences(link):
    latent, law = Latent(link), LAWS[link]
    z = np.array([-40, -26, -19, -4, -0.3, 0.4, 3, 19, 26, 40])
    z = z[law.logpdf(z) > -1000]
    gap = np.full_like(z, 0.7)
    lower = law.logcdf(z + gap) + np.log1p(-np.exp(law.logcdf(z) - law.logcdf(z + gap)) * (z < 0))
    upper = law.logsf(z) + np.log1p(-np.exp(law.logsf(z + gap) - law.logsf(z)) * (z > 0))
    for kind, expected in {
        EXACT: law.logpdf(z) + np.log(gap),
        BELOW: law.logcdf(z),
        ABOVE: law.logsf(z),
        BETWEEN: np.where(z < 0, lower, upper),
    }.items():
        data, at = [np.full(len(z), kind, np.int8), 0.0], np.array([z, gap])
        np.testing.assert_allclose(latent.loglik(data, at), expected, 1e-9, 1e-14)
        found = latent.expand(data, at)
        for k, step in enumerate(1e-5 * np.eye(2)[:, :, None]):
            slope = (latent.loglik(data, at + step) - latent.loglik(data, at - step)) / 2e-5
            np.testing.assert_allclose(found.score[k], slope, 1e-5, 1e-7)
            up, down = (latent.expand(data, at + side * step).score for side in (1, -1))
            for j in range(k + 1):
                bend = (down[j] - up[j]) / 2e-5
                np.testing.assert_allclose(found.weights.get((j, k), 0), bend, 1e-5, 1e-7)


@pytest.mark.parametrize(
    ("name", "link"), [("weibull", "cloglog"), ("lognormal", "probit"), ("loglogistic", "logit")]
)
def test_mixed_censoring_agrees_with_survreg(name, link):
    d = og.datasets.load("gbsg2")
    coarse, year = (d.cens == 1) & (d.index % 2 == 1), 365 * (d.time // 365)
    d["lower"] = d.time.mask(coarse, year)
    d["upper"] = d.time.mask(coarse, year + 365).where(d.cens == 1)
    model = og.fit("Interval(lower, upper) ~ age + pnodes", d, family(link=link, basis="log"))
    clusters, key = (d.index + 1) // 10, ("shift", "pnodes")
    # survreg has no factor for the number of clusters.
    timed = og.fit("Surv(time, cens) ~ age + pnodes", d, family(link=link, basis="log"))
    robust = [m.sandwich(cluster=clusters) * (1 - 1 / clusters.nunique()) for m in (timed, model)]
    found = [model.loglik(), model.coef()[key], model.coef()["baseline"].iloc[1]]
    found += [matrix.loc[key, key] ** 0.5 for matrix in (model.vcov(), *robust)]
    expected = pd.read_csv(HERE / "survreg_answers.csv", index_col=0).loc[name]
    np.testing.assert_allclose(found, expected, 2e-4)


def test_thresholds_agree_with_polr():
    d = og.datasets.load("housing")
    ordered = og.family("proportional_odds", levels=["Low", "Medium", "High"])
    model = og.fit("Sat ~ Infl + Type + Cont", d, ordered, weights="Freq")
    table, expected = model.summary().coefficients, pd.read_csv(HERE / "polr_answers.csv")
    assert_same(table.estimate * np.repeat([-1, 1], [6, 2]), expected["Value"], 1e-3)
    assert_same(table.std_error, expected["Std. Error"], 1e-3)
    assert list(model.coef()["baseline"].index) == ["Low|Medium", "Medium|High"]
    assert_same(d.Freq @ model.distribution(plug_in=True).logpmf(d.Sat), model.loglik())
    assert_same(
        model.distribution(plug_in=True).cdf("Medium"), model.distribution(plug_in=True).cdf(1)
    )


@pytest.mark.parametrize("link", LINKS)
def test_truncation_mixed_with_censoring_agrees_with_integration(link):
    d = Example(rows=90).data()
    d = d[d.y.abs() < 1.4].assign(kind=lambda d: np.arange(len(d)) % 4)
    d["entry"] = (d.y - 0.5).where(d.z > 0.5)
    d["lower"] = (d.y - 0.2 * (d.kind > 0)).mask(d.kind == 1)
    d["upper"] = (d.y + 0.1 * (d.kind > 0)).mask(d.kind == 2)
    kept = family(link=link, order=3)
    formula = "Interval(lower, upper, entry) ~ x"
    model = og.fit(formula, d, kept.truncated(upper=1.6))
    free = og.frame(formula, d, kept).model
    at = og.Fit(free, model.estimate, model.record).distribution(d, plug_in=True)
    seen, basis = model.intervals(), free.family.basis

    def mass(lower, upper):
        edges = np.clip(
            np.sort([-np.inf, *basis.ends, *basis.extremes, np.inf])[:, None], lower, upper
        )
        return integrate.tanhsinh(
            lambda y, *theta: at.family.distribution(theta).pdf(y),
            edges[:-1],
            edges[1:],
            args=tuple(at.theta),
        ).integral.sum(axis=0)

    lower, upper, entry = (
        seen.lower.to_numpy(),
        seen.upper.clip(upper=1.6).to_numpy(),
        seen.entry.to_numpy(),
    )
    chance = np.where(d.kind == 0, at.pdf(d.y), mass(lower, upper)) / mass(entry, 1.6)
    assert model.converged
    assert_same(model.loglik(), np.log(chance).sum())


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize(
    "modify",
    [
        lambda f: f,
        lambda f: f.censored(lower=0.4, upper="top"),
        lambda f: f.truncated(lower=-0.2, upper="top"),
        lambda f: f.truncated(lower=-0.2).censored(upper="top"),
    ],
)
def test_the_linear_basis_with_a_scale_is_the_gaussian(modify, conditional, data):
    data = data[data.y.between(-0.2, 1.3)].assign(top=1.3 + 0.1 * data.v)
    data.loc[data.index[:20], "y"] = data.top[:20]
    linear = modify(family(basis="linear", conditional=conditional))
    model = og.fit(["y ~ x + g", "scale ~ z"], data, linear)
    normal = og.fit(["y ~ x + g", "sigma ~ z"], data, modify(og.family("gaussian")))
    assert_same(model.loglik(), normal.loglik())
    own, other = ("scale", "z"), ("sigma", "z")
    error = model.vcov().loc[own, own] ** 0.5
    assert model.coef()[own] == pytest.approx(normal.coef()[other], abs=0.01 * error)
    assert_same(model.vcov().loc[own, own], inverse_information(normal).loc[other, other], 4e-3)
    assert_same(
        model.distribution(plug_in=True).ppf(0.4), normal.distribution(plug_in=True).ppf(0.4), 1e-3
    )
    assert np.abs(model.residuals(seed=1) - normal.residuals(seed=1)).max() < 2e-3


def test_the_linear_case_is_least_squares():
    d = og.datasets.load("bodyfat")
    model = og.fit("DEXfat ~ age + hipcirc", d, "normal_linear")
    x = np.column_stack([np.ones(len(d)), d.age, d.hipcirc])
    beta = np.linalg.lstsq(x, d.DEXfat)[0]
    residuals = d.DEXfat - x @ beta
    sigma = residuals.std(ddof=0)
    assert_same(model.coef() * sigma, [-beta[1], -beta[2], -beta[0], 1], 1e-4)
    assert_same(model.score_residuals(), -residuals / sigma, 1e-4)


def test_counts_have_the_probability_of_their_interval():
    d = og.datasets.load("quine")
    counts = family(link="logit", basis="log", counts=True)

    def loss(b, lower, upper):
        shift = b[0] * (d.Eth == "N") + b[1]
        cdf = [
            stats.logistic.cdf(shift + b[2] * np.log(np.maximum(y + 1, 1e-300)))
            for y in (lower, upper)
        ]
        return -np.log(cdf[1] - cdf[0]).sum()

    d["lower"], d["upper"] = (
        5 * (d.Days // 5) - 1,
        (5 * (d.Days // 5) + 4).where(d.Days < 40, np.inf),
    )
    for left, ends in [
        ("Days", (d.Days - 1, d.Days)),
        ("Interval(lower, upper)", (d.lower, d.upper)),
    ]:
        model = og.fit(f"{left} ~ Eth", d, counts)
        best = optimize.minimize(loss, [0, -2, 1], ends)
        assert_same(model.coef(), best.x, 1e-3)
        assert_same(model.loglik(), -best.fun)
        assert abs(model.residuals().mean()) < 0.2
    model = og.fit("Days ~ Eth", d[d.Days > 0], family(counts=True).truncated(lower=1))
    assert_same(
        model.distribution(d[:2], plug_in=True).pmf(np.arange(1, 2000)[:, None]).sum(axis=0), 1
    )
    assert_same(model.distribution(plug_in=True).logpmf(d.Days[d.Days > 0]).sum(), model.loglik())


@pytest.mark.parametrize(
    ("formulas", "options"),
    [
        (["Surv(time, cens) ~ age", "baseline ~ horTh + pnodes", "scale ~ tsize"], {}),
        (["Surv(time / 2, time, cens) ~ age"], {"conditional": True, "order": 4, "link": "logit"}),
        (["tgrade ~ age"], {"conditional": True, "levels": ["I", "II", "III"]}),
    ],
)
def test_the_gradient_is_the_slope_of_the_likelihood(formulas, options):
    posterior = og.frame(formulas, og.datasets.load("gbsg2"), family(**options)).posterior()
    at = posterior.start() + np.random.default_rng(0).normal(0, 1e-3, posterior.model.size)
    likelihood, steps = posterior.likelihood, 1e-6 * np.eye(len(at))
    slopes = [(likelihood.value(at + h) - likelihood.value(at - h)) / 2e-6 for h in steps]
    assert_same(likelihood.gradient(at, posterior.terms), slopes, 1e-5)


def test_censored_categories_give_kaplan_and_meiers_curve():
    d = og.datasets.load("gbsg2").assign(month=lambda d: d.time // 120)
    at = og.fit("Surv(month, cens) ~ 1", d, "proportional_odds").distribution(d[:1], plug_in=True)
    curve = stats.ecdf(stats.CensoredData.right_censored(d.month, d.cens == 0)).sf
    assert_same(at.sf(curve.quantiles), curve.probabilities, 1e-4)


def test_scores_of_intervals_are_each_rows_slopes(data):
    data = data[:40].assign(a=np.floor(3 * data.y) / 3, b=np.ceil(3 * data.y) / 3)
    model = og.fit("Interval(a, b) ~ x", data, "normal_linear")

    def logliks(b):
        return np.log(
            np.diff(
                stats.norm.cdf([b[0] * data.x + b[1] + b[2] * data[end] for end in "ab"]), axis=0
            )[0]
        )

    assert (
        np.abs(model.scores() - optimize.approx_fprime(model.coef().to_numpy(), logliks)).max(
            axis=None
        )
        < 1e-5
    )


def test_counts_conform():
    check_family(family(counts=True))


def test_moments_of_counts_with_a_heavy_tail():
    """With P(Y > k) = 1 / (1 + exp(-9) (k + 1)^slope), moments below `slope` exist."""
    counts = og.fit(
        "Days ~ 1", og.datasets.load("quine"), family(link="logit", basis="log", counts=True)
    ).model.family
    ends = np.log1p(counts.basis.ends)
    at = counts.distribution([0, *np.outer(ends, [2.8, 1.5, 0.9]) - 9])
    k = np.arange(200_000)
    beyond = 1 / (1 + np.exp(-9) * (k + 1) ** 2.8)
    assert_same([at[0].mean(), at[0].crps(0)], [beyond.sum(), beyond @ beyond], 1e-4)
    assert np.isfinite([at.mean(), at.var()]).tolist() == [
        [True, True, False],
        [True, False, False],
    ]
