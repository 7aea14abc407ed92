import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive as og
from helpers import assert_same
from ogive.testing import Example


def test_one_mask_covers_every_column_before_anything_is_learnt(any_part):
    data = any_part.data().assign(w=1.0, shift=0.0, extra=np.linspace(0, 1, any_part.rows))
    gappy = data.copy()
    gappy.loc[:5, "x"] = 1000.0
    for row, column in enumerate(["y", "z", "g", "w", "shift", "extra"]):
        gappy.loc[row, column] = None
    formula = any_part.formula + " + center(extra) + offset(shift)"
    model = any_part.fit(gappy, formula, weights="w")
    assert_same(model.coef(), any_part.fit(data[6:], formula, weights="w").coef())
    assert "6 rows dropped" in str(model.summary())
    assert model.residuals().index.equals(data.index[6:])


def test_unused_columns_have_no_effect(any_term_or_engine, data):
    cluttered = data.assign(empty=np.nan, id=[f"id{n}" for n in data.index], lists=[[]] * len(data))
    assert_same(any_term_or_engine.fit(cluttered).predict(), any_term_or_engine.fit(data).predict())


@pytest.mark.parametrize(
    ("name", "written"),
    [(name, name) for name in ["Solar.R", "s", "scale", "class", "größe", "µ", "np", "lambda", "C"]]
    + [(name, f"`{name}`") for name in ["body mass", "a-b", "a.b c", "2x", "a^b", "it's", "x~y"]],
)
def test_awkward_names(name, written, data, tmp_path):
    renamed = data.rename(columns={"x": name, "z": "a b"})
    model = og.fit([f"y ~ s({written}) + np.log(`a b`)", f"sigma ~ {written}"], renamed)
    plain = og.fit(["y ~ s(x) + np.log(z)", "sigma ~ x"], data)
    model.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").predict(renamed), plain.predict(data))
    assert_same(model.coef()["sigma", name], plain.coef()["sigma", "x"])
    assert model.centiles().index.name == name
    as_response = og.fit(f"{written} ~ z", data.rename(columns={"y": name}))
    assert_same(as_response.loglik(), og.fit("y ~ z", data).loglik())


def test_backticked_names_that_differ_in_punctuation_keep_their_own_state(data):
    renamed = data.assign(x=data.x + 5).rename(columns={"x": "a b", "z": "a-b"})
    model = og.fit("y ~ center(`a b`) + center(`a-b`)", renamed)
    assert_same(model.coef()["mu", "Intercept"], data.y.mean())


def read_only(frame):
    columns = {name: frame[name].to_numpy(copy=True) for name in frame}
    for column in columns.values():
        column.setflags(write=False)
    return columns


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.set_axis(np.zeros(len(d), int)),
        lambda d: d.set_axis(d.index[::-1]),
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype({"z": "int8", "flag": bool, "x": "float32", "g": "category"}),
        lambda d: d.astype({"z": "uint8", "flag": "boolean", "g": "string"}),
        lambda d: d.astype(object),
        lambda d: d.to_dict("list"),
        read_only,
        pl.from_pandas,
        lambda d: pl.from_pandas(d).cast({"g": pl.Categorical, "z": pl.Int8}),
        lambda d: pl.from_pandas(d).cast({"g": pl.Enum(["a", "b", "c"]), "flag": pl.Boolean}),
        pa.Table.from_pandas,
        lambda d: pa.Table.from_pandas(d.astype({"g": "category"})),
    ],
)
def test_storage_type_does_not_matter(convert, any_term):
    data = any_term.data()
    data = data.assign(x=data.x.astype("float32").astype(float), z=np.round(100 * data.z))
    data["flag"] = np.arange(len(data)) % 2.0
    data.loc[3, ["y", "g"]] = None
    formula = any_term.formula + " + flag + I(z * z) + z:I(z^2)"
    before, given = data.copy(), convert(data)
    model, clean = any_term.fit(given, formula), any_term.fit(data, formula)
    assert_same(model.coef(), clean.coef())
    assert_same(model.predict(given), clean.predict(data))
    pd.testing.assert_frame_equal(data, before)


def test_changing_the_data_afterwards_does_not_change_the_fit(data):
    columns = {name: data[name].to_numpy(copy=True) for name in ("x", "y")}
    model = og.fit("y ~ x", columns)
    before = model.residuals()
    columns["y"][:] = 0
    assert_same(model.residuals(), before)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ s(x)", "y ~ log(x)", "x ~ y", "y ~ s(z, by=x)"])
@pytest.mark.parametrize(
    ("spoil", "shown"),
    [
        (lambda x: x.str.replace(".", ",").where(x.index != 0, "1,5"), "'1,5'"),
        (lambda x: x.where(x.index != 7, "n/a"), "'n/a'"),
    ],
)
def test_numbers_read_as_text(formula, spoil, shown, data):
    with pytest.raises(og.OgiveError, match=f"x must hold numbers, but {shown}"):
        og.fit(formula, data.assign(x=spoil(data.x.astype(str))))


def test_text_becomes_many_dummies_only_on_request(data):
    data["code"] = (np.arange(len(data)) % 40).astype(str)
    with pytest.raises(og.OgiveError, match=r"numbers as text.*C\(code\)"):
        og.fit("y ~ code", data)
    assert len(og.fit("y ~ C(code)", data).coef()["mu"]) == 40
    with pytest.raises(og.OgiveError, match=r"dates as text.*to_datetime"):
        og.fit("y ~ day", data.assign(day=pd.date_range("2020", periods=len(data)).astype(str)))


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_date_is_a_number_of_days(unit, any_term):
    data = any_term.data()
    days = np.round(1000 * data.x) + 18000
    dated = data.assign(x=pd.to_datetime(days, unit="D").dt.as_unit(unit))
    model, plain = any_term.fit(dated), any_term.fit(data.assign(x=days))
    assert_same(model.coef(), plain.coef())
    for x in (
        dated.x.dt.as_unit("ms"),
        dated.x.dt.date,
        dated.x.astype(str),
        dated.x.dt.tz_localize("UTC"),
    ):
        assert_same(model.predict(dated.assign(x=x)), plain.predict())


def test_a_date_compares_with_text(data):
    data["day"] = pd.Timestamp("2016-12-01") + pd.to_timedelta(np.arange(len(data)) % 60, "D")
    model = og.fit("y ~ I(day >= '2017-01-01') + I('2016-12-25' == day)", data)
    flags = data.assign(a=data.day.dt.year == 2017, b=data.day.dt.day_of_year == 360)
    assert_same(model.coef(), og.fit("y ~ a + b", flags).coef())


def test_an_event_time_without_a_family_gets_advice(data):
    data["time"] = np.exp(data.y)
    for family, advised in (("gaussian", True), ("weibull", False)):
        notes = og.fit("Surv(time, v > 0.2) ~ x", data, family).summary().notes
        assert any("negative times" in note for note in notes) == advised


def test_a_date_that_comes_back_as_a_number_is_refused(data):
    model = og.fit("y ~ day", data.assign(day=pd.date_range("2020", periods=len(data))))
    with pytest.raises(og.OgiveError, match="'day' held a date"):
        model.predict({"day": [2020]})


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        (lambda d: d.assign(x=d.x.where(d.index != 2, np.inf)), "y ~ s(x)", "1 row.*x = inf"),
        (lambda d: d.assign(y=d.y.where(d.index != 2, -np.inf)), "y ~ x", "y = -inf"),
        (lambda d: d.assign(x=d.x.where(d.index != 2, -3)), "y ~ log(x)", r"log\(x\).*x = -3"),
        (lambda d: d.assign(x=0), "y ~ offset(log(x))", "400 rows.*x = 0"),
        (lambda d: d[:0], "y ~ x", "No rows"),
        (lambda d: d.assign(x=np.nan), "y ~ x", "No rows.*x in 400 rows"),
        (lambda d: d.assign(y=2.0), "y ~ x", "y is constant"),
        (lambda d: d.assign(w=-1), "y ~ x", "'w' must be finite and not negative.*-1"),
        (lambda d: pd.concat([d, d.x], axis=1), "y ~ x", "several columns named 'x'"),
        (lambda d: d.to_numpy(), "y ~ x", "not a ndarray"),
    ],
)
def test_impossible_data(change, formula, message, data):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(formula, change(data.assign(w=1)), weights="w")


def test_aliased_columns_are_named_and_the_fit_goes_on(any_term_or_engine):
    example = any_term_or_engine
    data = example.data()
    data = data.assign(twice=2 * data.z + 1, fixed=0.1, lone="only")
    data["g"] = pd.Categorical(data.g, ["unused", "a", "b", "c"])
    model = example.fit(data, example.formula + " + twice + fixed + lone")
    assert_same(model.predict(), example.fit().predict(), 1e-4)
    notes = " ".join(model.summary().notes)
    assert all(name in notes for name in ["twice in mu", "fixed in mu", "unused", "lone"])


def test_a_smooth_beside_its_own_linear_term_or_on_a_constant(data):
    alone = og.fit("y ~ s(x)", data)
    model = og.fit("y ~ x + s(x) + s(fixed)", data.assign(fixed=3.3))
    assert_same(model.predict(), alone.predict(), 1e-4)
    assert_same(model.edf, alone.edf, 1e-3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("I(n^2)", lambda n: n**2),
        ("I(n^2 + 1)", lambda n: n**2 + 1),
        ("I((n+1)^2)", lambda n: (n + 1) ** 2),
        ("I(n > 2 & n < 7)", lambda n: n.between(3, 6)),
        ("I(n == 1 | n == 3 & n > 2)", lambda n: n.isin([1, 3])),
        ("I(!n %in% c(1, 3) && n != 4)", lambda n: ~n.isin([1, 3, 4])),
        ("I(n * n %in% c(1, 3) + 2)", lambda n: n * n.isin([1, 3]) + 2),
        ("I((n - 1) %in% c(1) - -n^2 %in% c(-9))", lambda n: 1 * (n == 2) - (n == 3)),
        ("I(~(n > 2) | (n == 5) == TRUE)", lambda n: n.isin([0, 1, 2, 5])),
    ],
)
def test_operators_mean_what_they_do_in_r(written, meant, data):
    data["n"] = np.arange(len(data)) % 9
    expected = og.fit("y ~ v", data.assign(v=meant(data.n))).coef()
    assert_same(og.fit(f"y ~ {written}", data).coef(), expected)


@pytest.mark.parametrize("distinct", [2, 3, 5])
def test_few_distinct_values_give_a_smaller_basis(distinct, data):
    data["x"] = np.floor(distinct * data.x)
    model = og.fit("y ~ s(x)", data)
    assert model.converged
    assert len(model.coef()["mu"]) == max(distinct, 4)
    assert model.edf <= distinct + 1 + 1e-4  # what the engine counts as no flexibility


@pytest.mark.parametrize("value", [0, -1, 2.5])
def test_a_response_outside_the_support(value, any_family):
    data = any_family.data()
    data.loc[:2, "y"] = value
    at_time_zero = value == 0 and any_family.family == "cox"
    if at_time_zero or np.isfinite(any_family.truth(data).logpdf(data.y)).all():
        assert np.isfinite(
            og.frame(any_family.formula, data, any_family.family).posterior().start()
        ).all()
    else:
        with pytest.raises(
            og.OgiveError, match=f"3 rows, the first being {value}.*would do.*gaussian"
        ):
            any_family.fit(data)


@pytest.mark.parametrize(
    ("coding", "advice"), [([1, 2], "status == 2"), (["no", "yes"], "status == ")]
)
def test_other_codings_of_yes_and_no(coding, advice, data):
    data["status"] = np.array(coding)[(data.y > data.y.median()).astype(int)]
    with pytest.raises(og.OgiveError, match=advice):
        og.fit("status ~ x", data, "binomial")
    model = og.fit(f"status == {coding[1]!r} ~ 1", data, "binomial")
    assert_same(model.predict().mu, 0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: og.fit("y ~ x", d, "gausian"), "Did you mean 'gaussian'"),
        (lambda d: og.fit("y ~ x", d, "BCT"), "called 'bct'"),
        (lambda d: og.fit("y ~ x", d, "NBI"), "called 'negbin'"),
        (lambda d: og.fit("y ~ x", d, engine="newten"), "Did you mean 'newton'"),
        (lambda d: og.fit("y ~ ss(x)", d), "Did you mean 's'"),
        (lambda d: og.fit("y ~ pb(x)", d), "called 's'"),
        (lambda d: og.fit("y ~ lgo(x)", d), "Did you mean 'log'"),
        (lambda d: og.fit("y ~ s(x, kk=5)", d), "Did you mean 'k'"),
        (lambda d: og.fit("y ~ s(x, k=2.5)", d), "whole number"),
        (lambda d: og.fit("y ~ s(x, k=kk)", d), "context"),
        (lambda d: og.fit("y ~ s()", d), "Cannot read s"),
        (lambda d: og.fit("y ~ s(x):g", d), "by="),
        (lambda d: og.fit(["y ~ x", "sigam ~ x"], d), "Did you mean 'sigma'"),
        (lambda d: og.fit(["y ~ x", "mu ~ x"], d), "two formulas"),
        (lambda d: og.fit("y ~ xx", d), "column 'xx'. Did you mean 'x'"),
        (lambda d: og.fit("y ~ x", d, weights="zz"), "Did you mean 'z'"),
        (lambda d: og.fit("y ~ x", d, weights=[1, 2]), "each of the 400 rows"),
        (lambda d: og.fit("y ~ x", d, weights=d.z[::-1]), "another order"),
        (lambda d: og.fit("y ~ x | z", d), "formula of its own"),
        (lambda d: og.fit("y ~ re(1 + x | g)", d), r"as re\(g, 1 \+ x\)"),
        (lambda d: og.fit("y ~ x + x^2", d), r"Write I\(x\^2\)"),
        (lambda d: og.fit("y ~ I(ifelse(x > 0, x, z))", d), "called 'where'"),
        (lambda d: og.fit("y ~ x", d).predict(d.iloc[0]), "not a Series"),
        (lambda d: og.fit("y ~ x + z", d).predict(d[["x"]]), "lacks the column 'z'"),
        (lambda d: og.fit("cbind(y, z) ~ x", d), r"Trials\(s, s \+ f\)"),
        (lambda d: og.family("gamma", links="identity"), "links={'mu': 'identity'}"),
        (lambda d: og.fit("y ~ .", d.assign(id="P" + d.index.astype(str))), "id has another"),
        (lambda d: og.fit("y ~ x", d.assign(y=pd.qcut(d.y, 3))), "proportional_odds"),
        (lambda d: og.fit("y ~ (x", d), "Cannot read"),
        (lambda d: og.fit("x + z", d), "needs one '~'"),
        (lambda d: og.fit("y + z ~ x", d), "one response"),
        (lambda d: og.fit("y ~ I(x - x.mean())", d), "each row by itself"),
        (lambda d: og.fit("y ~ I(x * u)", d, context={"u": d.z}), "Make it a column"),
        (lambda d: og.engine("newton", max_iteration=3), "Did you mean 'max_iterations'"),
        (lambda d: og.engine("newton", criterion="rmel"), "Did you mean 'reml'"),
        (lambda d: og.family("gamma", link={}), "Did you mean 'links'"),
        (lambda d: og.family("gamma", links={"mu": "logg"}), "Did you mean 'log'"),
        (lambda d: og.fit("y ~ s(x)", d).predict(exclude="s(z)"), r"Did you mean 's\(x\)'"),
        (lambda d: og.fit("y ~ x", d).plot("centile"), "Did you mean 'centiles'"),
        (lambda d: og.datasets.load("mcylce"), "Did you mean 'mcycle'"),
    ],
)
def test_mistakes_are_named(call, message, data):
    with pytest.raises(og.OgiveError, match=message):
        call(data)


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("y ~ s(x, k=10**6)", "limit is 5,000"),
        ("y ~ C(id)", "limit is 5,000"),
        ("y ~ s(x, by=C(id))", "limit is 5,000"),
        ("y ~ poly(x, 10**6)", "at most 200"),
        ("y ~ (x + z + g)**50", "at most 5,000 terms"),
        ("y ~ " + "*".join(f"I(x + {n})" for n in range(40)), "at most 5,000 terms"),
        ("y ~ " + "(" * 10**4 + "x" + ")" * 10**4, "100 levels"),
        ("y ~ I(" + "-" * 10**4 + "x)", "nested|Cannot read"),
        ("y ~ I(" + "x + " * 200 + "x)", "100 levels"),
        ("y ~ I(x * 9**9**9)", "infinite"),
    ],
    ids=lambda text: text[:24],
)
def test_unbounded_work_is_refused(formula, limit):
    with pytest.raises(og.OgiveError, match=limit):
        og.fit(formula, Example(rows=6000).data().assign(id=np.arange(6000)))


GRADES = ["low", "mid", "high", "top"]
CONTAINERS = {
    "nullable": lambda d: d,
    "arrow dtypes": lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.Table.from_pandas,
    "polars": lambda d: pl.from_arrow(pa.Table.from_pandas(d)),
    "arrays": lambda d: {name: pa.array(column) for name, column in d.items()},
    "objects": lambda d: d.astype(object),
    "lists": lambda d: pa.Table.from_pandas(d).to_pydict(),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("first", "dtype"), [(2**60, "Int64"), (-(2**62), "Int64"), (2**64 - 20, "UInt64")]
)
def test_long_ids_keep_their_digits_beside_a_missing_one(container, first, dtype, data):
    ids = pd.array([None, *(first + area for area in data.area.tolist()[1:])], dtype)
    long = CONTAINERS[container](data.assign(area=ids))

    def fit(rows, first):
        borders = {first + area: [first + area + 1] for area in range(9)}
        terms = f"I(area == {first + 3}) + I(area > {first + 6}) + I(area % 2 == 1)"
        formulas = [f"y ~ {terms} + re(area/g, sd=1)", "sigma ~ mrf(area, neighbors=nb, sp=9)"]
        return og.fit(formulas, rows, context={"nb": borders})

    assert_same(fit(long, first).predict(long)[1:], fit(data[1:], 0).predict())


def test_long_ids_in_folds_and_trees(data):
    data["area"] = data.area.astype("Int64").mask(data.index == 0)
    long = data.assign(area=data.area + 2**60)
    first, second = (
        og.cross_validate("y ~ C(area > 0) + z", d, groups="area", folds=10).pointwise.fold
        for d in (data.assign(area=data.area + 1), long)
    )
    assert first.equals(second)
    tree = og.engine("tree", partition="C(area)")
    assert_same(*(og.fit("y ~ 1", d, engine=tree).predict(d) for d in (data, long)))


def test_ids_that_floats_have_blurred_are_refused(data):
    with pytest.raises(og.OgiveError, match="id holds floats such as 1.15292.*Int64"):
        og.fit("y ~ re(id)", data.assign(id=data.area + 2.0**60))


@pytest.mark.parametrize(
    "convert",
    [
        CONTAINERS["arrow dtypes"],
        pa.Table.from_pandas,
        lambda d: {"x": d.x.to_numpy(), "grade": pa.array(d.grade)},
        lambda d: pl.from_pandas(d).cast({"grade": pl.String}).cast({"grade": pl.Enum(GRADES)}),
        lambda d: pa.concat_tables(
            pa.Table.from_pandas(part.assign(grade=part.grade.cat.remove_unused_categories()))
            for part in (d[:200][d.grade[:200] != "mid"], d[(d.index >= 200) | (d.grade == "mid")])
        ),
    ],
)
def test_ordered_categories_keep_their_order(convert, data):
    data["grade"] = pd.qcut(data.y, 4, GRADES)
    given, plain = (og.fit("grade ~ x", d, "proportional_odds") for d in (convert(data), data))
    pd.testing.assert_series_equal(given.coef(), plain.coef())


@pytest.mark.parametrize("term", ["g", "C(g)", "I(g == 'é')", "s(x, by=g)", "re(g)", "lasso(g)"])
def test_outer_spaces_and_unicode_form_make_no_level(term, data):
    data["g"] = data.g.replace("c", "é")
    spellings = {"a": " a", "b": "b\u00a0", "é": "e\u0301"}
    typed = data.assign(g=data.g.where(data.index % 3 > 0, data.g.map(spellings)))
    model, plain = (og.fit(f"y ~ {term}", d) for d in (typed, data))
    pd.testing.assert_series_equal(model.coef(), plain.coef())
    assert_same(plain.predict(typed.astype({"g": "category"})), plain.predict())


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ C(g)", "y ~ re(g)", "y ~ I(g == 'a')"])
def test_levels_that_differ_in_case_are_shown_unless_declared(formula, data):
    data.loc[390:, "g"] = "A"
    with pytest.warns(og.DataWarning, match="'g'.*'[aA]' and '[aA]'"):
        og.fit(formula, data)
    og.fit(formula, data.astype({"g": "category"}))


def test_a_row_of_units_leaves_the_numbers_as_they_are(data):
    data = data[["y", "area", "g"]]
    header, rest = data.to_csv(index=False).split("\n", 1)
    sheet = pd.read_csv(io.StringIO(f"{header}\nmm,years,\n{rest}"))
    assert_same(og.fit("y ~ area + g", sheet).coef(), og.fit("y ~ area + g", data).coef())
    scores = (og.cross_validate("y ~ area + g", d, groups="area") for d in (sheet, data))
    assert_same(*(score["log_score"] for score in scores))
    with pytest.raises(og.OgiveError, match="'years'"):
        og.fit("area ~ 1", sheet)


def test_series_in_a_dict_are_matched_by_index(data):
    model, shuffled = og.fit("y ~ x + z", data), {n: data[n].sort_values() for n in "xyz"}
    assert_same(og.fit("y ~ x + z", shuffled).coef(), model.coef())
    assert_same(model.predict(shuffled).sort_index(), model.predict())
    for z in (data.z.set_axis(data.index + 1), data.z.to_numpy()):
        with pytest.raises(og.OgiveError, match="different indexes"):
            og.fit("y ~ x + z", shuffled | {"z": z})


@pytest.mark.parametrize("term", ["s(x", "te(x, z, k=4", "tp(x, k=8", "re(area", "mrf(area"])
def test_a_boolean_by_is_a_factor(term, data):
    data["flag"] = (data.v > 0.5).astype("boolean").mask(data.index == 0)
    data["f"], data["v"] = data.flag.map({True: "y", False: "n"}), data.v.mask(data.index == 0)
    term += ", neighbors=neighbors" * term.startswith("mrf")
    factor = Example().fit(data, f"y ~ {term}, by=f)").predict()
    for by in ("flag", "v > 0.5"):
        assert_same(Example().fit(data, f"y ~ {term}, by={by})").predict(), factor)


def test_a_field_for_each_level_is_the_fit_to_each_level(data):
    term = "mrf(area, neighbors=neighbors, sp=1e-6"
    joint = Example().fit(data.astype({"g": "category"}), f"y ~ {term}, by=g)").predict().mu
    assert_same(joint, data.groupby(["g", "area"]).y.transform("mean"), 1e-6)


@pytest.mark.parametrize("term", ["s(x, by=a*b)", "re(g, 1 + a/b)", "fs(x, a*b)", "re(a - b)"])
def test_labels_are_never_added_or_multiplied(term, data):
    labels = pd.Categorical(data.area + 1)
    with pytest.raises(og.OgiveError, match="arithmetic on the labels"):
        og.fit(f"y ~ {term}", data.assign(a=labels, b=labels))


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize("test", ["d > 0.1", "d == 0.1", "0.7 <= d", "d * 0.1 > 0.03", "d != 0.3"])
def test_a_condition_on_float32_agrees_with_pandas(dtype, test, data):
    doses = np.resize(np.float32([0.05, 0.1, 0.3, 0.7, 0.9]), len(data))
    data = data.assign(d=pd.Series(doses, dtype=dtype), met=eval(test, {"d": pd.Series(doses)}))
    assert_same(og.fit(f"y ~ I({test})", data).coef(), og.fit("y ~ met", data).coef())
    groups = og.fit("y ~ C(d)", data)
    assert_same(groups.predict({"d": [0.1, float(doses[1])]}), groups.predict()[1:2].iloc[[0, 0]])


@pytest.mark.parametrize("term", ["bs(x, 7)", "bs(x, df=4, degree=1)", "poly(x, 3)", "scale(x)"])
def test_learnt_columns_count_weights_as_repeats(term, data):
    weights = np.where(data.x > 0.7, 9, data.index % 3)
    weighted = og.fit(f"y ~ {term}", data, weights=weights)
    assert_same(weighted.coef(), og.fit(f"y ~ {term}", data.loc[data.index.repeat(weights)]).coef())


def test_an_unordered_arrow_dictionary_is_sorted_unless_pandas_declared_it(data):
    declared = data.assign(g=pd.Categorical(data.g, ["b", "c", "a"]))
    coded = {"y": data.y.to_numpy(), "g": pa.array(data.g.tolist()).dictionary_encode()}
    for table, frame in ((pa.table(coded), data), (pa.Table.from_pandas(declared), declared)):
        pd.testing.assert_series_equal(og.fit("y ~ g", table).coef(), og.fit("y ~ g", frame).coef())
