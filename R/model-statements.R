# The statements of lavaan syntax that relate parameters: equalities, inequalities and definitions.

relation_pattern <- ":=|==|[<>]=?(?!~)"

#' Each statement's `lhs`, `op` and `rhs`, in a list of vectors; `NULL` if there are none
#' @param syntax A list, as `split_syntax()` returns it.
#' @noRd
read_statements <- function(syntax) {
  texts <- syntax$statements[syntax$relating]
  if (length(texts) == 0L) {
    return(NULL)
  }
  at <- gregexpr(relation_pattern, texts, perl = TRUE)
  quoted <- paste0("`", syntax$names, "`", recycle0 = TRUE)
  sides <- lapply(regmatches(texts, at, invert = TRUE), trimws)
  odd <- lengths(sides) != 2L | !vapply(sides, function(own) all(nzchar(own)), NA)
  if (any(odd)) {
    refuse(
      "bad_syntax",
      "{.val {trimws(show_names(texts[odd][1L], quoted))}} cannot be read.",
      i = "Write one comparison in each statement, with something on both sides."
    )
  }
  op <- sub("([<>])=", "\\1", unlist(regmatches(texts, at)))
  left <- vapply(sides, `[`, "", 1L)
  unnamed <- op == ":=" & grepl("[^[:alnum:]._]", left)
  if (any(unnamed)) {
    refuse("bad_syntax", "{.val {show_names(left[unnamed], quoted)}} cannot name a parameter.")
  }
  list(
    lhs = ifelse(op == ":=", show_names(left, syntax$names), show_names(left, quoted)),
    op = op,
    rhs = show_names(vapply(sides, `[`, "", 2L), quoted)
  )
}

#' @param constraints The user's `constraints` argument.
#' @noRd
parse_constraints <- function(constraints) {
  if (is.null(constraints)) {
    return(NULL)
  }
  syntax <- split_syntax(constraints, "`constraints`")
  if (!all(syntax$relating)) {
    refuse(
      "bad_syntax",
      "{.arg constraints} may hold only equalities, inequalities and defined parameters."
    )
  }
  read_statements(syntax)
}

#' Meet the simplest equalities in the table itself: one label for two, or a fixed value
#' @param rows A set of rows.
#' @param statements A list, as `read_statements()` returns it.
#' @return A list: the `rows`, and the `statements` that remain.
#' @noRd
merge_labels <- function(rows, statements) {
  merged <- logical(length(statements$op))
  for (k in which(statements$op == "==")) {
    sides <- gsub("^`([^`]+)`$", "\\1", c(statements$lhs[k], statements$rhs[k]))
    number <- suppressWarnings(as.numeric(sides))
    labels <- rows$label[match(sides[!is.finite(number)], rows$written)]
    merged[k] <- length(labels) > 0L && !anyNA(labels)
    if (merged[k] && length(labels) == 2L) {
      rows$label[rows$label == labels[2L]] <- labels[1L]
    } else if (merged[k]) {
      own <- rows$label == labels
      # A second value stays a constraint, which then cannot be met.
      merged[k] <- all(is.na(rows$value[own]))
      rows$value[own & merged[k]] <- number[is.finite(number)]
    }
  }
  list(rows = rows, statements = if (!all(merged)) take_rows(statements, !merged))
}
