# Simulated scores at four waves.
simulate_waves <- function() {
  withr::local_seed(9L)
  level <- stats::rnorm(200L)
  draw <- function() sapply(1:4, function(wave) level + 0.2 * wave + stats::rnorm(200L))
  data.frame(u = draw(), v = draw())
}

test_that("calendar months and years are equal steps", {
  wide <- simulate_waves()
  fit_steps <- function(times) {
    visits <- panel(wide, times = times)
    fits <- quietly(list(
      change_scores(list(u = "u"), visits),
      cross_lagged(list(u = "u", v = "v"), visits, stationary = TRUE)
    ))
    c(lapply(fits, logLik), nrow(as.matrix(embed_panel(visits, 2L, NULL))))
  }
  expected <- fit_steps(0:3)
  schedules <- list(
    seq(as.Date("2022-10-15"), by = "year", length.out = 4L),
    seq(as.Date("2023-12-05"), by = "month", length.out = 4L),
    seq(as.Date("2020-01-01"), by = "quarter", length.out = 4L) - 1,
    seq(as.POSIXct("2021-02-01", "Europe/Paris"), by = "month", length.out = 4L)
  )
  for (dates in schedules) {
    expect_within(fit_steps(dates), expected, 1e-5)
  }
  expect_identical(equalize_calendar_months(c(0, 27, 62, 90)), c(0, 27, 62, 90))
})

test_that("a duration counts in its own unit, and new persons' in the fit's", {
  long <- stats::reshape(simulate_waves(), 1:8, direction = "long", sep = ".")
  long$elapsed <- 6 * long$time + sin(seq_len(800L))
  fit_visits <- function(long) {
    sogmm(list(u = "u"), panel(long, id = "id", own_times = "elapsed"), random = "intercept")
  }
  durations <- transform(long, elapsed = as.difftime(elapsed, units = "hours"))
  fit <- fit_visits(durations)
  expect_within(coef(fit), coef(fit_visits(long)), 1e-8)
  expect_match(printed(fit), "hours")
  units(durations$elapsed) <- "mins"
  expect_within(predict(fit, durations), predict(fit), 1e-8)

  wide <- transform(simulate_waves(), delay = as.difftime(v.1, units = "weeks"))
  fit <- fit_sem("f =~ u.1 + u.2 + u.3; f ~ delay", wide)
  units(wide$delay) <- "days"
  expect_within(predict(fit, wide), predict(fit), 1e-8)
})

test_that("labels of undeclared encoding, and one-column matrices, are read as plain columns", {
  wide <- simulate_waves()
  wide$city <- c("Z\u00fcrich", "\u6771\u4eac")
  model <- "f =~ u.1 + u.2 + u.3 + u.4"
  expected <- fit_sem(model, wide, group = "city")
  skip_if_not(l10n_info()[["UTF-8"]])
  Encoding(wide$city) <- "unknown"
  wide$u.1 <- scale(wide$u.1, FALSE, FALSE)
  fit <- fit_sem(model, wide, group = "city")
  expect_identical(fit$groups, expected$groups)
  expect_identical(coef(fit), coef(expected))

  answers <- data.frame(lapply(simulate_waves()[1:4], findInterval, 0:1))
  matrices <- replace(answers, TRUE, lapply(answers, as.matrix))
  expect_identical(
    coef(fit_sem(model, matrices, ordered = TRUE)),
    coef(fit_sem(model, answers, ordered = TRUE))
  )
})
