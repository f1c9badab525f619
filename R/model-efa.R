#' Exploratory factor analysis
#'
#' Which items go together, and so measure the same thing? Call `fit_efa(data, factors = 3)` when
#' you have no firm theory about that.
#'
#' Every item loads on every factor, and the solution is rotated to a simple pattern. Continuous
#' items are fitted by maximum likelihood, and complete ordinal items by WLSMV.
#'
#' @details
#' Loadings are standardised for the rotation. Factors are then put in order of the variance that
#' they explain, with loadings that sum to a positive number; a `target` keeps its own order.
#' Standard errors are those of the rotated solution. Groups and classes are rotated apart, and
#' a group that lacks an item has no loadings for it.
#'
#' `"varimax"` is orthogonal and `"promax"` oblique, each as in [stats::factanal()]. `"none"` is
#' that function's unrotated solution. `"bigeomin"` looks for a bifactor pattern: the first factor
#' is general, and only the others are made simple. It needs three factors or more.
#'
#' @inheritParams fit_sem
#' @inheritParams shared_arguments
#' @param factors How many factors to look for, as a whole number.
#' @param items A character vector of columns. By default, every numeric or ordered column.
#' @param rotation A string: `"geomin"`, `"oblimin"`, `"quartimin"`, `"promax"`, `"varimax"`,
#'   `"bigeomin"`, `"target"` or `"none"`.
#' @param oblique `TRUE` or `FALSE`: whether the factors of a geomin, bi-geomin, oblimin or target
#'   rotation may correlate, as by default they do.
#' @param normalise `TRUE` or `FALSE`: whether to use Kaiser's normalisation. By default, only
#'   varimax and promax do.
#' @param target A numeric matrix of items by factors, with `NA` for a loading that has no target.
#'   Rows are matched by name if they have names, and column names name the factors.
#' @param epsilon A positive number: geomin's constant. By default it follows Mplus: 0.0001 for two
#'   factors, 0.001 for three and 0.01 for more. lavaan uses 0.001 throughout.
#' @param gamma A number: oblimin's weight, which at 0 gives quartimin.
#' @param rotation_starts A whole number of starts for the rotation, the same on every run.
#'   By default 30, or 10 for varimax and promax, whose local optima are rare.
#' @param errors `TRUE` or `FALSE`. `FALSE` saves the time of the rotated solution's standard
#'   errors.
#' @return A fit: see [longfactor_fit] for its methods; `predict()` gives factor scores. It also
#'   holds the standardised `loadings`, the factors' `correlations` and the items' `communalities`,
#'   each as a list by group if there are several.
#' @seealso [parallel_analysis()] and [compare_factors()] for the number of factors.
#' @examples
#' fit <- fit_efa(lavaan::HolzingerSwineford1939, factors = 3, items = paste0("x", 1:9))
#' summary(fit)
#' loadings(update(fit, rotation = "varimax"))
#' @export
fit_efa <- with_shared_arguments(function(
  data,
  factors,
  ...,
  items = NULL,
  rotation = "geomin",
  oblique = NULL,
  normalise = NULL,
  target = NULL,
  epsilon = NULL,
  gamma = 0,
  rotation_starts = NULL,
  errors = TRUE
) {
  with_patterns(fit_model(specify_efa(new_spec("fit_efa", environment(), ...))))
})

#' @param spec A specification, as `new_spec()` returns it.
#' @noRd
specify_efa <- function(spec) {
  arguments <- spec$arguments
  factors <- arguments$factors
  others <- design_columns(arguments)
  items <- spec$arguments$items <- choose_items(spec$data, arguments$items, others)
  check_factor_count(factors, length(items))
  check_flag(arguments$errors, "errors")
  options <- c(spec$arguments[c(rotation_arguments, "items", "factors")], by_items = FALSE)
  names <- colnames(rotation_settings(options)$target) %||%
    paste0(if (any(paste0("f", seq_len(factors)) %in% items)) "factor" else "f", seq_len(factors))
  spec$variables <- list(outcomes = items, covariates = character(), latents = names)
  check_distinct(node_names(spec$variables))
  spec <- with_items(spec, as_items(items))
  spec$rotation <- list(options = options, blocks = list(names))
  residual <- setdiff(items, c(count_columns(spec$options), names(spec$options$categories)))
  rows <- bind_rows(
    new_rows(rep(names, each = length(items)), "=~", items),
    new_rows(c(pair_members(names, 1L), residual), "~~", c(pair_members(names, 2L), residual))
  )
  rows <- add_item_rows(in_groups(rows, count_stated(spec)), spec$options)
  spec$table <- number_parameters(add_defaults(
    rows,
    spec$variables,
    "variance",
    spec$options$means
  ))
  spec
}

#' The most factors that leave a model of this many items identified (Ledermann's bound)
#' @param items A count.
#' @noRd
most_factors <- function(items) {
  as.integer(floor((2 * items + 1 - sqrt(8 * items + 1)) / 2))
}

#' @param factors The user's `factors` argument.
#' @inheritParams most_factors
#' @noRd
check_factor_count <- function(factors, items) {
  if (is.numeric(factors) && length(factors) > 1L) {
    refuse("bad_argument", "{.arg factors} must be one number.", i = "See {.fn compare_factors}.")
  }
  check_count(factors, "factors", 1L)
  if (factors > most_factors(items)) {
    refuse(
      "unidentified",
      "{items} items cannot identify {factors} factor{?s}.",
      i = "They allow at most {most_factors(items)}: fit fewer factors, or add items."
    )
  }
  check_limit(items * (factors + 2) - factors * (factors - 1) / 2, "parameters")
}

#' A fit with each class's or group's standardised pattern
#' @param fit A fit from `fit_efa()`.
#' @noRd
with_patterns <- function(fit) {
  table <- replace(fit$table, "value", list(row_values(fit)))
  patterns <- lapply(seq_len(count_stated(fit)), function(component) {
    own <- table$group == component & table$role != "membership"
    standard_pattern(take_rows(table, own), estimated_values(fit)[own], fit$variables)
  })
  for (part in names(patterns[[1L]])) {
    fit[[part]] <- one_or_named(lapply(patterns, `[[`, part), fit)
  }
  fit
}

#' One group's standardised pattern
#' @param rows Its rows of the table, with their rotated values.
#' @param estimated A numeric vector: their values before the rotation.
#' @param variables A list of character vectors.
#' @noRd
standard_pattern <- function(rows, estimated, variables) {
  loading <- rows$op == "=~"
  items <- intersect(variables$outcomes, rows$rhs[loading])
  factors <- variables$latents
  common <- rowSums(matrix(estimated[loading]^2, length(items)))
  variance <- which(rows$op == "~~" & rows$lhs %in% items)
  total <- common + estimated[variance[match(items, rows$lhs[variance])]]
  loadings <- matrix(rows$value[loading], length(items), dimnames = list(items, factors))
  below <- matrix(0, length(factors), length(factors), dimnames = list(factors, factors))
  below[lower.tri(below)] <- rows$value[rows$op == "~~" & rows$lhs != rows$rhs]
  list(
    loadings = structure(loadings / sqrt(total), class = "loadings"),
    correlations = below + t(below) + diag(length(factors)),
    communalities = stats::setNames(common / total, items)
  )
}
