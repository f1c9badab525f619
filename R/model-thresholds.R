# An ordinal item is a latent response cut at thresholds. `y | t2` is the threshold above the
# item's second category, and `y ~*~ y` fixes the response's total variance.

#' @param fit A fit, or a list with its `options`.
#' @noRd
is_ordinal <- function(fit) {
  !is.null(fit$options$categories)
}

#' Every threshold of some ordinal columns
#' @param categories A list of character vectors, named by column.
#' @noRd
threshold_rows <- function(categories) {
  counts <- lengths(categories, use.names = FALSE) - 1L
  new_rows(rep(names(categories), counts), "|", paste0("t", sequence(counts)))
}

#' Rows that set the scale of latent responses
#' @param names A character vector of columns.
#' @param options A list, as `fit_options()` returns it.
#' @noRd
unit_rows <- function(names, options) {
  if (options$parameterization == "delta") {
    new_rows(names, "~*~", names, value = 1)
  } else {
    new_rows(names, "~~", names, value = if (options$link == "logit") pi^2 / 3 else 1)
  }
}

#' Add the thresholds, intercepts and scales that a user's syntax leaves out
#' @param rows A set of rows, for every group.
#' @inheritParams unit_rows
#' @noRd
add_thresholds <- function(rows, options) {
  if (is.null(options$categories) && !any(rows$op %in% c("|", "~*~"))) {
    return(rows)
  }
  names <- as.character(names(options$categories))
  groups <- max(rows$group)
  cuts <- in_groups(threshold_rows(options$categories %||% list(none = "")), groups)
  scale <- rows$op == "~*~"
  stray <- rows$op == "|" &
    !row_keys(rows) %in% row_keys(cuts) |
    scale & (!rows$lhs %in% names | rows$lhs != rows$rhs)
  if (any(stray)) {
    refuse(
      "bad_syntax",
      "{.val {row_keys(rows)[stray]}} {?is/are} not a threshold or scale of an ordinal item.",
      i = "Declare ordinal items with {.arg ordered}; k categories have thresholds t1 to t(k - 1)."
    )
  }
  if (any(scale & (nzchar(rows$label) | rows$value %in% 0 | options$parameterization == "theta"))) {
    refuse_syntax(
      "a scale factor (~*~) with a label, a value of 0, or the theta parameterization",
      "Constrain the residual variances instead."
    )
  }
  units <- in_groups(unit_rows(names, options), groups)
  variance <- rows$op == "~~" & rows$lhs == rows$rhs & rows$lhs %in% names
  set <- variance & !rows$value %in% c(NA, 0)
  units <- take_rows(units, !paste(units$lhs, units$group) %in% paste(rows$lhs, rows$group)[set])
  added <- bind_rows(cuts, in_groups(new_rows(names, "~1", "", value = 0), groups), units)
  rows <- bind_rows(rows, take_rows(added, !row_keys(added) %in% row_keys(rows)))
  # A free scale factor is the same as a residual variance with no constraint.
  take_rows(rows, !(rows$op == "~*~" & is.na(rows$value)))
}

#' Make an MMOD's latent responses comparable over waves, by equal thresholds or count parameters
#' @param rows The model's rows.
#' @param columns A character matrix of items by waves.
#' @inheritParams unit_rows
#' @noRd
add_derivative_thresholds <- function(rows, columns, options) {
  if (is_normal(list(options = options))) {
    return(rows)
  }
  categories <- options$categories
  groups <- max(rows$group)
  own <- in_groups(count_rows(options), groups)
  own$label <- paste0(
    item_of(own$lhs, columns),
    ":",
    own$rhs,
    group_suffix(own$group),
    recycle0 = TRUE
  )
  rows <- bind_rows(rows, own)
  if (is.null(categories)) {
    return(rows)
  }
  cuts <- in_groups(threshold_rows(categories), groups)
  cuts$label <- paste0(item_of(cuts$lhs, columns), "|", cuts$rhs, group_suffix(cuts$group))
  items <- item_of(names(categories), columns)
  rows$value[rows$op == "~1" & rows$lhs %in% at_orders(items, "level")] <- 0
  # The derivatives' structure sets a response's variance at later waves. Unrestricted higher orders
  # do not, and one threshold cannot show a change in both location and spread.
  binary <- names(categories)[lengths(categories) == 2L & "higher_orders" %in% rows$role]
  bind_rows(rows, cuts, in_groups(unit_rows(binary, options), groups))
}

#' The thresholds of ordinal items over waves
#'
#' Among the plan's `rigid` items, binary ones and lone logit ones also get the same scale
#' everywhere: a logit item in its residual, and any other in its total variance.
#' @param plan A list, as `wave_plan()` returns it.
#' @noRd
wave_threshold_rows <- function(plan) {
  categories <- plan$options$categories %||% list(none = "")
  columns <- plan$data$columns
  items <- item_of(names(categories), columns)
  is_logit <- plan$options$link == "logit"
  is_rigid <- items %in%
    plan$rigid &
    (lengths(categories) == 2L | is_logit & items %in% plan$single)
  options <- replace(plan$options, "parameterization", if (is_logit) "theta" else "delta")
  rows <- bind_rows(threshold_rows(categories), unit_rows(names(categories)[is_rigid], options))
  is_threshold <- rows$op == "|"
  rows$role <- unname(c("|" = "thresholds", "~~" = "residuals", "~*~" = "scales")[rows$op])
  rows$stem <- item_of(rows$lhs, columns)
  rows$stem[is_threshold] <- paste0(rows$stem, "|", rows$rhs)[is_threshold]
  rows$wave <- col(columns)[match(rows$lhs, columns)]
  in_groups(rows, plan$components)
}

#' Each ordinal item's numbers of persons, as a matrix of categories by groups
#' @param fit A specification.
#' @param data A list, as `model_data()` returns it.
#' @noRd
category_counts <- function(fit, data) {
  group <- data$group %||% rep(1L, length(data$columns[[1L]]))
  is_needed <- data$layout$listwise | seq_along(data$columns) > length(fit$variables$outcomes)
  group[Reduce(`|`, lapply(data$columns[is_needed], is.na), FALSE)] <- NA
  sizes <- lengths(fit$options$categories)
  Map(names(sizes), sizes, f = function(name, size) {
    cells <- data$columns[[name]] + 1L + size * (group - 1L)
    matrix(tabulate(cells, size * data$layout$groups), size)
  })
}

#' Drop the thresholds of categories that nobody has at a wave or in a group, and say which
#'
#' The likelihood keeps one that is fixed, or that other waves or groups show.
#' @inheritParams category_counts
#' @noRd
drop_empty_categories <- function(fit, data) {
  table <- fit$table
  counts <- category_counts(fit, data)
  keep <- table$op != "|"
  cuts <- split(which(!keep), factor(table$lhs[!keep], names(counts)))
  below <- as.integer(substring(replace(table$rhs, keep, ""), 2L))
  group <- group_of(table$group, fit)
  highest <- lapply(counts, function(own) max.col(t(own > 0L), "last"))
  for (name in names(cuts)) {
    rows <- cuts[[name]]
    keep[rows] <- counts[[name]][cbind(below[rows], group[rows])] > 0L &
      below[rows] < highest[[name]][group[rows]]
  }
  if (!is_least_squares(fit$options)) {
    keep <- keep | table$parameter %in% c(0L, table$parameter[keep])
  }
  for (name in names(cuts)[vapply(counts, min, 0L) < 5L]) {
    own <- counts[[name]]
    rows <- cuts[[name]]
    bare <- setdiff(which(colSums(own) > 0L), group[rows[keep[rows]]])
    if (length(bare) > 0L) {
      refuse("bad_variable", "{.val {name}} has only one category{in_group(fit$groups, bare[1L])}.")
    }
    kept <- matrix(FALSE, nrow(own), ncol(own))
    kept[cbind(below[rows], group[rows])] <- keep[rows]
    above <- apply(kept * row(kept), 2L, max) + 1L
    highest[[name]] <- pmax(highest[[name]] * (colSums(own) > 0L), above)
    titles <- paste0(
      fit$options$categories[[name]][row(own)],
      " of ",
      name,
      in_group(fit$groups, col(own))
    )
    is_asked <- (colSums(own) > 0L)[col(own)]
    lacks_room <- is_asked & own == 0L & !kept & row(own) != highest[[name]][col(own)]
    fit$empty_categories <- c(fit$empty_categories, titles[lacks_room])
    fit$rare_categories <- c(
      fit$rare_categories,
      titles[own %in% 1:4 & is_least_squares(fit$options)]
    )
  }
  fit$highest <- highest
  # Each group's thresholds and scales are listed after its other terms.
  last <- table$op[keep] %in% c("|", "~*~")
  fit$table <- take_table(table, which(keep)[order(table$group[keep], last)])
  fit
}
