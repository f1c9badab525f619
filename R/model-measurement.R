#' A measurement model for one occasion, as rows with any `statements` and `blocks` as attributes
#' @param model A named list of character vectors, or a string of lavaan syntax.
#' @param groups A count.
#' @param name A string: the argument's name.
#' @param direct A flag: whether a factor with one item is that item, and so may share its name.
#' @noRd
measurement_rows <- function(model, groups, name, direct = FALSE) {
  if (is_syntax(model)) {
    parsed <- parse_syntax(model, groups)
    other <- setdiff(written_operators(parsed$rows), c("=~", "~~"))
    if (length(other) > 0L) {
      refuse_syntax(
        paste("the operator", other[1L], "in a measurement model"),
        "Describe one occasion with {.code =~} and {.code ~~}, or use {.fn fit_sem}."
      )
    }
    if (!any(parsed$rows$op == "=~")) {
      refuse("bad_model", "{.arg {name}} has no factor.")
    }
    return(structure(parsed$rows, statements = parsed$statements, blocks = parsed$blocks))
  }
  factors <- names(model)
  if (!is.list(model) || !is_names(factors) || !all(vapply(model, is_names, NA))) {
    refuse(
      "bad_model",
      "{.arg {name}} must be lavaan syntax, or a list of items named by factor.",
      i = "For example: {.code list(mood = c(\"calm\", \"happy\", \"down\"))}."
    )
  }
  items <- unlist(model, use.names = FALSE)
  itself <- if (direct) mapply(identical, factors, lapply(model, unname)) else FALSE
  twice <- factors[duplicated(factors) | factors %in% items & !itself]
  if (anyDuplicated(items)) {
    twice <- c(twice, unlist(lapply(model, function(own) own[duplicated(own)])))
  }
  if (length(twice) > 0L) {
    refuse(
      "bad_model",
      "{.arg {name}} uses {.val {twice}} twice in one factor, or also as a factor."
    )
  }
  in_groups(new_rows(rep(factors, lengths(model)), "=~", items), groups)
}

#' @param model Any object.
#' @noRd
is_syntax <- function(model) {
  is.character(model) && any(grepl("~", model, fixed = TRUE))
}

#' Refuse exploratory factors in a model that says something about each factor alone
#' @param rows A set of rows, as `measurement_rows()` returns it.
#' @param what A string: what the model gives each factor.
#' @noRd
check_confirmatory <- function(rows, what) {
  if (length(attr(rows, "blocks")) > 0L) {
    refuse(
      "bad_model",
      "This model gives each factor its own {what}, so its factors cannot be rotated.",
      i = "Explore the factors first, and then write out their loadings without {.fn efa}."
    )
  }
}
