# Long data without waves. Each person's visits are numbered in order of time, and stand in for
# them.

#' Whether data without a wave column have a row for each visit
#' @param source Scores or a list of moments.
#' @inheritParams panel
#' @noRd
has_visits <- function(source, id, own_times) {
  names <- source_names(source)
  isTRUE(own_times %in% names) &&
    (length(wave_columns(names, own_times)$column) < 2L ||
      !is.null(id) && anyDuplicated(person_ids(source, id), incomparables = NA) > 0L)
}

#' @param data A panel.
#' @noRd
is_by_visit <- function(data) {
  isTRUE(.subset2(data, "by_visit"))
}

#' @inheritParams long_panel
#' @noRd
visit_panel <- function(scores, id, own_times, choice) {
  if (is.null(id)) {
    refuse("bad_argument", "Long data need {.arg id} as well as {.arg own_times}.")
  }
  check_effect("times", !is.null(choice$times), "a {.arg wave}")
  ids <- person_ids(scores, id)
  times <- own_time_columns(scores, own_times)[[1L]]
  untimed <- is.na(times) & !is.na(ids)
  if (all(is.na(times))) {
    refuse("own_times", "Every value of {.val {own_times}} is missing.")
  }
  if (any(untimed)) {
    inform(
      "dropped",
      paste0("Dropped ", count_of(sum(untimed), "row"), " with no ", own_times, ".")
    )
    scores <- new_scores(take_rows(scores$columns, !untimed), sum(!untimed))
  }
  person <- match(ids, unique(ids))[!untimed]
  times <- times[!untimed]
  order <- order(person, times)
  visit <- replace(person, order, sequence(tabulate(person)))
  tied <- sum(diff(person[order]) == 0L & diff(times[order]) == 0, na.rm = TRUE)
  if (tied > 0L) {
    inform(
      "tied_visits",
      paste0(
        "Kept ",
        count_of(tied, "row"),
        " with the same ",
        own_times,
        " as another of that person's. Remove any that are copies."
      )
    )
  }
  wave <- utils::tail(make.unique(c(names(scores$columns), "visit")), 1L)
  scores$columns[[wave]] <- replace(visit, is.na(times), NA)
  # Numbers as a factor cannot be taken for years without their century.
  scores$columns[[wave]] <- ordered(scores$columns[[wave]])
  built <- long_panel(scores, id, wave, choice, own_times)
  built$wave <- built$wave_values <- NULL
  built$by_visit <- TRUE
  built
}

#' @param count A number.
#' @param noun A string.
#' @noRd
count_of <- function(count, noun) {
  paste0(format_count(count), " ", noun, if (count != 1) "s")
}

#' Such as "1 to 9 visits, at age 65 to 95"
#' @inheritParams is_by_visit
#' @noRd
describe_visits <- function(data) {
  times <- own_time_matrix(data)
  counts <- unique(range(rowSums(!is.na(times))))
  paste0(
    paste(counts, collapse = " to "),
    if (max(counts) == 1) " visit, at " else " visits, at ",
    data$time_name,
    " ",
    paste(format_own_times(range(times, na.rm = TRUE), data), collapse = " to "),
    if (!identical(data$time_unit, data$time_name)) paste(c("", data$time_unit), collapse = " ")
  )
}

#' Own times as the user wrote them: dates, or numbers
#' @param times A numeric vector.
#' @inheritParams is_by_visit
#' @noRd
format_own_times <- function(times, data) {
  if (has_dates(data)) format(.Date(floor(times))) else format_times(times, 4L)
}

#' @inheritParams is_by_visit
#' @noRd
has_dates <- function(data) {
  !is.null(data$own_times) &&
    inherits(with_dates_read(data$source$columns[[data$own_times[1L]]]), c("Date", "POSIXct"))
}

#' The user's name for time
#' @inheritParams is_by_visit
#' @noRd
time_title <- function(data) {
  data$time_name %||% data[["wave"]] %||% "Time"
}
