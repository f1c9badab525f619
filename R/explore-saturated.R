# Saturated models behind exploration. They give covariances that are consistent when scores are
# missing at random, and the sampling covariances that a test of fit needs.

#' Fit free means and covariances, with each ordinal item's thresholds equal over its waves
#' @param data Scores or a panel of scores.
#' @param columns A character matrix of items by waves. With several waves, it is the panel's.
#' @param ordinal A character vector of columns, or `NULL`.
#' @inheritParams shared_arguments
#' @noRd
fit_saturated <- function(data, columns, ordinal, ..., missing = NULL, bounds = FALSE) {
  spec <- new_spec("fit_saturated", environment(), ...)
  spec$options$parameterization <- if (!is.null(ordinal)) "theta"
  spec <- with_items(spec, columns, ordinal, indicators = NULL)
  names <- c(columns)
  spec$variables <- list(outcomes = names, covariates = character(), latents = character())
  spec$design <- if (ncol(columns) > 1L) list(times = data$times)
  cuts <- threshold_rows(spec$options$categories %||% list(none = ""))
  cuts$label <- paste(item_of(cuts$lhs, columns), cuts$rhs)
  rows <- bind_rows(covariance_rows(names, ""), new_rows(names, "~1", ""), cuts)
  rows$is_default <- rep(TRUE, length(rows$op))
  spec$table <- number_parameters(rows)
  say_nothing(fit_model(spec))
}

#' @param code An expression, whose messages and warnings from this package are muffled.
#' @noRd
say_nothing <- function(code) {
  suppressMessages(suppressWarnings(code, "longfactor_warning"), "longfactor_message")
}

#' Whether scores are missing so often that pairwise statistics could be biased
#' @inheritParams fit_saturated
#' @noRd
needs_full_information <- function(data, columns, missing) {
  source <- data_source(data)
  is_scores(source) &&
    any(vapply(key_columns(source, c(columns)), anyNA, NA)) &&
    !suits_pairs(source, columns, list(missing = missing))
}

#' Replace pairwise or EM moments by those of a saturated fit
#'
#' Only incomplete ordinal items depend on that fit. For others, the moments stay as they are if it
#' is too large or fails.
#' @param moments A list with the `cov` of `columns`, and the `thresholds` of any ordinal ones.
#' @inheritParams fit_saturated
#' @return `moments`, and in its `sampling` the `covariance` of the free entries at the indices
#'   `left` and `right`, if they have one.
#' @noRd
refit_moments <- function(moments, data, columns, missing) {
  ordinal <- names(moments$thresholds)
  is_required <- !is.null(ordinal) && needs_full_information(data, columns, missing)
  fit <- tryCatch(
    fit_saturated(data, columns, ordinal, missing = missing),
    longfactor_error = identity
  )
  if (rlang::is_condition(fit) || !fit$results$converged) {
    if (is_required) {
      refuse(
        if (inherits(fit, "longfactor_too_large")) "too_large" else "not_converged",
        "The polychoric correlations of {length(columns)} incomplete variables could not be
          estimated by full-information maximum likelihood.",
        x = if (rlang::is_condition(fit)) "{rlang::cnd_header(fit)}",
        i = "Use fewer {.arg items}, or give {.code missing = \"pairwise\"}, which needs scores to
          be missing completely at random."
      )
    }
    return(moments)
  }
  table <- fit$table
  values <- estimated_values(fit)
  rows <- which(table$op == "~~")
  entries <- cbind(table$lhs[rows], table$rhs[rows])
  moments$cov[rbind(entries, entries[, 2:1])] <- values[rows]
  if (is_required) {
    is_threshold <- table$op == "|"
    moments$thresholds <- split(values[is_threshold], factor(table$lhs[is_threshold], ordinal))
  }
  rows <- rows[table$parameter[rows] > 0L]
  covariance <- fit$results$covariance[table$parameter[rows], table$parameter[rows], drop = FALSE]
  is_regular <- is_least_squares(fit$options) || !is_on_boundary(fit)
  if (is_regular && length(fit$results$undetermined) == 0L && !anyNA(covariance)) {
    indices <- lapply(list(left = table$lhs[rows], right = table$rhs[rows]), match, columns)
    moments$sampling <- c(indices, list(covariance = covariance))
  }
  moments
}

#' The sampling covariances of one order's covariance matrix, in the unit of its correlations
#' @param sampling A list, as `refit_moments()` gives it.
#' @param cov That order's covariance matrix.
#' @param weights A numeric vector: the order's weight for each wave.
#' @return A matrix along the entries of the lower triangle of `cov`, with its diagonal.
#' @noRd
compute_order_sampling <- function(sampling, cov, weights) {
  item_count <- nrow(cov)
  left <- arrayInd(sampling$left, c(item_count, length(weights)))
  right <- arrayInd(sampling$right, c(item_count, length(weights)))
  sds <- sqrt(diag(cov))
  # A covariance between two waves of one item enters its variance twice.
  repeats <- 1 + (left[, 1L] == right[, 1L] & left[, 2L] != right[, 2L])
  slopes <- repeats *
    weights[left[, 2L]] *
    weights[right[, 2L]] /
    sds[left[, 1L]] /
    sds[right[, 1L]]
  entries <- index_triangle(item_count)[cbind(left[, 1L], right[, 1L])]
  sums <- rowsum(t(rowsum(sampling$covariance * slopes, entries)) * slopes, entries)
  size <- item_count * (item_count + 1L) / 2L
  covariance <- matrix(0, size, size)
  covariance[sort(unique(entries)), sort(unique(entries))] <- sums
  covariance
}

#' A symmetric matrix of each entry's index in the lower triangle
#' @param size An integer: the number of rows.
#' @noRd
index_triangle <- function(size) {
  indices <- matrix(0L, size, size)
  indices[lower.tri(indices, TRUE)] <- seq_len(size * (size + 1L) / 2L)
  pmax(indices, t(indices))
}
