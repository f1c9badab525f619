#' Raw data as a plain list of columns
#' @param data A data frame or a matrix.
#' @return A list with `columns`, and `rows`, their length.
#' @noRd
as_scores <- function(data) {
  if (is.matrix(data)) {
    if (is.null(colnames(data))) {
      refuse("bad_data", "The data matrix needs column names.")
    }
    data <- as.data.frame(data)
  }
  if (!is.data.frame(data)) {
    refuse(
      "bad_data",
      "The data must be a data frame, a {.fn panel} or {.fn moments}, not {.cls {class(data)}}."
    )
  }
  columns <- .subset(data, vapply(data, is.atomic, NA, USE.NAMES = FALSE))
  # Row names may identify persons, and `scale()` leaves a matrix of one column.
  has_attributes <- lengths(lapply(columns, attributes)) > 0L
  columns[has_attributes] <- lapply(columns[has_attributes], drop_column_dimensions)
  # A header read in the wrong encoding must not stop the other columns from being used.
  garbled <- !validEnc(names(columns) %||% character())
  names(columns)[garbled] <- iconv(names(columns)[garbled], "UTF-8", "UTF-8", "byte")
  if (nrow(data) == 0L) {
    refuse("bad_data", "The data have no rows.")
  }
  if (length(data) == 1L && is.character(data[[1L]])) {
    refuse(
      "bad_data",
      "The data are one column of text.",
      i = "Check the separator that the file was read with."
    )
  }
  if (looks_like_moments(data)) {
    refuse(
      "bad_data",
      "The data look like a covariance or correlation matrix.",
      i = "Give its sample size with {.code moments(data, n = )}."
    )
  }
  new_scores(columns, nrow(data))
}

#' A column without names, and without dimensions unless it is a matrix of several columns
#' @param column An atomic vector or array.
#' @noRd
drop_column_dimensions <- function(column) {
  if (!is.null(dim(column)) && length(column) == nrow(column)) {
    attributes(column)[c("dim", "dimnames", "scaled:center", "scaled:scale")] <- NULL
  }
  if (!is.null(names(column))) {
    names(column) <- NULL
  }
  if (!is.null(rownames(column))) {
    rownames(column) <- NULL
  }
  column
}

#' @param columns A named list of vectors.
#' @param rows A count.
#' @noRd
new_scores <- function(columns, rows) {
  scores <- list(columns = columns, rows = rows)
  class(scores) <- "longfactor_scores"
  scores
}

#' @param source Any object.
#' @noRd
is_scores <- function(source) {
  inherits(source, "longfactor_scores")
}

#' @param data A data frame.
#' @noRd
looks_like_moments <- function(data) {
  if (!(length(data) - nrow(data)) %in% 0:1) {
    return(FALSE)
  }
  all(rownames(data) %in% names(data)) || all(as.character(data[[1L]]) %in% names(data))
}

#' What a fitting function reads: scores, or a list of moments with one for each group
#' @param data Anything that a user may pass as data.
#' @noRd
data_source <- function(data) {
  if (inherits(data, "longfactor_panel")) {
    data$source
  } else if (inherits(data, "longfactor_moments")) {
    list(data)
  } else if (is_scores(data) || is_moments_list(data)) {
    data
  } else {
    as_scores(data)
  }
}

#' What a fit keeps of its data: a panel whole, and otherwise the source
#' @param data Anything that a user may pass as data.
#' @param source Its `data_source()`.
#' @noRd
kept_data <- function(data, source) {
  if (inherits(data, "longfactor_panel")) data else source
}

#' @param source Scores or a list of moments.
#' @noRd
source_names <- function(source) {
  if (is_scores(source)) names(source$columns) else colnames(source[[1L]]$cov)
}

#' @param scores Scores.
#' @param names A character vector.
#' @noRd
named_columns <- function(scores, names) {
  available <- names(scores$columns)
  check_columns(names, available, "column")
  repeated <- if (anyDuplicated.default(available)) {
    intersect(names, available[duplicated(available)])
  }
  if (length(repeated) > 0L) {
    refuse("bad_data", "More than one column is named {.val {repeated}}.", i = "Rename one.")
  }
  scores$columns[names]
}

#' Refuse absent columns, and tell apart a name that has become one column for each wave
#' @inheritParams check_present
#' @noRd
check_columns <- function(wanted, available, what) {
  for (name in wanted[!wanted %in% available]) {
    own <- available[which(startsWith(available, paste0(name, "_")))]
    endings <- substring(own, nchar(name) + 1L)
    # The endings are waves if some other measure has them too.
    shared <- vapply(endings, function(end) sum(endsWith(available, end), na.rm = TRUE) > 1L, NA)
    own <- own[shared]
    if (length(own) > 1L) {
      refuse(
        c("bad_variable", "unknown_name"),
        "{.val {name}} changes within persons, and one value for each person is needed here.",
        i = "It has a column for each wave: {name_list(own)}.",
        i = "Use one of these, such as {.val {own[1L]}}, or add each person's mean to the data.",
        i = "In {.fn sogmm}, a predictor that changes goes in {.arg wave_predictors}."
      )
    }
  }
  check_present(wanted, available, what)
}

#' Columns as bare numeric vectors; those that already are, are not copied
#' @inheritParams named_columns
#' @noRd
numeric_columns <- function(scores, names) {
  columns <- named_columns(scores, names)
  for (name in names[!vapply(columns, is_bare_numeric, NA, USE.NAMES = FALSE)]) {
    columns[[name]] <- as_numeric_column(without_labels(columns[[name]]), name)
  }
  columns
}

#' @param column A vector.
#' @noRd
is_bare_numeric <- function(column) {
  is.numeric(column) && !is.object(column) && is.null(dim(column))
}

#' @param column A vector.
#' @param name A string: its name.
#' @noRd
as_numeric_column <- function(column, name) {
  if (is.ordered(column)) {
    refuse(
      "bad_variable",
      "{.val {name}} is an ordered factor, and numbers are needed here.",
      i = "To treat its categories as equally spaced scores, convert it with {.fn as.integer}."
    )
  }
  if (is.character(column) || is.factor(column)) {
    values <- as.character(column)
    odd <- values[
      grepl("\\S", values, useBytes = TRUE) & is.na(suppressWarnings(as.numeric(values)))
    ]
    refuse(
      "bad_variable",
      "{.val {name}} is text, not numbers.",
      x = if (length(odd) > 0L) "It holds {.val {odd[1L]}}.",
      i = "Convert it to numbers, with NA for missing values, or an item to an ordered factor."
    )
  }
  is_number <- is.numeric(column) || is.logical(column) || inherits(column, "difftime")
  if (NCOL(column) != 1L || !is_number) {
    refuse("bad_variable", "{.val {name}} must hold numbers, not {.cls {class(column)}}.")
  }
  # `check_missing_codes()` skips a column that the user has protected with `I()`.
  structure(as.double(column), is_protected = if (inherits(column, "AsIs")) TRUE)
}

#' A column from haven or bit64 as a plain vector, with SPSS's user-missing values as NA
#' @param column A vector.
#' @noRd
without_labels <- function(column) {
  if (!is.object(column)) {
    return(column)
  }
  if (inherits(column, "integer64")) {
    return(from_integer64(column))
  }
  if (!inherits(column, "haven_labelled")) {
    return(column)
  }
  values <- as.vector(unclass(column))
  range <- attr(column, "na_range")
  values[values %in% attr(column, "na_values")] <- NA
  values[which(values >= range[1L] & values <= range[2L])] <- NA
  values
}

#' 64-bit integers as doubles, unless that would round them
#' @param column An `integer64` vector.
#' @noRd
from_integer64 <- function(column) {
  # Without the package's methods, R takes the integers' bits for tiny doubles.
  if (!requireNamespace("bit64", quietly = TRUE)) {
    refuse("bad_variable", "The data have {.cls integer64} columns: install {.pkg bit64}.")
  }
  values <- suppressWarnings(as.double(column))
  if (any(abs(values) >= 2^53, na.rm = TRUE)) column else values
}

digit_labels <- paste(0:9)

#' A column of ids, waves or groups, with blank text as NA
#' @param scores Scores.
#' @param name A string: the column's name.
#' @param argument A string: the argument that gave the name.
#' @noRd
key_column <- function(scores, name, argument) {
  check_string(name, argument)
  key_columns(scores, name)[[1L]]
}

#' A list of several results of `key_column()`
#' @param scores Scores.
#' @param names A character vector.
#' @noRd
key_columns <- function(scores, names) {
  .mapply(as_key, list(named_columns(scores, names), names), NULL)
}

#' @param column A vector.
#' @param name A string.
#' @noRd
as_key <- function(column, name) {
  column <- without_labels(column)
  if (inherits(column, "integer64")) {
    column <- as.character(column)
  }
  if (is.raw(column) || is.complex(column)) {
    refuse("bad_variable", "{.val {name}} must hold numbers or labels, not {.cls {class(column)}}.")
  }
  # `read.csv()` leaves the encoding undeclared, which a radix sort refuses.
  if (is.character(column)) {
    column <- enc2utf8(column)
  } else if (is.factor(column)) {
    attr(column, "levels") <- enc2utf8(levels(column))
  }
  if (is.character(column) || is.factor(column)) {
    labels <- levels(column) %||% unique(column)
    # Compiling the pattern costs more than all else here, and most labels are small numbers.
    blank <- if (!all(labels %in% digit_labels)) grep("^\\s*$", labels, value = TRUE)
    if (length(blank) > 0L) {
      column[column %in% blank] <- NA
    }
  }
  column
}

#' Refuse text in which one label seems to be written in two ways; a factor is taken as meant
#' @param values A vector of distinct values.
#' @param name A string: their column's name.
#' @param words A flag: whether capitals and a final full stop mean nothing, as well as spaces.
#' @noRd
check_spellings <- function(values, name, words = TRUE) {
  if (!is.character(values)) {
    return(invisible())
  }
  values <- values[!is.na(values) & validEnc(values)]
  plain <- trimws(values, whitespace = "[\\h\\v]")
  if (words) {
    plain <- tolower(sub("[.]$", "", plain))
  }
  again <- anyDuplicated(plain)
  if (again > 0L) {
    refuse(
      "bad_variable",
      "{.val {name}} has {.val {values[plain == plain[again]]}}, which look like one label.",
      i = "Write them alike. If they do differ, convert the column with {.fn factor}."
    )
  }
}

#' The groups' labels, and each row's group number
#' @param source Scores or a list of moments.
#' @param group A string naming a column, or `NULL`.
#' @param labels A character vector: the groups, if they are already known.
#' @noRd
find_groups <- function(source, group, labels = NULL) {
  if (!is_scores(source)) {
    if (!is.null(group)) {
      refuse(
        "bad_argument",
        "{.arg group} needs raw data.",
        i = "For summary data, pass a named list with the {.fn moments} of each group."
      )
    }
    return(list(labels = if (length(source) > 1L) names(source) %||% paste(seq_along(source))))
  }
  if (is.null(group)) {
    return(list())
  }
  column <- key_column(source, group, "group")
  values <- sort(unique(column), method = "radix")
  check_limit(length(values), "groups")
  if (is.null(labels)) {
    check_spellings(values, group)
  }
  found <- as.character(values)
  labels <- labels %||% found
  if (length(found) == 0L) {
    refuse("bad_data", "Every value of {.val {group}} is missing.")
  }
  if (!all(found %in% labels)) {
    refuse("bad_data", "The fit has no group {.val {setdiff(found, labels)}}.")
  }
  list(labels = labels, codes = match(found, labels)[match(column, values)])
}
