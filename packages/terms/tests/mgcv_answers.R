# Records what mgcv and nlme give on simulated rows: Rscript mgcv_answers.R, from this folder.
library(mgcv)
library(nlme)
set.seed(1)
n <- 600
d <- data.frame(x = runif(n), z = runif(n), v = runif(n), g = sample(60, n, TRUE), k = sample(3, n, TRUE))
effects <- matrix(rnorm(120), 60) %*% chol(matrix(c(0.5, -0.25, -0.25, 0.8), 2))
noise <- rnorm(n, sd = 0.4)
d$surface <- sin(4 * d$x) * cos(3 * d$z) + d$x + noise
d$counts <- rpois(n, exp(1 + sin(4 * d$x) * cos(3 * d$z)))
d$season <- sin(2 * pi * d$x) + 0.5 * cos(4 * pi * d$x) + noise
d$grouped <- 1 + d$x + effects[d$g, 1] + effects[d$g, 2] * d$z + noise
d$nested <- d$x + effects[d$g, 1] + rnorm(180, sd = 0.5)[3 * d$g - 3 + d$k] + noise
d <- round(d, 4)
write.csv(d, "mgcv_rows.csv", row.names = FALSE)
d$g <- factor(d$g)
d$k <- factor(d$k)

reml <- function(formula, ...) gam(formula, data = d, method = "REML", ...)
fits <- list(
  te = reml(surface ~ te(x, z, bs = "ps", k = 8)),
  te_counts = reml(counts ~ te(x, z, k = 6), family = poisson()),
  ti = reml(surface ~ s(x, bs = "ps") + s(z, bs = "ps") + ti(x, z, bs = "ps", k = 8)),
  tp = reml(surface ~ s(x, z)),
  tp_by = reml(surface ~ k + s(x, z, by = k)),
  tp_line = reml(season ~ s(x, k = 20)),
  gp = reml(surface ~ s(x, z, bs = "gp", k = 30)),
  cyclic = reml(season ~ s(x, bs = "cc", k = 12), knots = list(x = 0:1)),
  shrink = reml(season ~ s(x, bs = "ps", k = 20) + s(v, bs = "ps", k = 20), select = TRUE),
  re = reml(grouped ~ x + s(g, bs = "re")),
  re_slope = reml(grouped ~ x + z + s(g, bs = "re") + s(g, z, bs = "re")),
  re_counts = reml(counts ~ x + s(g, bs = "re"), family = poisson())
)
answers <- Map(function(name, fit) data.frame(name, predict(fit, d[1:25, ], se.fit = TRUE)), names(fits), fits)
write.csv(format(do.call(rbind, answers), digits = 5, trim = TRUE), "mgcv_answers.csv", row.names = FALSE, quote = FALSE)

correlated <- lme(grouped ~ x + z, d, ~ 1 + z | g)
nested <- lme(nested ~ x, d, ~ 1 | g / k)
covariance <- getVarCov(correlated)
figures <- list(
  correlated = c(sqrt(diag(covariance)), cov2cor(covariance)[1, 2], correlated$sigma, sqrt(diag(vcov(correlated)))),
  nested = c(as.numeric(VarCorr(nested)[c(2, 4, 5), "StdDev"]), sqrt(diag(vcov(nested))))
)
writeLines(paste(names(figures), sapply(figures, function(f) paste(signif(f, 5), collapse = " "))), "nlme_answers.txt")
