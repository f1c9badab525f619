#' The test and indices of a factor analysis of estimated covariances
#'
#' With U the residual weight matrix of normal theory and G the covariances' sampling covariances,
#' the statistic is asymptotically a sum of chi-squares weighted by the eigenvalues of `n U G`
#' (Satorra and Bentler, 1994). It is scaled and shifted to the mean and variance of a chi-square
#' (Asparouhov and Muthen, 2010). The indices subtract its mean, and so estimate the population's.
#' @param fit A fit from `fit_efa()` to `cov`.
#' @param cov A covariance matrix.
#' @param sampling A matrix, as `compute_order_sampling()` returns it.
#' @return A list: `chisq`, `df`, `p.value`, `cfi` and `rmsea`.
#' @noRd
compute_scaled_test <- function(fit, cov, sampling) {
  indices <- glance(fit)
  df <- indices$df
  person_count <- indices$nobs
  if (df == 0) {
    return(as.list(indices[c("chisq", "df", "p.value", "cfi", "rmsea")]))
  }
  product <- person_count * compute_residual_weights(fit) %*% sampling
  expected <- sum(diag(product))
  chisq <- max(df + (indices$chisq - expected) * sqrt(df / sum(product * t(product))), 0)
  misfit <- max(indices$chisq - expected, 0)
  correlations <- index_triangle(nrow(cov))[lower.tri(cov)]
  baseline <- -person_count * (sum(log(eigenvalues(cov))) + sum(diag(sampling)[correlations]))
  list(
    chisq = chisq,
    df = df,
    p.value = upper_tail(chisq, df),
    cfi = if (misfit > 0) 1 - misfit / max(baseline, misfit) else 1,
    rmsea = sqrt(misfit / (person_count * df))
  )
}

#' The Hessian of half the ML discrepancy in the lower triangle of the standardised covariances,
#' once the loadings and uniquenesses have adapted to them
#' @inheritParams compute_scaled_test
#' @noRd
compute_residual_weights <- function(fit) {
  loadings <- unclass(fit$loadings)
  implied <- loadings %*% fit$correlations %*% t(loadings)
  diag(implied) <- 1
  whitening <- backsolve(chol(implied), diag(nrow(implied)))
  complement <- qr.Q(qr(crossprod(whitening, loadings)), complete = TRUE)
  basis <- t(whitening %*% complement[, -seq_len(ncol(loadings)), drop = FALSE])
  triangle <- index_triangle(nrow(implied))
  changes <- t(rowsum(t(kronecker(basis, basis)), c(triangle)))
  crossprod(qr.resid(qr(changes[, diag(triangle), drop = FALSE]), changes)) / 2
}
