test_that("an unusable item is refused by name, with or without missing data", {
  for (data in list(pupils, with_holes(pupils, paste0("x", 1:9), 0.1))) {
    with_x2 <- function(values) fit_sem(abilities, replace(data, "x2", list(values)))
    expect_refusal(with_x2(0.1), "bad_variable", "\"x2\" is constant")
    expect_refusal(with_x2(NA), "bad_variable", "value for \"x2\"")
    expect_refusal(with_x2(replace(data$x2, 3L, Inf)), "bad_variable", "\"x2\" has infinite")
    expect_refusal(with_x2(replace(data$x2, 3L, "n/a")), "bad_variable", "It holds \"n/a\"")
    expect_refusal(with_x2(data$x7), "not_positive_definite", "\"x2\" and \"x7\"")
    expect_refusal(
      with_x2(pupils$x7 + pupils$x8),
      "not_positive_definite",
      "\"x2\", \"x7\", and \"x8\""
    )
    expect_refusal(
      fit_sem(abilities, data[1:9, ]),
      "too_few_persons",
      "more persons than variables"
    )
  }
  expect_refusal(
    fit_sem("x1 ~ x2 + sex", pupils, group = "sex"),
    "bad_variable",
    "constant in group 1"
  )
})

test_that("an unidentified model names the parameters at fault, and no others", {
  faulty <- function(syntax, ...) {
    error <- expect_error(fit_sem(syntax, pupils, ...), class = "longfactor_unidentified")
    gsub("\\s+", " ", conditionMessage(error))
  }
  message <- faulty("f =~ x1 + x2 + x3; g =~ x4 + x5; f ~~ 0*g")
  expect_match(message, "g =~ x5, x4 ~~ x4, x5 ~~ x5, g ~~ g.", fixed = TRUE)
  expect_no_match(message, "x1|x2|x3")
  expect_match(faulty("f =~ NA*x1 + x2 + x3 + x4"), "f ~~ f")
  expect_match(faulty("f =~ x1 + x2 + x3; f ~ 1"), "f ~1, x1 ~1")
  expect_match(faulty("x1 ~ x2; x2 ~ x1", group = "sex"), "in group 2")
})

test_that("errors point at the user's call", {
  error <- expect_error(mmod(list(f = c("calm", "hapy")), nlsy97_depression))
  expect_identical(conditionCall(error)[[1L]], quote(mmod))
  error <- expect_error(mmod(one_factor, panel(pupils, id = "nobody")))
  expect_identical(conditionCall(error)[[1L]], quote(panel))
})

test_that("dropped persons are counted by cause", {
  data <- pupils
  data[1:2, paste0("x", 4:6)] <- NA
  data$ageyr[3:5] <- NA
  data$sex[6L] <- NA
  expect_message(
    fit <- fit_sem("f =~ x4 + x5 + x6; f ~ ageyr", data, group = "sex"),
    "2 persons with nothing observed, .*3 persons with a missing covariate, .*1 person with no"
  )
  expect_identical(nobs(fit), 295)
  expect_identical(which(is.na(predict(fit)$f)), 1:6)
})

heywood <- moments(
  matrix(c(1, 0.8, 0.7, NA, 1, 0.4, NA, NA, 1), 3L, dimnames = list(letters[1:3])),
  200
)

test_that("a Heywood case ends on the boundary, as lavaan's fit with that variance at 0", {
  expect_message(fit <- fit_sem("f =~ a + b + c", heywood), "residual variance of a is 0")
  theirs <- lavaan::sem(
    "f =~ a + b + c; a ~~ 0*a",
    sample.cov = heywood$cov,
    sample.nobs = 200,
    information = "observed"
  )
  terms <- beside_lavaan(fit, theirs)
  expect_within(terms[c("estimate", "std.error")], terms[c("est", "se")], 1e-5)
  expect_within(logLik(fit), lavaan::logLik(theirs), 1e-5)
  expect_true(glance(fit)$converged && glance(fit)$boundary)
  held <- tidy(fit)[tidy(fit)$boundary, ]
  expect_identical(list(held$lhs, held$p.value), list("a", NA_real_))

  expect_message(free <- update(fit, bounds = FALSE), "is negative")
  # The three correlations solve exactly: 1 - .8 * .7 / .4, with divisor N.
  expect_within(coef(free)[["a~~a"]], -0.4 * 199 / 200, 1e-6)
})

test_that("an interior solution has no trace of the bounds", {
  set.seed(9)
  compared <- 0L
  for (draw in 1:20) {
    case <- simulate_panel(250L, 6L, 3L, 2L, loading = 0.6, stability = 0.6)
    free <- quietly(suppressWarnings(mmod(case$model, case$data, bounds = FALSE)))
    bounded <- quietly(mmod(case$model, case$data))
    if (!glance(free)$boundary) {
      expect_gt(c(logLik(bounded)), logLik(free) - 1e-6)
    }
    if (!glance(bounded)$boundary) {
      compared <- compared + 1L
      expect_within(tidy(bounded)$estimate, tidy(free)$estimate, 1e-5)
      expect_equal(vcov(bounded), vcov(free), tolerance = 1e-4)
    }
  }
  expect_gt(compared, 10L)
})

test_that("the paper's weakest cell ends where the optimality conditions hold", {
  # bench/convergence.R runs 500.
  for (seed in 1:5) {
    set.seed(seed)
    case <- simulate_panel(250L, 10L, 5L, 3L, loading = 0.4, stability = 0.8)
    fit <- quietly(mmod(case$model, case$data))
    expect_true(glance(fit)$converged)
    expect_lt(optimality_gap(fit, case$data), 1e-5)
    expect_gte(c(logLik(fit)), c(logLik(quietly(update(fit, starts = 1)))))
  }
})

test_that("a block that is singular by design keeps its exact optimum", {
  # Factors that correlate 1 are one factor; a factor without variance is none.
  merged <- fit_sem("f =~ x1 + x2 + x3 + x4 + x5 + x6; speed =~ x7 + x8 + x9", pupils)
  tied <- quietly(fit_sem(paste(abilities, "; visual ~~ 1*verbal"), pupils, scaling = "variance"))
  expect_within(logLik(tied), logLik(merged), 2e-3)
  level <- "i =~ 1*x4 + 1*x5 + 1*x6"
  flat <- quietly(fit_sem(paste(level, "; s =~ 0*x4 + 1*x5 + 2*x6; s ~~ 0*s"), pupils))
  expect_within(logLik(flat), logLik(fit_sem(level, pupils)), 2e-3)
  expect_true(glance(tied)$converged && glance(flat)$converged)
  twins <- fit_sem("a =~ 1*x4; b =~ 1*x5; a ~~ v*a + v*b; b ~~ v*b; x4 ~~ x4; x5 ~~ x5", pupils)
  expect_false(glance(twins)$boundary)
  expect_within(coef(twins)[["v"]], cov(pupils$x4, pupils$x5) * 300 / 301, 1e-6)
  expect_refusal(
    fit_sem(paste(abilities, "; visual ~~ 1.2*verbal"), pupils, scaling = "variance"),
    "inadmissible",
    "\"visual\""
  )
})

test_that("each factor's first item loads positively", {
  reversed <- transform(pupils, x1 = -x1, x7 = -x7)
  syntax <- "visual =~ x1 + start(0.7)*x2 + start(0.7)*x3; verbal =~ x4 + x5 + x6
    speed =~ x7 + x8 + x9; g =~ visual + start(0.5)*verbal + speed"
  fit <- fit_sem(syntax, reversed, scaling = "variance")
  expect_true(all(coef(fit)[c("visual=~x1", "verbal=~x4", "speed=~x7", "g=~visual")] > 0))
  expect_true(all(coef(fit)[c("visual=~x2", "g=~verbal")] < 0))
  plain <- fit_sem(
    paste(abilities, "; g =~ visual + verbal + speed"),
    reversed,
    scaling = "variance"
  )
  expect_equal(vcov(fit), vcov(plain), tolerance = 1e-4)
})

test_that("without a saturated model, a fit has estimates, no chi-square, and a score test", {
  set.seed(4)
  case <- simulate_panel(40L, 8L, 3L, 1L, loading = 0.8, missing = 0.2)
  fit <- expect_no_warning(quietly(mmod(case$model, case$data)))
  expect_match(printed(fit), "Test of fit on [0-9]+ df, p . [0-9.]+ by a score test")
  expect_true(glance(fit)$converged && is.na(glance(fit)$chisq) && is.finite(logLik(fit)))
})

test_that("a model past the limits is refused at once", {
  wide <- as.data.frame(matrix(0, 2L, 601L))
  expect_refusal(fit_sem(paste(names(wide), "~ 1"), wide), "too_large", "601 variables")
  expect_refusal(fit_sem("x1 ~ x2", pupils, group = "id"), "too_large", "301 groups")
})
