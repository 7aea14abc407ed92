"""Seeded data with a known truth. Covariates are uniform, correlated at about 0.4, without ties."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

import ogive as og
from cases import SIDE


def covariates(rng, rows, count=4):
    shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, count))
    uniform = ndtr(np.sqrt(0.4) * shared + np.sqrt(0.6) * own)
    return pd.DataFrame(uniform, columns=[f"x{number + 1}" for number in range(count)])


def signal(data):
    bump = 1.5 * np.exp(-60 * (data.x3 - 0.4) ** 2)
    return np.sin(6 * data.x1) + 4 * (data.x2 - 0.5) ** 2 + bump


def locscale(rows, seed, count=4):
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows, count)
    log_sigma = -0.7 + 0.4 * np.cos(5 * data.x1) + 0.6 * data.x2 + 0.3 * np.sin(8 * data.x4)
    return data.assign(y=rng.normal(signal(data), np.exp(log_sigma)))


def wide(rows, seed):
    """With 16 more covariates, which have no effect."""
    return locscale(rows, seed, 20)


def steps(rows, seed):
    """An interaction in the mean and a jump in the scale, among ten covariates."""
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows, 10)
    sigma = np.exp(-0.7) * (1 + (data.x3 > 0.5))
    return data.assign(y=rng.normal(2 * (data.x1 > 0.5) * data.x2, sigma))


def censored(rows, seed):
    """Weibull times with linear log hazard ratios, of which about a third are censored."""
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows, 10)
    shift = (data - 0.5) @ np.linspace(-1, 1, 10)
    event = (rng.exponential(size=rows) * np.exp(-shift)) ** (1 / 1.5)
    dropout = rng.exponential(2.2, rows)
    return data.assign(time=np.minimum(event, dropout), status=1 * (event <= dropout), truth=shift)


def counts(rows, seed):
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows)
    return data.assign(y=rng.poisson(np.exp(signal(data) / 2)))


def lattice(rows, seed):
    """Regions of a square grid, numbered row by row."""
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows, 1).assign(region=rng.integers(SIDE**2, size=rows))
    u, v = data.region // SIDE / SIDE, data.region % SIDE / SIDE
    return data.assign(y=rng.normal(np.sin(6 * data.x1) + np.sin(7 * u) * np.cos(5 * v)))


def surface(rows, seed, groups=200):
    """A curve that rises in x1, a wave in x2, their interaction, and group effects."""
    rng = np.random.default_rng(seed)
    data = covariates(rng, rows, 3).assign(g=rng.integers(groups, size=rows))
    intercepts, slopes = np.random.default_rng(0).normal(0, 0.5, (2, groups))
    mu = np.tanh(6 * data.x1 - 3) + (1 + data.x1) * np.sin(2 * np.pi * data.x2) / 2
    mu += intercepts[data.g] + slopes[data.g] * data.x3
    return data.assign(y=rng.normal(mu), k=np.array(["a", "b", "c"])[data.g % 3])


def many_groups(rows, seed):
    return surface(rows, seed, 10**5)


def crossed(rows, seed, ratings=73_000):
    """A rater `a` for every 25 ratings, and an item `b` for every 65, paired at random."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    data = covariates(rng, rows, 2)
    mu = data.x1 - data.x2
    for name, share, sd in (("a", 25, 0.35), ("b", 65, 0.5)):
        data[name] = rng.integers(ratings // share, size=rows)
        mu += fixed.normal(0, sd, ratings // share)[data[name]]
    return data.assign(y=rng.normal(mu))


def many_crossed(rows, seed):
    return crossed(rows, seed, 730_000)


def clustered(rows, seed):
    """Yes or no, with five rows to a group."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(0, 1.5, rows)
    data = covariates(rng, rows, 2).assign(a=np.arange(rows) // 5)
    eta = data.x1 - data.x2 - 1 + effects[data.a]
    return data.assign(y=1 * (eta + rng.logistic(size=rows) > 0))


def growth(rows, seed):
    """Seed 1 is all boys, as the fit is timed; any other seed is the same boys, for scoring."""
    boys = og.datasets.load("dbbmi")
    return pd.DataFrame({"y": boys.bmi, "x1": np.cbrt(boys.age)})
