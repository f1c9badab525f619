# Times growth at persons' own times: against the number of visits, and beside nlme.
source("bench/common.R")
source("tests/testthat/helper-visits.R")
describe_machine(c("longfactor", "nlme"))
quietly <- suppressMessages

set.seed(1540L)
many <- by_visit(simulate_visits(1e5L, 10L, straight, fewest = 10L))
cat(
  "100,000 persons with 10 visits:",
  time_call(function() grow(many, wave_predictors = ~x))$seconds,
  "s\n"
)
cat("Peak memory, MB:", round(resident_bytes() / 2^20), "\n")

models <- list(
  linear = list(curve = straight),
  autoregressive = list(curve = straight, residual_covariances = "autoregressive"),
  exponential = list(curve = levelling, shape = "exponential"),
  knot = list(curve = bent, shape = "piecewise", knots = NA),
  classes = list(curve = straight, classes = 2L, seed = 1L)
)
for (name in names(models)) {
  own <- models[[name]]
  seconds <- vapply(c(10L, 100L), FUN.VALUE = 0, function(visits) {
    rho <- 0.4 * (name == "autoregressive")
    data <- simulate_visits(2000L, visits, own$curve, rho, 0.3 * (name == "classes"), visits)
    time_call(function() do.call(grow, c(list(data, wave_predictors = ~x), own[-1L])))$seconds
  })
  cat(sprintf(
    "%s: %.3f s and %.3f s; ratio %.1f\n",
    name,
    seconds[1L],
    seconds[2L],
    seconds[2L] / seconds[1L]
  ))
}

data <- simulate_visits(2000L, 10L, straight, rho = 0.4)
ours <- time_call(function() {
  grow(data, wave_predictors = ~x, residual_covariances = "autoregressive")
})
theirs <- time_call(function() {
  nlme::lme(y ~ time + x, data, ~ time | id, nlme::corCAR1(form = ~ time | id), method = "ML")
})
stopifnot(abs(logLik(ours$result) - logLik(theirs$result)) < 0.01)
cat(sprintf("Autoregression: %.3f s against nlme's %.2f s\n", ours$seconds, theirs$seconds))
