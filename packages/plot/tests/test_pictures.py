"""Each picture shows its method's numbers, for every kind of family and engine."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same, run_python

KINDS = {
    "ale": {"along": "x", "points": 5},
    "surface": {"along": ("x", "z"), "points": 8},
    "slices": {"along": "x", "by": "g", "points": 5},
    "densities": {"points": 20},
    "centiles": {},
    "worm": {},
    "pit": {},
    "coverage": {"by": "g"},
}


@pytest.fixture(scope="module")
def axes():
    """One for many pictures, since making axes is most of the work."""
    return plt.Figure().subplots()


def draws_everything(model, axes):
    for kind, options in KINDS.items():
        before = len(axes.get_children())
        assert model.plot(kind, ax=axes, **options) is axes
        assert len(axes.get_children()) > before, kind
        axes.set_yscale("linear")
    axes.clear()


def test_every_engine(any_engine, axes):
    draws_everything(any_engine.fit(), axes)


@pytest.mark.parametrize(
    ("left", "family"),
    [
        ("round(exp(y))", "poisson"),
        ("y > 0.6", "binomial"),
        ("y", og.family("gaussian").censored(lower=0.5)),
        ("y", "transformation"),
        ("Surv(time, v > 0.2)", "cox"),
    ],
    ids=["counts", "binary", "censored", "transformation", "cox"],
)
def test_every_kind_of_family(left, family, data, axes):
    draws_everything(
        og.fit(f"{left} ~ x + z + g", data[:150].assign(time=np.exp(data.y)), family), axes
    )


def test_ordered_categories_are_named(data):
    data["grade"] = pd.qcut(data.y, 3, ["low", "$mid$", "high"])
    model = og.fit("grade ~ x", data, "transformation")
    for kind in ("rootogram", "densities"):
        names = [label.get_text() for label in model.plot(kind).get_xticklabels()]
        assert names == ["low", r"\$mid\$", "high"]


def test_pictures_hold_the_numbers_and_the_data_s_words(data):
    model = og.fit("y ~ s(x) + z", data, seed=1)
    axes = model.plot("ale", along="x", of=0.9)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "local effect on 90% quantile of y")
    assert_same(axes.lines[0].get_ydata(), model.ale("x", 0.9).estimate)
    qq, worm, pit, rootogram = model.plot("diagnostics")
    assert_same(qq.lines[0].get_ydata(), model.qq().observed)
    assert_same(worm.lines[0].get_ydata(), model.worm().deviation)
    assert_same(pit.containers[0].datavalues, model.pit().density)
    assert_same(rootogram.containers[1].datavalues ** 2, model.rootogram().observed)
    cells = model.plot("concurvity")[0].collections[0].get_array()
    assert_same(cells[0, 1], model.concurvity().observed["mu", "z"])
    assert_same(
        model.plot("interactions").collections[0].get_array()[0, 0], model.interactions().x["x"]
    )
    titles = [panel.get_title() for panel in model.plot("worm", data=data, by="g")]
    assert titles == ["g: a", "g: b", "g: c"]


def test_many_groups_make_a_caterpillar(data):
    model = og.fit("y ~ re(id)", data.assign(id=data.index % 50))
    (axes,) = model.plot()
    assert axes.get_xlabel() == "id: 50 levels, by rank"
    assert_same(axes.lines[0].get_ydata(), np.sort(model.effect("re(id)").estimate))


def test_the_numbers_need_no_matplotlib():
    code = (
        "import sys, ogive as og; m = og.fit('accel ~ s(times)', og.datasets.load('mcycle'));"
        "m.ale('times'), m.worm(), m.densities(), m.check_basis();"
        "print({'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    assert run_python(code).stdout.strip() == "set()"
