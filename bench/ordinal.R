# Times WLSMV beside lavaan, MLR beside ML, and a fit of 100 ordinal items with its peak memory.
source("bench/common.R")
source("tests/testthat/helper-ordinal.R")
describe_machine(c("longfactor", "lavaan"))

set.seed(2705L)
large <- ordinal_panel(2000L, 20L, 5L, 3L, cuts = c(-1.2, -0.4, 0.4, 1.2))
seconds <- time_call(function() mmod(large$model, large$data), budget = 1e-9)$seconds
cat(sprintf(
  "MMOD of 100 ordinal variables, N = 2,000: %.1f s, peak %.0f MB\n",
  seconds,
  resident_bytes() / 2^20
))

beside <- function(name, syntax, data, target) {
  ours <- time_call(function() glance(fit_sem(syntax, data, ordered = TRUE))$chisq)
  theirs <- time_call(
    function() {
      fit <- lavaan::sem(syntax, data, ordered = TRUE)
      lavaan::fitMeasures(fit, c("chisq.scaled", "cfi.scaled", "rmsea.scaled", "srmr"))[[1L]]
    },
    budget = 5
  )
  cat(sprintf(
    "%s: %.1f ms; lavaan %.0f ms; ratio %.0f (target %d)\n",
    name,
    1000 * ours$seconds,
    1000 * theirs$seconds,
    theirs$seconds / ours$seconds,
    target
  ))
  stopifnot(abs(ours$result - theirs$result) < 0.01)
}

responses <- read_reference("nlsy97_extract.csv")
complete <- nlsy97_panel(complete_responses(responses))
syntax <- wave_syntax(two_factors, complete$columns)
beside("Complete NLSY97 respondents", syntax, as.data.frame(as.matrix(complete)), 80L)
forty <- ordinal_panel(1000L, 40L, 1L, 4L, cuts = c(-1.2, -0.4, 0.4, 1.2))
columns <- matrix(names(forty$data), dimnames = list(unlist(forty$model)))
beside("40 items, N = 1,000", wave_syntax(forty$model, columns), forty$data, 60L)

cases <- list(
  "NLSY97, FIML" = list(model = two_factors, data = nlsy97_panel(responses)),
  "20 items x 5 waves" = simulate_panel(1000L, 20L, 5L, 3L),
  "10 items x 4 waves, 10% missing" = simulate_panel(1000L, 10L, 4L, 2L, missing = 0.1)
)
for (name in names(cases)) {
  seconds <- vapply(
    c("ML", "MLR"),
    function(estimator) {
      time_call(function() do.call(mmod, c(cases[[name]], estimator = estimator)))$seconds
    },
    0
  )
  cat(sprintf(
    "%s: ML %.1f ms; MLR %.1f ms, %.1f times (target 3)\n",
    name,
    1000 * seconds[1L],
    1000 * seconds[2L],
    seconds[2L] / seconds[1L]
  ))
}
