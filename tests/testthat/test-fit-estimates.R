test_that("the standardised solution and its errors are lavaan's", {
  syntax <- "f =~ x1 + x2 + x3; g =~ x4 + x5 + x6; f ~ a*ageyr + sex; g ~ b*f
    x1 ~~ x4; x9 ~ g; indirect := a*b"
  data <- with_holes(pupils, c("x2", "x5"), 0.1)
  theirs <- suppressWarnings(
    lavaan::sem(syntax, data, estimator = "MLR", missing = "ml", fixed.x = FALSE)
  )
  ours <- fit_sem(syntax, data, estimator = "MLR")
  terms <- beside_lavaan(ours, theirs, lavaan::standardizedSolution(theirs))
  # The covariates' own moments are rows of lavaan's table alone.
  terms <- terms[!is.na(terms$op), ]
  expect_true("indirect" %in% terms$lhs)
  expect_within(terms[c("std.all", "std.all.error")], terms[c("est.std", "se")], 1e-4)
})

test_that("Swain's correction is his formula", {
  # For the independence model it is nearly Bartlett's multiplier, 1 - (2p + 5) / (6 (N - 1)).
  independent <- glance(fit_sem(paste0("x", 1:9, " ~~ x", 1:9), pupils))
  expect_within(independent$chisq.swain / independent$chisq, 1 - 23 / 1800, 1e-3)
  # Herzog and Boomsma (2009), with 9 variables, 21 parameters and 24 df.
  q <- (sqrt(1 + 8 * 21) - 1) / 2
  multiplier <- 1 - (9 * (2 * 81 + 27 - 1) - q * (2 * q^2 + 3 * q - 1)) / (12 * 24 * 300)
  found <- glance(fit_sem(abilities, pupils))
  expect_within(found$chisq.swain, found$chisq * multiplier, 1e-9)
})

test_that("the tables have their documented columns", {
  fit <- fit_sem(abilities, pupils, group = "school")
  expect_named(
    tidy(fit, conf.int = TRUE),
    c(
      "lhs",
      "op",
      "rhs",
      "group",
      "label",
      "estimate",
      "std.error",
      "statistic",
      "p.value",
      "conf.low",
      "conf.high",
      "std.all",
      "std.all.error",
      "boundary",
      "term"
    )
  )
  expect_identical(unique(tidy(fit)$group), levels(pupils$school))
  expect_identical(
    glance(fit)[c("converged", "boundary")],
    data.frame(converged = TRUE, boundary = FALSE)
  )
})
