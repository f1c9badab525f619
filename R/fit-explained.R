#' How much of each variable the model explains
#'
#' R-squared is the share of a variable's variance that its factors and predictors explain together.
#' For an item that is not normal, it is that of the latent response. A count's response has no
#' residual, and is left out.
#' @param fit The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @return A data frame with the `variable`, any `group` or `class`, `r.squared` and its
#'   `std.error`.
#' @examples
#' pupils <- lavaan::HolzingerSwineford1939
#' r_squared(fit_sem("visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; verbal ~ visual", pupils))
#' @export
r_squared <- function(fit) {
  check_given(c(fit = !missing(fit)))
  fit <- as_fit(fit)
  table <- fit$table
  standard <- standardised_estimates(fit, row_estimates(fit))
  totals <- node_covariances(fit)
  to <- ifelse(table$op == "=~", table$rhs, table$lhs)
  from <- ifelse(table$op == "=~", table$lhs, table$rhs)
  is_path <- table$op %in% c("=~", "~") & (is_present(fit) | table$role == "shape")
  is_part <- is_path & from %in% residual_parts(table)
  residual <- match(paste0(to, "~~", to, group_suffix(table$group)), row_keys(table))
  # A variable without a residual is only another name for what leads to it.
  has_residual <- !is.na(residual) & (table$value[residual] != 0 | to %in% to[is_part])
  path <- is_path & !is_part & has_residual & table$shown & table$curve != "setting"
  sets <- unname(split(which(path), in_order(paste(table$group, to)[path])))
  if (length(sets) == 0L || fit$unit != "person") {
    refuse(
      "bad_argument",
      "The model explains no variable by a loading or a regression, beside a residual variance.",
      i = if (length(count_columns(fit$options)) > 0L) "A count's latent response has no residual."
    )
  }
  first <- vapply(sets, `[`, 0L, 1L)
  shares <- 1 - standard$std.all[residual[first]]
  errors <- standard$std.all.error[residual[first]]
  # An item's stable or serial part is not explained either.
  for (k in which(to[first] %in% to[is_part])) {
    shares[k] <- explained_shares(totals[[table$group[first[k]]]], to[first[k]], from[sets[[k]]])
    errors[k] <- NA
  }
  columns <- term_columns(fit, take_rows(table, first))
  columns <- c(
    list(variable = to[first]),
    columns[names(columns) %in% c("group", "class")],
    list(r.squared = shares, std.error = errors)
  )
  new_report(list2DF(columns), "Shares of variance explained")
}

#' The squared multiple correlation of each of some variables with others
#' @param total A covariance matrix, with names.
#' @param targets,sources Character vectors.
#' @noRd
explained_shares <- function(total, targets, sources) {
  along <- inverse_root(total[sources, sources, drop = FALSE]) %*%
    total[sources, targets, drop = FALSE]
  unname(colSums(along^2) / diag(total)[targets])
}
