# Rscript record_gamlss.R: writes gamlss.csv and tweedie.csv into the working directory.
suppressMessages({
  library(gamlss.dist)
  library(mgcv)
})

levels <- c(1e-6, 1e-3, 0.1, 0.45, 0.8, 0.999, 1 - 1e-6)
# Each row holds mu, sigma, nu and tau, as far as the family has them; BI and BB end with the trials.
cases <- list(
  NO = list(c(0, 1), c(-500, 30)),
  TF = list(c(1, 2, 2.5), c(0, 0.1, 60)),
  LO = list(c(0, 1), c(40, 0.2)),
  JSU = list(c(1, 2, 0.7, 1.3), c(0, 1, -2, 0.8), c(5, 0.5, 0, 12)),
  SHASHo2 = list(c(1, 2, 0.6, 0.6), c(0, 1, -1, 2.5)),
  SN1 = list(c(1, 2, 1.5), c(0, 1, -4), c(0, 1, 0)),
  RG = list(c(0, 1), c(30, 6)),
  GA = list(c(2, 0.2), c(300, 1.5)),
  LOGNO = list(c(0, 1), c(-3, 0.1)),
  WEI = list(c(2, 0.6), c(100, 9)),
  IG = list(c(1, 1), c(40, 0.02), c(3, 4)),
  GG = list(c(2, 0.5, 1.7), c(10, 0.3, -1.2), c(1, 0.4, 0.05)),
  BCCGo = list(c(20, 0.1, -1.5), c(2, 0.5, 0), c(2, 0.5, 1.5)),
  BCTo = list(c(20, 0.1, -1.5, 8), c(2, 0.4, 0.8, 3)),
  BCPEo = list(c(20, 0.1, -1.5, 1.3), c(2, 0.5, 1.2, 4), c(2, 0.3, 0, 0.8)),
  BE = list(c(0.3, 0.2), c(0.6, 0.5), c(0.02, 0.05)),
  PO = list(0.3, 250),
  NBI = list(c(2, 3), c(150, 0.05)),
  PIG = list(c(0.5, 3), c(12, 0.4), c(150, 0.05)),
  BI = list(c(0.3, 12), c(0.97, 400)),
  BB = list(c(0.3, 0.2, 12), c(0.8, 3, 40), c(0.1, 0.01, 400))
)

record <- function(code, theta) {
  arguments <- as.list(theta)
  names(arguments) <- c("mu", "sigma", "nu", "tau")[seq_along(theta)]
  if (code %in% c("BI", "BB")) names(arguments)[length(theta)] <- "bd"
  at <- function(prefix, values, ...) {
    sapply(values, function(value) do.call(paste0(prefix, code), c(value, arguments, ...)))
  }
  y <- at("q", levels)
  data.frame(
    code,
    theta = paste(theta, collapse = " "), q = levels, y,
    logpdf = at("d", y, log = TRUE), cdf = at("p", y)
  )
}
rows <- lapply(names(cases), function(code) do.call(rbind, lapply(cases[[code]], record, code = code)))
write.csv(do.call(rbind, rows), "gamlss.csv", row.names = FALSE, quote = FALSE)

grid <- expand.grid(y = c(0, 1e-4, 0.7, 3, 60), mu = 2.5, phi = c(0.02, 1, 15), power = c(1.05, 1.5, 1.95))
grid$logpdf <- mapply(function(...) ldTweedie(...)[1], grid$y, grid$mu, grid$power, grid$phi)
write.csv(grid, "tweedie.csv", row.names = FALSE, quote = FALSE)
