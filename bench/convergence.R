# How often mmod() converges by default in the weakest cell of Estabrook's Simulation 1.
# The optimality conditions are checked in R, apart from the engine. The argument is the samples.
source("bench/common.R")

count <- as.integer(c(commandArgs(trailingOnly = TRUE), 500L)[1L])
found <- do.call(
  rbind,
  lapply(seq_len(count), function(seed) {
    set.seed(10000L + seed)
    case <- simulate_panel(250L, 10L, 5L, 3L, loading = 0.4, stability = 0.8)
    timed <- time_call(function() mmod(case$model, case$data), budget = 1e-9)
    fit <- timed$result
    data.frame(
      glance(fit)[c("converged", "boundary")],
      gap = optimality_gap(fit, case$data),
      replicated = fit$results$replications > 1L,
      seconds = timed$seconds
    )
  })
)
optimal <- found$converged & found$gap < 1e-5
cat(
  "converged and optimal:",
  sum(optimal),
  "of",
  count,
  "\nlargest gap:",
  max(found$gap),
  "\non a boundary:",
  sum(found$boundary),
  "\nbest solution reached twice:",
  sum(found$replicated),
  "\nmedian seconds:",
  stats::median(found$seconds),
  "\n"
)
stopifnot(mean(optimal) >= 0.99)
