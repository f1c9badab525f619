#' Sort a model's variables by their role
#'
#' A covariate is an observed variable that only ever predicts. The likelihood is conditional on
#' it; mentioning its variance, covariance or mean makes it an outcome, as in lavaan.
#' @param rows A set of rows.
#' @noRd
classify_variables <- function(rows) {
  op <- rows$op
  loading <- op == "=~"
  regression <- op == "~"
  latents <- unique(rows$lhs[loading | rows$role == "weights"])
  modelled <- c(rows$rhs[loading], rows$lhs[regression], rows$lhs[!loading], rows$rhs[op == "~~"])
  all <- unique(c(modelled, rows$rhs[regression]))
  observed <- all[!all %in% latents]
  outcome <- observed %in% modelled
  check_limit(length(observed), "variables")
  check_limit(length(latents), "factors")
  list(outcomes = observed[outcome], covariates = observed[!outcome], latents = latents)
}

#' Add the rows that `lavaan::sem()` adds, and set each factor's scale
#' @param rows A set of rows, for every group.
#' @param variables A list, as `classify_variables()` returns it.
#' @param scaling A string: `"marker"`, `"variance"` or `"effects"`.
#' @param means A flag: whether the outcomes get intercepts.
#' @param scaled A character vector: factors whose scale the builder has set.
#' @noRd
add_defaults <- function(rows, variables, scaling, means, scaled = character()) {
  first <- rows$group == 1L
  lhs <- rows$lhs[first]
  rhs <- rows$rhs[first]
  op <- rows$op[first]
  loading <- op == "=~" & lhs != rhs
  indicators <- rhs[loading]
  nodes <- c(variables$outcomes, variables$latents)

  # Factors that nothing explains covary, and so do the residuals of final outcomes. A factor
  # without indicators is neither.
  explained <- lhs[op == "~"]
  phantoms <- setdiff(lhs[op == "=~"], lhs[loading])
  sources <- variables$latents[!variables$latents %in% c(indicators, explained, phantoms)]
  composites <- lhs[rows$role[first] == "weights"]
  exact <- lhs[op == "~~" & lhs == rhs & rows$value[first] %in% 0]
  exact <- exact[exact %in% variables$outcomes]
  excluded <- c(indicators, rhs[op == "~"], composites, exact, phantoms)
  ends <- unique(explained[!explained %in% excluded])
  left <- c(nodes, pair_members(sources, 1L), pair_members(ends, 1L))
  right <- c(nodes, pair_members(sources, 2L), pair_members(ends, 2L))
  stated <- op == "~~"
  new <- !pair_keys(left, right, nodes) %in% pair_keys(lhs[stated], rhs[stated], nodes)
  left <- left[new]
  right <- right[new]

  # A factor's only indicator has no residual, unless it also measures another factor. Nor has a
  # composite.
  factors <- lhs[loading]
  alone <- !factors %in% factors[duplicated(factors)] &
    !indicators %in% indicators[duplicated(indicators)]
  value <- rep(NA_real_, length(left))
  value[left == right & left %in% c(indicators[alone], composites)] <- 0

  intercepts <- if (means) variables$outcomes[!variables$outcomes %in% lhs[op == "~1"]]
  count <- length(intercepts)
  added <- new_rows(
    c(left, intercepts),
    rep(c("~~", "~1"), c(length(left), count)),
    c(right, character(count)),
    value = c(value, rep(NA_real_, count))
  )
  rows <- set_scales(bind_rows(rows, in_groups(added, max(rows$group))), variables, scaling, scaled)
  without_phantoms(rows)
}

#' lavaan writes a factor without indicators as measured by itself, which is no path
#' @param rows A set of rows.
#' @noRd
without_phantoms <- function(rows) {
  phantom <- rows$op == "=~" & rows$lhs == rows$rhs
  if (any(phantom)) take_rows(rows, !phantom) else rows
}

#' One member of every pair of names
#' @param names A character vector.
#' @param member 1 or 2.
#' @noRd
pair_members <- function(names, member) {
  count <- length(names) - 1L
  if (count < 1L) {
    return(character())
  }
  names[
    if (member == 1L) rep.int(seq_len(count), count:1) else sequence(count:1, from = 1L + 1:count)
  ]
}

#' A number for each unordered pair
#' @param left,right,names Character vectors; `names` holds all of the other two.
#' @noRd
pair_keys <- function(left, right, names) {
  left <- match(left, names)
  right <- match(right, names)
  (left + right) * length(names) + abs(left - right)
}

#' @inheritParams add_defaults
#' @noRd
set_scales <- function(rows, variables, scaling, scaled) {
  unscaled <- rows$lhs %in% variables$latents[!variables$latents %in% scaled]
  open <- unscaled & is.na(rows$value) & !rows$freed
  fix_first <- function(candidates) {
    candidates[candidates] <- !duplicated(paste(rows$group, rows$lhs)[candidates])
    first <- which(candidates & open)
    replace(rows$value, first, ifelse(is.na(rows$start[first]), 1, rows$start[first]))
  }
  if (scaling == "variance") {
    rows$value[open & rows$op == "~~" & rows$lhs == rows$rhs] <- 1
  } else if (scaling == "marker") {
    rows$value <- fix_first(rows$op == "=~")
  }
  weights <- rows$role == "weights"
  if (any(weights)) {
    # A composite has no variance to fix, so its first weight is 1 unless something else scales it.
    fixed <- !rows$value %in% c(NA, 0)
    scaled <- c(rows$lhs[fixed], rows$rhs[fixed & rows$op == "~"])
    rows$value <- fix_first(
      weights & !rows$lhs %in% c(scaled, rows$lhs[rows$op == "=~" & scaling == "effects"])
    )
  }
  rows
}

#' The factors that have a fixed loading
#' @param rows A set of rows.
#' @noRd
marked_factors <- function(rows) {
  rows$lhs[which(rows$op == "=~" & rows$value != 0)]
}
