# Scores cut into ordered categories at some quantiles.
as_answers <- function(data, shares = c(0.25, 0.55, 0.8)) {
  data[] <- lapply(data, function(x) {
    ordered(findInterval(x, stats::quantile(x, shares, na.rm = TRUE), left.open = TRUE) + 1L)
  })
  data
}

# Simulated: a latent response of variance 1 at every wave, cut at the same thresholds.
ordinal_panel <- function(n, items, waves, factors, cuts = c(-0.8, 0, 0.9), ...) {
  found <- simulate_panel(n, items, waves, factors, ...)
  found$data[] <- lapply(found$data, function(x) ordered(findInterval(x, cuts) + 1L))
  found
}

# The factors at each wave, in lavaan's syntax.
wave_syntax <- function(model, columns) {
  unlist(lapply(seq_len(ncol(columns)), function(wave) {
    indicators <- vapply(model, function(items) paste(columns[items, wave], collapse = " + "), "")
    paste0(names(model), "_", wave, " =~ ", indicators)
  }))
}

complete_responses <- function(responses) {
  responses[rowSums(responses[7:21] < 0) == 0L, ]
}

# The scaled test, estimates and standard errors are lavaan's; `by` is a share of each.
expect_scaled_like_lavaan <- function(ours, theirs, by = 2e-3) {
  measures <- lavaan::fitMeasures(theirs, c("df", "chisq.scaled", "chisq", "cfi.scaled"))
  expect_within(glance(ours)$df, measures[[1L]], 0)
  ratios <- glance(ours)[c("chisq", "chisq.unscaled", "cfi")] / measures[-1L]
  # With covariates, lavaan's CFI has another baseline, which keeps their slopes. Under MLR ours is
  # the robust CFI, which test-fit-test-method.R compares.
  has_scaled_cfi <- length(ours$variables$covariates) == 0L && ours$options$estimator != "MLR"
  expect_within(ratios[c(TRUE, TRUE, has_scaled_cfi)], 1, by)
  estimates <- lavaan::parameterEstimates(theirs)
  terms <- beside_lavaan(ours, theirs, estimates[estimates$op != "~*~", ])
  expect_within((terms$estimate - terms$est) / terms$se, 0, 5 * by)
  expect_within(terms$std.error / terms$se, 1, by)
}

# Simulated: three Likert items at four waves, and dropout that depends on the last answers.
likert_growth <- function(n, dropout = TRUE) {
  level <- stats::rnorm(n)
  slope <- stats::rnorm(n, 0.2, 0.2)
  gone <- logical(n)
  waves <- lapply(0:3, function(time) {
    answers <- findInterval(
      level + slope * time + stats::rnorm(n, 0, 0.5) + stats::rnorm(3L * n),
      c(-1, 0.3, 1.5)
    )
    seen <- matrix(
      replace(answers, gone, NA),
      n,
      dimnames = list(NULL, paste0(letters[1:3], "_", time))
    )
    gone <<- gone |
      dropout & stats::runif(n) < stats::plogis(0.5 * rowSums(matrix(answers, n)) - 4.25)
    seen
  })
  data.frame(waves)
}
