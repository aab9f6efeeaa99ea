# Rscript validation.R DATA > validation.json, where DATA is the folder of real cohorts. Develops on rotterdam and
# validates on gbsg at five years, with death competing and then with death as censoring.
library(survival)
read <- function(name) read.csv(file.path(commandArgs(TRUE)[1], "competing", name, "clinical.csv"))
old <- read("rotterdam")
new <- read("gbsg")
horizon <- 1826
thresholds <- c(0.2, 0.3, 0.4, 0.5, 0.6)
days <- 1:horizon

hazard <- function(cause) {
  old$status <- old$event == cause
  fit <- coxph(Surv(time, status) ~ age + meno + size + grade + nodes + pgr + er + hormon, old, model = TRUE)
  base <- basehaz(fit, centered = FALSE)
  outer(exp(predict(fit, new, reference = "zero")), diff(c(0, stepfun(base$time, c(0, base$hazard))(days))))
}
recurrence <- hazard("recurrence")
both <- recurrence + hazard("death")
free_before <- exp(-(t(apply(both, 1, cumsum)) - both))
absolute <- rowSums(free_before * -expm1(-both) * ifelse(both > 0, recurrence / both, 0))
net <- -expm1(-rowSums(recurrence))

aalen_johansen <- function(rows) {
  fit <- survfit(Surv(time, factor(event, c("censored", "recurrence", "death"))) ~ 1, new[rows, ], se.fit = FALSE)
  summary(fit, times = horizon, extend = TRUE)$pstate[2]
}
kaplan_meier <- function(rows) {
  1 - summary(survfit(Surv(time, event == "recurrence") ~ 1, new[rows, ]), times = horizon, extend = TRUE)$surv
}
benefit <- function(risk, observed) sapply(thresholds, function(p) {
  mean(risk >= p) * (observed(risk >= p) - (1 - observed(risk >= p)) * p / (1 - p))
})
cloglog <- function(risk) log(-log1p(-pmin(risk, 1 - 1e-12)))

everyone <- seq_len(nrow(new))
pseudo <- nrow(new) * aalen_johansen(everyone) - (nrow(new) - 1) * sapply(-everyone, aalen_johansen)
on_pseudo <- nls(pseudo ~ -expm1(-exp(a + b * cloglog(absolute))), start = list(a = 0, b = 1))
cut <- coxph(Surv(pmin(time, horizon), event == "recurrence" & time <= horizon) ~ cloglog(net), new)
follow_up <- function(cohort) quantile(survfit(Surv(time, event == "censored") ~ 1, cohort), 0.5)$quantile

values <- list(
  thresholds = thresholds, follow_up = c(follow_up(old), follow_up(new)),
  competing_mean_risk = mean(absolute), competing_ratio = aalen_johansen(everyone) / mean(absolute),
  competing_slope = coef(on_pseudo)["b"], competing_benefit = benefit(absolute, aalen_johansen),
  single_mean_risk = mean(net), single_ratio = kaplan_meier(everyone) / mean(net),
  single_slope = coef(cut), single_benefit = benefit(net, kaplan_meier)
)
lines <- sapply(values, function(value) paste(signif(value, 7), collapse = ", "))
cat("{", paste0('"', names(values), '": [', lines, "]", collapse = ", "), "}\n", sep = "")
