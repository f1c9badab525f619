# Predictors that have a value at each wave.
#
# If everyone has all of them at common times, they are covariates, and the model has a saturated
# one to be tested against. Otherwise they are `own` values, which only their own wave's scores
# need.

#' How to build such predictors from any panel; `NULL` for no formula
#' @param formula The user's `wave_predictors` argument.
#' @param data A panel.
#' @return A list, as `describe_predictors()` returns it, with each repeated variable's `columns`,
#'   the values of the `wave` column if it is one, whether they are `own`, and their `means` by
#'   wave.
#' @noRd
describe_wave_predictors <- function(formula, data) {
  if (is.null(formula)) {
    return(NULL)
  }
  if (!is_scores(data$source)) {
    refuse("bad_data", "Predictors need raw data, and these are moments.")
  }
  names <- all.vars(one_sided(formula, "wave_predictors"))
  items <- intersect(names, rownames(data$columns))
  if (length(items) > 0L) {
    refuse("bad_model", "{.val {items}} cannot be both an item and a predictor.")
  }
  wave <- intersect(names, data[["wave"]])
  layout <- list(
    columns = Filter(
      length,
      lapply(stats::setNames(nm = setdiff(names, wave)), repeated_columns, data)
    )
  )
  layout$wave <- if (length(wave) > 0L) stats::setNames(list(data$wave_values), wave)
  stacked <- stack_waves(names, layout, data)
  predictors <- c(describe_predictors(formula, stacked, "wave_predictors"), layout)
  values <- wave_values(predictors, data)
  if (any(is.infinite(values))) {
    refuse("bad_variable", "The {.arg wave_predictors} have infinite values.")
  }
  predictors$means <- replace(colMeans(values, na.rm = TRUE), colSums(!is.na(values)) == 0L, 0)
  predictors$own <- !is.null(data$own_times) ||
    anyNA(values) ||
    qr(cbind(1, scale(values, scale = FALSE)))$rank <= ncol(values)
  predictors
}

#' A variable's column at each of a panel's waves; `NULL` if it has one column for all
#' @param name A string.
#' @inheritParams describe_wave_predictors
#' @noRd
repeated_columns <- function(name, data) {
  if (name %in% c(data$time_name, rownames(data[["others"]]))) {
    return(if (name %in% data$time_name) data$own_times else data$others[name, ])
  }
  names <- source_names(data$source)
  if (name %in% names) {
    return(NULL)
  }
  found <- wave_columns(names, name)
  if (length(found$column) == 0L) {
    named_columns(data$source, name)
  }
  columns <- found$column[match_labels(colnames(data$columns), found$label)]
  if (anyNA(columns)) {
    refuse(
      "unknown_name",
      "{.val {name}} has no column for wave {colnames(data$columns)[is.na(columns)]}.",
      i = "List its columns beside the items' in {.code panel(columns = )}."
    )
  }
  columns
}

#' Some variables as scores, with a row for each person at each wave in turn
#' @param names A character vector.
#' @param layout A list with the `columns` of those that are repeated, and the `wave` column.
#' @inheritParams describe_wave_predictors
#' @noRd
stack_waves <- function(names, layout, data) {
  source <- data$source
  waves <- length(data$times)
  stacked <- lapply(stats::setNames(nm = names), function(name) {
    if (name %in% names(layout[["wave"]])) {
      return(rep(layout$wave[[name]], each = source$rows))
    }
    own <- layout$columns[[name]]
    if (name %in% data$time_name) {
      return(c(own_time_matrix(data)))
    }
    # In a few new persons, a repeated variable may happen not to change.
    if (!any(own %in% source_names(source))) {
      values <- key_column(source, name, name)
      gaps <- if (!is.null(own)) source$gaps[[name]]
      return(replace(
        rep(values, waves),
        unlist(Map(`+`, gaps, source$rows * (seq_along(gaps) - 1L))),
        NA
      ))
    }
    parts <- lapply(own, function(column) {
      if (column %in% source_names(source)) {
        key_column(source, column, name)
      } else {
        rep(NA, source$rows)
      }
    })
    if (!any(vapply(parts, is.factor, NA))) {
      return(unlist(parts, use.names = FALSE))
    }
    values <- unlist(lapply(parts, as.character), use.names = FALSE)
    factor(values, union(unlist(lapply(parts, levels)), values))
  })
  replace(new_scores(stacked, source$rows * waves), "person_count", source$rows)
}

#' A numeric matrix of persons by each predictor at each wave, named like `stress_2`
#' @param predictors A list, as `describe_wave_predictors()` returns it.
#' @inheritParams describe_wave_predictors
#' @param at A named list of values that everyone is given.
#' @noRd
wave_values <- function(predictors, data, at = NULL) {
  stacked <- stack_waves(all.vars(predictors$terms), predictors, data)
  values <- predictor_columns(predictors, with_values(stacked, at))
  names <- paste(rep(names(values), each = ncol(data$columns)), colnames(data$columns), sep = "_")
  names <- names(predictors$means) %||% names
  matrix(unlist(values, use.names = FALSE), data$source$rows, dimnames = list(NULL, names))
}

#' Scores in which everyone has the same value of some variables
#' @param source Scores.
#' @inheritParams wave_values
#' @noRd
with_values <- function(source, at) {
  source$columns[names(at)] <- lapply(at, rep, source$rows)
  source
}

#' Add those values to the engine's data; scores that lack one are dropped and counted
#' @inheritParams with_own_times
#' @param values A numeric matrix, as `wave_values()` returns it.
#' @param own A flag: whether they are own values.
#' @noRd
with_wave_values <- function(found, values, own, data) {
  lacking <- is.na(values)
  if (own) {
    found$own <- cbind(found[["own"]], unname(replace(values, lacking, 0)))
  }
  lacking <- rowSums(
    array(lacking, c(nrow(values), length(data$times), ncol(values) / length(data$times))),
    dims = 2L
  ) >
    0
  without_scores(found, lacking, data, "unpredicted")
}
