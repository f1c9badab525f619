test_that("the table has each variant, and finds the model that made the data", {
  both <- c("means", "covariances")
  variants <- list(
    M1 = list(),
    M2 = list(vary = both),
    M3 = list(vary = both, shape = c("level", "linear"))
  )
  set.seed(1)
  found <- compare_classes(
    ext,
    as_children(simulated_externalizing),
    classes = 1:2,
    variants = variants
  )
  table <- tidy(found)
  expect_identical(paste(table$variant, table$classes), c("M1 1", "M1 2", "M2 2", "M3 2"))
  expect_identical(table$npar, c(40L, 43L, 46L, 43L))
  expect_identical(table$best, c(FALSE, TRUE, FALSE, FALSE))
  expect_equal(
    table$lmr.p.value[2L],
    lmr_test(attr(found, "fits")[["M1 2"]])$p.value[2L],
    tolerance = 1e-3
  )
})

test_that("a model on a boundary can be the best", {
  # Within each class the scores at the two ends covary too much for any variance in slope.
  set.seed(3)
  high <- rep(0:1, 200L)
  data <- outer(rnorm(400L), rep(1, 4L)) + outer(high, 2 * 1:4) + matrix(rnorm(1600L), 400L)
  data <- data + outer(rnorm(400L), c(0.7, 0, 0, 0.7))
  data[1L, ] <- NA
  colnames(data) <- paste0("y", 1:4)
  messages <- capture_messages(found <- compare_classes(list(y = "y"), data, classes = 1:2))
  expect_length(messages, 1L)
  expect_lt(found$BIC[2L], found$BIC[1L])
  expect_identical(found$boundary, c(FALSE, TRUE))
  expect_identical(found$best, c(FALSE, TRUE))
  expect_match(printed(found), "2-class model has the lowest BIC, but it is on a boundary")
})

test_that("no model is the best while a doubtful one beats it by 10", {
  set.seed(4)
  data <- data.frame(high = rep(0:1, 100L))
  data$y <- 20 * data$high + rnorm(200L)
  # The predictor separates the classes, so its odds are not determined.
  found <- compare_classes(
    "y ~~ v*y",
    data,
    classes = 1:2,
    class_predictors = ~high,
    using = fit_sem
  )
  expect_identical(found$untrustworthy, c(FALSE, TRUE))
  expect_identical(found$best, c(FALSE, FALSE))
  expect_match(printed(found), "No model is marked as best. .* try a simpler model")
})

test_that("complete ordinal items are compared by likelihood, one class included", {
  withr::local_seed(2620L)
  level <- stats::rnorm(200L, sample(c(-1.2, 1.2), 200L, TRUE), 0.5)
  data <- data.frame(y = replicate(4L, findInterval(level + stats::rnorm(200L, sd = 0.7), -1:1)))
  compare <- function(...) {
    quietly(compare_classes(list(f = "y"), data, ordered = TRUE, shape = "level", seed = 1L, ...))
  }
  single <- sogmm(list(f = "y"), data, ordered = TRUE, shape = "level", estimator = "ML")
  table <- compare(classes = 1:2)
  expect_within(table$logLik[1L], logLik(single), 1e-8)
  expect_identical(sum(table$best), 1L)
  expect_refusal(compare(classes = 1L, estimator = "WLSMV"), "bad_argument", "WLSMV lacks")
})
