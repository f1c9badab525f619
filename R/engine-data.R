# The data of a request. The engine reads their vectors where they lie.

#' The part of the data that a model uses
#' @param source Scores or a list of moments, as `data_source()` returns them.
#' @inheritParams node_names
#' @param grouping A list, as `find_groups()` returns it.
#' @param listwise A flag.
#' @noRd
engine_data <- function(source, variables, grouping, listwise) {
  observed <- c(variables$outcomes, variables$covariates)
  data <- list(
    layout = list(
      outcomes = length(variables$outcomes),
      groups = count_groups(grouping$labels),
      listwise = listwise
    )
  )
  if (is_scores(source)) {
    data$columns <- numeric_columns(source, observed)
    data$group <- grouping$codes
  } else {
    data$moments <- lapply(source, function(moments) {
      moments <- select_moments(moments, observed)
      moments$cov <- engine_matrix(moments$cov)
      moments
    })
  }
  data
}

#' A fit's variables in its own data or in other data
#' @param fit A fit, or a specification.
#' @param data The fit's data, or data of the same form.
#' @noRd
model_data <- function(fit, data = fit$data) {
  source <- model_source(fit, data)
  fit <- unclass(fit)
  variables <- fit$variables
  options <- fit$options
  if (!is.null(fit$design)) {
    columns <- .subset2(data, "columns")
    variables$outcomes[seq_along(columns)] <- columns
  }
  grouping <- find_groups(source, options$group, fit$groups)
  for (predictors in fit$predictors) {
    source$columns[predictors$names] <- predictor_columns(predictors, data_source(data))
  }
  varying <- if (!is.null(fit$wave_predictors)) wave_values(fit$wave_predictors, data)
  if (!is.null(varying) && !fit$wave_predictors$own) {
    source$columns[colnames(varying)] <- as.data.frame(replace(varying, is.na(varying), 0))
  }
  if (is_ordinal(fit)) {
    columns <- variables$outcomes[match(names(options$categories), fit$variables$outcomes)]
    source <- number_categories(source, options$categories, columns)
  }
  found <- engine_data(source, variables, grouping, options$missing == "listwise")
  if (!is.null(options$family)) {
    found$columns <- restore_limits(found$columns, fit)
    own <- names(options$family)
    check_family_scores(found$columns[match(own, fit$variables$outcomes)], options$limits[own])
  }
  if (is_scores(source)) {
    found$uncovered <- source$uncovered
    found$own <- source[["own"]]
  }
  if (has_sampling(options)) {
    found <- with_sampling(found, source, options)
  }
  if (length(fit$design$own_terms) > 0L) {
    found <- with_own_times(found, fit$design, data)
  }
  if (is.null(varying)) found else with_wave_values(found, varying, fit$wave_predictors$own, data)
}

#' The data's source, with any columns that a builder derives from others
#' @inheritParams model_data
#' @noRd
model_source <- function(fit, data) {
  UseMethod("model_source")
}

#' @export
model_source.default <- function(fit, data) {
  data_source(data)
}

#' Each group's moments in the engine's data, as lists with `cov`, `means` and `n`
#' @param data A list, as `engine_data()` returns it for moments.
#' @noRd
data_moments <- function(data) {
  lapply(unname(data$moments), function(group) replace(group, "cov", group$cov[2L]))
}
