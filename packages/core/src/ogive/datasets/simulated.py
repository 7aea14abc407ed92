"""Artificial data for additive models."""

import numpy as np
import pandas as pd
from scipy import special

from ogive.errors import check_count

GROUP_EFFECTS = {"low": -0.3, "medium": 0.0, "high": 0.3}


def simulate(rows: int = 500, seed: int | None = None) -> pd.DataFrame:
    """Rows with a known truth, and a response of each common kind.

    `true_mu` is a wave in x1, a bowl in x2, a bump in x3 and an effect of `group`; x4 is noise.
    `true_sigma` rises with x2. The responses are `y`, Gaussian with those two; `amount`, gamma
    with mean exp(true_mu) and coefficient of variation true_sigma; `count`, Poisson with that mean;
    and `event`, Bernoulli with log odds true_mu.
    """
    check_count("rows", rows)
    rng = np.random.default_rng(seed)
    x1, x2, x3, x4 = rng.uniform(size=(4, rows))
    codes = rng.integers(len(GROUP_EFFECTS), size=rows)
    mu = np.sin(2 * np.pi * x1) + 3 * (x2 - 0.5) ** 2 + np.exp(-40 * (x3 - 0.4) ** 2)
    mu += np.array(list(GROUP_EFFECTS.values()))[codes]
    sigma = np.exp(-1.5 + x2)
    return pd.DataFrame(
        {
            "x1": x1,
            "x2": x2,
            "x3": x3,
            "x4": x4,
            "group": pd.Categorical.from_codes(codes, list(GROUP_EFFECTS)),
            "y": rng.normal(mu, sigma),
            "amount": rng.gamma(sigma**-2, np.exp(mu) * sigma**2),
            "count": rng.poisson(np.exp(mu)),
            "event": rng.binomial(1, special.expit(mu)),
            "true_mu": mu,
            "true_sigma": sigma,
        }
    )
