# Score tests of each item's equality constraints in a step of `invariance()`.

#' The rows of the items' own parameters
#' @param fit A step of a ladder.
#' @param over A character vector: what the ladder compares.
#' @return The table's rows with their `index`, `kind`, the `node` and name of their `item`, and a
#'   `term` that is the same for the rows that are compared.
#' @noRd
item_rows <- function(fit, over) {
  table <- fit$table
  table$index <- seq_along(table$op)
  table$node <- ifelse(table$op == "=~", table$rhs, table$lhs)
  table$kind <- group_kinds_of(table, fit$variables$latents)
  # An item has nothing to test at a wave at which nobody has it.
  outcome <- match(table$node, fit$variables$outcomes)
  unasked <- unasked_outcomes(model_data(fit))[cbind(outcome, group_of(table$group, fit))]
  own <- table$role %in% c("", invariance_levels$strict) & table$kind %in% invariance_levels$strict
  table <- take_rows(table, own & table$shown & !unasked %in% TRUE)
  table$item <- item_stems(fit, table$node)
  table$term <- paste(
    table$kind,
    ifelse(nzchar(table$stem), table$stem, paste(table$lhs, table$op, table$rhs)),
    if (!"groups" %in% over) table$group,
    if (identical(over, "groups")) table$wave
  )
  table
}

#' Whether each of some rows is at an order with equal loadings, or in a model without orders
#' @param rows Some rows of `item_rows()`.
#' @inheritParams item_rows
#' @noRd
is_compared <- function(rows, fit) {
  orders <- fit$arguments$equal_loadings
  is.null(orders) | rows$wave %in% (orders + 1L)
}

#' Score tests of the constraints that one step added, largest first
#' @inheritParams item_rows
#' @inheritParams step_kind
#' @noRd
item_tests <- function(fit, step, over) {
  rows <- item_rows(fit, over)
  exempt <- !rows$item %in%
    equal_items(unique(rows$item), step_kind(step), fit$arguments$partial, FALSE)[[step_kind(step)]]
  # A fixed 0 says that a term is absent, except for a latent response's intercept.
  absent <- rows$value == 0 & rows$op != "~1" & !is_turned(rows, fit)
  compared <- is_compared(rows, fit)
  repeated <- compared & duplicated(paste(rows$term, rows$parameter, rows$value, compared))
  # A response's first two equal thresholds only set its intercept and scale.
  is_equated <- repeated & rows$op == "|"
  scaling <- is_equated &
    stats::ave(is_equated + 0, paste(rows$node, rows$group), FUN = cumsum) <= 2
  added <- which(rows$kind == step_kind(step) & repeated & !exempt & !absent & !scaling)
  by_item <- split(added, factor(rows$item[added], unique(rows$item[added])))
  df <- unname(lengths(by_item))
  scores <- if (fit$results$converged) {
    tryCatch(
      score_tests(fit, take_rows(rows, as.integer(unlist(by_item))), df),
      longfactor_singular_model = function(error) NULL
    )
  }
  scores <- scores %||% list(index = NA * df, change = NA * df, df = df)
  statistic <- replace(scores$index, scores$df < df, NA)
  p <- upper_tail(statistic, df)
  columns <- list(
    step = rep(step, length(df)),
    item = as.character(names(by_item)),
    statistic = statistic,
    df = df,
    p.value = p,
    p.holm = stats::p.adjust(p, "holm"),
    epc = replace(scores$change, df > 1L | is.na(statistic), NA),
    freed = logical(length(df))
  )
  take_rows(columns, order(p, -statistic))
}
