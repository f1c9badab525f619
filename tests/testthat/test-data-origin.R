# Simulated patients, with a record number and an unused lab value that no result may contain.
simulate_patients <- function(count = 150L) {
  withr::local_seed(7L)
  level <- rep(c(0, 4), length.out = count) + stats::rnorm(count)
  data.frame(
    id = seq_len(count),
    pain = sapply(1:4, function(wave) level + 0.3 * wave + stats::rnorm(count)),
    sleep = sapply(1:4, function(wave) level + stats::rnorm(count)),
    mood = sapply(1:4, function(wave) level + stats::rnorm(count)),
    dose = level + stats::rnorm(count),
    ward = rep(c("east", "east", "west"), length.out = count),
    record = paste0("SECRET-", seq_len(count)),
    lab = 987654.321 + seq_len(count)
  )
}

reshape_patients <- function(wide) {
  long <- stats::reshape(wide, 2:13, direction = "long", timevar = "visit", sep = ".")
  long$note <- paste0("SECRET-", seq_len(nrow(long)))
  long$stress <- sin(seq_len(nrow(long)))
  long
}

count_secrets <- function(object) {
  bytes <- serialize(object, NULL)
  patterns <- list(charToRaw("SECRET-"), writeBin(987654.321 + 5, raw(), endian = "big"))
  sum(lengths(lapply(patterns, grepRaw, bytes, fixed = TRUE, all = TRUE)))
}

test_that("no result contains a column that its model does not use", {
  wide <- simulate_patients()
  expect_identical(count_secrets(wide), 151L)
  rownames(wide) <- wide$record
  wide$dose <- scale(as.matrix(wide["dose"]))
  long <- panel(reshape_patients(wide), id = "id", wave = "visit")
  items <- list(f = c("pain", "sleep", "mood"))
  syntax <- "f =~ pain.1 + pain.2 + pain.3 + pain.4"
  twins <- transform(simulated_twins, record = "SECRET-1")
  growth <- quietly(sogmm(
    list(f = "pain"),
    long,
    growth_predictors = ~dose,
    wave_predictors = ~stress
  ))
  results <- quietly(list(
    growth,
    summary(growth),
    trajectories(growth),
    fit_sem(syntax, wide, auxiliary = ~dose),
    fit_sem("f =~ pain_1 + pain_2 + pain_3", long),
    do.call(fit_sem, list(syntax, wide)),
    mmod(items, long, embed = 3L),
    mmod(items, wide, group = "ward"),
    cross_lagged(list(a = "pain", b = "sleep"), long),
    change_scores(list(a = "pain"), wide),
    fit_twin("happy", twins, covariates = ~sex),
    invariance(items, long),
    compare_classes(list(f = "pain"), wide, classes = 1:2, seed = 1L),
    compare_factors(wide, 1L, items = paste0("pain.", 1:4)),
    explore_mmod(long, items = items$f)
  ))
  expect_identical(vapply(results, count_secrets, 0L), integer(length(results)))
})

test_that("a checkpoint stores no data, and detects a change in them", {
  patients <- simulate_patients()
  directory <- withr::local_tempdir()
  generate <- function(cell) patients[sample.int(150L, 20L), ]
  analyse <- function(data, cell) list(mean = mean(data$dose))
  run <- function() run_study(data.frame(k = 1L), generate, analyse, 2L, checkpoint = directory)
  expected <- run()
  expect_identical(count_secrets(lapply(list.files(directory, full.names = TRUE), readRDS)), 0L)
  expect_identical(run(), expected)
  patients$dose[3L] <- 0
  expect_refusal(run(), "bad_checkpoint", "patients")
})

test_that("update() finds other columns in the caller's unchanged data", {
  wide <- simulate_patients()
  long <- reshape_patients(wide)
  model <- list(f = "pain")
  expected <- coef(sogmm(model, wide, growth_predictors = ~dose))
  fits <- list(
    sogmm(model, wide),
    (function(sample) sogmm(model, panel(sample, id = "id", wave = "visit")))(long),
    sogmm(model, wide[wide$id > 0L, ]),
    sogmm(model, panel(long, id = "id", wave = "visit")),
    update(sogmm(model, wide, growth_predictors = ~ward), growth_predictors = NULL),
    update(sogmm(model, wide[1:90, ]), data = wide),
    attr(compare_classes(model, wide, classes = 1L), "fits")[[1L]]
  )
  for (fit in lapply(fits, update, growth_predictors = ~dose)) {
    expect_within(coef(fit), expected, 1e-6)
  }
  expect_within(
    coef(update(fits[[4L]], list(f = "mood"))),
    coef(sogmm(list(f = "mood"), wide)),
    1e-6
  )
  expect_identical(augment(fits[[1L]])$record, wide$record)
  wide$copy <- wide$dose
  expect_within(coef(update(fits[[1L]], growth_predictors = ~copy)), expected, 1e-6)
  expect_refusal(update(fits[[1L]], growth_predictors = ~doze), "unknown_name", "dose")
})

test_that("changed or absent data are refused, and `data` replaces them", {
  wide <- simulate_patients()
  long <- reshape_patients(wide)
  original <- list(wide = wide, long = long)
  fit <- sogmm(list(f = "pain"), wide)
  long_fit <- sogmm(list(f = "pain"), panel(long, id = "id", wave = "visit", times = c(0, 1, 3, 7)))
  expected <- coef(update(long_fit, growth_predictors = ~dose))
  for (wide in list(wide[150:1, ], wide[-1L, ], transform(wide, dose = rev(dose)))) {
    expect_refusal(update(fit, growth_predictors = ~dose), "unavailable_data", "have changed")
  }
  rm(wide, long)
  expect_refusal(update(fit, growth_predictors = ~dose), "unavailable_data", "give `data`")
  expect_message(augment(fit), "only the model's columns")
  expect_within(coef(update(fit)), coef(fit), 1e-8)
  refitted <- update(long_fit, growth_predictors = ~dose, data = original$long)
  expect_within(coef(refitted), expected, 1e-6)
})

test_that("further columns are matched to the fit's persons by id", {
  wide <- simulate_patients()
  fit <- sogmm(list(f = "pain"), panel(wide, id = "id"))
  expect_identical(resolve_fit_columns(fit, "dose")$columns$dose, wide$dose)
  expect_identical(resolve_fit_columns(fit, "dose", wide[150:1, ])$columns$dose, wide$dose)
  edited <- transform(wide, pain.2 = rev(pain.2))
  expect_refusal(resolve_fit_columns(fit, "dose", edited), "changed_data", "pain.2")
  unkeyed <- sogmm(list(f = "pain"), wide)
  expect_refusal(resolve_fit_columns(unkeyed, "dose", wide[150:1, ]), "changed_data", "row order")
})

test_that("`ordered` may name items that only a later update() adds", {
  answers <- data.frame(lapply(simulate_patients()[2:6], findInterval, c(1, 4)))
  fit <- fit_sem("f =~ pain.1 + pain.2 + pain.3", answers, ordered = names(answers))
  larger <- update(update(fit), "f =~ pain.1 + pain.2 + pain.3 + pain.4")
  expect_named(larger$options$categories, paste0("pain.", 1:4))
})

test_that("twin data with a row for each twin are found again", {
  long <- stats::reshape(
    simulated_twins[c("zygosity", "happy_T1", "happy_T2", "sex_T1", "sex_T2")],
    2:5,
    direction = "long",
    sep = "_",
    idvar = "pair"
  )
  fit <- fit_twin("happy", long, family = "pair")
  expected <- fit_twin("happy", long, family = "pair", covariates = ~sex)
  expect_within(coef(update(fit, covariates = ~sex)), coef(expected), 1e-6)
})
