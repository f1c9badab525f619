# Times sogmm() and blrt() on Grimm and Ram's design, beside single OpenMx starts with two threads
# and no standard errors. OpenMx starts where a user would: at the one-class estimates, with the
# classes pulled apart at random.
source("bench/common.R")
source("tests/testthat/helper-openmx.R")
suppressMessages(library(OpenMx))
mxOption(NULL, "Number of Threads", 2L)
describe_machine(c("longfactor", "OpenMx"))

truth <- m1_truth()
set.seed(2703L)
data <- simulate_m1(truth = truth, spread = 0.3)
children <- as_children(data)

openmx_start <- function(fit, vary = "means", own_times = FALSE, starts = 3L) {
  model <- openmx_sogmm(fit, data, vary = vary, own_times = own_times)
  one_class <- fit
  one_class$results$theta <- rep(0, length(coef(fit)))
  terms <- tidy(suppressMessages(update(fit, classes = 1, starts = NULL)))
  shared <- match(with(fit$table, paste(lhs, op, rhs)), with(terms, paste(lhs, op, rhs)))
  free <- fit$table$parameter > 0L & !is.na(shared)
  one_class$results$theta[fit$table$parameter[free]] <- terms$estimate[shared[free]]
  values <- coef(openmx_sogmm(one_class, data, vary = vary, own_times = own_times))
  spread <- 4 *
    grepl("kappa[1", names(values), fixed = TRUE) +
    0.5 * grepl("kappa[2", names(values), fixed = TRUE)
  found <- vapply(
    seq_len(starts),
    function(start) {
      moved <- omxSetParameters(
        model,
        names(values),
        values = values + spread * stats::rnorm(length(values))
      )
      timed <- time_call(function() run_openmx(moved), 1e-9)
      c(timed$seconds, -timed$result$output$fit / 2)
    },
    numeric(2L)
  )
  cat(sprintf(
    "  OpenMx: %.1f s a start; its best log-likelihood less ours %.3f\n",
    mean(found[1L, ]),
    max(found[2L, ]) - logLik(fit)
  ))
  mean(found[1L, ])
}

per_start <- function(name, layout, classes, vary = "means", ...) {
  ours <- time_call(function() sogmm(ext, layout, classes = classes, vary = vary, starts = 100))
  cat(sprintf("%s, %d starts: %.2f s\n", name, ours$result$results$starts, ours$seconds))
  theirs <- openmx_start(ours$result, vary, ...)
  cat(sprintf("  ratio %.0f\n", ours$result$results$starts * theirs / ours$seconds))
  list(fit = ours$result, theirs = theirs)
}

m1 <- per_start("M1", children, 2L)
cat("  missing-data patterns:", m1$fit$results$counts$patterns, "\n")
in_starts <- function(name, call) {
  seconds <- time_call(call)$seconds
  cat(sprintf("%s: %.2f s, the time of %.2f OpenMx starts\n", name, seconds, seconds / m1$theirs))
}
in_starts("blrt(draws = 100)", function() blrt(m1$fit, draws = 100))
for (n in c(35000L, 350000L)) {
  file <- tempfile()
  saveRDS(list(model = ext, data = as_children(simulate_m1(n, truth)), classes = 2L), file)
  found <- scan(text = system2("Rscript", c("bench/scale.R", file), stdout = TRUE), quiet = TRUE)
  cat(sprintf(
    "%d persons: %.2f s, the time of %.2f OpenMx starts; R peaks at %.0f MB\n",
    n,
    found[1L],
    found[1L] / m1$theirs,
    found[3L] / 2^20
  ))
}
invisible(per_start("M2", children, 2L, c("means", "covariances"), starts = 2L))
invisible(per_start("Four classes", children, 4L, starts = 1L))
invisible(per_start(
  "Own times",
  panel(data, id = "id", own_times = "age"),
  2L,
  own_times = TRUE,
  starts = 1L
))
