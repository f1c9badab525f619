set.seed(1501L)
visits <- simulate_visits(150L, 6L, straight)
fit <- grow(visits, wave_predictors = ~x)

test_that("the order of rows, dates and an id in two columns change nothing", {
  shuffled <- transform(visits, study = id %% 3L, id = id %/% 3L)[sample.int(nrow(visits)), ]
  both <- panel(shuffled, id = c("study", "id"), own_times = "time")
  again <- grow(both, wave_predictors = ~x)
  expect_within(coef(again), coef(fit), 1e-5)
  expect_named(predict(again)[1:2], c("study", "id"))
  dated <- grow(
    transform(visits, time = as.POSIXct("2001-01-01", "UTC") + time * 86400 * 365),
    wave_predictors = ~x
  )
  expect_within(logLik(dated), logLik(fit), 1e-6)
  curve <- trajectories(dated, as.Date("2001-01-01") + 365 * 2:3)
  expect_s3_class(curve$time, "Date")
  expect_within(curve$estimate, trajectories(fit, 2:3)$estimate, 1e-5)
  pairs <- data.frame(a = c("x/y", "x"), b = c("z", "y/z"), y1 = 1:2, y2 = 3:4)
  expect_identical(nrow(as.matrix(panel(pairs, id = c("a", "b")))), 2L)
})

test_that("rows without a time, and ties, are reported", {
  expect_message(by_visit(replace(visits, cbind(1:2, 2L), NA)), "Dropped 2 rows with no time")
  expect_message(
    tied <- by_visit(visits[c(1L, seq_len(nrow(visits))), ]),
    "Kept 1 row with the same time"
  )
  expect_refusal(grow(tied, residual_covariances = "autoregressive"), "own_times", "rise")
  expect_refusal(panel(visits, own_times = "time"), "bad_argument", "id")
  expect_match(printed(by_visit(visits)), "150 persons with 1 to 6 visits, at time")
})

test_that("new persons are scored, and simulated ones refitted, from their visits", {
  few <- visits[visits$id %in% 3:4, ]
  expect_within(predict(fit, few), predict(fit)[3:4, ], 1e-8)
  drawn <- simulate(fit, seed = 1L)[[1L]]
  expect_identical(sum(!is.na(drawn[paste0("y_", 1:6)])), nrow(visits))
  expect_silent(update(fit, data = drawn))
})

test_that("a predictor that changes is refused where a fixed one is needed", {
  expect_refusal(grow(visits, growth_predictors = ~x), "bad_variable", "wave_predictors")
  expect_refusal(
    grow(visits, classes = 2L, class_predictors = ~x),
    "bad_variable",
    "changes within"
  )
})

test_that("dropouts are those who could have been seen", {
  # Two cohorts that overlap at one age, of which ten persons leave.
  cohorts <- data.frame(
    id = rep(1:100, each = 3L),
    age = c(rep(10:12, 50L), rep(12:14, 50L)),
    y = stats::rnorm(300L)
  )
  cohorts <- cohorts[-3L * c(1:5, 51:55), ]
  exact <- transform(cohorts, age = age + stats::runif(290L, -0.1, 0.1))
  for (data in list(
    panel(cohorts, id = "id", wave = "age"),
    panel(exact, id = "id", own_times = "age")
  )) {
    left <- attr(describe_panel(data), "attrition")
    expect_identical(c(left$completers[1L], left$dropouts[1L]), c(90, 10))
  }
  described <- describe_panel(data)
  expect_identical(sum(described$n), 290)
  expect_match(printed(described), "Persons by age")
})
