#' Repeated measures: which column is which item at which time
#'
#' Tells the models how your data are laid out. The common calls are
#' `panel(long, id = "pid", wave = "year")` and `panel(wide, times = c(0, 2, 4))`. Print the result
#' to check what was found.
#'
#' @details
#' **Long data** have a row for each person and wave: give `id` and `wave`. Columns that change
#' within persons become `<item>_<wave>`; the others, such as sex, keep their names.
#'
#' **Visits without waves** need only `id` and `own_times`, such as age. Each person's visits are
#' then numbered in the order of their times, and persons may have different numbers of them.
#'
#' **Wide data** and [moments()] have columns named `<item><wave>`, `<item>_<wave>` or
#' `<item>.<wave>`, where the wave is a number that may follow a word such as `T` or `wave`. For
#' other names, give `columns`.
#'
#' The waves' numbers are their times unless `times` says otherwise. Dates count in days from the
#' first; a model of equal steps takes calendar months or years as equal.
#' When the order of the waves is in doubt, as for `98`, `00`, `02` or `pre`, `post`, name
#' the times: `times = c(pre = 0, post = 6)`.
#'
#' @param data A data frame, a numeric matrix, [moments()] or a list of moments, one a group.
#' @param id A character vector: the column that identifies persons, or several that do so
#'   together. Optional for wide data.
#' @param wave A string: the column of long data that holds the wave, as numbers, dates, an ordered
#'   factor or labels such as `T1`.
#' @param times A numeric or `Date` vector with the time of each wave, in the waves' order or named
#'   by wave.
#' @param waves A numeric or character vector: the waves or the visits to use.
#' @param columns A named list with each item's columns in wide data, in the order of `times`.
#' @param own_times A string: the column of long data, or the stem of columns of wide data, that
#'   holds each person's own times: numbers, dates, or text such as `2020-01-31`. Dates count in
#'   days, and a `difftime` in its own unit.
#' @param na A numeric vector of codes that mean "missing" in any column but `id` and `wave`.
#'   An undeclared value that is very likely a code, such as -99 far below the other scores or 9
#'   on a scale of 1 to 5, is an error in any analysis. If it is a real score, protect its column
#'   with [I()], as in `data$x <- I(data$x)`, or write `I(x)` in a formula.
#' @param ... Not used.
#' @return An object of class `longfactor_panel`. Print it to see the items and times.
#' @examples
#' panel(ChickWeight, id = "Chick", wave = "Time", waves = c(0, 10, 20))
#' panel(simulated_ageing, id = "id", own_times = "age")
#'
#' wide <- data.frame(calm_1 = c(2, 3, -1), calm_2 = c(1, 4, 2), calm_3 = c(2, -5, 3))
#' panel(wide, times = c(0, 2, 6), na = -5:-1)
#' @export
panel <- function(
  data,
  ...,
  id = NULL,
  wave = NULL,
  times = NULL,
  waves = NULL,
  columns = NULL,
  own_times = NULL,
  na = NULL
) {
  check_no_more(...)
  source <- data_source(data)
  if (!is_scores(source) && length(c(id, wave, own_times, na)) > 0L) {
    refuse("bad_argument", "{.arg id}, {.arg wave}, {.arg own_times} and {.arg na} need raw data.")
  }
  if (!is.null(columns) && length(c(wave, waves)) > 0L) {
    refuse("bad_argument", "{.arg columns} cannot be combined with {.arg wave} or {.arg waves}.")
  }
  if (!is.null(own_times)) {
    check_string(own_times, "own_times")
  }
  source <- apply_codes(source, na, keep = c(id, wave))
  choice <- list(times = as_times(times), waves = waves)
  built <- if (is.null(c(wave, columns)) && has_visits(source, id, own_times)) {
    visit_panel(source, id, own_times, choice)
  } else if (is.null(wave)) {
    wide_panel(source, id, columns, choice, own_times)
  } else {
    long_panel(source, id, wave, choice, own_times)
  }
  built$na <- na
  built
}

#' @param source Scores or a list of moments.
#' @inheritParams panel
#' @param choice A list of the user's `times` and `waves`.
#' @noRd
wide_panel <- function(source, id, columns, choice, own_times) {
  if (!is.null(id)) {
    check_one_row_each(person_ids(source, id), id)
  }
  names <- setdiff(source_names(source), id)
  if (!is.null(columns)) {
    return(new_panel(source, explicit_layout(columns, names, choice$times), id, own_times))
  }
  layout <- wide_layout(names, union(guess_items(names, choice), own_times), choice)
  new_panel(source, layout, id, own_times, choice)
}

#' @param source Scores or a list of moments.
#' @param layout A list: `columns`, a character matrix of items by waves, and `times`.
#' @param id,own_times Strings or `NULL`, as for `panel()`.
#' @param choice A list of the user's `times` and `waves`, if the items were guessed from column
#'   names. A model's own items then take precedence over the guess.
#' @noRd
new_panel <- function(source, layout, id = NULL, own_times = NULL, choice = NULL) {
  items <- rownames(layout$columns)
  check_present(own_times, items, "repeated measure")
  panel <- list(
    source = source,
    columns = layout$columns[!items %in% own_times, , drop = FALSE],
    times = layout$times,
    own_times = if (!is.null(own_times)) layout$columns[own_times, ],
    time_name = own_times,
    id = id,
    choice = choice
  )
  panel$time_unit <- find_time_unit(source, panel[["own_times"]])
  class(panel) <- "longfactor_panel"
  panel
}

#' @param source Scores or a list of moments.
#' @param codes A numeric vector, or `NULL`.
#' @param keep A character vector: columns to leave alone.
#' @noRd
apply_codes <- function(source, codes, keep) {
  if (length(codes) > 0L) {
    if (!is.numeric(codes) || anyNA(codes)) {
      refuse("bad_argument", "{.arg na} must be numbers, such as {.code -5:-1}.")
    }
    coded <- !names(source$columns) %in% keep
    source$columns[coded] <- lapply(source$columns[coded], without_codes, codes)
  }
  source
}

#' @param ids A vector.
#' @param name A character vector: its columns' names.
#' @noRd
check_one_row_each <- function(ids, name) {
  repeated <- anyDuplicated(ids, incomparables = NA)
  if (repeated > 0L) {
    refuse(
      "duplicate_rows",
      "{paste(name, collapse = '/')} {.val {format(ids[repeated])}} has more than one row.",
      i = "For long data, also name the {.arg wave} column, or the ages as {.arg own_times}."
    )
  }
}

#' @param columns The user's `columns` argument.
#' @param names A character vector: the data's columns.
#' @param times A numeric vector, or `NULL`.
#' @noRd
explicit_layout <- function(columns, names, times) {
  listed <- is.list(columns) && is_names(names(columns)) && all(vapply(columns, is_names, NA))
  if (!listed || anyDuplicated(names(columns))) {
    refuse("bad_argument", "{.arg columns} must be a list of column names, named by item.")
  }
  count <- lengths(columns)
  if (any(count != count[1L])) {
    refuse("bad_argument", "{.val {names(count)[count < max(count)]}} lack{?s/} some of the waves.")
  }
  all <- unlist(columns, use.names = FALSE)
  check_present(all, names, "column")
  if (anyDuplicated(all)) {
    refuse("bad_argument", "{.arg columns} lists {.val {all[duplicated(all)]}} twice.")
  }
  waves <- seq_len(count[1L])
  chosen <- timed_waves(waves, unname(times) %||% as.double(waves), waves)
  columns <- matrix(all, ncol = count[1L], byrow = TRUE, dimnames = list(names(columns), waves))
  list(columns = columns[, chosen$index, drop = FALSE], times = chosen$times)
}

#' The item that each of some columns holds
#' @param names A character vector.
#' @param columns A character matrix of items by waves.
#' @noRd
item_of <- function(names, columns) {
  rownames(columns)[row(columns)[match(names, columns)]]
}

#' Any data as a panel of just these items
#' @param data Anything that a user may pass as data.
#' @param items A character vector, or `NULL` for all of them.
#' @noRd
panel_of <- function(data, items) {
  if (!inherits(data, "longfactor_panel")) {
    if (is.null(items)) {
      return(panel(data))
    }
    source <- data_source(data)
    return(new_panel(source, wide_layout(source_names(source), items, list()), choice = list()))
  }
  data <- unclass(data)
  check_several_waves(length(data$times))
  measures <- rbind(data$columns, data[["others"]])
  known <- dimnames(measures)[[1L]]
  items <- items %||% dimnames(data$columns)[[1L]]
  if (all(items %in% known)) {
    data$columns <- measures[items, , drop = FALSE]
    # The other measures may be needed again, as predictors or in another model.
    data$others <- if (!all(known %in% items)) measures[!known %in% items, , drop = FALSE]
  } else if (is.null(data$choice)) {
    check_varying(setdiff(items, known), source_names(data$source))
    check_present(items, known, "item")
  } else {
    data[c("columns", "times")] <- wide_layout(source_names(data$source), items, data$choice)
    data$others <- NULL
  }
  class(data) <- "longfactor_panel"
  data
}

#' @param items A character vector: names that are not items of the panel.
#' @param names A character vector: the panel's columns.
#' @noRd
check_varying <- function(items, names) {
  if (any(items %in% names)) {
    refuse(
      "bad_variable",
      "{.val {intersect(items, names)}} {?is/are} not a repeated measure.",
      i = "Each person has only one value of it."
    )
  }
}

#' @param data Anything that a user may pass as data.
#' @param user A string: the function that cannot use persons' own times.
#' @noRd
check_common_times <- function(data, user) {
  if (inherits(data, "longfactor_panel") && !is.null(.subset2(data, "own_times"))) {
    refuse(
      "own_times",
      "{.fn {user}} cannot use each person's own times.",
      i = "Build the {.fn panel} without {.arg own_times} to give everyone the same times."
    )
  }
}

#' @export
print.longfactor_panel <- function(x, ...) {
  check_print_options(...)
  source <- x$source
  others <- setdiff(source_names(source), c(x$columns, x[["others"]], x$own_times, x$id))
  size <- if (is_scores(source)) source$rows else sum(vapply(source, `[[`, 0, "n"))
  occasions <- if (is_by_visit(x)) {
    paste("with", describe_visits(x))
  } else {
    paste("at", length(x$times), if (length(x$times) == 1L) "wave" else "waves")
  }
  write_wrapped(c(
    paste0(
      "Panel of ",
      format_count(size),
      if (size == 1) " person " else " persons ",
      occasions,
      if (!is_scores(source)) " (moments)"
    ),
    paste("Items:", name_list(rownames(x$columns), 30L)),
    if (!is_by_visit(x)) {
      c(
        paste("Waves:", name_list(colnames(x$columns), 30L)),
        paste("Times:", name_list(format_times(x$times), 30L)),
        if (!is.null(x$own_times)) paste("Own times:", name_list(x$own_times, 30L))
      )
    },
    if (length(others) > 0L) paste("Other columns:", name_list(others))
  ))
  invisible(x)
}

#' @export
as.matrix.longfactor_panel <- function(x, ...) {
  check_no_more(...)
  variables <- c(x$columns)
  if (is_scores(x$source)) {
    return(do.call(cbind, numeric_columns(x$source, variables)))
  }
  if (length(x$source) > 1L) {
    refuse("bad_data", "This panel holds a matrix for each of several groups.")
  }
  x$source[[1L]]$cov[variables, variables]
}
