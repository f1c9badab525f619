test_that("the LMR figures are Mplus's", {
  set.seed(1)
  found <- tidy(lmr_test(quietly(fit_sem(
    pisa_model,
    read_reference("mplus/pisa.csv"),
    classes = 3
  ))))
  expect_within(
    found[c("statistic", "mean", "sd")],
    rep(c(87.070, 84.345, 14.559, 19.976), c(1L, 1L, 2L, 2L)),
    2e-3
  )
  expect_within(found$p.value, c(0.0087, 0.0099), 1e-4)
  found <- tidy(lmr_test(quietly(fit_sem(
    lsay_model,
    read_reference("mplus/lsay.csv"),
    classes = 2
  ))))
  expect_within(
    found[c("statistic", "mean", "sd")],
    rep(c(991.213, 979.920, 8.617, 9.598), c(1L, 1L, 2L, 2L)),
    2e-3
  )
})

test_that("equal weights give the chi-square's tail", {
  for (value in c(0.5, 4, 12, 25)) {
    expect_within(
      weighted_chisq_tail(2 * value, rep(2, 5L)),
      pchisq(value, 5, lower.tail = FALSE),
      1e-6
    )
  }
  expect_within(weighted_chisq_tail(0, c(1, 1, 1, -1, -1, -1)), 0.5, 1e-8)
  expect_lt(weighted_chisq_tail(1e5, c(1, 2, -1)), 1e-10)
})

test_that("the bootstrap finds a real class, and not a third", {
  # bench/calibration.R measures its size.
  set.seed(1)
  data <- data.frame(a = rnorm(300L) + 3 * (1:300 <= 100L), b = rnorm(300L) + 2 * (1:300 <= 100L))
  two <- fit_sem("a ~~ va*a; b ~~ vb*b", with_holes(data, "b", 0.2), classes = 2)
  test <- blrt(two, draws = 19)
  drawn <- tidy(test, details = TRUE)$statistic
  expect_identical(test$p.value, 1 / (1 + sum(!is.na(drawn))))
  expect_equal(test$draws + test$failed, 19)
  expect_gt(blrt(update(two, classes = 3), draws = 19)$p.value, 0.05)
  expect_refusal(blrt(update(two, classes = 1)), "bad_argument", "two or more classes")
})
