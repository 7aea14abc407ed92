"""Saves models in the current format, with their predictions: `python write_fixtures.py`.

Run it once, when a new format is released. The files of a released format are never written again.
"""

import inspect
import json
from pathlib import Path

import ogive as og
from ogive.data import Profile
from ogive.engines import Smooth
from ogive.families import MODIFIERS
from ogive.registry import installed
from ogive.results import Record
from ogive.results.migrations import FORMAT
from ogive.terms import Linear
from ogive.testing import Example
from ogive_survival.joint.simulation import simulate_joint

MODELS = {
    "additive": (
        Example("bct"),
        ["y ~ poly(z, 2) * C(g, contr.sum) + s(x, k=6, by=g) + offset(v / 10)", "sigma ~ scale(z)"],
    ),
    "surfaces": (Example(), ["y ~ te(x, v, k=4) + s(z, v, k=8)", "sigma ~ s(x, cyclic=True, k=5)"]),
    "groups": (Example("poisson"), "y ~ re(g, 1 + z) + mrf(area, neighbors=neighbors)"),
    "modified": (Example(og.family("student_t").fixed(nu=5).censored(lower=0.5)), "y ~ x"),
    "composed": (Example(og.family("hurdle", base="negbin")), "y ~ x"),
    "sampled": (Example(engine=og.engine("mcmc", chains=2, draws=200)), "y ~ s(x, k=5)"),
    "curves": (Example(), "y ~ fs(x, g, k=4) + gp(z, v, k=8)"),
    "network": (Example(), "y ~ s(x, k=5) + nn(x, z, g, k=8, orthogonal=True)"),
    "lasso": (Example(engine=og.engine("lasso", penalties=5)), "y ~ x + lasso(z, g)"),
    "boosted": (Example(engine=og.engine("boost", steps=20)), "y ~ s(x, k=5) + tree(z, g)"),
    "bagged": (Example(engine=og.engine("boost", steps=10, bags=5)), "y ~ x + z"),
    "transformation": (Example("transformation"), ["y ~ x", "baseline ~ g", "scale ~ z"]),
    "conditional": (Example(), "y ~ x", og.family("transformation", conditional=True, order=3)),
    "cox": (Example("weibull"), ["Surv(y, v > 0.2) ~ s(y, k=5)", "gamma ~ x"], "cox"),
    "tree": (Example(engine=og.engine("tree", partition="x + g")), "y ~ z"),
    "forest": (Example(engine=og.engine("forest", partition="x + g", trees=3)), "y ~ 1"),
}


def models():
    for name, (example, formula, *family) in MODELS.items():
        yield name, example.fit(formula=formula, family=[example.family, *family][-1])
    joint = og.family("joint", subject="area", time="v", marker="marker")
    visits = simulate_joint(60, seed=1).rename(columns={"id": "area", "year": "v"})
    yield "joint", og.fit(["Surv(years, event) ~ 1", "mu ~ v + x + re(area)"], visits, joint)


def answers(model, rows):
    predicted = model.predict(rows, interval=0.9 if model.estimate.has_spread else None)
    return predicted.assign(centile=model.described(rows).ppf(0.9))


def saved_classes():
    """By the name under which migrations know each."""

    def offered(kind):
        return {f"{kind} {name}": installed().find(kind, name) for name in installed().names(kind)}

    records = offered("term") | {name: kind.estimate for name, kind in offered("result").items()}
    records |= {kind.__name__: kind for kind in (Linear, Profile, Record, Smooth)}
    return records | offered("family") | MODIFIERS


def layout():
    """The names under which each class is saved: its fields, or a family's options."""
    return {
        name: " ".join(sorted(list(inspect.signature(kind.__init__).parameters)[1:]))
        for name, kind in sorted(saved_classes().items())
    }


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format_{FORMAT}")
    folder.mkdir()
    (folder / "layout.json").write_text(json.dumps(layout(), indent=1) + "\n")
    rows = Example(rows=12, seed=9).covariates()
    rows.to_csv(folder / "rows.csv", index=False)
    for name, model in models():
        model.save(folder / f"{name}.ogive")
        answers(model, rows).to_csv(folder / f"{name}.csv", index=False, float_format="%.10g")
