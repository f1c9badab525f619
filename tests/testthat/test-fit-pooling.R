# All data are simulated. Fits to separate samples, or to one sample with a few values changed,
# stand for imputations whose classes or factors are known to differ in order or sign.
skip_if_not_installed("mice")

pool_estimates <- function(fits, terms) {
  pooled <- mice::pool(fits)$pooled
  pooled[match(terms, pooled$term), ]
}

test_that("the pooled degrees of freedom are Rubin's for infinite complete-data ones", {
  set.seed(1)
  data <- data.frame(x = rnorm(200L))
  data$y <- 0.5 * data$x + rnorm(200L)
  data$x[1:50] <- NA
  imputed <- mice::complete(mice::mice(data, printFlag = FALSE, seed = 1L), "all")
  fits <- lapply(imputed, function(data) fit_sem("y ~ x", data))
  pooled <- pool_estimates(fits, "y~x")
  slopes <- vapply(imputed, function(data) coef(lm(y ~ x, data))[["x"]], 0)
  expect_within(pooled$estimate, mean(slopes), 1e-6)
  # Rubin (1987), Equation 3.1.6.
  expect_within(pooled$df / (4 * (1 + pooled$ubar / (1.2 * var(slopes)))^2), 1, 1e-4)
  expect_identical(df.residual(fits[[1L]]), Inf)
})

# Three items at three waves. The persons who are `is_rising` start 5 higher and gain 1 a wave.
simulate_two_courses <- function(is_rising) {
  set.seed(2)
  size <- length(is_rising)
  factors <- rnorm(size, 5 * is_rising) + outer(2 * is_rising - 1, 0:2) + rnorm(3L * size, 0, 0.5)
  items <- factors[, rep(1:3, each = 3L)] + rnorm(9L * size, 0, 0.7)
  stats::setNames(data.frame(items), paste0(c("a", "b", "c"), "_", rep(1:3, each = 3L)))
}

fit_two_courses <- function(is_rising) {
  data <- simulate_two_courses(is_rising)
  quietly(sogmm(list(f = c("a", "b", "c")), data, classes = 2L, random = "intercept", seed = 1L))
}

test_that("classes are aligned, with the means and log odds that are stated against the last", {
  fits <- lapply(c(145L, 155L), function(count) fit_two_courses(seq_len(300L) <= count))
  slopes <- vapply(fits, function(fit) coef(fit)[["f_slope~1"]], 0)
  expect_within(slopes, c(1, -1), 0.1)
  terms <- c("f_slope~1", "f_slope~1.g2", "f_intercept~1", ".class~1", "a_1~1")
  pooled <- pool_estimates(fits, terms)
  expect_within(pooled$estimate, c(1, -1, 5, 0, 0), 0.25)
  # The second fit's values, restated by hand against its other class.
  first <- tidy(fits[[1L]])$estimate[match(terms, tidy(fits[[1L]])$term)]
  second <- tidy(fits[[2L]])$estimate[match(terms, tidy(fits[[2L]])$term)]
  restated <- c(second[2:1], -second[3:4], second[5L] + second[3L])
  expect_within(pooled$estimate, (first + restated) / 2, 1e-4)
})

test_that("classes that hold other persons are refused", {
  fits <- lapply(list(seq_len(300L) <= 140L, seq_len(300L) %% 2L == 0L), fit_two_courses)
  expect_refusal(mice::pool(fits), "unaligned", "The classes of imputation 2")
})

simulate_loadings <- function(loadings, seed) {
  set.seed(seed)
  factors <- matrix(rnorm(2000L * 2L), 2000L) %*% chol(matrix(c(1, 0.3, 0.3, 1), 2L))
  data.frame(y = tcrossprod(factors, loadings) + rnorm(2000L * nrow(loadings), 0, 0.6))
}

test_that("exploratory factors are aligned in order and sign, and other patterns are refused", {
  # The second factor's loadings sum to about 0, and it explains about as much as the first.
  build_loadings <- function(shift) {
    cbind(rep(c(0.7 + shift, 0), each = 4L), c(0, 0, 0, 0, rep(c(0.7, -0.7) + shift / 2, 2L)))
  }
  fits <- Map(c(0.1, -0.1), 1:2, f = function(shift, seed) {
    fit_efa(simulate_loadings(build_loadings(shift), seed), 2L)
  })
  expect_lt(fits[[2L]]$loadings["y.5", 1L], -0.5)
  pooled <- pool_estimates(fits, c("f1=~y.1", "f1=~y.5", "f2=~y.5", "f2=~y.6", "f1~~f2"))
  expect_within(pooled$estimate, c(0.7, 0, 0.7, -0.7, 0.3), 0.05)

  other <- fit_efa(simulate_loadings(0.7 * diag(2L)[rep(1:2, 4L), ], 3L), 2L)
  expect_refusal(mice::pool(list(fits[[1L]], other)), "unaligned", "The factors of imputation 2")
})

test_that("a factor whose first loading is near 0 keeps one sign", {
  model <- "f =~ y.1 + y.2 + y.3 + y.4; y.5 ~ slope*f"
  fits <- Map(c(0.1, -0.1), 1:2, f = function(first, seed) {
    data <- simulate_loadings(cbind(c(first, 0.7, 0.7, 0.7, 0.5), 0), seed)
    fit_sem(model, data, scaling = "variance")
  })
  expect_lt(coef(fits[[2L]])[["slope"]], 0)
  pooled <- pool_estimates(fits, c("f=~y.1", "f=~y.2", "y.5~f"))
  expect_within(pooled$estimate, c(0, 0.7, 0.5), 0.05)
  defined <- lapply(fits, update, constraints = "double := 2 * slope")
  expect_refusal(mice::pool(defined), "unaligned", "A defined parameter")
})
