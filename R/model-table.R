# The parameter table is a list of equally long vectors, sorted by group as the engine's cells are:
#   lhs, op, rhs  lavaan's notation: "=~", "~", "~~", "|", "~*~", or "~1" with an empty rhs
#   group         the number of the component: a group, a class, or a class in a group
#   label         rows with one label share a parameter; "" for none
#   written       the label that the user wrote, before any were merged or given a suffix
#   value         a fixed row's value; in a free row, the multiple of its parameter
#   start         the user's starting value, or NA
#   parameter     the free parameter's number; 0 in a fixed row
#   shown         FALSE for rows that are part of the method, such as the contrasts
#   role          what the term is in its model, such as "loadings", "shape" or "membership"; ""
#                 where its operator says all
#   stem          the term without its wave, such as "father", or ""
#   wave          the position of its wave or order, or NA
#   own           the column of persons' own values, or 0
#   curve         "" for a plain term. A "setting" is a parameter that acts only through formulas.
#                 Any other names a formula, which is a function of the row's value or own values
#   follows       a formula's setting, as `row_keys()` names it in the first group
# Builders write rows with `value` NA wherever the defaults decide, and `freed` where they must not.

#' @param lhs,op,rhs,label,role,stem,curve,follows Character vectors.
#' @param value,start Numeric vectors.
#' @param freed,shown Logical vectors.
#' @param group,wave,own Integer vectors. All are recycled to the length of `lhs`.
#' @noRd
new_rows <- function(
  lhs,
  op,
  rhs,
  value = NA_real_,
  label = "",
  start = NA_real_,
  freed = FALSE,
  shown = TRUE,
  group = 1L,
  role = "",
  stem = "",
  wave = NA_integer_,
  own = 0L,
  curve = "",
  follows = ""
) {
  n <- length(lhs)
  list(
    lhs = lhs,
    op = rep_len(op, n),
    rhs = rep_len(rhs, n),
    group = rep_len(group, n),
    label = rep_len(label, n),
    value = rep_len(value, n),
    start = rep_len(start, n),
    freed = rep_len(freed, n),
    shown = rep_len(shown, n),
    written = character(n),
    role = rep_len(role, n),
    stem = rep_len(stem, n),
    wave = rep_len(wave, n),
    own = rep_len(own, n),
    curve = rep_len(curve, n),
    follows = rep_len(follows, n)
  )
}

#' @param ... Sets of rows.
#' @noRd
bind_rows <- function(...) {
  parts <- list(...)
  rows <- .mapply(c, parts, NULL)
  names(rows) <- names(parts[[1L]])
  rows
}

#' @param rows A set of rows.
#' @param index An integer or logical vector.
#' @noRd
take_rows <- function(rows, index) {
  lapply(rows, `[`, index)
}

#' The same rows in each group
#' @param rows A set of rows for one group.
#' @param groups A count.
#' @noRd
in_groups <- function(rows, groups) {
  if (groups > 1L) {
    n <- length(rows$lhs)
    check_limit(n * groups, "terms over all groups or classes")
    rows <- lapply(rows, rep.int, groups)
    rows$group <- rep(seq_len(groups), each = n)
  }
  rows
}

#' Number the free parameters, which turns rows into a table
#' @param rows A set of rows, with all defaults added.
#' @noRd
number_parameters <- function(rows) {
  if (is.unsorted(rows$group)) {
    rows <- take_rows(rows, order(rows$group))
  }
  first <- seq_along(rows$lhs)
  labelled <- which(nzchar(rows$label))
  if (length(labelled) > 0L) {
    first[labelled] <- labelled[match(rows$label[labelled], rows$label[labelled])]
    # A label that is fixed anywhere is fixed everywhere.
    fixed <- labelled[!is.na(rows$value[labelled])]
    shared <- rows$value[fixed][match(first, first[fixed])]
    clash <- unique(rows$label[fixed][rows$value[fixed] != shared[fixed]])
    if (length(clash) > 0L) {
      refuse("bad_syntax", "The label{?s} {.val {clash}} {?is/are} fixed at two different values.")
    }
    rows$value[labelled] <- shared[labelled]
  }
  free <- is.na(rows$value)
  rows$parameter <- match(first, unique(first[free]), nomatch = 0L)
  check_limit(max(0L, rows$parameter), "parameters")
  rows$value[free] <- 1
  rows$freed <- NULL
  rows
}

#' Some of a table's rows, with the parameters that remain numbered afresh
#' @param table A parameter table.
#' @inheritParams take_rows
#' @noRd
take_table <- function(table, index) {
  table <- take_rows(table, index)
  table$parameter <- match(table$parameter, setdiff(table$parameter, 0L), nomatch = 0L)
  table
}

#' Each row as lavaan names it, such as `f=~x1.g2`
#' @param rows A set of rows.
#' @noRd
row_keys <- function(rows) {
  paste0(rows$lhs, written_operators(rows), rows$rhs, group_suffix(rows$group))
}

#' A composite's weights are regressions, which the user writes with `<~`
#' @inheritParams row_keys
#' @noRd
written_operators <- function(rows) {
  replace(rows$op, rows$role == "weights", "<~")
}

#' @param group An integer vector.
#' @noRd
group_suffix <- function(group) {
  c("", paste0(".g", seq_len(max(1L, group, na.rm = TRUE))[-1L]))[group]
}

#' The first row of each of some parameters, as a reader would write it
#' @param fit A fit or a specification.
#' @param parameters An integer vector.
#' @noRd
row_names <- function(fit, parameters) {
  term_titles(fit, take_rows(fit$table, match(parameters, fit$table$parameter)))
}

#' Rows as a reader would write them
#' @param fit A fit or a specification.
#' @param rows Some rows of its table.
#' @noRd
term_titles <- function(fit, rows) {
  UseMethod("term_titles")
}

#' @export
term_titles.default <- function(fit, rows) {
  terms <- trimws(paste(rows$lhs, written_operators(rows), rows$rhs))
  group <- if (is_mixture(fit)) in_group(fit$groups, group_of(rows$group, fit))
  paste0(terms, in_component(fit, rows$group), ifelse(rows$role == "membership", group %||% "", ""))
}

#' @param names A character vector: all of a model's variables.
#' @noRd
check_distinct <- function(names) {
  if (anyDuplicated(names)) {
    refuse(
      "bad_model",
      "{.val {names[duplicated(names)]}} would name two variables.",
      i = "Rename a factor; a predictor cannot also be an outcome."
    )
  }
}
