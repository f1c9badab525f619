# For each design: how often the default fit converges, and its interval for the effect of x on y
# covers.
calibrate_change <- function(samples) {
  source("tests/testthat/helper-change.R", local = TRUE)
  designs <- expand.grid(
    spread = c(0.2, 1),
    n = c(200L, 500L),
    items = c(1L, 3L),
    lagged = c(TRUE, FALSE)
  )
  for (k in seq_len(nrow(designs))) {
    own <- designs[k, ]
    cat(
      if (own$lagged) "Cross-lagged," else "Dual change,",
      own$items,
      "items, N =",
      own$n,
      "and",
      if (own$spread < 1) "weak" else "clear",
      "traits or slopes\n"
    )
    model <- if (own$items > 1L) three_items else lone_items
    report_shares(over_samples(samples, function() {
      fit <- suppressWarnings(
        if (own$lagged) {
          data <- observe(simulate_lagged(own$n, 4L, own$spread), own$items, 0.6 * (own$items > 1L))
          cross_lagged(model, data, traits = TRUE)
        } else {
          change_scores(model, observe(simulate_dual(own$n, 5L, 0.4 * own$spread), own$items, 0.6))
        }
      )
      limits <- stats::confint(fit, if (own$lagged) "y_on_x_3" else "y_on_x")
      c(
        converged = glance(fit)$converged,
        covers = prod(limits - if (own$lagged) 0.2 else 0.15) < 0
      )
    }))
  }
}

# How often the BIC prefers Simulation 2's true structure between persons to that within persons.
calibrate_structures <- function(samples) {
  source("inst/studies/common.R", local = TRUE)
  models <- lapply(structures(12L), as_model)
  designs <- expand.grid(n = c(50L, 100L, 250L), ratio = c(0.5, 2), structure = 1:2)
  for (k in seq_len(nrow(designs))) {
    own <- designs[k, ]
    cov <- simulation_2_population(
      structure = own$structure,
      waves = 3L,
      items = 12L,
      loading = 0.6,
      ratio = own$ratio
    )
    cat("Structure", own$structure, "with a ratio of", own$ratio, "and N =", own$n, "\n")
    report_shares(over_samples(samples, function() {
      data <- data.frame(matrix(stats::rnorm(36L * own$n), own$n) %*% chol(cov))
      criteria <- vapply(
        models[c(c("1", "2b")[own$structure], "2w")],
        FUN.VALUE = 0,
        function(traits) {
          stats::BIC(suppressWarnings(cross_lagged(
            models[["2w"]],
            data,
            traits = traits,
            lags = 0L,
            stationary = TRUE
          )))
        }
      )
      criteria[[1L]] < criteria[[2L]]
    }))
  }
}
