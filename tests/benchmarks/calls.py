"""Times every public call on models that no other benchmark uses, at 1,000 and 100,000 rows.

Each call's seconds go to the standard error.
"""

import contextlib
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ogive as og
from harness import Table
from ogive_survival.joint.simulation import simulate_joint

WARM_UP_ROWS = 500
VISITS_PER_SUBJECT = 5
SMOOTH = "s(a) + s(b) + c + g"
EVERYTHING = "a + b + c + g"
MODELS = {
    "gamma": ([f"y ~ {SMOOTH} + re(id)", "sigma ~ s(a)"], "gamma"),
    "bct": (["y ~ te(a, b) + g", "sigma ~ s(a)", "nu ~ b"], "bct"),
    "counts": ([f"count ~ {SMOOTH}", "sigma ~ b"], og.family("zero_inflated", base="negbin")),
    "rain": ([f"rain ~ {SMOOTH}", "sigma ~ s(b)"], og.family("logistic").censored(lower=0)),
    "network": ("y ~ s(a) + nn(a, b, c)", "gamma"),
    "mcmc": ([f"y ~ {SMOOTH}", "sigma ~ s(a)"], "gamma", "mcmc"),
    "boost": ([f"y ~ {SMOOTH}", f"sigma ~ {SMOOTH}"], "gamma", "boost"),
    "lasso": (["y ~ s(a) + lasso(b, c, g)", "sigma ~ lasso(a, b, g)"], "gamma", "lasso"),
    "transformation": (f"y ~ {SMOOTH}", "continuous_logistic"),
    "cox": (f"Surv(time, event) ~ {SMOOTH}", "cox"),
    "tree": ("y ~ b", "gamma", og.engine("tree", partition="a + c + g")),
    "forest": ("y ~ 1", "gamma", og.engine("forest", partition=EVERYTHING)),
    "t-forest": ("heavy ~ b", "student_t", og.engine("forest", partition="a + c + g")),
    "joint": (
        ["Surv(years, event) ~ 1", "gamma ~ treated", "mu ~ s(year) + a + b + re(id, 1 + year)"],
        og.family("joint", subject="id", time="year", marker="marker"),
    ),
}
SQUARES = {level: np.array([[0, 0], [1, 0], [1, 1]]) + at for at, level in enumerate("uvwxyz")}
TIMES = [0.5, 1, 2]
CALLS = {
    "predict": lambda m, d: m.predict(d),
    "predict, one row": lambda m, d: m.predict(d[:1]),
    "predict, interval": lambda m, d: m.predict(d, interval=0.9),
    "ppf": lambda m, d: m.distribution(d).ppf(0.9),
    "cdf": lambda m, d: m.distribution(d).cdf(1.0),
    "logpdf": lambda m, d: m.distribution(d).logpdf(1.0),
    "mean": lambda m, d: m.distribution(d).mean(),
    "std": lambda m, d: m.distribution(d).std(),
    "rvs": lambda m, d: m.distribution(d).rvs(),
    "zscore": lambda m, d: m.distribution(d).zscore(1.0),
    "crps": lambda m, d: m.distribution(d).crps(np.resize([1.0, 2.0, 3.0], len(d))),
    "summary": lambda m, d: str(m.summary()),
    "coef": lambda m, d: (m.coef(), m.vcov(), m.confint()),
    "loglik": lambda m, d: m.loglik(d),
    "draws": lambda m, d: m.draws(d[:1000]),
    "contrast": lambda m, d: m.contrast(d[:1000], d[:1], "median"),
    "feature": lambda m, d: m.feature("median", d[:1000], interval=0.9),
    "ale, pair": lambda m, d: m.ale(("a", "b")),
    "surface": lambda m, d: m.plot("surface", along=("a", "b")),
    "map": lambda m, d: m.plot("map", polygons=SQUARES, of="median", along="g"),
    "survival": lambda m, d: m.survival(d, TIMES),
    "plot survival": lambda m, d: m.plot("survival", data=d[:5]),
    "hazard": lambda m, d: m.hazard(d, TIMES),
    "cumulative_hazard": lambda m, d: m.cumulative_hazard(d, TIMES),
    "restricted_mean": lambda m, d: m.restricted_mean(d, TIMES),
    "quantiles": lambda m, d: m.quantiles(d),
    "forecast": lambda m, d: m.forecast(d[:100]),
    "score_test": lambda m, d: m.score_test("c"),
    "cut": lambda m, d: m.cut(5),
    "node": lambda m, d: m.node(0),
    "neighbours": lambda m, d: m.neighbours(d[:100]),
    "stability": lambda m, d: m.stability(q=3, seed=1),
    "plot": lambda m, d: m.plot(),
    "save, load": lambda m, d: save_and_load(m),
}
PLOTS_ALONG = "ale partial_dependence slices centiles densities"
PLOTS = """diagnostics qq worm pit coverage rootogram concurvity interactions path tree trace
autocorrelation"""
METHODS = """residuals scores check_basis dic waic loo to_arviz sandwich score_residuals selection
martingale_residuals cox_snell_residuals brier integrated_brier concordance leaf_of splits rules
nodes node_curves out_of_bag permutation_importance"""
CALLS |= {name: lambda m, d, name=name: m.plot(name, along="a") for name in PLOTS_ALONG.split()}
CALLS |= {name: lambda m, d, name=name: m.plot(name) for name in PLOTS.split()}
CALLS |= {name: lambda m, d, name=name: getattr(m, name)() for name in METHODS.split()}


def save_and_load(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model")
        og.load(Path(folder) / "model")


def simulate(name, rows):
    rng = np.random.default_rng(0)
    if name == "joint":
        visits = simulate_joint(rows // VISITS_PER_SUBJECT, seed=0)
        return visits.assign(a=visits["x"], b=rng.normal(size=rows)[visits["id"]])
    a, b, g = rng.gamma(2, size=rows), rng.normal(size=rows), rng.choice(list(SQUARES), rows)
    mean = np.exp(0.5 * np.log1p(a) + 0.3 * np.sin(2 * b) + 0.2 * (g == "v"))
    y, censoring = rng.gamma(4, mean / 4), rng.exponential(5, rows)
    heavy = mean + 0.5 * rng.standard_t(5, rows)
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": y}).assign(
        c=rng.integers(60, size=rows),
        id=rng.integers(200, size=rows),
        count=rng.poisson(2 * y) * (rng.random(rows) < 0.8),
        heavy=heavy,
        rain=(heavy - 1).clip(0),
        time=np.minimum(y, censoring),
        event=y < censoring,
    )


def timed(name, rows):
    """The seconds of the fit, and of each call that it does not refuse."""
    formula, *how = MODELS[name]
    data, start = simulate(name, rows), time.perf_counter()
    model = og.fit(formula, data, *how, seed=1)
    yield "fit", time.perf_counter() - start
    for call in CALLS:
        start = time.perf_counter()
        with contextlib.suppress(og.OgiveError):
            CALLS[call](model, data)
            yield call, time.perf_counter() - start
        plt.close("all")


def measure(name, rows):
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    dict(timed(name, WARM_UP_ROWS))
    seconds = {}
    for call, seconds[call] in timed(name, rows):
        print(f"{name}, {rows:,} rows: {call} {seconds[call]:.3f}", file=sys.stderr)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def table_row(name, rows):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, megabytes = process.submit(measure, name, rows).result()
    fit, slowest = seconds.pop("fit"), sorted(seconds, key=seconds.get, reverse=True)[:3]
    others = f"{np.median(list(seconds.values())):.2g}" if seconds else "-"
    worst = "; ".join(f"{call} {seconds[call]:.2g}" for call in slowest)
    return [name, f"{rows:,}", f"{fit:.2g}", len(seconds), others, worst, f"{megabytes:.0f}"]


TABLE = Table(
    ["Model", "Rows", "Fit", "Other calls", "Their median", "The slowest", "MB"],
    list(MODELS),
    lambda name: (table_row(name, rows) for rows in (1000, 100_000)),
)
