"""Writes a model in JAGS's dialect of the BUGS language. Every name in it is generated."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive_bridges.effects import Effects
from ogive_bridges.problem import Linear, Problem
from ogive_bridges.scope import RANGES

DISTRIBUTIONS = {
    "gaussian": ("norm", "mu[i], pow(sigma[i], -2)"),
    "student_t": ("t", "mu[i], pow(sigma[i], -2), nu[i]"),
    "logistic": ("logis", "mu[i], 1 / sigma[i]"),
    "lognormal": ("lnorm", "mu[i], pow(sigma[i], -2)"),
    # JAGS's own Weibull takes mu to the power of -sigma, which overflows in some units.
    "weibull": ("gen.gamma", "1, 1 / mu[i], sigma[i]"),
    "gamma": ("gamma", "pow(sigma[i], -2), pow(sigma[i], -2) / mu[i]"),
    "beta": ("beta", "mu[i] * (pow(sigma[i], -2) - 1), (1 - mu[i]) * (pow(sigma[i], -2) - 1)"),
    "poisson": ("pois", "mu[i]"),
    "negbin": ("negbin", "1 / (1 + mu[i] * sigma[i]), 1 / sigma[i]"),
    "binomial": ("bin", "mu[i], trials[i]"),
}
INVERSE_LINKS = {
    "identity": "{}",
    "log": "exp({})",
    "inverse": "1 / {}",
    "sqrt": "pow({}, 2)",
    "logit": "ilogit({})",
    "probit": "phi({})",
    "cloglog": "icloglog({})",
}
VARIANCE_PRIORS = {
    "scale_dependent": ("dexp(1)", 1),
    "half_normal": ("dnorm(0, 1) T(0,)", 1),
    "half_cauchy": ("dt(0, 1, 1) T(0,)", 1),
    "inverse_gamma": ("dgamma({shape!r}, 1)", -2),
}
"""The distribution of a power of the ratio, and that power."""

NEARLY_FLAT = 1e-10
"""The prior precision of an unpenalised effect, whose posterior precision is about one."""
ABOVE_ANY_LOG_DENSITY = 1000


def powers(problem: Problem) -> Array:
    """Those of the ratios that JAGS samples, as `variation`."""
    return np.array([VARIANCE_PRIORS[prior.kind][1] for prior in problem.variances], dtype=float)


class Program:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.rows = problem, len(problem.y)
        self.lines: list[str] = []
        self.data: dict[str, Array] = {}
        self.effects_written = 0
        self.write_variances()
        for parameter, linear in zip(problem.family.parameters, problem.linears, strict=True):
            self.write_predictor(parameter, linear)
            self.write_link(parameter)
        self.write_likelihood()

    @property
    def code(self) -> str:
        return "\n".join(["model {", *(f"  {line}" for line in self.lines), "}\n"])

    def given(self, name: str, values: ArrayLike) -> str:
        self.data[name] = np.asarray(values)
        return name

    def loop(self, first: int, last: int, *body: str) -> None:
        self.lines += [f"for (i in {first}:{last}) {{", *(f"  {line}" for line in body), "}"]

    def write_variances(self) -> None:
        for k, prior in enumerate(self.problem.variances, 1):
            distribution, power = VARIANCE_PRIORS[prior.kind]
            self.lines += [
                f"variation[{k}] ~ {distribution.format(shape=float(prior.shape))}",
                f"sp[{k}] <- pow(variation[{k}], {-2 // power})",
            ]

    def write_predictor(self, parameter: str, linear: Linear) -> None:
        summands = [self.given(f"offset_{parameter}", linear.offset) + "[i]"]
        for effects in linear.effects:
            first, design = self.write_effects(effects), linear.design @ effects.basis
            write = self.write_lookup if effects.by_group else self.write_product
            summands += write(design, first)
        self.loop(1, len(linear.offset), f"eta_{parameter}[i] <- {' + '.join(summands)}")
        if len(linear.offset) > self.rows:
            zero = self.given(f"prior_{parameter}", np.zeros(len(linear.offset) - self.rows))
            statement = f"{zero}[i - {self.rows}] ~ dnorm(eta_{parameter}[i], 1)"
            self.loop(self.rows + 1, len(linear.offset), statement)

    def write_effects(self, effects: Effects) -> int:
        """Return the number of the first."""
        problem, before = self.problem, self.effects_written
        self.effects_written += effects.size
        loadings = problem.loadings[before : self.effects_written]
        precision = [
            f"{self.given('loadings', problem.loadings)}[i, {k}] * sp[{k}]"
            for k in np.flatnonzero(loadings.any(axis=0)) + 1
        ]
        if effects.prior and not precision:
            precision = [self.given("known_precision", problem.known_precision) + "[i]"]
        self.data |= {"information": problem.information, "pull": problem.pull}
        self.loop(
            before + 1,
            self.effects_written,
            f"precision[i] <- {' + '.join(precision) or NEARLY_FLAT}",
            f"total[i] <- information[i]{' + precision[i]' * bool(precision)}",
            "z[i] ~ dnorm(-pull[i] / sqrt(total[i]), precision[i] / total[i])",
            "u[i] <- pull[i] / total[i] + z[i] / sqrt(total[i])",
        )
        return before + 1

    def write_product(self, design: Matrix, first: int) -> list[str]:
        """One matrix product, over the distinct rows."""
        table, row = np.unique(dense(design), axis=0, return_inverse=True)
        name, last = self.given(f"design{first}", table), first + table.shape[1] - 1
        product = f"{name} %*% u[{first}:{last}]" if last > first else f"{name}[, 1] * u[{first}]"
        self.lines.append(f"effect{first}[1:{len(table)}] <- {product}")
        return [f"effect{first}[{self.given(f'row{first}', row.ravel() + 1)}[i]]"]

    def write_lookup(self, design: Matrix, first: int) -> list[str]:
        """By index, so that JAGS sees which few rows depend on each effect."""
        design = sparse.csr_array(design)
        lengths = np.diff(design.indptr)
        filled = np.arange(lengths.max()) < lengths[:, None]
        index, value = np.full(filled.shape, first), np.zeros(filled.shape)
        index[filled], value[filled] = design.indices + first, design.data
        self.data |= {f"index{first}": index, f"value{first}": value}
        slots = range(1, filled.shape[1] + 1)
        return [f"value{first}[i, {slot}] * u[index{first}[i, {slot}]]" for slot in slots]

    def write_link(self, parameter: str) -> None:
        default, link = (
            self.problem.family.parameters[parameter],
            self.problem.family.links[parameter],
        )
        value = INVERSE_LINKS[link.name].format(f"eta_{parameter}[i]")
        least, most = RANGES[default]
        if default == "identity" or (link.unit_free and link.parameter(np.array(1.0)) < most):
            self.loop(1, self.rows, f"{parameter}[i] <- {value}")
            return
        # This link can leave the parameter's range. There the density must be zero, not undefined.
        valid = self.given(f"valid_{parameter}", np.ones(self.rows))
        self.loop(
            1,
            self.rows,
            f"raw_{parameter}[i] <- {value}",
            f"{parameter}[i] <- min(max(raw_{parameter}[i], {least + 1e-100}), "
            f"{min(most - 1e-15, 1e100)})",
            f"{valid}[i] ~ dbern(equals({parameter}[i], raw_{parameter}[i]))",
        )

    def write_likelihood(self) -> None:
        problem = self.problem
        distribution, arguments = DISTRIBUTIONS[problem.family_name]
        self.data["y"] = problem.y
        if "trials" in arguments:
            self.data["trials"] = problem.trials
        if (problem.weights == 1).all():
            self.loop(1, self.rows, f"y[i] ~ d{distribution}({arguments})")
            return
        # BUGS has no weights, but a Poisson zero adds minus its mean to the log-likelihood.
        self.data |= {"zero": np.zeros(self.rows), "weight": problem.weights}
        self.loop(
            1,
            self.rows,
            f"loglik[i] <- logdensity.{distribution}(y[i], {arguments})",
            f"zero[i] ~ dpois(weight[i] * ({ABOVE_ANY_LOG_DENSITY} - loglik[i]))",
        )
