# A summary is a list of sections. Each has a `title` and a table, or is one `remark`. The console
# and the report both render them.

#' A list of one section, for `c()` to join with others
#' @param title A string.
#' @param columns A named list of character vectors, or `NULL` for a heading alone.
#' @param left A count: the first columns, which name the rows.
#' @noRd
table_section <- function(title, columns = NULL, left = 1L) {
  list(list(title = title, columns = columns, left = left))
}

#' @param text A string: a sentence.
#' @noRd
remark_section <- function(text) {
  list(list(remark = text))
}

#' @param values A vector or a list.
#' @param sections A function from one of them to a list of sections.
#' @noRd
sections_for <- function(values, sections) {
  do.call(c, unname(lapply(values, sections)))
}

#' Cells with a row for each pair of names, and a column for each order or wave
#' @inheritParams table_section
#' @param terms A data frame with `left`, `right` and `order`.
#' @param cells A character vector with the text for each term.
#' @param headers A character vector: the titles of one or two columns of names.
#' @param orders A character vector.
#' @noRd
grid_section <- function(title, terms, cells, headers, orders) {
  key <- paste(match(terms$left, terms$left), terms$right)
  first <- which(!duplicated(key))
  first <- first[order(match(terms$left, terms$left)[first])]
  left <- terms$left[first]
  names <- list(replace(left, duplicated(left), ""), terms$right[first])[seq_along(headers)]
  columns <- lapply(orders, function(order) {
    found <- cells[match(paste(key[first], order), paste(key, terms$order))]
    replace(found, is.na(found), "")
  })
  table_section(title, stats::setNames(c(names, columns), c(headers, orders)), length(headers))
}

#' The lower triangle of a correlation matrix
#' @inheritParams table_section
#' @param earlier,later Character vectors: each value's pair of names.
#' @param values A numeric vector.
#' @param names A character vector: all the names, in order.
#' @noRd
triangle_section <- function(title, earlier, later, values, names) {
  rows <- intersect(names, later)
  heads <- intersect(names, earlier)
  columns <- lapply(heads, function(head) {
    format_fixed(values[earlier == head][match(rows, later[earlier == head])])
  })
  table_section(title, stats::setNames(c(list(rows), columns), c("", heads)))
}

#' @param sections A list of sections.
#' @noRd
write_sections <- function(sections) {
  for (section in sections) {
    writeLines(c("", section$title, section$remark))
    if (!is.null(section$columns)) {
      write_table(section$columns, section$left)
    }
  }
}

#' @inheritParams write_sections
#' @noRd
html_sections <- function(sections) {
  unlist(lapply(sections, function(section) {
    c(
      html_tag("h3", section$title),
      html_tag("p", section$remark),
      if (!is.null(section$columns)) html_table(section$columns)
    )
  }))
}
