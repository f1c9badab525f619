pupils <- lavaan::HolzingerSwineford1939

test_that("models with equal df are each tested against the larger one", {
  model <- "f =~ x1 + a*x2 + b*x3 + c*x4"
  constraints <- c("", "; a == b", "; b == c")
  fits <- lapply(paste0(model, constraints), fit_sem, pupils)
  peers <- lapply(paste0(model, constraints), lavaan::sem, pupils)
  expected <- 2 * (lavaan::logLik(peers[[1L]]) - vapply(peers[-1L], lavaan::logLik, 0))
  table <- anova(first = fits[[2L]], free = fits[[1L]], second = fits[[3L]])
  expect_identical(table$model, c("free", "first", "second"))
  expect_within(table$statistic[-1L], expected, 1e-3)
  expect_identical(table$df.diff[-1L], c(1, 1))
  expect_match(printed(table), "second is tested against free")
})

test_that("a fit that did not converge gives no test", {
  free <- fit_sem("f =~ x1 + a*x2 + b*x3 + x4", pupils)
  equal <- fit_sem("f =~ x1 + a*x2 + a*x3 + x4", pupils)
  equal$results$converged <- FALSE
  expect_warning(
    table <- anova(free, equal),
    "No test involves equal",
    class = "longfactor_not_converged"
  )
  expect_identical(c(table$statistic, table$p.value), rep(NA_real_, 4L))
})

test_that("a larger model at a local optimum is restarted from the smaller one", {
  # Simulated: two clusters of items, either of which one factor can take up.
  withr::local_seed(2610L)
  blocks <- matrix(stats::rnorm(1000L), 500L)[, rep(1:2, each = 3L)]
  data <- data.frame(y = blocks + stats::rnorm(3000L, sd = rep(c(0.4, 0.6), each = 1500L)))
  fit_model <- function(loadings) {
    fit_sem(
      paste("f =~", paste0(loadings, "y.", 1:6, collapse = " + ")),
      data,
      scaling = "variance",
      starts = 1L
    )
  }
  local <- fit_model(paste0("start(", rep(c(0.01, 1), each = 3L), ")*"))
  restricted <- fit_model(rep(c("", "0*"), each = 3L))
  expect_lt(logLik(local), logLik(restricted))
  best <- fit_model(paste0("start(", rep(c(1, 0.01), each = 3L), ")*"))
  table <- anova(local, restricted)
  expect_within(table$statistic[2L], 2 * (logLik(best) - logLik(restricted)), 1e-4)
  expect_match(printed(table), "local had stopped short")
})
