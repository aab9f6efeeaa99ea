# Writes survreg.json from cox_input.csv. Run from this folder: Rscript survreg.R
library(survival)
d <- read.csv("cox_input.csv")
d$weight <- 0.5 + seq_len(nrow(d)) %% 3
# Every other event is known only to within two units, which left-censors the earliest.
d$left <- ifelse(d$event == 1 & seq_len(nrow(d)) %% 2 == 0, pmax(d$time - 2, 0), d$time)
outcomes <- list(
  right = Surv(d$time, d$event),
  mixed = Surv(ifelse(d$left == 0, NA, d$left), ifelse(d$event == 1, d$time, NA), type = "interval2")
)

fit <- function(dist, outcome) {
  m <- survreg(outcome ~ x1 + x3 + x4, d, weights = weight, dist = dist, rel.tolerance = 1e-13)
  median <- predict(m, d[1:3, ], type = "uquantile", p = 0.5, se.fit = TRUE)
  list(
    coef = unname(coef(m)[-1]), se = unname(sqrt(diag(m$var))[2:4]), sigma = m$scale, aic = AIC(m),
    log_median = unname(median$fit), log_median_se = unname(median$se.fit)
  )
}
families <- c(exponential = "exponential", weibull = "weibull", log_normal = "lognormal", log_logistic = "loglogistic")
fits <- lapply(outcomes, function(outcome) lapply(families, fit, outcome))
jsonlite::write_json(c(list(weight = d$weight, left = d$left), fits), "survreg.json", digits = NA, auto_unbox = TRUE)
