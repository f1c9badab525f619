democracy <- transform(lavaan::PoliticalDemocracy, half = rep(1:2, length.out = 75L))

test_that("lavaan and OpenMx compute the defined parameters that we report", {
  models <- c(
    "y1 ~ a*x1; y5 ~ b*y1 + d*x1; mediated := a*b; total.effect := mediated + d; d == b/2",
    "y1 ~ c(a, a2)*x1; y5 ~ c(b, b2)*y1; mediated := a*b; p1 := exp(a2*b2) - mediated"
  )
  fits <- list(fit_sem(models[1L], democracy), fit_sem(models[2L], democracy, group = "half"))
  for (fit in fits) {
    expected <- subset(tidy(fit), op == ":=")$estimate
    table <- lavaan::parTable(do.call(lavaan::lavaan, as_lavaan(fit)))
    expect_within(table$est[table$op == ":="], expected, 1e-3)
    expect_identical(table$lhs[table$op == ":="][1L], "mediated")
    expect_match(paste(as_mplus(fit), collapse = " "), "NEW\\(mediated v5\\); +mediated = p")
  }
  skip_if_not_installed("OpenMx")
  for (fit in fits) {
    algebras <- run_openmx(as_openmx(fit))$algebras
    values <- vapply(algebras, function(algebra) algebra$result[1L], 0)
    expect_within(values, subset(tidy(fit), op == ":=")$estimate, 1e-3)
  }
})

test_that("a definition that a program cannot compute is omitted by name", {
  fit <- fit_sem("y1 ~ a*x1; share := pnorm(a)", democracy)
  expect_match(as_lavaan(fit)$model, "share := pnorm(p1)", fixed = TRUE)
  expect_match(as_mplus(fit), "^! \"share\" is not defined here.*pnorm", all = FALSE)
  skip_if_not_installed("OpenMx")
  expect_message(as_openmx(fit), "share.*pnorm", class = "longfactor_left_out")
})
