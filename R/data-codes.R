small_codes <- -(1:9)
digit_codes <- 8:9
large_codes <- c(-9999, -999, -99, -98, -97, -88, -77, 77, 88, 97, 98, 99, 997, 998, 999, 9999)

#' Replace declared missing codes
#' @param column A vector.
#' @param codes A numeric vector.
#' @noRd
without_codes <- function(column, codes) {
  column <- without_labels(column)
  if (is.factor(column)) {
    return(replace(column, column %in% codes, NA))
  }
  if (!is.numeric(column)) {
    return(column)
  }
  near <- which(column >= min(codes) & column <= max(codes))
  coded <- near[column[near] %in% codes]
  if (length(coded) > 0L) {
    column[coded] <- NA
  }
  column
}

#' Look for numbers that are not scores
#' @param columns A named list of numeric vectors.
#' @noRd
screen_scores <- function(columns) {
  check_no_total(columns)
  check_missing_codes(columns)
}

#' Screen the columns of a model that neither `find_categories()` nor a formula has screened
#' @inheritParams screen_scores
#' @param spec A specification.
#' @noRd
screen_model_columns <- function(columns, spec) {
  check_no_total(columns)
  fields <- unclass(spec)
  screened <- c(
    names(fields$options$categories),
    unlist(lapply(fields$predictors, `[[`, "names"), use.names = FALSE),
    if (!is.null(fields$design)) fields$variables$covariates
  )
  check_missing_codes(columns[!names(columns) %in% screened], count_columns(fields$options))
}

#' Screen the ordinal columns that have a conventional missing code among their categories
#' @param source Scores.
#' @param categories A list, as `find_categories()` returns it.
#' @noRd
check_ordinal_codes <- function(source, categories) {
  codes <- paste(c(small_codes, digit_codes, large_codes))
  if (any(unlist(categories, use.names = FALSE) %in% codes)) {
    as_ordered <- function(column) if (is.factor(column)) as.ordered(column) else column
    columns <- lapply(named_columns(source, names(categories)), without_labels)
    check_missing_codes(lapply(columns, as_ordered))
  }
}

#' Refuse a spreadsheet's last row of totals, which would count as one wild person
#' @inheritParams screen_scores
#' @noRd
check_no_total <- function(columns) {
  is_total <- function(column) {
    last <- column[length(column)]
    isTRUE(last != 0 && abs(sum(as.double(column), na.rm = TRUE) / last - 2) < 1e-3)
  }
  # The first column nearly always settles it.
  if (
    length(columns) > 1L && is_total(columns[[1L]]) && mean(vapply(columns, is_total, NA)) > 0.5
  ) {
    refuse("bad_data", "The last row holds the totals of the others.", i = "Remove it.")
  }
}

#' Refuse values that are very likely undeclared missing codes, and warn of those that may be
#' @param columns A named list of vectors. A factor counts by the numbers in its levels.
#' @param counts A character vector: the columns of counts, whose tails are long.
#' @noRd
check_missing_codes <- function(columns, counts = NULL) {
  columns <- as.list(columns)
  is_other <- !vapply(columns, is_bare_numeric, NA, USE.NAMES = FALSE)
  columns[is_other] <- lapply(columns[is_other], read_screened_numbers)
  lowest <- vapply(columns, min, 0, Inf, na.rm = TRUE, USE.NAMES = FALSE)
  highest <- vapply(columns, max, 0, -Inf, na.rm = TRUE, USE.NAMES = FALSE)
  is_suspect <- lowest %in% c(small_codes, large_codes) | highest %in% c(digit_codes, large_codes)
  if (!any(is_suspect)) {
    return(invisible())
  }
  codes <- Map(classify_codes, columns[is_suspect], names(columns)[is_suspect] %in% counts)
  format_codes <- function(codes) {
    values <- name_list(sort(unique(unlist(codes))))
    paste0("The values ", values, " lie outside the rest of ", name_list(names(codes)))
  }
  likely <- Filter(length, lapply(codes, `[[`, "likely"))
  if (length(likely) > 0L) {
    refuse(
      c("missing_codes", "bad_variable"),
      "{format_codes(likely)}, and look like missing codes.",
      i = "If they are, give them as {.arg na} in {.fn panel}, or set them to NA.",
      i = "To keep real scores, protect their column with {.fn I}: {.code data$x <- I(data$x)},
        or {.code ~ I(x)} in a formula."
    )
  }
  possible <- Filter(length, lapply(codes, `[[`, "possible"))
  if (length(possible) > 0L) {
    warn(
      "missing_codes",
      paste0(
        format_codes(possible),
        ", and were used as scores. If they are missing codes, give them as `na` in panel(), ",
        "or set them to NA. If they are not, protect their column with I()."
      )
    )
  }
}

#' @param column A vector.
#' @return Its numbers, or none if it is protected with `I()` or holds something else.
#' @noRd
read_screened_numbers <- function(column) {
  if (inherits(column, "AsIs") || !is.null(dim(column))) {
    numeric()
  } else if (is.ordered(column)) {
    suppressWarnings(as.numeric(levels(column)))[as.integer(column)]
  } else if (is.numeric(column)) {
    as.double(column)
  } else {
    numeric()
  }
}

#' The conventional missing codes in a column that stand apart from its other values
#' @param column A numeric vector.
#' @param is_count A flag.
#' @return A list of numeric vectors: the `likely` codes, and the `possible` ones.
#' @noRd
classify_codes <- function(column, is_count) {
  values <- unique(column[is.finite(column)])
  rest <- values[!values %in% large_codes]
  scores <- rest[!rest %in% small_codes]
  if (length(scores) < 2L || isTRUE(attr(column, "is_protected"))) {
    return(NULL)
  }
  distance <- pmax(values - max(rest), min(rest) - values) / diff(range(rest))
  large <- values[distance > 1]
  # A skewed variable's one largest value is sometimes 77 or 99 by chance.
  is_chance <- length(large) == 1L &&
    large > 0 &&
    sum(column == large, na.rm = TRUE) == 1L &&
    max(distance) < 4
  small <- find_negative_codes(rest[rest %in% small_codes], scores)
  # Scores that are rounded, or centred, may run one step below 0.
  is_adjacent <- identical(as.double(small), -1) && min(scores) == 0
  list(
    likely = c(
      if (!is_chance) large,
      if (!is_adjacent) small,
      if (!is_count) find_digit_codes(column, setdiff(rest, small))
    ),
    possible = c(large, small)
  )
}

#' @param negative A numeric vector: a column's distinct values among `small_codes`.
#' @param scores A numeric vector: its distinct values that are no conventional code.
#' @noRd
find_negative_codes <- function(negative, scores) {
  if (min(scores) < 0) {
    return(negative[negative < min(scores) - diff(range(scores))])
  }
  # A bipolar scale or a contrast is symmetric, and any other scale runs below 0 without a gap.
  is_symmetric <- setequal(-negative, setdiff(scores, 0))
  is_continued <- min(scores) == 0 && length(negative) > 1L && length(negative) == -min(negative)
  if (!is_symmetric && !is_continued) negative
}

#' 8 and 9, if a gap separates them from a rating scale
#' @param column A numeric vector.
#' @param values A numeric vector: its distinct values, without other codes.
#' @noRd
find_digit_codes <- function(column, values) {
  codes <- intersect(values, digit_codes)
  ratings <- sort(setdiff(values, codes))
  is_scale <- length(ratings) > 1L && ratings[1L] %in% 0:1 && all(diff(ratings) == 1)
  if (length(codes) == 0L || !is_scale) {
    return(NULL)
  }
  # The tail of a count, which starts at 0, leaves a gap before one or two values by chance.
  gap <- min(codes) - max(ratings) - 1
  is_five_point <- ratings[1L] == 1 && max(ratings) <= 5
  if (is_five_point || gap * sum(column %in% codes) >= 6) codes
}
