# Writes scores.json. Run from this folder: Rscript scores.R
library(survival)
library(prodlim)
library(riskRegression)
set.seed(1)
n <- 300
d <- data.frame(a = round(rnorm(n), 6), b = round(rnorm(n), 6))
event_time <- rexp(n, exp(0.7 * d$a + 0.4 * d$b))
end <- runif(n, 0, 3)
d$time <- round(pmin(event_time, end), 6)
d$event <- as.integer(event_time <= end)
times <- c(0.5, 1, 1.5)
risk <- function(index) 1 - exp(-outer(exp(index), times))

found <- Score(
  list(one = risk(0.7 * d$a), both = risk(0.7 * d$a + 0.4 * d$b)), Hist(time, event) ~ 1, d,
  times = times, metrics = c("auc", "brier"), summary = "ipa", conservative = FALSE
)
tables <- function(part) lapply(part[c("score", "contrasts")], as.data.frame)
c_index <- concordance(Surv(time, event) ~ a, d, reverse = TRUE)
jsonlite::write_json(list(
  versions = c(R.version.string, paste("riskRegression", packageVersion("riskRegression"))), data = d, times = times,
  auc = tables(found$AUC), brier = tables(found$Brier),
  c_index = c_index$concordance, c_index_se = sqrt(c_index$var)
), "scores.json", digits = NA, dataframe = "columns", auto_unbox = TRUE, na = "null")
