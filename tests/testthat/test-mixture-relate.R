test_that("the BCH weights are Mplus's", {
  saved <- read_reference("mplus/bch_weights.csv")
  weights <- classification(saved[paste0("posterior", 1:4)])$bch_weights
  expect_within(weights[saved$class, ], as.matrix(saved[paste0("bch", 1:4)]), 1e-3)
})

# Simulated: the smaller class is `gap` higher, has log odds x - 1, and a mean outcome 2 higher.
two_classes <- function(n, gap) {
  data <- data.frame(x = rnorm(n))
  data$high <- runif(n) < plogis(data$x - 1)
  data$y <- gap * data$high + rnorm(n)
  data$outcome <- 2 * data$high + rnorm(n)
  data$passed <- ifelse(runif(n) < 0.3 + 0.4 * data$high, "yes", "no")
  data
}

test_that("with known classes the results are glm()'s and plain means", {
  set.seed(1)
  data <- two_classes(500L, 40)
  data$x[1:4] <- NA
  fit <- fit_sem("y ~~ v*y", data, classes = 2)
  found <- relate_classes(fit, predictors = ~x)
  theirs <- glm(high ~ x, binomial, data)
  scores <- model.matrix(theirs) * residuals(theirs, "response")
  expect_within(found$estimate, coef(theirs), 1e-6)
  expect_within(found$std.error, sqrt(diag(crossprod(scores %*% vcov(theirs)))), 1e-4)
  expect_match(printed(found), "Dropped 4 persons")

  expect_warning(relate_classes(fit, predictors = ~high), class = "longfactor_undetermined")

  found <- relate_classes(fit, outcomes = ~ outcome + passed)
  groups <- split(data, !data$high)
  expect_within(found$estimate[1:2], vapply(groups, function(g) mean(g$outcome), 0), 1e-8)
  expect_within(found$estimate[5:6], vapply(groups, function(g) mean(g$passed == "yes"), 0), 1e-8)
  # Welch's statistic, but for his divisors of n - 1.
  expect_within(
    tidy(found, details = TRUE)$statistic[1L] / t.test(outcome ~ high, data)$statistic^2,
    1,
    0.01
  )
  expect_identical(tidy(found, details = TRUE)$df, c(1L, 1L))
})

test_that("errors of classification are corrected for", {
  set.seed(2)
  data <- two_classes(40000L, 2)
  fit <- fit_sem("y ~~ v*y", data, classes = 2)
  expect_lt(coef(glm(predict(fit)$class == 1L ~ x, binomial, data))[["x"]], 0.7)
  expect_within(relate_classes(fit, predictors = ~x)$estimate, c(-1, 1), 0.08)
  expect_within(
    relate_classes(fit, outcomes = ~ outcome + passed)$estimate[c(1:2, 5:6)],
    c(2, 0, 0.7, 0.3),
    0.08
  )
  expect_refusal(relate_classes(fit), "bad_argument", "predictors")
  expect_refusal(relate_classes(fit, predictors = ~ x + I(2 * x)), "bad_variable", "repeats")
})

test_that("with known classes the intervals are the usual ones, and shares stay inside 0 to 1", {
  set.seed(3)
  data <- two_classes(300L, 40)
  data$rare <- !data$high & runif(300L) < 0.02
  fit <- fit_sem("y ~~ v*y", data, classes = 2)
  found <- relate_classes(fit, predictors = ~x)
  expect_within(found$conf.high, found$estimate + qnorm(0.975) * found$std.error, 1e-8)
  expect_within(found$statistic, found$estimate / found$std.error, 1e-8)
  expect_identical(found$odds.ratio.low, exp(found$conf.low))

  # By hand: the Wald interval with one more success and one more failure, cut at 0.
  found <- relate_classes(fit, outcomes = ~rare)[3:4, ]
  sizes <- c(sum(data$high), sum(!data$high)) + 2
  shares <- (c(0, sum(data$rare)) + 1) / sizes
  margin <- qnorm(0.975) * sqrt(shares * (1 - shares) / sizes)
  expect_within(c(found$conf.low, found$conf.high), pmax(shares + margin %o% c(-1, 1), 0), 1e-8)
})

test_that("intervals allow for the mixture's own uncertainty", {
  set.seed(4)
  found <- replicate(60L, {
    data <- two_classes(300L, 1.9)
    fit <- suppressWarnings(quietly(fit_sem("y ~~ v*y", data, classes = 2)))
    top <- which.max(vapply(fitted(fit), `[[`, 0, "means"))
    own <- relate_classes(fit, outcomes = ~ outcome + passed)
    limits <- unlist(own[-(1:2), c("estimate", "conf.low", "conf.high")])
    c(own$conf.low[top] < 2 && own$conf.high[top] > 2, all(limits >= 0 & limits <= 1))
  })
  expect_gt(mean(found[1L, ]), 0.88)
  expect_true(all(found[2L, ]))
})

test_that("a fit always gives the same intervals, which agree with the p-values", {
  set.seed(5)
  data <- transform(two_classes(400L, 2), idle = rnorm(400L))
  fit <- fit_sem("y ~~ v*y", data, classes = 2)
  before <- .Random.seed
  found <- relate_classes(fit, predictors = ~ x + idle, draws = 50L)
  expect_identical(.Random.seed, before)
  expect_identical(relate_classes(fit, predictors = ~ x + idle, draws = 50L), found)
  expect_identical(found$p.value < 0.05, found$conf.low * found$conf.high > 0)
  expect_refusal(relate_classes(fit, predictors = ~x, draws = 5L), "bad_argument", "draws")
})

# Simulated: three classes with an entropy near .8, a predictor and a skewed outcome.
simulate_profiles <- function() {
  set.seed(6)
  x <- rnorm(900L)
  class <- max.col(cbind(x - 1, 0.5 * x - 0.4, 0) - log(rexp(2700L)), "first")
  data.frame(
    y1 = rnorm(900L, c(2.5, 0, -1)[class]),
    y2 = rnorm(900L, c(0, 2.5, -1)[class]),
    y3 = rnorm(900L, c(1, -1, 0)[class]),
    x,
    outcome = class + rexp(900L)
  )
}

profile_model <- "y1 ~~ y1; y2 ~~ y2; y3 ~~ y3"

test_that("the estimates are those of StepMix", {
  # StepMix 3.0.0 (Python) on these data, with measurement = "gaussian_diag": n_steps = 2 for the
  # predictor, and n_steps = 3, correction = "BCH", assignment = "soft" for the outcome.
  data <- simulate_profiles()
  fit <- fit_sem(profile_model, data, classes = 3L)
  odds <- c(-1.06517642, 1.0217939, -0.40959332, 0.53546427)
  expect_within(relate_classes(fit, ~x)$estimate, odds, 1e-5)
  means <- c(2.12236725, 2.91462177, 4.06098905)
  expect_within(relate_classes(fit, outcomes = ~outcome)$estimate, means, 1e-5)
})

test_that("the errors are those of the stacked estimating equations, by finite differences", {
  set.seed(7)
  data <- two_classes(3000L, 2.2)
  data$outcome <- data$outcome + 0.5 * data$x
  fit <- fit_sem("y ~~ v*y", data, classes = 2L)
  theta <- coef(fit)
  differentiate <- function(compute, point) {
    vapply(seq_along(point), FUN.VALUE = compute(point), function(index) {
      step <- replace(0 * point, index, 1e-5)
      (compute(point + step) - compute(point - step)) / 2e-5
    })
  }
  compute_posteriors <- function(theta, log_odds = theta[[".class~1"]]) {
    densities <- outer(data$y, theta[c("y~1", "y~1.g2")], dnorm, sqrt(theta[["v"]]))
    log_odds <- rep_len(log_odds, nrow(data))
    proportions(densities * cbind(plogis(log_odds), plogis(-log_odds)), 1L)
  }
  # `equations` gives each person's terms, from the second step's parameters and the mixture's.
  compute_errors <- function(equations, estimates) {
    inverse <- solve(differentiate(function(point) colSums(equations(point, theta)), estimates))
    cross <- differentiate(function(point) colSums(equations(estimates, point)), theta)
    middle <- crossprod(equations(estimates, theta)) + cross %*% vcov(fit) %*% t(cross)
    sqrt(diag(inverse %*% middle %*% t(inverse)))
  }

  logit_equations <- function(slopes, theta) {
    log_odds <- slopes[1L] + slopes[2L] * data$x
    (compute_posteriors(theta, log_odds)[, 1L] - plogis(log_odds)) * cbind(1, data$x)
  }
  odds <- relate_classes(fit, ~x)
  expect_within(odds$std.error / compute_errors(logit_equations, odds$estimate), 1, 1e-3)

  # The parameters are two means, a slope, and each class's rate of assignment to the first.
  x <- data$x - mean(data$x)
  bch_equations <- function(parameters, theta) {
    posteriors <- compute_posteriors(theta)
    rates <- parameters[4:5]
    assignments <- compute_posteriors(theta, qlogis(mean(posteriors[, 1L])))
    weights <- assignments %*% solve(cbind(rates, 1 - rates))
    residuals <- weights * outer(data$outcome - parameters[3L] * x, parameters[1:2], "-")
    cbind(residuals, x * rowSums(residuals), posteriors * outer(assignments[, 1L], rates, "-"))
  }
  means <- relate_classes(fit, ~x, ~outcome)
  posteriors <- compute_posteriors(theta)
  parameters <- c(means$estimate, 0, colSums(posteriors * posteriors[, 1L]) / colSums(posteriors))
  parameters[3L] <- sum(bch_equations(parameters, theta)[, 3L]) / sum(x^2)
  expect_within(colMeans(bch_equations(parameters, theta)), 0, 1e-6)
  expect_within(means$std.error / compute_errors(bch_equations, parameters)[1:2], 1, 1e-3)

  resampled <- relate_classes(fit, ~x, ~outcome, draws = 200L)
  expect_within(resampled$std.error / means$std.error, 1, 0.1)
})

test_that("a variable that the mixture's class shares follow is related without bias", {
  set.seed(8)
  data <- data.frame(site = rep(c("east", "west"), 10000L))
  is_high <- runif(20000L) < ifelse(data$site == "west", 0.5, 0.1)
  data$y <- 2.2 * is_high + rnorm(20000L)
  fit <- fit_sem("y ~~ v*y", data, classes = 2L, group = "site")
  expect_within(relate_classes(fit, ~site)$estimate[2L], qlogis(0.5) - qlogis(0.1), 0.15)
  # By Bayes's rule, 0.5 / 0.6 of the high class and 0.5 / 1.4 of the other are in the west.
  expect_within(relate_classes(fit, outcomes = ~site)$estimate[3:4], 0.5 / c(0.6, 1.4), 0.02)
})
