test_that("two-valued indicators are ordinal unless the call says otherwise", {
  withr::local_seed(2531L)
  factor <- rnorm(600L)
  data <- data.frame(lapply(c(p = -1, q = -0.4, r = 0.3, s = 1.1), function(cut) {
    as.numeric(factor + rnorm(600L, sd = 0.8) > cut)
  }))
  syntax <- "f =~ p + q + r + s"
  expect_scaled_like_lavaan(fit_sem(syntax, data), lavaan::cfa(syntax, data, ordered = names(data)))
  expected <- logLik(lavaan::logLik(lavaan::cfa(syntax, data)))
  expect_within(logLik(fit_sem(syntax, data, ordered = FALSE)), expected, 1e-3)
  expect_within(logLik(fit_sem(syntax, data, family = "normal")), expected, 1e-3)
  mixed <- fit_sem(syntax, data, family = c(q = "normal"))
  expect_identical(names(mixed$options$categories), c("p", "r", "s"))

  polychoric <- eigen(lavaan::lavCor(data, ordered = names(data)))$values
  expect_within(parallel_analysis(data, draws = 10L)$eigenvalue, polychoric, 1e-4)
  expect_within(principal_components(data)$eigenvalue, polychoric, 1e-4)
  expect_within(
    principal_components(data, ordered = FALSE)$eigenvalue,
    eigen(cor(data))$values,
    1e-8
  )
  expect_identical(glance(fit_efa(data, 1L))$chisq, glance(fit_efa(data, 1L, ordered = TRUE))$chisq)
})

test_that("an item's values are counted over all its waves", {
  withr::local_seed(2532L)
  level <- rnorm(400L)
  data <- data.frame(y = vapply(1:4, function(wave) (level + rnorm(400L) > 0) + 0, level))
  expect_true(is_ordinal(quietly(sogmm(list(y = "y"), data, shape = "level"))))
  data$y.4[1:30] <- 2
  expect_false(is_ordinal(quietly(sogmm(list(y = "y"), data, shape = "level"))))
})
