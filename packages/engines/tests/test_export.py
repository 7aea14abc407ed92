"""What `to_arviz` returns goes into a netCDF file, and comes back the same."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ogive as og
from ogive.testing import Example

# netCDF4's wheels are built against an older NumPy, and say so when imported.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.ndarray size changed")
ROWS = 40


@pytest.fixture
def through_a_file(tmp_path):
    def export(model):
        tree = model.to_arviz(log_likelihood=True)
        tree.to_netcdf(tmp_path / "draws.nc", engine="netcdf4")
        with xr.open_datatree(tmp_path / "draws.nc", engine="netcdf4") as read:
            xr.testing.assert_equal(read, tree)
        return tree

    return export


@pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")
@pytest.mark.parametrize("engine", ["newton", og.engine("mcmc", chains=2, draws=8, warmup=0)])
def test_terms_smoothing_parameters_and_weights(engine, data, through_a_file):
    formula = "y ~ I(x / 2) + g + te(z, v, k=4) + re(area)"
    tree = through_a_file(og.fit(formula, data, engine=engine, weights=data.index % 3 + 1))
    assert tree.constant_data["weights"].dims == tree.log_likelihood["y"].dims[2:] == ("row",)


@pytest.mark.parametrize(
    "name", ["row", "chain", "% fat", "(kg)", "a/b", "two\tparts", "end ", "e\u0301", "ü" * 200]
)
def test_any_name_of_a_column(name, through_a_file):
    data = Example(rows=ROWS).data().rename(columns={"y": name, "x": f"{name}1", "g": f"{name}2"})
    tree = through_a_file(og.fit(f"`{name}` ~ `{name}1` + `{name}2`", data))
    assert (len(tree.posterior.data_vars), len(tree.log_likelihood.data_vars)) == (4, 1)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(ROWS).astype(str)),
        pd.Index([1, "a"] * (ROWS // 2)),
        pd.MultiIndex.from_product([["a", "b"], range(ROWS // 2)]),
        pd.date_range("2020", periods=ROWS),
        pd.date_range("2020", periods=ROWS, tz="UTC"),
        pd.period_range("2020", periods=ROWS, freq="M"),
    ],
    ids=["text", "mixed", "tuples", "dates", "zoned", "periods"],
)
def test_any_index(index, through_a_file):
    tree = through_a_file(og.fit("y ~ x", Example(rows=ROWS).data().set_axis(index)))
    assert list(map(str, tree.log_likelihood.indexes["row"])) == list(map(str, index))
