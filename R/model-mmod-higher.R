# The orders of an MMOD above `max_order`, about which it says nothing.

#' Unrestricted scores that complete an MMOD's derivatives to a basis of the waves
#'
#' They are regressed on all modelled derivatives, and have free intercepts and covariances. That
#' restricts nothing, so with complete data the fit is that of the modelled derivatives alone.
#' @param spec A specification with its panel.
#' @param scores A character vector: the items at each modelled order.
#' @param loadings A numeric matrix of waves by modelled orders.
#' @return A list: the `names` of the scores, their `loadings` by wave, and one group's `rows`.
#' @noRd
build_higher_orders <- function(spec, scores, loadings) {
  items <- rownames(spec$data$columns)
  modelled <- seq_len(ncol(loadings))
  complement <- qr.Q(qr(loadings, LAPACK = TRUE), complete = TRUE)[, -modelled, drop = FALSE]
  names <- at_orders(items, paste0("higher", seq_len(ncol(complement))))
  check_higher_orders(spec, length(names) * (length(scores) + (length(names) + 3) / 2))
  rows <- bind_rows(
    new_rows(rep(names, each = length(scores)), "~", scores),
    new_rows(names[rep(spec$options$means, length(names))], "~1", ""),
    new_rows(c(names, pair_members(names, 1L)), "~~", c(names, pair_members(names, 2L)))
  )
  rows$role[] <- "higher_orders"
  rows$shown[] <- FALSE
  list(names = names, loadings = complement, rows = rows)
}

#' Refuse unrestricted higher orders that are too many, or that the design cannot identify
#' @inheritParams build_higher_orders
#' @param parameter_count A number: their parameters in one group.
#' @noRd
check_higher_orders <- function(spec, parameter_count) {
  hint <- "Leave out {.arg max_order}, or give {.code higher_orders = \"residual\"} if the higher
    orders have no common variance."
  parameter_count <- parameter_count * count_stated(spec)
  if (parameter_count > limits[["parameters"]]) {
    refuse(
      "too_large",
      "The orders above {.arg max_order} need {parameter_count} parameters, and the limit is
        {limits[['parameters']]}.",
      i = hint,
      i = "For a long series, see {.arg embed}."
    )
  }
  source <- data_source(spec$data)
  if (!is_scores(source)) {
    return(invisible())
  }
  columns <- c(spec$data$columns)
  is_present <- !do.call(cbind, lapply(key_columns(source, columns), is.na))
  group <- if (!is_mixture(spec)) find_groups(source, spec$options$group)$codes
  for (rows in split(seq_len(source$rows), group %||% 1L)[!all(is_present)]) {
    pairs <- which(crossprod(is_present[rows, , drop = FALSE]) == 0, arr.ind = TRUE)
    if (nrow(pairs) > 0L) {
      pair <- unique(columns[pairs[which.min(pairs[, 1L] != pairs[, 2L]), ]])
      refuse(
        "unidentified",
        "With {.arg max_order}, every pair of scores must be observed, and nobody has
          {.val {pair}}{if (!is.null(group)) ' in one of the groups' else ''}.",
        i = hint
      )
    }
  }
}
