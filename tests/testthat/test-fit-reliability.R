# The moments of a population with these loadings, factor covariances and unit variances.
population_moments <- function(loadings, factors = diag(ncol(loadings)), extra = 0) {
  cov <- loadings %*% factors %*% t(loadings) + extra
  diag(cov) <- 1
  dimnames(cov) <- rep(list(paste0("y", seq_len(nrow(cov)))), 2L)
  moments(cov, 500L)
}

sum_variance <- function(data, items, keys = 1) {
  sum(as.matrix(data)[items, items] * tcrossprod(rep_len(keys, length(items))))
}

test_that("a bifactor model has McDonald's total and hierarchical omegas", {
  general <- c(0.7, 0.6, 0.7, 0.5, 0.6, 0.5, 0.6, 0.7, 0.4)
  specific <- c(0.4, -0.3, 0.5, 0.5, 0.4, 0.6, 0.3, 0.5, 0.6)
  data <- population_moments(cbind(general, specific * kronecker(diag(3L), rep(1, 3L))))
  syntax <- "g =~ y1 + y2 + y3 + y4 + y5 + y6 + y7 + y8 + y9
    a =~ y1 + y2 + y3; b =~ y4 + y5 + y6; d =~ y7 + y8 + y9
    g ~~ 0 * a + 0 * b + 0 * d; a ~~ 0 * b + 0 * d; b ~~ 0 * d"
  found <- scale_reliability(fit_sem(syntax, data))
  unique <- 1 - general^2 - specific^2
  totals <- c(sum_variance(data, 1:9), sum_variance(data, 1:3))
  expect_identical(found$reversed, integer(4L))
  expect_within(found$omega[1:2], 1 - c(sum(unique), sum(unique[1:3])) / totals, 1e-5)
  expect_within(found$omega.hierarchical[1:2], c(sum(general), sum(specific[1:3]))^2 / totals, 1e-5)
  expect_within(found$alpha[2L], 1.5 * (1 - 3 / totals[2L]), 1e-8)
})

test_that("a higher-order factor's scale holds all the items below it", {
  syntax <- c(abilities, "g =~ visual + verbal + speed")
  found <- scale_reliability(fit_sem(syntax, pupils))
  theirs <- lavaan::cfa(syntax, pupils)
  matrices <- lavaan::lavInspect(theirs, "est")
  total <- sum(lavaan::fitted(theirs)$cov)
  general <- sum(matrices$lambda %*% matrices$beta[, "g"])^2 * matrices$psi["g", "g"]
  expect_identical(found$items, c(3L, 3L, 3L, 9L))
  expect_within(found$omega[4L], 1 - sum(matrices$theta) / total, 1e-4)
  expect_within(found$omega.hierarchical, c(found$omega[1:3], general / total), 1e-4)
})

test_that("items are keyed by their whole common part, or by the user", {
  loadings <- cbind(c(0.8, -0.7, 0.6, -0.3, 0, 0), c(0, 0, 0, 0.9, 0.7, 0.8))
  factors <- matrix(c(1, 0.8, 0.8, 1), 2L)
  data <- population_moments(loadings, factors)
  unique <- sum(1 - diag(loadings %*% factors %*% t(loadings))[1:4])
  fit <- fit_sem("f =~ y1 + y2 + y3 + y4; g =~ y4 + y5 + y6", data)
  for (reverse in list(NULL, c("y2", "y4"), character())) {
    keys <- ifelse(paste0("y", 1:4) %in% (if (is.null(reverse)) "y2" else reverse), -1, 1)
    found <- scale_reliability(fit, reverse = reverse)
    expect_identical(found$reversed[1L], sum(keys < 0))
    expect_within(found$omega[1L], 1 - unique / sum_variance(data, 1:4, keys), 1e-5)
  }
  expect_refusal(scale_reliability(fit, reverse = "y22"), "unknown_name", "y22")
})

test_that("correlated residuals are error, and what covariates explain of a factor is not", {
  syntax <- "f =~ x4 + x5 + x6 + x9; x4 ~~ x9; f ~ x1 + ageyr"
  theirs <- lavaan::sem(syntax, pupils)
  items <- c("x4", "x5", "x6", "x9")
  error <- sum(lavaan::lavInspect(theirs, "est")$theta[items, items])
  found <- scale_reliability(fit_sem(syntax, pupils))
  expect_within(found$omega, 1 - error / sum(lavaan::fitted(theirs)$cov[items, items]), 1e-4)
  expect_named(found, c("factor", "items", "reversed", "omega", "alpha", "determinacy"))
})

test_that("an exploratory scale's omega counts every factor", {
  fit <- fit_efa(pupils, 3L, items = paste0("x", 1:9))
  theirs <- stats::factanal(pupils[paste0("x", 1:9)], 3L)
  verbal <- paste0("x", 4:6)
  sds <- vapply(pupils[verbal], stats::sd, 0)
  common <- sum(colSums(sds * theirs$loadings[verbal, ])^2)
  error <- sum(sds^2 * theirs$uniquenesses[verbal])
  expect_within(scale_reliability(fit)$omega[1L], common / (common + error), 1e-4)
})

test_that("ordinal omega is the correlation of two parallel sums", {
  set.seed(1)
  n <- 20000L
  factors <- matrix(stats::rnorm(2L * n), n) %*% chol(matrix(c(1, 0.5, 0.5, 1), 2L))
  loadings <- rbind(c(0.8, -0.7, 0.6, 0.3, 0, 0), c(0, 0, 0, 0.5, 0.7, 0.8))
  answer <- function() {
    responses <- factors %*% loadings + stats::rnorm(6L * n, sd = 0.6)
    as.data.frame(matrix(c(0, 1, 5)[findInterval(responses, c(-0.5, 0.8)) + 1L], n))
  }
  forms <- list(answer(), answer())
  fit <- fit_sem("f =~ V1 + V2 + V3 + V4; g =~ V4 + V5 + V6", forms[[1L]], ordered = TRUE)
  sums <- vapply(forms, function(form) with(form, V1 - V2 + V3 + V4), numeric(n))
  expect_within(scale_reliability(fit)$omega[1L], stats::cor(sums)[2L], 0.012)
})
