"""Stability selection and bagging, and the default stop on the benchmark's data."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ogive as og
from helpers import assert_same
from ogive.testing import Example
from ogive_engines.boost.stability_selection import error_bound
from workloads import wide

ANSWERS = json.loads(Path(__file__).with_name("test_boost_answers.json").read_text())
TRUE_TERMS = {("mu", f"s(x{j})") for j in (1, 2, 3)} | {("sigma", f"s(x{j})") for j in (1, 2, 4)}


def smooths(count):
    right = " + ".join(f"s(x{j + 1})" for j in range(count))
    return [f"y ~ {right}", f"sigma ~ {right}"]


def unboosted(formulas, data, **options):
    return og.fit(formulas, data, engine=og.engine("boost", steps=0, **options), seed=1)


@pytest.mark.parametrize("answer", ANSWERS["bounds"])
def test_the_error_bounds_are_those_of_stabs(answer):
    """stabs rounds them to three digits."""
    bounds = [error_bound(*answer[:4], unimodal) for unimodal in (True, False)]
    assert [float(f"{bound:.3g}") for bound in bounds] == answer[4:]


def test_stability_selection_finds_the_true_terms():
    stable = unboosted(smooths(20), wide(2000, 1), step_size=0.4).stability(pairs=5, q=8)
    assert set(stable.selected) == TRUE_TERMS
    assert stable.frequencies.sum() == pytest.approx(8)
    assert "6 of 40 terms selected" in repr(stable)


def test_stability_is_seeded_and_keeps_the_errors_asked_for(data):
    model = unboosted(["y ~ x + z + v + g", "sigma ~ x + z + v + g"], data, step_size=0.5)
    first = model.stability(pairs=3, errors=1.5)
    with ThreadPoolExecutor(2) as pool, og.using(pool):
        assert model.stability(pairs=3, errors=1.5).frequencies.equals(first.frequencies)
    assert first.error_bound <= 1.5 < model.stability(pairs=3, q=first.q + 1).error_bound
    for options, words in [
        ({"q": 8}, "below the number of terms"),
        ({"q": 2, "errors": 1}, "not both"),
        ({"cutoff": 0.5}, "above 0.5"),
        ({"errors": 1e-9}, "must be at least"),
    ]:
        with pytest.raises(og.OgiveError, match=words):
            model.stability(**options)


def test_bags_of_an_unshrunk_fit_vary_as_its_standard_errors_say(data, tmp_path):
    engine = og.engine("boost", steps=8, step_size=1, bags=100)
    model, mode = (og.fit("y ~ z + g", data, engine=e, seed=1) for e in (engine, "newton"))
    assert_same(np.diag(model.vcov()) ** 0.5, np.diag(mode.vcov()) ** 0.5, 0.25)
    assert np.abs(model.coef() - mode.coef()).max() < 0.02
    assert model.selection().frequency.tolist() == [1, 1]
    assert list(model.summary().coefficients) == ["estimate", "lower", "upper"]
    model.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    assert loaded.predict(data, interval=0.9).equals(model.predict(data, interval=0.9))
    assert str(loaded.summary()) == str(model.summary())
    with pytest.raises(og.OgiveError, match="needs posterior draws"):
        model.waic()


def test_bags_take_weights_as_repeats(data):
    weights, engine = np.arange(len(data)) % 3, og.engine("boost", steps=5, bags=3)
    weighted = Example().fit(data, engine=engine, weights=weights)
    repeated = Example().fit(data.loc[data.index.repeat(weights)], engine=engine)
    assert_same(weighted.confint(), repeated.confint(), 1e-4)


@pytest.mark.slow
def test_default_boosting_matches_gamboostlss_on_wide():
    train, test = wide(5000, 1), wide(2000, 2)
    for engine in ("boost", og.engine("boost", steps=1000)):
        assert -og.fit(smooths(20), train, engine=engine, seed=1).loglik(test) / 2000 < 0.958


@pytest.mark.slow
def test_stability_selection_on_wide():
    found = [
        unboosted(smooths(20), wide(5000, seed), step_size=0.3).stability() for seed in (1, 2, 3)
    ]
    assert [set(stable.selected) for stable in found] == [TRUE_TERMS] * 3


@pytest.mark.slow
def test_bagged_intervals_cover_the_truth():
    test, covered = og.datasets.simulate(200, 0), []
    formulas = [smooths(4)[0] + " + group", smooths(4)[1]]
    for seed in range(1, 7):
        engine = og.engine("boost", bags=50, step_size=0.3)
        model = og.fit(formulas, og.datasets.simulate(1000, seed), engine=engine, seed=seed)
        bands = model.predict(test, interval=0.95)
        inside = (
            test[f"true_{p}"].between(bands[f"{p}_lower"], bands[f"{p}_upper"])
            for p in ("mu", "sigma")
        )
        covered.append([rows.mean() for rows in inside])
    print(coverage := np.mean(covered, axis=0))
    assert coverage.min() > 0.85
