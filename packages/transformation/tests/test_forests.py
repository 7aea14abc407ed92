import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ogive as og
import workloads
from ogive.testing import Example
from ogive_transformation.trees import skeleton, summaries
from ogive_transformation.trees.local_fit import LocalFitter
from ogive_transformation.trees.newton import maximise
from ogive_transformation.trees.skeleton_fit import SkeletonFitter

PARTITION = ["x1", "x2", "x3", "x4"]


def forest(**options):
    return og.engine("forest", **{"partition": PARTITION, "trees": 20} | options)


@pytest.fixture(scope="module")
def steps():
    return workloads.steps(3000, 1)


@pytest.fixture(scope="module")
def new():
    return workloads.steps(500, 2)


def distances(fit, formula, family, data, rows):
    """From each row's local fit to the default engine's fit to the same weights: the root mean
    square over the coefficients, in standard errors."""
    for k, weights in enumerate(fit.neighbours(rows).toarray()):
        # A tiny weight for every row keeps the terms' bases as they are in the forest.
        weights = weights / (weights @ weights) + 1e-12
        with np.errstate(all="ignore"):
            exact = og.fit(formula, data, family, weights=weights)
        local = fit.distribution(rows.iloc[[k] * len(data)].assign(z=data.z.to_numpy()))
        loss = exact.loglik() - weights @ local.logpdf(data.y.to_numpy())
        yield np.sqrt(2 * max(loss, 0) / exact.edf)


@pytest.mark.parametrize(
    ("formula", "family", "tolerance", "allowed"),
    [
        ("y ~ 1", og.family("transformation", support=(-2, 4)), 0.05, 0.08),
        ("y ~ 1", og.family("transformation", support=(-2, 4)), 0, 0.02),
        ("y ~ z", "student_t", 0, 0.05),
        ("y ~ 1", "gaussian", 0.05, 0.08),
    ],
)
def test_the_local_fit_maximises_the_weighted_likelihood(
    formula, family, tolerance, allowed, steps, new
):
    data, engine = steps.assign(z=steps.x5), forest(tolerance=tolerance, min_leaf=30, shrink=False)
    fit = og.fit(formula, data, family, engine, seed=1)
    assert np.isfinite(fit.estimate.cells) == (tolerance > 0)
    found = np.array(list(distances(fit, formula, family, data, new[:6])))
    assert np.sqrt(np.mean(found**2)) < allowed


def treated(data):
    rng = np.random.default_rng(0)
    w = rng.binomial(1, 0.3 + 0.4 * data.x1)
    y = data.y + w * data.x4
    time, seen = np.exp(y / 2), rng.binomial(1, 0.7, len(y))
    return data.assign(w=w, y=y, n=rng.poisson(time), b=1 * (y > 1), time=time, seen=seen)


@pytest.mark.parametrize(
    ("formula", "family", "centre"),
    [
        ("y ~ w", "gaussian", "w"),
        ("b ~ w", "binomial", "w"),
        ("y ~ w", "student_t", "w"),
        ("y ~ w", "transformation", "w"),
        ("Surv(time, seen) ~ w", "weibull_hazards", "w"),
        ("n ~ x5 + x6 + x7", "poisson", None),
    ],
)
def test_skeletons_keep_the_tolerance(formula, family, centre, steps, new):
    fit = og.fit(formula, treated(steps), family, forest(centre=centre, min_leaf=80), seed=1)
    estimate, held_out = fit.estimate, np.arange(0, 3000, 50)
    fitter = estimate.fitter(fit.model)
    for leaves, own in [
        (estimate.trees.leaves(new[PARTITION][:60].to_numpy().T), None),
        (estimate.woods.leaves[:, held_out], held_out),
    ]:
        weights = fitter.neighbours.weights(leaves, own)
        assert len(fitter.skeletons[0].rows) < weights.nnz / 60 / 4
        assert fitter.attempts(leaves, own)[1].mean() > 0.8

        found = fitter(leaves, own)[0]
        with np.errstate(all="ignore"):
            exact = maximise(fitter.model, weights, found, 1e-9).u
        top, reached = (fitter.model.quadratic(weights, u)[0] for u in (exact, found))
        squares = (
            2 * abs(top - reached) * fitter.neighbours.effective_rows(weights) / found.shape[1]
        )
        assert np.sqrt(np.mean(squares)) < 0.025


def test_skeletons_stand_in_for_groups_and_for_rows_in_several_runs(steps, new, monkeypatch):
    monkeypatch.setattr(skeleton, "ROWS_AT_ONCE", 50)
    fit = og.fit("y ~ 1", steps, engine=forest(shrink=False, min_leaf=30), seed=1)
    assert np.isfinite(fit.estimate.cells)
    assert len(fit.estimate.fitter(fit.model).skeletons[0].rows) == 3
    np.testing.assert_allclose(fit.predict(new).mu, fit.neighbours(new) @ steps.y, atol=0.01)


def test_skeletons_agree_with_weighted_least_squares_on_a_rare_column(steps, new):
    data = steps.assign(rare=1.0 * (np.arange(3000) < 4), times=1 + np.arange(3000) % 3)
    data = pd.concat([data[:2900], data[2800:2900].assign(x1=0.5)])  # some equal in the node model
    engine = forest(min_leaf=150, fraction=0.5, shrink=False)
    fit = og.fit("y ~ x5 + x6 + rare", data, engine=engine, weights="times", seed=1)
    assert isinstance(fit.estimate.fitter(fit.model), SkeletonFitter)
    x, rows = np.column_stack([np.ones(3000), data[["x5", "x6", "rare"]]]), new[:40]
    found, weights = fit.coef(rows)["mu"].to_numpy(), fit.neighbours(rows).toarray()
    seen = weights @ data.rare > 0
    assert 0 < seen.sum() < 40
    for own, w, size in zip(found, weights, 3 + seen, strict=True):
        scaled = x[:, :size].T * w
        exact = np.linalg.solve(scaled @ x[:, :size], scaled @ data.y)
        np.testing.assert_allclose(own[:size], exact, atol=1e-3)
    assert abs(found[~seen, 3]).max() < 2 * abs(found[seen, 3]).max()


def test_with_skeletons_a_row_has_one_answer(steps, new, tmp_path):
    fit = og.fit("n ~ w", treated(steps), "poisson", forest(centre="w", min_leaf=80), seed=1)
    fit.save(tmp_path / "forest")
    together = fit.coef(new)
    assert isinstance(fit.estimate.fitter(fit.model), SkeletonFitter)
    for rows in (new[7:8], new[::-3]):
        alone = og.load(tmp_path / "forest").coef(rows)
        np.testing.assert_allclose(alone, together.loc[rows.index], rtol=0, atol=1e-10)


@pytest.mark.parametrize("family", ["weibull_hazards", "cox_type"])
def test_centring_shifts_the_baseline_and_leaves_its_slope(family, steps):
    engine = forest(centre="w", trees=4, min_leaf=40)
    fit = og.fit("Surv(time, seen) ~ w", treated(steps[:400]), family, engine, seed=1)
    (piece,) = fit.estimate.fitter(fit.model).model.pieces
    np.testing.assert_allclose(piece.design @ fit.estimate.centring.level - [1, 0], 0, atol=1e-9)


def test_a_tight_tolerance_takes_no_skeletons(steps):
    fit = og.fit("y ~ w", treated(steps), engine=forest(centre="w", min_leaf=80, tolerance=0.01))
    assert not isinstance(fit.estimate.fitter(fit.model), SkeletonFitter)


def test_equal_rows_are_fitted_once(steps, monkeypatch):
    fit, calls, call = og.fit("y ~ 1", steps, engine=forest(), seed=1), [], LocalFitter.__call__
    size = len(pickle.dumps(fit.estimate))
    monkeypatch.setattr(LocalFitter, "__call__", lambda *given: calls.append(1) or call(*given))
    for method in ("predict", "distribution", "loglik", "residuals", "scores", "coef"):
        for asked in (fit, fit.out_of_bag()):
            getattr(asked, method)()
    assert len(calls) == 2
    for rows in range(1, 6):
        fit.predict(steps[:rows])
    fit.predict(steps.copy())
    assert len(calls) == 2 + 5
    assert len(pickle.dumps(fit.estimate)) == size


def test_a_remembered_answer_is_never_stale(steps, new):
    fit, rows = og.fit("y ~ 1", steps[:500], engine=forest(), seed=1), new.copy()

    def afresh(rows):
        return dataclasses.replace(fit, estimate=dataclasses.replace(fit.estimate)).coef(rows)

    fit.coef(rows)
    rows.loc[3, "x1"] = 1 - rows.x1[3]
    changed = fit.coef(rows)
    pd.testing.assert_frame_equal(changed, afresh(rows))
    changed.iloc[:] = 0
    pd.testing.assert_frame_equal(fit.coef(rows), afresh(rows))
    chunks = [new[first : first + 100] for first in (0, 0, 100, 200) * 4]
    with ThreadPoolExecutor(4) as pool:
        for chunk, found in zip(chunks, pool.map(fit.coef, chunks), strict=True):
            pd.testing.assert_frame_equal(found, afresh(chunk))


def test_a_large_forest_is_summarised_from_a_sample(steps, monkeypatch):
    data = steps.assign(times=1 + 4 * (steps.x1 > 0.5))
    fit = og.fit("y ~ 1", data, engine=forest(), weights="times", seed=1)
    whole = fit.summary()
    monkeypatch.setattr(summaries, "MOST_ROWS_SUMMARISED", 1000)
    sampled = fit.summary()
    np.testing.assert_allclose(sampled.coefficients, whole.coefficients, atol=0.1)
    assert "estimated from" in str(sampled)
    about = float(str(sampled).split("about ")[1].split()[0])
    assert about == pytest.approx(fit.out_of_bag().loglik(), rel=0.05)


def test_a_strong_signal_is_not_blurred_by_taking_rows_together():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=3000)
    data = {"x": x, "y": rng.normal(1000 * np.floor(4 * x), 1)}
    fit = og.fit("y ~ 1", data, engine=forest(partition="x"), seed=1)
    inside = np.add.outer(np.arange(4), np.linspace(0.2, 0.8, 20)).ravel()
    found = fit.predict({"x": inside / 4})
    assert np.sqrt(np.mean((found.mu - 1000 * np.floor(inside)) ** 2)) < 0.25
    assert found.sigma.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("family", ["gaussian", "transformation"])
def test_the_distribution_is_near_the_truth(family, steps, new):
    fit = og.fit("y ~ 1", steps, family, forest(), seed=1)
    truth = og.family("gaussian").distribution(
        [2 * (new.x1 > 0.5) * new.x2, np.exp(-0.7) * (1 + (new.x3 > 0.5))]
    )
    assert fit.distribution(new).crps(new.y).mean() < 1.04 * truth.crps(new.y).mean()
    assert fit.loglik(new) > truth.logpdf(new.y).sum() - 0.06 * len(new)


def test_without_signal_the_trees_are_cut_back_or_the_fits_shrunk():
    rng = np.random.default_rng(0)
    data, new = ({"x": rng.uniform(size=800), "y": rng.integers(2, size=800)} for _ in range(2))
    fits = [
        og.fit("y ~ 1", data, "binomial", forest(partition="x", min_leaf=n, shrink=s), seed=1)
        for n, s in [(None, False), (5, True), (5, False)]
    ]
    pruned, shrunk, deep = (-fit.loglik(new) / 800 - np.log(2) for fit in fits)
    assert max(pruned, shrunk) < 0.005 < deep


def test_classes_that_the_neighbours_separate_keep_some_probability():
    x = np.linspace(0, 1, 200)
    fit = og.fit("y ~ 1", {"x": x, "y": x > 0.5}, "binomial", forest(partition="x"), seed=1)
    low, high = fit.predict({"x": [0.1, 0.9]}).mu
    assert 0.001 < low < 0.1
    assert 0.9 < high < 0.999


@pytest.mark.slow
def test_a_shape_that_small_leaves_send_to_infinity_is_held():
    example, new = Example("skew_normal", rows=600), Example(rows=500, seed=1).covariates()
    new["y"] = example.truth(new).rvs(random_state=0)
    fit = example.fit(None, "y ~ z + g", engine=forest(partition="x"))
    assert fit.predict(new).nu.abs().max() < 10
    assert fit.loglik(new) > example.truth(new).logpdf(new.y).sum() - 0.07 * len(new)


def test_a_forest_with_slopes_splits_on_a_hump(steps):
    data = steps[:500].assign(y=lambda d: d.y + 2 * np.cos(2 * np.pi * d.x4))
    trees = og.fit("y ~ x5", data, engine=forest(depth=1), seed=1).estimate.trees
    assert np.mean(trees.variable[trees.roots] == 3) > 0.8


@pytest.mark.parametrize("honest", [False, True])
def test_out_of_bag_a_row_has_no_say_in_its_own_fit(honest, steps):
    data = steps[:400]
    engine = forest(honest=honest, min_leaf=5, trees=40, shrink=False)
    fit = og.fit("y ~ 1", data, engine=engine, seed=1)
    held_out = fit.out_of_bag()
    weights = held_out.neighbours()
    assert not weights.diagonal().any()
    assert fit.neighbours().diagonal().all()
    np.testing.assert_allclose(held_out.predict().mu, weights @ data.y, atol=1e-3)
    assert held_out.loglik() < fit.loglik()
    assert f"{held_out.loglik():.2f} out of bag" in str(fit.summary())
    pd.testing.assert_frame_equal(held_out.predict(data), fit.predict())


def test_out_of_bag_likelihood_does_not_flatter_noise():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 5)), columns=[*PARTITION, "y"])
    fit = og.fit("y ~ 1", data, engine=forest(min_leaf=5, shrink=False), seed=1)
    plain = og.fit("y ~ 1", data)
    assert fit.out_of_bag().loglik() < plain.loglik() < fit.loglik() - 50


def test_an_honest_tree_weights_only_rows_that_it_was_not_grown_on(steps):
    fit = og.fit(
        "y ~ 1", steps[:400], engine=forest(trees=1, honest=True, fraction=0.7, min_leaf=20), seed=1
    )
    used = fit.neighbours().sum(axis=0) > 0
    np.testing.assert_array_equal(used, fit.out_of_bag().neighbours().sum(axis=1) > 0)
    assert used.mean() == pytest.approx(0.3, abs=0.07)


def test_importance_is_a_loss_of_likelihood(steps, new):
    fit = og.fit("y ~ 1", steps, engine=forest(min_leaf=20), seed=1)
    for importance in (fit.permutation_importance(rows=500), fit.permutation_importance(new)):
        assert importance.index[[0, -1]].tolist() == ["x1", "x4"]
        assert importance[["x2", "x3"]].min() > 0.1
        assert abs(importance["x4"]) < 0.02


def test_candidates_are_drawn_at_random(steps):
    roots = [
        og.fit("y ~ 1", steps, engine=forest(candidates=count, depth=1), seed=1).estimate.trees
        for count in (1, 4)
    ]
    assert [len(set(trees.variable[trees.roots])) for trees in roots] == [4, 1]


def test_a_saved_forest_with_gaps_factors_and_centring(steps, new, tmp_path):
    def awkward(d):
        return d.assign(
            x1=d.x1.mask(d.x9 < 0.2),
            x2=pd.cut(d.x2, np.linspace(0, 1, 15)).astype(str).map("bin {}".format),
            w=np.where(d.x8 > 0.5, "a", "b"),
        )

    data, new = awkward(steps[:500]), awkward(new[:50])
    fit = og.fit("y ~ w", data, engine=forest(centre="w", trees=6), seed=1)
    fit.save(tmp_path / "forest")
    loaded = og.load(tmp_path / "forest")
    assert fit.nobs == 500
    assert fit.coef(new).notna().all(axis=None)
    pd.testing.assert_frame_equal(loaded.coef(new), fit.coef(new), check_exact=True)
    with pytest.raises(og.OgiveError, match="training rows"):
        loaded.out_of_bag()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: forest(fraction=1), r"fraction must be a number in \(0, 1\)"),
        (lambda fit: forest(trees=0), "trees must be a whole number"),
        (lambda fit: fit.aic(), "no degrees of freedom"),
        (lambda fit: fit.predict(interval=0.9), "no standard errors"),
        (lambda fit: fit.splits(), "needs a single tree"),
    ],
)
def test_refusals(call, message, steps):
    with pytest.raises(og.OgiveError, match=message):
        call(og.fit("y ~ 1", steps[:100], engine=forest(trees=2)))
