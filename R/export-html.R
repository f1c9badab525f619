# HTML in which every piece of text is escaped.

#' Text in ASCII that neither a browser nor pandoc can read as markup
#' @param text A character vector.
#' @noRd
html_text <- function(text) {
  text <- iconv(enc2utf8(as.character(text)), "UTF-8", "UTF-8", "byte")
  at <- gregexpr("[^A-Za-z0-9 .,:;()=+~%_-]", text, perl = TRUE)
  regmatches(text, at) <- lapply(regmatches(text, at), function(found) {
    sprintf("&#%d;", vapply(found, utf8ToInt, 0L))
  })
  text
}

#' @param tag A string.
#' @inheritParams html_text
#' @noRd
html_tag <- function(tag, text) {
  paste0("<", tag, ">", html_text(text), "</", tag, ">", recycle0 = TRUE)
}

#' @inheritParams html_text
#' @noRd
html_list <- function(text) {
  if (length(text) > 0L) c("<ul>", html_tag("li", text), "</ul>")
}

#' @param table A data frame.
#' @noRd
html_table <- function(table) {
  cells <- Filter(function(column) any(nzchar(column)), format_results(table))
  numeric <- vapply(
    cells,
    function(column) all(grepl("^([-<0-9][-0-9.,e+ ()tobund]*|bound|)$", column)),
    NA
  )
  open <- ifelse(numeric, " class=\"number\">", ">")
  columns <- Map(
    function(column, open) paste0("<td", open, html_text(column), "</td>"),
    cells,
    open
  )
  c(
    "<div class=\"table\"><table><thead><tr>",
    paste0("<th", open, html_text(names(cells)), "</th>"),
    "</tr></thead><tbody>",
    do.call(paste0, c("<tr>", unname(columns), "</tr>")),
    "</tbody></table></div>"
  )
}

#' @param tables A list of data frames, named by title.
#' @noRd
html_tables <- function(tables) {
  unlist(Map(
    function(table, title) c(html_tag("h3", title), html_table(table)),
    tables,
    names(tables)
  ))
}

#' @param report A table of results.
#' @noRd
html_report <- function(report) {
  c(
    html_tag("h3", attr(report, "title")),
    html_table(tidy(report)),
    if (!is.null(attr(report, "details_title"))) {
      html_tables(stats::setNames(list(attr(report, "details")), attr(report, "details_title")))
    },
    html_list(attr(report, "notes"))
  )
}

#' @param plot A ggplot object, perhaps with the `height` in inches that it needs.
#' @param caption A string.
#' @noRd
html_figure <- function(plot, caption) {
  file <- withr::local_tempfile(fileext = ".png")
  height <- min(attr(plot, "height") %||% 4.5, 20)
  ggplot2::ggsave(file, plot, width = 8, height = height, dpi = 130)
  # A whole PNG file ends in this chunk and its checksum.
  check_written(file, identical(utils::tail(read_bytes(file), 8L)[1:4], charToRaw("IEND")))
  source <- base64enc::dataURI(file = file, mime = "image/png")
  image <- paste0("<img src=\"", source, "\" alt=\"", html_text(caption), "\">")
  c("<figure>", image, html_tag("figcaption", caption), "</figure>")
}

#' @param body A character vector of HTML.
#' @param title A string.
#' @noRd
html_page <- function(body, title) {
  c(
    "<!DOCTYPE html>",
    "<html lang=\"en\"><head><meta charset=\"utf-8\">",
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">",
    html_tag("title", title),
    "<style>",
    readLines(system.file("report.css", package = "longfactor")),
    "</style></head><body>",
    body,
    "</body></html>"
  )
}
