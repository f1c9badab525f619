# A count is drawn about the exponential of a latent response. That response has no residual unless
# the model gives it one. `y : dispersion` and `y : inflation` are the count's own parameters.

#' The dispersion and the inflation of every count that has them
#' @param options A list, as `with_items()` settles it.
#' @noRd
count_rows <- function(options) {
  counts <- count_columns(options)
  own <- count_families[options$family[counts]]
  new_rows(rep(counts, lengths(own)), ":", as.character(unlist(own)))
}

#' Add what a user's syntax leaves out about the items that are not normal
#' @param rows A set of rows, for every group.
#' @inheritParams count_rows
#' @noRd
add_item_rows <- function(rows, options) {
  rows <- add_thresholds(rows, options)
  if (is.null(options$family)) {
    return(rows)
  }
  stated <- rows$op == "~~" & (rows$lhs == rows$rhs | !rows$value %in% 0)
  plain <- setdiff(count_columns(options), c(rows$lhs[stated], rows$rhs[stated]))
  added <- bind_rows(new_rows(plain, "~~", plain, value = 0), count_rows(options))
  bind_rows(rows, in_groups(added, max(rows$group)))
}

#' The same in a model over waves. A dispersion goes with the residuals, and an inflation is the
#' same at every wave.
#' @param plan A list, as `wave_plan()` returns it.
#' @noRd
wave_count_rows <- function(plan) {
  columns <- plan$data$columns
  counts <- count_columns(plan$options)
  stated <- plan$rows$op == "~~"
  related <- item_of(counts, columns) %in% c(plan$rows$lhs[stated], plan$rows$rhs[stated])
  rows <- bind_rows(
    new_rows(counts[!related], "~~", counts[!related], value = 0),
    count_rows(plan$options)
  )
  is_inflation <- rows$op == ":" & rows$rhs == "inflation"
  rows$role <- c("residuals", "inflations")[1L + is_inflation]
  rows$stem <- paste0(
    item_of(rows$lhs, columns),
    ifelse(rows$op == ":" & !is_inflation, " dispersion", "")
  )
  rows$wave <- replace(col(columns)[match(rows$lhs, columns)], is_inflation, NA)
  in_groups(rows, plan$components)
}

#' Whether each row needs a normal residual, or a normal score, of an item that has none
#' @inheritParams add_item_rows
#' @noRd
needs_normal_item <- function(rows, options) {
  shaped <- shaped_columns(options)
  logistic <- setdiff(shaped, count_columns(options))
  rows$op == "~" &
    rows$rhs %in% shaped |
    rows$op == "~~" & rows$lhs != rows$rhs & (rows$lhs %in% logistic | rows$rhs %in% logistic)
}

#' @param fit A specification.
#' @noRd
check_item_model <- function(fit) {
  rows <- take_rows(fit$table, fit$table$value != 0 & needs_normal_item(fit$table, fit$options))
  if (length(rows$op) > 0L) {
    refuse(
      "bad_model",
      "The model cannot have {.val {row_keys(rows)[1L]}}.",
      x = "A logistic residual cannot covary, and no path can start at a logit item or a count.",
      i = "Relate the items through a factor, fix the term at 0, or use the probit link."
    )
  }
}
