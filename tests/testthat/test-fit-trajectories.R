ageing <- panel(simulated_ageing, id = "id", own_times = "age")

test_that("curves and their limits are nlme's predictions", {
  skip_if_not_installed("nlme")
  fit <- sogmm(
    list(recall = "recall"),
    ageing,
    shape = "quadratic",
    random = "intercept",
    growth_predictors = list(intercept = ~education, slope = ~sex),
    wave_predictors = ~ill,
    origin = 75
  )
  at <- list(education = c("basic", "higher"), sex = "woman", ill = 0:1)
  curves <- trajectories(fit, c(66, 80, 93), at)
  expect_named(
    curves,
    c("class", "time", names(at), "estimate", "std.error", "conf.low", "conf.high")
  )
  long <- transform(simulated_ageing, t = age - 75, woman = as.double(sex == "woman"))
  peer <- nlme::lme(recall ~ t + I(t^2) + education + ill + t:woman, long, ~ 1 | id, method = "ML")
  design <- with(curves, cbind(1, time - 75, (time - 75)^2, education == "higher", ill, time - 75))
  expect_within(curves$estimate, design %*% nlme::fixef(peer), 1e-4)
  expect_within(curves$std.error / sqrt(rowSums(design %*% stats::vcov(peer) * design)), 1, 0.02)
  spread <- trajectories(fit, 80, band = "persons")
  expect_within(
    spread$persons.high - spread$estimate,
    1.959964 * sqrt(nlme::getVarCov(peer)[1L]),
    1e-2
  )
  expect_refusal(trajectories(fit, at = list(height = 1)), "unknown_name", "education")
  expect_refusal(trajectories(fit, at = list(sex = "other")), "bad_variable", "other")
})

test_that("an item's curve is its expected score at the waves, for any shape and family", {
  children <- panel(simulated_externalizing[1:300, ], id = "id", times = c(0, 2, 3, 4))
  cuts <- stats::quantile(as.matrix(children), 1:2 / 3, na.rm = TRUE)
  answers <- panel(
    data.frame(lapply(data.frame(as.matrix(children)), findInterval, cuts)),
    times = c(0, 2, 3, 4)
  )
  ext <- list(f = c("mother", "father", "teacher"))
  fits <- list(
    sogmm(ext, children, shape = "basis", partial = "teacher", group = "sex"),
    sogmm(ext, answers, ordered = TRUE, random = "intercept"),
    sogmm(
      ext[1L],
      answers,
      family = "poisson",
      random = FALSE,
      residual_covariances = "autoregressive",
      disturbances = "none"
    )
  ) |>
    suppressWarnings() |>
    quietly()
  for (fit in fits) {
    curves <- trajectories(fit, items = TRUE)
    expected <- expected_scores(fit)
    key <- function(table) paste(table$group, table$item, table$time)
    expect_within(curves$estimate, expected$expected[match(key(curves), key(expected))], 1e-6)
  }
  expect_refusal(trajectories(fits[[1L]], 1), "bad_times", "between")
})

test_that("limits stay within an item's range", {
  found <- curve_limits(
    list(values = c(0.02, 3, 1), errors = c(0.02, 1, 1)),
    2,
    rbind(0:1, c(0, Inf), c(-Inf, Inf))
  )
  expect_within(
    found[[1L]],
    c(stats::plogis(stats::qlogis(0.02) - 2 / 0.98), 3 * exp(-2 / 3), -1),
    1e-12
  )
})

test_that("a class is drawn only where it has persons, under the user's names", {
  set.seed(1520L)
  visits <- simulate_visits(300L, 6L, straight, share = 0.3)
  visits <- stats::setNames(
    visits[!visits$rare | visits$time < 5, c("id", "time", "y")],
    c("id", "years", "mood")
  )
  fit <- quietly(sogmm(
    list(mood = "mood"),
    panel(visits, id = "id", own_times = "years"),
    classes = 2L
  ))
  drawn <- ggplot2::autoplot(fit, band = "confidence")
  ends <- tapply(drawn$data$time, drawn$data$component, max)
  expect_lt(ends[[1L]], ends[[2L]] - 1.5)
  expect_identical(drawn$labels[c("x", "y")], list(x = "years", y = "mood"))
  expect_match(drawn$labels$caption, "confidence limits")
  expect_match(ggplot2::autoplot(fit)$labels$caption, "persons' own curves")
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(trajectories(fit))), "ggplot_built")
})
