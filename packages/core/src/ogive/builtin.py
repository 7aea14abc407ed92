"""Core's own parts, offered through the same hooks as any plugin's."""

from ogive.hooks import hookimpl

FROM_R = {
    "as.factor": "C",
    "bfit": "backfit",
    "cbind": "Write cbind(s, f) as Trials(s, s + f), and several responses as a + b.",
    "cluster": "Leave it out, and call sandwich(cluster=) on the fit.",
    "cut": "Make the groups a column, with pd.cut.",
    "factor": "C",
    "frailty": "re",
    "ifelse": "where",
    "ns": "For a natural spline with k columns, write cr(x, df=k, constraints='center').",
    "plogis": "expit",
    "pmax": "maximum",
    "pmin": "minimum",
    "relevel": "C",
    "strata": "For a baseline hazard in each group, write s(time, by=g).",
}


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {"newton": "ogive.engines:Newton", "backfit": "ogive.engines:Backfit"}


@hookimpl
def ogive_results() -> dict[str, str]:
    return {"point": "ogive.results:POINT", "mode": "ogive.results:MODE"}


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {"marginal_loglik": "ogive.results:marginal_loglik"}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    return FROM_R
