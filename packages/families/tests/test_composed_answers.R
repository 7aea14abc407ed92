# Prints test_composed_answers.json: what gamlss.dist gives on a grid that includes the tails.
suppressMessages(library(gamlss.dist))
levels <- c(1e-6, 0.05, 0.31, 0.52, 0.9, 0.999, 1 - 1e-7)
counts <- c(0, 1, 2, 5, 20, 90)
shares <- c(1e-9, 0.01, 0.4, 0.9, 1 - 1e-6)
cases <- list(
  ZIP = list(counts, c(3, 0.2), c(40, 0.01)),
  ZINBI = list(counts, c(3, 0.5, 0.2), c(0.2, 4, 0.7)),
  ZAP = list(counts, c(3, 0.2), c(0.1, 0.6)),
  ZANBI = list(counts, c(3, 0.5, 0.2), c(0.2, 4, 0.01)),
  ZAGA = list(c(0, 1e-8, 0.3, 2, 15, 80), c(3, 0.5, 0.2), c(1, 2, 0.6)),
  BEINF = list(c(0, shares, 1), c(0.3, 0.4, 0.2, 0.05), c(0.6, 0.7, 1.5, 0.6)),
  BEINF0 = list(c(0, shares), c(0.3, 0.4, 0.2), c(0.6, 0.7, 1.5)),
  BEINF1 = list(c(shares, 1), c(0.3, 0.4, 0.2), c(0.6, 0.7, 1.5))
)
numbers <- function(x) sprintf("[%s]", paste(sprintf("%.12g", x), collapse = ", "))
lines <- c()
for (name in names(cases)) for (theta in cases[[name]][-1]) {
  y <- cases[[name]][[1]]
  at <- function(kind, x) sapply(x, function(v) do.call(paste0(kind, name), as.list(c(v, theta))))
  lines <- c(lines, sprintf(
    '{"name": "%s", "theta": %s, "y": %s, "pdf": %s, "cdf": %s, "q": %s, "ppf": %s}',
    name, numbers(theta), numbers(y), numbers(at("d", y)), numbers(at("p", y)),
    numbers(levels), numbers(at("q", levels))
  ))
}
cat("[", paste(lines, collapse = ",\n"), "]", sep = "\n")
