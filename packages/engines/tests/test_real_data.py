"""With nothing tuned, hard posteriors are explored well enough to use."""

import numpy as np
import pytest
from arviz_stats.base import array_stats

import ogive as og


@pytest.mark.slow
def test_the_growth_chart():
    boys = og.datasets.load("dbbmi")
    formulas = [f"{left} ~ s(cbrt(age), k=23)" for left in ("bmi", "sigma", "nu", "tau")]
    draws = og.fit(formulas, boys, "bct", "mcmc", seed=1).draws(boys[::150], draws=4000)
    values = np.concatenate([np.moveaxis(values, 2, 0) for values in draws.values()])
    assert array_stats.rhat(values).max() < 1.01
    assert array_stats.ess(values).min() > 400
