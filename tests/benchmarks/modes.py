"""The tables of the mode, the terms, prediction and MCMC."""

import statistics
import sys
import tempfile

from cases import CASES, SAMPLED, TERMS
from harness import Table, launch, ours, scaled, theirs

IMPORTS = "import formulaic, numba, numpy, pandas, pluggy, scipy.linalg, scipy.special"
FIRST_FIT = """import ogive as og
og.fit(["accel ~ s(times)", "sigma ~ s(times)"], og.datasets.load("mcycle"))"""


def figures(result):
    formats = {"seconds": ".3g", "megabytes": ".0f", "nll": ".4f"}
    return [format(result[key], spec) if key in result else "-" for key, spec in formats.items()]


def peers_of(name):
    """The figures of each peer that is installed, or whose time can be scaled."""
    case, peers = CASES[name], {}
    if usual := theirs(name):
        peers[case.peer] = usual
        for peer, seconds in case.recorded.items():
            result = theirs(name, peer)
            peers[peer if result else f"{peer}, scaled"] = result or {"seconds": scaled(seconds)}
    if case.gpboost:
        peers["GPBoost"] = ours("gpboost", name)
    return sorted(peers.items(), key=lambda item: item[1]["seconds"])


def fit_rows(name):
    """The floor and the target are for the first peer, which is the fastest."""
    case, own = CASES[name], ours("fit", name)
    left, right = [name, *figures(own)], [case.floor or "-", case.target or "-"]
    for peer, result in (peers := peers_of(name)):
        yield [*left, peer, *figures(result), f"{result['seconds'] / own['seconds']:.3g}", *right]
        left, right = [""] * 4, [""] * 2
    if not peers:
        yield [*left, *["-"] * 5, *right]


def sampler_row(name):
    own, peer = ours("sample", name), theirs(name)
    rates = [f"{own['ess'] / own[clock]:.0f}" for clock in ("seconds", "cpu")]
    if not peer:
        return [name, *figures(own), *rates, *["-"] * 4]
    rate = peer["ess"] / peer["seconds"]
    ratio = f"{own['ess'] / own['seconds'] / rate:.0f}"
    return [
        name,
        *figures(own),
        *rates,
        f"{peer['seconds']:.3g}",
        f"{peer['nll']:.4f}",
        f"{rate:.1f}",
        ratio,
    ]


def scaling_rows():
    large, small = ours("fit", "mode-1m"), ours("fit", "mode-100k")
    yield ["mode-1m over mode-100k", f"{large['seconds'] / small['seconds']:.1f}", "at most 12"]
    yield ["mode-1m, peak MB", f"{large['megabytes']:.0f}", "under 600"]


def prediction_rows():
    predict, fit = ours("predict", "mode-1m"), ours("fit", "mode-1m")
    yield [
        "predict 1,000,000 rows, over fit",
        f"{predict['seconds'] / fit['seconds']:.2f}",
        "under 0.33",
    ]
    for name in ("interval", "predictive"):
        yield [f"{name}, likewise", f"{predict[name] / fit['seconds']:.2f}", "at most 1"]
    yield ["predict one row, ms", f"{1000 * predict['one_row']:.1f}", "under 2"]


def start_rows():
    with tempfile.TemporaryDirectory() as cache:
        codes = [FIRST_FIT] + [IMPORTS, FIRST_FIT] * 7
        cold, *walls = (
            launch(sys.executable, "-c", c, NUMBA_CACHE_DIR=cache)["wall"] for c in codes
        )
    imports, warm = statistics.median(walls[::2]), statistics.median(walls[1::2])
    yield [f"start, over the {imports:.2f} s of imports", f"{warm / imports:.2f}", "at most 1.5"]
    yield ["first start ever, likewise", f"{cold / imports:.1f}", "under 15"]


def term_rows(term):
    small, large = ours("fit", f"{term}-1k"), ours("fit", f"{term}-100k")
    own = [f"`{TERMS[term]}`", f"{small['seconds']:.3g}", f"{large['seconds']:.3g}"]
    own.append(f"{large['nll']:.4f}")
    if peer := theirs(f"{term}-100k"):
        ratio = peer["seconds"] / large["seconds"]
        return [[*own, f"{peer['seconds']:.3g}", f"{peer['nll']:.4f}", f"{ratio:.0f}"]]
    return [[*own, *["-"] * 3]]


FIGURES = ["Seconds", "MB", "nll"]
LIMITS = {"scaling": scaling_rows, "predict": prediction_rows, "start": start_rows}
MODE = Table(
    ["Row", *FIGURES, "Peer", *FIGURES, "Ratio", "Floor", "Target"],
    [name for name in CASES if name.partition("-")[0] not in TERMS],
    fit_rows,
)
GROWTH = Table(["Measure", "Result", "Limit"], list(LIMITS), lambda name: LIMITS[name]())
MCMC = Table(
    ["Row", *FIGURES, "ESS/s", "ESS/core-s", "bamlss seconds", "nll", "ESS/s", "Ratio"],
    list(SAMPLED),
    lambda name: [sampler_row(name)],
)
BY_TERM = Table(
    [
        "Formula",
        "Seconds, 1,000 rows",
        "Seconds, 100,000 rows",
        "nll",
        "Peer's seconds",
        "nll",
        "Ratio",
    ],
    list(TERMS),
    term_rows,
)
