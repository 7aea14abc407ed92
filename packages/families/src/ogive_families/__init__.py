"""Response distributions. Where gamlss has one, its parameters mean what they mean there."""

from ogive.hooks import hookimpl
from ogive_families import composed, multivariate

FAMILIES = {
    "bccg": "box_cox:BoxCoxNormal",
    "bct": "box_cox:BoxCoxT",
    "binomial": "binomial:Binomial",
    "gamma": "gamma:Gamma",
    "gaussian": "gaussian:Gaussian",
    "negbin": "negbin:NegativeBinomial",
    "poisson": "poisson:Poisson",
    "student_t": "student_t:StudentT",
}
SYNONYMS = {
    "bccg": ["BCCG", "BCCGo", "lms"],
    "bct": ["BCT", "BCTo"],
    "binomial": ["BI", "bernoulli"],
    "gamma": ["GA", "gammals"],
    "gaussian": ["NO", "normal", "gaulss"],
    "negbin": ["NBI", "nb", "nbinom", "negative_binomial"],
    "poisson": ["PO"],
    "student_t": ["TF", "t", "scat"],
}


@hookimpl
def ogive_families() -> dict[str, str]:
    families = FAMILIES | composed.FAMILIES | multivariate.FAMILIES
    return {name: f"ogive_families.{target}" for name, target in families.items()}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    known = SYNONYMS | composed.SYNONYMS
    return {synonym: name for name, synonyms in known.items() for synonym in synonyms}
