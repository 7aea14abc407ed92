"""Engines beyond core's own."""

from ogive.hooks import hookimpl


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {
        "optimize": "ogive_engines.optimize:Optimize",
        "mcmc": "ogive_engines.mcmc.engine:MCMC",
        "nuts": "ogive_engines.mcmc.engine:NUTS",
    }
