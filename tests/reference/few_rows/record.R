# Records answers.csv: Rscript record.R, from this folder.
#
# The data are those of R's packages nlme and datasets:
#   machines   Milliken and Johnson (1992)
#   orthodont  Potthoff and Roy (1964)
#   stackloss  Brownlee (1965)
suppressMessages(library(lmerTest))
answers <- list()
keep <- function(name, values) {
  answers[[name]] <<- data.frame(name, value = signif(as.numeric(unlist(values)), 10))
}
# Leaving out rows unbalances a design. These are Python's rows whose index is 0 or 3 modulo 7.
gaps <- function(d) d[!(seq_len(nrow(d)) - 1) %% 7 %in% c(0, 3), ]

d <- transform(read.csv("stackloss.csv"), w = 1 + (seq_along(air) - 1) %% 3)
fits <- list(
  plain = lm(loss ~ air + water + acid, d),
  weights = lm(loss ~ air + water + acid, d[rep(seq_len(nrow(d)), d$w), ]),
  precision = lm(loss ~ air + water + acid, d, weights = w)
)
for (name in names(fits)) {
  m <- fits[[name]]
  keep(paste(name, "table"), coef(summary(m)))
  keep(paste(name, "confint"), confint(m, level = 0.9))
  keep(paste(name, "predict"), predict(m, d[1:3, ], interval = "confidence"))
  keep(paste(name, "sigma"), sqrt(deviance(m) / qchisq(c(0.975, 0.025), df.residual(m))))
  keep(paste(name, "F test"), anova(update(m, ~air), m)[2, "Pr(>F)"])
}

d <- gaps(read.csv("orthodont.csv"))
m <- lm(distance ~ factor(age) * Sex, d)
main <- drop1(update(m, ~ factor(age) + Sex), test = "F")[-1, ]
keep("type II", c(main[["Sum of Sq"]] / main$Df / sigma(m)^2, drop1(m, test = "F")[2, "F value"]))

mixed <- function(name, formula, d) {
  m <- lmer(formula, d)
  keep(paste(name, "df"), coef(summary(m))[, "df"])
  keep(paste(name, "errors"), coef(summary(m))[, "Std. Error"])
  keep(paste(name, "anova"), anova(m, type = 2)[c("F value", "NumDF", "DenDF")])
  keep(paste(name, "REML"), logLik(m))
  keep(paste(name, "ML"), logLik(update(m, REML = FALSE)))
}
mixed("visits", distance ~ factor(age) * Sex + (1 | Subject), d)
mixed("slopes", distance ~ age + Sex + (1 + age | Subject), read.csv("orthodont.csv"))
mixed("machines", score ~ Machine + (1 | Worker / Machine), gaps(read.csv("machines.csv")))

d <- read.csv("orthodont.csv")
small <- lmer(distance ~ age + (1 | Subject), d)
keep("fixed ratio", anova(small, update(small, ~ . + Sex))[2, c("Chisq", "Df", "Pr(>Chisq)")])
keep("slope ratio", anova(small, lmer(distance ~ age + (age | Subject), d), refit = FALSE)$Chisq[2])
keep("first ratio", anova(small, lm(distance ~ age, d))$Chisq[2])
write.csv(do.call(rbind, answers), "answers.csv", row.names = FALSE)
