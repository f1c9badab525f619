#' The columns that a formula names, as a data frame with blank text as missing
#' @inheritParams predictor_frame
#' @noRd
read_formula_columns <- function(terms, source, levels = NULL) {
  if (!is_scores(source)) {
    refuse("bad_data", "Predictors need raw data, and these are moments.")
  }
  columns <- lapply(stats::setNames(nm = all.vars(terms)), function(name) {
    column <- key_column(source, name, name)
    if (name %in% names(levels)) {
      # In a few new rows, a category may have been read as a number, or as a bare NA.
      as.character(column)
    } else if (is.character(column) && is.numeric(source$columns[[name]])) {
      numeric_columns(source, name)[[1L]]
    } else {
      column
    }
  })
  # `list2DF()` would recycle the other columns to the length of a matrix.
  structure(columns, class = "data.frame", row.names = c(NA, -source$rows))
}

#' A formula's model frame, whose terms have `predvars`
#' @param terms A formula or a terms object.
#' @param source Scores.
#' @param levels A list of each factor's levels, or `NULL`.
#' @noRd
predictor_frame <- function(terms, source, levels = NULL) {
  data <- read_formula_columns(terms, source, levels)
  terms <- stats::terms(terms)
  environment(terms) <- globalenv()
  if (is.null(attr(terms, "predvars"))) {
    variables <- lapply(as.list(attr(terms, "variables"))[-1L], freeze_statistics, data)
    attr(terms, "predvars") <- as.call(c(quote(list), variables))
  }
  with_model_errors(stats::model.frame(
    terms,
    data,
    xlev = levels,
    na.action = stats::na.pass,
    drop.unused.levels = TRUE
  ))
}

#' @param code An expression that builds a model frame or matrix.
#' @noRd
with_model_errors <- function(code) {
  found <- tryCatch(code, error = identity)
  if (inherits(found, "error")) {
    refuse("bad_variable", "The predictors cannot be built.", x = "{conditionMessage(found)}")
  }
  found
}

#' How to build a formula's numeric predictors from any data; `NULL` for no formula
#' @inheritParams one_sided
#' @inheritParams predictor_frame
#' @noRd
describe_predictors <- function(formula, source, name) {
  if (is.null(formula)) {
    return(NULL)
  }
  frame <- predictor_frame(one_sided(formula, name), source)
  empty <- names(frame)[vapply(frame, function(column) all(is.na(column)), NA)]
  if (length(empty) > 0L) {
    refuse("bad_variable", "Every value of {.val {empty}} is missing.", i = "Leave it out.")
  }
  Map(check_category_text, frame, names(frame))
  terms <- attr(frame, "terms")
  check_missing_codes(read_formula_columns(terms, source)[list_untreated_variables(terms)])
  environment(terms) <- NULL
  predictors <- list(terms = terms, levels = stats::.getXlevels(terms, frame))
  predictors$names <- names(predictor_columns(predictors, source))
  if (!is.null(attr(terms, "offset"))) {
    predictors$offsets <- utils::tail(predictors$names, length(attr(terms, "offset")))
  }
  predictors$sample_dependent <- find_sample_dependent_terms(terms, frame, source)
  if (length(predictors$names) == 0L) {
    refuse("bad_argument", "{.arg {name}} names no predictor.")
  }
  predictors
}

#' The variables of a formula that it neither protects with `I()`, recodes nor makes categories of
#' @param terms A terms object.
#' @noRd
list_untreated_variables <- function(terms) {
  recoders <- c("factor", "as.factor", "ordered", "cut", "ifelse", "replace", "na_if", "%in%")
  comparisons <- c("==", "!=", "<", "<=", ">", ">=")
  is_treated <- function(variable) {
    any(all.names(variable) %in% c(recoders, comparisons)) ||
      is.call(variable) && identical(variable[[1L]], quote(I)) && is.name(variable[[2L]])
  }
  treated <- Filter(is_treated, as.list(attr(terms, "variables"))[-1L])
  setdiff(all.vars(terms), all.vars(as.expression(treated)))
}

#' Refuse to take for categories what are numbers, read as text because of a stray mark
#' @param column A vector.
#' @param name A string: its name.
#' @noRd
check_category_text <- function(column, name) {
  values <- if (is.character(column)) unique(column[!is.na(column)])
  check_spellings(values, name)
  number <- grepl("^\\W*[0-9][0-9., ']*\\W*$", values, useBytes = TRUE)
  stray <- values[!grepl("[0-9]", values, useBytes = TRUE)]
  if (sum(number) > 10L || sum(number) > length(stray) && length(stray) > 0L) {
    odd <- c(stray, values[is.na(suppressWarnings(as.numeric(values)))])
    refuse(
      "bad_variable",
      "{.val {name}} is text, not numbers, though it looks like numbers.",
      x = if (length(odd) > 0L) "It holds {.val {odd[1L]}}.",
      i = "Convert it to numbers, with NA for missing values, or to categories with {.fn factor}."
    )
  }
}

#' The predictors as numeric columns; offsets come last, and a category is compared with its
#' first level
#' @param predictors A list, as `describe_predictors()` returns it.
#' @inheritParams predictor_frame
#' @noRd
predictor_columns <- function(predictors, source) {
  frame <- predictor_frame(predictors$terms, source, predictors$levels)
  coding <- lapply(predictors$levels, function(levels) "contr.treatment")
  design <- with_model_errors(stats::model.matrix(
    attr(frame, "terms"),
    frame,
    if (length(coding) > 0L) coding
  ))
  columns <- lapply(seq_len(ncol(design))[-1L], function(k) unname(design[, k]))
  plain <- function(names) gsub("`", "", names, fixed = TRUE)
  variable <- attr(predictors$terms, "term.labels")[attr(design, "assign")[-1L]]
  offsets <- frame[attr(predictors$terms, "offset")]
  structure(
    c(columns, Map(as_numeric_column, offsets, names(offsets))),
    names = plain(c(colnames(design)[-1L], names(offsets))),
    variable = plain(c(variable, names(offsets)))
  )
}

#' Record predictors in a fit that a builder is writing
#' @param fit A list.
#' @param role A string: what they predict.
#' @inheritParams predictor_columns
#' @noRd
add_predictors <- function(fit, role, predictors) {
  if (!is.null(predictors)) {
    fit$predictors[[role]] <- predictors
    fit$variables$covariates <- union(fit$variables$covariates, predictors$names)
  }
  fit
}
