# Simulated: a2 = 0.5 and c2 = 0.2 within each sex, and men score `gap` higher.
sexed_twins <- function(pairs, gap = 1.5, shuffled = FALSE) {
  zygosity <- rep(c("MZF", "MZM", "DZF", "DZM", "DZOS"), each = pairs)
  r <- ifelse(startsWith(zygosity, "MZ"), 0.7, 0.45)
  first <- !shuffled | runif(length(r)) < 0.5
  male1 <- ifelse(zygosity == "DZOS", first, endsWith(zygosity, "M"))
  male2 <- ifelse(zygosity == "DZOS", !first, male1)
  shared <- sqrt(r) * rnorm(length(r))
  score <- function(male) gap * male + shared + sqrt(1 - r) * rnorm(length(r))
  data.frame(zygosity, male1, male2, y1 = score(male1), y2 = score(male2))
}

shares <- function(fit) utils::tail(tidy(fit)$estimate, 3L)

test_that("labels that tell the sexes apart have the means of lavaan's five groups", {
  set.seed(1)
  data <- sexed_twins(3000L)
  fit <- fit_twin("y", data)
  theirs <- lavaan::lavaan(
    "y1 ~ c(f, m, f, m, first)*1; y2 ~ c(f, m, f, m, second)*1
    y1 ~~ c(v, v, v, v, v)*y1 + c(mz, mz, dz, dz, dz)*y2; y2 ~~ c(v, v, v, v, v)*y2",
    data,
    group = "zygosity"
  )
  expect_within(logLik(fit), lavaan::logLik(theirs), 1e-5)
  found <- as.list(lavaan::coef(theirs))
  expect_within(shares(fit)[1L], 2 * (found$mz - found$dz) / found$v, 1e-4)
  expect_within(coef(fit)["effect(y, male)"], found$m - found$f, 1e-4)
  expect_match(printed(fit), "Means by kind of pair: female, male")

  long <- with(data, data.frame(pair = seq_along(y1), zygosity, y = c(y1, y2)))
  expect_same_fit(fit_twin("y", long, family = "pair"), fit)
  long$zygosity <- with(data, paste0(substr(zygosity, 1L, 2L), ifelse(c(male1, male2), "M", "F")))
  expect_same_fit(fit_twin("y", long, family = "pair"), fit)
  coded <- transform(data, zygosity = match(zygosity, unique(zygosity)))
  expect_within(shares(fit_twin("y", coded, mz = 1:2, dz = 3:5)), shares(fit), 0.005)
  unmatched <- fit_twin("y", data[!data$zygosity %in% c("DZF", "DZM"), ])
  expect_within(shares(unmatched), c(0.5, 0.2, 0.3), 0.1)
})

test_that("a sex covariate replaces the labels, and keeps pairs whose order varies", {
  set.seed(2)
  data <- sexed_twins(3000L, shuffled = TRUE)
  plain <- transform(data, zygosity = substr(zygosity, 1L, 2L))
  given <- fit_twin("y", data, covariates = ~male)
  expect_same_fit(given, fit_twin("y", plain, covariates = ~male))
  fit <- quietly(fit_twin("y", data))
  expect_match(printed(fit), "Opposite-sex pairs are left out")
  expect_same_fit(fit, fit_twin("y", data[data$zygosity != "DZOS", ]))
  expect_within(shares(fit), c(0.5, 0.2, 0.3), 0.08)
})

test_that("a two-valued trait is a liability, with thresholds by sex", {
  set.seed(3)
  data <- transform(sexed_twins(4000L, gap = 0.8), y1 = 1 + (y1 > 1), y2 = 1 + (y2 > 1))
  fit <- fit_twin("y", data)
  expect_within(shares(fit), c(0.5, 0.2, 0.3), 0.07)
  expect_within(coef(fit)[c("threshold(y, t1)", "effect(y, male)")], c(1, 0.8), 0.04)
  expect_identical(coef(update(fit, ordered = TRUE)), coef(fit))
  expect_identical(coef(fit_twin("y", transform(data, y1 = y1 > 1, y2 = y2 > 1))), coef(fit))
  expect_gt(shares(quietly(update(fit, ordered = FALSE)))[3L], 0.45)
  expect_within(shares(update(fit, estimator = "ML")), shares(fit), 0.01)
})

test_that("the Cholesky pathway refuses factors, which the common pathway fits as written", {
  growth <- "i =~ 1*happy + 1*satisfied + 1*content; s =~ 0*happy + 1*satisfied + 2*content"
  expect_refusal(fit_twin(growth, simulated_twins), "bad_model", "pathway = \"common\"")
  expect_refusal(fit_twin(list(f = c("happy", "calm")), simulated_twins), "bad_model", "no factors")
  expect_refusal(fit_twin("calm", simulated_twins, orthogonal = TRUE), "idle_argument", "pathway")
  expect_refusal(fit_twin("calm", simulated_twins, twin = "age"), "idle_argument", "each twin")
  terms <- tidy(quietly(fit_twin(growth, simulated_twins, pathway = "common", components = "AE")))
  expect_identical(terms$estimate[startsWith(terms$label, "loading(s")], c(0, 1, 2))
})
