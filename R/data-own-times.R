#' Persons by waves; dates count in days, and durations in the panel's `time_unit`
#' @param data A panel with own times.
#' @noRd
own_time_matrix <- function(data) {
  do.call(cbind, own_time_columns(data$source, data$own_times, data$time_unit))
}

#' The unit of the first column of durations; `NULL` if there is none
#' @inheritParams own_time_columns
#' @noRd
find_time_unit <- function(scores, names) {
  if (length(names) > 0L) {
    attr(Find(function(column) inherits(column, "difftime"), scores$columns[names]), "units")
  }
}

#' @param scores Scores.
#' @param names A character vector of their columns of times.
#' @param unit A string: the unit for durations, or `NULL` for days.
#' @noRd
own_time_columns <- function(scores, names, unit = NULL) {
  columns <- Map(own_time_column, named_columns(scores, names), names, unit %||% "days")
  columns <- numeric_columns(new_scores(columns, scores$rows), names)
  if (any(vapply(columns, function(times) any(is.infinite(times)), NA))) {
    refuse("own_times", "Some of the persons' own times are infinite.")
  }
  columns
}

#' Persons by waves: their own times, or else the waves'
#' @param data A panel of scores.
#' @noRd
time_matrix <- function(data) {
  if (is.null(data$own_times)) {
    outer(rep(1, data$source$rows), data$times)
  } else {
    own_time_matrix(data)
  }
}

#' @param column A vector of times: numbers, durations, dates, or dates as text.
#' @param name A string: its name.
#' @param unit A string: the unit for durations.
#' @noRd
own_time_column <- function(column, name, unit) {
  column <- with_dates_read(column)
  if (is.character(column) || is.factor(column)) {
    values <- grep("\\S", unique(as.character(column)), value = TRUE, useBytes = TRUE)
    unread <- function(value) {
      is.character(with_dates_read(value)) && is.na(suppressWarnings(as.numeric(value)))
    }
    refuse(
      c("own_times", "bad_variable"),
      "{.val {name}} is text, such as {.val {Find(unread, values) %||% values[1L]}}.",
      i = "Own times must be numbers, dates, or text such as 2020-01-31, with NA where unknown.",
      i = "Convert it with {.fn as.numeric}, or with {.fn as.Date} and the dates' {.arg format}."
    )
  }
  if (inherits(column, "difftime")) as.double(column, units = unit) else as_days(column)
}

#' Persons by each of the design's own terms at each wave. A wave without a time gets the mean one.
#' @param times A matrix of persons by waves.
#' @param design A list with the `own_terms`, and what `term_loadings()` needs.
#' @noRd
own_loadings <- function(times, design) {
  filled <- times
  filled[is.na(times)] <- design$times[col(times)[is.na(times)]]
  terms <- lapply(design$own_terms, function(term) {
    switch(
      term,
      lag = time_lags(times, design$lag),
      time = filled,
      term_loadings(term, filled, design)
    )
  })
  matrix(as.double(unlist(terms)), nrow(times))
}

#' The time since the wave before, in units of `lag`. Waves without a time lie evenly between
#' others.
#' @inheritParams own_loadings
#' @param lag A number.
#' @noRd
time_lags <- function(times, lag) {
  lags <- array(1, dim(times))
  known <- which(t(!is.na(times)), arr.ind = TRUE)
  steps <- which(diff(known[, 2L]) == 0L)
  waves <- diff(known[, 1L])[steps]
  each <- diff(t(times)[known])[steps] / waves / lag
  at <- cbind(rep(known[steps, 2L], waves), rep(known[steps, 1L], waves) + sequence(waves))
  replace(lags, at, rep(each, waves))
}

#' Add persons' own loadings to the engine's data; scores without a time are dropped and counted
#' @param found A list, as `engine_data()` returns it.
#' @param design A model's design.
#' @param data A panel with own times.
#' @noRd
with_own_times <- function(found, design, data) {
  times <- own_time_matrix(data)
  found$own <- own_loadings(times, design)
  without_scores(found, is.na(times), data, "untimed")
}

#' Drop the scores at some persons' waves
#' @inheritParams with_own_times
#' @param lacking A logical matrix of persons by waves.
#' @param cause A string: the field of `found` that counts those scores.
#' @noRd
without_scores <- function(found, lacking, data, cause) {
  found[[cause]] <- 0
  for (wave in which(colSums(lacking) > 0L)) {
    for (name in data$columns[, wave]) {
      found[[cause]] <- found[[cause]] + sum(!is.na(found$columns[[name]][lacking[, wave]]))
      found$columns[[name]][lacking[, wave]] <- NA
    }
  }
  found$lacking <- lacking | (found$lacking %||% FALSE)
  found
}

#' Dates as the days in which own times count them; anything else as it is
#' @param times A vector, or `NULL`.
#' @noRd
as_days <- function(times) {
  times <- with_dates_read(times)
  if (inherits(times, c("Date", "POSIXct"))) as.double(as.POSIXct(times)) / 86400 else times
}
