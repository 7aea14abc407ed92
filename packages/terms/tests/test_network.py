"""nn(), against its definition, finite differences and simulated truths."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import special

import ogive as og
from ogive.arrays import dense


def simulate(rows, seed, interaction=1.0, inputs=3):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(size=(rows, inputs))).add_prefix("x")
    product = interaction * (2 * data.x0 - 1) * (2 * data.x1 - 1) * (2 * data.x2 - 1)
    mu = np.sin(6 * data.x0) + 4 * (data.x1 - 0.5) ** 2 + 2 * product
    return data.assign(y=rng.normal(mu, np.exp(0.6 * data.x1 - 0.7 + 1.2 * product)))


@functools.cache
def held_out_loss(options, seed=1, **truth):
    data = simulate(2000, seed, **truth)
    names = list(data.columns[:-1])
    right = " + ".join(f"s({name})" for name in names)
    right += "" if options is None else f" + nn({', '.join(names)}, {options})"
    fit = og.fit([f"y ~ {right}", f"sigma ~ {right}"], data, seed=seed)
    return -fit.loglik(simulate(5000, 0, **truth)) / 5000


def learnt(call, data, **options):
    frame = og.frame(f"y ~ {call}", data, **options)
    return frame.model.summands[1].term, frame.rows


@pytest.mark.parametrize(
    "options", ["k=100", "orthogonal=True", "k=50, penalty='lasso'", "k=50, penalty='elastic_net'"]
)
def test_a_network_finds_a_three_way_interaction(options):
    assert held_out_loss(options) < held_out_loss(None) - 0.07


def test_it_does_no_harm_to_an_additive_truth():
    assert held_out_loss("k=100", interaction=0) < held_out_loss(None, interaction=0) + 0.002


@pytest.mark.parametrize(
    ("name", "function", "flattest"),
    [
        ("sigmoid", special.expit, np.log(4)),
        ("gaussian", lambda t: np.exp(-(t**2)), np.log(5) ** 0.5),
        ("sine", np.sin, np.arccos(0.2)),
    ],
)
def test_nodes_follow_dudek(data, name, function, flattest):
    term, rows = learnt(f"nn(x, z, g, k=400, activation='{name}', r=0.2, s=(2, 6))", data)
    weights, biases = term.weights[:, :-1], term.weights[:, -1]
    sums = np.abs(weights.sum(axis=1)) / flattest
    assert (sums.min(), sums.mean(), sums.max()) == pytest.approx((2, 4, 6), abs=0.15)
    assert (weights.clip(max=0).sum(axis=1) < -biases).all()
    assert (-biases < weights.clip(min=0).sum(axis=1)).all()
    numbers = data[["x", "z"]]
    scaled = (numbers - numbers.min()) / (numbers.max() - numbers.min())
    nodes = function(np.column_stack([scaled, data.g == "b", data.g == "c"]) @ weights.T + biases)
    np.testing.assert_allclose(term.design(rows).matrix(), nodes - nodes.mean(axis=0), atol=1e-9)


def test_the_seed_fixes_the_nodes(data):
    def weights(call, **options):
        return learnt(call, data, **options)[0].weights

    assert (weights("nn(x, z)", seed=4) == weights("nn(x, z, seed=4)", seed=5)).all()
    assert (weights("nn(x, z)", seed=4) != weights("nn(x, z)", seed=5)).all()


def test_an_orthogonal_network_leaves_the_splines_as_they_were(tmp_path):
    data, additive = simulate(1000, 1), "y ~ s(x0, sp=1) + s(x1, k=8, sp=1) + x2"
    gaussian = og.family("gaussian").fixed(sigma=0.7)
    fit = og.fit(f"{additive} + nn(x0, x1, x2, orthogonal=True)", data, gaussian)
    alone = og.fit(additive, data, gaussian)
    assert fit.loglik() > alone.loglik() + 20
    np.testing.assert_allclose(fit.coef()[alone.coef().index], alone.coef(), atol=1e-4)
    fit.save(tmp_path / "net")
    pd.testing.assert_frame_equal(og.load(tmp_path / "net").predict(data), fit.predict(data))


def test_the_tangent_is_the_derivative_by_the_inner_weights(data):
    call = "nn(x, z, g, k=9, activation=['sigmoid', 'gaussian', 'sine'], tune=True)"
    (term, rows), rng = learnt(call, data), np.random.default_rng(0)
    output, change, score = rng.normal(size=9), rng.normal(size=45), rng.normal(size=rows.count)
    up, down = (term.moved(h * change).design(rows).matrix() @ output for h in (1e-6, -1e-6))
    tangent, found = term.tangent(output).design(rows), np.zeros(rows.count)
    tangent.add_to(found, change)
    np.testing.assert_allclose(found, (up - down) / 2e-6, atol=1e-6)
    assert tangent.gradient(score) @ change == pytest.approx(score @ found)
    assert change @ dense(tangent.cross(tangent, score)) @ change == pytest.approx(score @ found**2)


def test_tuning_helps_among_idle_inputs():
    assert held_out_loss("tune=True", inputs=6) < held_out_loss("k=100", inputs=6) - 0.01


@pytest.mark.slow
@pytest.mark.parametrize(("inputs", "interaction"), [(3, 0), (3, 1), (6, 1)])
def test_the_study_in_the_manual(inputs, interaction):
    """`pytest -s` shows the table's row."""
    splines, random, tuned = (
        np.mean([held_out_loss(o, s, inputs=inputs, interaction=interaction) for s in range(1, 9)])
        for o in (None, "k=100", "k=100, tune=True")
    )
    print(f"| {inputs} | {interaction} | {splines:.3f} | {random:.3f} | {tuned:.3f} |")
    assert max(random, tuned) < splines + 0.002 - 0.02 * interaction
    assert tuned < random + (0.01 if inputs == 3 else -0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("nn(x, x)", "each of its inputs once"),
        ("nn(x, activation='sigmod')", "sigmoid"),
        ("nn(x, r=0.5)", "between 0 and 0.5"),
        ("nn(x, activation='sine', r=for_sigmoid)", "for sine"),
        ("nn(x, s=0.5)", "at least 1"),
        ("nn(x, k=10**6)", "limit"),
        ("nn(x, penalty='laso')", "lasso"),
        ("nn(C(x > 9))", "no input"),
        ("nn(x, alpha=2)", "at most 1"),
    ],
)
def test_bad_options(data, call, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(f"y ~ {call}", data, context={"for_sigmoid": {"sigmoid": 0.1}})
