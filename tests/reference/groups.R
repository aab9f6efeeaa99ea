# Writes groups.json from cox_input.csv. Run from this folder: Rscript groups.R
library(survival)
d <- read.csv("cox_input.csv")
d$entry <- pmin(seq_len(nrow(d)) %% 4, d$time - 1)
d$group <- findInterval(d$x1, c(-0.5, 0.5))
times <- c(1, 2.5, 6, 10)

band <- function(outcome) summary(survfit(outcome ~ 1, conf.type = "log-log"), times = times)[c("lower", "upper")]
test <- survdiff(Surv(time, event) ~ group, d)
entered <- Surv(d$entry, d$time, d$event)
# The log-rank test is the exact score test, with each risk set as a stratum.
sets <- do.call(rbind, lapply(unique(d$time), function(t) {
  transform(d[d$entry < t & d$time >= t, ], set = t, case = event * (time == t), one = 1)
}))

jsonlite::write_json(list(
  entry = d$entry, group = d$group, times = times,
  statistic = test$chisq, p = test$pvalue, observed = test$obs, expected = test$exp,
  statistic_entered = coxph(Surv(one, case) ~ factor(group) + strata(set), sets, ties = "exact", iter.max = 0)$score,
  plain = band(Surv(d$time, d$event)), entered = band(entered)
), "groups.json", digits = NA, auto_unbox = TRUE)
