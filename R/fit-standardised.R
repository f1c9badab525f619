#' The completely standardised solution
#' @param fit A fit.
#' @param data A list, as `model_data()` returns it, from which the errors take the sampling
#'   variation of the covariates. With `NULL` they assume that the covariates are normal.
#' @param definitions A character vector of expressions, each taken from its own labels' rows.
#' @return A list: the `values` and `errors` of the table's rows, `NA` where a row is hidden, and
#'   then of the definitions; and the `totals`, each component's covariance matrix of all the nodes.
#' @noRd
standardise <- function(fit, data = NULL, definitions = NULL) {
  results <- fit$results
  covariates <- -seq_along(fit$variables$outcomes)
  moments <- lapply(pooled_implied(fit), function(own) {
    list(
      means = own$means[covariates],
      cov = engine_matrix(own$cov[covariates, covariates, drop = FALSE])
    )
  })
  wanted <- which(fit$table$shown & !has_unknown_variable(fit))
  request <- list(
    estimates = engine_estimates(fit),
    uncertainty = engine_uncertainty(fit),
    definitions = engine_expressions(definitions, fit$table),
    wanted = wanted,
    covariates = rep_len(moments, count_components(fit)),
    persons = as.double(results$counts$persons),
    # The estimates covary with the covariates' moments only if the model is wrong. Allowing for
    # that takes the plain normal likelihood, at a maximum that no bound holds.
    sandwich = fit$options$estimator == "MLR" &&
      is_normal(fit) &&
      !is.null(results$indices) &&
      length(held_parameters(fit)) == 0L
  )
  found <- call_engine("standardise", request, fit, data)
  place <- c(match(seq_along(fit$table$op), wanted), length(wanted) + seq_along(definitions))
  # Log odds have no variance of their own, and nor has a growth factor that is not random.
  place[!is.finite(found$values[place])] <- NA
  found[c("values", "errors")] <- take_rows(found[c("values", "errors")], place)
  found
}

#' `std.all` and `std.all.error` for each table row and defined parameter
#' @param fit A fit.
#' @param raw A list, as `row_estimates()` returns it.
#' @noRd
standardised_estimates <- function(fit, raw) {
  sampled <- length(fit$variables$covariates) > 0L && is_scores(data_source(fit$data))
  # A share of variance is standardised already.
  share <- names(fit$defined) %in% fit$proportions
  found <- standardise(fit, if (sampled) model_data(fit), fit$defined[!share])
  own <- c(rep(TRUE, length(fit$table$op)), !share)
  values <- replace(raw$estimate, own, found$values)
  errors <- replace(raw$std.error, own, found$errors)
  # A constant, such as an exogenous factor's standardised variance, has no error; nor has a
  # loading of 1 that a boundary holds there, whose error is the barrier's tiny slack.
  least <- if (any(raw$boundary)) 1e-3 / sqrt(stats::nobs(fit)) else 1e-10
  errors[which(errors < least | raw$boundary | !is.finite(values))] <- NA
  undefined <- which(lacks_correlation(fit, raw, found$totals))
  values[undefined] <- errors[undefined] <- NA
  list(std.all = replace(values, !is.finite(values), NA), std.all.error = errors)
}

#' Whether each of the table's rows is a covariance of a variable whose variance has vanished
#'
#' A bound leaves such a variance a tiny slack, of which any correlation would be noise.
#' @inheritParams standardised_estimates
#' @param totals A list of numeric matrices: each component's covariances of all the nodes.
#' @noRd
lacks_correlation <- function(fit, raw, totals) {
  table <- fit$table
  is_variance <- table$op == "~~" & table$lhs == table$rhs
  held <- which(is_variance & raw$boundary[seq_along(table$op)])
  nodes <- match(table$lhs[held], node_names(fit$variables))
  outcomes <- seq_along(fit$variables$outcomes)
  vanished <- vapply(seq_along(held), FUN.VALUE = NA, function(k) {
    total <- totals[[table$group[held[k]]]]
    share <- raw$estimate[held[k]] / total[nodes[k], nodes[k]]
    explained <- max(
      total[outcomes, nodes[k]]^2 / diag(total)[outcomes] / total[nodes[k], nodes[k]]
    )
    !isTRUE(share > 1e-6 && explained > 1e-6)
  })
  flat <- paste(table$lhs, table$group)[held[vanished]]
  table$op == "~~" &
    !is_variance &
    (paste(table$lhs, table$group) %in% flat | paste(table$rhs, table$group) %in% flat)
}

#' Each component's covariances of all the nodes, with names
#' @param fit A fit.
#' @param standard A list, as `standardise()` returns it.
#' @noRd
node_covariances <- function(fit, standard = standardise(fit)) {
  lapply(standard$totals, `dimnames<-`, rep(list(node_names(fit$variables)), 2L))
}
