set.seed(1L)
survey <- cbind(pupils, w = stats::rexp(nrow(pupils)) + 0.2, class = rep_len(1:60, nrow(pupils)))
narrow <- "visual =~ x1 + a*x2 + a*x3; verbal =~ x4 + b*x5 + b*x6; speed =~ x7 + c*x8 + c*x9"
by_lavaan <- function(syntax, data, ...) {
  suppressWarnings(lavaan::sem(syntax, data, ..., estimator = "MLR", missing = "ml"))
}

test_that("MLR gives Mplus's figures for hs_missing, and lavaan's for NLSY97", {
  fit <- fit_sem(abilities, read_reference("mplus/hs_missing.csv"), estimator = "MLR")
  expect_within(glance(fit)[c("logLik", "chisq", "df")], c(-3507.165, 85.834, 24), 0.01)
  responses <- nlsy97_panel(read_reference("nlsy97_extract.csv"))
  fit <- quietly(mmod(two_factors, responses, estimator = "MLR"))
  expect_within(glance(fit)[c("chisq", "chisq.unscaled")], c(733.935, 962.549), 0.01)
  expect_match(printed(fit), "Scaled chi-square 733.9")
})

test_that("MLR, weights and clusters are lavaan's, with groups, covariates and missing data", {
  mimic <- paste(abilities, "; visual ~ ageyr; verbal ~ ageyr; speed ~ ageyr")
  for (data in list(survey, with_holes(survey, paste0("x", 1:9), 0.1))) {
    ours <- function(syntax, ...) quietly(fit_sem(syntax, data, ...))
    expect_scaled_like_lavaan(ours(abilities, estimator = "MLR"), by_lavaan(abilities, data))
    expect_scaled_like_lavaan(
      ours(abilities, estimator = "MLR", group = "school"),
      by_lavaan(abilities, data, group = "school")
    )
    expect_scaled_like_lavaan(ours(mimic, estimator = "MLR"), by_lavaan(mimic, data))
    expect_scaled_like_lavaan(
      ours(abilities, weights = "w"),
      by_lavaan(abilities, data, sampling.weights = "w")
    )
    expect_scaled_like_lavaan(
      ours(abilities, cluster = "class"),
      by_lavaan(abilities, data, cluster = "class")
    )
  }
})

test_that("weighted WLSMV is lavaan's", {
  answers <- cbind(as_answers(survey[paste0("x", 1:9)]), survey["w"])
  theirs <- lavaan::sem(abilities, answers, sampling.weights = "w")
  expect_scaled_like_lavaan(fit_sem(abilities, answers, weights = "w"), theirs)
})

test_that("the scaled difference test is lavaan's (Satorra and Bentler, 2001)", {
  wide <- fit_sem(abilities, survey, estimator = "MLR")
  theirs <- lavaan::lavTestLRT(by_lavaan(abilities, survey), by_lavaan(narrow, survey))
  expect_within(anova(wide, update(wide, narrow))$statistic[2L], theirs[2L, "Chisq diff"], 0.01)
  expect_refusal(anova(wide, fit_sem(narrow, survey)), "different_data", "estimator")
})

test_that("whole weights are repeated rows, and copies in a cluster add nothing", {
  survey$w <- rep_len(1:3, nrow(survey))
  repeated <- survey[rep(seq_len(nrow(survey)), survey$w), ]
  twice <- rbind(survey, survey)
  profile <- "x4 ~~ a*x4; x5 ~~ b*x5; x6 ~~ c*x6"
  cases <- list(
    list(abilities),
    list(profile, classes = 2L),
    list("f =~ x1 + x2 + x3 + x4", estimator = "ULSMV"),
    list("f =~ x1 + x2 + x3 + x4", link = "logit")
  )
  for (k in seq_along(cases)) {
    fit <- function(data, ...) {
      if (k > 2L) {
        data[paste0("x", 1:4)] <- lapply(
          data[paste0("x", 1:4)],
          cut,
          c(-1, 2, 4, 5.5, 10),
          ordered = TRUE
        )
      }
      set.seed(1L)
      do.call(fit_sem, c(cases[[k]], list(data = data, ...)))
    }
    expect_within(coef(fit(survey, weights = "w")), coef(fit(repeated)), 1e-3)
    if (k == 2L) {
      shares <- function(...) classification(fit(...))[c("proportions", "entropy")]
      expect_within(shares(survey, weights = "w"), shares(repeated), 1e-4)
    }
    errors <- function(data) sqrt(diag(vcov(fit(data, cluster = "id"))))
    expect_within(errors(twice) / errors(survey), 1, 5e-3)
  }
})

test_that("bad weights are refused, and persons without one are counted", {
  survey$w[1:3] <- c(NA, 0, 0)
  expect_message(fit <- fit_sem(abilities, survey, weights = "w"), "Dropped 3 persons with no pos")
  expect_identical(nobs(fit), 298)
  expect_identical(nrow(predict(fit, pupils)), 301L)
  survey$w[1L] <- -1
  expect_refusal(fit_sem(abilities, survey, weights = "w"), "bad_variable", "negative")
  expect_refusal(mmod(two_factors, nlsy97_depression, estimator = "MLR"), "bad_argument", "raw")
})

test_that("bootstrap intervals are those of lm() on resamples, on any number of threads", {
  fit <- fit_sem("x4 ~ a*x1; x6 ~ b*x4 + x1; indirect := a*b", pupils)
  interval <- function(threads) {
    withr::local_options(longfactor.threads = threads)
    set.seed(1L)
    confint(fit, "indirect", method = "bootstrap", draws = 2000L)
  }
  products <- replicate(2000L, {
    drawn <- as.matrix(pupils[c("x1", "x4", "x6")])[sample(301L, replace = TRUE), ]
    slope <- function(y, x) stats::lm.fit(cbind(1, drawn[, x]), drawn[, y])$coefficients[[2L]]
    slope("x4", "x1") * slope("x6", c("x4", "x1"))
  })
  expect_within(interval(2L), stats::quantile(products, c(0.025, 0.975)), 0.01)
  expect_identical(interval(1L), interval(2L))
})

test_that("embedding is the fit to windows made by embed(), clustered by person", {
  set.seed(2L)
  case <- simulate_panel(40L, 4L, 12L, 1L, loading = 0.8)
  series <- panel(case$data)
  windows <- do.call(
    rbind,
    lapply(1:40, function(person) {
      days <- matrix(unlist(case$data[person, ]), 12L, byrow = TRUE)
      cbind(person, stats::embed(days, 3L))
    })
  )
  colnames(windows) <- c("person", paste0("y", 1:4, "_", rep(3:1, each = 4L)))
  fit <- mmod(case$model, series, embed = 3L)
  expected <- mmod(case$model, windows, cluster = "person")
  expect_same_fit(fit, expected)
  expect_equal(vcov(fit), vcov(expected), tolerance = 1e-5)
  expect_identical(nobs(update(fit, embed = 4L)), 360)
  expect_refusal(mmod(case$model, series, embed = 13L), "bad_argument", "from 2 to 12")
})
