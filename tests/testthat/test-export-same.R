# Each export is run in the other program, which is the source of every reference here.
# Simulated: two correlated factors of three items, at two sites with very different weights.
set.seed(11)
people <- local({
  site <- rep(c("north", "south"), c(150L, 200L))
  common <- stats::rnorm(350L)
  factors <- replicate(2L, 0.7 * common + stats::rnorm(350L, sd = 0.7)) + (site == "south") / 2
  items <- factors[, rep(1:2, each = 3L)] + stats::rnorm(2100L, sd = 0.8)
  colnames(items) <- paste0("y", 1:6)
  w <- stats::runif(350L, 0.5, 2) * ifelse(site == "south", 5, 1)
  data.frame(items, site, w, age = stats::rnorm(350L), team = seq_len(350L) %/% 7L)
})
cut_items <- function(breaks) {
  replace(people, 1:6, lapply(people[1:6], function(y) ordered(findInterval(y, breaks))))
}
ratings <- cut_items(c(-0.6, 0.2, 0.9))
two <- "f =~ y1 + y2 + y3; g =~ y4 + y5 + y6"

# `theirs` is named by the labels p1, p2 and so on.
expect_same_estimates <- function(theirs, fit) {
  expect_within(theirs, fit$results$theta[as.integer(substring(names(theirs), 2L))], 2e-3)
}

expect_same_in_lavaan <- function(fit, measures = c(logLik = "logl", chisq = "chisq", df = "df")) {
  theirs <- suppressWarnings(do.call(lavaan::lavaan, as_lavaan(fit)))
  expect_within(lavaan::fitMeasures(theirs, measures), glance(fit)[names(measures)], 5e-3)
  expect_same_estimates(lavaan::coef(theirs), fit)
}

expect_same_in_openmx <- function(fit) {
  theirs <- run_openmx(as_openmx(fit))
  expect_within(theirs$output$fit / -2, logLik(fit), 1e-3)
  expect_same_estimates(OpenMx::omxGetParameters(theirs), fit)
}

scaled <- c(chisq = "chisq.scaled", df = "df")

test_that("weights mean the same in groups and in mixtures", {
  grouped <- fit_sem("f =~ y1 + c(a, a)*y2 + y3 + y4", people, group = "site", weights = "w")
  expect_same_in_lavaan(grouped, c(logLik = "logl", scaled))
  expect_same_in_openmx(grouped)
  apart <- transform(with_holes(people, "y2", 0.1), y1 = y1 + 4 * (age + y6 > 0))
  expect_same_in_openmx(fit_sem(
    "y1 ~~ a*y1; y2 ~~ b*y2",
    apart,
    classes = 2L,
    class_predictors = ~age,
    weights = "w",
    seed = 1L
  ))
})

test_that("a covariate without effects, and a factor without indicators, stay in the model", {
  idle <- fit_sem(two, people, class_predictors = ~ age + site)
  expect_same_in_lavaan(idle)
  expect_match(as_mplus(idle), "f ON age@0;", fixed = TRUE, all = FALSE)
  expect_same_in_lavaan(
    fit_sem(two, transform(ratings, age = age - mean(age)), class_predictors = ~age),
    c(scaled, cfi = "cfi.scaled")
  )
  phantom <- fit_sem(
    paste(two, "; h =~ 0; h ~~ 1*h; g ~ start(0.5)*h + f; g ~~ 0*g; f ~~ 0*h"),
    people
  )
  expect_same_in_lavaan(phantom)
  expect_same_in_openmx(phantom)
  expect_match(as_mplus(phantom), "h BY y1@0;", fixed = TRUE, all = FALSE)
})

test_that("a category that one group lacks goes to lavaan, and is refused for Mplus", {
  ratings$y2[ratings$site == "north" & ratings$y2 == "1"] <- "2"
  ratings$y5[ratings$site == "south" & ratings$y5 == "3"] <- "2"
  fit <- quietly(suppressWarnings(fit_sem(two, ratings, group = "site")))
  expect_same_in_lavaan(fit, scaled)
  expect_refusal(as_mplus(fit), "not_exportable", "lacks a category in one group (y2, y5)")
})

test_that("no program can leave our solution across a boundary", {
  # Each factor takes one item from each true factor, so their covariance matrix is singular.
  set.seed(3)
  few <- people[sample(350L, 25L), ]
  fit <- quietly(fit_sem("f =~ y1 + y4; g =~ y2 + y5; h =~ y3 + y6", few))
  expect_true(glance(fit)$boundary)
  expect_same_in_lavaan(fit, c(logLik = "logl"))
  expect_same_in_openmx(fit)
})

test_that("names that a program reserves are replaced, and small numbers keep their digits", {
  words <- c("efa", "fitfunction", "compute", "expectation", "upper", "pwith")
  fit <- fit_efa(stats::setNames(people[1:6], words), 1L)
  expect_same_in_lavaan(fit)
  expect_same_in_openmx(fit)
  expect_match(as_mplus(fit), "NAMES = v1 v2 v3 v4 v5 v6;", fixed = TRUE, all = FALSE)
  small <- fit_sem("y1 ~~ y1", people[1:2] * 1e-8)
  written <- sub(".*y1[*]([0-9.]+) .*", "\\1", grep("^  y1[*]", as_mplus(small), value = TRUE))
  expect_within(as.numeric(written) / (stats::var(people$y1) * 349 / 350 * 1e-16), 1, 1e-6)
})

test_that("what breaks another program's rules is refused by name", {
  refused <- function(fit, text, export = as_mplus) {
    expect_refusal(export(quietly(suppressWarnings(fit))), "not_exportable", text)
  }
  refused(fit_sem(two, ratings, cluster = "team"), "ordinal items with clusters", as_lavaan)
  fine <- cut_items(seq(-1.5, 2, length.out = 10L))
  refused(fit_sem("f =~ y1 + y2 + y3", fine), "more than 10 categories (y1, y2, y3)")
  refused(fit_sem("y1 ~ y2; y2 ~~ y2", ratings), "only a predictor (y2)")
  people$dose <- people$age * (people$site == "south")
  dosed <- fit_sem(paste(two, "; f ~ c(b, b)*dose"), people, group = "site")
  expect_same_in_lavaan(dosed)
  refused(dosed, "constant in one group (dose)")
  refused(update(dosed, data = cbind(ratings, people["dose"])), "every covariate is 0", as_lavaan)
})

test_that("Mplus input defines factors from the bottom up, and allows thin coverage", {
  layers <- "top =~ 1*mid + 1*y6; mid =~ 1*f + 1*g; f =~ y1 + y2 + y3; g =~ y4 + y5"
  people$y1[1:170] <- people$y6[171:350] <- NA
  fit <- quietly(suppressWarnings(fit_sem(layers, people)))
  lines <- as_mplus(fit)
  defined <- unique(sub(" *([a-z]+) BY .*", "\\1", grep(" BY ", lines, value = TRUE)))
  expect_identical(defined, c("f", "g", "mid", "top"))
  expect_true("  COVERAGE = 0;" %in% lines)
  expect_match(as_lavaan(fit)$model, "# Pairs of variables that nobody has: 1.", fixed = TRUE)
})

test_that("twins with zygosity labels by sex, and a two-valued trait, are the same model", {
  twins <- simulated_twins[!is.na(simulated_twins$sex_T1) & !is.na(simulated_twins$sex_T2), ]
  kind <- ifelse(twins$sex_T1 == twins$sex_T2, toupper(substr(twins$sex_T1, 1L, 1L)), "OS")
  twins$zygosity <- paste0(twins$zygosity, kind)
  fit <- quietly(fit_twin("calm", twins, components = "AE"))
  expect_same_in_lavaan(fit)
  expect_same_in_openmx(fit)
  cut <- stats::median(twins$calm_T1, na.rm = TRUE)
  twins[c("calm_T1", "calm_T2")] <- 1 * (twins[c("calm_T1", "calm_T2")] > cut)
  expect_same_in_openmx(quietly(fit_twin("calm", twins, components = "AE", estimator = "ML")))
})
