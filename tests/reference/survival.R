# Writes survival.json from cox_input.csv. Run from this folder: Rscript survival.R
library(survival)
d <- read.csv("cox_input.csv")
d$entry <- pmin(seq_len(nrow(d)) %% 4, d$time - 1)
d$weight <- 0.5 + seq_len(nrow(d)) %% 3
d$risk <- round(d$x1 + d$x4 / 20, 1)
times <- c(1, 2.5, 6, 10)

cox <- function(outcome, weights) {
  fit <- coxph(outcome ~ x1 + x3 + x4 + x5, d, weights = weights, robust = FALSE, eps = 1e-11)
  curves <- summary(survfit(fit, newdata = d[1:5, ]), times = times)$surv
  list(coef = unname(coef(fit)), se = sqrt(diag(fit$var)), loglik = fit$loglik[2], survival = t(curves))
}
c_index <- function(outcome, ...) concordancefit(outcome, d$risk, reverse = TRUE, ...)$concordance
plain <- Surv(d$time, d$event)
entered <- Surv(d$entry, d$time, d$event)

jsonlite::write_json(list(
  entry = d$entry, weight = d$weight, risk = d$risk, times = times,
  cox = list(plain = cox(plain, rep(1, nrow(d))), weighted = cox(plain, d$weight), entered = cox(entered, d$weight)),
  zph = local({
    table <- function(outcome) cox.zph(coxph(outcome ~ x1 + x4 + factor(x5 %% 3), d, eps = 1e-11))$table[1:3, "p"]
    list(plain = unname(table(plain)), entered = unname(table(entered)))
  }),
  paired_jackknife_se = local({
    refits <- sapply(0:39, function(pair) coef(coxph(Surv(time, event) ~ x1 + x4, d[(0:79) %/% 2 != pair, ], eps = 1e-11)))
    unname(sqrt(39 / 40 * rowSums((refits - rowMeans(refits))^2)))
  }),
  km_entered = summary(survfit(entered ~ 1, weights = d$weight), times = times)$surv,
  harrell = c_index(plain), harrell_entered = c_index(entered),
  uno = c_index(plain, timewt = "n/G2"), uno_to_6 = c_index(plain, timewt = "n/G2", ymax = 6)
), "survival.json", digits = NA, auto_unbox = TRUE)
