# Rscript methods.R PEER FOLDER: fit FOLDER/train.csv, print the seconds as JSON, and write what the
# peer predicts for FOLDER/test.csv to FOLDER/predicted.txt.
arguments <- commandArgs(TRUE)
train <- read.csv(file.path(arguments[2], "train.csv"))
test <- read.csv(file.path(arguments[2], "test.csv"))
columns <- grep("^x", names(train), value = TRUE)
levels <- (1:100 - 0.5) / 100
each <- function(pattern) paste(sprintf(pattern, columns), collapse = " + ")
model_of <- function(left, right) as.formula(paste(left, "~", right), env = globalenv())

by_bamlss <- function(right, stop, ...) list(
  package = "bamlss",
  fit = function() {
    bamlss(list(model_of("y", right), model_of("sigma", right)), data = train, sampler = FALSE, verbose = FALSE, ...)
  },
  predict = function(model) {
    theta <- predict(model, test, type = "parameter", mstop = stop(model))
    dnorm(test$y, theta$mu, theta$sigma, log = TRUE)
  }
)
peers <- list(
  bamlss_boost = by_bamlss(each('s(%s, bs = "ps", k = 20)'), function(model) 1000, optimizer = opt_boost, maxit = 1000, plot = FALSE),
  bamlss_lasso = by_bamlss(sprintf("la(~ %s)", each("%s")), function(model) lasso_stop(model), optimizer = opt_lasso, nlambda = 100),
  gamboostLSS = list(
    package = "gamboostLSS",
    fit = function() gamboostLSS(model_of("y", each("bbs(%s)")), train, method = "noncyclic", control = boost_control(mstop = 1000)),
    predict = function(model) {
      theta <- predict(model, test, type = "response")
      dnorm(test$y, theta$mu, theta$sigma, log = TRUE)
    }
  ),
  coxph = list(
    package = "survival",
    fit = function() coxph(model_of("Surv(time, status)", each("%s")), train),
    predict = function(model) predict(model, test)
  ),
  mgcv_cox = list(
    package = "mgcv",
    fit = function() gam(model_of("time", each("s(%s)")), cox.ph(), train, weights = status),
    predict = function(model) predict(model, test)
  ),
  grf = list(
    package = "grf",
    fit = function() quantile_forest(train[columns], train$y, num.trees = 100, num.threads = 2),
    predict = function(model) predict(model, test[columns], quantiles = levels)$predictions
  ),
  ranger = list(
    package = "ranger",
    fit = function() ranger(model_of("y", each("%s")), train, 100, quantreg = TRUE, min.node.size = 20, num.threads = 2),
    predict = function(model) predict(model, test, type = "quantiles", quantiles = levels)$predictions
  )
)

set.seed(1)
peer <- peers[[arguments[1]]]
if (suppressMessages(require(peer$package, character.only = TRUE))) {
  seconds <- system.time(capture.output(model <- peer$fit()))[["elapsed"]]
  capture.output(predicted <- peer$predict(model))
  write.table(predicted, file.path(arguments[2], "predicted.txt"), row.names = FALSE, col.names = FALSE)
  cat(sprintf('{"seconds": %f}\n', seconds))
} else {
  cat("{}\n")
}
