"""Against R's package survival. Its Cox model has a step baseline, so fits agree within a fraction
of a standard error; the scores of one and the same Weibull model agree to rounding."""

import json
from pathlib import Path

import numpy as np
import pytest

import ogive as og
from helpers import assert_same

R = json.loads(Path(__file__).with_name("survival_answers.json").read_text())
GBSG2, HEART = og.datasets.load("gbsg2"), og.datasets.load("heart")
GBSG2 = GBSG2.assign(year=np.ceil(GBSG2.time / 365))
ROW = np.arange(1, len(GBSG2) + 1)
GBSG2 = GBSG2.assign(row=ROW, w=1 + ROW % 3, entry=np.where(ROW % 2, 0, GBSG2.time / 3))
REPEATED = GBSG2.loc[GBSG2.index.repeat(GBSG2.w)]
TIMES = [365, 1000, 2000]
PLAIN = "horTh + age + pnodes"


@pytest.fixture(scope="module")
def plain():
    return og.fit(["Surv(time, cens) ~ 1", f"gamma ~ {PLAIN}"], GBSG2, "cox", seed=1)


@pytest.mark.parametrize(
    ("case", "formula", "data"),
    [
        ("plain", f"Surv(time, cens) ~ {PLAIN}", GBSG2),
        ("years", f"Surv(year, cens) ~ {PLAIN}", GBSG2),
        ("strata", ["Surv(time, cens) ~ s(time, by=tgrade)", "gamma ~ age + pnodes"], GBSG2),
        ("varying", "Surv(time, cens) ~ pnodes + progrec + progrec:log(time)", GBSG2),
        ("spells", "Surv(start, stop, event) ~ age + surgery + transplant", HEART),
        ("down", f"Surv(floor(time / 365), cens) ~ {PLAIN}", GBSG2),
        ("months", f"Surv(ceil(time / 30), cens) ~ {PLAIN}", GBSG2),
        ("jittered", f"Surv(year + 0.2 * sin(row), cens) ~ {PLAIN}", GBSG2),
        ("mixed", f"Surv(where(row % 10, year, time / 365), cens) ~ {PLAIN}", GBSG2),
        ("zeros", f"Surv(where(time < 300, 0, time), cens) ~ {PLAIN}", GBSG2),
        ("late_years", "Surv(entry / 365, year, cens) ~ age + pnodes", GBSG2),
        ("weighted_years", "Surv(year, cens) ~ age + pnodes", REPEATED),
        ("strata_years", ["Surv(year, cens) ~ s(year, by=tgrade)", "gamma ~ age + pnodes"], GBSG2),
        ("calendar", "Surv(5 * row, 5 * row + time, cens) ~ age + pnodes", GBSG2),
    ],
)
def test_coefficients_and_standard_errors(case, formula, data):
    expected, errors = np.reshape(R[case], (2, -1))
    table = og.fit(formula, data, "cox").summary().coefficients[-len(errors) :]
    np.testing.assert_array_less(np.abs(table.estimate - expected), 0.3 * errors)
    assert_same(table.std_error, errors, 0.05)


def test_curves_and_their_bands(plain):
    found = plain.survival(GBSG2[:2], TIMES, interval=0.95)
    np.testing.assert_allclose(found.T, np.reshape(R["curves"], (3, -1)), atol=0.02)
    assert_same(plain.restricted_mean(GBSG2[:2], 2000).estimate, R["restricted_mean"], 0.005)


def test_survival_at_coarse_times_includes_their_events():
    model = og.fit(f"Surv(year, cens) ~ {PLAIN}", GBSG2, "cox")
    assert "tied times grouped" in str(model.summary())
    found = model.survival(GBSG2[:1], [1, 2, 3, 4, 5]).estimate
    np.testing.assert_allclose(found, R["survival_by_year"], atol=0.02)


def test_martingale_residuals(plain):
    residuals = plain.martingale_residuals()
    np.testing.assert_allclose(residuals[:10], R["martingale"], atol=0.06)
    assert abs(residuals.sum()) < 0.01
    assert_same(residuals + plain.cox_snell_residuals(), GBSG2.cens)


def test_brier_score_and_concordance():
    model = og.fit("Surv(time, cens) ~ horTh + pnodes", GBSG2, "weibull")
    assert_same(model.brier(times=TIMES), R["brier"], 1e-4)
    assert_same([model.concordance(), model.concordance(time=1000)], 2 * R["concordance"])


def test_concordance_compares_within_the_risk_sets():
    model = og.fit("Surv(start, stop, event) ~ age", HEART, "cox")
    assert_same(model.concordance(), R["spells_concordance"])
