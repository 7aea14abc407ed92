import pickle

import numpy as np
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same

CASES = [
    ("genlogistic", {"loc": 5e4, "scale": 300, "c": 2}, {}, "identity log log"),
    ("genextreme", {"loc": 5, "scale": 2, "c": 0.2}, {}, "identity log identity"),
    ("fisk", {"scale": 1e-4, "c": 4}, {}, "log log"),
    ("gamma", {"scale": 2, "a": 4}, {"loc": 10}, "log log"),
    ("beta", {"a": 2, "b": 5}, {}, "log log"),
    ("nbinom", {"n": 4, "p": 0.2}, {}, "log logit"),
    ("geom", {"p": 0.2}, {}, "logit"),
    ("binom", {"p": 0.3}, {"n": 12}, "logit"),
]


@pytest.mark.parametrize(("name", "truth", "constants", "links"), CASES, ids=str)
def test_parameters_links_and_fit(name, truth, constants, links):
    family = og.family("scipy", distribution=name, constants=constants)
    assert list(family.parameters.items()) == list(zip(truth, links.split(), strict=True))
    y = getattr(stats, name).rvs(**truth, **constants, size=3000, random_state=1)
    model = og.fit("y ~ 1", {"y": y}, family)
    fitted = model.predict().iloc[0]
    assert_same(fitted / list(truth.values()), 1, 0.2)
    ours, theirs = model.distribution(plug_in=True)[0], getattr(stats, name)(**fitted, **constants)
    assert_same([ours.ppf(0.9), ours.mean()], [theirs.ppf(0.9), theirs.mean()])


def test_the_object_saves_and_pickles(data, tmp_path):
    model = og.fit("y ~ s(x)", data, og.family("scipy", distribution=stats.logistic))
    assert_same(model.predict(), og.fit("y ~ s(x)", data, "logistic").predict(), 2e-2)
    model.save(tmp_path / "model")
    for copy in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(*(m.distribution(data).ppf(0.9) for m in (copy, model)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distribution": "genlogistc"}, "Did you mean 'genlogistic'"),
        ({"distribution": "ttest_ind"}, "Unknown scipy distribution"),
        ({"distribution": stats.gamma(2)}, "Do not call it"),
        ({"distribution": "binom"}, "n of scipy's binom is a whole number"),
        ({"distribution": "gamma", "constants": {"a": -1}}, "Check the constants"),
        ({"constants": {"scal": 1}}, "Did you mean 'scale'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.family("scipy", **options)


def test_a_response_outside_the_support():
    with pytest.raises(og.OgiveError, match="above 0"):
        og.fit("y ~ 1", {"y": [-1.0, 2, 3]}, og.family("scipy", distribution="fisk"))


@pytest.mark.parametrize(
    ("family", "peer"),
    [
        ("generalized_pareto", stats.genpareto),
        (og.family("scipy", distribution="lomax"), stats.lomax),
        (og.family("scipy", distribution="halfnorm"), stats.halfnorm),
    ],
)
def test_a_response_may_lie_on_an_edge_at_which_the_density_is_finite(family, peer):
    y = np.round(stats.genpareto.rvs(0.2, scale=5, size=300, random_state=1))
    model = og.fit("y ~ 1", {"y": y}, family)
    assert_same(model.loglik(), peer.logpdf(y, *peer.fit(y, floc=0)).sum(), 1e-4)
