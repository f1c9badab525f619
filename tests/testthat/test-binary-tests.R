# Tests of binary items, whose rare response patterns may be absent. All data are simulated.

test_that("strongly loading binary items keep the test of fit near its level", {
  withr::local_seed(2640L)
  p_values <- replicate(12L, {
    x <- stats::rnorm(200L)
    latent <- stats::rnorm(200L) + 0.5 * x
    data <- data.frame(y = +(outer(latent, (-2:2) / 3, "+") + stats::rnorm(1000L, sd = 0.4) > 0), x)
    model <- "f =~ y.1 + y.2 + y.3 + y.4 + y.5; f ~ x"
    vapply(c("WLSMV", "ML"), FUN.VALUE = 0, function(estimator) {
      glance(suppressWarnings(quietly(fit_sem(model, data, estimator = estimator))))$p.value
    })
  })
  # Four or more rejections in 12 have a binomial probability of 0.002.
  expect_lt(max(rowSums(p_values < 0.05, na.rm = TRUE)), 4L)
  expect_gt(min(rowSums(!is.na(p_values))), 8L)
})

test_that("a binary item's test by ML is the same for any reference group, and frees the item", {
  withr::local_seed(2650L)
  site <- rep(1:3, each = 400L)
  responses <- stats::rnorm(1200L, 0.3 * site) +
    matrix(stats::rnorm(6000L, rep(-2:2 / 2, each = 1200L)), 1200L)
  responses[, 2L] <- responses[, 2L] + 1.2 * (site == 3L)
  items <- data.frame(y = +(responses > 0.5))
  fit_steps <- function(levels, ...) {
    data <- cbind(items, site = factor(site, levels))
    quietly(invariance(list(f = names(items)), data, group = "site", estimator = "ML", ...))
  }
  get_statistics <- function(steps) subset(tidy(steps, details = TRUE), step == "strong")$statistic
  plain <- fit_steps(1:3)
  expect_within(get_statistics(fit_steps(3:1)), get_statistics(plain), 0.01)
  searched <- fit_steps(1:3, search = TRUE)
  expect_identical(searched$df[2L], plain$df[2L] - 2)
})
