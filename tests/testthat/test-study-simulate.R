test_that("stated parameters give the moments that lavaan implies", {
  syntax <- "f =~ 1*a + c(0.8, 0.4)*b + 0.5*c; f ~ 0.6*x; a ~~ 0.3*b; c ~~ 2*c; f ~ c(0, 1)*1"
  data <- simulate(population(syntax, groups = c(one = 1, two = 3)), seed = 1L, n = 2e5)[[1L]]
  expect_identical(c(table(data$group)), c(one = 50000L, two = 150000L))
  whole <- paste(syntax, "; a ~~ 1*a; b ~~ 1*b; f ~~ 1*f; x ~~ 1*x; x ~ 0*1")
  theirs <- lavaan::fitted(lavaan::lavaan(
    whole,
    data,
    group = "group",
    fixed.x = FALSE,
    do.fit = FALSE
  ))
  for (group in 1:2) {
    own <- data[as.integer(data$group) == group, colnames(theirs[[group]]$cov)]
    expect_within(
      c(stats::cov(own), colMeans(own)),
      c(theirs[[group]]$cov, theirs[[group]]$mean),
      0.05
    )
  }
})

test_that("thresholds, classes and missingness have their stated shares", {
  truth <- population("y1 | -1*t1 + 0.5*t2; y2 ~ c(3, 0)*1; y3 ~ 0.9*y2", classes = c(1, 4))
  data <- simulate(truth, seed = 1L, n = 1e5)[[1L]]
  expect_within(cumsum(table(data$y1)) / 1e5, stats::pnorm(c(-1, 0.5, Inf)), 0.005)
  expect_within(c(mean(data$.class == 1L), mean(data$y2)), c(0.2, 0.6), 0.015)
  lost <- simulate(truth, seed = 1L, n = 1e5, missing = 0.1, dropout = c(0.2, 0.5))[[1L]]
  expect_within(colMeans(!is.na(lost[c("y1", "y2", "y3")])), 0.9 * c(1, 0.8, 0.4), 0.005)
  lost <- simulate(truth, seed = 1L, n = 1e5, dropout = c(0, 0.3), selection = 0.7)[[1L]]
  leaving <- stats::glm(is.na(y3) ~ scale(y2), stats::binomial(), lost)
  expect_within(coef(leaving), c(stats::qlogis(0.3), 0.7), 0.03)
})

test_that("an incomplete or impossible population is refused", {
  expect_refusal(population("f =~ 1*a + b"), "bad_model", "a value for \"f=~b\"")
  expect_refusal(population("a ~~ 2*b"), "bad_model", "no positive definite")
  expect_refusal(population("a | 1*t1 + 0*t2"), "bad_model", "must rise")
  expect_refusal(simulate(population("a ~ 1*b")), "bad_argument", "`n` must be")
})

test_that("any fit gives samples of another size that it recovers", {
  children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
  ext <- list(externalizing = c("mother", "father", "teacher"))
  set.seed(1)
  fits <- quietly(list(
    sogmm(ext, children, classes = 2L, class_predictors = ~sex),
    mmod(two_factors, nlsy97_depression),
    fit_sem(abilities, pupils, group = "school"),
    fit_twin("happy", simulated_twins, covariates = ~sex, components = "AE")
  ))
  for (fit in fits) {
    again <- quietly(update(fit, data = simulate(fit, n = 20000L, missing = 0.02)[[1L]]))
    expect_within(nobs(again), 20000, 50)
    terms <- names(coef(fit))
    expect_within((coef(again)[terms] - coef(fit)) / sqrt(diag(vcov(again)))[terms], 0, 4.5)
  }
})

test_that("simulated power agrees with the noncentral chi-square's", {
  # Satorra and Saris: the statistic on the population's moments is the noncentrality.
  ext <- list(externalizing = c("mother", "father", "teacher"))
  mood <- mmod(two_factors, nlsy97_depression)
  waves <- longitudinal_cfa(ext, seccyd_externalizing, invariance = "weak")
  cases <- list(
    list(
      mood,
      detect_mmod(two_factors, null = list(equal_loadings = 0:2)),
      list(equal_loadings = 0:2),
      250L
    ),
    list(waves, detect_noninvariance(ext, "strong"), list(invariance = "strong"), 120L)
  )
  for (case in cases) {
    truth <- fitted(case[[1L]])
    wide <- update(case[[1L]], data = panel(moments(truth$cov, case[[4L]], truth$means)))
    test <- anova(wide, do.call(update, c(list(wide), case[[3L]])))[2L, ]
    expected <- stats::pchisq(
      stats::qchisq(0.95, test$df.diff),
      test$df.diff,
      test$statistic,
      FALSE
    )
    found <- power_analysis(case[[1L]], case[[2L]], case[[4L]], 300L, seed = 1L)
    expect_within(found$power[1L], expected, 3 * found$std.error[1L])
    limits <- stats::prop.test(300 * found$power[1L], 300, correct = FALSE)$conf.int
    expect_within(found[1L, c("conf.low", "conf.high")], c(limits), 1e-8)
  }
  expect_s3_class(ggplot2::autoplot(found), "ggplot")
})

test_that("a distant class is detected, and an absent one is not", {
  power <- function(gap) {
    syntax <- paste0("i =~ 1*y1 + 1*y2 + 1*y3 + 1*y4; i ~ c(", gap, ", 0)*1")
    test <- detect_classes(list(y = "y"), shape = "level")
    power_analysis(population(syntax, classes = c(1, 3)), test, 300L, 15L, seed = 1L)
  }
  expect_identical(power(5)$power, c(1, 1))
  expect_lt(power(0)$power[2L], 0.1)
})

test_that("a population may have a factor without indicators", {
  # Earlier parsers refuse such a factor.
  skip_if_not_installed("lavaan", "0.6-17")
  truth <- population("f =~ 0*f; a ~ 0.6*f; b ~ 0.5*f")
  drawn <- simulate(truth, n = 20000L, seed = 1L)[[1L]]
  expect_named(drawn, c("a", "b"))
  # The product of the two paths.
  expect_within(stats::cov(drawn)[1L, 2L], 0.3, 0.03)
})

test_that("simulated auxiliary variables keep their correlations with the items", {
  withr::local_seed(4L)
  level <- stats::rnorm(4000L)
  noisy <- function() level + stats::rnorm(4000L)
  data <- data.frame(a = noisy(), b = noisy(), c = noisy(), rating = noisy(), income = exp(noisy()))
  data$region <- cut(noisy() + stats::rnorm(4000L, 0, 2), c(-Inf, -1, 1, Inf), c("n", "m", "s"))
  fit <- fit_sem("f =~ a + b + c", data, auxiliary = ~ rating + log(income) + region)
  correlate <- function(data) {
    stats::cor(data$a, stats::model.matrix(~ rating + log(income) + region, data)[, -1L])
  }
  # A correlation in 4,000 persons has a standard error of at most 0.016.
  for (n in list(NULL, 5000L)) {
    simulated <- simulate(fit, seed = 1L, n = n)[[1L]]
    expect_within(correlate(simulated), correlate(data), 0.05)
    expect_within(proportions(table(simulated$region)), proportions(table(data$region)), 0.03)
  }
})
