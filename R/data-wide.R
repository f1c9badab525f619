# What may stand between an item's name and its wave's number.
wave_prefix <- "[._ ]?(?:(?:time|wave|visit|grade|year|month|week|day|age|t|w)[._ ]?)?"

#' The items that the column names suggest, for a panel that has met no model yet
#' @param names A character vector.
#' @param choice A list of the user's `times` and `waves`.
#' @noRd
guess_items <- function(names, choice) {
  # A survey's reference numbers, such as R4893600, are no waves.
  names <- names[!grepl("[0-9]{7}$", names)]
  # y11, y12, y21, y22 may be one item or two, so try several lengths for the wave's number.
  endings <- c("[0-9]+", "(?<=_)[0-9]+[.][0-9]+", "[0-9]{4}", "[0-9]{2}", "[0-9]")
  families <- lapply(endings, largest_family, names = names, choice = choice)
  size <- vapply(families, function(family) family$columns + 0.5 * (length(family$items) > 1L), 0)
  items <- families[[which.max(size)]]$items
  if (length(items) == 0L) {
    refuse(
      "bad_data",
      "No columns are named like one item at several waves, such as calm_1 and calm_2.",
      i = "For long data give {.arg id} and {.arg wave}; for other names give {.arg columns}."
    )
  }
  items
}

#' The largest set of stems that have the same waves
#' @param ending A string: a regular expression for the wave's number.
#' @inheritParams guess_items
#' @noRd
largest_family <- function(ending, names, choice) {
  pattern <- paste0("(?i)^(.+?)(?:(?=[._ ])", wave_prefix, ")?(", ending, ")$")
  names <- names[grepl(pattern, names, perl = TRUE)]
  stems <- sub(pattern, "\\1", names, perl = TRUE)
  labels <- split(sub(pattern, "\\2", names, perl = TRUE), factor(stems, unique(stems)))
  asked <- choice$waves %||% names(choice$times)
  if (!is.null(asked)) {
    labels <- lapply(labels, function(found) found[as.numeric(found) %in% label_numbers(asked)])
  }
  labels <- labels[lengths(labels) > 1L]
  if (length(labels) == 0L) {
    return(list(columns = 0))
  }
  key <- vapply(labels, function(found) paste(sort(found), collapse = " "), "")
  columns <- lengths(labels) * tabulate(match(key, key))[match(key, key)]
  # A family with the expected number of waves beats any other.
  columns <- columns + 1e6 * (lengths(labels) == length(asked %||% choice$times))
  list(items = names(labels)[key == key[which.max(columns)]], columns = max(columns))
}

#' Find each item's column at each wave
#' @param items A character vector.
#' @inheritParams guess_items
#' @return A list: `columns`, a character matrix of items by waves, and `times`.
#' @noRd
wide_layout <- function(names, items, choice) {
  names <- unique(names[!is.na(names)])
  found <- wave_columns(names, items)
  absent <- setdiff(items, found$item)
  if (length(absent) > 0L) {
    if (all(items %in% names)) {
      refuse(
        "bad_data",
        "The data have one column for each item, and no waves.",
        i = "For long data, use {.code panel(data, id = , wave = )}."
      )
    }
    stems <- sub(paste0("(?i)(.)", wave_prefix, "[0-9]+$"), "\\1", names, perl = TRUE)
    check_present(
      absent,
      unique(stems),
      "item",
      "Name columns like calm_1 and calm_2, or give {.arg columns} in {.fn panel}."
    )
    check_varying(absent, names)
  }
  labels <- unique(found$label)
  labels <- labels[tabulate(match(found$label, labels)[!duplicated(found$key)]) == length(items)]
  if (is.null(choice$waves) && is.null(names(choice$times))) {
    check_no_wave_lost(found, labels)
    labels <- drop_sibling_waves(labels, items, choice$times)
  }
  waves <- list(labels = labels, numbers = as.numeric(labels), two_digit = all(nchar(labels) == 2L))
  chosen <- choose_waves(waves, choice)
  check_several_waves(length(chosen$index))
  labels <- labels[chosen$index]
  wanted <- paste(items, rep(labels, each = length(items)))
  columns <- found$column[match(wanted, found$key)]
  rivals <- found$key %in%
    intersect(wanted, found$key[duplicated(found$key)]) |
    found$column %in% columns[duplicated(columns)]
  if (any(rivals)) {
    refuse(
      "bad_data",
      "It is unclear which item and wave {.val {unique(found$column[rivals])}} hold{?s/}.",
      i = "Say so with {.arg columns} in {.fn panel}."
    )
  }
  list(
    columns = matrix(columns, length(items), dimnames = list(items, labels)),
    times = chosen$times
  )
}

#' Every reading of a column name as one of the items and a wave
#' @inheritParams wide_layout
#' @noRd
wave_columns <- function(names, items) {
  starts <- lapply(items, function(item) which(startsWith(names, item)))
  item <- rep(items, lengths(starts))
  column <- names[unlist(starts)]
  rest <- substring(column, nchar(item) + 1L)
  pattern <- paste0("(?i)^", wave_prefix, "([0-9]+|(?<=_)[0-9]+[.][0-9]+)$")
  # Items share their endings, and R compiles a pattern at length for ten strings or more.
  endings <- unique(rest)
  ending <- match(rest, endings)
  at <- attr(regexpr(pattern, endings, perl = TRUE), "capture.start")[ending, 1L]
  keep <- at > 0L
  label <- substring(rest, at)
  key <- paste(item, label)
  # An item named sad_1, sad_2 does not own sad21 or sad_t1, and r1, r2 does not own rt1.
  separated <- substring(rest, 1L, 1L) %in% c(".", "_", " ")
  style <- 2L * (!separated) + (at > 1L + separated)
  if (any(style[keep] != style[keep][1L])) {
    settled <- keep & duplicated(paste(item, style, keep))
    plainest <- vapply(items, function(own) min(style[settled & item == own], 3L), 0L)
    usual <- keep & style <= plainest[item]
    # A wave that every item has in some other style is still a wave.
    other <- keep & !key %in% key[usual]
    shared <- vapply(label, function(own) all(items %in% item[other & label == own]), NA)
    keep <- usual | other & shared & length(items) > 1L
  }
  list(item = item[keep], column = column[keep], label = label[keep], key = key[keep])
}

#' Refuse a wave that only some items have, unless its column belongs to a longer name
#' @param found A list, as `wave_columns()` returns it.
#' @param labels A character vector: the waves that every item has.
#' @noRd
check_no_wave_lost <- function(found, labels) {
  used <- found$column[found$label %in% labels]
  for (k in which(!found$column %in% used)) {
    own <- found$label[found$item == found$item[k]]
    stems <- substring(found$label[k], 1L, nchar(found$label[k]) - nchar(labels))
    stems <- stems[nzchar(stems) & endsWith(found$label[k], labels)]
    sibling <- vapply(stems, function(stem) all(paste0(stem, labels) %in% own), NA)
    if (length(labels) < 2L || !any(sibling)) {
      lacking <- setdiff(found$item, found$item[found$label == found$label[k]])
      refuse(
        "bad_data",
        "{.val {lacking}} ha{?s/ve} no column like {.val {found$column[k]}}.",
        i = "Every item needs every wave. Choose the waves with {.arg waves} in {.fn panel}.",
        i = "If an item was not asked at a wave, give it a column of NA there.",
        i = if (length(labels) > 1L) "All of the items have {name_list(labels)}."
      )
    }
  }
}

#' Tell waves 1, 2, 21, 22 of `sad` from waves 1, 2 of `sad` and `sad2`, or refuse
#' @param labels A character vector of waves.
#' @param items A character vector.
#' @param times A numeric vector, or `NULL`.
#' @noRd
drop_sibling_waves <- function(labels, items, times) {
  width <- nchar(labels)
  if (all(width == width[1L])) {
    return(labels)
  }
  short <- labels[width == min(width)]
  long <- setdiff(labels, short)
  copies <- outer(unique(substring(long, 1L, nchar(long) - min(width))), short, paste0)
  even <- length(unique(diff(sort(as.numeric(labels))))) == 1L
  if (length(short) < 2L || !setequal(long, copies) || even) {
    return(labels)
  }
  if (is.null(times)) {
    refuse(
      "wave_order",
      "{.val {paste0(items[1L], long)}} may be later waves, or another item.",
      i = "Choose the waves with {.arg waves} in {.fn panel}."
    )
  }
  if (length(times) == length(short)) short else labels
}
