answers <- cbind(as_answers(pupils[paste0("x", 1:9)]), pupils[c("school", "ageyr", "sex")])

test_that("NLSY97 gives Table A1's polychorics, and lavaan's WLSMV figures", {
  responses <- complete_responses(read_reference("nlsy97_extract.csv"))
  born <- nlsy97_panel(responses[responses[[4L]] == 1983, ])
  polychoric <- sample_moments(born, ordered = TRUE)
  items <- rownames(nlsy97_depression$columns)
  names <- c(born$columns[items, ])
  expect_within(abs(as.matrix(polychoric)[names, names]), abs(as.matrix(nlsy97_depression)), 0.004)
  tests <- c("chisq", "df", "chisq.unscaled")
  waves <- fit_sem(wave_syntax(two_factors, born$columns), born, ordered = TRUE)
  expect_within(glance(waves)[tests], c(745.756, 75, 473.247), 0.01)
  fit <- mmod(two_factors, born, ordered = TRUE)
  expect_within(glance(fit)[tests], c(321.759, 85, 226.042), 0.01)
  terms <- tidy(fit)
  within <- terms$op == "~~" & startsWith(terms$lhs, "neg") & startsWith(terms$rhs, "pos")
  expect_within(terms$std.all[within & !is.na(terms$order)], c(-0.819, -0.724, -0.609), 1e-3)
  expect_equal(glance(mmod(two_factors, polychoric)), glance(fit))
  expect_match(printed(summary(fit)), "Scaled chi-square 321.7.*Thresholds")
})

test_that("Mplus's binary examples agree, up to its N for our N - 1", {
  fit <- fit_sem(
    "f =~ u1 + u2 + u3; g =~ u4 + u5 + u6",
    read_reference("mplus/ex5.2.csv"),
    ordered = TRUE
  )
  expect_within(glance(fit)[c("chisq", "df")], c(5.482, 8), 0.015)
  growth <- sogmm(
    list(f = c("ua", "ub", "uc")),
    read_reference("mplus/ex6.15.csv"),
    ordered = TRUE,
    disturbances = "free",
    residual_covariances = FALSE,
    bounds = FALSE
  )
  expect_within(glance(growth)[c("chisq", "df", "npar")], c(69.699, 27, 18), 0.15)
  expect_match(printed(summary(growth)), "Thresholds")
})

test_that("least squares is lavaan's, with groups, covariates, mixed items and missing data", {
  both <- function(syntax, data, ..., by = 2e-3) {
    theirs <- suppressWarnings(lavaan::sem(syntax, data, ..., missing = "pairwise"))
    expect_scaled_like_lavaan(
      quietly(fit_sem(syntax, data, ..., bounds = FALSE, missing = "pairwise")),
      theirs,
      by
    )
  }
  both(abilities, answers)
  expect_no_match(printed(summary(fit_sem(abilities, answers))), "NA")
  both(abilities, answers, parameterization = "theta")
  both(abilities, answers, estimator = "ULSMV")
  both(abilities, answers, group = "school")
  # lavaan weighs its thresholds at covariates of 0, and we at their means.
  centred <- transform(answers, ageyr = ageyr - mean(ageyr), sex = sex - mean(sex))
  both(paste(abilities, "; visual ~ ageyr + sex; verbal ~ ageyr + sex; speed ~ sex"), centred)
  both(abilities, replace(answers, c("x2", "x4", "x9"), pupils[c("x2", "x4", "x9")]))
  both(abilities, with_holes(answers, 1:9, 0.1))
  both("f =~ x4 + x5 + x6 + x1; x4 | a*t1; x5 | a*t1; x6 ~*~ NA*x6; x6 | -0.5*t1", answers)
})

test_that("the difference test is lavaan's (Satorra, 2000)", {
  narrow <- "visual =~ x1 + a*x2 + a*x3; verbal =~ x4 + b*x5 + b*x6; speed =~ x7 + c*x8 + c*x9"
  ours <- anova(fit_sem(abilities, answers), fit_sem(narrow, answers))
  theirs <- lavaan::lavTestLRT(lavaan::sem(abilities, answers), lavaan::sem(narrow, answers))
  expect_within(ours$statistic[2L] / theirs[2L, "Chisq diff"], 1, 1e-3)
  expect_identical(ours$df.diff[2L], 3)
})

test_that("the ladder has semTools's df and fit", {
  skip_if_not_installed("semTools")
  set.seed(3L)
  case <- ordinal_panel(600L, 4L, 3L, 1L, loading = 0.7)
  ladder <- invariance(case$model, case$data)
  expect_identical(ladder$step, c("configural", "thresholds", "weak", "strong", "strict"))
  columns <- panel(case$data)$columns
  equal <- c("thresholds", "loadings", "intercepts", "residuals")
  for (step in 0:4) {
    syntax <- semTools::measEq.syntax(
      wave_syntax(case$model, columns),
      data = case$data,
      ordered = names(case$data),
      parameterization = "theta",
      ID.fac = "std.lv",
      longFacNames = list(f1 = paste0("f1_", 1:3)),
      longIndNames = split(columns, rownames(columns)),
      long.equal = c("", equal)[seq_len(step + 1L)]
    )
    theirs <- lavaan::cfa(as.character(syntax), case$data, parameterization = "theta")
    expected <- lavaan::fitMeasures(theirs, c("chisq.scaled", "df"))
    expect_within(ladder[step + 1L, c("chisq", "df")], expected, 0.01)
  }
  expect_false(anyNA(tidy(ladder, details = TRUE)$statistic))
})

test_that("binary items have a nested ladder, and an MMOD that states its constraint", {
  set.seed(4L)
  case <- simulate_panel(1500L, 5L, 3L, 1L, loading = 0.75)
  # Only thresholds that differ can set a later wave's scale in the strong step.
  cuts <- seq(-1, 1, 0.5)[as.integer(factor(sub("_.*", "", names(case$data))))]
  case$data[] <- Map(function(scores, cut) ordered(scores > cut), case$data, cuts)
  ladder <- invariance(case$model, case$data)
  expect_identical(ladder$step, c("configural", "strong", "strict"))
  expect_identical(ladder$df.diff[-1L], c(6, 10))
  fit <- mmod(case$model, case$data)
  expect_within(diag(fitted(fit)$cov)[1:5], 1, 1e-5)
  fit <- quietly(update(fit, max_order = 1L))
  expect_within(diag(fitted(fit)$cov), 1, 1e-5)
  expect_match(printed(summary(fit)), "for a binary item, at every wave")
})

test_that("a category that is empty at one wave is matched by its label", {
  set.seed(5L)
  case <- ordinal_panel(2000L, 4L, 3L, 1L, cuts = c(-2.8, -0.5, 0.4, 1.2), loading = 0.7)
  data <- case$data
  data$y1_2[data$y1_2 == "1"] <- "2"
  fit <- mmod(case$model, droplevels(data))
  cuts <- tidy(fit)[tidy(fit)$op == "|", ]
  expect_identical(cuts$label[cuts$lhs == "y1_2"], paste0("y1|t", 2:4))
  expect_match(printed(fit), "Nobody has category 1 of y1_2")
  numbers <- data.frame(lapply(data, function(x) 10 * as.integer(x)))
  expect_equal(coef(mmod(case$model, numbers, ordered = TRUE)), coef(fit))
  expect_true(all(invariance(case$model, data)$p.value[-1L] > 0.001))
})

test_that("polychorics are stable for sparse tables and near a correlation of 1", {
  correlation <- function(counts) {
    cells <- rep(seq_along(counts), counts)
    data <- data.frame(a = row(counts)[cells], b = col(counts)[cells])
    as.matrix(sample_moments(data, ordered = TRUE))[1L, 2L]
  }
  # With median splits, the tetrachoric is cos(pi * the share of discordant pairs).
  for (discordant in c(80, 2400, 4900)) {
    counts <- matrix(c(5000 - discordant, discordant)[c(1, 2, 2, 1)], 2L)
    expect_within(correlation(counts), cos(pi * discordant / 5000), 1e-6)
  }
  for (counts in list(diag(c(30, 40, 30)), matrix(c(50, 0, 10, 40), 2L))) {
    expect_gt(correlation(counts), 0.9)
    expect_lt(correlation(counts), 1)
    expect_within(correlation(counts[, rev(seq_len(ncol(counts)))]), -correlation(counts), 1e-6)
  }
})

test_that("the probit likelihood is OpenMx's", {
  skip_if_not_installed("OpenMx")
  items <- c("x4", "x5", "x6")
  data <- with_holes(answers[items], items, 0.05)
  fit <- quietly(fit_sem("f =~ x4 + x5 + x6", data, estimator = "ML", scaling = "variance"))
  terms <- tidy(fit)
  model <- OpenMx::mxModel(
    "probit",
    OpenMx::mxMatrix("Full", 3L, 1L, TRUE, 1, name = "L"),
    OpenMx::mxMatrix("Iden", 3L, name = "E"),
    OpenMx::mxMatrix("Zero", 1L, 3L, name = "M"),
    OpenMx::mxMatrix("Full", 3L, 3L, TRUE, -1:1, dimnames = list(NULL, items), name = "T"),
    OpenMx::mxAlgebraFromString("L %*% t(L) + E", name = "S"),
    OpenMx::mxExpectationNormal("S", "M", dimnames = items, thresholds = "T"),
    OpenMx::mxFitFunctionML(),
    OpenMx::mxData(data[rowSums(!is.na(data)) > 0L, ], "raw")
  )
  model <- OpenMx::mxOption(model, "mvnRelEps", 1e-5)
  theirs <- suppressWarnings(OpenMx::mxRun(model, silent = TRUE))
  expect_within(-2 * logLik(fit), theirs$output$fit, 0.01)
  expect_within(terms$estimate[terms$op %in% c("=~", "|")], theirs$output$estimate, 0.01)
})

test_that("the logit likelihood, curves and scores are those of direct integration", {
  fit <- fit_sem("f =~ x1 + x4 + x5 + x6", answers, link = "logit", scaling = "variance")
  terms <- tidy(fit)
  grid <- seq(-7, 7, by = 0.02)
  chances <- function(item) {
    slope <- terms$estimate[terms$op == "=~" & terms$rhs == item]
    cuts <- c(-Inf, terms$estimate[terms$op == "|" & terms$lhs == item], Inf)
    diff(stats::plogis(outer(cuts, slope * grid, "-")))
  }
  each <- lapply(c("x1", "x4", "x5", "x6"), function(item) chances(item)[answers[[item]], ])
  joint <- Reduce(`*`, each) * rep(0.02 * stats::dnorm(grid), each = nrow(answers))
  expect_within(logLik(fit), sum(log(rowSums(joint))), 1e-3)
  expect_within(predict(fit)$f, joint %*% grid / rowSums(joint), 1e-4)
  curves <- item_curves(fit, at = grid)
  expect_within(curves$probability[curves$item == "x5"], t(chances("x5")), 1e-8)
})

test_that("simulated ordinal data give back the estimates", {
  set.seed(7L)
  many <- stats::setNames(ordinal_panel(3000L, 6L, 1L, 2L, loading = 0.7)$data, paste0("x", 1:6))
  for (options in list(list(), list(link = "logit"), list(estimator = "MLR"))) {
    fit <- do.call(fit_sem, c(list("f =~ x1 + x2 + x3; g =~ x4 + x5 + x6", many), options))
    again <- update(fit, data = simulate(fit, seed = 1L)[[1L]])
    expect_lt(max(abs(coef(again) - coef(fit)) / sqrt(diag(vcov(again)))), 4)
  }
})

test_that("ML frees a later wave's scale, as least squares does", {
  set.seed(8L)
  case <- ordinal_panel(1000L, 3L, 2L, 1L, loading = 0.7)
  arguments <- list(invariance = "strong", residual_covariances = FALSE, parameterization = "theta")
  squares <- do.call(longitudinal_cfa, c(case, arguments))
  full <- update(squares, estimator = "ML")
  errors <- sqrt(diag(vcov(full)))
  expect_within((coef(full) - coef(squares)) / errors, 0, 0.5)
  expect_within(sqrt(diag(vcov(squares))) / errors, 1, 0.15)
})

test_that("three uncorrelated factors have the likelihoods of the three alone", {
  syntax <- c("f =~ x1 + x2 + x3", "g =~ x4 + x6 + x9", "h =~ x5 + x7 + x8")
  set.seed(6L)
  data <- stats::setNames(ordinal_panel(300L, 9L, 1L, 1L, cuts = 0:1)$data, paste0("x", 1:9))
  alone <- lapply(syntax, fit_sem, data, estimator = "ML")
  together <- fit_sem(c(syntax, "f ~~ 0*g + 0*h; g ~~ 0*h"), data, estimator = "ML")
  expect_within(logLik(together), sum(vapply(alone, logLik, 0)), 0.01)
})

test_that("what cannot be ordinal is refused by name", {
  expect_refusal(fit_sem(abilities, pupils, ordered = "x4"), "bad_variable", "\"x4\" has 20")
  constant <- replace(answers, "x2", list(ordered(1)))
  expect_refusal(fit_sem(abilities, constant), "bad_variable", "\"x2\" has only one category")
  expect_refusal(
    fit_sem(abilities, answers, classes = 2, estimator = "WLSMV"),
    "conflict",
    "one correlation matrix"
  )
  expect_refusal(fit_sem(abilities, pupils, estimator = "WLSMV"), "bad_argument", "ordinal items")
  expect_refusal(fit_sem(abilities, answers, ordered = "x11"), "unknown_name", "x11")
  expect_refusal(
    fit_sem(abilities, answers, estimator = "WLSMV", missing = "fiml"),
    "bad_argument",
    "pairwise"
  )
  tied <- paste(abilities, "; x1 ~~ x9")
  expect_refusal(fit_sem(tied, answers, link = "logit"), "bad_model", "x1~~x9")
  expect_refusal(fit_sem(paste(abilities, "; x1 | t4"), answers), "bad_syntax", "x1|t4")
})

test_that("item curves at one point are those of a longer grid", {
  fit <- fit_sem("verbal =~ x4 + x5 + x6", data.frame(pupils[10:12] > 3), ordered = TRUE)
  grid <- item_curves(fit, at = 0:1)
  expect_within(item_curves(fit, at = 0)$probability, grid$probability[grid$at == 0], 1e-12)
})
