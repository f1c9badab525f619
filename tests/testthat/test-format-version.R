# Each file holds fits that a released version saved. A new format gets a new file.
test_that("fits in every released format still print, predict and refit", {
  files <- list.files(test_path("formats"), full.names = TRUE)
  expect_true(paste0("format-", format_version, ".rds") %in% basename(files))
  for (fit in unlist(lapply(files, readRDS), recursive = FALSE)) {
    expect_match(printed(summary(fit)), "Log-likelihood|WLSMV")
    expect_identical(nrow(predict(fit)), 150L)
    set.seed(1)
    expect_within(coef(quietly(update(fit))), coef(fit), 1e-3)
    expect_match(describe_provenance(as_fit(fit))[1L], "longfactor")
  }
})

test_that("an upgraded fit has the results that it was saved with", {
  for (fit in unlist(
    lapply(test_path("formats", paste0("format-", 1:3, ".rds")), readRDS),
    FALSE
  )) {
    saved <- fit$results
    expect_within(coef(fit), saved$theta, 1e-6)
    errors <- sqrt(diag(vcov(fit)))
    known <- which(errors > 0)
    expect_within(errors[known] / sqrt(diag(saved$covariance))[known], 1, 1e-4)
    fields <- function(fit) setdiff(names(Filter(length, unclass(fit))), "occasions")
    expect_setequal(fields(as_fit(fit)), fields(quietly(update(fit))))
    expect_s3_class(ggplot2::autoplot(fit), "ggplot")
    expect_identical(nrow(simulate(fit)[[1L]]), 150L)
    expect_type(methods_paragraph(as_fit(fit)), "character")
  }
  later <- replace(fit, "format_version", format_version + 1L)
  expect_refusal(summary(later), "bad_argument", "later version")
})

test_that("a fit of format 4 keeps all of its columns, and its update only the model's", {
  saved <- readRDS(test_path("formats", "format-4.rds"))
  for (fit in saved) {
    upgraded <- as_fit(fit)
    expect_identical(upgraded$format_version, format_version)
    expect_identical(data_source(upgraded$data), data_source(fit$data))
    unchanged <- setdiff(names(fit$results), "indices")
    expect_identical(upgraded$results[unchanged], fit$results[unchanged])
    expect_identical(upgraded$results$indices$chisq, fit$results$indices$chisq)
  }
  change <- Find(function(fit) inherits(fit, "longfactor_change_scores"), saved)
  expect_true("teacher1" %in% names(augment(change)))
  updated <- quietly(update(change, predictors = ~sex))
  expect_setequal(source_names(updated$data$source), c("id", "sex", change$variables$outcomes))
})

test_that("a long panel of format 4 gains its wave values, and keeps its durations in days", {
  long <- expand.grid(visit = c(2, 4, 8), id = 1:5)
  long$y <- sin(1:15)
  long$elapsed <- as.difftime(long$visit, units = "weeks")
  current <- panel(long, id = "id", wave = "visit", own_times = "elapsed")
  upgraded <- upgrade_panel(replace(current, c("wave_values", "time_unit"), NULL))
  expect_identical(upgraded$wave_values, c(2, 4, 8))
  expect_identical(own_time_matrix(upgraded), 7 * own_time_matrix(current))
})

test_that("formulas of format 4 keep their centres, and the offsets that they ignored stay out", {
  withr::local_seed(2L)
  data <- data.frame(y = stats::rnorm(90L) + matrix(stats::rnorm(270L), 90L), x = 1:90, z = 90:1)
  formula <- ~ I(x - mean(x))
  fit <- sogmm(list(y = "y"), data, random = "intercept", growth_predictors = formula)
  old <- replace(fit, c("format_version", "data"), list(4L, panel_of(data, "y")))
  old$predictors$growth$terms <- stats::terms(~ I(x - mean(x)) + offset(z))
  expect_identical(predict(old, data[1:2, ]), predict(fit, data[1:2, ]))
})
