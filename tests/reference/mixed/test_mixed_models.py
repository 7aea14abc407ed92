"""Generalised mixed models against lme4 and glmmTMB.

toenail is from De Backer et al. (1998), by way of lme4, and salamanders from Price et al. (2016),
by way of glmmTMB.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og


def read(name):
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"))


def assert_near(model, expected, share):
    """Estimates within a share of their standard error, and those errors within as much."""
    for name, (estimate, error) in expected.items():
        own = model.summary().coefficients.loc["mu", name]
        assert own.estimate == pytest.approx(estimate, abs=share * error)
        assert own.std_error == pytest.approx(error, rel=share)


@pytest.mark.parametrize("engine", ["newton", "backfit"])
def test_binary_visits_agree_with_glmer_at_50_nodes(engine):
    model = og.fit("y ~ treatment * time + re(patientID)", read("toenail"), "binomial", engine)
    assert_near(model, {"Intercept": (-1.618336, 0.434291), "time": (-0.391002, 0.04438)}, 0.02)
    assert model.summary().random_effects.estimate.item() == pytest.approx(4.00664, abs=0.02)


def test_zero_inflated_counts_agree_with_glmmtmb():
    """glmmTMB stops at Laplace's approximation, and has no prior."""
    formulas = ["count ~ spp + mined + re(site)", "nu ~ mined"]
    model = og.fit(formulas, read("salamanders"), og.family("zero_inflated", base="negbin"))
    expected = {"Intercept": (1.379729, 0.206778), "mined[T.yes]": (-1.556235, 0.363435)}
    assert_near(model, expected, 0.15)


def test_partitions_give_the_fit_in_memory(tmp_path):
    rows = read("toenail").sample(frac=1, random_state=0)
    for number, part in enumerate(np.array_split(np.arange(len(rows)), 3)):
        rows.iloc[part].to_parquet(tmp_path / f"{number}.parquet")
    whole, parts = (
        og.fit("y ~ treatment * time + re(patientID)", data, "binomial")
        for data in (rows, tmp_path)
    )
    assert parts.marginal_loglik() == pytest.approx(whole.marginal_loglik(), abs=1e-3)
    pd.testing.assert_frame_equal(
        parts.summary().coefficients, whole.summary().coefficients, rtol=5e-3, atol=1e-3
    )
