import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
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
    mu, df = ours.predict_parameters(X).mu.to_numpy(), weights.sum() - 3
    design = np.column_stack([np.ones(len(X)), X])
    leverages = np.sum(design @ np.linalg.inv(design.T * weights @ design) * design, axis=1)
    scale = np.sqrt(weights @ (data.y - mu) ** 2 / df * (1 + leverages))
    exact = stats.t(df, mu, scale)
    assert_same(ours.predict_quantiles(X, [0.1, 0.9]), exact.ppf([[0.1], [0.9]]).T, 1e-5)
    assert_same(ours.predict_quantiles(X, 0.5), mu)
    expected = np.average(exact.logpdf(data.y), weights=weights)
    assert_same(neg_log_score(ours, X, data.y, weights), expected, 1e-5)
    crps = og.family("student_t").distribution([mu, scale, df]).crps(data.y)
    assert_same(neg_crps(ours, X, data.y), -crps.mean(), 1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_classifier_is_logistic_regression(classes, data):
    X, y = data[["x", "z"]], pd.qcut(data.y, classes, list("abc")[:classes]).astype(str)
    ours, design = OgiveClassifier("x + z").fit(X, y), X.assign(one=1.0).to_numpy()
    shares = ours.model_.distribution(plug_in=True).mean().reshape(len(X), -1)
    shares = np.c_[1 - shares, shares] if classes == 2 else shares
    assert ours.predict_proba(X) == pytest.approx(shares, abs=0.005)
    # The log odds are linear, and the likelihood's gradient is zero.
    odds = np.log(shares[:, 1:] / shares[:, :1])
    assert_same(design @ np.linalg.lstsq(design, odds)[0], odds)
    assert np.abs(design.T @ (pd.get_dummies(y).to_numpy() - shares)).max() < 0.01
    assert list(ours.predict(X)) == list(ours.classes_[ours.predict_proba(X).argmax(axis=1)])


def score_by_hand(scorer, X, y, weights, scored_weights):
    scores = []
    for train, test in KFold(2).split(X):
        fit = OgiveRegressor("x").fit(X.iloc[train], y.iloc[train], weights[train])
        rows = np.repeat(test, scored_weights[test])
        scores.append(scorer(fit, X.iloc[rows], y.iloc[rows]))
    return np.mean(scores)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_a_dict", [False, True])
@pytest.mark.parametrize("scorer", [neg_crps, neg_log_score], ids=repr)
def test_a_search_hands_the_scorers_its_weights(scorer, in_a_dict, routing, data):
    X, weights = data[["x"]], np.where(data.x > 0.5, 5, data.index % 2)
    with config_context(enable_metadata_routing=routing):
        regressor = OgiveRegressor("x")
        if routing:
            regressor.set_fit_request(sample_weight=True)
        scoring = (
            {"scoring": {"ours": scorer}, "refit": "ours"} if in_a_dict else {"scoring": scorer}
        )
        search = GridSearchCV(regressor, {"family": ["gaussian"]}, cv=2, **scoring)
        search = pickle.loads(pickle.dumps(search)).fit(X, data.y, sample_weight=weights)
    assert_same(search.best_score_, score_by_hand(scorer, X, data.y, weights, weights))


def test_routing_gives_each_scorer_the_weights_that_it_requests(data):
    X, weights, others = data[["x"]], np.where(data.x > 0.5, 5, 1), np.arange(len(data)) % 3
    requests = {"same": (True, weights), "other": ("other", others), "none": (False, weights**0)}
    with config_context(enable_metadata_routing=True):
        scoring = {n: neg_crps.set_score_request(sample_weight=r) for n, (r, _) in requests.items()}
        regressor = OgiveRegressor("x").set_fit_request(sample_weight=True)
        given = {"sample_weight": weights, "other": others}
        found = cross_validate(regressor, X, data.y, scoring=scoring, cv=2, params=given)
    for name, (_, own) in requests.items():
        assert_same(found[f"test_{name}"].mean(), score_by_hand(neg_crps, X, data.y, weights, own))


@pytest.mark.parametrize(("weight", "message"), [(-1, "negative"), (np.nan, "NaN"), (0, "zero")])
def test_a_scorer_refuses_weights_that_mean_nothing(weight, message, data):
    regressor = OgiveRegressor("x").fit(data[["x"]], data.y)
    with pytest.raises(ValueError, match=message):
        neg_crps(regressor, data[["x"]], data.y, np.full(len(data), weight))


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
    assert_same(binomial.predict(X).sum(), counts.sum(), 1e-3)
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
