#' The items of an exploratory analysis: those named, or else every column that holds scores
#' @param data Anything that a user may pass as data.
#' @param items A character vector, or `NULL`.
#' @param reserved A character vector: columns that have another job.
#' @noRd
choose_items <- function(data, items, reserved = NULL) {
  source <- data_source(data)
  if (is.null(items)) {
    items <- if (inherits(data, "longfactor_panel")) {
      c(data$columns)
    } else if (is_scores(source)) {
      source$columns[reserved] <- NULL
      check_no_id(source, numeric_names(source))
    } else {
      source_names(source)
    }
  }
  if (!is_names(items) || anyDuplicated(items) || length(items) < 2L) {
    refuse("bad_argument", "{.arg items} must name two or more numeric columns, each one once.")
  }
  check_limit(length(items), "variables")
  check_present(items, source_names(source), "variable")
  items
}

#' Refuse to take a column that numbers the persons for an item
#' @param source Scores.
#' @param names A character vector of its columns, which is returned.
#' @noRd
check_no_id <- function(source, names) {
  is_id <- function(column) {
    column <- if (is.object(column)) suppressWarnings(as.double(column)) else column
    first <- .subset(column, seq_len(min(source$rows, 60L)))
    distinct <- source$rows > 30L &&
      !anyDuplicated(first) &&
      isTRUE(all(first %% 1 == 0)) &&
      !anyDuplicated(column)
    # Times and sums can be distinct whole numbers too, but are neither in order nor close-packed.
    distinct && isTRUE(!is.unsorted(first) || diff(range(column)) < 3 * source$rows)
  }
  ids <- names[vapply(lapply(source$columns[names], without_labels), is_id, NA)]
  if (length(ids) > 0L && length(ids) < length(names) / 2) {
    refuse(
      "bad_variable",
      "{.val {ids}} look{?s/} like an id, not an item.",
      i = "Name the items with {.arg items}."
    )
  }
  names
}

#' One group's moments of some items: Pearson, FIML or polychoric
#' @inheritParams choose_items
#' @param ordered,missing The user's arguments of those names.
#' @param by_wave A flag: whether `data` is a panel whose waves are to be compared and tested.
#'   Ordinal items then have one scale over the waves.
#' @return A list like [moments()], with any `sampling` from `refit_moments()`, and whether the
#'   estimates are by `full_information` from incomplete scores.
#' @noRd
item_moments <- function(data, items, ordered, missing, by_wave = FALSE) {
  data <- with_kept_scores(data)
  is_whole_panel <- inherits(data, "longfactor_panel") && is.null(items)
  items <- choose_items(data, items)
  source <- data_source(data)
  if (!is_scores(source) && length(source) > 1L) {
    refuse("bad_data", "These are the moments of several groups: give one of them.")
  }
  columns <- if (is_whole_panel) data$columns else as_items(items)
  ordinal <- names(find_categories(source, columns, ordered, rownames(columns)))
  check_missing_method(missing, !is.null(ordinal))
  check_effect("missing", !is.null(missing) && !is_scores(source), "raw data")
  moments <- if (is_scores(source)) {
    initial <- if (is.null(ordinal) || identical(missing, "listwise")) missing else "pairwise"
    sample_moments(source, variables = items, ordered = ordinal, missing = initial)
  } else {
    source[[1L]]
  }
  select_moments(moments, items)
  moments$cov <- moments$cov[items, items]
  moments$means <- moments$means[items]
  moments$full_information <- needs_full_information(source, items, missing)
  if (by_wave && is_scores(source) && moments$kind != "covariance") {
    refit_moments(moments, data, columns, missing)
  } else if (moments$full_information) {
    refit_moments(moments, source, as_items(items), missing)
  } else {
    moments
  }
}
