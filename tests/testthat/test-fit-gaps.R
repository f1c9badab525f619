# Simulated long data in which each cohort has `visits` of the `ages`.
cohorts <- function(n, ages, visits, items = c("p", "q", "r", "s"), split = 0, seed = 11L) {
  withr::local_seed(seed)
  id <- rep(seq_len(n), each = visits)
  age <- seq_len(visits) + sample(0:(ages - visits), n, TRUE)[id]
  level <- rnorm(n) + split * (seq_len(n) %% 3L == 0L)
  score <- level[id] + rnorm(n, 0.4, 0.25)[id] * age + rnorm(length(id), 0, 0.5)
  data <- data.frame(id, age, time = age + runif(length(id), -0.3, 0.3))
  data[items] <- lapply(items, function(item) score + rnorm(length(id), 0, 0.7))
  data
}
by_age <- function(data, ...) panel(data, id = "id", wave = "age", ...)
trait <- list(f = c("p", "q", "r", "s"))

# The normal log-likelihood, person by person, from the moments that each one has.
by_hand <- function(data, moments) {
  scores <- as.matrix(list2DF(data$source$columns[names(moments$means)]))
  sum(apply(scores, 1L, function(person) {
    has <- !is.na(person)
    root <- chol(moments$cov[has, has])
    whitened <- backsolve(root, (person - moments$means)[has], transpose = TRUE)
    sum(dnorm(whitened, log = TRUE)) - sum(log(diag(root)))
  }))
}

test_that("a covariance that nobody has does not limit the others", {
  withr::local_seed(5L)
  b <- rnorm(200L)
  data <- data.frame(a = b + rnorm(200L, 0, 0.3), b, c = b + rnorm(200L, 0, 0.3))
  data$a[1:100] <- data$c[101:200] <- NA
  # The likelihood factors into three regressions. With `a ~~ c` at 0 no matrix has their fit.
  models <- list(lm(b ~ 1, data), lm(a ~ b, data), lm(c ~ b, data))
  for (bounds in c(TRUE, FALSE)) {
    expect_message(
      fit <- fit_sem("a ~~ b + c; b ~~ c", data, bounds = bounds),
      "a ~~ c, so this parameter is left out",
      class = "longfactor_left_out"
    )
    expect_within(logLik(fit), sum(vapply(models, logLik, 0)), 1e-6)
    expect_equal(
      unlist(glance(fit)[c("npar", "df", "boundary")]),
      c(npar = 8, df = 0, boundary = 0)
    )
  }
  # The variance of `b` has the profile and the bootstrap of one complete variable.
  alone <- fit_sem("b ~~ b", data)
  fit <- quietly(update(fit, bounds = TRUE))
  expect_within(
    confint(fit, "b~~b", method = "profile"),
    confint(alone, "b~~b", method = "profile"),
    1e-3
  )
  expect_within(
    confint(fit, "b~~b", method = "bootstrap", draws = 200L),
    confint(alone, "b~~b"),
    0.1
  )
  expect_refusal(fit_sem("a ~~ b + k*c; b ~~ c; twice := 2*k", data), "unidentified", "a ~~ c")
})

test_that("an accelerated design fits, and counts only what enters the likelihood", {
  data <- by_age(cohorts(450L, 5L, 3L))
  fit <- quietly(longitudinal_cfa(trait, data))
  # Nobody has 3 of the 10 pairs of ages: 3 * 16 moments, and 3 * 5 parameters.
  whole <- glance(longitudinal_cfa(trait, by_age(cohorts(450L, 5L, 5L))))
  expect_equal(glance(fit)$npar, whole$npar - 15)
  expect_equal(glance(fit)$df, whole$df - 48 + 15)
  expect_within(logLik(fit), by_hand(data, fitted(fit)), 1e-6)
  expect_true(is.na(fitted(fit)$cov["p_1", "q_5"]))
  expect_false(anyNA(vcov(fit)))
  expect_match(printed(summary(fit)), "these 15 parameters are left out")
  terms <- rbind(tidy(fit)[c("lhs", "rhs")], modification_indices(fit)[c("lhs", "rhs")])
  expect_false(any(paste(terms$lhs, terms$rhs) %in% c("f_1 f_5", "p_1 p_5", "p_1 q_5")))
  # Nobody has age 5 with age 1 or 2, and everyone has age 3.
  scores <- predict(fit)
  expect_identical(is.na(scores$f_5), !is.na(data$source$columns$p_2))
  expect_false(anyNA(scores$f_3))
  expect_no_warning(ggplot2::ggplot_build(ggplot2::autoplot(fit)))
  expect_equal(quietly(invariance(trait, data))$df.diff, c(NA, 12, 12, 16))

  skip_if_not_installed("OpenMx")
  growth <- quietly(sogmm(trait, data))
  expect_within(logLik(growth), logLik(run_openmx(as_openmx(growth))), 1e-3)
})

test_that("least squares leaves out a covariance that nobody has", {
  data <- as_answers(pupils[paste0("x", 1:6)])
  data$x1[1:150] <- data$x6[151:301] <- NA
  syntax <- "f =~ x1 + x2 + x3; g =~ x4 + x5 + x6"
  without <- quietly(fit_sem(syntax, data, estimator = "WLSMV"))
  fit <- quietly(fit_sem(paste(syntax, "; x1 ~~ x6"), data, estimator = "WLSMV"))
  expect_equal(glance(fit), glance(without), tolerance = 1e-4)
  expect_equal(vcov(fit), vcov(without), tolerance = 1e-4)
})

test_that("an item that was not asked at a wave gives the fit of the other variables", {
  long <- cohorts(300L, 3L, 3L)
  long$q[long$age == 1L] <- NA
  data <- by_age(long)
  fit <- quietly(longitudinal_cfa(trait, data, estimator = "MLR"))
  theirs <- lavaan::cfa(
    "f_1 =~ p_1 + r_1 + s_1; f_2 =~ p_2 + q_2 + r_2 + s_2; f_3 =~ p_3 + q_3 + r_3 + s_3
     p_1 ~~ p_2 + p_3; r_1 ~~ r_2 + r_3; s_1 ~~ s_2 + s_3
     p_2 ~~ p_3; q_2 ~~ q_3; r_2 ~~ r_3; s_2 ~~ s_3",
    list2DF(data$source$columns),
    std.lv = TRUE,
    meanstructure = TRUE,
    estimator = "MLR"
  )
  measures <- c("npar", "df", "logl", "chisq.scaled", "cfi.scaled", "srmr")
  expect_within(
    unlist(glance(fit)[c("npar", "df", "logLik", "chisq", "cfi", "srmr")]),
    lavaan::fitMeasures(theirs, measures),
    1e-3
  )
  errors <- sqrt(diag(lavaan::vcov(theirs)))
  expect_within(sqrt(diag(vcov(fit)))[names(errors)], errors, 1e-4)
  expect_true(all(is.na(c(residuals(fit)$cov["q_1", ], simulate(fit)[[1L]]$q_1))))
  expect_identical(scale_reliability(fit)$items, c(3L, 4L, 4L))
  expect_refusal(as_lavaan(fit), "not_exportable", "q_1")
  expect_refusal(
    longitudinal_cfa(trait, replace(list2DF(data$source$columns), c("q_2", "q_3"), NA_real_)),
    "bad_variable",
    "Nobody has a value"
  )
})

test_that("the marker may be the item that was not asked, in any units", {
  long <- cohorts(300L, 3L, 3L)
  long$p[long$age == 1L] <- NA
  fit <- quietly(sogmm(trait, by_age(long)))
  expect_within(logLik(fit), by_hand(by_age(long), fitted(fit)), 1e-6)
  other <- quietly(sogmm(list(f = rev(trait$f)), by_age(transform(long, p = 5e6 - 1e6 * p))))
  expect_within(glance(other)$chisq, glance(fit)$chisq, 1e-4)
  tests <- tidy(quietly(invariance(trait, by_age(long))), details = TRUE)
  expect_identical(tests$df, ifelse(tests$item == "p", 1L, 2L))
  expect_false(anyNA(tests$statistic))

  derivatives <- quietly(mmod(trait, by_age(long)))
  expect_within(logLik(derivatives), by_hand(by_age(long), fitted(derivatives)), 1e-6)
  expect_within(na.omit(residuals(derivatives)$means), numeric(11L), 1e-4)
})

test_that("an item that one group was not asked leaves what is unidentified refused", {
  data <- transform(pupils, x3 = replace(x3, sex == 2L, NA))
  fit <- quietly(fit_sem("f =~ x4 + x5 + x6 + x3", data, group = "sex"))
  apart <- list(
    lavaan::cfa("f =~ x4 + x5 + x6 + x3", data[data$sex == 1L, ]),
    lavaan::cfa("f =~ x4 + x5 + x6", data[data$sex == 2L, ])
  )
  total <- rowSums(vapply(apart, lavaan::fitMeasures, numeric(3L), c("logl", "chisq", "df")))
  expect_within(unlist(glance(fit)[c("logLik", "chisq", "df")]), total, 1e-4)
  expect_refusal(fit_sem("f =~ x4 + x5 + x3", data, group = "sex"), "unidentified", "x5 in group 2")
})

test_that("a mixture fits a design with gaps", {
  skip_if_not_installed("OpenMx")
  long <- cohorts(240L, 4L, 3L, split = 5)
  long$s[long$age == 2L] <- NA
  fit <- quietly(sogmm(trait, by_age(long), classes = 2L, seed = 1L))
  expect_within(fit$results$classification$proportions, c(1, 2) / 3, 0.03)
  expect_false(anyNA(vcov(fit)))
  expect_within(logLik(fit), logLik(run_openmx(as_openmx(fit))), 1e-3)
})

test_that("a last visit with one score, or a few equal ones, fits as in nlme", {
  skip_if_not_installed("nlme")
  for (persons in c(1L, 3L)) {
    long <- cohorts(120L, 5L, 5L, "y")
    long <- long[long$age < 5L | long$id <= persons, ]
    long$y[long$age == 5L] <- 2
    fit <- expect_no_warning(sogmm(list(y = "y"), by_age(long), residuals = "equal"))
    expect_identical(
      is.na(unlist(glance(fit)[c("chisq", "p.value")])),
      c(chisq = TRUE, p.value = FALSE)
    )
    expect_within(logLik(fit), logLik(nlme::lme(y ~ age, long, ~ age | id, method = "ML")), 1e-4)
    fit <- sogmm(list(y = "y"), by_age(long, own_times = "time"), residuals = "equal")
    expect_within(logLik(fit), logLik(nlme::lme(y ~ time, long, ~ time | id, method = "ML")), 1e-4)
    expect_refusal(sogmm(list(y = "y"), by_age(long)), "bad_variable", "residuals = \"equal\"")
  }
  long <- transform(cohorts(120L, 5L, 5L, "y"), y = replace(y, age == 5L, 2))
  expect_refusal(
    sogmm(list(y = "y"), by_age(long), residuals = "equal"),
    "bad_variable",
    "constant"
  )
})
