#' The categories of the ordinal items among some columns
#' @param source Scores or a list of moments.
#' @param columns A character matrix of items by waves, with the items as row names.
#' @param ordered The user's `ordered` argument.
#' @param indicators A character vector: the items that are ordinal if they have two values, unless
#'   `ordered` is `FALSE`.
#' @return A list of character vectors, named by column; an item has the same one at every wave.
#' @noRd
find_categories <- function(source, columns, ordered, indicators = NULL) {
  if (!is.null(ordered) && !is_names(ordered)) {
    check_flag(ordered, "ordered")
  }
  declared <- isTRUE(ordered) || is.character(ordered)
  if (!is_scores(source)) {
    if (declared) {
      refuse("bad_data", "Ordinal items need raw data, and these are moments.")
    }
    return(NULL)
  }
  items <- dimnames(columns)[[1L]]
  chosen <- isTRUE(ordered) | vapply(named_columns(source, c(columns)), is.ordered, NA)
  if (is.character(ordered)) {
    unknown <- ordered[!is_known_name(ordered, source, columns)]
    check_present(unknown, unique(c(items, columns, source_names(source))), "item")
    chosen <- chosen | columns %in% ordered | items[row(columns)] %in% ordered
  }
  if (!is.logical(ordered)) {
    chosen <- chosen | items[row(columns)] %in% find_two_valued_items(source, columns, indicators)
  }
  if (!any(chosen)) {
    return(NULL)
  }
  found <- list()
  before <- NULL
  ordinal <- unique(row(columns)[chosen])
  answers <- lapply(key_columns(source, c(columns[ordinal, ])), distinct_answers)
  dim(answers) <- c(length(ordinal), ncol(columns))
  for (k in ordinal) {
    waves <- answers[match(k, ordinal), ]
    # Most items have the answers of the one before.
    if (!identical(waves, before)) {
      order <- item_categories(waves, items[k])
      before <- waves
    }
    found[columns[k, ]] <- list(order)
  }
  # The statistics' covariances grow with the fourth power of this.
  check_limit(length(columns), "outcomes beside ordinal items")
  check_ordinal_codes(source, found)
  found
}

#' The items that have exactly two values over all their waves
#' @param source Scores.
#' @inheritParams find_categories
#' @param items A character vector: the items to check.
#' @noRd
find_two_valued_items <- function(source, columns, items) {
  # The first few scores rule out most items.
  first_rows <- seq_len(min(source$rows, 20L))
  has_two_values <- function(item) {
    first_scores <- .subset(source$columns[[columns[item, 1L]]], first_rows)
    if (
      !is.atomic(first_scores) || length(unique.default(first_scores[!is.na(first_scores)])) > 2L
    ) {
      return(FALSE)
    }
    waves <- key_columns(source, columns[item, ])
    values <- unlist(lapply(waves, function(column) as.vector(unique(column))))
    all(lengths(waves) == source$rows) && length(unique(values[!is.na(values)])) == 2L
  }
  items[vapply(items, has_two_values, NA)]
}

#' A column's different values in rising order, with its class and levels
#' @param column A vector.
#' @noRd
distinct_answers <- function(column) {
  if (!is.null(dim(column)) || !is.atomic(column)) {
    return(column)
  }
  codes <- as.vector(unclass(column))
  if (!is.object(column)) {
    return(distinct_codes(codes))
  }
  column[match(distinct_codes(codes), codes)]
}

#' The different values in rising order, without `NA`
#' @param codes An atomic vector without attributes.
#' @noRd
distinct_codes <- function(codes) {
  # Counting is several times as fast as hashing.
  if (is.integer(codes)) {
    counts <- tabulate(codes, 64L)
    if (sum(counts) + sum(is.na(codes)) == length(codes)) {
      return(which(counts > 0L))
    }
  }
  values <- unique.default(codes)
  values[order(values, na.last = NA, method = "radix")]
}

#' Whether each name is a modelled item, or a column or repeated measure that the model leaves out
#' @param names A character vector.
#' @param source Scores.
#' @inheritParams find_categories
#' @noRd
is_known_name <- function(names, source, columns) {
  available <- source_names(source)
  known <- names %in% c(rownames(columns), available)
  known[!known] <- vapply(
    names[!known],
    function(name) {
      own <- available[which(startsWith(available, paste0(name, "_")))]
      own <- union(own, wave_columns(available, name)$column)
      length(own) > 1L && !any(own %in% columns)
    },
    NA
  )
  known
}

#' The categories that someone has at some wave, in order
#' @param waves A list of vectors.
#' @param item A string: their name.
#' @noRd
item_categories <- function(waves, item) {
  waves <- lapply(waves, with_known_order)
  usable <- function(x) is.null(dim(x)) && (is.factor(x) || is.numeric(x) || is.logical(x))
  if (!all(vapply(waves, usable, NA))) {
    refuse_order(item, "They are text.")
  }
  present <- lapply(waves, function(x) label_values(sort.int(unique(as.vector(unclass(x)))), x))
  used <- unique(unlist(present))
  fractional <- any(vapply(waves, function(x) is.double(x) && any(x %% 1 != 0, na.rm = TRUE), NA))
  most <- limits[["ordinal categories"]]
  if (length(used) > most || fractional && length(used) > most / 2) {
    refuse(
      "bad_variable",
      "{.val {item}} has {length(used)} different values, so it is not an ordinal item.",
      i = "The limit is {most} categories, or {most / 2} with fractions: treat it as continuous."
    )
  }
  order <- common_order(waves, present, item)
  if (length(used) < 2L) {
    refuse(
      "bad_variable",
      "{.val {item}} has {if (length(used) == 0L) 'no values' else 'only one category'}.",
      i = "An item that does not vary cannot be modelled: leave it out."
    )
  }
  order
}

#' The one order of the used categories on which all waves agree
#' @inheritParams item_categories
#' @param present A list of character vectors: each wave's categories, in its own order.
#' @noRd
common_order <- function(waves, present, item) {
  used <- unique(unlist(present))
  # `factor()` sorts words by the alphabet, which says nothing about their meaning.
  stated <- !vapply(waves, has_default_levels, NA) | length(used) <= 2L
  by_number <- used[order(category_numbers(used), na.last = NA)]
  fits_all <- function(order) {
    sorted <- function(own) !is.unsorted(match(own, order))
    all(used %in% order) && all(vapply(present[stated], sorted, NA))
  }
  candidates <- c(lapply(waves[stated], levels), present[stated], list(by_number, rev(by_number)))
  order <- Find(fits_all, candidates)
  if (length(used) > 0L && is.null(order)) {
    if (!all(stated)) {
      refuse_order(item, paste0("Its levels are in alphabetical order: ", name_list(used), "."))
    }
    refuse(
      "bad_variable",
      "The waves of {.val {item}} disagree about its categories: {name_list(used)}.",
      i = "Give it the same levels, in the same order, at every wave."
    )
  }
  order[order %in% used]
}

#' @inheritParams item_categories
#' @param reason A string of plain text.
#' @noRd
refuse_order <- function(item, reason) {
  refuse(
    "bad_variable",
    "The categories of {.val {item}} have no order.",
    x = "{reason}",
    i = "Make it an ordered factor, and list the levels from low to high:
      {.code ordered(x, levels = c(...))}."
  )
}

#' Put the categories of text or of a factor in the order of their numbers, if they are numbers
#'
#' An ordered factor keeps its order, unless that is only the alphabet's, where 10 comes before 2.
#' @param column A vector.
#' @noRd
with_known_order <- function(column) {
  if (!is.null(dim(column)) || !(is.character(column) || is.factor(column))) {
    return(column)
  }
  coded <- as.factor(column)
  labels <- levels(coded)[tabulate(coded, nlevels(coded)) > 0L]
  numbers <- category_numbers(labels)
  chosen <- is.ordered(column) && (!is_alphabetical(labels) || isFALSE(is.unsorted(-numbers)))
  if (anyNA(numbers) || chosen) {
    return(column)
  }
  # Labels such as "1" and "1.0" are one answer.
  first <- labels[match(numbers, numbers)]
  ordered(first, unique(first[order(numbers)]))[match(levels(coded), labels)[coded]]
}

#' The number that each label stands for, or else `NA`
#'
#' Labels such as "(1) never" and "2 = often" count if their numbers run without a gap.
#' @param labels A character vector.
#' @noRd
category_numbers <- function(labels) {
  as_number <- function(text) suppressWarnings(as.numeric(text))
  numbers <- as_number(labels)
  if (!anyNA(numbers)) {
    return(numbers)
  }
  leading <- as_number(sub("^[[( ]*(-?[0-9]+)[^0-9].*", "\\1", labels, useBytes = TRUE))
  if (!anyNA(leading) && all(diff(sort(leading)) == 1)) leading else numbers
}

#' What each category adds to a sum: its number if all are numbers, and otherwise its place
#' @inheritParams category_numbers
#' @noRd
category_scores <- function(labels) {
  numbers <- category_numbers(labels)
  if (anyNA(numbers)) seq_along(labels) else numbers
}

#' @param column A vector.
#' @noRd
has_default_levels <- function(column) {
  is.factor(column) && !is.ordered(column) && is_alphabetical(levels(column))
}

#' Whether labels are sorted as in this session's language, or as in another's
#' @inheritParams category_numbers
#' @noRd
is_alphabetical <- function(labels) {
  labels <- labels[!is.na(labels)]
  by_code <- function(text) identical(text, sort(text, method = "radix"))
  !is.unsorted(labels) || by_code(labels) || by_code(tolower(labels))
}

#' Like `match()`, where labels that are the same number match too
#' @param labels,categories Character vectors.
#' @noRd
match_labels <- function(labels, categories) {
  by_text <- match(labels, categories)
  if (!anyNA(by_text)) {
    return(by_text)
  }
  numbers <- suppressWarnings(lapply(list(labels, categories), as.numeric))
  ifelse(is.na(by_text), match(numbers[[1L]], numbers[[2L]], incomparables = NA), by_text)
}

#' The order of every ordinal item's categories, in a sentence
#' @param fit A fit.
#' @noRd
describe_categories <- function(fit) {
  categories <- fit$options$categories
  if (is.null(categories)) {
    return(NULL)
  }
  items <- names(categories)
  if (!is.null(fit$design)) {
    items <- item_of(items, fit$data$columns)
  }
  orders <- vapply(categories, paste, "", collapse = " < ")
  sharing <- lapply(split(items, factor(orders, unique(orders))), unique)
  owners <- if (length(sharing) > 1L) paste0(" (", vapply(sharing, name_list, ""), ")")
  paste0("Order of the categories: ", paste0(names(sharing), owners, collapse = "; "))
}

#' @param values A vector: some of a column's bare values.
#' @param column That column.
#' @noRd
label_values <- function(values, column) {
  if (is.factor(column)) levels(column)[values] else as.character(values)
}

#' Replace ordinal columns by their categories' numbers, from 0
#' @param source Scores.
#' @param categories A list of character vectors.
#' @param names A character vector: the column for each of them.
#' @noRd
number_categories <- function(source, categories, names) {
  columns <- key_columns(source, names)
  numbered <- function(k) {
    column <- columns[[k]]
    codes <- as.vector(unclass(column))
    values <- distinct_codes(codes)
    numbers <- match_labels(label_values(values, column), categories[[k]]) - 1L
    if (anyNA(numbers)) {
      unknown <- label_values(values[is.na(numbers)], column)
      refuse("bad_variable", "The fit has no category {.val {unknown}} of {.val {names[k]}}.")
    }
    numbers[match(codes, values)]
  }
  source$columns[names] <- lapply(seq_along(categories), numbered)
  source
}

#' The data behind polychoric correlations, which least squares needs; other data as they are
#' @param data Anything that a user may pass as data.
#' @noRd
with_kept_scores <- function(data) {
  source <- data_source(data)
  if (is_scores(source) || is.null(unlist(lapply(source, .subset2, "thresholds")))) {
    return(kept_data(data, source))
  }
  if (length(source) > 1L) {
    refuse("bad_data", "For ordinal items in groups, give the raw data and {.arg group}.")
  }
  scores <- source[[1L]]$scores
  if (inherits(data, "longfactor_panel")) replace(data, "source", list(scores)) else scores
}

#' Variables as items with one wave
#' @param names A character vector.
#' @noRd
as_items <- function(names) {
  matrix(names, dimnames = list(names, NULL))
}
