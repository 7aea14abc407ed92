import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent


def assert_same(first, second, tolerance=1e-6):
    np.testing.assert_allclose(np.asarray(first), np.asarray(second), tolerance, 1e-3 * tolerance)


def inverse_information(model):
    """The covariance without its allowance for an estimated scale, as survreg gives it."""
    return model.vcov() / model.estimate.inflation


def run_python(code, *arguments, **options):
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        **options,
    )
    assert result.returncode == 0, result.stderr
    return result
