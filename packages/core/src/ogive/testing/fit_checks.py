"""Checks of whole fits: recovery of a known truth, honest reports, and saving."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Family
from ogive.results import Fit, load
from ogive.testing.trial import Trial, require, require_close

FALSE_ALARM = 1e-6
LITTLE_NOISE = 0.01


def require_converged(fit: Fit) -> Fit:
    require(fit.converged, f"The fit to simulated data failed. {' '.join(fit.estimate.notes)}")
    return fit


def require_mean_within(fit: Fit, truth: Array, tolerance: float) -> None:
    error = np.sqrt(np.mean((require_converged(fit).predict().mu.to_numpy() - truth) ** 2))
    require(
        error < tolerance,
        f"The fitted mean misses the true one by {error:.3g}, where {tolerance:.3g} is allowed.",
    )


def full_loglik(trial: Trial) -> None:
    """AIC and BIC compare families only if no constant or factor is left out."""
    total = trial.fit.distribution(plug_in=True).logpdf(trial.y).sum()
    require_close(trial.fit.loglik(), total, 1e-6, "A fit's loglik is not its summed log density")


def family_recovery(trial: Trial) -> None:
    """By Wilks's theorem, the fit gains half a chi-squared variable on the true parameters."""
    fit = require_converged(trial.fit)
    gain = np.sum(fit.distribution(plug_in=True).logpdf(trial.y) - trial.truth.logpdf(trial.y))
    most = special.chdtri(fit.edf, FALSE_ALARM) / 2
    require(gain > 0, f"The fit's log-likelihood is {-gain:.3g} below that of the truth.")
    require(
        gain < most,
        f"The fit is too far from the parameters that made the data: it gains {gain:.3g} in "
        f"log-likelihood on them, and chance explains at most {most:.3g}.",
    )


def term_recovery(trial: Trial) -> None:
    """An effect that the term can express, such as a fitted one, is found again."""
    truth = require_converged(trial.fit).predict().mu.to_numpy()
    y = np.random.default_rng(0).normal(truth, LITTLE_NOISE)
    require_mean_within(trial.fit_to(trial.data.assign(y=y)), truth, LITTLE_NOISE)


def engine_recovery(trial: Trial) -> None:
    require_recovered(trial, trial.fit)


def warm_start(trial: Trial) -> None:
    require_recovered(trial, trial.fit_to(trial.data, engine=["newton", trial.example.engine]))


def require_recovered(trial: Trial, fit: Fit) -> None:
    """The tolerances are about twice the errors that the noise causes."""
    noise = float(trial.truth.std().mean())
    require_mean_within(fit, trial.truth.mean(), 0.3 * noise)
    require_close(fit.predict().sigma.mean(), noise, 0.15 * noise, "sigma is not recovered")


def reported_loglik(trial: Trial) -> None:
    fault = "The estimate's loglik is not the log-likelihood at its coefficients"
    require_close(trial.fit.loglik(), trial.fit.loglik(trial.data), 1e-6, fault)


def uncertainty(trial: Trial) -> None:
    if trial.example.level is None:
        require(not trial.fit.estimate.has_spread, "It has a spread, but declares no intervals.")
        return
    fits = trial.fit, trial.fit_to(trial.data, engine="newton")
    found, expected = (fit.draws(trial.data[:20], seed=0) for fit in fits)
    for name in expected:
        ratio = found[name].std(axis=(0, 1)).mean() / expected[name].std(axis=(0, 1)).mean()
        require(
            2 / 3 < ratio < 3 / 2,
            f"The posterior spread of {name} is {ratio:.3g} times that of the default engine.",
        )


def seeding(trial: Trial) -> None:
    fault = "Two fits with one seed differ; take random numbers from run.rng"
    require_close(trial.fit_to(trial.data).predict(), trial.fit.predict(), 1e-10, fault)


def classes_in(value: object) -> dict[str, type]:
    """What `load` needs to rebuild a family, and those inside it, if they are not registered."""
    if isinstance(value, Family):
        return {value.name: type(value)} | classes_in(list(value.options.values()))
    items = value if isinstance(value, list | tuple) else ()
    return {name: kind for item in items for name, kind in classes_in(item).items()}


def saving(trial: Trial) -> None:
    fit, data, family = trial.fit, trial.data, trial.fit.model.family
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder) / "model.ogive")
        loaded = load(path, context=classes_in(family))
    fault = "The model changes when it is saved and loaded, in its"
    require_close(loaded.predict(data), fit.predict(data), 1e-12, f"{fault} predictions")
    require_close(loaded.loglik(data), fit.loglik(data), 1e-9, f"{fault} log-likelihood")
