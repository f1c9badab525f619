# A censoring limit and the scores that lie at it may differ by the rounding of either.

#' Record the stored values that stand for the limits, as `options$stored_limits`
#' @param spec A specification.
#' @noRd
match_stored_limits <- function(spec) {
  limits <- .subset2(spec, "options")$limits
  if (length(limits) == 0L) {
    return(spec)
  }
  source <- data_source(spec$data)
  items <- names(limits)
  if (!is.null(spec$design)) {
    items <- item_of(items, spec$data$columns)
  }
  stored <- limits
  for (columns in split(names(limits), paste(items, limits))) {
    scores <- unlist(numeric_columns(source, columns), use.names = FALSE)
    scores <- scores[is.finite(scores)]
    ends <- limits[[columns[1L]]]
    stored[columns] <- list(c(
      find_stored_floor(scores, ends[1L]),
      -find_stored_floor(-scores, -ends[2L])
    ))
  }
  spec$options$stored_limits <- if (!identical(stored, limits)) stored
  spec
}

#' The lowest score, if it differs from the floor only by rounding; otherwise the floor
#' @param scores A numeric vector of finite values.
#' @param limit A number: the floor.
#' @noRd
find_stored_floor <- function(scores, limit) {
  lowest <- utils::head(sort(unique(scores)), 10L)
  if (!is.finite(limit) || length(lowest) == 0L) {
    return(limit)
  }
  count_decimals <- function(values) {
    is_exact <- function(digits) all(abs(round(values, digits) - values) <= 1e-14 * abs(values))
    Find(is_exact, 0:12) %||% 13L
  }
  score_decimals <- count_decimals(lowest)
  limit_decimals <- count_decimals(limit)
  difference <- abs(lowest[1L] - limit)
  is_rounded_to <- function(digits) digits > 0L && difference <= 0.5000001 * 10^-digits
  # Scores with many decimals are tied only at a limit.
  is_tied <- score_decimals > max(limit_decimals, 3L) && sum(scores == lowest[1L]) > 1L
  is_single_precision <- difference <= 2^-23 * abs(limit)
  is_match <- is_single_precision ||
    is_rounded_to(score_decimals) ||
    is_tied && is_rounded_to(limit_decimals)
  if (is_match) lowest[1L] else limit
}

#' Replace the stored values of the limits by the limits
#' @param columns A list of numeric vectors: the outcomes, and then any covariates.
#' @param fit A fit, or a specification.
#' @noRd
restore_limits <- function(columns, fit) {
  for (name in names(fit$options$stored_limits)) {
    index <- match(name, fit$variables$outcomes)
    end <- match(columns[[index]], fit$options$stored_limits[[name]])
    columns[[index]][!is.na(end)] <- fit$options$limits[[name]][end[!is.na(end)]]
  }
  columns
}
