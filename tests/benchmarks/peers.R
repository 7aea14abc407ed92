# Rscript peers.R PEER FOLDER: fit FOLDER/train.csv, score FOLDER/test.csv, and print JSON.
arguments <- commandArgs(TRUE)
train <- read.csv(file.path(arguments[2], "train.csv"))
test <- read.csv(file.path(arguments[2], "test.csv"))
splines <- paste0("s(x", 1:4, ', bs = "ps", k = 20)', collapse = " + ")
smooth <- function(left) as.formula(paste(left, "~", splines), env = globalenv())

# Each peer names its package, fits, and gives the log density of the test rows.
peers <- list(
  mgcv_efs = list(
    package = "mgcv",
    fit = function() gam(list(smooth("y"), smooth("")), gaulss(), train, optimizer = "efs"),
    score = function(model) {
      theta <- predict(model, test, type = "response")
      dnorm(test$y, theta[, 1], 1 / theta[, 2], log = TRUE)
    }
  ),
  gamlss2 = list(
    package = "gamlss2",
    fit = function() gamlss2(as.formula(paste("y ~", splines, "|", splines)), data = train, family = gamlss.dist::NO),
    score = function(model) {
      theta <- predict(model, newdata = test, type = "parameter")
      dnorm(test$y, theta$mu, theta$sigma, log = TRUE)
    }
  ),
  bamlss_binned = list(
    package = "bamlss",
    fit = function() {
      bamlss(list(smooth("y"), smooth("sigma")), data = train, sampler = FALSE, binning = 2, verbose = FALSE)
    },
    score = function(model) {
      theta <- predict(model, test, type = "parameter")
      dnorm(test$y, theta$mu, theta$sigma, log = TRUE)
    }
  ),
  bamlss_mcmc = list(
    package = "bamlss",
    fit = function() bamlss(list(smooth("y"), smooth("sigma")), data = train, verbose = FALSE),
    score = function(model) {
      theta <- predict(model, test, type = "parameter")
      dnorm(test$y, theta$mu, theta$sigma, log = TRUE)
    },
    ess = function(model) {
      draws <- predict(model, test[1:50, ], FUN = identity)
      min(apply(rbind(as.matrix(draws$mu), as.matrix(draws$sigma)), 1, posterior::ess_bulk))
    }
  ),
  bam_poisson = list(
    package = "mgcv",
    fit = function() bam(smooth("y"), poisson(), train, discrete = TRUE, nthreads = 2),
    score = function(model) dpois(test$y, predict(model, test, type = "response"), log = TRUE)
  ),
  lmer = list(
    package = "lme4",
    fit = function() lmer(y ~ x1 + x2 + (1 | a) + (1 | b), train, control = lmerControl(calc.derivs = FALSE)),
    score = function(model) dnorm(test$y, predict(model, test), sigma(model), log = TRUE)
  ),
  glmer = list(
    package = "lme4",
    fit = function() glmer(y ~ x1 + x2 + (1 | a), train, binomial, nAGQ = 9),
    score = function(model) dbinom(test$y, 1, predict(model, test, type = "response"), log = TRUE)
  ),
  gamlss_bct = list(
    package = "gamlss",
    fit = function() gamlss(y ~ pb(x1), ~ pb(x1), ~ pb(x1), ~ pb(x1), family = BCTo, data = train),
    score = function(model) as.numeric(logLik(model)) / nrow(train)
  )
)

gaussian_peer <- function(package, fit, sd = function(model) sqrt(model$sig2)) {
  score <- function(model) dnorm(test$y, predict(model, newdata = test), sd(model), log = TRUE)
  list(package = package, fit = fit, score = score)
}
by_gam <- function(formula, ...) gaussian_peer("mgcv", function() gam(formula, data = train, method = "REML", ...))
grid_neighbours <- function(side = 50) {
  cells <- expand.grid(column = 1:side, row = 1:side)
  touching <- as.matrix(dist(cells, "manhattan")) == 1
  setNames(apply(touching, 1, function(row) as.character(unname(which(row)) - 1), simplify = FALSE), 1:side^2 - 1)
}
for (name in intersect(c("g", "k", "region"), names(train))) {
  levels <- if (name == "region") 0:2499 else sort(unique(train[[name]]))
  train[[name]] <- factor(train[[name]], levels)
  test[[name]] <- factor(test[[name]], levels)
}
if (arguments[1] == "bam_mrf") neighbours <- grid_neighbours()

peers <- c(peers, list(
  bam_mrf = gaussian_peer("mgcv", function() {
    bam(y ~ s(x1, bs = "ps", k = 20) + s(region, bs = "mrf", xt = list(nb = neighbours)),
        data = train, discrete = TRUE, nthreads = 2)
  }),
  term_spline = by_gam(y ~ s(x1, bs = "ps", k = 20)),
  term_cyclic = by_gam(y ~ s(x2, bs = "cp", k = 20), knots = list(x2 = 0:1)),
  term_monotone = gaussian_peer("gamlss", function() gamlss(y ~ pbm(x1), data = train), function(model) fitted(model, "sigma")[1]),
  term_shrink = by_gam(y ~ s(x1, bs = "ps", k = 20) + s(x3, bs = "ps", k = 20), select = TRUE),
  term_by_factor = by_gam(y ~ k + s(x1, bs = "ps", k = 20, by = k)),
  term_by_number = by_gam(y ~ s(x2, bs = "ps", k = 20, by = x1)),
  term_te = by_gam(y ~ te(x1, x2, bs = "ps", k = 8)),
  term_ti = by_gam(y ~ s(x1, bs = "ps", k = 20) + s(x2, bs = "ps", k = 20) + ti(x1, x2, bs = "ps", k = 8)),
  term_tp = by_gam(y ~ s(x1, x2)),
  term_gp = by_gam(y ~ s(x1, x2, bs = "gp", k = 30)),
  term_re = by_gam(y ~ x1 + s(g, bs = "re")),
  term_re_slope = by_gam(y ~ x1 + s(g, x3, bs = "re")),
  term_re_correlated = gaussian_peer("gamlss", function() gamlss(y ~ re(fixed = ~ x1 + x3, random = ~ 1 + x3 | g), data = train), function(model) fitted(model, "sigma")[1]),
  term_re_nested = by_gam(y ~ x1 + s(k, bs = "re") + s(g, bs = "re"))
))

set.seed(1)
peer <- peers[[arguments[1]]]
if (suppressMessages(require(peer$package, character.only = TRUE))) {
  seconds <- system.time(capture.output(model <- peer$fit()))[["elapsed"]]
  capture.output(nll <- -mean(peer$score(model)))
  ess <- if (is.null(peer$ess)) 0 else peer$ess(model)
  cat(sprintf('{"seconds": %f, "nll": %f, "ess": %f}\n', seconds, nll, ess))
} else {
  cat("{}\n")
}
