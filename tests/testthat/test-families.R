# Simulated: 400 persons with a score at four visits, a predictor, and dropout.
set.seed(31)
n <- 400L
x <- stats::rnorm(n, 50, 10)
level <- stats::rnorm(n, 0.03 * x - 1, 0.7)
latent <- level + outer(rep(1, n), 0.2 * 0:3)
as_visits <- function(scores) {
  with_holes(data.frame(y = matrix(scores, n), x), 2:4, 0.15)
}
growth <- function(data, ...) {
  quietly(sogmm(list(y = "y"), data, random = "intercept", residuals = "equal", ...))
}

# The log-likelihood of a random intercept by `integrate()`, for the `density` of scores at a
# response.
integrated <- function(fit, data, density) {
  own <- coef(fit)
  scores <- as.matrix(data[1:4])
  means <- own[["y_intercept~1"]] + own[["y_slope~1"]] * 0:3
  sd <- sqrt(own[["y_intercept~~y_intercept"]])
  sum(apply(scores, 1L, function(y) {
    joint <- function(z) vapply(z, function(z) prod(density(y, means + sd * z), na.rm = TRUE), 0)
    log(
      stats::integrate(
        function(z) joint(z) * stats::dnorm(z),
        -8,
        8,
        rel.tol = 1e-8,
        abs.tol = 0
      )$value
    )
  }))
}

test_that("each family's random intercept has the likelihood of direct integration", {
  counts <- as_visits(stats::rnbinom(4L * n, 3, mu = exp(latent)) * (stats::runif(4L * n) > 0.2))
  for (family in names(count_families)) {
    fit <- growth(counts, family = family)
    own <- vapply(
      c("inflation", "dispersion"),
      function(name) sum(coef(fit)[grep(name, names(coef(fit)))]),
      0
    )
    density <- function(y, a) {
      own[1L] * (y == 0) + (1 - own[1L]) * stats::dnbinom(y, 1 / own[2L], mu = exp(a))
    }
    expect_within(logLik(fit), integrated(fit, counts, density), 5e-3)
  }
  scores <- as_visits(pmin(pmax(latent + stats::rnorm(4L * n, sd = 0.5), 0), 1.5))
  fit <- growth(scores, family = "censored", limits = c(0, 1.5))
  sd <- sqrt(coef(fit)[["residual:y"]])
  density <- function(y, a) {
    ifelse(
      y == 0,
      stats::pnorm(0, a, sd),
      ifelse(y == 1.5, stats::pnorm(a, 1.5, sd), stats::dnorm(y, a, sd))
    )
  }
  expect_within(logLik(fit), integrated(fit, scores, density), 5e-3)
})

test_that("regressions agree with survreg() and glm.nb(), in awkward units", {
  skip_if_not_installed("survival")
  skip_if_not_installed("MASS")
  data <- data.frame(
    born = 1930 + x,
    y = 1e4 * pmin(level, 1),
    k = stats::rnbinom(n, 2, mu = exp(level + 4))
  )
  expect_same_regression <- function(ours, theirs, terms, errors = sqrt(diag(vcov(theirs))[1:2])) {
    expect_within(logLik(ours), logLik(theirs), 1e-4)
    expect_within((coef(ours)[terms] - coef(theirs)) / errors, 0, 1e-3)
    expect_within(sqrt(diag(vcov(ours))[terms]) / errors, 1, 1e-3)
  }
  expect_same_regression(
    fit_sem("y ~ born", data, family = "censored", limits = c(NA, 1e4)),
    survival::survreg(survival::Surv(y, y < 1e4) ~ born, data, dist = "gaussian"),
    c("y~1", "y~born")
  )
  # glm.nb() takes its errors from the expected information, so these weights give the observed.
  theirs <- MASS::glm.nb(k ~ born, data)
  weights <- with(theirs, theta * fitted.values * (y + theta) / (fitted.values + theta)^2)
  errors <- sqrt(diag(solve(crossprod(sqrt(weights) * cbind(1, data$born)))))
  ours <- fit_sem("k ~ born", data, family = "negative_binomial")
  expect_same_regression(ours, theirs, c("k~1", "k~born"), errors)
})

test_that("the absences have the likelihoods of flexmix and mixtureEM", {
  absences <- panel(read_reference("absences.csv"), times = 0:4)
  found <- function(family, classes) {
    fit <- sogmm(
      list(term = "term"),
      absences,
      classes = classes,
      random = FALSE,
      family = family,
      seed = 1L
    )
    unlist(glance(fit)[c("logLik", "npar")])
  }
  expect_within(
    sapply(1:3, found, family = "poisson"),
    c(-11767.298, 2, -10493.405, 5, -9817.461, 8),
    2e-3
  )
  expect_within(
    sapply(1:2, found, family = "negative_binomial"),
    c(-9138.3, 7, -9022.445, 10),
    2e-3
  )
  expect_within(found("zero_inflated_poisson", 3L), c(-9418.84, 11), 0.01)
})

test_that("the schizophrenia study has mixor's likelihoods, though some weeks have few patients", {
  visits <- panel(read_reference("schizophrenia.csv"), id = "id", wave = "week", times = sqrt(0:6))
  found <- sapply(list("intercept", TRUE), function(random) {
    fit <- sogmm(
      list(s = "severity"),
      visits,
      ordered = TRUE,
      link = "logit",
      random = random,
      growth_predictors = ~drug
    )
    c(logLik(fit), glance(fit)$npar, coef(fit)[["s_slope~drug"]])
  })
  expect_within(found, c(-1701.379, 7, -1.206, -1662.74, 9, -1.695), 2e-3)
})

test_that("a dispersion or an inflation that the data lack ends at 0, with the plain likelihood", {
  counts <- as_visits(stats::rbinom(4L * n, 6L, stats::plogis(latent / 4)))
  plain <- sogmm(list(y = "y"), counts, random = FALSE, family = "poisson")
  expect_message(
    wider <- update(plain, family = "zero_inflated_negative_binomial", residuals = "equal"),
    "the dispersion of y.1 is 0",
    class = "longfactor_boundary"
  )
  expect_within(logLik(wider), logLik(plain), 1e-4)
  expect_true(all(tidy(wider)$boundary[tidy(wider)$op == ":"]))
  expect_identical(anova(plain, wider)$df.diff[2L], 2L)
})

test_that("expected scores are the means of simulated ones, and observed ones are the data's", {
  answers <- as_visits(findInterval(latent + stats::rnorm(4L * n), c(0, 1)) * 5)
  fits <- list(
    growth(answers, ordered = TRUE, link = "logit", growth_predictors = ~x),
    growth(answers, family = "censored", limits = c(0, 10)),
    growth(as_visits(stats::rpois(4L * n, exp(latent))), family = "poisson", growth_predictors = ~x)
  )
  for (fit in fits) {
    drawn <- simulate(fit, seed = 1L, n = 60000L)[[1L]][fit$variables$outcomes]
    means <- vapply(drawn, function(own) mean(as.numeric(as.character(own))), 0)
    expect_within(expected_scores(fit)$expected / means, 1, 0.02)
  }
  expect_within(expected_scores(fits[[1L]])$observed, colMeans(answers[1:4], na.rm = TRUE), 1e-10)
  expect_s3_class(ggplot2::autoplot(fits[[3L]]), "ggplot")
  expect_s3_class(ggplot2::autoplot(fits[[3L]], type = "curves", individuals = 5L), "ggplot")
})

test_that("a score that its family cannot have is refused by item and row", {
  counts <- as_visits(stats::rpois(4L * n, exp(latent)))
  with_score <- function(score, ...) {
    growth(replace(counts, "y.1", list(replace(counts$y.1, 7L, score))), ...)
  }
  expect_refusal(with_score(-1, family = "poisson"), "bad_variable", "\"y.1\" is -1 in row 7")
  expect_refusal(with_score(2.5, family = "poisson"), "bad_variable", "whole number")
  expect_refusal(
    with_score(99, family = "censored", limits = c(0, 60)),
    "bad_variable",
    "beyond its `limits`"
  )
  expect_refusal(growth(counts, family = "censored"), "bad_argument", "needs `limits`")
  expect_refusal(growth(counts, family = "censored", limits = c(3, 0)), "bad_argument", "its floor")
  expect_refusal(growth(counts, family = "poisson", limits = 0:1), "idle_argument", "censored item")
  expect_refusal(growth(counts, family = "gamma"), "bad_argument", "poisson")
  expect_refusal(growth(counts, family = c(z = "poisson")), "unknown_name", "z")
  expect_refusal(growth(counts, family = "poisson", estimator = "WLSMV"), "bad_argument", "WLSMV")
  expect_refusal(fit_sem("y.2 ~ y.1; y.1 ~ x", counts, family = "poisson"), "bad_model", "y.2~y.1")
  expect_refusal(
    anova(growth(counts), growth(counts, family = "poisson")),
    "different_data",
    "counts"
  )
})

test_that("no normal mixture is best for counts, few values or a ceiling", {
  set.seed(2)
  counts <- as_visits(stats::rpois(4L * n, exp(1.4 * latent - 1.5)))
  normal <- quietly(compare_classes(list(y = "y"), counts, classes = 1:2))
  expect_false(any(normal$best))
  expect_match(printed(normal), "looks like a count", fixed = TRUE)
  right <- quietly(compare_classes(
    list(y = "y"),
    counts,
    classes = 1:2,
    family = "poisson",
    random = "intercept"
  ))
  expect_identical(right$best, c(TRUE, FALSE))
  expect_match(
    plain_family(pmin(round(stats::rnorm(500L, 27, 3)), 30)),
    "limits = c(NA, 30)",
    fixed = TRUE
  )
  expect_match(plain_family(sample(5L, 500L, TRUE)), "ordered = TRUE", fixed = TRUE)
  expect_null(plain_family(round(stats::rnorm(500L, 20, 4))))
})

test_that("twins take a family beside the column of their pairs", {
  set.seed(5)
  r <- rep(c(0.6, 0.3), each = 1500L)
  first <- stats::rnorm(3000L)
  rates <- exp(1 + 0.8 * c(first, r * first + sqrt(1 - r^2) * stats::rnorm(3000L)))
  long <- data.frame(
    pair = 1:3000,
    zygosity = rep(c("MZ", "DZ"), each = 1500L),
    y = stats::rpois(6000L, rates)
  )
  fit <- fit_twin("y", long, family = c("pair", y = "poisson"), components = "AE")
  expect_within(coef(fit)[c("mean(y)", "A(y)", "E(y)")], c(1, 0.64 * c(0.6, 0.4)), 0.04)
})
