import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ogive as og
from helpers import assert_same

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(5, 2, 300),
        "z": RNG.uniform(1, 2, 300),
        "a": RNG.choice(["p", "q", "r"], 300),
        "b": RNG.choice(["u", "v"], 300),
        "y": RNG.normal(size=300),
    }
)


def assert_least_squares(right):
    """Against formulaic's own matrix and the textbook formulas."""
    matrix = formulaic.model_matrix(right, DATA).astype(float)
    coefficients, (squares,) = np.linalg.lstsq(matrix, DATA.y)[:2]
    covariance = squares / (len(DATA) - len(coefficients)) * np.linalg.inv(matrix.T @ matrix)
    model, names = og.fit(f"y ~ {right}", DATA), list(matrix)
    assert sorted(model.coef()["mu"].index) == sorted(names)
    np.testing.assert_allclose(model.coef()["mu"][names], coefficients, 1e-6, 1e-8)
    assert_same(np.diag(model.vcov().loc["mu", "mu"].loc[names, names]), np.diag(covariance), 1e-4)


@pytest.mark.parametrize(
    "right",
    [
        "1",
        "0 + x",
        "0 + a + x",
        "x * z * a",
        "a / x",
        "a:b",
        "x:z",
        "(x + z + b)**2 - x:z",
        "C(a, contr.sum) * x",
        "C(a, contr.treatment('q')) + C(b, levels=['v', 'u'])",
        "C(a, contr.poly) + C(b, contr.helmert)",
        "poly(x, 3) * b + np.log(z)",
        "poly(x, 2) * poly(z, 2)",
        "bs(x, df=5) + scale(z)",
        "I(x ** 2) + center(z):a",
    ],
)
def test_columns_and_names_are_formulaics(right):
    assert_least_squares(right)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.sets(st.frozensets(st.sampled_from("xzab"), min_size=1), min_size=1, max_size=5),
    st.booleans(),
)
def test_any_set_of_interactions(terms, intercept):
    assert_least_squares(
        " + ".join([str(int(intercept)), *sorted(":".join(sorted(t)) for t in terms)])
    )


def test_a_dot_is_every_other_column():
    model = og.fit(["y ~ .", "sigma ~ . - a - b"], DATA.assign(w=1), weights="w")
    assert_same(model.coef(), og.fit(["y ~ x + z + a + b", "sigma ~ x + z"], DATA).coef())


def test_a_cubic_in_calendar_years():
    years = DATA.assign(year=1990 + np.arange(300) % 31)
    raw, orthogonal = (
        og.fit(f"y ~ {r}", years) for r in ("year + I(year^2) + I(year^3)", "poly(year, 3)")
    )
    assert_same(raw.loglik(), orthogonal.loglik(), 1e-8)


def test_comparisons_and_conditions():
    model = og.fit("y ~ I((a in ['p', 'q']) & (x > 5)) + np.where(b != 'u', z, 0)", DATA)
    columns = DATA.assign(c=(DATA.a != "r") & (DATA.x > 5), d=DATA.z * (DATA.b == "v"))
    assert_same(model.coef(), og.fit("y ~ c + d", columns).coef())


def test_frame_lists_the_terms_without_fitting():
    table = og.frame(["y ~ a + s(x, k=8, by=b)", "sigma ~ z"], DATA).terms()
    assert table.loc[("mu", "s(x, k=8, by=b)")].tolist() == [14, 2]
    assert table.coefficients.sum() == 1 + 2 + 1 + 14 + 2
