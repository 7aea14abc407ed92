"""What is timed, and what it must beat. `python cases.py JOB CASE` does one job and prints JSON."""

import json
import os
import statistics
import sys
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

SMOOTHS = " + ".join(f"s(x{number})" for number in (1, 2, 3, 4))
LOCATION_SCALE = {"formula": [f"y ~ {SMOOTHS}", f"sigma ~ {SMOOTHS}"]}
BACKFIT = LOCATION_SCALE | {"engine": "backfit"}
GROWTH = {"formula": [f"{p} ~ s(x1, k=23)" for p in ("y", "sigma", "nu", "tau")], "family": "bct"}
SIDE = 50
GRID = {
    r: [r + 1] * (r % SIDE < SIDE - 1) + [r + SIDE] * (r < SIDE**2 - SIDE) for r in range(SIDE**2)
}
LATTICE = {"formula": "y ~ s(x1) + mrf(region, neighbors=grid)", "context": {"grid": GRID}}
CROSSED = {"formula": "y ~ x1 + x2 + re(a) + re(b)"}
CLUSTERED = {"formula": "y ~ x1 + x2 + re(a)", "family": "binomial"}
TEST_ROWS = 2000


@dataclass(frozen=True)
class Case:
    workload: str
    rows: int
    arguments: dict
    peer: str | None = None
    floor: float | None = None
    """The least ratio of the fastest peer's time to ogive's."""
    target: float | None = None
    recorded: dict = field(default_factory=dict)
    """Peers that may not be installed, with their seconds where mgcv took 2.1 on mode-10k."""
    gpboost: str | None = None
    """The likelihood under which GPBoost fits it too."""


CASES = {
    "mode-1k": Case("locscale", 1000, LOCATION_SCALE, "mgcv_efs", 8, 25),
    "mode-10k": Case("locscale", 10**4, LOCATION_SCALE, "mgcv_efs", 15, 50, {"gamlss2": 0.84}),
    "mode-100k": Case("locscale", 10**5, LOCATION_SCALE, "mgcv_efs", 45, 120, {"gamlss2": 6.2}),
    "mode-1m": Case("locscale", 10**6, LOCATION_SCALE),
    "backfit-10k": Case("locscale", 10**4, BACKFIT, "bamlss_binned", 30, 100),
    "backfit-100k": Case("locscale", 10**5, BACKFIT, "bamlss_binned", 30, 100),
    "counts": Case(
        "counts", 10**6, {"formula": f"y ~ {SMOOTHS}", "family": "poisson"}, "bam_poisson", 10, 25
    ),
    "growth": Case("growth", 7294, GROWTH, "gamlss_bct", 30, 150),
    "mrf": Case("lattice", 50_000, LATTICE, "bam_mrf", 50, 250),
    "groups-1m": Case("many_groups", 10**6, {"formula": "y ~ s(x1) + re(g)"}),
    "crossed": Case("crossed", 73_000, CROSSED, "lmer", target=2, gpboost="gaussian"),
    "crossed-730k": Case("many_crossed", 730_000, CROSSED, target=2, gpboost="gaussian"),
    "clustered": Case("clustered", 10**5, CLUSTERED, "glmer", target=1, gpboost="bernoulli_logit"),
}
SAMPLED = {
    "mcmc-1k": Case("locscale", 1000, LOCATION_SCALE, "bamlss_mcmc"),
    "mcmc-10k": Case("locscale", 10**4, LOCATION_SCALE, "bamlss_mcmc"),
}
TERMS = {
    "spline": "s(x1)",
    "cyclic": "s(x2, cyclic=(0, 1))",
    "monotone": "s(x1, shape='increasing')",
    "shrink": "s(x1, shrink=True) + s(x3, shrink=True)",
    "by_factor": "s(x1, by=k)",
    "by_number": "s(x2, by=x1)",
    "te": "te(x1, x2)",
    "ti": "s(x1) + s(x2) + ti(x1, x2)",
    "tp": "s(x1, x2)",
    "gp": "gp(x1, x2)",
    "re": "x1 + re(g)",
    "re_slope": "x1 + re(g, by=x3)",
    "re_correlated": "x1 + x3 + re(g, 1 + x3)",
    "re_nested": "x1 + re(k/g)",
}
for term, right in TERMS.items():
    CASES[f"{term}-1k"] = Case("surface", 1000, {"formula": f"y ~ {right}"})
    CASES[f"{term}-100k"] = Case("surface", 10**5, {"formula": f"y ~ {right}"}, f"term_{term}")


def median_seconds(work, repeats):
    """After one call that loads the compiled kernels."""
    work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def data_of(case):
    import workloads

    make = getattr(workloads, case.workload)
    return make(case.rows, 1), make(TEST_ROWS, 2)


def time_fit(case):
    import ogive as og

    train, test = data_of(case)
    seconds = median_seconds(
        lambda: og.fit(data=train, **case.arguments), 5 if case.rows < 10**6 else 3
    )
    model = og.fit(data=train, **case.arguments)
    return {"seconds": seconds, "nll": -model.loglik(test) / len(test)}


def time_gpboost(case):
    import gpboost

    train, _ = data_of(case)

    def fit():
        model = gpboost.GPModel(group_data=train.filter(["a", "b"]), likelihood=case.gpboost)
        model.fit(y=train.y, X=train[["x1", "x2"]].assign(one=1.0))

    return {"seconds": median_seconds(fit, 3)}


def time_prediction(case):
    import ogive as og

    train, _ = data_of(case)
    model = og.fit(data=train, **case.arguments)

    def predict(rows):
        return lambda: (model.predict(rows), model.distribution(rows, plug_in=True).ppf(0.97))

    return {
        "seconds": median_seconds(predict(train), 5),
        "interval": median_seconds(lambda: model.predict(train, interval=0.95), 3),
        "predictive": median_seconds(lambda: model.distribution(train).ppf(0.97), 3),
        "one_row": median_seconds(predict(train.head(1)), 200),
    }


def time_sampler(case):
    """One run, its workers' start included, after a short one that loads the kernels."""
    import numpy as np
    from arviz_stats.base import array_stats

    import ogive as og

    train, test = data_of(case)
    warnings.simplefilter("ignore", og.ConvergenceWarning)
    og.fit(data=train, engine=og.engine("mcmc", draws=8, warmup=0), **case.arguments)
    wall = time.perf_counter()
    model = og.fit(data=train, engine="mcmc", seed=1, **case.arguments)
    wall = time.perf_counter() - wall
    draws = model.draws(test[:50], draws=4000)
    predictors = np.concatenate([draws["mu"], np.log(draws["sigma"])], axis=2)
    ess = array_stats.ess(np.moveaxis(predictors, 2, 0)).min()
    return {
        "seconds": wall,
        "cpu": wall * min(os.cpu_count(), 4),
        "ess": ess,
        "nll": -model.loglik(test) / len(test),
    }


def write(case, folder):
    for name, data in zip(("train", "test"), data_of(case), strict=True):
        data.to_csv(Path(folder, f"{name}.csv"), index=False)
    return {}


if __name__ == "__main__":
    job, name, *rest = sys.argv[1:]
    jobs = {"fit": time_fit, "predict": time_prediction, "sample": time_sampler, "write": write}
    jobs["gpboost"] = time_gpboost
    print(json.dumps(jobs[job]((CASES | SAMPLED)[name], *rest)))
