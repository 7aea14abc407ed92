"""Boosting, the lasso, transformation models, trees and the Cox model beside their peers."""

import shutil
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import ogive as og
from cases import Case, data_of, median_seconds, write
from harness import HERE, Table, launch, scaled, theirs

LEVELS = (np.arange(100) + 0.5) / 100
"""The quantiles from which every forest's CRPS is computed."""


def each(pattern, count, separator=" + "):
    return separator.join(pattern.format(f"x{number + 1}") for number in range(count))


def in_both(right):
    return [f"y ~ {right}", f"sigma ~ {right}"]


def crps(quantiles, test):
    misses = test["y"].to_numpy()[:, None] - quantiles
    return 2 * np.mean(misses * (LEVELS - (misses < 0)))


def error(shift, test):
    """The root mean square error of the log hazard ratios, whose level is arbitrary."""
    return np.std(np.ravel(shift) - test["truth"])


MEASURES = {"nll": lambda logliks, test: -np.mean(logliks), "crps": crps, "error": error}


@dataclass(frozen=True)
class Method:
    case: Case
    bounds: tuple = ("-", "-")
    """The floor and the target of the fastest peer's time over ogive's."""
    peers: tuple = ()
    absent: dict = field(default_factory=dict)
    """Peers that are not on conda-forge: seconds where mgcv took 2.1 on mode-10k, and the nll."""
    measure: str = "nll"
    predict: object = lambda model, test: model.loglik(test) / len(test)
    """What the measure is given."""


def case(workload, rows, formula, family="gaussian", engine=None):
    return Case(workload, rows, {"formula": formula, "family": family, "engine": engine, "seed": 1})


SPLINES = f"y ~ {each('s({})', 4)}"
CONDITIONAL = og.family("transformation", conditional=True)
ALL_TEN = each("{}", 10)
METHODS = {
    "boost": Method(
        case("wide", 5000, in_both(each("s({})", 20)), engine=og.engine("boost", steps=1000)),
        (40, 120),
        ("gamboostLSS", "ngboost", "bamlss_boost"),
        {"gamboostLSS": (23, 0.958)},
    ),
    "boost-default": Method(case("wide", 5000, in_both(each("s({})", 20)), engine="boost")),
    "lasso": Method(
        case("wide", 5000, in_both(f"lasso({each('{}', 20, ', ')})"), engine="lasso"),
        (100, 250),
        ("bamlss_lasso",),
    ),
    "trafo": Method(
        case(
            "censored",
            10**5,
            f"Surv(time, status) ~ {ALL_TEN}",
            og.family("transformation", link="cloglog"),
        ),
        (4, 10),
        ("coxph",),
        measure="error",
        predict=lambda model, test: model.predict(test)["shift"],
    ),
    "shift-boost": Method(
        case("locscale", 10**4, SPLINES, "transformation", og.engine("boost", steps=200)),
        (100, 1000),
        absent={"tbm": (53, 1.148)},
    ),
    "ctm-boost": Method(
        case("locscale", 10**4, SPLINES, CONDITIONAL, og.engine("boost", steps=200)),
        (10, 25),
        absent={"tbm": (6.3, 1.144)},
    ),
    "ctm-boost-default": Method(case("locscale", 10**4, SPLINES, CONDITIONAL, "boost")),
    "tree": Method(
        case("steps", 20_000, "y ~ 1", "transformation", og.engine("tree", partition=ALL_TEN)),
        (200, 600),
        absent={"trtf": (28, 1.062)},
    ),
    "forest": Method(
        case(
            "steps",
            20_000,
            "y ~ 1",
            "transformation",
            og.engine("forest", partition=ALL_TEN, trees=100),
        ),
        (2, 6),
        ("quantile_forest", "grf", "ranger"),
        measure="crps",
        predict=lambda model, test: model.distribution(test).ppf(LEVELS[:, None]).T,
    ),
    "cox": Method(
        case(
            "censored",
            2000,
            ["Surv(time, status) ~ s(time)", f"gamma ~ {each('s({})', 10)}"],
            "cox",
        ),
        (50, 200),
        ("mgcv_cox",),
        measure="error",
        predict=lambda model, test: model.predict(test)["gamma"],
    ),
}
PYTHON_PEERS = ("ngboost", "quantile_forest")


def run_peer(peer, folder):
    """Its seconds and its predictions, or None if it is not installed."""
    python = peer in PYTHON_PEERS
    command = (sys.executable, HERE / "peers.py") if python else ("Rscript", HERE / "methods.R")
    result = launch(*command, peer, folder) if shutil.which(command[0]) else {}
    if "seconds" in result:
        return result["seconds"], np.loadtxt(Path(folder, "predicted.txt"))
    return None


def rows(name):
    method = METHODS[name]
    (train, test), arguments = data_of(method.case), method.case.arguments
    seconds = median_seconds(lambda: og.fit(data=train, **arguments), 5)
    measure = MEASURES[method.measure]
    quality = measure(method.predict(og.fit(data=train, **arguments), test), test)
    peers = {
        f"{peer}, scaled": (scaled(taken), nll)
        for peer, (taken, nll) in method.absent.items()
        if theirs("mode-10k")
    }
    with tempfile.TemporaryDirectory() as folder:
        write(method.case, folder)
        for peer in method.peers:
            if result := run_peer(peer, folder):
                peers.pop(f"{peer}, scaled", None)
                peers[peer] = result[0], measure(result[1], test)
    own = [name, f"{seconds:.3g}", f"{method.measure} {quality:.4f}"]
    bounds = method.bounds
    for peer, (taken, accuracy) in sorted(peers.items(), key=lambda item: item[1]):
        yield [*own, peer, f"{taken:.3g}", f"{accuracy:.4g}", f"{taken / seconds:.3g}", *bounds]
        own, bounds = [""] * 3, [""] * 2
    if not peers:
        yield [*own, *["-"] * 4, *bounds]


TABLE = Table(
    ["Row", "Seconds", "Accuracy", "Peer", "Seconds", "Accuracy", "Ratio", "Floor", "Target"],
    list(METHODS),
    rows,
)
