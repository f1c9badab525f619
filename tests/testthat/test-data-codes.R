# Simulated answers to four items on a scale of 1 to 5, and an age.
simulate_ratings <- function() {
  withr::local_seed(3L)
  level <- stats::rnorm(250L)
  ratings <- replicate(4L, findInterval(level + stats::rnorm(250L), c(-1.5, -0.5, 0.5, 1.5)) + 1)
  data.frame(q = ratings, age = round(stats::runif(250L, 18, 40)))
}

rating_model <- "f =~ q.1 + q.2 + q.3 + q.4"

test_that("likely missing codes are an error in items and predictors", {
  ratings <- simulate_ratings()
  for (code in c(-99, -4, -1, 8, 9, 99, 999)) {
    coded <- transform(ratings, q.2 = replace(q.2, 1:4, code))
    text <- paste(code, "lie outside the rest of q.2")
    expect_refusal(fit_sem(rating_model, coded), "missing_codes", text)
    expect_refusal(fit_sem(rating_model, coded, ordered = TRUE), "missing_codes", text)
    expect_refusal(sample_moments(coded), "missing_codes", "`na`")
  }
  coded <- transform(ratings, age = replace(age, 1:2, 99))
  expect_refusal(fit_sem(paste(rating_model, "; f ~ age"), coded), "missing_codes", "age")
  expect_refusal(
    sogmm(list(q = "q"), coded, growth_predictors = ~ scale(age)),
    "missing_codes",
    "I(x)"
  )
})

test_that("I() keeps real values", {
  coded <- transform(simulate_ratings(), q.2 = replace(q.2, 1:4, 9), age = replace(age, 1:2, 99))
  protected <- transform(coded, q.2 = I(q.2))
  fit <- expect_silent(fit_sem(rating_model, protected))
  expect_within(logLik(fit), lavaan::logLik(lavaan::cfa(rating_model, coded)), 1e-4)
  expect_silent(update(fit, estimator = "MLR"))
  expect_identical(fit_sem(rating_model, protected, ordered = TRUE)$options$categories$q.2[6L], "9")
  expect_no_warning(quietly(sogmm(list(q = "q"), protected, growth_predictors = ~ I(age))))
})

test_that("ordinary scales, contrasts and counts are not taken for codes", {
  columns <- list(
    bipolar = -3:3,
    contrast = c(-3, -1, 1, 3),
    effect = c(-1, 0, 1),
    dose = c(1, 2, 4, 8),
    nine_point = 1:9,
    children = c(0:5, 8),
    percent = c(40:60, 99, 5)
  )
  expect_silent(check_missing_codes(columns))
  expect_silent(check_missing_codes(list(arrests = c(0:3, 9, 9)), counts = "arrests"))
  expect_warning(check_missing_codes(list(x = c(0:30, 77))), class = "longfactor_missing_codes")
  expect_warning(check_missing_codes(list(x = -1:6)), class = "longfactor_missing_codes")
})

test_that("scores that differ from a limit by rounding are censored", {
  withr::local_seed(5L)
  level <- stats::rnorm(300L, 2)
  ends <- c(sqrt(2), exp(1))
  exact <- sapply(1:3, function(wave) pmin(pmax(level + stats::rnorm(300L), ends[1L]), ends[2L]))
  fit_scores <- function(scores, limits = ends) {
    data <- data.frame(y = scores)
    sogmm(list(y = "y"), data, family = "censored", limits = limits, random = "intercept")
  }
  # Scores within 0.001 of a limit are at it, so that rounding censors no further score.
  exact[exact < ends[1L] + 1e-3] <- ends[1L]
  exact[exact > ends[2L] - 1e-3] <- ends[2L]
  expected <- coef(fit_scores(exact))
  single <- readBin(writeBin(c(exact), raw(), size = 4L), 0, 900L, size = 4L)
  for (scores in list(round(exact, 3L), round(exact, 5L), matrix(single, 300L))) {
    expect_within(coef(fit_scores(scores)), expected, 5e-3)
  }
  expect_within(coef(fit_scores(exact, round(ends, 3L))), expected, 5e-3)
  fit <- fit_scores(round(exact, 3L))
  person <- which(exact[, 1L] == ends[1L])[1L]
  one <- data.frame(y = round(exact, 3L))[person, ]
  expect_within(predict(fit, one), predict(fit)[person, ], 1e-8)
  expect_null(fit_scores(round(exact, 3L), c(1.4, 2.8))$options$stored_limits)
})
