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
  bam_poisson = list(
    package = "mgcv",
    fit = function() bam(smooth("y"), poisson(), train, discrete = TRUE, nthreads = 2),
    score = function(model) dpois(test$y, predict(model, test, type = "response"), log = TRUE)
  ),
  gamlss_bct = list(
    package = "gamlss",
    fit = function() gamlss(y ~ pb(x1), ~ pb(x1), ~ pb(x1), ~ pb(x1), family = BCTo, data = train),
    score = function(model) as.numeric(logLik(model)) / nrow(train)
  )
)

peer <- peers[[arguments[1]]]
if (suppressMessages(require(peer$package, character.only = TRUE))) {
  seconds <- system.time(capture.output(model <- peer$fit()))[["elapsed"]]
  cat(sprintf('{"seconds": %f, "nll": %f}\n', seconds, -mean(peer$score(model))))
} else {
  cat("{}\n")
}
