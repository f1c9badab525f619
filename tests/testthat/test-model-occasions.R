# Simulated: two constructs with independent curves, whose deviations correlate within a wave.
simulate_parallel_curves <- function(seed, person_count = 300L) {
  withr::local_seed(seed)
  occasion <- matrix(rnorm(4L * person_count, sd = 0.5), person_count)
  draw_noise <- function() matrix(rnorm(4L * person_count, sd = 0.6), person_count)
  draw_construct <- function() {
    rnorm(person_count) + outer(rnorm(person_count, 0, 0.4), 0:3) + occasion + draw_noise()
  }
  factor <- draw_construct()
  data <- data.frame(draw_construct(), factor + draw_noise(), factor + draw_noise())
  stats::setNames(data, paste0(rep(c("u", "v", "w"), each = 4L), "_", 1:4))
}

test_that("constructs covary within a wave, as in lavaan's model with those terms", {
  data <- simulate_parallel_curves(2521L)
  write_curve <- function(item) {
    c(
      paste0(item, "i =~ ", paste0("1*", item, "_", 1:4, collapse = " + ")),
      paste0(item, "s =~ ", paste0(0:3, "*", item, "_", 1:4, collapse = " + "))
    )
  }
  curves <- c(write_curve("u"), write_curve("v"))
  expect_same_model <- function(fit, terms) {
    expected <- lavaan::fitMeasures(lavaan::growth(c(curves, terms), data), c("logl", "df"))
    expect_within(glance(fit)[c("logLik", "df")], expected, 1e-3)
  }
  model <- list(a = "u", b = "v")
  expect_same_model(sogmm(model, data), sprintf("u_%1$d ~~ v_%1$d", 1:4))
  expect_same_model(
    sogmm(model, data, residuals = "equal"),
    sprintf("u_%1$d ~~ c*v_%1$d + e*u_%1$d; v_%1$d ~~ g*v_%1$d", 1:4)
  )
  expect_same_model(sogmm("a =~ u; b =~ v; a ~~ 0*b", data, bounds = FALSE), NULL)
})

test_that("that covariance reaches disturbances and autoregressive residuals", {
  data <- simulate_parallel_curves(2522L, 1500L)
  fits <- quietly(list(
    sogmm(list(a = "u", b = c("v", "w")), data),
    sogmm(list(a = "u", b = "v"), data, residual_covariances = "autoregressive")
  ))
  for (fit in fits) {
    terms <- tidy(fit)
    # The simulated occasions have variance 0.25, and the slopes are independent.
    within <- terms[grepl("^u_.*[1-4]~~[bv]_.*[1-4]$", terms$term), ]
    expect_within((within$estimate - 0.25) / within$std.error, 0, 3)
    expect_within(terms$statistic[terms$term == "a_slope~~b_slope"], 0, 3)
    expect_false(anyNA(trajectories(fit)$estimate))
  }
})
