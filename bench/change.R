# Times cross_lagged() and change_scores() beside lavaan, on simulated data with missing visits.
source("bench/common.R")
source("tests/testthat/helper-change.R")
describe_machine(c("longfactor", "lavaan"))

set.seed(1750L)
for (items in c(1L, 3L)) {
  model <- if (items > 1L) three_items else lone_items
  lagged <- observe(simulate_lagged(1000L, 5L), items, 0.6 * (items > 1L))
  dual <- observe(
    lapply(simulate_dual(1000L, 5L), function(own) own + stats::rnorm(5000L, sd = 0.3)),
    items,
    0.5
  )
  cases <- list(
    "cross-lagged" = list(
      function() cross_lagged(model, lagged, traits = TRUE),
      lagged_syntax(5L, items, TRUE),
      lagged
    ),
    "dual change" = list(function() change_scores(model, dual), dual_syntax(5L, items), dual)
  )
  for (name in names(cases)) {
    ours <- time_call(cases[[name]][[1L]])
    theirs <- time_call(function() fit_lavaan(cases[[name]][[2L]], cases[[name]][[3L]]))
    stopifnot(abs(logLik(ours$result) - lavaan::fitMeasures(theirs$result, "logl")) < 0.01)
    times <- sprintf("%.1f ms against %.0f ms", 1000 * ours$seconds, 1000 * theirs$seconds)
    cat(sprintf(
      "%s, %d items: %s; ratio %.0f (target 100)\n",
      name,
      items,
      times,
      theirs$seconds / ours$seconds
    ))
  }
}
