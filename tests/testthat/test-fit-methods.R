fits <- fit_both(
  paste(abilities, "; visual ~ a*verbal; twice := 2*a"),
  with_holes(pupils, c("x1", "x5"), 0.1)
)

test_that("coefficients, their covariances and intervals are lavaan's", {
  names <- names(lavaan::coef(fits$theirs))
  expect_setequal(names(coef(fits$ours)), names)
  expect_within(vcov(fits$ours)[names, names], lavaan::vcov(fits$theirs), 1e-4)
  theirs <- lavaan::parameterEstimates(fits$theirs, level = 0.9)
  expected <- theirs[theirs$label %in% c("a", "twice"), c("ci.lower", "ci.upper")]
  expect_within(confint(fits$ours, c("a", "twice"), level = 0.9), expected, 1e-4)
  expect_within(BIC(fits$ours), lavaan::fitMeasures(fits$theirs, "bic"), 1e-4)
})

test_that("implied moments and residuals are lavaan's", {
  expect_within(fitted(fits$ours), lavaan::fitted(fits$theirs), 1e-4)
  expect_within(residuals(fits$ours), lavaan::residuals(fits$theirs)[c("cov", "mean")], 1e-4)
  fit <- mmod(two_factors, nlsy97_depression)
  left <- residuals(fit, "standardised", "derivatives")$cov
  expect_within(sqrt(mean(left[lower.tri(left, diag = TRUE)]^2)), glance(fit)$srmr, 1e-10)
})

test_that("factor scores are lavaan's, for old and new persons", {
  expect_within(predict(fits$ours), lavaan::lavPredict(fits$theirs), 1e-4)
  expect_within(
    predict(fits$ours, pupils[5L, ]),
    lavaan::lavPredict(fits$theirs, pupils[5:6, ])[1L, ],
    1e-4
  )
  mimic <- fit_both("f =~ x4 + x5 + x6; f ~ ageyr", pupils)
  expect_within(predict(mimic$ours), lavaan::lavPredict(mimic$theirs), 1e-4)
  expect_identical(
    augment(mimic$ours),
    cbind(pupils, .f = predict(mimic$ours)$f),
    ignore_attr = TRUE
  )
  expect_refusal(predict(mmod(one_factor, nlsy97_depression)), "bad_data", "raw data")
})

test_that("modification indices are lavaan's", {
  for (pair in list(fits, fit_both(abilities, pupils, group = "sex"))) {
    theirs <- suppressWarnings(lavaan::modindices(pair$theirs, op = c("=~", "~~")))
    theirs <- theirs[theirs$mi > 1, ]
    ours <- modification_indices(pair$ours)
    key <- function(x, lhs = x$lhs, rhs = x$rhs) paste(lhs, x$op, rhs, x$group)
    at <- pmin(
      match(key(theirs), key(ours)),
      match(key(theirs, theirs$rhs, theirs$lhs), key(ours)),
      na.rm = TRUE
    )
    expect_within(ours$statistic[at] / theirs$mi, 1, 2e-3)
    expect_within(ours$epc[at], theirs$epc, 1e-3)
  }
  # The paper's clue to a second factor.
  top <- modification_indices(mmod(one_factor, nlsy97_depression))[1L, ]
  expect_identical(c(top$lhs, top$rhs), c("calm_level", "happy_level"))
})

test_that("anova() gives the paper's difference test", {
  free <- mmod(two_factors, nlsy97_depression)
  table <- anova(update(free, equal_loadings = 1:2), free)
  expect_identical(table$model, c("free", "Model 1"))
  expect_within(table[2L, c("statistic", "df.diff", "p.value")], c(6.85, 3, 0.077), 5e-3)
  expect_within(anova(free)$statistic[2L], 494.281, 1e-3)
  expect_match(printed(anova(free, free)), "equal df")
})

test_that("anova() needs the same data, and notes a boundary", {
  fit <- fit_sem(abilities, pupils)
  expect_refusal(anova(fit, update(fit, data = pupils[-1L, ])), "different_data", "301 and 300")
  expect_refusal(
    anova(fit, update(fit, data = transform(pupils, x1 = rev(x1)))),
    "different_data",
    "different"
  )
  expect_refusal(anova(fit, lm(x1 ~ x2, pupils)), "bad_argument", "lm")
  expect_match(
    printed(anova(fit, quietly(update(fit, paste(abilities, "; x1 ~~ 0*x1"))))),
    "conservative"
  )
})

test_that("a saved fit is plain, and refits from itself alone", {
  case <- small_panel()
  fit <- mmod(case$model, panel(cbind(case$wide, sex = 1:2), times = c(0, 1, 5)))
  is_plain <- function(x) {
    (is.null(x) || is.atomic(x) || is.list(x) && all(vapply(unclass(x), is_plain, NA))) &&
      all(vapply(attributes(x), function(a) is.atomic(unlist(a)), NA))
  }
  expect_true(is_plain(fit))
  file <- withr::local_tempfile()
  saveRDS(fit, file)
  expect_identical(update(readRDS(file)), fit)
  expect_identical(update(readRDS(file), group = "sex")$groups, c("1", "2"))
})

test_that("simulated data have the implied moments, and follow set.seed()", {
  fit <- fit_sem("f =~ x4 + x5 + x6; f ~ ageyr", pupils, group = "sex")
  set.seed(3)
  drawn <- simulate(fit, 200L)
  state <- .Random.seed
  expect_identical(simulate(fit, seed = 3)[[1L]], drawn[[1L]])
  expect_identical(.Random.seed, state)
  girls <- subset(do.call(rbind, drawn), sex == 2L, c(x4, x5, x6, ageyr))
  expect_within(list(cov(girls), colMeans(girls)), fitted(fit)[["2"]], 0.04)

  from_moments <- mmod(two_factors, nlsy97_depression)
  refit <- update(from_moments, data = simulate(from_moments, seed = 1)[[1L]])
  expect_identical(refit$design$times, c(1, 2, 3))
  expect_gt(glance(refit)$p.value, 0.001)
})

test_that("plots draw every loading", {
  withr::local_pdf(NULL)
  drawn <- plot(mmod(two_factors, nlsy97_depression))
  expect_identical(nrow(ggplot2::layer_data(drawn, 2L)), 15L)
  grouped <- ggplot2::autoplot(fit_sem(abilities, pupils, group = "sex"))
  expect_identical(nrow(ggplot2::layer_data(grouped, 2L)), 18L)
})

test_that("the generics follow the conventions of broom and stats", {
  pupils <- lavaan::HolzingerSwineford1939
  fit <- fit_sem("f =~ x1 + a*x2 + b*x3 + x4; gap := a - b", pupils)
  by_school <- fit_sem("f =~ x1 + x2 + x3 + x4", pupils, group = "school")
  expect_identical(anyDuplicated(tidy(by_school)$term), 0L)
  # The arguments are those that mice::pool() passes.
  expect_identical(tidy(fit, effects = "fixed", parametric = TRUE, exponentiate = FALSE), tidy(fit))
  expect_error(tidy(fit, exponentiate = TRUE), class = "longfactor_bad_argument")
  expect_identical(augment(fit, data = pupils[1:5, ]), augment(fit, pupils[1:5, ]))
  equal <- update(fit, "f =~ x1 + a*x2 + a*x3 + x4")
  expect_identical(anova(fit, equal, test = "Chisq"), anova(fit, equal))
  expect_identical(attr(simulate(fit, seed = 7), "seed"), 7)
})
