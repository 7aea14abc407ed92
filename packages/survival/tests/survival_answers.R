# Prints survival_answers.json. Run it in this folder.
library(survival)
read <- function(name) read.csv(sprintf("../../core/src/ogive/datasets/files/%s.csv", name))
d <- read("gbsg2"); heart <- read("heart")
times <- c(365, 1000, 2000)
table_of <- function(m) c(coef(m), sqrt(diag(vcov(m))))

plain <- coxph(Surv(time, cens) ~ horTh + age + pnodes, d)
curves <- summary(survfit(plain, d[1:2, ], conf.type = "log-log"), times, rmean = 2000)
weibull <- survreg(Surv(time, cens) ~ horTh + pnodes, d)
brier <- sapply(times, function(t) {
  survival <- 1 - psurvreg(t, predict(weibull, type = "lp"), weibull$scale)
  # Half a day puts the censorings of day t before the time at which the weights are taken.
  weighted.mean(((d$time > t) - survival)^2, rttright(Surv(time, cens) ~ 1, d, times = t + 0.5))
})
spells <- coxph(Surv(start, stop, event) ~ age + surgery + transplant, heart)
years <- coxph(Surv(ceiling(time / 365), cens) ~ horTh + age + pnodes, d)

# The rows' numbers stand in for random ones, so that Python can record the same times.
row <- seq_len(nrow(d)); d$w <- 1 + row %% 3; d$entry <- ifelse(row %% 2, 0, d$time / 3)
recordings <- with(d, list(
  down = floor(time / 365),
  months = ceiling(time / 30),
  jittered = ceiling(time / 365) + 0.2 * sin(row),
  mixed = ifelse(row %% 10, ceiling(time / 365), time / 365),
  zeros = ifelse(time < 300, 0, time)
))
recorded <- lapply(recordings, function(t) table_of(coxph(Surv(t, cens) ~ horTh + age + pnodes, d)))
d$year <- ceiling(d$time / 365)

answers <- c(recorded, list(
  late_years = table_of(coxph(Surv(entry / 365, year, cens) ~ age + pnodes, d)),
  weighted_years = table_of(coxph(Surv(year, cens) ~ age + pnodes, d, weights = w, robust = FALSE)),
  strata_years = table_of(coxph(Surv(year, cens) ~ age + pnodes + strata(tgrade), d)),
  calendar = table_of(coxph(Surv(5 * row, 5 * row + time, cens) ~ age + pnodes, d)),
  plain = table_of(plain),
  strata = table_of(coxph(Surv(time, cens) ~ age + pnodes + strata(tgrade), d)),
  varying = table_of(coxph(Surv(time, cens) ~ pnodes + progrec + tt(progrec), d,
                           tt = function(x, t, ...) x * log(t))),
  spells = table_of(spells),
  years = table_of(years),
  survival_by_year = summary(survfit(years, d[1, ]), 1:5)$surv,
  curves = c(curves$surv, curves$lower, curves$upper),
  restricted_mean = curves$table[, "rmean"],
  martingale = residuals(plain)[1:10],
  brier = brier,
  concordance = concordance(weibull)$concordance,
  spells_concordance = concordance(Surv(start, stop, event) ~ age, heart, reverse = TRUE)$concordance
))
lines <- sapply(answers, function(x) paste(sprintf("%.10g", x), collapse = ", "))
cat("{\n", paste(sprintf(' "%s": [%s]', names(answers), lines), collapse = ",\n"), "\n}\n", sep = "")
