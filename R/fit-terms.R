# The terms of a fit as they are reported. They follow from its parameters, which never change: a
# term is a multiple of one, unless a rotation gives it.

#' The parameters that a bounded fit's boundary holds
#' @param fit A fit.
#' @noRd
held_parameters <- function(fit) {
  boundaries <- if (fit$options$bounds) fit$results$boundaries
  as.integer(unique(unlist(lapply(boundaries, `[[`, "parameters"))))
}

#' Each table row's value in the model as it was estimated
#' @param fit A fit.
#' @noRd
estimated_values <- function(fit) {
  fit$table$value * c(1, fit$results$theta)[fit$table$parameter + 1L]
}

#' Each table row's value
#' @param fit A fit.
#' @noRd
row_values <- function(fit) {
  replace(estimated_values(fit), fit$rotation$rows, fit$rotation$values)
}

#' Whether each of the table's rows may be other than 0
#' @param fit A fit.
#' @noRd
is_present <- function(fit) {
  replace(fit$table$value != 0, fit$rotation$rows, TRUE)
}

#' The row of each coefficient: the first of each parameter, and every rotated one
#' @param fit A fit.
#' @noRd
coefficient_rows <- function(fit) {
  rows <- match(seq_along(fit$results$theta), fit$table$parameter)
  turned <- fit$rotation$rows
  if (is.null(turned)) rows else sort(union(rows, turned[fit$table$shown[turned]]))
}

#' The place of each table row's coefficient, or `NA`, and the `multiple` of it that the row is
#' @param fit A fit.
#' @noRd
row_coefficients <- function(fit) {
  table <- fit$table
  rows <- coefficient_rows(fit)
  turned <- fit$rotation$rows
  place <- match(table$parameter, table$parameter[rows], incomparables = 0L)
  list(
    place = replace(place, turned, match(turned, rows)),
    multiple = replace(table$value, turned, 1)
  )
}

#' A rotated fit's derivatives, as a matrix of parameters by coefficients
#' @param fit A fit.
#' @noRd
coefficient_jacobian <- function(fit) {
  rows <- coefficient_rows(fit)
  jacobian <- outer(seq_along(fit$results$theta), fit$table$parameter[rows], "==") + 0
  turned <- match(rows, fit$rotation$rows)
  jacobian[, !is.na(turned)] <- fit$rotation$jacobian[, turned[!is.na(turned)]] %||% NA
  jacobian
}

#' Every table row and defined parameter, with its error
#' @param fit A fit.
#' @return A list of vectors: the table's rows, then the defined parameters.
#' @noRd
row_estimates <- function(fit) {
  held <- held_parameters(fit)
  variances <- diag(fit$results$covariance)
  variances[c(held, fit$results$undetermined)] <- NA
  errors <- abs(fit$table$value) * sqrt(c(NA, variances))[fit$table$parameter + 1L]
  # A term that the constraints set has a variance of 0.
  set <- errors %in% 0
  turned <- fit$rotation$rows
  defined <- NULL
  if (length(fit$defined) + length(turned) > 0L) {
    request <- list(
      estimates = engine_estimates(fit),
      uncertainty = engine_uncertainty(fit),
      definitions = c(
        engine_expressions(fit$defined, fit$table),
        lapply(turned, function(row) list(row_step(row)))
      )
    )
    found <- call_engine("define", request, fit)
    errors[turned] <- found$errors[length(fit$defined) + seq_along(turned)]
    defined <- take_rows(found, seq_along(fit$defined))
  }
  # A share of a variance that is held at 0 moves only by the bound's tiny slack.
  vanished <- names(fit$defined) %in% fit$proportions & fit$options$bounds
  vanished <- vanished & abs(as.double(defined$values)) < 1e-5
  list(
    estimate = c(row_values(fit), defined$values),
    std.error = replace(c(errors, defined$errors), c(set, vanished), NA),
    boundary = c(fit$table$parameter %in% held | set & is_bound(fit), vanished %in% TRUE)
  )
}

#' Whether each of the table's rows is in an inequality that binds
#' @param fit A fit.
#' @noRd
is_bound <- function(fit) {
  binding <- str2expression(as.character(fit$constraints$expression[fit$results$binding]))
  fit$table$parameter %in% fit$table$parameter[term_rows(all.vars(binding), fit$table)]
}

#' Each class's or group's implied moments, with names. A class is pooled over the groups.
#' @param fit A fit.
#' @noRd
pooled_implied <- function(fit) {
  implied <- fit$results$implied
  if (is_mixture(fit) && !is.null(fit$groups)) {
    shares <- proportions(fit$results$counts$persons)
    implied <- lapply(
      unname(split(implied, class_of(seq_along(implied), fit))),
      pool_moments,
      shares
    )
  }
  lapply(implied, name_moments, observed_names(fit))
}

#' @param parts A list of lists with `means` and `cov`.
#' @param shares A numeric vector: each one's share.
#' @noRd
pool_moments <- function(parts, shares) {
  average <- function(values) Reduce(`+`, Map(`*`, values, shares))
  means <- average(lapply(parts, `[[`, "means"))
  list(
    cov = average(lapply(parts, function(one) one$cov + tcrossprod(one$means - means))),
    means = means
  )
}

#' The intercepts of some variables in one component, which are 0 if the model has none
#' @param fit A fit.
#' @param names A character vector.
#' @param component A whole number.
#' @noRd
intercepts_of <- function(fit, names, component) {
  own <- fit$table$op == "~1" & fit$table$group == component
  c(0, row_values(fit)[own])[1L + match(names, fit$table$lhs[own], nomatch = 0L)]
}
