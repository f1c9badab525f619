# Simulated: three classes so far apart that each person's is known.
set.seed(1530L)
true <- rep(1:3, c(60L, 100L, 140L))
persons <- data.frame(
  y = 20 * true + matrix(stats::rnorm(900L), 300L),
  x = stats::rnorm(300L, true / 2)
)
persons$later <- true + 0.8 * persons$x + stats::rnorm(300L)
fit <- quietly(sogmm(list(y = "y"), persons, classes = 3L, random = FALSE))

test_that("an outcome that is adjusted for predictors gives lm()'s class effects", {
  peer <- stats::lm(later ~ 0 + factor(true) + I(x - mean(x)), persons)
  design <- stats::model.matrix(peer)
  sandwich <- crossprod(stats::residuals(peer) * design %*% solve(crossprod(design)))[1:3, 1:3]
  found <- relate_classes(fit, ~x, ~later)
  expect_within(
    found[c("estimate", "std.error")],
    cbind(stats::coef(peer)[1:3], sqrt(diag(sandwich))),
    1e-5
  )
  pairs <- relate_classes(fit, ~x, ~later, pairs = TRUE)
  expect_within(pairs$estimate, found$estimate[pairs$class] - found$estimate[pairs$versus], 1e-8)
  expect_identical(pairs$p.holm, stats::p.adjust(pairs$p.value))
})

test_that("log odds against a chosen class are the same in one step and in two", {
  two_step <- relate_classes(fit, ~x, reference = 1L)
  last <- relate_classes(fit, ~x)
  expect_identical(two_step$class, c(2L, 2L, 3L, 3L))
  expect_within(two_step$estimate[3:4], -last$estimate[1:2], 1e-6)
  one <- relate_classes(quietly(update(fit, class_predictors = ~x)), reference = 1L)
  expect_within(
    one[c("estimate", "std.error")],
    tidy(two_step)[two_step$term == "x", c("estimate", "std.error")],
    1e-3
  )
  expect_refusal(relate_classes(fit, ~x, reference = 4L), "bad_argument", "reference")
})

test_that("true classes come back in resamples, and a split of one does not", {
  expect_identical(class_stability(fit, 10L)$returned, c(1, 1, 1))
  set.seed(1531L)
  one <- data.frame(y = stats::rnorm(200L) + matrix(stats::rnorm(800L), 200L))
  split <- suppressWarnings(quietly(sogmm(
    list(y = "y"),
    one,
    classes = 2L,
    random = "intercept",
    residuals = "equal"
  )))
  expect_lt(class_stability(split, 20L)$returned[1L], 0.5)
})
