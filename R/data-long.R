#' A panel from one row for each person and wave
#' @param scores Scores.
#' @param id,wave,own_times As for `panel()`.
#' @param choice A list of the user's `times` and `waves`.
#' @noRd
long_panel <- function(scores, id, wave, choice, own_times) {
  if (is.null(id)) {
    refuse("bad_argument", "Long data need {.arg id} as well as {.arg wave}.")
  }
  ids <- person_ids(scores, id)
  occasions <- key_column(scores, wave, "wave")
  others <- setdiff(names(scores$columns), c(id, wave, "", NA))
  others <- lapply(named_columns(scores, others), without_labels)
  placed <- placed_rows(ids, occasions, others, c(id, wave))
  persons <- unique(ids[placed])
  check_spellings(persons, id[1L], words = FALSE)
  values <- unique(occasions[placed])
  person <- match(ids, persons)[placed]
  if (is.null(names(choice$times))) {
    check_wave_count(length(values), max(tabulate(person)), wave)
  }
  check_limit(length(values), "waves")

  found <- describe_waves(values)
  rows <- matrix(NA_integer_, length(persons), length(values))
  cell <- person + (match(occasions, values)[placed] - 1) * length(persons)
  rows[cell] <- placed
  if (sum(!is.na(rows)) < length(placed)) {
    again <- placed[anyDuplicated(cell)]
    who <- paste(id, collapse = "/")
    when <- format(occasions[again])
    refuse(
      "duplicate_rows",
      "{who} {.val {format(ids[again])}} has two rows for {wave} {.val {when}}.",
      i = "Keep one row for each person and wave."
    )
  }
  chosen <- choose_waves(found, choice)
  rows <- lapply(chosen$index, function(column) rows[, column])
  by_wave <- lapply(others, function(column) lapply(rows, function(at) column[at]))
  stable <- lapply(by_wave, stable_value)
  varying <- vapply(stable, is.null, NA) | names(others) %in% own_times

  keys <- lapply(stats::setNames(nm = id), function(name) {
    column <- scores$columns[[name]]
    (if (inherits(column, "integer64")) column else without_labels(column))[match(persons, ids)]
  })
  kept <- c(keys, stable[!varying])
  labels <- found$labels[chosen$index]
  names <- paste(
    rep(names(others)[varying], each = length(labels)),
    labels,
    sep = "_",
    recycle0 = TRUE
  )
  names <- make.unique(c(names(kept), names))[-seq_along(kept)]
  repeated <- stats::setNames(as.list(unlist(by_wave[varying], recursive = FALSE)), names)
  columns <- matrix(
    names,
    ncol = length(labels),
    byrow = TRUE,
    dimnames = list(names(others)[varying], labels)
  )
  layout <- list(columns = columns, times = chosen$times)
  source <- new_scores(c(kept, repeated), length(persons))
  # In a few new persons an item may happen not to change, and then its gaps must not be filled.
  source$gaps <- lapply(by_wave[!varying], lapply, function(values) which(is_blank(values)))
  built <- new_panel(source, layout, id, own_times)
  built$wave <- wave
  built$wave_values <- code_wave_values(values[chosen$index], labels, chosen$times)
  built
}

#' The wave column as a formula reads it: numbers, the times of dates, or else a factor
#' @param values A vector: the column's value at each wave.
#' @param labels A character vector: the waves' labels.
#' @param times A numeric vector: their times.
#' @noRd
code_wave_values <- function(values, labels, times) {
  if (is.numeric(values) || inherits(values, "difftime")) {
    as.double(values)
  } else if (inherits(with_dates_read(values), c("Date", "POSIXct"))) {
    times
  } else {
    factor(labels, labels)
  }
}

#' One key for each row's person, `NA` if any part of it is missing
#' @inheritParams long_panel
#' @noRd
person_ids <- function(scores, id) {
  if (length(id) < 2L || !is_names(id) || anyDuplicated(id)) {
    return(key_column(scores, id, "id"))
  }
  parts <- lapply(id, function(name) {
    column <- key_column(scores, name, "id")
    values <- unique(column)
    check_spellings(values, name, words = FALSE)
    text <- if (is.numeric(values)) sprintf("%.17g", as.double(values)) else as.character(values)
    replace(gsub("/", "\\/", text, fixed = TRUE), is.na(values), NA)[match(column, values)]
  })
  replace(do.call(paste, c(parts, sep = "/")), Reduce(`|`, lapply(parts, is.na)), NA)
}

#' The rows that have a person and a wave; any other row must be blank
#' @param ids,occasions Vectors.
#' @param others A list of vectors: the other columns.
#' @param names A character vector: the names of the first two.
#' @noRd
placed_rows <- function(ids, occasions, others, names) {
  unplaced <- which(is.na(ids) | is.na(occasions))
  if (length(unplaced) == 0L) {
    return(seq_along(ids))
  }
  filled <- lapply(others, function(x) !is_blank(x[unplaced]))
  lost <- unplaced[Reduce(`|`, filled, length(unplaced) == length(ids))]
  if (length(lost) > 0L) {
    refuse(
      "bad_data",
      "{length(lost)} row{?s} with data ha{?s/ve} no {.or {.val {names}}}.",
      i = "Fill in or remove row {name_list(lost, 5L)}."
    )
  }
  seq_along(ids)[-unplaced]
}

#' @param waves A count: the distinct values of the wave column.
#' @param most A count: the most rows that one person has.
#' @param name A string: the column's name.
#' @noRd
check_wave_count <- function(waves, most, name) {
  if (waves > 12L && waves > 3L * most) {
    refuse(
      "own_times",
      "{.val {name}} would make {waves} waves, and nobody has more than {most}.",
      i = "Give exact ages or dates as {.arg own_times}, with or without a {.arg wave}."
    )
  }
}

#' @param values A vector.
#' @noRd
is_blank <- function(values) {
  if (is.character(values) || is.factor(values)) is.na(values) | values %in% "" else is.na(values)
}

#' Each person's one value of a column; `NULL` if it changes for anyone
#' @param by_wave A list of vectors, one a wave.
#' @noRd
stable_value <- function(by_wave) {
  value <- by_wave[[1L]]
  for (later in by_wave[-1L]) {
    if (is.character(value) || is.factor(value)) {
      value[value %in% ""] <- NA
      later[later %in% ""] <- NA
    }
    if (any(value != later, na.rm = TRUE)) {
      return(NULL)
    }
    unknown <- is.na(value)
    value[unknown] <- later[unknown]
  }
  value
}
