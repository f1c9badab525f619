test_that("Table 11's models give lavaan's chi-squares", {
  # lavaan 0.7-2 on Table A1, with factor variances and disturbances fixed at 1.
  years <- c("00", "02", "04")
  measure <- function(factor, items) {
    paste0(factor, years, " =~ ", vapply(years, function(y) paste0(items, y, collapse = " + "), ""))
  }
  paths <- function(to, from, modifier = "") {
    paste0(to, years[c(2L, 3L, 3L)], " ~ ", modifier, from, years[c(1L, 1L, 2L)])
  }
  one <- c(measure("f", one_factor$dep), paths("f", "f"))
  two <- function(nn = "", pp = "", np = "", pn = "") {
    c(
      measure("n", two_factors$negative),
      measure("p", two_factors$positive),
      paste0("n", years, " ~~ p", years),
      paths("n", "n", nn),
      paths("p", "p", pp),
      paths("n", "p", np),
      paths("p", "n", pn)
    )
  }
  auto <- paste0("a", 1:3, "*")
  cross <- paste0("c", 1:3, "*")
  models <- list(
    one,
    c(one, paste0("calm", years, " ~~ happy", years)),
    two(),
    two(np = "0*"),
    two(pn = "0*"),
    two(np = cross, pn = cross),
    two(auto, auto, cross, cross),
    two(auto, auto, "0*", "0*")
  )
  found <- do.call(
    rbind,
    lapply(models, function(model) {
      glance(fit_sem(model, nlsy97_depression, scaling = "variance"))
    })
  )
  expected <- c(2427.518, 1849.655, 1430.221, 1441.412, 1436.448, 1432.070, 1432.560, 1455.456)
  expect_within(found$chisq, expected, 1e-3)
  expect_identical(found$df, c(87, 84, 75, 78, 78, 78, 81, 84))
})

test_that("the neuroticism scales of Dolan, Neale and Nivard's slides fit as printed", {
  covariances <- matrix(NA, 4L, 4L, dimnames = list(paste0("n", 3:6)))
  covariances[lower.tri(covariances, diag = TRUE)] <-
    c(35.376, 15.807, 4.956, 19.023, 18.159, 2.668, 11.654, 16.640, 4.274, 21.769)
  fit <- fit_sem("n =~ n3 + n4 + n5 + n6", moments(covariances, n = 361))
  # The slides print 1.36; lavaan 0.7-2 gives 1.366.
  expect_within(glance(fit)[c("chisq", "df")], c(1.366, 2), 1e-3)
})

test_that("Mplus's examples 5.8 and 6.10 give its printed figures", {
  fields <- c(
    "npar",
    "logLik",
    "AIC",
    "BIC",
    "ABIC",
    "chisq",
    "df",
    "cfi",
    "rmsea",
    "rmsea.conf.high"
  )
  mimic <- fit_sem(
    "f1 =~ y1 + y2 + y3; f2 =~ y4 + y5 + y6; f1 + f2 ~ x1 + x2 + x3",
    read_reference("mplus/ex5.8.csv")
  )
  expect_within(
    glance(mimic)[fields],
    c(25, -4000.617, 8051.235, 8156.600, 8077.248, 20.023, 20, 1, 0.002, 0.038),
    2e-3
  )
  expect_within(
    sqrt(diag(vcov(mimic)))[c("f1=~y2", "f1~x3", "f1~~f2")],
    c(0.030, 0.043, 0.040),
    5e-4
  )
  growth <- fit_sem(
    c(
      "i =~ 1*y11 + 1*y12 + 1*y13 + 1*y14; s =~ 0*y11 + 1*y12 + 2*y13 + 3*y14; i + s ~ 1 + x1 + x2",
      paste0("y1", 1:4, " ~ 0*1 + a3", 1:4)
    ),
    read_reference("mplus/ex6.10.csv")
  )
  expect_within(
    glance(growth)[fields],
    c(17, -3070.619, 6175.239, 6246.887, 6192.928, 25.786, 21, 0.998, 0.021, 0.046),
    2e-3
  )
})

test_that("each kind of model is lavaan's", {
  models <- c(
    second_order = paste(abilities, "; g =~ visual + verbal + speed"),
    path = "x1 ~ a*x2 + x3; x4 ~ b*x1 + x3; x5 ~ x1; indirect := a*b; twice := 2*abs(indirect)",
    feedback = "x1 ~ x4 + x2 + x3; x4 ~ x1 + x5 + x6; x1 ~~ x4",
    single_indicator = "f =~ x4 + x5 + x6; g =~ x1; g ~ f + ageyr; x9 ~ g",
    random_covariate = "f =~ x4 + x5 + x6; f ~ x1 + x2; x1 ~~ x2",
    constrained = "f =~ NA*x4 + a*x5 + b*x6 + equal('f=~x4')*x1; f ~~ 1*f; a == b; x4 ~ 3*1",
    labelled_marker = "f =~ a*x4 + a*x5 + x6 + start(0.5)*x1",
    basis = "i =~ 1*x4 + 1*x5 + 1*x6 + 1*x1; s =~ 0*x4 + 1*x5 + x6 + x1; i + s ~ 1
      x4 + x5 + x6 + x1 ~ 0*1; i ~~ 0*s"
  )
  holes <- with_holes(pupils, c("x1", "x4", "x9"), 0.1)
  for (syntax in models) {
    fits <- fit_both(syntax, holes)
    fits$ours <- quietly(update(fits$ours, bounds = FALSE))
    expect_like_lavaan(fits$ours, fits$theirs)
  }
  do.call(expect_like_lavaan, fit_both(abilities, pupils, scaling = "variance"))
})

test_that("several groups are lavaan's, from raw data and from moments", {
  syntax <- "f =~ x4 + c(a, a)*x5 + c(b, b2)*x6 + x1; gap := b - b2
    x4 ~ c(i, i)*1; x5 ~ c(j, j)*1; f ~ c(0, NA)*1"
  fits <- fit_both(syntax, pupils, group = "sex")
  expect_like_lavaan(fits$ours, fits$theirs)
  summaries <- lapply(split(pupils[paste0("x", 1:6)], pupils$sex), sample_moments)
  expect_same_fit(fit_sem(syntax, summaries), fits$ours)
  expect_identical(coef(fit_sem(syntax, pupils[301:1, ], group = "sex")) > 0, coef(fits$ours) > 0)
})

test_that("random models reach lavaan's likelihood", {
  # bench/agreement.R runs 200; these are quick in lavaan.
  for (seed in c(6L, 10L, 11L, 14L, 22L, 27L, 30L, 32L, 35L, 36L, 41L, 46L, 49L, 55L, 58L, 70L)) {
    fits <- fit_random_sem(seed)
    expect_true(glance(fits$ours)$converged)
    expect_within(logLik(fits$ours), lavaan::logLik(fits$theirs), 0.005)
    expect_within(glance(fits$ours)$df, lavaan::fitMeasures(fits$theirs, "df"), 0)
  }
})

test_that("estimates come back in the user's units", {
  syntax <- "f =~ x4 + x5 + x6 + x1; f ~ ageyr; x9 ~ f + x1"
  plain <- fit_sem(syntax, pupils)
  rescaled <- transform(pupils, x4 = x4 * 1e6, x9 = x9 / 1e5, x1 = x1 + 1e4, ageyr = ageyr + 2000)
  fit <- fit_sem(syntax, rescaled)
  expect_within(glance(fit)$chisq, glance(plain)$chisq, 1e-5)
  expect_within(coef(fit)[["f=~x5"]] * 1e6, coef(plain)[["f=~x5"]], 1e-6)
  slopes <- tidy(fit)$op != "~1"
  fields <- c("std.all", "statistic")
  expect_equal(tidy(fit)[slopes, fields], tidy(plain)[slopes, fields], tolerance = 1e-5)
})

test_that("a model with nothing free has a likelihood", {
  fit <- fit_sem("x1 ~~ 2*x1; x1 ~ 5*1", pupils)
  expect_within(logLik(fit), sum(dnorm(pupils$x1, 5, sqrt(2), log = TRUE)), 1e-8)
  expect_match(printed(summary(fit)), "0 free parameters")
})

test_that("a regression is lm()'s", {
  fit <- fit_sem("x1 ~ x2 + ageyr", pupils)
  reference <- lm(x1 ~ x2 + ageyr, pupils)
  expect_within(coef(fit)[c("x1~1", "x1~x2", "x1~ageyr")], coef(reference), 1e-7)
  expect_within(AIC(fit), AIC(reference), 1e-7)
  expect_within(glance(fit)[c("chisq", "df", "rmsea", "cfi", "tli")], c(0, 0, 0, 1, 1), 1e-7)
})

test_that("many groups that share nothing each reach the solution that they have alone", {
  set.seed(4)
  weak <- simulate_panel(1200L, 5L, 1L, 1L, loading = 0.35)$data
  syntax <- paste("f =~", paste(names(weak), collapse = " + "))
  weak$g <- rep(1:12, 100L)
  for (ordered in c(FALSE, TRUE)) {
    fit <- function(data, ...) quietly(fit_sem(syntax, data, ..., ordered = ordered))
    together <- fit(weak, group = "g")
    alone <- lapply(split(weak, weak$g), fit)
    expect_true(glance(together)$converged)
    if (!ordered) {
      expect_within(c(logLik(together)), sum(unlist(lapply(alone, logLik))), 1e-4)
    }
    terms <- subset(tidy(together), op == "=~")
    own <- subset(do.call(rbind, lapply(alone, tidy)), op == "=~")
    expect_within(terms$std.all, own$std.all, 1e-4)
    expect_equal(terms$std.error, own$std.error, tolerance = 1e-3)
    weak[1:5] <- lapply(weak[1:5], findInterval, c(-0.5, 0.5))
  }
})

test_that("loadings that many small groups share need few starts to reach the best solution", {
  set.seed(5)
  small <- simulate_panel(1200L, 5L, 1L, 1L, loading = 0.45)$data
  syntax <- paste("f =~", paste(names(small), collapse = " + "))
  small$g <- rep(1:12, 100L)
  fit <- function(...) quietly(fit_sem(syntax, small, group = "g", group_equal = "loadings", ...))
  usual <- fit()
  expect_lt(usual$results$starts, 10L)
  expect_within(c(logLik(usual)), c(logLik(fit(starts = 40L))), 1e-4)
})
