# The seeded part of the recovery suite; bench/recovery.R runs any range of seeds. All data are
# simulated, and every expected value comes from the true model in helper-recovery-models.R.

# The later seeds have an ordinal mixture, items added at a later wave, classes to be reordered, and
# a dispersion near 0.
for (seed in c(1:80, 95L, 284L, 301L, 1273L, 2176L, 3327L)) {
  test_that(paste("the default calls recover the true model of design", seed), {
    skip_on_cran()
    expect_identical(run_recovery_design(seed)$failures, "")
  })
}

test_that("a design follows from its seed, and leaves the caller's random numbers alone", {
  set.seed(1)
  state <- .Random.seed
  first <- draw_recovery_design(7L)
  expect_identical(.Random.seed, state)
  set.seed(2)
  expect_identical(draw_recovery_design(7L)[c("data", "call")], first[c("data", "call")])
})

draw_plain_design <- function(family, ...) {
  draw_recovery_design(
    1L,
    builder = "fit_sem",
    family = family,
    class_count = 1L,
    group_count = 1L,
    construct_count = 1L,
    item_count = 4L,
    missingness = "random",
    has_weights = FALSE,
    has_clusters = FALSE,
    ...
  )
}

test_that("the true log-likelihood is that of quadrature over one factor", {
  for (family in c("normal", "ordinal", "poisson")) {
    design <- draw_plain_design(family, group_sizes = 200L)
    values <- split(design$terms$value, paste(design$terms$op, design$terms$kind))
    nodes <- seq(-6, 6, by = 0.05)
    products <- matrix(0.05 * stats::dnorm(nodes), length(nodes), 200L)
    for (item in 1:4) {
      slope <- design$items$loading[item] * sqrt(values$`~~ covariance`[1L])
      mean <- design$items$intercept[item] + slope * nodes
      sd <- sqrt(c(values$`~~ residual`, numeric(4L))[item])
      score <- rep(design$data[[item]], each = length(nodes))
      cuts <- c(-Inf, design$thresholds[[item]], Inf)
      density <- switch(
        family,
        normal = stats::dnorm(score, mean, sd),
        ordinal = stats::pnorm(cuts[score + 2L], mean, sd) -
          stats::pnorm(cuts[score + 1L], mean, sd),
        poisson = stats::dpois(score, exp(mean))
      )
      products <- products * replace(density, is.na(density), 1)
    }
    set.seed(1)
    tolerance <- if (family == "normal") 1e-5 else 2
    expect_within(compute_true_log_likelihood(design), sum(log(colSums(products))), tolerance)
  }
})

test_that("each check fails a fit that is wrong in its way", {
  design <- draw_plain_design("normal", group_sizes = 600L)
  fit <- fit_recovery_design(design)
  record <- new.env()
  expect_null(unlist(lapply(recovery_checks, function(check) check(fit, design, record))))
  wrong <- suppressMessages(update(fit, constraints = "`A=~ab` == 0.3"))
  expect_match(check_parameter_count(wrong, design, record), "npar is 11, expected 12", all = FALSE)
  expect_match(check_true_likelihood(wrong, design, record), "likelihood ratio .* is -")
  expect_match(check_test_of_fit(wrong, design, record), "^p is")
  expect_match(check_likelihood_order(list(wrong, fit), design), "nested model")
  # The simulator keeps its moments, so only the value that the estimate is compared with changes.
  row <- design$terms$rhs == "ab" & design$terms$op == "=~"
  design$terms$value[row] <- design$terms$value[row] + 0.5
  set.seed(1)
  expect_match(check_true_values(fit, design, record), "A=~ab[1] has z = -", fixed = TRUE)
})
