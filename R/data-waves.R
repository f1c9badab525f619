#' Times as plain numbers; dates count in days from the first
#' @param times The user's `times` argument.
#' @noRd
as_times <- function(times) {
  if (is.null(times)) {
    return(NULL)
  }
  labels <- names(times)
  times <- with_dates_read(times)
  if (inherits(times, c("Date", "POSIXct"))) {
    times <- difftime(times, min(times), units = "days")
  }
  numbers <- is.numeric(times) || inherits(times, "difftime")
  if (!numbers || length(times) == 0L || !all(is.finite(times)) || anyDuplicated(c(times))) {
    refuse("bad_times", "The times must be finite numbers or dates, and all different.")
  }
  stats::setNames(as.double(times), labels)
}

#' Text such as 2020-01-31 or 2020-01-31 09:30 as dates; anything else as it is
#' @param values A vector.
#' @noRd
with_dates_read <- function(values) {
  if (!is.character(values) && !is.factor(values)) {
    return(values)
  }
  text <- as.character(values)
  distinct <- unique(text[grepl("\\S", text, useBytes = TRUE)])
  pattern <- "^\\s*([0-9]{4})[-/]([0-9]{2})[-/]([0-9]{2})(?:[ T]([0-9]{2}:[0-9:.]+)Z?)?\\s*$"
  if (!all(grepl(pattern, distinct, perl = TRUE, useBytes = TRUE))) {
    return(values)
  }
  # Zeros complete a missing or short time of day, and are ignored after a whole one.
  stamps <- sub(" :", " 00:", sub(pattern, "\\1-\\2-\\3 \\4:00:00", distinct, perl = TRUE))
  dates <- as.POSIXct(stamps, "UTC", format = "%Y-%m-%d %H:%M:%OS")
  if (anyNA(dates)) values else dates[match(text, distinct)]
}

#' The number in each label, if the labels differ in nothing else; otherwise `NULL`
#' @param labels A vector.
#' @noRd
label_numbers <- function(labels) {
  if (is.numeric(labels)) {
    return(as.double(labels))
  }
  labels <- trimws(labels)
  pattern <- "^([^0-9]*?)((?:(?<![[:alpha:]])-)?[0-9]+(?:[.][0-9]+)?)([^0-9]*)$"
  rest <- tolower(sub(pattern, "\\1 \\3", labels, perl = TRUE))
  if (all(grepl(pattern, labels, perl = TRUE)) && all(rest == rest[1L])) {
    as.numeric(sub(pattern, "\\2", labels, perl = TRUE))
  }
}

#' What the distinct values of a wave column say about order and time
#' @param values A vector.
#' @return A list: `labels`; `numbers`, or `NULL` if the order is unknown; and `two_digit`, a flag
#'   for numbers that may be years without their century.
#' @noRd
describe_waves <- function(values) {
  labels <- if (is.numeric(values)) format_times(values, 15L) else as.character(values)
  if (!is.ordered(values)) {
    values <- with_dates_read(values)
  }
  if (inherits(values, c("Date", "POSIXct", "difftime"))) {
    return(list(labels = labels, numbers = as_times(values), two_digit = FALSE))
  }
  numbers <- label_numbers(if (is.numeric(values)) values else labels)
  # Levels in alphabetical order are only R's default, and say nothing.
  deliberate <- is.factor(values) && is.null(numbers) && is.unsorted(levels(values))
  if (is.ordered(values) || deliberate) {
    rank <- as.double(as.integer(values))
    agree <- !is.null(numbers) && !is.unsorted(numbers[order(rank)], strictly = TRUE)
    return(list(labels = labels, numbers = if (agree) numbers else rank, two_digit = FALSE))
  }
  # Read as numbers, 00 and 02 lose their zeros, and only a very wide gap gives them away.
  years <- all(numbers %in% 0:99) && any(diff(sort(numbers)) >= 85)
  list(
    labels = labels,
    numbers = numbers,
    two_digit = years || all(grepl("^[^0-9]*[0-9]{2}[^0-9]*$", labels))
  )
}

#' The waves to use, in order, with their times
#' @param found A list, as `describe_waves()` returns it.
#' @param choice A list of the user's `times` and `waves`.
#' @return A list: `index`, the positions in `found`, and `times`.
#' @noRd
choose_waves <- function(found, choice) {
  times <- choice$times
  asked <- choice$waves %||% names(times)
  index <- if (is.null(asked)) seq_along(found$labels) else find_waves(asked, found)
  labels <- found$labels[index]
  numbers <- found$numbers[index]
  if (!is.null(asked) && !is.null(times)) {
    named <- !is.null(names(times))
    return(timed_waves(
      index,
      if (named) times[match(index, find_waves(names(times), found))] else times,
      labels
    ))
  }
  if (is.null(numbers) && !is.null(asked)) {
    return(timed_waves(index, seq_along(index), labels))
  }
  order <- wave_order(numbers, found$two_digit, times)
  if (is.null(order)) {
    example <- paste0('"', labels, '" = ', collapse = ", ")
    refuse(
      "wave_order",
      "The order of the waves {.val {labels}} is in doubt.",
      i = "Give each one's time: {.code panel(times = c({example}))}."
    )
  }
  if (is.unsorted(times)) {
    refuse("bad_times", "{.arg times} must increase, or be named by wave.")
  }
  timed_waves(index[order], times %||% numbers[order], labels[order])
}

#' @param asked A vector of the user's names or numbers for waves.
#' @inheritParams choose_waves
#' @noRd
find_waves <- function(asked, found) {
  if (!is.atomic(asked) || length(asked) == 0L || anyNA(asked) || anyDuplicated(asked)) {
    refuse("bad_argument", "{.arg waves} must list each wave once.")
  }
  index <- match(as.character(asked), found$labels)
  if (anyNA(index) && !is.null(label_numbers(asked))) {
    index[is.na(index)] <- match(label_numbers(asked), found$numbers)[is.na(index)]
  }
  if (anyNA(index)) {
    refuse(
      "unknown_name",
      "The data have no wave {.or {.val {as.character(asked[is.na(index)])}}}.",
      i = "The waves that every item has are: {name_list(found$labels)}."
    )
  }
  index
}

#' The order of numbered waves; `NULL` if it is in doubt
#' @param numbers A numeric vector in the data's order, or `NULL`.
#' @param two_digit A flag: whether they may be years without their century.
#' @param times A numeric vector, or `NULL`.
#' @noRd
wave_order <- function(numbers, two_digit, times) {
  if (is.null(numbers) || anyDuplicated(numbers)) {
    return(NULL)
  }
  rising <- rising_order(numbers)
  sorted <- numbers[rising]
  if (!two_digit || all(sorted[-1L] - sorted[-length(sorted)] <= 50)) {
    return(rising)
  }
  if (length(times) != length(numbers)) {
    return(NULL)
  }
  if (setequal(times %% 100, numbers)) {
    return(match(times %% 100, numbers))
  }
  # The century may turn in the widest gap. The times' spacing or the data's order must confirm it.
  turned <- numbers + 100 * (numbers <= sorted[which.max(diff(sorted))])
  spaced_like <- function(x) length(x) > 2L && abs(stats::cor(sort(x), times) - 1) < 1e-12
  if (spaced_like(numbers)) {
    rising
  } else if (spaced_like(turned) || !is.unsorted(turned)) {
    order(turned)
  }
}

#' Put waves in the order of their times
#' @param index An integer vector.
#' @param times A numeric vector.
#' @param labels A vector that names the waves.
#' @noRd
timed_waves <- function(index, times, labels) {
  if (length(times) != length(index) || !all(is.finite(times))) {
    refuse("bad_times", "{.arg times} needs one time for each of the waves {.val {labels}}.")
  }
  check_limit(length(index), "waves")
  order <- rising_order(times)
  list(index = index[order], times = as.double(times[order]))
}

#' @param count A count: the waves of data that are to be modelled.
#' @noRd
check_several_waves <- function(count) {
  if (count < 2L) {
    refuse("bad_data", "At least two waves are needed, and these data have {count}.")
  }
}

#' Like `order()`, whose checks cost more than a small fit's table
#' @param numbers A numeric vector.
#' @noRd
rising_order <- function(numbers) {
  if (isFALSE(is.unsorted(numbers))) seq_along(numbers) else order(numbers)
}
