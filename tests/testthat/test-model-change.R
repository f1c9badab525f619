expect_like_lavaan <- function(fit, peer, ours = NULL, theirs = NULL) {
  expect_within(glance(fit)[c("logLik", "df")], lavaan::fitMeasures(peer, c("logl", "df")), 2e-3)
  if (!is.null(ours)) {
    expect_within(coef(fit)[ours], lavaan::coef(peer)[theirs], 1e-3)
    expect_within(sqrt(diag(vcov(fit))[ours] / diag(lavaan::vcov(peer))[theirs]), 1, 2e-3)
  }
}

test_that("cross-lagged models agree with lavaan, with gaps, several items and groups", {
  set.seed(1701L)
  for (items in c(1L, 3L)) {
    data <- observe(simulate_lagged(600L, 4L), items, 0.5 * (items > 1L))
    model <- if (items > 1L) three_items else lone_items
    for (traits in c(FALSE, TRUE)) {
      fit <- cross_lagged(model, data, traits = traits)
      peer <- fit_lavaan(lagged_syntax(4L, items, traits), data)
      expect_like_lavaan(fit, peer, c("y_on_x_2", "x_on_x_4"), c("wy2~wx1", "wx4~wx3"))
    }
    # The items are the same in both groups, and so only one group's first means are 0.
    syntax <- c(lagged_syntax(4L, items, TRUE), if (items > 1L) at_each("fX1 ~ c(NA, 0)*1"))
    expect_like_lavaan(update(fit, group = "sex"), fit_lavaan(syntax, data, group = "sex"))
  }
})

test_that("stationary effects, predictors and constraints agree with lavaan", {
  set.seed(1702L)
  data <- transform(observe(simulate_lagged(400L, 4L), 1L, 0), z = stats::rnorm(400L))
  fit <- cross_lagged(lone_items, data, traits = TRUE, stationary = TRUE, predictors = ~z)
  syntax <- sub("~ w(.)(.) [+] w(.)", "~ a\\1*w\\1\\2 + b\\1*w\\3", lagged_syntax(4L, 1L, TRUE))
  expect_like_lavaan(fit, fit_lavaan(c(syntax, "tx + ty ~ z"), data), "y_on_x", "by")
  expect_like_lavaan(
    update(fit, constraints = "x_on_y == 0"),
    fit_lavaan(c(syntax, "tx + ty ~ z; bx == 0"), data)
  )
  expect_match(printed(summary(fit)), "From To 1 to 2.*Shares of variance between persons")
})

test_that("Estabrook's Table 11 has the figures of the reference data", {
  fit <- function(model, ...) {
    found <- cross_lagged(
      model,
      nlsy97_depression,
      lags = 2L,
      invariance = "configural",
      residual_covariances = FALSE,
      scaling = "variance",
      ...
    )
    glance(found)$chisq
  }
  equal <- function(one, other) paste0(one, c("", "_lag2"), " == ", other, c("", "_lag2"))
  cross <- equal("negative_on_positive", "positive_on_negative")
  auto <- equal("negative_on_negative", "positive_on_positive")
  found <- c(
    fit(one_factor),
    fit("dep =~ nervous + down + depressed + calm + happy; calm ~~ happy"),
    fit(two_factors),
    fit(two_factors, constraints = "negative_on_positive == 0; negative_on_positive_lag2 == 0"),
    fit(two_factors, constraints = c(cross, auto))
  )
  expect_within(found, c(2427.518, 1849.655, 1430.221, 1441.412, 1432.560), 2e-3)
})

test_that("Equation 16 recovers both structures of Simulation 2", {
  study <- new.env()
  sys.source(system.file("studies", "common.R", package = "longfactor"), study)
  cov <- study$simulation_2_population(
    structure = 2L,
    waves = 3L,
    items = 12L,
    loading = 0.6,
    ratio = 2
  )
  models <- lapply(study$structures(12L), study$as_model)
  data <- moments(cov, 1e6, numeric(36L))
  fit <- cross_lagged(models[["2w"]], data, traits = models[["2b"]], lags = 0L, stationary = TRUE)
  expect_within(glance(fit)$chisq, 0, 1e-4)
  terms <- tidy(fit)[fit$table$role[fit$table$shown] %in% c("loadings", "trait_loadings"), ]
  expect_within(terms$std.all, 0.6 * sqrt((1 + grepl("trait", terms$lhs)) / 3), 1e-4)
  expect_gt(glance(quietly(update(fit, traits = models[["2w"]])))$rmsea, 0.02)
})

test_that("dual change agrees with lavaan, with gaps, several items and groups", {
  set.seed(1703L)
  for (items in c(1L, 3L)) {
    true <- lapply(simulate_dual(600L, 5L), function(own) own + stats::rnorm(length(own), sd = 0.3))
    data <- observe(true, items, 0.4)
    fit <- change_scores(if (items > 1L) three_items else lone_items, data)
    expect_like_lavaan(
      fit,
      fit_lavaan(dual_syntax(5L, items), data),
      c("y_on_x", "x_on_x"),
      c("cy", "bx")
    )
    syntax <- c(
      dual_syntax(5L, items, function(name) sprintf("c(%1$sa, %1$sb)", name)),
      if (items > 1L) at_each("tX1 ~ c(NA, 0)*1")
    )
    expect_like_lavaan(quietly(update(fit, group = "sex")), fit_lavaan(syntax, data, group = "sex"))
  }
})

test_that("a skipped wave is an unobserved step, and the curves are the model's means", {
  set.seed(1704L)
  data <- transform(observe(simulate_dual(400L, 5L), 1L, 0.5), z = stats::rnorm(400L, 3))
  fit <- change_scores(lone_items, panel(data, waves = c(1, 2, 4, 5), times = c(6, 12, 24, 30)))
  syntax <- sub(
    "=~ 1[*] ?(.)_3",
    "=~ 0",
    grep("_3 ~~", dual_syntax(5L, 1L), value = TRUE, invert = TRUE)
  )
  expect_like_lavaan(
    fit,
    fit_lavaan(sub("t(.)3 =~ 0", "t\\13 =~ 0*\\1_1", syntax), data),
    "y_on_x",
    "cy"
  )
  fit <- update(fit, predictors = list(slope = ~z), group = "sex")
  curves <- trajectories(fit, items = TRUE)
  expected <- expected_scores(fit)
  key <- function(table) paste(table$group, table$item, table$time)
  expect_within(curves$estimate, expected$expected[match(key(curves), key(expected))], 1e-6)
  apart <- subset(trajectories(fit, 12, list(z = 0:1)), construct == "x" & group == "f")
  expect_within(
    diff(apart$estimate),
    subset(tidy(fit), lhs == "x_slope" & rhs == "z")$estimate[1L],
    1e-8
  )
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(fit, individuals = 5L)), "ggplot_built")
})

test_that("with two waves the change is the difference, and a factor's is lavaan's", {
  set.seed(1705L)
  true <- simulate_dual(300L, 2L)
  data <- observe(true, 1L, 0.5, 0)
  fit <- change_scores(lone_items, data)
  change <- data$y_2 - data$y_1
  expect_within(
    coef(fit)[c("y_change~1", "y_change~~y_change")],
    c(mean(change), mean((change - mean(change))^2)),
    1e-5
  )
  data <- observe(true, 3L, 0.5)
  peer <- fit_lavaan(
    c(
      strong_syntax(2L),
      "fx2 + fy2 ~ 1; fx1 ~~ fx1 + fx2 + fy1 + fy2
       fx2 ~~ fx2 + fy1 + fy2; fy1 ~~ fy1 + fy2; fy2 ~~ fy2"
    ),
    data
  )
  expect_like_lavaan(quietly(change_scores(three_items, data)), peer, "x_change~1", "fx2~1")
})

test_that("other families recover the effects", {
  set.seed(1706L)
  lagged <- observe(simulate_lagged(1000L, 4L), 1L, 0)
  scored <- function(data, score) replace(data, -ncol(data), lapply(data[-ncol(data)], score))
  counted <- function(x) suppressWarnings(stats::rpois(length(x), exp(0.5 * x)))
  fits <- list(
    cross_lagged(
      lone_items,
      scored(lagged, function(x) findInterval(x, 0:2)),
      traits = TRUE,
      stationary = TRUE,
      ordered = TRUE
    ),
    cross_lagged(
      lone_items,
      scored(lagged, function(x) x > 1),
      traits = TRUE,
      stationary = TRUE,
      ordered = TRUE,
      estimator = "ML"
    ),
    cross_lagged(
      lone_items,
      scored(lagged, counted),
      traits = TRUE,
      stationary = TRUE,
      family = "poisson"
    ),
    change_scores(
      lone_items,
      scored(observe(simulate_dual(600L, 5L), 1L, 0.5), function(x) pmin(x, 6)),
      family = "censored",
      limits = c(NA, 6)
    )
  )
  for (k in seq_along(fits)) {
    expect_within(
      (coef(fits[[k]])[["y_on_x"]] - c(0.2, 0.2, 0.2, 0.15)[k]) /
        sqrt(vcov(fits[[k]])["y_on_x", "y_on_x"]),
      0,
      3
    )
  }
})

test_that("one construct with autoregression and a predictor with gaps gives every result", {
  set.seed(1708L)
  data <- observe(simulate_dual(300L, 5L), 1L, 0.5)
  data$y_2[1:30] <- NA
  for (builder in c(cross_lagged, change_scores)) {
    fit <- quietly(builder(
      lone_items[1L],
      data,
      wave_predictors = ~y,
      residual_covariances = "autoregressive"
    ))
    expect_no_warning(printed(summary(fit)))
    expect_s3_class(equality_tests(fit), "data.frame")
    expect_true(all(r_squared(fit)$r.squared < 1))
  }
})

test_that("too few waves, and intervals that do not suit, are refused by name", {
  set.seed(1707L)
  data <- observe(simulate_lagged(200L, 3L), 1L, 0)
  two <- panel(data, waves = 1:2)
  expect_refusal(cross_lagged(lone_items, two, traits = TRUE), "too_few_waves", "at least 3 waves")
  expect_refusal(
    cross_lagged(lone_items, data, lags = 2L, traits = TRUE),
    "too_few_waves",
    "at least 4 waves"
  )
  expect_refusal(
    change_scores(lone_items, two, proportional = TRUE),
    "too_few_waves",
    "at least 3 waves"
  )
  uneven <- panel(data, times = c(0, 1, pi))
  expect_refusal(
    cross_lagged(lone_items, uneven, stationary = TRUE),
    "bad_times",
    "unequal intervals"
  )
  expect_refusal(change_scores(lone_items, uneven), "bad_times", "one step")
})
