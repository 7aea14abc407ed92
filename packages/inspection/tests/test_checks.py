"""Calibration, the size of a basis, and concurvity."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same
from ogive.families import Distribution
from ogive.testing import Example


def outside(table):
    return 1 - table.iloc[:, 0].between(table.lower - 1e-9, table.upper + 1e-9).mean()


@pytest.fixture(scope="module")
def spreading():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=(2, 3000))
    return pd.DataFrame(
        {"x": x, "z": z, "y": np.sin(20 * x) + np.exp(2 * z) * rng.normal(size=3000) / 3}
    )


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x)) * (rng.uniform(size=2000) > 0.3)})


def test_qq_and_worm_are_the_sorted_residuals(data):
    model = og.fit("y ~ x", data)
    table, ranks = model.qq(), np.arange(1, 401)
    assert_same(table.observed, np.sort(model.residuals()))
    assert_same(table.index, stats.norm.ppf((ranks - 0.5) / 400))
    assert_same(table.upper, stats.norm.ppf(stats.beta.ppf(0.975, ranks, 401 - ranks)))
    assert_same(model.worm().deviation, table.observed - table.index)
    thinned = model.qq(points=50)
    assert len(thinned) <= 50
    assert_same(thinned.iloc[[0, -1]], table.iloc[[0, -1]])


def test_groups_show_a_spread_that_the_model_lacks(spreading):
    wrong = og.fit("y ~ s(x, k=30)", spreading)
    right = og.fit(["y ~ s(x, k=30)", "sigma ~ z"], spreading)
    for check in ("worm", "pit", "coverage"):
        assert outside(getattr(wrong, check)(spreading, by="z")) > 0.5
        assert outside(getattr(right, check)(by="sigma")) < 0.12
    table = wrong.coverage(by=spreading.z > 0.5, levels=[0.9])
    below = spreading.y <= wrong.distribution(plug_in=True).ppf(0.9)
    assert_same(table.below, below.groupby(spreading.z > 0.5).mean())
    assert list(right.coverage(by="z", groups=3, levels=[0.5]).rows) == [1000] * 3


def test_the_pit_of_counts_is_the_limit_of_randomised_ones(counts):
    model = og.fit("y ~ x", counts, "poisson")
    centiles = stats.norm.cdf([model.residuals(seed=seed) for seed in range(50)])
    randomised = np.histogram(centiles, 10, (0, 1), density=True)[0]
    assert model.pit(bins=10).density.to_numpy() == pytest.approx(randomised, abs=0.03)


def test_a_rootogram_shows_excess_zeros(counts):
    model = og.fit("y ~ x", counts, "poisson")
    table = model.rootogram()
    assert_same(table.observed, np.bincount(counts.y))
    assert_same(table.expected[:5], stats.poisson.pmf(np.c_[:5], model.predict().mu).sum(axis=1))
    assert_same(table.expected.sum(), len(counts))
    assert table.observed[0] > table.upper[0]


def test_a_rootogram_of_many_rows_needs_only_some(monkeypatch):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 30_000))
    rows = {"x": x, "z": z, "y": x + np.exp(z / 3) * rng.normal(size=len(x))}
    model = og.fit(["y ~ x", "sigma ~ z"], rows)
    at, cdf, sizes = model.predict(), Distribution.cdf, []
    monkeypatch.setattr(Distribution, "cdf", lambda at, y: sizes.append(len(at)) or cdf(at, y))
    table = model.rootogram()
    tops = (table.index + table.width / 2).to_numpy()[:-1, None]
    exact = np.diff([0, *stats.norm.cdf(tops, at.mu, at.sigma).sum(axis=1), len(x)])
    assert (np.abs(table.expected - exact) < 0.4 * np.sqrt(exact)).all()
    assert sum(sizes) < len(table) * len(x) / 2


def test_a_point_mass_has_its_own_bin_and_probability(data):
    rain = data.assign(y=data.y.clip(lower=0.5))
    model = og.fit("y ~ x", rain, og.family("gaussian").censored(lower=0.5))
    assert model.rootogram().observed.iloc[0] == (rain.y == 0.5).sum()
    table, at = model.densities(rain[:1]).loc[0], model.predict(rain[:1])
    assert_same(table.mass.iloc[0], stats.norm.cdf(0.5, at.mu, at.sigma))
    area = integrate.trapezoid(table.density.iloc[1:], table.index[1:])
    assert table.mass.sum() + area == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("check", ["qq", "pit", "coverage", "rootogram", "check_basis"])
def test_weights_are_repeats_in_any_order(check, counts):
    rows = counts[:300].assign(w=np.arange(300) % 4)
    repeated = rows.loc[rows.index.repeat(rows.w)].sample(frac=1, random_state=0)
    weighted = og.fit("y ~ s(x)", rows, "poisson", weights="w", seed=1)
    expected = getattr(og.fit("y ~ s(x)", repeated, "poisson", seed=1), check)().astype(float)
    for table in (getattr(weighted, check)(), getattr(weighted, check)(rows)):
        assert_same(table.astype(float), expected, 1e-4)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_rows_give_the_same_numbers(convert, data):
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(700 * data.x), "D")
    given = convert(data)
    model, plain = og.fit("y ~ s(day) + g", given), og.fit("y ~ s(day) + g", data)
    pd.testing.assert_frame_equal(model.coverage(given, by="day"), plain.coverage(by="day"))
    pd.testing.assert_frame_equal(model.ale("day", data=given), plain.ale("day"))


def test_densities_round_their_values_within_the_range(data):
    data["dose"] = np.exp(10 * data.x - 8)
    doses = og.fit("y ~ log(dose)", data).densities().index.unique("dose")
    assert len(doses) == 9
    assert data.dose.min() <= doses.min() < doses.max() <= data.dose.max()


def test_incomplete_rows_are_left_out(data):
    model, gaps = og.fit("y ~ x", data), data.assign(x=data.x.where(data.index >= 50))
    for check in (model.qq, model.rootogram, lambda rows: model.coverage(rows, by="g")):
        assert_same(check(gaps), check(data[50:]))


@pytest.mark.parametrize(
    ("family", "left"), [("negbin", "y"), ("gamma", "y"), ("gamma", "Surv(time, time == y)")]
)
def test_a_right_model_stays_in_its_bands(family, left):
    rows = Example(family).data()
    rows["time"] = np.minimum(rows.y, 2 + 6 * rows.v)
    model = og.fit(left + " ~ s(x) + z + g", rows, family, seed=0)
    assert max(outside(model.worm()), outside(model.pit()), outside(model.coverage())) < 0.15


def test_each_column_of_a_multivariate_response_is_checked(any_multivariate_family):
    model = any_multivariate_family.fit()
    assert list(model.pit(by="g").index.names) == ["response", "g", "centile"]
    assert outside(model.worm()) < 0.15
    with pytest.raises(og.OgiveError, match="'pit' or 'worm'"):
        model.rootogram()


def test_a_small_basis_is_found_and_a_large_one_is_not(spreading):
    small, large = (og.fit([f"y ~ s(x, k={k}) + s(z)", "sigma ~ s(z)"], spreading) for k in (8, 30))
    assert list(small.check_basis().too_small) == [True, False, False]
    assert not large.check_basis().too_small.any()


def test_the_basis_of_a_scale_is_checked_too(spreading):
    rows = spreading.assign(
        y=np.exp(np.sin(20 * spreading.x)) * np.random.default_rng(1).normal(size=3000)
    )
    table = og.fit(["y ~ s(z)", "sigma ~ s(x, k=6)"], rows).check_basis()
    assert table.too_small.to_dict() == {("mu", "s(z)"): False, ("sigma", "s(x, k=6)"): True}


def test_overdispersion_is_not_blamed_on_the_basis(counts):
    assert og.fit("I(5 * y) ~ s(x)", counts, "poisson").check_basis().p_value.item() > 0.05


@pytest.mark.slow
def test_the_basis_check_has_its_nominal_level():
    def p_values(seed):
        rng = np.random.default_rng(seed)
        x, z = rng.uniform(size=(2, 1000))
        y = np.sin(6 * x) + z + np.exp(x) * rng.normal(size=1000)
        model = og.fit(["y ~ s(x) + s(z)", "sigma ~ s(x)"], {"x": x, "z": z, "y": y})
        return model.check_basis().p_value

    assert 0.02 < (np.array([p_values(seed) for seed in range(200)]) < 0.05).mean() < 0.08


def test_concurvity_is_mgcv_s():
    """test_checks.R printed these figures."""
    smooths = [f"s({name}, k=6, sp=0, spacing='equal')" for name in ("age", "waistcirc", "hipcirc")]
    model = og.fit("DEXfat ~ " + " + ".join(smooths), og.datasets.load("bodyfat"))
    whole = [[0.402477, 0.116312], [0.803778, 0.778835], [0.802880, 0.711519]]
    assert_same(model.concurvity(), whole, 1e-5)
    pairs = model.concurvity(pairwise=True)
    assert_same(pairs.worst, [0.209743, 0.385074, 0.209743, 0.790197, 0.385074, 0.790197], 1e-5)
    observed = [0.0887333, 0.0487976, 0.0998277, 0.7639009, 0.0900667, 0.7030655]
    assert_same(pairs.observed, observed, 1e-5)


def test_concurvity_of_numbers_is_their_squared_correlation(data):
    data["w"], data["z"] = np.arange(len(data)) % 3, 1e6 * (data.z + data.x)
    covariance = np.cov(data.x, data.z, fweights=data.w)
    table = og.fit("y ~ x + z", data, weights="w").concurvity()
    assert_same(table, np.full((2, 2), covariance[0, 1] ** 2 / covariance.diagonal().prod()))


def test_a_random_effect_can_imitate_what_is_constant_in_its_groups(data):
    table = og.fit("y ~ I(area^2) + z + re(area)", data).concurvity().worst["mu"]
    assert table.iloc[0] == pytest.approx(1)
    assert table["z"] < 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.plot("ale"), "needs the option along="),
        (lambda m: m.plot("worm", grups=2), "Did you mean 'groups'"),
        (lambda m: m.centiles(at={"x": 1}), "Unknown covariate"),
        (lambda m: m.centiles(at=["x"]), "must be a dict"),
        (lambda m: m.plot("qq", ax=1), "must be matplotlib axes"),
        (lambda m: m.worm(by="g"), "pass data for others"),
        (lambda m: m.worm(by=[1, 2]), "one number for each"),
        (lambda m: m.coverage(levels=[3, 97]), "between 0 and 1"),
        (lambda m: m.pit({"x": [np.nan], "y": [1]}), "no complete row"),
        (lambda m: m.densities(m.data()), "at most 60"),
        (lambda m: m.densities(m.data()[:2], along="x"), "not both"),
    ],
)
def test_mistakes_are_named(call, message, data):
    with pytest.raises(og.OgiveError, match=message):
        call(og.fit("y ~ x", data))
