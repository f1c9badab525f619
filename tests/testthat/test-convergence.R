# Ordinary true models that are hard for the optimizer. All data are simulated.

# The log-likelihood of a random intercept, by a dense grid. `compute_density` takes a row of `data`
# and the grid's standard normal points.
integrate_rows <- function(data, compute_density) {
  points <- seq(-7, 7, by = 0.02)
  weights <- 0.02 * stats::dnorm(points)
  sum(log(apply(as.matrix(data), 1L, function(row) sum(weights * compute_density(row, points)))))
}

test_that("least squares converges under the delta parameterization with many small groups", {
  skip_if_not_installed("semTools")
  withr::local_seed(2501L)
  site <- rep(1:11, each = 130L)
  trait <- stats::rnorm(length(site), seq(-0.3, 0.3, length.out = 11L)[site])
  items <- vapply(1:4, FUN.VALUE = integer(length(site)), function(index) {
    findInterval(0.85 * trait + stats::rnorm(length(site), sd = 0.55), c(-0.1, 0.8) + 0.1 * index)
  })
  data <- data.frame(site, q = items)
  names <- names(data)[-1L]
  equal <- c("thresholds", "loadings")
  fit <- quietly(fit_sem(
    list(f = names),
    data,
    ordered = TRUE,
    group = "site",
    group_equal = equal
  ))
  syntax <- semTools::measEq.syntax(
    paste("f =~", paste(names, collapse = " + ")),
    data = data,
    group = "site",
    ordered = names,
    group.equal = equal
  )
  peer <- suppressWarnings(lavaan::cfa(as.character(syntax), data, group = "site", ordered = names))
  expect_within(
    glance(fit)[c("chisq", "df")],
    lavaan::fitMeasures(peer, c("chisq.scaled", "df")),
    0.05
  )
})

test_that("zero-inflated counts with a high rate reach the directly integrated likelihood", {
  for (seed in 1:4) {
    withr::local_seed(2510L + seed)
    rate <- exp(stats::rnorm(250L, 2.3, 1.1))
    data <- data.frame(y = replicate(5L, stats::rpois(250L, rate) * (stats::runif(250L) > 0.35)))
    fit <- sogmm(list(y = "y"), data, shape = "level", family = "zero_inflated_poisson")
    estimates <- unname(coef(fit))
    expected <- integrate_rows(data, function(counts, points) {
      rates <- exp(estimates[1L] + sqrt(estimates[2L]) * points)
      densities <- outer(counts, rates, stats::dpois) *
        (1 - estimates[3L]) +
        estimates[3L] * (counts == 0)
      exp(colSums(log(densities)))
    })
    expect_within(logLik(fit), expected, 0.05)
    expect_within((estimates - c(2.3, 1.21, 0.35)) / sqrt(diag(vcov(fit))), 0, 3.5)
  }
})

test_that("zero-inflated counts with serial residuals converge near their true values", {
  for (seed in 1:3) {
    withr::local_seed(2520L + seed)
    serial <- matrix(stats::rnorm(1200L), 300L) %*% chol(0.4^abs(outer(1:4, 1:4, "-")))
    rate <- exp(stats::rnorm(300L, 2.8, 0.9) + 0.6 * serial)
    data <- data.frame(y = matrix(stats::rpois(1200L, rate) * (stats::runif(1200L) > 0.25), 300L))
    fit <- quietly(sogmm(
      list(y = "y"),
      data,
      shape = "level",
      family = "zero_inflated_poisson",
      residual_covariances = "autoregressive"
    ))
    expect_true(glance(fit)$converged)
    expect_within((coef(fit) - c(2.8, 0.81, 0.25, 0.4, 0.36)) / sqrt(diag(vcov(fit))), 0, 3.5)
  }
})

test_that("a logit or a count regressed on an observed outcome agrees with glm()", {
  withr::local_seed(2530L)
  data <- data.frame(dose = stats::runif(400L))
  data$marker <- data$dose + stats::rnorm(400L)
  data$relapse <- stats::rbinom(400L, 1L, stats::plogis(0.8 * data$marker - 0.5))
  data$visits <- stats::rpois(400L, exp(0.4 * data$marker))
  first <- logLik(stats::lm(marker ~ dose, data))
  fit <- fit_sem("marker ~ dose; relapse ~ marker", data, ordered = "relapse", link = "logit")
  peer <- stats::glm(relapse ~ marker, stats::binomial, data)
  expect_within(
    c(logLik(fit), coef(fit)[["relapse~marker"]]),
    c(first + logLik(peer), coef(peer)[2L]),
    1e-3
  )
  fit <- fit_sem("marker ~ dose; visits ~ marker", data, family = c(visits = "poisson"))
  peer <- stats::glm(visits ~ marker, stats::poisson, data)
  expect_within(
    c(logLik(fit), coef(fit)[["visits~marker"]]),
    c(first + logLik(peer), coef(peer)[2L]),
    1e-3
  )
})

test_that("a covariate may separate the few ordinal scores of a sparse wave", {
  withr::local_seed(2540L)
  data <- data.frame(treated = rep(0:1, 150L))
  level <- stats::rnorm(300L)
  for (wave in 0:4) {
    data[[paste0("y_", wave)]] <- findInterval(
      level - 0.2 * wave * data$treated + stats::rnorm(300L),
      -1:1
    )
  }
  without <- replace(data, "y_3", NA)
  data$y_3 <- c(3L, 0L, 2L, 1L, 3L, 1L, 2L, rep(NA, 293L))
  fit_growth <- function(data) {
    quietly(sogmm(
      list(f = "y"),
      data,
      ordered = TRUE,
      growth_predictors = ~treated,
      random = "intercept"
    ))
  }
  expect_within(
    coef(fit_growth(data))[["f_slope~treated"]],
    coef(fit_growth(without))[["f_slope~treated"]],
    0.03
  )
})

test_that("a factor that constraints keep from reflecting ends at lavaan's optimum", {
  withr::local_seed(2550L)
  data <- data.frame(matrix(stats::rnorm(3200L), 800L) %*% chol(0.4^abs(outer(1:4, 1:4, "-"))))
  model <- "s1 =~ NA*X1; s2 =~ NA*X2; s3 =~ NA*X3; s4 =~ NA*X4
    X1 ~~ 0*X1; X2 ~~ 0*X2; X3 ~~ 0*X3; X4 ~~ 0*X4
    s2 ~ a*s1; s3 ~ a*s2; s4 ~ a*s3
    s1 ~~ 1*s1; s2 ~~ v*s2; s3 ~~ v*s3; s4 ~~ v*s4; v == 1 - a^2"
  expected <- lavaan::fitMeasures(lavaan::sem(model, data, meanstructure = TRUE), "logl")
  reversed <- sub("NA*X4", "NA*X4 + start(-1)*X4", model, fixed = TRUE)
  expect_within(logLik(fit_sem(reversed, data)), expected, 1e-3)
})

test_that("a moderated binary twin model is at least as likely as the unmoderated one", {
  withr::local_seed(2560L)
  zygosity <- rep(c("MZ", "DZ"), each = 600L)
  shared <- ifelse(zygosity == "MZ", 1, 0.5)
  genes <- sqrt(shared) *
    stats::rnorm(1200L) +
    sqrt(1 - shared) * matrix(stats::rnorm(2400L), 1200L)
  income <- stats::rnorm(1200L)
  liability <- (0.75 + 0.25 * income) * genes + 0.3 * income + stats::rnorm(2400L, sd = 0.6)
  twins <- data.frame(
    zygosity,
    income,
    y_T1 = +(liability[, 1L] > 0.6),
    y_T2 = +(liability[, 2L] > 0.6)
  )
  fit <- quietly(fit_twin("y", twins, components = "AE", moderator = "income"))
  expect_gt(logLik(fit), logLik(quietly(update(fit, moderated = FALSE))))
  slopes <- tidy(fit)[match(c("a_slope(y)", "e_slope(y)"), tidy(fit)$label), ]
  expect_within((slopes$estimate - c(0.25, 0) / sqrt(0.75^2 + 0.36)) / slopes$std.error, 0, 3)
})

test_that("a model that is singular for all values names its dependent outcomes", {
  data <- lavaan::HolzingerSwineford1939
  model <- "f =~ x1 + x2 + x3; x1 ~~ 0*x1; x2 ~~ 0*x2"
  expect_refusal(fit_sem(model, data), "singular_model", 'let "x1" and "x2" vary freely')
})

test_that("a small, distant class is kept, with the likelihood of the known partition", {
  withr::local_seed(2570L)
  class <- rep(1:2, c(18L, 382L))
  latent <- stats::rnorm(400L) + 9 * (class == 1L)
  data <- data.frame(y = replicate(5L, latent + stats::rnorm(400L, sd = 0.5)))
  model <- list(f = names(data))
  known <- quietly(fit_sem(model, cbind(data, class), group = "class"))
  table <- quietly(compare_classes(model, data, classes = 1:2, using = fit_sem, seed = 1L))
  expect_within(table$logLik[2L], logLik(known) + sum(log(c(18, 382) / 400)[class]), 1e-2)
  expect_identical(table$best, c(FALSE, TRUE))
})

test_that("a mixture whose factor has no variance finds the classes' means", {
  withr::local_seed(2580L)
  level <- sample(c(0, 3), 400L, TRUE, c(0.7, 0.3))
  data <- data.frame(y = outer(level, c(1, 0.8, 1.2, 0.6)) + stats::rnorm(1600L, sd = 0.5))
  fit <- fit_sem(
    "f =~ y.1 + y.2 + y.3 + y.4; f ~~ 0*f",
    data,
    classes = 2L,
    group_equal = c("loadings", "intercepts", "residuals"),
    seed = 1L
  )
  # The classes do not overlap, so the loadings are ratios of the differences between their means.
  differences <- colMeans(data[level > 0, ]) - colMeans(data[level == 0, ])
  expect_within(coef(fit)[1:3], differences[-1L] / differences[1L], 1e-3)
})

test_that("a factor mixture of ordinal items with equal measurement fits", {
  withr::local_seed(2590L)
  latent <- stats::rnorm(300L, sample(c(-1.2, 1.2), 300L, TRUE), 0.5)
  data <- data.frame(y = replicate(4L, findInterval(latent + stats::rnorm(300L, sd = 0.7), -1:1)))
  model <- list(f = names(data))
  equal <- c("loadings", "thresholds")
  fit <- quietly(fit_sem(
    model,
    data,
    ordered = TRUE,
    classes = 2L,
    group_equal = equal,
    seed = 1L,
    starts = 4L
  ))
  expect_gt(logLik(fit), logLik(fit_sem(model, data, ordered = TRUE, estimator = "ML")))
})

test_that("equalities between classes give the errors of the model with shared labels", {
  withr::local_seed(2600L)
  first <- stats::runif(600L) < 0.35
  second <- stats::runif(600L) < ifelse(first, 0.7, 0.2)
  data <- data.frame(
    a = 2.5 * first + stats::rnorm(600L),
    b = 30 * second + stats::rnorm(600L, sd = 10)
  )
  fit_dual <- function(means) {
    variances <- "a ~~ c(u, u, u, u)*a; b ~~ c(v, v, v, v)*b; a ~~ 0*b"
    fit_sem(paste(means, variances, sep = "; "), data, classes = 4L, seed = 1L)
  }
  labelled <- fit_dual("a ~ c(a1, a1, a3, a3)*1; b ~ c(b1, b2, b1, b2)*1")
  constrained <- fit_dual(
    "a ~ c(a1, a2, a3, a4)*1; b ~ c(b1, b2, b3, b4)*1; a1 == a2; a3 == a4; b1 == b3; b2 == b4"
  )
  get_errors <- function(fit) sort(sqrt(diag(vcov(fit))[c("a1", "a3", "b1", "b2", "u", "v")]))
  expect_within(get_errors(constrained) / get_errors(labelled), 1, 1e-3)
})

test_that("classes are in order of size, although one of them sets the factor's origin", {
  withr::local_seed(2630L)
  is_rare <- stats::runif(400L) < 0.25
  data <- data.frame(y = 4 * is_rare + stats::rnorm(400L) + matrix(stats::rnorm(1600L), 400L))
  equal <- c("loadings", "intercepts", "residuals", "factor_variances")
  for (seed in 1:6) {
    fit <- fit_sem(list(f = names(data)), data, classes = 2L, group_equal = equal, seed = seed)
    expect_within(classification(fit)$proportions, c(mean(is_rare), mean(!is_rare)), 0.03)
  }
})
