# The models from which persons are scored. Each is a fit whose terms are all fixed.

#' The model whose factors have the origin that a user expects of their scores
#' @param fit A fit.
#' @noRd
scoring_model <- function(fit) {
  UseMethod("scoring_model")
}

#' @export
scoring_model.default <- function(fit) {
  fit
}

#' A fit with each term fixed at its reported value; only a formula keeps its parameter
#' @inheritParams scoring_model
#' @noRd
as_fixed <- function(fit) {
  plain <- fit$table$curve == ""
  fit$table$value[plain] <- row_values(fit)[plain]
  fit$table$parameter[plain] <- 0L
  kept <- setdiff(fit$table$parameter, 0L)
  fit$table <- take_table(fit$table, TRUE)
  fit$results$theta <- fit$results$theta[kept]
  fit$rotation <- fit$constraints <- NULL
  fit
}

#' Replace some terms of a class or group, in every component that it has
#' @param fit A fit from `as_fixed()`.
#' @param rows A set of fixed rows.
#' @param component A whole number.
#' @noRd
with_fixed_rows <- function(fit, rows, component) {
  components <- seq(component, count_components(fit), count_stated(fit))
  rows <- in_groups(rows, length(components))
  rows$group <- components[rows$group]
  rows$parameter <- integer(length(rows$op))
  table <- fit$table[names(fit$table) %in% names(rows)]
  table <- bind_rows(take_rows(table, !row_keys(table) %in% row_keys(rows)), rows[names(table)])
  fit$table <- take_rows(table, order(table$group))
  fit
}

#' @inheritParams with_fixed_rows
#' @param names A character vector of variables.
#' @param shifts A numeric vector: what is added to their intercepts.
#' @noRd
with_shifts <- function(fit, names, shifts, component) {
  values <- intercepts_of(fit, names, component) + shifts
  with_fixed_rows(fit, new_rows(names, "~1", "", value = values), component)
}

#' A matrix `R` for which `R S R'` is the identity, in as many dimensions as `S` has
#' @param cov A covariance matrix, `S`.
#' @noRd
inverse_root <- function(cov) {
  sds <- sqrt(pmax(diag(cov), .Machine$double.xmin))
  axes <- eigen(cov / tcrossprod(sds), symmetric = TRUE)
  kept <- axes$values > 1e-10
  t(axes$vectors[, kept, drop = FALSE] / sds) / sqrt(axes$values[kept])
}

# Bartlett's scores are the limit of the posterior means as the factors' variances grow. At this
# multiple they are within about 0.00001 of it, and rounding has not yet set in.
vague_multiple <- 1e5

#' The model that assumes nothing about the factors that items measure directly
#' @param fit A fit, as `scoring_model()` returns it.
#' @param factors A character vector: the factors that can be scored.
#' @param totals A list, as `node_covariances()` returns it.
#' @return A list: the `fit`, and those `factors`.
#' @noRd
without_priors <- function(fit, factors, totals) {
  fit <- as_fixed(fit)
  table <- fit$table
  loading <- table$op == "=~" & (table$value != 0 | table$own > 0L | nzchar(table$curve))
  factors <- intersect(factors, table$lhs[loading & !table$rhs %in% factors])
  into <- table$op == "=~" & table$rhs %in% factors | table$op == "~" & table$lhs %in% factors
  covaries <- table$op == "~~" & (table$lhs %in% factors | table$rhs %in% factors)
  fit$table <- take_rows(table, !into & !covaries)
  for (component in seq_len(count_stated(fit))) {
    variances <- vague_multiple * diag(totals[[component]])[factors]
    fit <- with_fixed_rows(
      fit,
      new_rows(factors, "~~", factors, value = unname(variances)),
      component
    )
  }
  list(fit = fit, factors = factors)
}
