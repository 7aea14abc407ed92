import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same


def test_effects_draw_the_numbers_of_effect(data):
    model = og.fit(["y ~ g + s(x)", "sigma ~ s(z)"], data)
    levels, mean, scale = model.plot()
    assert [label.get_text() for label in levels.get_xticklabels()] == ["a", "b", "c"]
    assert (scale.get_xlabel(), scale.get_ylabel()) == ("z", "effect on log(sigma)")
    effect = model.effect("s(x)")
    assert_same(mean.lines[0].get_xydata(), effect.effect.reset_index())
    band = mean.collections[0].get_paths()[0].vertices[:, 1]
    assert_same([band.min(), band.max()], [effect.lower.min(), effect.upper.max()])


def test_every_term_can_be_drawn(any_term):
    axes = any_term.fit(formula=any_term.formula + " + z:g + poly(z, 2):x").plot()
    axes[0].figure.canvas.draw()
    assert all(panel.has_data() for panel in axes)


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
