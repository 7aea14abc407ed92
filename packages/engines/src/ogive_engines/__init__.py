"""Engines beyond core's own."""

from ogive.hooks import hookimpl


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {
        "optimize": "ogive_engines.optimize:Optimize",
        "boost": "ogive_engines.boost.engine:Boost",
        "lasso": "ogive_engines.lasso.engine:LassoEngine",
        "mcmc": "ogive_engines.mcmc.engine:MCMC",
        "nuts": "ogive_engines.mcmc.engine:NUTS",
    }


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {
        "dic": "ogive_engines.draws.information_criteria:dic",
        "waic": "ogive_engines.draws.information_criteria:waic",
        "loo": "ogive_engines.draws.information_criteria:loo",
        "trace": "ogive_engines.draws.chains:trace",
        "autocorrelation": "ogive_engines.draws.chains:autocorrelation",
        "to_arviz": "ogive_engines.draws.arviz_export:to_arviz",
        "path": "ogive_engines.path:path",
        "cut": "ogive_engines.path:cut",
        "selection": "ogive_engines.boost.summary:selection",
        "stability": "ogive_engines.boost.stability_selection:stability",
    }


@hookimpl
def ogive_results() -> dict[str, str]:
    return {
        "sampled": "ogive_engines.draws.summary:SAMPLED",
        "boosted": "ogive_engines.boost.summary:BOOSTED_KIND",
        "bagged": "ogive_engines.boost.summary:BAGGED_KIND",
        "lasso": "ogive_engines.lasso.estimate:LASSO",
    }
