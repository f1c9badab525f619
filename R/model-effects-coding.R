# Effects coding (Little, Slegers and Card, 2006): a factor's loadings average 1 and its items'
# intercepts sum to 0, so it has the unit and the origin of its items' mean.

#' Free the factors' means, and start their loadings, where effects coding sets their scales
#' @param rows A set of rows, for every group, with no scale set.
#' @param factors A character vector: those that are coded so.
#' @param located A character vector: those of them whose items have free intercepts.
#' @noRd
with_effects_rows <- function(rows, factors, located) {
  loading <- rows$op == "=~" & rows$lhs %in% factors
  first <- loading & !duplicated(paste(loading, rows$lhs, rows$group))
  rows$start[first & is.na(rows$start)] <- 1
  means <- in_groups(new_rows(located, "~1", ""), max(rows$group))
  bind_rows(rows, take_rows(means, !row_keys(means) %in% row_keys(rows)))
}

#' The factors that no fixed loading scales, and whose items all have free intercepts
#' @param rows A set of rows.
#' @param spec A specification.
#' @return A list of character vectors: the `factors`, and those of them that are `located`.
#' @noRd
effects_factors <- function(rows, spec) {
  loading <- rows$op == "=~" & rows$lhs != rows$rhs
  factors <- setdiff(rows$lhs[loading], marked_factors(rows))
  fixed <- rows$lhs[rows$op == "~1" & !is.na(rows$value)]
  located <- setdiff(if (spec$options$means) factors, fixed) %||% character()
  # An item that is a factor has an intercept only if that factor is located in its turn.
  repeat {
    placed <- setdiff(c(spec$variables$outcomes, located), fixed)
    kept <- setdiff(located, rows$lhs[loading & !rows$rhs %in% placed])
    if (length(kept) == length(located)) {
      return(list(factors = factors, located = located))
    }
    located <- kept
  }
}

#' The equalities of effects coding, as statements
#' @param table A parameter table.
#' @inheritParams with_effects_rows
#' @noRd
effects_statements <- function(table, factors, located) {
  keys <- encodeString(row_keys(table), quote = "`")
  loadings_of <- function(names) {
    loadings <- which(table$op == "=~" & table$lhs %in% names & table$value != 0)
    unname(split(loadings, paste(table$lhs, table$group)[loadings]))
  }
  sets <- loadings_of(factors)
  intercepts <- lapply(loadings_of(located), function(own) {
    which(table$op == "~1" & table$lhs %in% table$rhs[own] & table$group == table$group[own[1L]])
  })
  # Equal parameters need their equality only once.
  new <- !duplicated(lapply(c(sets, intercepts), function(own) table$parameter[own]))
  sums <- vapply(c(sets, intercepts), function(own) paste(keys[own], collapse = " + "), "")
  totals <- c(lengths(sets), integer(length(intercepts)))
  if (any(new)) list(lhs = sums[new], op = rep("==", sum(new)), rhs = paste(totals[new]))
}
