test_that("the scaled test of an order is lavaan's, given the same sampling covariances", {
  withr::local_seed(2541L)
  factors <- matrix(rexp(800L), 400L)
  data <- data.frame(y = factors[, rep(1:2, 4L)] + matrix(rt(3200L, 7), 400L) %*% diag(1:8 / 5))
  syntax <- paste('efa("a")*f + efa("a")*g =~', paste(names(data), collapse = " + "))
  reference <- lavaan::sem(syntax, data, estimator = "MLMV", meanstructure = FALSE)
  cov <- cov(data) * 399 / 400
  units <- tcrossprod(sqrt(diag(cov)))[lower.tri(cov, TRUE)]
  sampling <- unclass(lavaan::lavInspect(reference, "gamma")) / tcrossprod(units) / 400
  test <- compute_scaled_test(fit_efa(data, 2L), cov, sampling)
  expected <- lavaan::fitMeasures(reference, c("chisq.scaled", "df"))
  expect_within(test[c("chisq", "df")], expected, 0.01)
})

test_that("an order's sampling covariances follow from the Jacobian by differences", {
  withr::local_seed(2542L)
  weights <- c(-0.5, 0.2, 0.9)
  cov <- drop(rWishart(1L, 20, diag(9L)))
  entries <- which(lower.tri(cov, TRUE), arr.ind = TRUE)[-c(1L, 10L), ]
  sampling <- list(left = entries[, 1L], right = entries[, 2L])
  sampling$covariance <- drop(rWishart(1L, 60, diag(nrow(entries))))
  project <- function(cov) crossprod(weights %x% diag(3L), cov %*% (weights %x% diag(3L)))
  differentiate <- function(transform) {
    apply(entries, 1L, function(entry) {
      step <- replace(0 * cov, rbind(entry, rev(entry)), 1e-5)
      (transform(project(cov + step)) - transform(project(cov - step))) / 2e-5
    })
  }
  units <- tcrossprod(sqrt(diag(project(cov))))
  jacobian <- differentiate(function(order) (order / units)[lower.tri(order, TRUE)])
  expect_within(
    compute_order_sampling(sampling, project(cov), weights),
    jacobian %*% sampling$covariance %*% t(jacobian),
    1e-6
  )
  jacobian <- differentiate(function(order) atanh(cov2cor(order)[lower.tri(order)]))
  expect_within(
    compute_null_variances(project(cov), weights, sampling)[lower.tri(units)],
    diag(jacobian %*% sampling$covariance %*% t(jacobian)),
    1e-6
  )
})

test_that("ordinal items are explored rightly when dropout depends on earlier answers", {
  withr::local_seed(2543L)
  # Simulated: each latent response has variance 1, and two items correlate 0.64 at any waves.
  stable <- 0.8 * rnorm(2500L) + matrix(rnorm(10000L, sd = 0.35), 2500L)
  responses <- cbind(stable, stable) + rnorm(20000L, sd = sqrt(0.36 - 0.35^2))
  data <- data.frame(apply(responses, 2L, findInterval, c(-0.5, 0.6)))
  names(data) <- outer(c("p", "q", "r", "s"), 1:2, paste, sep = "_")
  data[rowSums(data[1:4]) + rnorm(2500L) < 3.5, 5:8] <- NA

  moments <- sample_moments(data, ordered = TRUE)
  expect_within(as.matrix(moments)[cbind(c(1L, 2L, 5L, 7L), c(6L, 7L, 6L, 8L))], 0.64, 0.06)
  expect_within(moments$thresholds$q_2, c(-0.5, 0.6), 0.1)
  pairwise <- sample_moments(data, ordered = TRUE, missing = "pairwise")
  expect_within(
    as.matrix(pairwise)[5L, 6L],
    lavaan::lavCor(na.omit(data[5:6]), ordered = TRUE)[2L],
    1e-4
  )
  expect_lt(as.matrix(pairwise)[1L, 6L], 0.5)

  expect_identical(sum(parallel_analysis(data, ordered = TRUE)$keep), 1L)
  expect_within(
    principal_components(data, ordered = TRUE)$eigenvalue[1L],
    1 + 7 * 0.64 + 0.1225,
    0.2
  )
  orders <- explore_mmod(data, ordered = TRUE)
  expect_identical(orders$factors, c(1L, 0L))
  expect_within(orders$correlation, c(0.64 / (1 - (0.36 - 0.1225) / 2), 0), 0.06)
  expect_equal(orders$p.value[1L], pchisq(orders$chisq[1L], 2, lower.tail = FALSE))
})

test_that("a latent response's change in variance does not pass for a factor of change", {
  withr::local_seed(2544L)
  # Simulated: the items' noise grows and the factor stays, so the changes are uncorrelated.
  factor <- rnorm(3000L)
  responses <- factor + matrix(rnorm(24000L, sd = rep(c(0.3, 1.2), each = 12000L)), 3000L)
  data <- data.frame(apply(responses, 2L, findInterval, c(-0.8, 0, 0.8)))
  names(data) <- outer(c("p", "q", "r", "s"), 1:2, paste, sep = "_")
  expect_within(explore_mmod(data, ordered = TRUE, draws = 10L)$correlation[2L], 0, 0.05)
})
