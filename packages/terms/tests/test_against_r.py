"""mgcv_answers.R recorded these answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive as og

HERE = Path(__file__).parent
ROWS = pd.read_csv(HERE / "mgcv_rows.csv")
MGCV = pd.read_csv(HERE / "mgcv_answers.csv")
NLME = {
    name: np.array(figures, float)
    for name, *figures in map(str.split, (HERE / "nlme_answers.txt").read_text().splitlines())
}
FORMULAS = {
    "te": "surface ~ te(x, z)",
    "te_counts": "counts ~ te(x, z, k=6)",
    "ti": "surface ~ s(x, k=10) + s(z, k=10) + ti(x, z)",
    "tp": "surface ~ s(x, z)",
    "tp_by": "surface ~ s(x, z, by=C(k))",
    "tp_line": "season ~ s(x, bs='tp')",
    "gp": "surface ~ gp(x, z)",
    "cyclic": "season ~ s(x, k=12, cyclic=(0, 1))",
    "shrink": "season ~ s(x, shrink=True) + s(v, shrink=True)",
    "re": "grouped ~ x + re(g)",
    "re_slope": "grouped ~ x + z + re(g) + re(g, by=z)",
    "re_counts": "counts ~ x + re(g)",
}


@pytest.mark.parametrize("name", FORMULAS)
def test_within_a_standard_error_of_mgcv(name):
    model = og.fit(FORMULAS[name], ROWS, "poisson" if "counts" in name else "gaussian")
    theirs = MGCV[MGCV.name == name].reset_index()
    ours = model.predict(ROWS[: len(theirs)], scale="link", interval=0.6827)
    assert (np.abs(ours.mu - theirs.fit) < theirs["se.fit"]).all()
    assert np.median((ours.mu_upper - ours.mu) / theirs["se.fit"]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("engine", ["newton", "backfit", "optimize"])
@pytest.mark.parametrize(
    ("name", "formula"),
    [("correlated", "grouped ~ x + z + re(g, 1 + z)"), ("nested", "nested ~ x + re(g/k)")],
)
def test_variances_and_standard_errors_are_nlmes(name, formula, engine):
    model = og.fit(formula, ROWS, engine=engine)
    summary = model.summary()
    ours = [
        *summary.random_effects.estimate,
        model.predict().sigma[0],
        *summary.coefficients.std_error["mu"],
    ]
    np.testing.assert_allclose(ours, NLME[name], rtol=0.005)
