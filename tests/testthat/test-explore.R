tests <- paste0("x", 1:9)

test_that("the comparison of factors has factanal()'s likelihood ratios", {
  table <- compare_factors(pupils[tests], 1:3)
  theirs <- vapply(1:3, function(k) stats::factanal(pupils[tests], k)$criteria[["objective"]], 0)
  expect_within(table$chisq, 301 * theirs, 1e-3)
  expect_within(table$statistic[-1L], -diff(301 * theirs), 1e-3)
  expect_s3_class(ggplot2::autoplot(table), "ggplot")
})

test_that("parallel analysis agrees with psych, and keeps nothing from noise", {
  set.seed(1)
  ours <- parallel_analysis(pupils[tests], draws = 2000L, level = 0.5)
  utils::capture.output(
    theirs <- psych::fa.parallel(pupils[tests], fa = "pc", n.iter = 200L, plot = FALSE)
  )
  expect_within(ours$eigenvalue, theirs$pc.values, 1e-8)
  expect_within(ours$random, theirs$pc.sim, 0.015)
  expect_identical(sum(ours$keep), 3L)
  # Polychorics of rare answers are far noisier than Pearson correlations.
  kept <- replicate(10L, {
    noise <- as.data.frame(matrix(stats::rbinom(1800L, 1L, 0.2), 300L))
    sum(parallel_analysis(noise, ordered = TRUE, draws = 40L)$keep)
  })
  expect_gte(sum(kept == 0L), 8L)
})

test_that("principal components agree with prcomp()", {
  ours <- principal_components(pupils[tests], 3L)
  theirs <- stats::prcomp(pupils[tests], scale. = TRUE)
  expect_within(ours$eigenvalue, theirs$sdev^2, 1e-10)
  expect_within(abs(attr(ours, "scores")), c(abs(scale(theirs$x[, 1:3]))), 1e-8)
})

test_that("sum scores reverse, prorate and follow the waves", {
  answers <- data.frame(a = c(1, 5, NA), b = c(2, 4, 3), c = c(5, 1, 2))
  scale <- list(total = c("a", "b", "c"))
  expect_identical(sum_scores(scale, answers, reverse = "c", range = c(1, 5))$total, c(4, 14, NA))
  expect_identical(sum_scores(scale, answers, answered = 0.5)$total[3L], 7.5)
  expect_refusal(sum_scores(scale, answers, reverse = "c", range = 1:2), "bad_argument", "range")
  small <- small_panel()
  found <- sum_scores(small$model, panel(small$long, id = "pid", wave = "wave"))
  expect_within(found[[3L]], rowSums(small$wide[paste0("y", 1:4, "_2")]), 1e-10)
})

test_that("omega and alpha agree with semTools and psych", {
  omega <- function(data) {
    unlist(semTools::compRelSEM(lavaan::cfa(abilities, data), obs.var = FALSE))
  }
  ours <- scale_reliability(fit_sem(abilities, pupils))
  expect_within(ours$omega, omega(pupils), 1e-4)
  expect_within(ours$alpha[2L], psych::alpha(pupils[tests[4:6]])$total$raw_alpha, 1e-8)
  answers <- data.frame(lapply(pupils[tests], function(x) ordered(cut(x, 3L, 1:3))))

  expect_within(scale_reliability(fit_sem(abilities, answers))$omega, omega(answers), 1e-3)
})

test_that("the mediation test agrees with lavaan", {
  data <- stats::na.omit(psych::bfi[c(paste0("N", 1:5), "gender")])
  found <- mediation_test(list(n = paste0("N", 1:5)), data, ~gender)
  peer <- function(more) {
    syntax <- paste("n =~ N1 + N2 + N3 + N4 + N5;", more)
    lavaan::sem(syntax, data, std.lv = TRUE, information = "observed")
  }
  test <- lavaan::anova(peer("N1 + N2 + N3 + N4 + N5 ~ gender"), peer("n ~ gender"))
  expect_within(found[c("statistic", "df")], test[2L, c("Chisq diff", "Df diff")], 1e-3)
  theirs <- lavaan::parameterEstimates(peer("n + N5 ~ gender"))
  theirs <- theirs[theirs$lhs == "N5" & theirs$op == "~", c("est", "se")]
  expect_within(tidy(found, details = TRUE)[5L, c("estimate", "std.error")], theirs, 1e-4)
  summary <- moments(stats::cov(data), nrow(data))
  expect_within(
    mediation_test(list(n = paste0("N", 1:5)), summary, ~gender)$statistic,
    found$statistic,
    1e-5
  )
})

test_that("exploration finds Simulation 2's two within-person factors in the higher orders", {
  source(system.file("studies", "populations.R", package = "longfactor"), local = TRUE)
  set.seed(5)
  for (structure in 1:2) {
    population <- simulation_2_population(
      structure,
      waves = 4L,
      items = 10L,
      loading = 0.8,
      ratio = 1
    )
    scores <- matrix(stats::rnorm(40000L), 1000L) %*% chol(population)
    for (data in list(scores, with_holes(as.data.frame(scores), 31:40, 0.2))) {
      found <- explore_mmod(data, draws = 20L)
      expect_identical(found$factors[-1L], c(2L, 2L, 2L))
      loadings <- tidy(found, details = TRUE)
      change <- loadings[loadings$order != "level", ]
      likeness <- congruences(matrix(change$loading, 10L), diag(2L)[rep(1:2, each = 5L), ])
      expect_gt(min(apply(likeness, 1L, max)), 0.98)
      expect_length(unique(change$factor), 2L)
    }
  }
  expect_match(printed(found), "Congruence across orders")
})

test_that("the mean correlation by order is that of the paper's Figure 9", {
  # One factor with loadings of 0.8 and an autocorrelation of 0.8, in closed form.
  over_time <- 0.8^abs(outer(1:5, 1:5, "-"))
  cov <- kronecker(over_time, matrix(0.64, 6L, 6L)) + diag(0.36, 30L)
  colnames(cov) <- paste0("y", 1:6, "_", rep(1:5, each = 6L))
  weights <- cbind(1 / sqrt(5), stats::poly(1:5, 4L))
  common <- 0.64 * diag(t(weights) %*% over_time %*% weights)
  found <- explore_mmod(moments(cov, 1000L), factors = 1L)
  expect_within(found[c("correlation", "common")], rep(common / (common + 0.36), 2L), 1e-6)
})
