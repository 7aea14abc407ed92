# Rscript families.R PEER FOLDER: fit FOLDER/train.csv, score FOLDER/test.csv, and print JSON.
# PEER is a gamlss family, or one of mgcv's below.
arguments <- commandArgs(TRUE)
code <- arguments[1]
train <- read.csv(file.path(arguments[2], "train.csv"))
test <- read.csv(file.path(arguments[2], "test.csv"))
has_trials <- code %in% c("BI", "BB")

peers <- list(
  gevlss = list(
    package = "mgcv",
    fit = function() gam(list(y ~ s(x, bs = "ps", k = 20), ~z, ~1), gevlss(), train),
    score = function(model) {
      theta <- predict(model, test, type = "response")
      w <- log1p(theta[, 3] * (test$y - theta[, 1]) / exp(theta[, 2])) / theta[, 3]
      -theta[, 2] - (1 + theta[, 3]) * w - exp(-w)
    }
  ),
  tw = list(
    package = "mgcv",
    fit = function() gam(y ~ s(x, bs = "ps", k = 20), tw(), train, method = "REML"),
    score = function(model) {
      mu <- as.vector(predict(model, test, type = "response"))
      ldTweedie(test$y, mu, model$family$getTheta(TRUE), model$scale)[, 1]
    }
  ),
  multinom = list(
    package = "mgcv",
    fit = function() gam(list(I(y2 + 2 * y3) ~ s(x, bs = "ps", k = 20), ~z), multinom(K = 2), train),
    score = function(model) log(rowSums(predict(model, test, type = "response") * test[c("y", "y2", "y3")]))
  ),
  mvn = list(
    package = "mgcv",
    fit = function() gam(list(y ~ s(x, bs = "ps", k = 20), y2 ~ z, y3 ~ 1), mvn(d = 3), train),
    score = function(model) {
      residuals <- as.matrix(test[c("y", "y2", "y3")]) - predict(model, test)
      root <- model$family$data$R
      sum(log(diag(root))) - rowSums(tcrossprod(residuals, root)^2) / 2 - 1.5 * log(2 * pi)
    }
  ),
  gamlss = list(
    package = "gamlss",
    fit = function() {
      formula <- if (has_trials) cbind(y, trials - y) ~ pb(x, inter = 17) else y ~ pb(x, inter = 17)
      eval(bquote(gamlss(.(formula), ~z, family = .(as.name(code)), data = train)), globalenv())
    },
    score = function(model) {
      theta <- sapply(model$parameters, simplify = FALSE, function(parameter) {
        predict(model, parameter, newdata = test[c("x", "z")], type = "response", data = train)
      })
      if (has_trials) theta$bd <- test$trials
      do.call(paste0("d", code), c(list(test$y), theta, log = TRUE))
    }
  )
)

peer <- peers[[if (code %in% names(peers)) code else "gamlss"]]
suppressMessages(library(peer$package, character.only = TRUE))
cat("ready\n")
flush(stdout())
seconds <- system.time(capture.output(model <- peer$fit()))[["elapsed"]]
invisible(file.create(file.path(arguments[2], "fitted")))
invisible(capture.output(nll <- -mean(peer$score(model))))
cat(sprintf('{"seconds": %f, "nll": %s}\n', seconds, if (is.finite(nll)) nll else "NaN"))
