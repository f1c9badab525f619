test_that("summaries read as intended", {
  expect_snapshot(summary(mmod(two_factors, nlsy97_depression)))
  syntax <- "dep =~ nervous + down + depressed + calm + happy; calm ~~ happy"
  expect_snapshot(summary(quietly(mmod(
    syntax,
    nlsy97_depression,
    max_order = 1,
    higher_orders = "residual",
    equal_loadings = 0:1
  ))))
  expect_snapshot(summary(fit_sem(
    "f =~ x4 + c(a, b)*x5 + x6; gap := a - b",
    pupils,
    group = "school"
  )))
})
