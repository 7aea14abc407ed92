# Writes survreg_answers.csv and polr_answers.csv. Run it in this folder.
library(survival)
read <- function(name) read.csv(sprintf("../../core/src/ogive/datasets/files/%s.csv", name))
d <- read("gbsg2")
# Events in the even rows are known only to the year; those in the first year are left-censored.
coarse <- d$cens == 1 & seq_len(nrow(d)) %% 2 == 0
d$lower <- ifelse(coarse, 365 * (d$time %/% 365), d$time)
d$upper <- ifelse(coarse, d$lower + 365, ifelse(d$cens == 1, d$time, NA))
d$lower[d$lower == 0] <- NA
d$centre <- seq_len(nrow(d)) %/% 10
# Under interval censoring, survreg(cluster =) has the wrong sign in the score of log(scale): its
# residuals(type = "matrix")[, "ds"] do not add up to zero. So these scores are differences.
scores <- function(m, dist) {
  logliks <- function(p) {
    mu <- drop(model.matrix(m) %*% p[1:3])
    below <- function(y, open) ifelse(is.na(y), open, psurvreg(y, mu, exp(p[4]), dist))
    exact <- d$cens == 1 & !coarse
    log(ifelse(exact, dsurvreg(d$time, mu, exp(p[4]), dist), below(d$upper, 1) - below(d$lower, 0)))
  }
  p <- c(coef(m), log(m$scale))
  apply(1e-6 * diag(4), 2, function(h) (logliks(p + h) - logliks(p - h)) / 2e-6)
}
answers <- list()
for (dist in c("weibull", "lognormal", "loglogistic")) {
  error <- function(m, covariance = m$var) {
    slope <- c(0, 0, -1, coef(m)[["pnodes"]]) / m$scale
    sqrt(slope %*% covariance %*% slope)
  }
  m <- survreg(Surv(lower, upper, type = "interval2") ~ age + pnodes, d, dist = dist)
  robust <- survreg(Surv(time, cens) ~ age + pnodes, d, dist = dist, cluster = centre)
  sandwich <- crossprod(rowsum(scores(m, dist), d$centre) %*% m$var)
  answers[[dist]] <- c(loglik = m$loglik[2], pnodes = -coef(m)[["pnodes"]] / m$scale,
                       shape = 1 / m$scale, error = error(m), clustered = error(robust),
                       clustered_intervals = error(m, sandwich))
}
write.csv(do.call(rbind, answers), "survreg_answers.csv")
h <- read("housing")
h$Sat <- ordered(h$Sat, c("Low", "Medium", "High"))
m <- MASS::polr(Sat ~ Infl + Type + Cont, h, weights = Freq, Hess = TRUE, control = list(reltol = 1e-14))
write.csv(coef(summary(m))[, 1:2], "polr_answers.csv")
