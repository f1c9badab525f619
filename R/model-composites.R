# Composites that other variables explain: the composite model of Dijkstra (2017), as in lavaan 0.7.
#
# A composite c = w'x relates its parts x to every other variable, and the parts covary freely.
# With the first weight fixed, the table states that as
#   x[j] = loading[j] * c + e[j]              for each later part, with freely covarying e, and
#   x[1] = (c - sum of w[j] * x[j]) / w[1]    without a residual.
# The user's rows `c <~ x` stay in the table, so that every method reads the weights from them. A
# hidden node with the same weights is subtracted from c, which cancels them.

composite_sum_prefix <- ".sum_"

#' The weights of the composites that take this form; `NULL` if none is explained or covaries
#' @param rows A set of rows.
#' @return A set of rows, in which `is_marker` flags each composite's first fixed weight.
#' @noRd
select_endogenous_composites <- function(rows) {
  is_weight <- rows$role == "weights"
  if (!any(is_weight)) {
    return(NULL)
  }
  is_variance <- rows$op == "~~" & rows$lhs == rows$rhs
  names <- setdiff(rows$lhs[is_weight], rows$lhs[is_variance | rows$op == "=~"])
  related <- c(
    rows$lhs[rows$op %in% c("~", "~~") & !is_weight],
    rows$rhs[rows$op %in% c("~~", "=~")]
  )
  if (!any(names %in% related)) {
    return(NULL)
  }
  is_selected <- is_weight & rows$lhs %in% names
  weights <- set_scales(take_rows(rows, is_selected), list(latents = names), "marker", NULL)
  others <- take_rows(rows, !is_selected)
  parts <- weights$rhs[weights$group == 1L]
  reused <- c(
    parts[duplicated(parts) | parts %in% c(others$lhs, others$rhs, names)],
    intersect(names, rows$lhs[rows$op == "~1"])
  )
  if (length(reused) > 0L) {
    refuse_syntax(paste0(
      "other terms for ",
      reused[1L],
      ", where composites are explained or covary"
    ))
  }
  key <- paste(weights$group, weights$lhs)
  is_fixed <- !weights$value %in% c(NA, 0)
  weights$is_marker <- is_fixed & !duplicated(replace(key, !is_fixed, NA))
  if (!all(key %in% key[weights$is_marker])) {
    refuse_syntax("a composite without a fixed weight, where composites are explained or covary")
  }
  weights
}

#' Replace those weights by the composites' loadings and their parts' residual covariances
#' @inheritParams select_endogenous_composites
#' @param weights A set of rows, as `select_endogenous_composites()` returns it.
#' @noRd
reflect_composites <- function(rows, weights) {
  if (is.null(weights)) {
    return(rows)
  }
  blocks <- lapply(
    split(seq_along(weights$op), paste(weights$group, weights$lhs)),
    function(index) {
      block <- take_rows(weights, index)
      marker <- block$rhs[block$is_marker]
      later <- block$rhs[!block$is_marker]
      added <- bind_rows(
        new_rows(block$lhs, "=~", block$rhs, ifelse(block$is_marker, 1 / block$value, NA)),
        new_rows(marker, "~~", marker, 0),
        new_rows(c(later, pair_members(later, 1L)), "~~", c(later, pair_members(later, 2L)))
      )
      added$group[] <- block$group[1L]
      added$shown[] <- FALSE
      added
    }
  )
  kept <- take_rows(rows, rows$role != "weights" | !rows$lhs %in% weights$lhs)
  rows <- do.call(bind_rows, c(list(kept), unname(blocks)))
  take_rows(rows, order(rows$group))
}

#' @inheritParams reflect_composites
#' @param spec A specification.
#' @noRd
check_composite_items <- function(weights, spec) {
  other <- intersect(weights$rhs, c(names(spec$options$categories), names(spec$options$family)))
  if (length(other) > 0L) {
    refuse_syntax(paste0("a part that is not normal (", other[1L], ") in an explained composite"))
  }
}

#' Restore the weights, once the defaults have been added
#' @inheritParams reflect_composites
#' @noRd
add_composite_weights <- function(rows, weights) {
  if (is.null(weights)) {
    return(rows)
  }
  # The composite takes its marker's intercept, and so has the mean of the weighted sum.
  is_intercept <- rows$op == "~1" & rows$lhs %in% weights$rhs
  is_marker <- is_intercept & rows$lhs %in% weights$rhs[weights$is_marker]
  rows$lhs[is_marker] <- weights$lhs[match(rows$lhs[is_marker], weights$rhs)]
  rows$shown[is_intercept & !is_marker] <- FALSE
  bind_rows(weights[names(rows)], rows)
}

#' Add the hidden rows that repeat the weights' parameters
#' @inheritParams check_composite_items
#' @noRd
add_composite_sums <- function(spec, weights) {
  if (is.null(weights)) {
    return(spec)
  }
  copies <- take_rows(spec$table, spec$table$role == "weights" & spec$table$lhs %in% weights$lhs)
  weights <- take_rows(weights, match(row_keys(copies), row_keys(weights)))
  copies[c("label", "written", "role")] <- list(character(length(copies$op)))
  copies$shown[] <- FALSE
  key <- paste(copies$group, copies$lhs)
  marker <- which(weights$is_marker)[match(key, key[weights$is_marker])]
  sums <- replace(copies, "lhs", list(paste0(composite_sum_prefix, copies$lhs)))
  solved <- replace(copies, "lhs", list(copies$rhs[marker]))
  solved$value <- -copies$value / copies$value[marker]
  cancelling <- replace(copies, "rhs", list(sums$lhs))
  cancelling$value[] <- -1
  table <- bind_rows(
    spec$table,
    sums,
    take_rows(solved, !weights$is_marker),
    take_rows(cancelling, weights$is_marker)
  )
  spec$table <- take_rows(table, order(table$group))
  spec$variables$latents <- c(spec$variables$latents, unique(sums$lhs))
  spec
}
