"""Saves models in the current format, with their predictions: `python write_fixtures.py`.

Run it once for each new format. The files of a released format are never written again.
"""

from pathlib import Path

import ogive as og
from ogive.results.storage import FORMAT
from ogive.testing import Example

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
}

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format_{FORMAT}")
    folder.mkdir()
    rows = Example(rows=12, seed=9).covariates()
    rows.to_csv(folder / "rows.csv", index=False)
    for name, (example, formula) in MODELS.items():
        model = example.fit(formula=formula)
        model.save(folder / f"{name}.ogive")
        answers = model.predict(rows, interval=0.9).assign(
            centile=model.distribution(rows).ppf(0.9)
        )
        answers.to_csv(folder / f"{name}.csv", index=False, float_format="%.10g")
