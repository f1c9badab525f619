# All data are simulated.
simulate_items <- function(n, item_count, draw = stats::rnorm) {
  data.frame(y = draw(n) + replicate(item_count, draw(n)))
}

fit_items <- function(data, ...) {
  syntax <- paste("f =~", paste(grep("^y", names(data), value = TRUE), collapse = " + "))
  suppressWarnings(quietly(fit_sem(syntax, data, ...)))
}

replicate_glance <- function(count, fit_sample) {
  do.call(rbind, replicate(count, glance(fit_sample()), simplify = FALSE))
}

# A uniform p-value has a mean of .5 and an SD of .29; the limits are 3.5 standard errors.
expect_calibrated <- function(results) {
  errors <- 3.5 / sqrt(nrow(results))
  expect_within(mean(results$p.value), 0.5, 0.29 * errors)
  testthat::expect_lt(mean(results$p.value < 0.05), 0.05 + 0.22 * errors)
  testthat::expect_true(all(results$rmsea.conf.low[results$p.value > 0.075] == 0))
}

test_that("the corrected ratio gives the exact test of a partial correlation, with dropout too", {
  set.seed(1)
  data <- simulate_items(30L, 4L)
  data$y.4[data$y.1 > 0.8] <- NA
  syntax <- "y.2 ~ y.1; y.3 ~ y.1 + y.2; y.4 ~ y.2 + y.3; y.1 ~~ y.1"
  exact <- summary(stats::lm(y.4 ~ ., data))$coefficients["y.1", 4L]
  fit <- quietly(fit_sem(syntax, data))
  expect_within(glance(fit)$p.value, exact, 1e-3)
  expect_gt(exact - stats::pchisq(glance(fit)$chisq, 1, lower.tail = FALSE), 0.01)
  expect_match(printed(fit), "by a Bartlett-corrected test")
  expect_match(methods_paragraph(fit), "from a Bartlett-corrected test", all = FALSE)
})

test_that("the score test under MLR is the one written out in R", {
  set.seed(2)
  data <- cbind(simulate_items(80L, 4L, stats::rexp), w = stats::runif(80L, 0.5, 2))
  data[1:4] <- lapply(data[1:4], sample)
  syntax <- paste0("y.", 1:4, " ~~ y.", 1:4, collapse = "; ")
  fit <- quietly(fit_sem(syntax, data, weights = "w"))
  weights <- data$w / mean(data$w)
  moments <- stats::cov.wt(data[1:4], weights, method = "ML")
  z <- scale(data[1:4], moments$center, sqrt(diag(moments$cov)))
  gram <- tcrossprod(weights * utils::combn(4L, 2L, \(pair) z[, pair[1L]] * z[, pair[2L]]))
  off <- gram - diag(diag(gram))
  expected <- compute_pearson_tail(
    sum(gram) * 79 / 80,
    sum(diag(gram)),
    2 * sum(off^2),
    8 * sum(off * (off %*% off))
  )
  expect_identical(glance(fit)$df, 6)
  expect_within(glance(fit)$p.value, expected, 1e-6)
})

test_that("true models have uniform p-values where the chi-square rejects them", {
  set.seed(3)
  incomplete <- replicate_glance(80L, function() {
    data <- simulate_items(70L, 14L)
    fit_items(replace(data, matrix(stats::runif(980L) < 0.2, 70L), NA))
  })
  expect_gt(mean(stats::pchisq(incomplete$chisq, incomplete$df) > 0.95, na.rm = TRUE), 0.3)
  expect_calibrated(incomplete)
  expect_calibrated(replicate_glance(80L, \() fit_items(simulate_items(60L, 25L))))
  expect_calibrated(replicate_glance(80L, \() {
    fit_items(simulate_items(120L, 12L, stats::rexp), estimator = "MLR")
  }))
})

test_that("ordinal items have uniform p-values under both estimators, and misfit is detected", {
  set.seed(4)
  simulate_ordinal <- function(misfit = 0) {
    data <- simulate_items(200L, 6L)
    data[1:2] <- data[1:2] + misfit * stats::rnorm(200L)
    data[] <- lapply(data, findInterval, c(0, 1.5))
    data
  }
  for (estimator in c("ML", "WLSMV")) {
    fit_sample <- \(...) fit_items(simulate_ordinal(...), ordered = TRUE, estimator = estimator)
    expect_calibrated(replicate_glance(40L, fit_sample))
    fit <- fit_sample(2)
    expect_lt(glance(fit)$p.value, 0.01)
    expect_match(printed(fit), "by a score test")
  }
})

test_that("a variable that few persons have leaves a test and indices", {
  set.seed(5)
  results <- replicate_glance(60L, function() {
    data <- simulate_items(300L, 7L)
    data[-(1:6), 7L] <- NA
    fit_items(data)
  })
  expect_true(anyNA(results$chisq))
  expect_calibrated(results)
  expect_gt(stats::median(results$cfi), 0.99)
})

test_that("the robust indices are lavaan's, and close to them with missing data", {
  set.seed(6)
  data <- simulate_items(600L, 7L, \(n) stats::rt(n, 6))
  data[1:3] <- data[1:3] + 0.9 * stats::rnorm(600L)
  data[c("w", "school")] <- list(stats::runif(600L, 0.2, 3), rep(1:40, 15L))
  syntax <- paste("f =~", paste0("y.", 1:7, collapse = " + "))
  compare <- function(fit, tolerance, ...) {
    expected <- lavaan::fitMeasures(
      lavaan::cfa(syntax, estimator = "MLR", meanstructure = TRUE, ...),
      c("rmsea.robust", "cfi.robust", "tli.robust")
    )
    expect_within(glance(fit)[c("rmsea", "cfi", "tli")], expected, tolerance)
  }
  compare(fit_items(data, estimator = "MLR"), 1e-5, data = data)
  compare(fit_items(data, weights = "w"), 1e-5, data = data, sampling.weights = "w")
  compare(fit_items(data, cluster = "school"), 1e-4, data = data, cluster = "school")
  data$half <- rep(1:2, each = 300L)
  compare(fit_items(data, estimator = "MLR", group = "half"), 1e-5, data = data, group = "half")
  data <- with_holes(data, paste0("y.", 1:7), 0.25)
  fit <- fit_items(data, estimator = "MLR")
  compare(fit, 1e-3, data = data, missing = "ml")
  expect_match(printed(fit), "Robust indices")
})

test_that("copies of a group in the same clusters add no information under any estimator", {
  set.seed(7)
  data <- cbind(simulate_items(300L, 4L), school = rep(1:50, 6L))
  data[1:4] <- lapply(data[1:4], findInterval, c(-1, 1))
  copies <- cbind(rbind(data, data, data), copy = rep(1:3, each = 300L))
  for (arguments in list(
    list(ordered = TRUE),
    list(ordered = TRUE, estimator = "MLR"),
    list(ordered = FALSE)
  )) {
    fit_slope <- function(label, data, ...) {
      syntax <- paste0("f =~ y.1 + y.2 + y.3; f ~ ", label, "*y.4")
      data[1:3] <- if (arguments$ordered) lapply(data[1:3], ordered) else data[1:3]
      options <- c(list(syntax, data, cluster = "school", ...), arguments[-1L])
      terms <- tidy(quietly(do.call(fit_sem, options)))
      terms$std.error[match("b", terms$label)]
    }
    expect_within(fit_slope("c(b, b, b)", copies, group = "copy") / fit_slope("b", data), 1, 0.01)
  }
})

test_that("a fit that did not converge has no test or index", {
  set.seed(8)
  # Without bounds, the likelihood has no maximum if two correlates of an item are uncorrelated.
  correlations <- diag(4L)
  correlations[lower.tri(correlations)] <- c(0.4, 0.4, 0, 0, 0, 0)
  correlations <- correlations + t(correlations) - diag(4L)
  noise <- qr.Q(qr(scale(matrix(stats::rnorm(800L), 200L), scale = FALSE))) * sqrt(200)
  fit <- fit_items(data.frame(y = noise %*% chol(correlations)), bounds = FALSE)
  indices <- glance(fit)
  expect_false(indices$converged)
  expect_true(all(is.na(indices[grep("chisq|p.value|cfi|tli|rmsea|srmr", names(indices))])))
  expect_no_match(printed(summary(fit)), "Chi-square|CFI")
})
