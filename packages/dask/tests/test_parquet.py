"""Fits to Parquet files equal those to the same rows in memory."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import ogive as og
from helpers import assert_same
from ogive.api import as_engines
from ogive.data import Scope, Table, source_for
from ogive.errors import DataError, FormulaError
from ogive.models.reading import read_rows
from ogive.testing import Example
from ogive.testing.examples import brief
from ogive_dask import excerpt, parquet
from ogive_dask.streamed import Streamed


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(parquet, "MOST_ENTRIES_KEPT", 0)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 150)
    monkeypatch.setattr(excerpt, "DRAWN_ROWS", 120)
    monkeypatch.setattr(excerpt, "QUANTILE_CELLS", 10)


@pytest.fixture
def written(tmp_path):
    names = itertools.count()

    def write(*frames):
        (folder := tmp_path / str(next(names))).mkdir()
        for number, frame in enumerate(frames):
            frame.to_parquet(folder / f"{number}.parquet")
        return folder

    return write


@pytest.fixture
def data():
    """Sorted, so that no batch looks like the whole."""
    return Example().data().sort_values(["g", "x"], ascending=False, ignore_index=True)


def assert_same_fit(fit, expected):
    """To a small share of a standard error, since the two start from different points."""
    assert fit.converged
    assert list(fit.coef().index) == list(expected.coef().index)
    assert fit.nobs == pytest.approx(expected.nobs)
    assert fit.record.incomplete == expected.record.incomplete
    assert fit.record.notes == expected.record.notes
    errors = np.sqrt(np.diag(expected.vcov()))
    assert np.nanmax(np.abs(fit.coef() - expected.coef()) / (errors + 1e-12)) < 0.03
    assert fit.loglik() == pytest.approx(expected.loglik(), abs=0.1)


def assert_same_likelihood(frame, expected):
    """Free of any engine's tolerance."""
    first, second = frame.posterior(), expected.posterior()
    at, block = second.start(), second.everything.terms
    assert_same(first.gram, second.gram, 1e-8)
    assert_same(first.likelihood.value(at), second.likelihood.value(at), 1e-10)
    assert_same(first.likelihood.gradient(at, block), second.likelihood.gradient(at, block))


@pytest.mark.parametrize("family", ["negbin", "skew_normal", "asymmetric_laplace", "lehmann"])
def test_families_with_several_starts_a_learning_rate_or_a_basis(family, written):
    test_every_family(Example(family), written)


@pytest.mark.slow
def test_every_family(any_family, written):
    data = any_family.data().sort_values("y")
    assert_same_fit(any_family.fit(written(data), "y ~ z"), any_family.fit(data, "y ~ z"))


@pytest.mark.slow
def test_every_multivariate_family(any_multivariate_family, written):
    data, fit = any_multivariate_family.data().sort_values("y"), any_multivariate_family.fit
    assert_same_fit(fit(written(data), "y ~ z"), fit(data, "y ~ z"))


def test_every_term(any_term, data, written):
    if as_engines(brief(any_term.engine))[0].out_of_core:
        assert_same_fit(any_term.fit(written(data)), any_term.fit(data))
    else:
        with pytest.raises(og.OgiveError, match="data in partitions"):
            any_term.fit(written(data))


def test_every_engine_agrees_or_is_refused_unread(any_engine, data, written, monkeypatch):
    data = data[::3]
    monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
    engine = as_engines(brief(any_engine.engine))[0]
    if engine.out_of_core:
        monkeypatch.setattr(excerpt, "DRAWN_ROWS", len(data))
        fit, expected = any_engine.fit(written(data), "y ~ z"), any_engine.fit(data, "y ~ z")
        assert_same(fit.coef(), expected.coef(), 1e-2)
    else:
        monkeypatch.delattr(parquet.Parquet, "batches")
        with pytest.raises(og.OgiveError, match=f"engine {engine.name} .* data in partitions"):
            any_engine.fit(written(data))


@pytest.mark.parametrize(
    "right",
    [
        "center(x) + scale(z):g + scale(center(v) * x)",
        "poly(x, 3) + bs(z, knots=[0.3, 0.6]) + cr(v, knots=[0.5])",
        "C(area) + C(g, contr.sum) + offset(log(1 + z))",
        "s(x, spacing='log') + s(area) + s(z, by=g)",
        "re(g/area) + re(area, 1 + z)",
        "s(x, z) + te(z, v)",
    ],
)
def test_terms_learn_from_the_whole(right, data, written):
    data = data.assign(w=np.arange(len(data)) % 4 / 2, z=data.z.mask(data.index % 50 == 7))
    frame, expected = (og.frame(f"y ~ {right}", d, weights="w") for d in (written(data), data))
    assert (frame.incomplete, frame.notes) == (expected.incomplete, expected.notes)
    assert list(frame.model.index) == list(expected.model.index)
    assert_same_likelihood(frame, expected)
    for variable, profile in expected.model.scope.profiles.items():
        own = frame.model.scope.profiles[variable]
        assert (own.lower, own.upper) == pytest.approx((profile.lower, profile.upper))
        assert (own.typical, own.levels) == (pytest.approx(profile.typical), profile.levels)


def test_quantiles_are_exact(data, written):
    data, levels = data.assign(w=data.index % 3, x=data.x.round(2)), [0.001, 0.10001, 0.5001, 1]
    tables = source_for(written(data)), Table(data)
    for variable, weights in itertools.product("xy", [None, "w"]):
        found, expected = (
            read_rows(table, Scope(), [variable], weights, ())[0].quantiles(
                lambda rows, variable=variable: (rows.numbers(variable), rows.weights), levels
            )
            for table in tables
        )
        assert list(found) == list(expected)


def test_files_that_are_empty_or_incomplete_and_levels_that_are_rare(data, written):
    data = data.assign(day=pd.Timestamp("2020") + pd.to_timedelta(data.index % 90, "D"))
    data.loc[:199, "g"] = None
    data.loc[[398, 399], "g"] = "rare"
    formula, path = "y ~ g + day", written(data[:0], data[:200], data[200:])
    assert_same_fit(og.fit(formula, path), og.fit(formula, data))


def test_files_of_differing_types_and_columns(data, written):
    data["area"] = data.area.where(data.index != 300)
    parts = [data[:180].astype({"area": int}), data[180:200].drop(columns="z"), data[200:]]
    data.loc[180:199, "z"] = np.nan
    assert_same_likelihood(*(og.frame("y ~ area + z", d) for d in (written(*parts), data)))


def test_categories_keep_their_order(data, written):
    data["g"] = pd.Categorical(data.g, ["c", "unused", "a", "b"], ordered=True)
    assert_same_fit(og.fit("y ~ g", written(data)), og.fit("y ~ g", data))


def test_a_rare_category_of_the_response(data, written):
    data.loc[[5, 300], "g"] = "rare"
    fits = (og.fit("g ~ 1", given, "multinomial") for given in (written(data), data))
    assert_same_fit(*fits)


def test_rows_that_are_open_at_both_ends_move_nothing(data, written):
    data = data.assign(lower=data.y.mask(data.index < 170), upper=(data.y + 0.1).mask(data.x > 0.8))
    data.loc[:159, "upper"] = np.nan
    formula = "Interval(lower, upper) ~ center(z) + s(v)"
    assert_same_fit(og.fit(formula, written(data)), og.fit(formula, data))


def test_precision_and_bounds_in_columns(data, written):
    data, family = data.assign(p=1 + data.v, top=1 + data.z), og.family("gaussian")
    for options in ({"precision": "p"}, {"family": family.censored(upper="top")}):
        assert_same_fit(*(og.fit("y ~ x", d, **options) for d in (written(data), data)))


def test_a_file_a_folder_of_keys_and_datasets(data, tmp_path, monkeypatch):
    data.set_axis(data.index[::-1].tolist()).to_parquet(file := tmp_path / "one.parquet")
    data.to_parquet(tmp_path / "keyed", partition_cols=["g", "area"])
    data.to_csv(tmp_path / "text.csv", index=False)
    expected, text = og.frame("y ~ .", data), ds.dataset(tmp_path / "text.csv", format="csv")
    for given in (file, str(file), text, ds.dataset(pa.table(data))):
        assert_same_likelihood(og.frame("y ~ .", given), expected)
    keyed = tmp_path / "keyed", pd.read_parquet(tmp_path / "keyed")
    assert_same_likelihood(*(og.frame("y ~ g + area + x", given) for given in keyed))
    some = ds.dataset(file).filter(ds.field("x") > 0.3)
    assert_same_likelihood(og.frame("y ~ x", some), og.frame("y ~ x", data[data.x > 0.3]))
    monkeypatch.setattr(parquet, "MOST_ENTRIES_KEPT", 10**6)
    assert_same_fit(og.fit("y ~ .", file), og.fit("y ~ .", data))


def test_the_result(data, written, tmp_path):
    data.loc[3, "x"], data["w"] = np.nan, 1 + data.index % 2
    fit = og.fit(["y ~ s(x) + poly(z, 2)", "sigma ~ g"], path := written(data), weights="w")
    expected = fit.predict(data, interval=0.9)
    pd.testing.assert_frame_equal(fit.predict(path, interval=0.9), expected)
    assert list(fit.predict(written(data[:0]))) == ["mu", "sigma"]
    assert len(og.fit("y ~ 1", data).predict(written(data[["g"]]))) == len(data)
    assert_same(*(fit.predict(given, terms=iter(["s(x)"])) for given in (path, data)))
    assert fit.loglik(path) == pytest.approx(fit.loglik())
    assert "s(x)" in str(fit.summary())
    fit.save(tmp_path / "fit.ogive")
    for copy in (og.load(tmp_path / "fit.ogive"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(copy.predict(data, interval=0.9), expected)
    with pytest.raises(og.OgiveError, match="no training rows"):
        fit.predict()
    with pytest.raises(og.OgiveError, match="data in partitions"):
        fit.distribution(path)


def test_an_iteration_takes_one_pass_for_each_block(written, monkeypatch):
    path, passes, total = written(og.datasets.simulate(200, seed=1)), [], Streamed.total
    likelihood = og.frame(["y ~ x1", "sigma ~ x2"], path).posterior().likelihood
    monkeypatch.setattr(Streamed, "total", lambda *given: passes.append(1) or total(*given))
    points = iter(np.random.default_rng(0).normal(size=(6, 4)))
    for _ in range(3):
        passes.clear()
        for block in likelihood.coupled(np.zeros(4)):
            likelihood.value(at := next(points))
            likelihood.quadratic(at, block)
    assert len(passes) == 1 + 2


@pytest.mark.parametrize(
    ("formula", "options", "error", "message"),
    [
        ("y ~ xx", {}, DataError, "Did you mean 'x'"),
        ("y ~ x", {"weights": "ww"}, DataError, "Unknown column 'ww'"),
        ("y ~ x", {"weights": np.ones(400)}, og.OgiveError, "array of weights"),
        ("y ~ x", {"precision": np.ones(400)}, og.OgiveError, "array of precisions"),
        ("y ~ bs(x, df=5)", {}, FormulaError, r"Give knots=.* or use s\(x\)"),
        ("y ~ nn(x, tune=True)", {}, og.OgiveError, "Cross-validation.* data in partitions"),
        ("y ~ log(x - 0.001)", {}, DataError, "one partition.* infinite or undefined"),
        ("I(x - 0.001) ~ z", {"family": "gamma"}, DataError, "one partition.* gamma family needs"),
        ("I(0 * y) ~ z", {}, DataError, "constant, at -?0, in all 400 rows"),
        ("y ~ gap", {}, DataError, "of 400 rows, none is complete.* gap in 400 rows"),
    ],
)
def test_refusals(formula, options, error, message, data, written):
    with pytest.raises(error, match=message):
        og.fit(formula, written(data.assign(gap=np.nan)), **options)


def test_paths_that_lead_to_no_parquet(data, tmp_path):
    with pytest.raises(DataError, match="holds no Parquet file"):
        og.fit("y ~ x", tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        og.fit("y ~ x", tmp_path / "absent.parquet")
    data.to_csv(tmp_path / "data.csv")
    with pytest.raises(DataError, match="pd.read_csv"):
        og.fit("y ~ x", tmp_path / "data.csv")


@pytest.mark.parametrize("step", [1, 400])
def test_a_hazard_has_the_grid_and_the_ties_of_the_whole(step, written, monkeypatch):
    monkeypatch.setattr(excerpt, "DRAWN_ROWS", 400)  # fewer events crowd into heaps by chance
    data = og.datasets.load("gbsg2").sort_values("time")
    data["time"] = np.ceil(data.time / step)
    fits = (og.fit("Surv(time, cens) ~ pnodes", d, "cox") for d in (written(data), data))
    assert_same_fit(*fits)


def test_a_transformation_has_the_strata_and_the_thresholds_of_the_whole(data, written):
    data = data.assign(h=np.where(data.z > 0.5, "high", "low"), grade=pd.qcut(data.y, 4))
    data["grade"] = data.grade.cat.rename_categories(list("dcba"))
    for formula in (["y ~ z + offset(v)", "baseline ~ g:h"], "grade ~ z"):
        assert_same_fit(*(og.fit(formula, d, "transformation") for d in (written(data), data)))


def test_a_lasso_path(data, written):
    formula, engine = "y ~ lasso(x, z, v, g)", og.engine("lasso", penalties=4)
    fit, expected = (og.fit(formula, d, engine=engine) for d in (written(data), data))
    assert_same(fit.coef(), expected.coef())
    with pytest.raises(og.OgiveError, match="Cross-validation .* data in partitions"):
        og.fit(formula, written(data), engine=og.engine("lasso", criterion="cv"))


def test_an_id_is_refused_before_its_levels_are_collected(written, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 10_000)
    monkeypatch.delattr(excerpt.Excerpt, "tally")
    data = pd.DataFrame({"y": np.arange(30_000), "id": [f"case {n}" for n in range(30_000)]})
    with pytest.raises(FormulaError, match="id needs .* coefficients"):
        og.fit("y ~ .", written(data))


def test_subjects_cannot_be_split(data, written):
    family = og.family("joint", subject="g", time="x", marker="z")
    with pytest.raises(og.OgiveError, match="all rows of each g together"):
        og.fit("Surv(v, area > 4) ~ 1", written(data), family)


def labelled_rows():
    rng = np.random.default_rng(0)
    grade = pd.Categorical.from_codes(rng.integers(3, size=300), ["low", "mid", "high"], True)
    ids = pd.array([None, *(2**60 + rng.integers(5, size=299)).tolist()], "Int64")
    columns = {"grade": grade, "id": ids, "g": rng.choice(list("abc"), 300)}
    return pd.DataFrame(columns | {"x": rng.normal(size=300), "y": rng.normal(size=300)})


def test_files_may_differ_in_their_types_and_categories(tmp_path):
    rows = labelled_rows()
    gapped = rows[:100][rows.grade[:100] != "mid"]
    files = [
        rows[:5].assign(g=None),
        gapped.assign(grade=gapped.grade.cat.remove_unused_categories()).astype({"g": "category"}),
        rows[100:],
        rows[:5].assign(g=np.nan),
    ]
    for number, part in enumerate(files):
        part.to_parquet(tmp_path / f"{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    whole = pd.concat([gapped, rows[100:]])
    for formula, family in [("y ~ g + C(id)", "gaussian"), ("grade ~ x + g", "proportional_odds")]:
        model, plain = (og.fit(formula, data, family) for data in (tmp_path, whole))
        pd.testing.assert_series_equal(model.coef(), plain.coef(), atol=1e-4)
        assert_same(model.predict(tmp_path)[5:-5], model.predict(whole))


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_folders_by_key_as_each_library_writes_them(writer, tmp_path):
    rows = labelled_rows()
    rows["g"] = rows.g.map({"a": "a b", "b": "b/c"})
    if writer == "pandas":
        rows.to_parquet(tmp_path, partition_cols=["g"])
    else:
        pl.from_pandas(rows).write_parquet(tmp_path, partition_by=["g", "id"])
    model, plain = (og.fit("y ~ x + g + C(id)", data) for data in (tmp_path, rows))
    pd.testing.assert_series_equal(model.coef(), plain.coef(), atol=1e-4)
