"""What users bring to a joint model, and what must happen."""

import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive import parallel
from ogive.errors import (
    ConvergenceWarning,
    DataError,
    ExtrapolationWarning,
    FormulaError,
    OgiveError,
)
from ogive_survival.joint import family as joint
from ogive_survival.joint.likelihood import Events
from ogive_survival.joint.simulation import simulate_joint

JOINT = og.family("joint", subject="id", time="year", marker="marker")
FORMULAS = ["Surv(years, event) ~ 1", "gamma ~ treated", "mu ~ year + x + re(id, 1 + year)"]
DATA = simulate_joint(80, seed=3)
FIRST = DATA[DATA.id == DATA.id.value_counts().idxmax()]


def fit(data=DATA, *more, **options):
    return og.fit([*FORMULAS, *more], data, JOINT, seed=0, **options)


def headline(fit):
    return fit.coef()[[("alpha", "Intercept"), ("gamma", "treated"), ("mu", "year")]].to_numpy()


@pytest.fixture(scope="module")
def plain():
    return fit()


@pytest.mark.parametrize(
    ("change", "factors"),
    [
        (lambda d: d.sample(frac=1, random_state=0).set_axis([0] * len(d)), 1),
        (lambda d: d.assign(id="patient " + d.id.astype(str)).convert_dtypes(), 1),
        (lambda d: d.assign(unused=np.nan, code=d.index.astype(str)).to_dict("list"), 1),
        (lambda d: d.astype(dict.fromkeys(d, "float32") | {"id": "int8", "event": "int8"}), 1),
        (lambda d: d.assign(x=d.x * 1e-6, treated=d.treated + 1e9), 1),
        (lambda d: d.assign(marker=d.marker * 1e6), [1e-6, 1, 1e6]),
        (lambda d: d.assign(marker=d.marker * 1e-6 + 1), [1e6, 1, 1e-6]),
        (lambda d: d.assign(year=d.year * 1e6, years=d.years * 1e6), [1, 1, 1e-6]),
    ],
    ids=["order", "types", "dict", "narrow", "covariates", "large marker", "small marker", "time"],
)
def test_equivalent_data_gives_the_same_fit(plain, change, factors):
    np.testing.assert_allclose(headline(fit(change(DATA))) / factors, headline(plain), rtol=1e-3)


def test_awkward_names(plain):
    data = DATA.rename(
        columns={"id": "class", "year": "Jahr.nr", "years": "s", "marker": "größe 1"}
    )
    family = og.family("joint", subject="class", time="Jahr.nr", marker="größe 1")
    mu = "mu ~ `Jahr.nr` + x + re(`class`, 1 + `Jahr.nr`)"
    model = og.fit(["Surv(s, event) ~ 1", FORMULAS[1], mu], data, family, seed=0)
    np.testing.assert_allclose(model.coef(), plain.coef(), atol=1e-6)
    np.testing.assert_allclose(model.survival(data[:3], 4), plain.survival(DATA[:3], 4))
    np.testing.assert_allclose(
        *(m.forecast(d[:3], 8, draws=4) for m, d in [(model, data), (plain, DATA)])
    )


def test_incomplete_rows_are_left_out_and_counted():
    gaps = DATA.index % 9 == 4
    model = fit(DATA.assign(x=DATA.x.mask(gaps)))
    np.testing.assert_allclose(model.coef(), fit(DATA[~gaps]).coef())
    assert f"{gaps.sum()} rows" in str(model.summary())


def test_an_aliased_column_is_named(plain):
    formulas = [FORMULAS[0], "gamma ~ treated + twin", FORMULAS[2]]
    model = og.fit(formulas, DATA.assign(twin=2 * DATA.treated), JOINT)
    np.testing.assert_allclose(headline(model), headline(plain), rtol=1e-3)
    assert re.search("(?is)alias.*twin", str(model.summary()))


def test_an_iteration_cap_is_visible():
    with pytest.warns(ConvergenceWarning, match="max_iterations=1"):
        assert not fit(engine=og.engine("newton", max_iterations=1)).converged


def test_ctrl_c_stops_a_fit_within_one_batch_of_subjects(monkeypatch):
    batches = []

    def interrupted(self, *arguments):
        batches.append(self)
        raise KeyboardInterrupt

    monkeypatch.setattr(joint, "SUBJECTS_AT_ONCE", 10)
    monkeypatch.setattr(Events, "expand", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit()
    assert [batch.pool.rows.shape[0] for batch in batches] == [10]


@pytest.mark.parametrize(
    "ask",
    [
        lambda m, d: m.predict(d, interval=0.9),
        lambda m, d: m.distribution(d).median(),
        lambda m, d: m.survival(d, 4, interval=0.9),
    ],
    ids=["predict", "distribution", "survival"],
)
def test_a_row_is_predicted_by_itself(plain, ask):
    rows = DATA[:12].assign(x=DATA.x[:12].mask(DATA.index[:12] == 5))
    whole = np.asarray(ask(plain, rows))
    assert np.isnan(whole[5]).all()
    assert np.isfinite(np.delete(whole, 5, axis=0)).all()
    for some in ([7], [11, 2, 5]):
        np.testing.assert_allclose(ask(plain, rows.iloc[some]), whole[some])


def test_a_new_subject_has_no_effects_and_their_variance(plain):
    row = {"id": ["new"], "x": 0.0, "treated": 0}
    found = plain.predict(row | {"year": 0.0}, interval=0.9).iloc[0]
    assert found.mu == pytest.approx(plain.coef()["mu", "Intercept"])
    spread = plain.estimate.smooths[-1].variation["sd(Intercept)"]
    assert found.mu_upper - found.mu == pytest.approx(1.645 * spread, rel=0.05)
    # Without a marker, and from time zero, a forecast knows as little.
    expected = plain.forecast(row | {"year": 0.0, "marker": np.nan}, 6)
    band = plain.survival(row, 6, interval=0.95)
    np.testing.assert_allclose(
        band[["lower", "upper"]], expected.filter(like="survival_"), atol=0.05
    )


def test_z_scores_far_out_are_finite_and_ordered(plain):
    scores = plain.distribution(DATA[:1]).zscore(np.geomspace(1e-30, 1e6, 10)[:, None])
    assert (np.diff(scores, axis=0) > 0).all()
    assert np.isfinite(scores).all()


def test_a_file_holds_no_measurements(plain, tmp_path):
    plain.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as file:
        contents = b"".join(map(file.read, file.namelist()))
    inner = DATA.marker.sort_values()[1:-1].to_numpy()
    assert not any(v.tobytes() in contents or f"{v:.12f}"[:-1].encode() in contents for v in inner)


def test_chunks_keep_subjects_whole(plain, monkeypatch):
    monkeypatch.setattr(parallel, "FEWEST_ROWS_TO_SPLIT", 10)
    monkeypatch.setattr(joint, "SUBJECTS_AT_ONCE", 25)
    assert fit(DATA.sample(frac=1, random_state=0)).loglik() == pytest.approx(plain.loglik())


@pytest.mark.parametrize("engine", ["backfit", "optimize"])
def test_mode_engines_agree(plain, engine):
    np.testing.assert_allclose(headline(fit(engine=engine)), headline(plain), rtol=5e-3)


def test_a_weight_repeats_a_subject_with_effects_of_its_own():
    data = DATA.assign(w=DATA.id % 3)
    copies = pd.concat([data[data.w > 0], data[data.w > 1].assign(id=lambda d: d.id + 1000)])
    weighted = fit(data, weights="w")
    np.testing.assert_allclose(headline(weighted), headline(fit(copies)), rtol=1e-5)
    assert weighted.loglik(data) == pytest.approx(weighted.loglik())
    assert fit(data, weights=data.w.to_numpy()).loglik() == pytest.approx(weighted.loglik())


def test_a_subject_without_a_marker_keeps_its_event():
    lost = DATA.id < 20
    blank = DATA.assign(marker=DATA.marker.mask(lost))
    undated = blank.assign(year=DATA.year.mask(lost))[~lost | (DATA.year == 0)]
    kept, before = fit(undated), undated.copy()
    assert kept.data().id.nunique() == 80
    assert kept.loglik(blank) == pytest.approx(kept.loglik())
    assert kept.loglik() < kept.loglik(DATA[~lost]) - 10
    pd.testing.assert_frame_equal(undated, before)


def test_a_marker_of_pure_noise_leaves_alpha_undetermined():
    noise = DATA.assign(marker=np.random.default_rng(0).normal(size=len(DATA)))
    assert fit(noise).confint().loc["alpha", "Intercept"].diff().upper > 3


def test_scores_and_pickles(plain):
    assert plain.scores()["lambda", "Intercept"].sum() == pytest.approx(0, abs=2)
    assert pickle.loads(pickle.dumps(plain)).loglik(DATA) == pytest.approx(plain.loglik())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(years=d.years + d.year), "time in Surv.* same in all rows"),
        (lambda d: d.assign(event=d.event & (d.year > 1)), "event in Surv.* same in all rows"),
        (lambda d: d.assign(year=d.year * 365), r"after the subject's event.* id \d+, with year"),
        (lambda d: d.assign(year=0, x=d.marker), "x enters the hazard"),
        (lambda d: d.assign(marker=np.nan), "marker is missing in all rows"),
        (lambda d: d.assign(marker=2), "marker is constant"),
        (lambda d: d.assign(marker=d.marker.mask(d.id == 3, np.inf)), "marker is infinite"),
        (lambda d: d.assign(marker=d.marker.astype(object).mask(d.id == 3, "<1")), "'<1'"),
        (lambda d: d.assign(year=pd.Timestamp("2020-01-01")), "year holds dates"),
        (lambda d: d.rename(columns={"marker": "markers"}), "Did you mean 'markers'"),
        (lambda d: d.assign(event=0), "Every row .* is censored"),
        (lambda d: d.assign(event=d.event + 1), "event == 2"),
        (lambda d: d.assign(years=-d.years), "needs numbers above 0"),
        (lambda d: d[:0], "No rows"),
    ],
)
def test_impossible_frames_are_refused(change, message):
    with pytest.raises(DataError, match=message):
        fit(change(DATA))


def test_negative_weights_are_refused():
    with pytest.raises(DataError, match="negative"):
        fit(weights=DATA.id - 1)


@pytest.mark.parametrize("weights", [DATA.year > 0, DATA.id / 2])
def test_weights_count_whole_subjects(weights):
    with pytest.raises(DataError, match="counts subjects"):
        fit(weights=weights)


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (["Surv(years, event) ~ s(year)"], "time is years"),
        ([FORMULAS[0], "mu ~ years"], "time is year,"),
        ([FORMULAS[0], "gamma ~ year", FORMULAS[2]], "constant over time"),
        ([FORMULAS[0], "gamma ~ marker"], "explains marker"),
        ([FORMULAS[0], "mu ~ event"], "explains event"),
        (["Surv(year, event & (year > 0)) ~ 1"], "needs another"),
        ([FORMULAS[0], "gamma ~ x", "mu ~ x"], "mu needs random effects of id"),
    ],
)
def test_impossible_formulas_are_refused(formulas, message):
    with pytest.raises(FormulaError, match=message):
        og.fit(formulas, DATA, JOINT)


@pytest.mark.parametrize(
    "engine", ["boost", "lasso", "stan", "jags", og.engine("forest", partition="x")]
)
def test_other_engines_refuse(engine):
    with pytest.raises(OgiveError, match=r"integrated out|cannot fit the family"):
        fit(engine=engine)


def test_the_family_needs_its_columns():
    with pytest.raises(OgiveError, match="names of three columns"):
        og.fit(FORMULAS, DATA, "joint")


def test_a_forecast_depends_on_its_own_past_alone(plain):
    history = FIRST[FIRST.year <= 3]
    alone = plain.forecast(history.assign(id="new"), [2, 6], landmark=3, draws=8)
    among = plain.forecast(DATA[::-1].assign(now=3), [6, 2], landmark="now", draws=8)
    np.testing.assert_allclose(among.loc[FIRST.id.iloc[0]], alone)
    assert alone.survival.iloc[0] == 1
    assert plain.forecast(history, draws=8).landmark.eq(history.year.max()).all()


def test_a_forecast_without_markers_is_wide_and_without_covariates_missing(plain):
    unknown = FIRST.assign(id=-1, marker=np.nan), FIRST.assign(id=-2, x=np.nan)
    found = plain.forecast(pd.concat([FIRST, *unknown]), 3, landmark=3, draws=8)
    measured, unmeasured, incomplete = found.marker_upper - found.marker_lower
    assert unmeasured > 2 * measured
    assert np.isnan(incomplete)
    assert plain.forecast(unknown[1], 3).survival.isna().all()


def test_forecasts_check_their_arguments(plain):
    for options in [{"times": "5"}, {"landmark": -1}, {"landmark": "year"}, {"landmark": [1, 2]}]:
        with pytest.raises(OgiveError, match=next(iter(options))):
            plain.forecast(FIRST, **options)
    with pytest.warns(ExtrapolationWarning, match="beyond the follow-up"):
        assert 0 <= plain.forecast(FIRST, 30, draws=8).survival.item() < 1
    with pytest.raises(OgiveError, match="joint family"):
        og.fit("x ~ 1", DATA).forecast(FIRST)


def test_long_ids_stay_apart_beside_a_missing_one(plain):
    ids = pd.array([*(DATA.id + 2**60).tolist(), None], "Int64")
    long = pd.concat([DATA, DATA[:1]], ignore_index=True).assign(id=ids)
    np.testing.assert_allclose(headline(fit(long)), headline(plain), 1e-6)
