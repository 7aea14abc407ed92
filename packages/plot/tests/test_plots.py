import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.transforms import Bbox
from scipy import stats

import ogive as og
from helpers import assert_same


def test_effects_draw_the_numbers_of_effect(data):
    model = og.fit(["y ~ g + s(x)", "sigma ~ s(z)"], data)
    levels, mean, scale = model.plot()
    assert [label.get_text() for label in levels.get_xticklabels()] == ["a", "b", "c"]
    assert (scale.get_xlabel(), scale.get_ylabel()) == ("z", "effect on log(sigma)")
    effect = model.effect("s(x)")
    assert_same(mean.lines[0].get_xydata(), effect.estimate.reset_index())
    band = mean.collections[0].get_paths()[0].vertices[:, 1]
    assert_same([band.min(), band.max()], [effect.lower.min(), effect.upper.max()])


def assert_all_drawn(model):
    axes = model.plot()
    # Laying out the panels is most of the work of drawing them.
    axes[0].figure.set_layout_engine("none")
    axes[0].figure.canvas.draw()
    assert all(panel.has_data() for panel in axes)


def test_every_term_can_be_drawn(any_term):
    assert_all_drawn(any_term.fit())


def test_interactions_can_be_drawn(data):
    assert_all_drawn(og.fit("y ~ x + z:g + poly(z, 2):x", data))


def test_each_level_has_a_surface_of_its_own(data):
    axes = og.fit("y ~ x:z:g", data).plot()
    assert [panel.get_title() for panel in axes] == ["x:z:g: a", "x:z:g: b", "x:z:g: c"]


def test_selected_terms_and_coefficients_alone_are_drawn(data):
    model = og.fit("y ~ s(x) + s(v)", data, engine=og.engine("boost", steps=1), seed=1)
    (axes,) = model.plot()
    assert axes.figure.get_supxlabel() == "Zero, and not shown: s(v) in mu"
    assert_same(model.plot(terms="s(v)")[0].get_ylim(), [-1.1, 1.1])
    model = og.fit("y ~ lasso(x, z, v)", data, engine="lasso")
    effects = model.coef()["mu"].drop("Intercept")
    assert_same(model.plot()[0].lines[0].get_ydata(), effects[effects != 0])


def test_a_binary_number_and_thresholds_are_levels(data):
    data = data.assign(high=1 * (data.z > 0.5), grade=pd.qcut(data.y, 3, ["a", "b", "c"]))
    model = og.fit("grade ~ high", data, "transformation")
    shift, baseline = model.plot()
    assert [label.get_text() for label in shift.get_xticklabels()] == ["0", "1"]
    assert_same(np.diff(shift.lines[0].get_ydata()), model.coef()["shift", "high"])
    assert [label.get_text() for label in baseline.get_xticklabels()] == ["≤ a", "≤ b"]
    below = model.distribution({"high": [0]}, plug_in=True).cdf(np.array([[0], [1]]))
    assert_same(np.diff(baseline.lines[0].get_ydata()), np.diff(stats.norm.ppf(below.ravel())))


def test_long_names_stay_inside_the_figure_and_apart(data):
    response = "monthly rent without heating in the currency of that time"
    data = data.assign(**{response: data.y}, district=[f"district {n % 25}" for n in data.index])
    axes = og.fit(f"`{response}` ~ x + district", data).plot("surface", along="district", of=0.9)
    axes.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in axes.get_yticklabels()]
    assert len(boxes) == 25
    assert not any(map(Bbox.overlaps, boxes, boxes[1:]))
    label = axes.xaxis.label.get_window_extent()
    assert 0 <= label.x0 < label.x1 <= axes.figure.bbox.x1
    assert axes.get_title() == f"at x = {data.x.mean():.3g}"


def test_given_axes_are_used(data):
    model, (_, given) = og.fit(["y ~ s(x) + z", "sigma ~ s(x)"], data), plt.subplots()
    assert model.plot(terms="s(x)", parameter="sigma", ax=given)[0] is given
    with pytest.raises(og.OgiveError, match="needs 3 axes"):
        model.plot(ax=given)


def test_centiles_draw_their_curves_and_the_observations(any_family):
    model, data = any_family.fit(), any_family.data()
    axes = model.plot("centiles", levels=[0.1, 0.9])
    assert_same([line.get_ydata() for line in axes.lines], model.centiles(levels=[0.1, 0.9]).T)
    assert_same(
        np.sort(axes.collections[0].get_offsets(), axis=0), np.sort(data[["x", "y"]], axis=0)
    )


def test_a_loaded_model_plots_against_dates(data, tmp_path):
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(700 * data.x), "D")
    og.fit("y ~ s(day)", data).save(tmp_path / "model")
    model = og.load(tmp_path / "model")
    for axes in (
        model.plot()[0],
        model.plot("centiles"),
        model.plot("centiles", observations=data),
    ):
        axes.figure.canvas.draw()
        assert "2021" in [label.get_text() for label in axes.get_xticklabels()]
