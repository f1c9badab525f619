# An `offset()` is a predictor whose coefficient is fixed at 1. Builders write its rows as they
# write any predictor's.

offset_arguments <- c("wave_predictors", "growth_predictors", "covariates")

offset_hint <- paste(
  "An offset can only be added, as in `~ x + offset(log(days))`, to `wave_predictors`,",
  "`growth_predictors` or a twin model's `covariates`."
)

#' Fix the coefficients of a specification's offsets
#' @param spec A specification.
#' @noRd
fix_offsets <- function(spec) {
  fields <- unclass(spec)
  waves <- fields$wave_predictors
  formulas <- c(fields$predictors, list(waves, fields$design$covariates$predictors))
  offsets <- unlist(lapply(formulas, `[[`, "offsets"), use.names = FALSE)
  if (length(offsets) == 0L) {
    return(spec)
  }
  columns <- c(
    offsets,
    twin_difference(offsets),
    names(waves$means)[rep(waves$names %in% offsets, each = length(spec$occasions))]
  )
  table <- fields$table
  is_offset <- table$op == "~" & table$rhs %in% columns
  table$parameter[is_offset] <- 0L
  is_follower <- table$follows %in% row_keys(take_rows(table, is_offset))
  table$lhs <- move_count_offsets(table, is_offset | is_follower, count_columns(fields$options))
  # One formula for all growth factors is one linear predictor, to which its offset is added once.
  is_shared <- is_offset & table$rhs %in% fields$predictors[["growth"]]$offsets
  is_redundant <- is_shared & !endsWith(table$lhs, "_intercept")
  if (any(is_shared) && all(is_redundant[is_shared])) {
    refuse(
      c("unsupported_term", "bad_argument"),
      "{.code {offsets}} is added to the intercept factor, and this curve has none.",
      i = "Give it in {.arg wave_predictors}."
    )
  }
  spec$table <- take_table(table, !is_redundant)
  if (any(is_follower)) add_offset_node(spec, is_follower[!is_redundant]) else spec
}

#' The table's `lhs`, with each offset on a count and not on its state, which lagged effects read
#' @param table A parameter table.
#' @param is_offset A logical vector: its rows of offsets.
#' @param counts A character vector: the columns of counts.
#' @noRd
move_count_offsets <- function(table, is_offset, counts) {
  links <- take_rows(table, table$role == "states" & table$rhs %in% counts)
  is_moved <- is_offset & table$role == "effects" & table$lhs %in% links$lhs
  replace(table$lhs, is_moved, links$rhs[match(table$lhs[is_moved], links$lhs)])
}

#' Write offsets that are definition variables as loadings on a latent constant of 1
#'
#' The engine reads a definition variable without a parameter only on a path from a latent variable.
#' @param is_follower A logical vector: the rows that hold those definition variables.
#' @inheritParams fix_offsets
#' @noRd
add_offset_node <- function(spec, is_follower) {
  table <- spec$table
  node <- ".offset"
  table$rhs[is_follower] <- table$lhs[is_follower]
  table$lhs[is_follower] <- node
  table$op[is_follower] <- "=~"
  table$follows[is_follower] <- ""
  mean <- new_rows(node, "~1", "", 1, shown = FALSE, role = "effects", curve = "linear")
  table <- bind_rows(table, number_parameters(in_groups(mean, count_stated(spec)))[names(table)])
  spec$table <- take_rows(table, order(table$group))
  spec$variables$latents <- c(spec$variables$latents, node)
  spec
}
