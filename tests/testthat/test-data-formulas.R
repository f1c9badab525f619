# Simulated long data, in which 15% of the later visits are missing if `dropout` is TRUE.
simulate_clinic <- function(dropout = FALSE, count = 200L) {
  withr::local_seed(11L)
  long <- expand.grid(year = c(0, 1, 3, 4), id = seq_len(count))
  long$bmi <- stats::rnorm(count, 26, 4)[long$id]
  long$area <- stats::runif(count, 1, 5)[long$id]
  long$hours <- stats::runif(nrow(long), 5, 10) * (1 + long$year)
  long$load <- stats::rnorm(nrow(long))
  level <- stats::rnorm(count, 0, 0.5)[long$id]
  long$score <- level +
    0.1 * long$bmi +
    (0.4 - 0.1 * long$year) * long$load +
    long$area +
    stats::rnorm(nrow(long))
  long$events <- stats::rpois(nrow(long), long$hours * long$area * exp(level - 2 - 0.1 * long$year))
  long[!(dropout & long$year > 0 & stats::runif(nrow(long)) < 0.15), ]
}

fit_clinic <- function(long, item = "score", ...) {
  visits <- panel(long, id = "id", wave = "year")
  quietly(sogmm(list(y = item), visits, random = "intercept", ...))
}

test_that("offsets give lme4's estimates and likelihood", {
  skip_if_not_installed("lme4")
  for (long in list(simulate_clinic(), simulate_clinic(dropout = TRUE))) {
    fit <- fit_clinic(long, wave_predictors = ~ load + offset(area), residuals = "equal")
    reference <- lme4::lmer(score ~ year + load + offset(area) + (1 | id), long, REML = FALSE)
    expect_within(logLik(fit), logLik(reference), 1e-4)
    expect_within(attr(logLik(fit), "df"), attr(logLik(reference), "df"), 0)

    counts <- fit_clinic(
      long,
      "events",
      family = "poisson",
      wave_predictors = ~ offset(log(hours)),
      growth_predictors = ~ offset(log(area))
    )
    formula <- events ~ year + offset(log(hours * area)) + (1 | id)
    expected <- lme4::fixef(lme4::glmer(formula, long, stats::poisson, nAGQ = 15L))
    expect_within(coef(counts)[1:2], expected, 1e-3)
    curve <- trajectories(counts, times = 2, at = list(hours = 1, area = exp(1)))
    expect_within(curve$estimate, sum(expected * 1:2) + 1, 2e-3)
    expect_within(predict(counts, long[long$id == 3L, ])[-1L], predict(counts)[3L, -1L], 1e-6)
    expect_match(printed(summary(counts)), "Growth factors")
    expect_within(
      mean(simulate(counts, seed = 1L)[[1L]]$events_0),
      mean(long$events[!long$year]),
      0.6
    )
  }
})

test_that("an offset of a normal outcome is the same as subtracting it", {
  twins <- transform(simulated_twins, shift_T1 = sin(seq_along(age)), shift_T2 = cos(age))
  shifted <- transform(twins, happy_T1 = happy_T1 + shift_T1, happy_T2 = happy_T2 + shift_T2)
  fit <- quietly(fit_twin("happy", shifted, covariates = ~ sex + offset(shift)))
  expect_within(coef(fit), coef(quietly(fit_twin("happy", twins, covariates = ~sex))), 1e-4)
  expect_match(printed(summary(fit)), "offset(shift)", fixed = TRUE)

  long <- transform(simulate_clinic(), score = score + (1 + sin(id)) * (1 - 0.6^year) * 4)
  fit_change <- function(long, ...) {
    quietly(change_scores(list(y = "score"), panel(long, id = "id", wave = "year"), ...))
  }
  fit <- fit_change(transform(long, score = score + hours), wave_predictors = ~ offset(hours))
  expect_within(logLik(fit), logLik(fit_change(long)), 1e-4)
})

test_that("lagged effects do not carry a count's exposure on", {
  for (long in list(simulate_clinic(), simulate_clinic(dropout = TRUE))) {
    long <- long[long$year < 4, ]
    fit_exposure <- function(long) {
      quietly(cross_lagged(
        list(y = "events"),
        panel(long, id = "id", wave = "year"),
        family = "poisson",
        wave_predictors = ~ offset(log(hours))
      ))
    }
    fit <- fit_exposure(long)
    expect_setequal(fit$table$lhs[grepl("^offset", fit$table$rhs)], paste0("events_", c(0, 1, 3)))
    expect_within(logLik(fit_exposure(transform(long, hours = 60 * hours))), logLik(fit), 1e-2)
  }
})

test_that("a term means in prediction what it meant in the fit", {
  long <- simulate_clinic()
  at <- list(bmi = c(20, 33))
  curves <- function(formula) {
    trajectories(fit_clinic(long, growth_predictors = formula), times = 2, at = at)$estimate
  }
  centre <- 25
  degree <- 2L
  linear <- c(~ scale(bmi), ~ I(bmi - mean(bmi)), ~ I((bmi - centre) / stats::sd(bmi)))
  quadratic <- c(~ poly(bmi, degree), ~ bmi + I(scale(bmi, TRUE, FALSE)^2))
  expect_within(lapply(linear, curves), rep(curves(~bmi), 3L), 1e-4)
  expect_within(lapply(quadratic, curves), rep(curves(~ bmi + I(bmi^2)), 2L), 1e-4)

  long$basis <- stats::poly(long$bmi, 2L)
  wide <- long[long$year == 0, c("basis", "area")]
  wide[paste0("score_", 1:4)] <- matrix(long$score, ncol = 4L, byrow = TRUE)
  wide$zone <- c("a", "b", "c", "c")
  formula <- ~ basis + relevel(factor(zone), "c")
  fit <- quietly(sogmm(list(y = "score"), wide, growth_predictors = formula))
  expect_within(predict(fit, wide[1:2, ]), predict(fit)[1:2, ], 1e-8)

  incomplete <- simulate_clinic(dropout = TRUE)
  fit <- fit_clinic(
    incomplete,
    growth_predictors = ~ I(bmi > stats::median(bmi)),
    wave_predictors = ~ poly(load, 2)
  )
  one <- predict(fit, incomplete[incomplete$id == 7L, ])
  expect_within(one[-1L], predict(fit)[7L, -1L], 1e-8)
})

test_that("a constant does not stand in for a column that the fit dropped", {
  long <- simulate_clinic()
  fit <- quietly(sogmm(list(y = "score"), panel(long, id = "id", wave = "year")))
  area <- 3
  updated <- quietly(update(fit, growth_predictors = ~ I(load_0 / area)))
  expect_identical(updated$arguments$growth_predictors, "~I(load_0/area)")
})

test_that("a term that depends on the sample is fitted, and refused for new values", {
  long <- simulate_clinic()
  fit <- fit_clinic(long, growth_predictors = ~ rank(bmi))
  expect_identical(predict(fit, long), predict(fit))
  expect_refusal(predict(fit, long[long$id < 9L, ]), "unsupported_term", "rank(bmi)")
  expect_refusal(trajectories(fit, at = list(bmi = 30)), "unsupported_term", "rank(bmi)")
  within_person <- fit_clinic(long, wave_predictors = ~ I(load - ave(load, id)))
  expect_within(predict(within_person, long[1:8, ])[-1L], predict(within_person)[1:2, -1L], 1e-8)
})

test_that("the wave column gives lme4's interaction and predictions", {
  skip_if_not_installed("lme4")
  long <- simulate_clinic(dropout = TRUE)
  fit <- fit_clinic(long, wave_predictors = ~ load + load:year, residuals = "equal")
  reference <- lme4::lmer(score ~ year * load + (1 | id), long, REML = FALSE)
  expect_within(logLik(fit), logLik(reference), 1e-4)
  expected <- predict(reference, data.frame(year = c(0, 2, 4), load = 1.5), re.form = NA)
  expect_within(trajectories(fit, c(0, 2, 4), list(load = 1.5))$estimate, expected, 1e-3)
  expect_within(predict(fit, long[long$id == 5L, ])[-1L], predict(fit)[5L, -1L], 1e-8)
  expect_within(logLik(quietly(update(fit, data = long))), logLik(fit), 1e-6)

  labelled <- fit_clinic(transform(long, year = paste0("Y", year)), wave_predictors = ~ load:year)
  free <- fit_clinic(long, wave_predictors = ~load, wave_effects = "free")
  expect_within(logLik(labelled), logLik(free), 1e-4)

  change <- quietly(change_scores(list(y = "score"), fit$data, wave_predictors = ~ load:year))
  curves <- trajectories(change, at = list(load = 0:1), items = TRUE)$estimate
  effect <- coef(change)[grep("load:year", names(coef(change)))]
  expect_within(curves[5:8] - curves[1:4], effect * c(0, 1, 3, 4), 1e-6)
})

test_that("terms that no model implements are refused by name", {
  long <- simulate_clinic()
  formulas <- c(~ load + (1 | id), ~ lag(load), ~ 0 + load, ~., ~ load * offset(hours))
  terms <- c("1 | id", "lag(load)", "0 or -1", "`.`", "offset(hours)")
  for (k in seq_along(terms)) {
    expect_refusal(fit_clinic(long, wave_predictors = formulas[[k]]), "unsupported_term", terms[k])
  }
  expect_refusal(fit_clinic(long, growth_predictors = ~year), "bad_variable", "`wave_predictors`")
  for (name in c("class_predictors", "auxiliary")) {
    arguments <- stats::setNames(list(~ bmi + offset(area)), name)
    expect_refusal(do.call(fit_clinic, c(list(long), arguments)), "unsupported_term", name)
  }
})
