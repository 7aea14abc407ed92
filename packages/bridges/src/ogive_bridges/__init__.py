"""Stan and JAGS as engines."""

from ogive.hooks import hookimpl


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {"jags": "ogive_bridges.jags:Jags", "stan": "ogive_bridges.stan:Stan"}


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {"program": "ogive_bridges.bridge:program"}
