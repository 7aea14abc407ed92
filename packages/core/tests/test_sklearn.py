import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ogive as og
from helpers import assert_same
from ogive.sklearn import (
    OgiveClassifier,
    OgiveRegressor,
    neg_crps,
    neg_log_score,
    predict_distribution,
)


# Some checks fit a response that is an exact function of the columns.
@pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")
@parametrize_with_checks([OgiveRegressor()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([OgiveClassifier()])
def test_scikit_learn_s_checks_of_the_classifier(estimator, check):
    check(estimator)


def test_a_linear_formula_is_weighted_least_squares(data):
    X, weights = data[["x", "z"]].to_numpy(), np.arange(len(data)) % 3
    ours = OgiveRegressor("x0 + x1").fit(X, data.y, weights)
    assert_same(ours.predict(X), LinearRegression().fit(X, data.y, weights).predict(X))
    at = ours.predict_parameters(X)
    assert_same(
        ours.predict_quantiles(X, [0.1, 0.9]), stats.norm.ppf([[0.1], [0.9]], at.mu, at.sigma).T
    )
    assert_same(ours.predict_quantiles(X, 0.5), at.mu)
    logs = stats.norm.logpdf(data.y, at.mu, at.sigma)
    assert_same(neg_log_score(ours, X, data.y, weights), np.average(logs, weights=weights))
    z = (data.y - at.mu) / at.sigma
    crps = at.sigma * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert_same(neg_crps(ours, X, data.y), -crps.mean())


@pytest.mark.parametrize("classes", [2, 3])
def test_the_classifier_is_logistic_regression(classes, data):
    X, y = data[["x", "z"]], pd.qcut(data.y, classes, list("abc")[:classes]).astype(str)
    ours, theirs = (
        OgiveClassifier("x + z").fit(X, y),
        LogisticRegression(C=np.inf, tol=1e-9).fit(X, y),
    )
    assert_same(ours.predict_proba(X), theirs.predict_proba(X), 1e-3)
    assert list(ours.predict(X)) == list(theirs.predict(X))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_keep_their_names_and_types(convert, data):
    X = convert(data[["x", "z", "g"]].rename(columns={"z": "y"}))
    estimator = pickle.loads(pickle.dumps(OgiveRegressor().fit(X, data.y)))
    assert list(estimator.feature_names_in_) == ["x", "y", "g"]
    assert_same(estimator.predict(X), og.fit("y ~ s(x) + s(z) + g", data).predict().mu)


def test_a_search_over_a_pipeline_finds_the_changing_spread(data):
    data["y"] = np.sin(6 * data.x) + np.exp(3 * data.x) * (data.v - 0.5) / 10
    X, y = data[["x"]], data.y
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), OgiveRegressor())
    formulas = ["s(x)", ["y ~ s(x)", "sigma ~ x"]]
    folds = KFold(4, shuffle=True, random_state=0)
    grid = {"ogiveregressor__formula": formulas}
    search = GridSearchCV(pipeline, grid, scoring=neg_log_score, cv=folds).fit(X, y)
    assert search.best_index_ == 1
    direct = og.fit(formulas[1], data).distribution()
    assert_same(predict_distribution(search, X).ppf(0.9), direct.ppf(0.9), 1e-4)
    assert cross_val_score(OgiveRegressor(), X, y, cv=folds).min() > 0.5


def test_a_factor_of_many_levels_is_a_random_effect(data):
    X = data[["x"]].assign(town=[f"town {number}" for number in data.index // 20])
    ours = OgiveRegressor().fit(X[:300], data.y[:300])
    direct = og.fit("y ~ s(x) + re(town)", X.assign(y=data.y)[:300])
    assert_same(ours.predict(X[300:]), direct.predict(X[300:]).mu)


def test_other_families_and_engines(data):
    X, counts = data[["x", "z"]].assign(n=10), np.round(10 * data.v * data.x)
    binomial = OgiveRegressor("Trials(k, n) ~ x", "binomial").fit(X, counts)
    assert_same(binomial.predict(X).sum(), counts.sum())
    tree = OgiveRegressor(engine=og.engine("tree", partition=".", depth=1)).fit(X, data.y)
    assert len(np.unique(tree.predict(X))) == 2


@pytest.mark.parametrize(
    ("formula", "message"),
    [("log(y) ~ x", "TransformedTargetRegressor"), ("z ~ x + z", "names y"), (3, "formula must")],
)
def test_a_wrong_formula_is_refused(formula, message, data):
    with pytest.raises(og.OgiveError, match=message):
        OgiveRegressor(formula).fit(data[["x", "z"]], data.y)


def test_a_missing_value_matters_only_in_a_column_in_use(data):
    X = data[["x", "z"]].assign(z=data.z.where(data.index > 1))
    assert np.isfinite(OgiveRegressor("x").fit(X, data.y).predict(X)).all()
    with pytest.raises(og.OgiveError, match="NaN in 2 rows"):
        OgiveRegressor().fit(X, data.y)
