# The column of an embedded panel that says whose window each row is.
person_column <- ".person"

#' Time-delay embedding: a row for each person and run of consecutive occasions
#' @param data A panel of raw data.
#' @param width A count: the occasions in a window.
#' @param kept A character vector: other columns that each window inherits.
#' @noRd
embed_panel <- function(data, width, kept) {
  source <- data$source
  if (!is_scores(source)) {
    refuse("bad_data", "{.arg embed} needs raw data, and these are moments.")
  }
  times <- equalize_calendar_months(data$times)
  gap <- min(diff(times))
  steps <- (times - times[1L]) / gap
  if (any(abs(steps - round(steps)) > 1e-6) || max(steps) > 3 * length(steps)) {
    refuse("bad_times", "{.arg embed} needs equally spaced times; a few may be skipped.")
  }
  wave <- match(0:round(max(steps)), round(steps))
  check_count(width, "embed", 2L, length(wave))
  windows <- length(wave) - width + 1L
  items <- rownames(data$columns)
  names <- outer(items, seq_len(width), paste, sep = "_")
  dimnames(names) <- list(items, seq_len(width))

  columns <- list()
  for (item in items) {
    series <- lapply(named_columns(source, data$columns[item, ]), without_labels)
    if (any(vapply(series, is.factor, NA))) {
      categories <- item_categories(series, item)
      ordered <- any(vapply(series, is.ordered, NA))
      numbers <- match_labels(unlist(lapply(series, as.character)), categories)
      series <- factor(numbers, seq_along(categories), categories, ordered = ordered)
    }
    series <- unlist(series, use.names = FALSE)
    for (lag in seq_len(width)) {
      offsets <- (wave[lag - 1L + seq_len(windows)] - 1L) * source$rows
      columns[[names[item, lag]]] <- series[c(outer(offsets, seq_len(source$rows), "+"))]
    }
  }
  filled <- Reduce(`|`, lapply(columns, Negate(is.na)))
  person <- rep(seq_len(source$rows), each = windows)[filled]
  columns <- c(
    take_rows(named_columns(source, unique(c(data$id, kept))), person),
    stats::setNames(list(person), person_column),
    take_rows(columns, filled)
  )
  layout <- list(columns = names, times = gap * (seq_len(width) - 1))
  new_panel(new_scores(columns, length(person)), layout, data$id)
}
