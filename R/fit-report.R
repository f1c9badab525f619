#' A table of results that prints with its title and notes
#' @param table A data frame.
#' @param title A string, or `NULL`.
#' @param notes A character vector.
#' @param details A data frame of supporting results, or `NULL`.
#' @param details_title A string under which to print them, or `NULL` to leave them unprinted.
#' @param fits A list of fits, or `NULL`.
#' @param kind A string, which gives it a class and so a plot, or `NULL`.
#' @noRd
new_report <- function(
  table,
  title = NULL,
  notes = NULL,
  details = NULL,
  details_title = NULL,
  fits = NULL,
  kind = NULL
) {
  structure(
    table,
    row.names = seq_len(nrow(table)),
    class = c(paste0("longfactor_", c(kind, "report")), "data.frame"),
    columns = names(table),
    title = title,
    notes = notes,
    details = details,
    details_title = details_title,
    fits = fits
  )
}

#' Tables of tests as plain data frames
#'
#' A wide table prints only its main columns, with the answer first. `tidy()` gives all of them.
#'
#' @param x A table of results, such as that of [anova()][anova.longfactor_fit()], [invariance()] or
#'   [compare_classes()].
#' @param details `TRUE` or `FALSE`: whether to return the supporting table that the function's page
#'   describes, in place of the main one.
#' @param ... Not used.
#' @return A data frame.
#' @examples
#' ext <- list(externalizing = c("mother", "father", "teacher"))
#' ladder <- invariance(ext, seccyd_externalizing)
#' tidy(ladder, details = TRUE)
#' @export
tidy.longfactor_report <- function(x, details = FALSE, ...) {
  check_no_more(...)
  check_flag(details, "details")
  if (!details) {
    return(list2DF(c(unclass(x))))
  }
  attr(x, "details") %||% refuse("bad_argument", "This table has no details.")
}

#' @export
print.longfactor_report <- function(x, ..., digits = 3L) {
  check_print_options(..., .harmless = "row.names")
  check_count(digits, "digits", 0L, 22L)
  write_wrapped(attr(x, "title"))
  write_results(printed_columns(x), digits)
  if (!is.null(attr(x, "details_title"))) {
    writeLines("")
    write_wrapped(attr(x, "details_title"))
    write_results(attr(x, "details"), digits)
  }
  write_notes(attr(x, "notes"))
  invisible(x)
}

# What each kind of table prints, with the answer first, in 80 columns. `tidy()` has all of them.
leading_columns <- list(
  longfactor_ladder = c(
    "step",
    "p.value",
    "statistic",
    "df.diff",
    "chisq",
    "df",
    "cfi",
    "rmsea",
    "srmr"
  ),
  longfactor_class_comparison = c(
    "variant",
    "classes",
    "best",
    "BIC",
    "lmr.p.value",
    "entropy",
    "sizes",
    "flags"
  ),
  longfactor_tests = c("model", "p.value", "statistic", "df.diff", "chisq", "df", "AIC", "BIC"),
  longfactor_relation = c(
    "term",
    "category",
    "class",
    "versus",
    "estimate",
    "conf.low",
    "conf.high",
    "odds.ratio",
    "p.value",
    "p.holm"
  )
)

#' @param report A table of results.
#' @noRd
printed_columns <- function(report) {
  wanted <- leading_columns[[class(report)[1L]]]
  columns <- c(unclass(report))
  # A table that the user has cut down is printed as it is.
  if (is.null(wanted) || !identical(names(columns), attr(report, "columns"))) {
    return(columns)
  }
  flags <- do.call(
    cbind,
    columns[names(columns) %in% c("boundary", "unreplicated", "untrustworthy")]
  )
  columns$flags <- if (!is.null(flags)) {
    vapply(
      seq_len(nrow(flags)),
      function(k) utils::tail(c("", colnames(flags)[flags[k, ]]), 1L),
      ""
    )
  }
  columns$variant <- if (length(unique(columns$variant)) > 1L) columns$variant
  wanted <- union(
    wanted,
    if (all(is.na(columns$chisq)) && !is.null(columns$chisq)) c("npar", "BIC")
  )
  filled <- function(column) !all(is.na(column) | column %in% "")
  Filter(filled, columns[intersect(wanted, names(columns))])
}

#' @param table A data frame, or a list of columns.
#' @param digits A count of decimals.
#' @noRd
write_results <- function(table, digits = 3L) {
  write_table(format_results(table, digits), left = sum(cumprod(vapply(table, is.character, NA))))
}

#' A list of columns as text
#' @inheritParams write_results
#' @noRd
format_results <- function(table, digits = 3L) {
  Map(
    function(column, name) {
      if (grepl("p.value|p.holm", name)) {
        format_p(column)
      } else if (is.logical(column)) {
        ifelse(column %in% TRUE, "yes", "")
      } else if (is.numeric(column)) {
        whole <- all(column == round(column), na.rm = TRUE)
        huge <- which(abs(column) >= 1e9)
        replace(
          format_fixed(column, if (whole) 0L else digits),
          huge,
          sprintf("%.3g", column[huge])
        )
      } else {
        replace(as.character(column), is.na(column), "")
      }
    },
    table,
    names(table)
  )
}
