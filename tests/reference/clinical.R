# Develops on rotterdam and predicts for gbsg. Run in this folder, with SURVTRACK_TEST_DATA set.
# The patients below are made up, and of gbsg only means and deciles are written.
suppressMessages({library(survival); library(splines); library(riskRegression); library(prodlim); library(cmprsk)})
read <- function(name) read.csv(file.path(Sys.getenv("SURVTRACK_TEST_DATA"), "competing", name, "clinical.csv"))
d <- read("rotterdam"); g <- read("gbsg")
d$cause <- match(d$event, c("censored", "recurrence", "death")) - 1
made_up <- data.frame(age = c(35, 55, 72), nodes = c(0, 4, 12), grade = c(2, 3, 3), hormon = c(0, 1, 0),
                      size = c("<=20", "20-50", ">50"), pgr = c(300, 20, 0), meno = c(0, 1, 1))
times <- c(730, 1825)
terms <- ~ ns(age, df = 3) + log(nodes + 1) + sqrt(pgr) + size + grade * hormon
summarised <- function(risk) c(mean(risk), quantile(risk, 1:9 / 10, names = FALSE))
of_fit <- function(fit) list(coef = as.list(coef(fit)), se = as.list(sqrt(diag(vcov(fit)))))
curves <- function(fit, rows) summary(survfit(fit, rows, conf.type = "log-log"), times)
of_curves <- function(s) list(risk = 1 - c(s$surv), low = 1 - c(s$upper), high = 1 - c(s$lower))

cox <- coxph(update(terms, Surv(time, cause > 0) ~ .), d)
stratified <- coxph(update(terms, Surv(time, cause > 0) ~ . + strata(meno)), d)
by_cause <- CSC(update(terms, Hist(time, cause) ~ .), d)
risks <- predict(by_cause, made_up, times = times, cause = 1, se = TRUE, product.limit = FALSE)
frame <- model.frame(terms, d, xlev = list(size = sort(unique(d$size))))
design <- function(rows) model.matrix(terms(frame), model.frame(terms(frame), rows, xlev = .getXlevels(terms(frame), frame)))[, -1]
fine_gray <- crr(d$time, d$cause, design(d), gtol = 1e-10)
by_time <- function(rows, time) { p <- predict(fine_gray, design(rows)); p[findInterval(time, p[, 1]), -1] }
weibull <- survreg(update(terms, Surv(time, cause > 0) ~ .), d)

jsonlite::write_json(list(
  patients = made_up, times = times,
  cox = c(of_fit(cox), of_curves(curves(cox, made_up)), list(
    gbsg = summarised(1 - curves(cox, g)$surv[2, ]), median = unname(quantile(survfit(cox, made_up), 0.5)$quantile[, 1]))),
  stratified = c(of_fit(stratified), of_curves(curves(stratified, made_up))),
  by_cause = c(of_fit(by_cause$models[[1]]), list(
    risk = c(t(risks$absRisk)), low = c(t(risks$absRisk.lower)), high = c(t(risks$absRisk.upper)),
    gbsg = summarised(predictRisk(by_cause, g, times = 1825, cause = 1, product.limit = FALSE)))),
  fine_gray = list(coef = as.list(fine_gray$coef), se = as.list(setNames(sqrt(diag(fine_gray$var)), names(fine_gray$coef))),
    risk = c(sapply(1:3, function(i) sapply(times, function(time) by_time(made_up, time)[i]))), gbsg = summarised(by_time(g, 1825))),
  weibull = of_fit(weibull)
), "clinical.json", digits = 12, auto_unbox = TRUE)
