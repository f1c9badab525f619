scale <- list(f = letters[1:3])
set.seed(41)
likert <- likert_growth(1500L)
fit <- quietly(sogmm(scale, likert, ordered = TRUE))

test_that("dropout at random leaves the slope right, on the scale that complete data have", {
  # The true slope of 0.2, over the first wave's standard deviation of 1.5.
  slope <- tidy(fit)[tidy(fit)$lhs == "f_slope" & tidy(fit)$op == "~1", ]
  expect_within((slope$estimate - 0.2 / 1.5) / slope$std.error, 0, 2.5)
  expect_lt(coef(quietly(update(fit, missing = "pairwise")))[["f_slope~1"]], 0.07)
  expect_gt(glance(fit)$p.value, 0.01)
  expect_match(
    printed(fit),
    "corrected expectation propagation, with a log-likelihood within",
    fixed = TRUE
  )
  expect_within(residuals(fit, "standardised")$cov, 0, 0.1)
})

test_that("complete data and a few scattered gaps keep WLSMV", {
  complete <- likert_growth(1500L, FALSE)
  estimator <- function(gaps) {
    complete$a_1[seq_len(gaps)] <- NA
    quietly(sogmm(scale, complete, ordered = TRUE))$options$estimator
  }
  expect_identical(sapply(c(0L, 4L, 5L), estimator), c("WLSMV", "WLSMV", "ML"))
})

test_that("the likelihood is mvtnorm's, within 0.001 a person", {
  skip_if_not_installed("mvtnorm")
  some <- likert[1:120, ]
  own <- quietly(sogmm(scale, some, ordered = TRUE, residual_covariances = FALSE))
  implied <- fitted(own)
  cuts <- lapply(names(some), function(item) c(-Inf, item_thresholds(own, item, 1L)))
  exact <- sum(apply(as.matrix(some), 1L, function(y) {
    seen <- which(!is.na(y))
    ends <- lapply(1:2, function(end) mapply(`[`, cuts[seen], y[seen] + end))
    log(mvtnorm::pmvnorm(
      ends[[1L]],
      ends[[2L]],
      implied$means[seen],
      sigma = implied$cov[seen, seen],
      abseps = 0,
      releps = 1e-3
    ))
  }))
  expect_within(logLik(own), exact, 0.001 * 120)
})

test_that("propagation and quadrature give one fit, and the test has WLSMV's df", {
  answers <- as_answers(pupils[paste0("x", 1:9)])
  exact <- fit_sem(abilities, answers, estimator = "ML")
  # A residual covariance of almost 0 leaves the model as it is, and rules out a grid.
  other <- fit_sem(paste(abilities, "; x1 ~~ 1e-9*x9"), answers, estimator = "ML")
  expect_identical(
    c(exact$results$integral$kind, other$results$integral$kind),
    c("quadrature", "propagation")
  )
  errors <- sqrt(diag(vcov(exact)))
  expect_within((coef(other) - coef(exact)) / errors, 0, 0.05)
  expect_within(sqrt(diag(vcov(other))) / errors, 1, 0.03)
  expect_within(predict(other, errors = TRUE), predict(exact, errors = TRUE), 0.02)
  expect_identical(glance(exact)$df, glance(fit_sem(abilities, answers))$df)
  expect_same_fit(update(exact, parameterization = "delta"), exact)
})

test_that("two binary items' test is their table's likelihood ratio", {
  binary <- data.frame(lapply(pupils[c("x1", "x3")], function(own) {
    ordered(own > stats::median(own))
  }))
  cells <- table(binary)
  expected <- outer(rowSums(cells), colSums(cells)) / sum(cells)
  expect_within(
    glance(fit_sem("x1 ~~ 0*x3", binary, estimator = "ML"))$chisq,
    2 * sum(cells * log(cells / expected)),
    0.1
  )
})

test_that("centring a covariate changes no result", {
  data <- cbind(likert_growth(600L, FALSE), born = sample(1980:1984, 600L, TRUE))
  for (estimator in c("WLSMV", "ML")) {
    fits <- lapply(c(~born, ~ I(born - 1982), ~ I(born - 1975)), function(predictors) {
      quietly(sogmm(
        scale,
        data,
        ordered = TRUE,
        growth_predictors = predictors,
        estimator = estimator,
        residual_covariances = FALSE
      ))
    })
    found <- sapply(fits, function(own) c(glance(own)$chisq, 100 * coef(own)[["f_slope~~f_slope"]]))
    expect_within(found - found[, 2L], 0, 5e-3)
  }
})

test_that("plain logistic growth has one residual variance, and glmer()'s likelihood", {
  set.seed(1)
  level <- stats::rnorm(800L, -3, 3)
  data <- data.frame(
    y = sapply(0:6, function(time) {
      ifelse(
        stats::runif(800L) < 0.6,
        NA,
        stats::rbinom(800L, 1L, stats::plogis(level + 0.4 * time))
      )
    })
  )
  expect_true(glance(quietly(sogmm(list(y = "y"), data, ordered = TRUE, link = "logit")))$converged)
  # lme4 1.1-31, glmer(y ~ time + (1 | id), family = binomial, nAGQ = 50).
  own <- quietly(sogmm(list(y = "y"), data, ordered = TRUE, link = "logit", random = "intercept"))
  expect_within(c(logLik(own), coef(own)[["y_slope~1"]]), c(-1127.405, 0.4143), 2e-3)
})

test_that("every ordinal model has factor scores, whose errors match their true ones", {
  set.seed(6)
  true <- stats::rnorm(3000L)
  items <- data.frame(
    u = findInterval(true + stats::rnorm(3000L), -1:1),
    y = true + matrix(stats::rnorm(6000L), 3000L)
  )
  items$v <- findInterval(true + (items$y.1 - true) * 0.5 + stats::rnorm(3000L), 0)
  items <- with_holes(items, 1:2, 0.2)
  for (ordered in list(c("u", "v"), NULL)) {
    mixed <- fit_sem(
      "f =~ y.2 + y.1 + u + v; y.1 ~~ v",
      items,
      ordered = ordered,
      missing = if (!is.null(ordered)) "pairwise"
    )
    scores <- predict(mixed, errors = TRUE)
    expect_within(mean((scores$f - true)^2 / scores$f.std.error^2), 1, 0.12)
    expect_within(predict(mixed, items[9L, ], errors = TRUE), scores[9L, ], 1e-7)
  }
  expect_false(anyNA(predict(fit)))
})

test_that("an ordinal item that a wave did not ask fits, and a logit item gets a stable part", {
  unasked <- quietly(sogmm(scale, replace(likert, "c_2", NA_real_), ordered = TRUE))
  expect_within(coef(unasked)[["f_slope~1"]], coef(fit)[["f_slope~1"]], 0.01)
  logit <- quietly(sogmm(scale, likert[1:300, ], ordered = TRUE, link = "logit"))
  expect_true(all(paste0(letters[1:3], "_stable") %in% tidy(logit)$lhs))
  expect_match(printed(summary(logit)), "a_stable", fixed = TRUE)
})

test_that("ordinal classes at own times are found, tested and related", {
  set.seed(9)
  rising <- stats::runif(400L) < 0.35
  ages <- matrix(rep(0:3, each = 400L) + stats::runif(1600L, -0.3, 0.3), 400L)
  responses <- stats::rnorm(400L, 0, 0.7) + 1.2 * rising * ages + stats::rnorm(1600L)
  data <- data.frame(
    y = matrix(findInterval(responses, c(-0.5, 0.7, 2)), 400L),
    age = ages,
    x = rising + stats::rnorm(400L)
  )
  two <- quietly(sogmm(
    list(y = "y"),
    panel(data, own_times = "age"),
    classes = 2L,
    ordered = TRUE,
    random = "intercept",
    residuals = "equal",
    seed = 1L
  ))
  expect_within(classification(two)$proportions[1L], 0.35, 0.07)
  expect_lt(lmr_test(two)$p.value[1L], 0.01)
  expect_within(blrt(two, draws = 4L)$p.value, 0.2, 1e-12)
  expect_gt(relate_classes(two, ~x, draws = 20L)$estimate[2L], 0.5)
})

test_that("steps that an integral's error hides do not swing about a weak factor's optimum", {
  # In these samples the curvature's factor is all but one item.
  for (seed in c(9L, 212L)) {
    set.seed(seed)
    fit <- quietly(mmod(list(f = letters[1:3]), likert_growth(500L), ordered = TRUE))
    expect_true(glance(fit)$converged)
    expect_lt(fit$results$iterations, 40L)
  }
})
