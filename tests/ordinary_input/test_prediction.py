import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same
from ogive.testing import Example


def test_any_subset_gives_the_matching_rows(any_part):
    data = any_part.data().drop(columns="y").set_axis(range(1000, 1000 + any_part.rows))
    model = any_part.fit(formula=any_part.formula + " + poly(z, 2):x + scale(x * z)")
    whole = model.predict(data, interval=any_part.level)
    for part in (data[:1], data[:200], data[200:], data[::-1], data[data.g == "c"], data[:0]):
        found = model.predict(part, interval=any_part.level)
        pd.testing.assert_frame_equal(found, whole.loc[part.index])


def test_an_incomplete_row_gives_nan_in_its_place(any_part):
    model, data = any_part.fit(), any_part.data()[:6]
    gappy = data.copy()
    gappy.loc[1, "z"] = gappy.loc[4, "g"] = None

    def of_y(distribution):
        return distribution.marginal("y") if distribution.family.multivariate else distribution

    def draws(rows):
        return model.draws(rows, draws=3)[model.model.parameters[0]].T

    for ask in (
        lambda rows: model.predict(rows, interval=any_part.level),
        lambda rows: of_y(model.distribution(rows)).ppf(0.3),
        lambda rows: model.distribution(rows).mean(),
        lambda rows: of_y(model.distribution(rows)).crps(rows.y),
        *[draws] * bool(any_part.level),
        lambda rows: model.contrast(rows, data[:1], lambda at: of_y(at).median()),
        model.residuals,
        model.scores,
    ):
        expected = np.array(ask(data))
        expected[[1, 4]] = np.nan
        assert_same(ask(gappy), expected)
    assert np.isnan(model.distribution(gappy).rvs(random_state=1)[[1, 4]]).all()
    assert model.predict(gappy.iloc[[1]]).isna().all(axis=None)
    assert model.predict({name: [None] for name in data} | {"z": [0.5]}).isna().all(axis=None)


@pytest.mark.parametrize(
    "term", ["g", "x:g", "s(x, by=g)", "C(g, contr.sum)", "re(area, by=g)", "re(area, 1 + g)"]
)
def test_an_unseen_level_is_an_error(term, data):
    with pytest.raises(og.OgiveError, match="level 'd'.*a, b, c"):
        og.fit(f"y ~ {term}", data).predict(data.assign(g="d"))


@pytest.mark.parametrize("trained", ["category", str, "C"])
@pytest.mark.parametrize("asked", [int, float, str, "category", "Int8"])
def test_levels_match_by_label(trained, asked, data):
    codes = data.g.map({"a": 3, "b": 1, "c": 2}).astype(int)
    if trained == "C":
        model = og.fit("y ~ C(g)", data.assign(g=codes))
    else:
        model = og.fit("y ~ g", data.assign(g=codes.astype(trained)))
    rows = codes != 1
    assert_same(
        model.predict({"g": codes[rows].astype(asked)}).mu,
        data.groupby("g").y.transform("mean")[rows],
    )


def test_levels_that_floats_cannot_tell_apart(data):
    ids = 2**60 + (data.g == "a").astype(int)
    model = og.fit("y ~ C(id)", data.assign(id=ids))
    assert_same(model.predict({"id": [2**60 + 1]}).mu, data.y[data.g == "a"].mean())


def test_an_excluded_term_needs_no_column(any_term):
    model, data = any_term.fit(), any_term.data()
    label = any_term.formula.split(" + ", 2)[-1]
    without = model.predict(data[["z", "g"]], exclude=[label], scale="link").mu
    coefficients = model.coef()["mu"]
    levels = data.g.map({"a": 0, "b": coefficients["g[T.b]"], "c": coefficients["g[T.c]"]})
    assert_same(
        without, coefficients["Intercept"] + coefficients["z"] * data.z + levels.astype(float)
    )
    assert_same(
        without + model.predict(data, terms=[label], scale="link").mu, model.predict(data).mu
    )


def test_doubled_exposure_doubles_the_mean(any_engine):
    data = Example("poisson").data().assign(exposure=np.linspace(1e3, 2e3, 400))
    model = any_engine.fit(data, "y ~ s(x) + offset(log(exposure))", family="poisson")
    new = data[["x", "exposure"]]
    assert_same(
        model.distribution(new.assign(exposure=2 * new.exposure)).mean(),
        2 * model.distribution(new).mean(),
    )
    rates = model.predict(new[["x"]], exclude="offset(log(exposure))").mu
    assert_same(rates * new.exposure, model.predict(new).mu)


def test_splines_continue_linearly_with_one_warning(data):
    model = og.fit(["y ~ s(x)", "sigma ~ s(x, k=8)"], data)
    for edge, direction in ((data.x.min(), -1), (data.x.max(), 1)):
        x = edge + direction * np.array([-1e-6, 0, 0.1, 1, 10])
        with pytest.warns(og.ExtrapolationWarning, match="2 rows of 5") as caught:
            mu = model.predict({"x": x}).mu
        assert len(caught) == 1
        slopes = np.diff(mu) / np.diff(x)
        assert_same(slopes, slopes[0], 1e-4)


def test_splines_stay_constant_on_request(data):
    model = og.fit("y ~ s(x, extrapolate='constant')", data)
    assert np.ptp(model.predict({"x": data.x.max() + np.array([0, 0.05, 0.1])}).mu) < 1e-12


def test_z_scores_far_out_are_finite_and_ordered(any_family):
    at = any_family.fit().distribution(any_family.data()[:1])
    spread = np.diff(at.interval(0.68), axis=0).item() / 2 or 1
    y = np.unique(np.round(at.median() + spread * np.array([-500, -50, 0, 10, 50, 51, 500]), 0))
    y = y[np.isfinite(at.logpdf(y))]
    z = at.zscore(y)
    assert np.isfinite(z).all()
    assert (np.diff(z) > 0).all()


def with_empty_cell(data, cell=("a", "u")):
    data = data.assign(f=np.where(data.index % 2, "u", "w"))
    return data, ((data.g == cell[0]) & (data.f == cell[1])).to_numpy()


def test_an_empty_cell_gives_nan(any_engine, tmp_path):
    data, empty = with_empty_cell(any_engine.data())
    any_engine.fit(data[~empty], "y ~ z + g*f").save(tmp_path / "model")
    model = og.load(tmp_path / "model")
    for ask in (
        lambda rows: model.predict(rows, interval=any_engine.level),
        lambda rows: model.distribution(rows).mean(),
        lambda rows: model.contrast(rows, data[~empty][:1]).estimate,
        lambda rows: model.feature("median", rows),
    ):
        with pytest.warns(og.ExtrapolationWarning, match="determine mu.*g = a, f = u.*NaN"):
            values = np.array(ask(data[:20]))
        assert np.isnan(values[empty[:20]]).all()
        assert_same(values[~empty[:20]], ask(data[:20][~empty[:20]]))


@pytest.mark.parametrize("cell", [("a", "u"), ("c", "w")])
@pytest.mark.parametrize(
    ("formula", "family"),
    [
        (["y ~ s(x) + x", "sigma ~ g:f"], "gaussian"),
        ("y ~ C(g, contr.sum) * I(f == 'u') + re(area)", "gaussian"),
        ("y ~ x + x:g:f + lasso(z, v)", "gaussian"),
        ("y ~ g*f", "box_cox_type"),
        ("Surv(y, v > 0.2) ~ g*f", "cox"),
    ],
)
def test_only_the_empty_cell_is_undetermined(formula, family, cell, data):
    data, empty = with_empty_cell(data, cell)
    model = og.fit(formula, data[~empty].assign(y=np.exp(data.y)), family)
    with pytest.warns(og.ExtrapolationWarning, match="NaN"):
        assert (np.isnan(model.distribution(data).cdf(3.0)) == empty).all()


def test_rows_that_break_a_collinearity_or_a_constant_get_a_warning(data):
    model = og.fit("y ~ z + twice + lone", data.assign(twice=2 * data.z, lone="only"))
    with pytest.warns(og.ExtrapolationWarning, match="1 row of 2.*twice = 3.*collinear"):
        model.predict({"z": [0.5, 0.5], "twice": [1, 3]})
    with pytest.warns(og.ExtrapolationWarning, match="'lone' has the level 'other'"):
        model.predict({"z": 0.5, "twice": 1, "lone": "other"})


def test_groups_are_matched_part_by_part(data):
    data["area"], data["g"] = data.area.map("{:02d}".format), data.g.replace("a", "a/\\")
    model = og.fit("y ~ re(g/area, sd=1) + re(area:g, sd=1)", data)
    assert_same(model.predict(data.astype({"area": float})), model.predict())
    with pytest.warns(og.DataWarning, match="'B'.*new group.*'b'"):
        model.predict({"g": "B", "area": 1})


def test_labels_with_underscores_are_no_numbers(data):
    model = og.fit("y ~ re(plot, sd=1)", data.assign(plot=data.area.map("1_1{}".format)))
    assert_same(model.predict({"plot": ["11_1"]}), model.predict(data[:1], exclude="re(plot)"))


def test_bs_continues_its_outer_pieces(data):
    model, x = og.fit("y ~ bs(x, df=5)", data), np.array([0.8, 0.85, 0.9, 0.95, 1.1, 1.5])
    with pytest.warns(og.ExtrapolationWarning, match="1 row of 6"):
        mu = model.predict({"x": x}).mu
    assert_same(mu, np.polyval(np.polyfit(x[:4], mu[:4], 3), x))


def test_an_average_over_an_empty_cell_is_nan(data):
    data, empty = with_empty_cell(data)
    with pytest.warns(og.ExtrapolationWarning, match="1 of 3 values are NaN"):
        table = og.fit("y ~ g*f", data[~empty]).partial_dependence("g")
    assert table.isna().all(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize("asked", [lambda d: d.dt.as_unit("s"), lambda d: d.dt.date])
def test_dates_as_categories_match_in_any_unit(asked, data):
    days = pd.to_datetime(data.area, unit="D").dt.as_unit("ns")
    model = og.fit("y ~ re(day)", data.assign(day=days.astype("category")))
    assert_same(model.predict({"day": asked(days).astype("category")}), model.predict())
