"""Families whose response has several columns or categories."""

FAMILIES = {
    "dirichlet": "multivariate.dirichlet:Dirichlet",
    "multinomial": "multivariate.multinomial:Multinomial",
    "multivariate_normal": "multivariate.normal:MultivariateNormal",
}
