#' Times with equal months, if they are the days between dates that lie whole months apart
#'
#' Months and years differ in length, and a model of discrete steps counts each as one.
#' @param times An increasing numeric vector.
#' @return The times with months of 365.25 / 12 days, or else `times`.
#' @noRd
equalize_calendar_months <- function(times) {
  days <- times - times[1L]
  month_length <- 365.25 / 12
  months <- round(days / month_length)
  steps <- days / min(diff(days))
  if (anyDuplicated(months) || max(months) > 1200 || all(abs(steps - round(steps)) < 1e-6)) {
    return(times)
  }
  # The calendar repeats after 48 months, and daylight saving time shifts a date by an hour.
  starts <- as.double(seq(as.Date("2001-01-01"), by = "month", length.out = 48L + max(months)))
  matches <- function(first) all(abs(starts[first + months] - starts[first] - days) < 0.05)
  if (any(vapply(1:48, matches, NA))) times[1L] + months * month_length else times
}
