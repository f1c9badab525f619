# Sequences of nested fits. `fits` is a list of fits to the same data, sorted from the most
# parameters to the fewest.

#' For each fit but the first, the index of the last earlier fit with more parameters
#'
#' If there is none, it is the preceding fit.
#' @noRd
find_references <- function(fits) {
  counts <- vapply(fits, count_parameters, 0)
  larger <- (match(counts, counts) - 1L)[-1L]
  ifelse(larger > 0L, larger, seq_along(larger))
}

#' Refit each model that did not converge, or fits worse than one nested in it, from that one
#' @param references An integer vector, as `find_references()` returns it.
#' @return `fits`, with the indices of the improved ones in the attribute `restarted`.
#' @noRd
restart_from_nested <- function(fits, references = seq_along(fits[-1L])) {
  restarted <- integer()
  for (index in rev(seq_along(references))) {
    unrestricted <- fits[[references[index]]]
    restricted <- fits[[index + 1L]]
    if (
      count_parameters(unrestricted) > count_parameters(restricted) &&
        is_better(restricted, unrestricted)
    ) {
      refitted <- refit_from(unrestricted, restricted)
      if (is_better(refitted, unrestricted)) {
        fits[[references[index]]] <- refitted
        restarted <- union(restarted, references[index])
      }
    }
  }
  structure(fits, restarted = restarted)
}

# Losses, in units of log-likelihood, that are this close belong to the same solution.
loss_tolerance <- 1e-3

#' Whether a fit converged, and another did not or has a higher loss
#' @param fit,other Fits, or `NULL` for one that failed.
#' @noRd
is_better <- function(fit, other) {
  isTRUE(fit$results$converged) &&
    (!other$results$converged || isTRUE(get_loss(fit) < get_loss(other) - loss_tolerance))
}

#' The value that the estimator minimizes
#' @param fit A fit.
#' @noRd
get_loss <- function(fit) {
  results <- fit$results
  if (is_least_squares(fit$options)) results$indices$chisq_unscaled / 2 else -results$log_likelihood
}

#' A model fitted from the values that another fit has for its terms; `NULL` if that fails
#' @param unrestricted,restricted Fits.
#' @noRd
refit_from <- function(unrestricted, restricted) {
  spec <- with_absent_free(unrestricted)
  table <- spec$table
  values <- estimated_values(restricted)[match(row_keys(table), row_keys(restricted$table))]
  # A term that the restricted model lacks is 0 there. Variances keep their own starts.
  is_omitted <- is.na(values) &
    (table$op %in% c("=~", "~") | table$op == "~~" & table$lhs != table$rhs)
  spec$table$start <- ifelse(
    is_omitted,
    0,
    ifelse(is.na(values), table$start, values / table$value)
  )
  spec$table$absent <- NULL
  tryCatch(
    with_rotation(leave_out_absent(estimate(spec, model_data(spec)))),
    longfactor_error = function(error) NULL
  )
}
