#' Item response curves
#'
#' The chance of each category of an ordinal item along a factor that it measures, with any other
#' factors and covariates at their means.
#'
#' @param fit A fit with ordinal items, from [fit_sem()], [longitudinal_cfa()] or [sogmm()].
#' @param at A numeric vector: values of the factor, in standard deviations from its mean.
#' @return A data frame with `factor`, `item`, `group` or `class` if there are several,
#'   `category`, `at` and
#'   `probability`.
#' @examples
#' answers <- data.frame(lapply(lavaan::HolzingerSwineford1939[10:12], cut, 3, 1:3))
#' fit <- fit_sem("verbal =~ x4 + x5 + x6", answers, ordered = TRUE, link = "logit")
#' head(item_curves(fit, at = -1:1))
#' @export
item_curves <- function(fit, at = seq(-4, 4, by = 0.1)) {
  fit <- as_fit(fit)
  if (!is.numeric(at) || length(at) == 0L || !all(is.finite(at))) {
    refuse("bad_argument", "{.arg at} must be finite numbers.")
  }
  at <- as.vector(at)
  table <- fit$table
  implied <- pooled_implied(fit)
  loadings <- which(table$op == "=~" & table$shown & table$rhs %in% names(fit$options$categories))
  if (length(loadings) == 0L) {
    refuse("bad_argument", "Item curves need ordinal items that load on factors directly.")
  }
  standard <- standardise(fit)$values
  curves <- lapply(loadings[!is.na(standard[loadings])], function(row) {
    item <- table$rhs[row]
    own <- table$lhs == item & table$group == table$group[row]
    moments <- implied[[table$group[row]]]
    cuts <- item_thresholds(fit, item, table$group[row])
    request <- list(
      family = fit$options$link,
      variance = max(row_values(fit)[which(own & table$op == "~~" & table$rhs == item)], 1e-20),
      thresholds = utils::head(cuts, -1L),
      expected = moments$means[[item]] + standard[row] * sqrt(moments$cov[item, item]) * at
    )
    columns <- list(
      factor = table$lhs[row],
      item = item,
      group = if (!is_mixture(fit)) fit$groups[table$group[row]],
      class = if (is_mixture(fit)) table$group[row],
      category = rep(names(cuts), each = length(at)),
      at = at,
      probability = c(call_engine("chances", request)$chances)
    )
    data.frame(columns[lengths(columns) > 0L])
  })
  do.call(rbind, curves)
}

#' The upper end of each category that an item has in a group, named by category
#' @param fit A fit.
#' @param item A string: a column's name.
#' @param group The number of a group or class.
#' @noRd
item_thresholds <- function(fit, item, group) {
  table <- fit$table
  rows <- which(table$op == "|" & table$lhs == item & table$group == group)
  below <- as.integer(substring(table$rhs[rows], 2L))
  cuts <- c(cummax(row_values(fit)[rows][order(below)]), Inf)
  stats::setNames(
    cuts,
    fit$options$categories[[item]][c(sort(below), fit$highest[[item]][group_of(group, fit)])]
  )
}
