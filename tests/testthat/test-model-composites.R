# The reference values are from lavaan 0.7-2, with `sem(model, PoliticalDemocracy)`.
democracy <- lavaan::PoliticalDemocracy
composites <- "a <~ x1 + x2 + x3; b <~ y1 + y2 + y3; "

test_that("explained and covarying composites give lavaan's estimates", {
  fit <- fit_sem(paste0(composites, "g =~ y5 + y6 + y7; b ~ a; g ~ b + a"), democracy)
  expect_within(glance(fit)[c("chisq", "df")], c(33.79188, 20), 1e-4)
  terms <- subset(tidy(fit), op %in% c("<~", "~"))
  expect_within(
    terms$estimate,
    c(1, 0.38918, 0.07477, 1, 0.44626, 0.25004, 1.18323, 0.39698, 0.43357),
    1e-4
  )
  expect_within(
    terms$std.all,
    c(0.53269, 0.42732, 0.07640, 0.57987, 0.38945, 0.18137, 0.35993, 0.83189, 0.27638),
    1e-4
  )
  covarying <- fit_sem(paste0(composites, "a ~~ b"), democracy)
  expect_within(glance(covarying)[c("chisq", "df")], c(4.00798, 4), 1e-4)
})

test_that("an explained composite is the weighted sum of its parts, in every program", {
  fit <- fit_sem("b <~ 2*y1 + y2 + y3; b ~ x1 + x2; y5 ~ b", democracy)
  expect_within(glance(fit)[c("chisq", "df")], c(22.52995, 6), 1e-4)
  sums <- as.matrix(democracy[c("y1", "y2", "y3")]) %*% c(2, coef(fit)[1:2])
  expect_within(predict(fit), sums, 1e-6)
  expect_within(lavaan::logLik(do.call(lavaan::lavaan, as_lavaan(fit))), logLik(fit), 1e-3)
  skip_if_not_installed("OpenMx")
  expect_within(-run_openmx(as_openmx(fit))$output$fit / 2, logLik(fit), 1e-3)
})

test_that("groups of composites add their chi-squares", {
  model <- paste0(composites, "b ~ a")
  democracy$half <- rep(1:2, length.out = 75L)
  parts <- vapply(split(democracy, democracy$half), function(x) glance(fit_sem(model, x))$chisq, 0)
  expect_within(glance(fit_sem(model, democracy, group = "half"))$chisq, sum(parts), 1e-4)
})

test_that("terms that such a composite cannot have are refused by name", {
  model <- paste0(composites, "b ~ a; ")
  expect_refusal(fit_sem(paste0(model, "y5 ~ x2"), democracy), "unsupported_syntax", "for x2")
  expect_refusal(
    fit_sem(sub("y1", "NA*y1", model), democracy),
    "unsupported_syntax",
    "fixed weight"
  )
})
