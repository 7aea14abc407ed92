"""Times ogive beside the installed R packages, and prints the tables of docs/performance.md.

    python run.py [ROW ...]

Every measurement is a process of its own, so that its peak memory can be read.
"""

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES, SAMPLED

HERE = Path(__file__).parent
IMPORTS = "import formulaic, numba, numpy, pandas, pluggy, scipy.linalg, scipy.special"
FIRST_FIT = """import ogive as og
og.fit(["accel ~ s(times)", "sigma ~ s(times)"], og.datasets.load("mcycle"))"""


def launch(*command, **environment):
    """The JSON on the process's last line, with its wall time and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        lines = process.stdout.read().splitlines() or ["{}"]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return json.loads(lines[-1]) | {"wall": time.perf_counter() - start, "megabytes": megabytes}


@functools.cache
def ours(job, name):
    return launch(sys.executable, HERE / "cases.py", job, name)


@functools.cache
def theirs(name):
    peer = (CASES | SAMPLED)[name].peer
    if not (peer and shutil.which("Rscript")):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        launch(sys.executable, HERE / "cases.py", "write", name, folder)
        # bam starts threads of its own, and BLAS's beside them slow it down.
        threads = {"OPENBLAS_NUM_THREADS": "1"} if peer.startswith("bam_") else {}
        result = launch("Rscript", HERE / "peers.R", peer, folder, **threads)
    return result if "seconds" in result else {}


def figures(result):
    return [f"{result['seconds']:.3g}", f"{result['megabytes']:.0f}", f"{result['nll']:.4f}"]


def fit_row(name):
    case, own, peer = CASES[name], ours("fit", name), theirs(name)
    ratio = f"{peer['seconds'] / own['seconds']:.3g}" if peer else "-"
    if case.gpboost:
        ratio += f" ({ours('gpboost', name)['seconds'] / own['seconds']:.2g} over GPBoost)"
    if not peer:
        return [name, *figures(own), *["-"] * 4, ratio, "-"]
    for other, multiple in case.faster_peer.items():
        scaled = multiple * theirs("mode-10k")["seconds"] / own["seconds"]
        ratio += f" ({scaled:.0f} over {other}, scaled)"
    return [name, *figures(own), case.peer, *figures(peer), ratio, case.target]


def sampler_row(name):
    own, peer = ours("sample", name), theirs(name)
    rates = [f"{own['ess'] / own[clock]:.0f}" for clock in ("seconds", "cpu")]
    if not peer:
        return [name, *figures(own), *rates, *["-"] * 5]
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
        SAMPLED[name].target,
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


def show(header, rows):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


if __name__ == "__main__":
    others = {"mode-1m": scaling_rows, "predict": prediction_rows, "start": start_rows}
    every = [*CASES, *SAMPLED, "predict", "start"]
    chosen = sys.argv[1:] or every
    if unknown := set(chosen) - set(every):
        sys.exit(f"Unknown rows {sorted(unknown)}. Choose from {every}.")
    columns = ["Seconds", "MB", "nll"]
    fits = (fit_row(name) for name in chosen if name in CASES)
    show(["Row", *columns, "Peer", *columns, "Ratio", "Target"], fits)
    rates = ["ESS/s", "ESS/core-s", "bamlss seconds", "nll", "ESS/s", "Ratio", "Target"]
    show(["Row", *columns, *rates], (sampler_row(name) for name in chosen if name in SAMPLED))
    show(["Measure", "Result", "Target"], (r for n in chosen if n in others for r in others[n]()))
