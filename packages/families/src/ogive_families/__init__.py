"""Response distributions. Where gamlss has one, its parameters mean what they mean there."""

from ogive.hooks import hookimpl
from ogive_families import composed, multivariate

FAMILIES = {
    "asymmetric_laplace": "asymmetric_laplace:AsymmetricLaplace",
    "bccg": "box_cox:BoxCoxNormal",
    "bcpe": "box_cox:BoxCoxPowerExponential",
    "bct": "box_cox:BoxCoxT",
    "beta": "beta:Beta",
    "beta_binomial": "beta_binomial:BetaBinomial",
    "binomial": "binomial:Binomial",
    "gamma": "gamma:Gamma",
    "gaussian": "gaussian:Gaussian",
    "generalized_gamma": "generalized_gamma:GeneralizedGamma",
    "generalized_pareto": "extremes:GeneralizedPareto",
    "gev": "extremes:GeneralizedExtremeValue",
    "gumbel": "gumbel:Gumbel",
    "inverse_gaussian": "inverse_gaussian:InverseGaussian",
    "jsu": "jsu:JohnsonSU",
    "logistic": "logistic:Logistic",
    "lognormal": "lognormal:LogNormal",
    "negbin": "negbin:NegativeBinomial",
    "poisson": "poisson:Poisson",
    "poisson_inverse_gaussian": "poisson_inverse_gaussian:PoissonInverseGaussian",
    "scipy": "from_scipy:FromScipy",
    "shash": "shash:SinhArcsinh",
    "skew_normal": "skew_normal:SkewNormal",
    "student_t": "student_t:StudentT",
    "tweedie": "tweedie:Tweedie",
    "weibull": "weibull:Weibull",
}
SYNONYMS = {
    "asymmetric_laplace": ["ALD", "quantile", "qgam", "elf"],
    "bccg": ["BCCG", "BCCGo", "lms"],
    "bcpe": ["BCPE", "BCPEo"],
    "bct": ["BCT", "BCTo"],
    "beta": ["BE", "betar"],
    "beta_binomial": ["BB", "betabinom", "betabinomial"],
    "binomial": ["BI", "bernoulli"],
    "gamma": ["GA", "gammals"],
    "gaussian": ["NO", "normal", "gaulss"],
    "generalized_gamma": ["GG", "gengamma", "generalised_gamma"],
    "generalized_pareto": ["gpd", "genpareto", "generalised_pareto"],
    "gev": ["GEV", "gevlss", "genextreme"],
    "gumbel": ["RG", "gumbls", "gumbel_r"],
    "inverse_gaussian": ["IG", "inverse.gaussian", "invgauss", "wald"],
    "jsu": ["JSU", "johnsonsu"],
    "logistic": ["LO"],
    "lognormal": ["LOGNO", "lognorm", "log_normal"],
    "negbin": ["NBI", "nb", "nbinom", "negative_binomial"],
    "poisson": ["PO"],
    "poisson_inverse_gaussian": ["PIG"],
    "shash": ["SHASHo2", "sinh_arcsinh"],
    "skew_normal": ["SN1", "skewnorm"],
    "student_t": ["TF", "t", "scat"],
    "tweedie": ["tw", "twlss", "compound_poisson_gamma"],
    "weibull": ["WEI", "weibull_min"],
}
RECIPES = {
    "In ogive it is og.family('weibull').fixed(sigma=1).": ["exponential", "EXP", "expon"],
    "In ogive it is og.family('scipy', distribution='fisk').": ["loglogistic", "log_logistic"],
}


@hookimpl
def ogive_families() -> dict[str, str]:
    families = FAMILIES | composed.FAMILIES | multivariate.FAMILIES
    return {name: f"ogive_families.{target}" for name, target in families.items()}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    known = SYNONYMS | composed.SYNONYMS | RECIPES
    return {synonym: name for name, synonyms in known.items() for synonym in synonyms}
