"""Times `y ~ s(x), sigma ~ z` in each family, beside gamlss or mgcv on the same data.

R runs at the larger size only. If it is stopped at the time limit, the ratio is a lower bound.
"""

import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ogive as og
from cases import TEST_ROWS, median_seconds
from harness import HERE, Table
from ogive.testing import Example
from ogive_families import ogive_families

FAMILIES = sorted(ogive_families())
TRIALS = 20
SIZES = (1000, 100_000)
LIMIT = 12
"""Seconds for each fit in R."""
PEERS = {
    "bccg": "BCCGo",
    "bcpe": "BCPEo",
    "bct": "BCTo",
    "beta": "BE",
    "beta_binomial": "BB",
    "binomial": "BI",
    "gamma": "GA",
    "gaussian": "NO",
    "generalized_gamma": "GG",
    "gev": "gevlss",
    "gumbel": "RG",
    "hurdle": "ZAP",
    "inflated_beta": "BEINF",
    "inverse_gaussian": "IG",
    "jsu": "JSU",
    "logistic": "LO",
    "lognormal": "LOGNO",
    "multinomial": "multinom",
    "multivariate_normal": "mvn",
    "negbin": "NBI",
    "poisson": "PO",
    "poisson_inverse_gaussian": "PIG",
    "scipy": "NO",
    "shash": "SHASHo2",
    "skew_normal": "SN1",
    "student_t": "TF",
    "tweedie": "tw",
    "weibull": "WEI",
    "zero_adjusted": "ZAGA",
    "zero_inflated": "ZIP",
}


def typical_distribution(name):
    example = Example(name)
    return example.truth(example.covariates()[:1])


@functools.cache
def formulas(name):
    family = typical_distribution(name).family
    if family.multivariate:
        left = Example(name).left
    else:
        left = "Trials(y, trials)" if len(family.response("y")) > 1 else "y"
    # mgcv's tw has a constant dispersion.
    second = [] if name == "tweedie" else list(family.parameters)[1:2]
    return [f"{left} ~ s(x)", *(f"{parameter} ~ z" for parameter in second)]


def simulate(name, rows, seed):
    typical, rng = typical_distribution(name), np.random.default_rng(seed)
    family, (x, z) = typical.family, rng.uniform(size=(2, rows))
    effects = [0.5 * np.sin(6 * x), 0.3 * z * (len(formulas(name)) > 1)]
    effects += [0 * z] * len(family.links)
    columns = zip(family.links.values(), typical.theta, effects, strict=False)
    theta = family.theta([link.predictor(value) + effect for link, value, effect in columns])
    known = [1 if family.multivariate else TRIALS] * (len(typical.theta) - len(theta))
    y = family.distribution([*theta, *known]).rvs(random_state=rng).reshape(rows, -1)
    return pd.DataFrame(y, columns=Example(name).columns).assign(x=x, z=z, trials=TRIALS)


def time_ours(name, train):
    return median_seconds(lambda: og.fit(formulas(name), train, name, progress=False), 3)


def time_theirs(peer, train, test):
    """Seconds and nll; seconds alone if R was stopped; nothing if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        command = ["Rscript", HERE / "families.R", peer, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()  # the clock starts once R has loaded and read
            try:
                process.wait(LIMIT)
            except subprocess.TimeoutExpired:
                if not Path(folder, "fitted").exists():
                    process.kill()
                    return {"seconds": LIMIT}
            return json.loads(process.stdout.read() or "{}")


def family_row(name):
    (small, large), test = (simulate(name, rows, 1) for rows in SIZES), simulate(name, TEST_ROWS, 2)
    seconds = [time_ours(name, train) for train in (small, large)]
    model = og.fit(formulas(name), large, name, progress=False)
    nll = -model.loglik(test) / len(test)
    own = [f"`{name}`", *(f"{value:.3g}" for value in seconds), f"{nll:.4f}"]
    if name not in PEERS or not shutil.which("Rscript"):
        return [*own, *["-"] * 4]
    peer = time_theirs(PEERS[name], large, test)
    if not peer:
        return [*own, PEERS[name], "failed", "-", "-"]
    ratio = f"{peer['seconds'] / seconds[1]:.3g}"
    if "nll" not in peer:
        return [*own, PEERS[name], f"over {LIMIT}", "-", f"over {ratio}"]
    return [*own, PEERS[name], f"{peer['seconds']:.3g}", f"{peer['nll']:.4f}", ratio]


TABLE = Table(
    [
        "Family",
        *(f"Seconds, {rows:,} rows" for rows in SIZES),
        "nll",
        "Peer",
        "Seconds",
        "nll",
        "Ratio",
    ],
    FAMILIES,
    lambda name: [family_row(name)],
)
