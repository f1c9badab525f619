#' @param count A numeric vector.
#' @noRd
format_count <- function(count) {
  gsub("(?<=[0-9])(?=([0-9]{3})+$)", ",", sprintf("%.0f", count), perl = TRUE)
}

#' @param times A numeric vector.
#' @param digits A count of significant digits.
#' @noRd
format_times <- function(times, digits = 7L) {
  trimws(formatC(as.double(times), digits = digits, format = "fg", decimal.mark = "."))
}

#' Numbers with fixed decimals, and blank for `NA`
#' @param values A numeric vector.
#' @param digits A count.
#' @noRd
format_fixed <- function(values, digits = 3L) {
  ifelse(is.na(values), "", sprintf("%.*f", digits, round(values, digits) + 0))
}

#' Like `format_fixed()`, in scientific notation where the units would hide a number
#' @param values,errors Numeric vectors: estimates, and their standard errors.
#' @noRd
format_estimate <- function(values, errors) {
  extreme <- which(errors < 5e-4 | abs(values) >= 1e7)
  replace(format_fixed(values), extreme, sprintf("%.3g", values[extreme]))
}

#' @param text A character vector.
#' @noRd
sentence_case <- function(text) {
  sub("^([a-z])", "\\U\\1", text, perl = TRUE)
}

#' @param p A numeric vector of probabilities.
#' @noRd
format_p <- function(p) {
  replace(format_fixed(p), which(p < 0.001), "<0.001")
}

#' @inheritParams format_p
#' @noRd
describe_p <- function(p) {
  ifelse(p < 0.001, "p < 0.001", paste("p =", format_fixed(p)))
}

#' @param lines A character vector of paragraphs.
#' @noRd
write_wrapped <- function(lines) {
  writeLines(strwrap(lines, width = min(getOption("width"), 100L), exdent = 2L))
}

#' Print columns under their names, in several parts if they are too wide
#' @param columns A named list of character vectors.
#' @param left A count: the first columns, which are aligned left and repeated in each part.
#' @noRd
write_table <- function(columns, left = 1L) {
  padded <- Map(
    function(column, name, k) {
      format(c(name, column), justify = if (k <= left) "left" else "right")
    },
    columns,
    names(columns),
    seq_along(columns)
  )
  widths <- vapply(padded, function(column) nchar(column[1L], "width") + 2L, 0L)
  rest <- seq_along(padded) > left
  room <- max(getOption("width") - sum(widths[!rest]), widths)
  while (any(rest)) {
    part <- rest & cumsum(widths * rest) <= room
    lines <- do.call(paste, c("", unname(padded[part | seq_along(padded) <= left]), sep = "  "))
    writeLines(trimws(lines, "right"))
    rest <- rest & !part
  }
}

#' Estimates as "value (error)"
#' @param terms A data frame: rows of `tidy()`.
#' @noRd
estimate_cells <- function(terms) {
  in_units <- function(values) format_estimate(values, terms$std.error)
  with_errors(in_units(terms$estimate), in_units(terms$std.error), terms$boundary)
}

#' @inheritParams estimate_cells
#' @noRd
standardised_cells <- function(terms) {
  with_errors(format_fixed(terms$std.all), format_fixed(terms$std.all.error), terms$boundary)
}

#' @param values,errors Character vectors.
#' @param boundary A logical vector.
#' @noRd
with_errors <- function(values, errors, boundary) {
  errors[boundary] <- "bound"
  paste0(values, ifelse(nzchar(errors), paste0(" (", errors, ")"), ""))
}

#' @param count A whole number.
#' @param noun A string.
#' @noRd
counted <- function(count, noun) {
  paste0(count, " ", noun, if (count != 1L) "s")
}
