# What an analysis of a mixture's classes takes from the mixture, which is its first step.
#
# The second step's estimating equations are uncorrelated with the mixture's scores. So its
# covariance matrix is V2 + J V1 J', where V2 takes the mixture's parameters as known, V1 is their
# covariance matrix, and J is the Jacobian of the second step's estimates in them (Gong and
# Samaniego, 1981; Parke, 1986; Bakk and Kuha, 2018).

# The step of the finite differences, in standard errors.
first_step_difference <- 1e-3

#' The persons of a mixture, and what its parameters say of their classes
#' @param fit A mixture's fit.
#' @return A list: `persons`, with `is_used`, the `weight` and any `cluster`; and
#'   `compute_memberships`, a function of the parameters that returns matrices of persons by
#'   classes: the `posteriors`, and the classes' `likelihoods`, each row scaled to a sum of 1.
#' @noRd
build_first_step <- function(fit) {
  data <- model_data(fit)
  is_used <- !is.na(posteriors_at(fit, data)[, 1L])
  persons <- list(
    is_used = is_used,
    weight = person_weights(data, is_used) %||% rep(1, length(is_used))
  )
  persons$cluster <- data$clusters
  # With all log odds of the classes at 0, posteriors are proportional to likelihoods.
  equal_priors <- fit
  is_membership <- fit$table$role == "membership"
  equal_priors$table$value[is_membership] <- 0
  compute_memberships <- function(theta) {
    memberships <- new.env()
    delayedAssign("posteriors", posteriors_at(fit, data, theta), assign.env = memberships)
    delayedAssign("likelihoods", posteriors_at(equal_priors, data, theta), assign.env = memberships)
    memberships
  }
  list(persons = persons, compute_memberships = compute_memberships)
}

#' The first step's share of the second step's covariance matrix
#' @param fit A mixture's fit.
#' @param compute_estimates A function of the mixture's parameters: the second step's estimates.
#' @param draws `NULL` for the delta method, or a number of bootstrap refits of the mixture.
#' @noRd
compute_first_step_covariance <- function(fit, compute_estimates, draws) {
  theta <- fit$results$theta
  estimates <- compute_estimates(theta)
  compute_changes <- function(thetas) {
    matrix(apply(thetas, 2L, compute_estimates) - estimates, length(estimates))
  }
  if (is.null(draws)) {
    steps <- first_step_difference * factor_parameter_covariance(fit)
    return(tcrossprod(compute_changes(theta + steps) / first_step_difference))
  }
  thetas <- resample(fit, draws, fit$results$seed %||% 0L)$theta
  thetas <- thetas[, !is.na(thetas[1L, ]), drop = FALSE]
  if (ncol(thetas) < draws / 2) {
    refuse(
      "too_many_classes",
      "The mixture converged in only {ncol(thetas)} of {draws} resamples.",
      i = "Fit fewer classes, or let fewer parameters differ between them."
    )
  }
  structure(stats::cov(t(compute_changes(thetas))), failure_count = draws - ncol(thetas))
}

#' A matrix `R` with `RR'` the covariance matrix of a fit's parameters, as they were estimated
#'
#' Its columns are tangent to the constraints and to any active bound.
#' @param fit A fit.
#' @noRd
factor_parameter_covariance <- function(fit) {
  covariance <- fit$results$covariance
  free <- setdiff(which(diag(covariance) > 0), fit$results$undetermined)
  errors <- sqrt(diag(covariance)[free])
  spectrum <- eigen(covariance[free, free] / tcrossprod(errors), symmetric = TRUE)
  kept <- spectrum$values > 1e-12
  root <- matrix(0, nrow(covariance), sum(kept))
  root[free, ] <- errors * t(t(spectrum$vectors[, kept]) * sqrt(spectrum$values[kept]))
  root
}
