# A fit stores only the columns that its model uses. Its `data_origin` identifies the others:
#   expression    the text of the `data` argument, or NULL if it was passed by value
#   column_count  how many columns the data had, and
#   digest        their hash; both are NULL unless a column was dropped

#' The `data` argument of the user's call, as text
#' @param frame The frame of a fitting function, which `compare_classes()` or the like may have
#'   called.
#' @noRd
capture_data_expression <- function(frame) {
  package <- topenv()
  frames <- sys.frames()
  parents <- sys.parents()
  level <- Position(function(other) identical(other, frame), frames, right = TRUE, nomatch = 0L)
  while (level > 0L && isNamespace(topenv(frames[[level]]))) {
    is_entry <- identical(parent.env(frames[[level]]), package)
    if (is_entry && "data" %in% names(formals(sys.function(level)))) {
      frame <- frames[[level]]
    }
    level <- if (parents[level] < level) parents[level] else 0L
  }
  as_data_expression(substitute(data, frame))
}

#' @param expression Any object.
#' @return Its text, or `NULL` if it embeds data, as a call from `do.call()` does.
#' @noRd
as_data_expression <- function(expression) {
  is_code <- function(node) {
    if (is.call(node)) {
      is.null(attributes(node)) && all(vapply(as.list(node), is_code, NA))
    } else {
      is.symbol(node) || is.null(node) || is.atomic(node) && length(node) == 1L
    }
  }
  is_literal <- is.call(expression) &&
    any(
      c("data.frame", "tibble", "tribble", "data.table", "structure") %in% all.names(expression)
    ) &&
    any(c("c", "tribble") %in% all.names(expression))
  if (is.language(expression) && !is_literal && is_code(expression)) {
    deparse1(expression, "\n", backtick = TRUE)
  }
}

#' The columns from which a model's covariates, groups, weights, clusters and times are read
#' @param fit A fit, or a complete specification.
#' @noRd
list_exogenous_columns <- function(fit) {
  fit <- unclass(fit)
  layout <- if (inherits(fit$data, "longfactor_panel")) unclass(fit$data)
  formula_columns <- c(
    lapply(fit$predictors, function(predictors) all.vars(predictors$terms)),
    fit$design$covariates$columns,
    fit$design$pairs$columns,
    all.vars(fit$wave_predictors$terms),
    fit$wave_predictors$columns
  )
  unlist(
    list(
      layout$id,
      fit$options[c("group", "weights", "cluster")],
      formula_columns,
      fit$variables$covariates,
      layout$own_times
    ),
    use.names = FALSE
  )
}

#' Remove the columns that the model does not use from a specification's data
#' @param spec A specification, whose variables and predictors are complete.
#' @noRd
drop_unused_columns <- function(spec) {
  fields <- unclass(spec)
  source <- data_source(fields[["series"]] %||% fields$data)
  if (!is_scores(source)) {
    return(spec)
  }
  used <- c(
    if (is.null(fields$design)) fields$variables$outcomes else .subset2(fields$data, "columns"),
    list_exogenous_columns(fields)
  )
  spec$data <- select_data_columns(fields$data, used)
  if (!is.null(fields[["series"]])) {
    spec$series <- select_data_columns(fields$series, c(used, fields$series$columns))
  }
  if (!all(names(source$columns) %in% c(used, fields[["series"]]$columns))) {
    spec$data_origin[c("column_count", "digest")] <-
      list(length(source$columns), hash_columns(source$columns))
  }
  spec
}

#' @param data Scores, or a panel of scores.
#' @param names A character vector: the columns to retain.
#' @noRd
select_data_columns <- function(data, names) {
  if (is_scores(data)) {
    data$columns <- data$columns[names(data$columns) %in% names]
    data$gaps <- data$gaps[names(data$gaps) %in% names]
    return(data)
  }
  select_measures <- function(columns) {
    columns[unique(row(columns)[columns %in% names]), , drop = FALSE]
  }
  layout <- unclass(data)
  layout$source <- select_data_columns(layout$source, names)
  if (!all(layout$columns %in% names)) {
    layout$columns <- select_measures(layout$columns)
  }
  layout$others <- if (any(layout[["others"]] %in% names)) select_measures(layout$others)
  class(layout) <- class(data)
  layout
}

#' @param columns A named list of vectors.
#' @noRd
hash_columns <- function(columns) {
  # A deferred ALTREP string vector hashes differently once it is expanded; `c()` expands it.
  is_text <- vapply(columns, is.character, NA, USE.NAMES = FALSE)
  columns[is_text] <- lapply(columns[is_text], c)
  rlang::hash(columns)
}

#' The nearest calling frame that belongs to no package's top-level function
#' @noRd
find_user_frame <- function() {
  generation <- 1L
  repeat {
    frame <- parent.frame(generation)
    if (identical(frame, globalenv()) || !isNamespace(parent.env(frame))) {
      return(frame)
    }
    generation <- generation + 1L
  }
}

#' Evaluate a fit's `data` expression again, and verify that its value has not changed
#' @param fit A fit.
#' @param frame The environment in which to evaluate it.
#' @return A list with the `data` in the fit's layout, or else with the `problem` as a sentence.
#' @noRd
recover_data <- function(fit, frame) {
  expression <- fit$data_origin$expression
  data <- read_candidate_data(eval(str2lang(expression), frame), fit)
  if (!is.null(data)) {
    problem <- paste0("The fit's data, `", expression, "`, have changed since the fit.")
    return(if (is_original_data(data, fit)) list(data = data) else list(problem = problem))
  }
  # The call was made in a function that has returned, so its data have another name here.
  for (value in if (!is.null(fit$data_origin$digest)) list_visible_data(frame)) {
    data <- read_candidate_data(value, fit)
    if (!is.null(data) && is_original_data(data, fit)) {
      return(list(data = data))
    }
  }
  list(problem = "The data that it was fitted to cannot be found from here.")
}

#' @param value An expression, which may fail or give something other than raw data.
#' @inheritParams recover_data
#' @return Raw data in the fit's layout, or `NULL`.
#' @noRd
read_candidate_data <- function(value, fit) {
  data <- tryCatch(
    withr::with_preserve_seed(suppressWarnings(suppressMessages(apply_fit_layout(value, fit)))),
    error = function(error) NULL
  )
  if (!is.null(data) && is_scores(data_source(data))) data
}

#' @inheritParams list_changed_columns
#' @noRd
is_original_data <- function(data, fit) {
  origin <- fit$data_origin
  # Columns that were appended after the fit change nothing.
  columns <- utils::head(data_source(data)$columns, origin$column_count %||% 0L)
  length(list_changed_columns(data, fit)) == 0L &&
    (is.null(origin$digest) || identical(hash_columns(columns), origin$digest))
}

#' The data frames and panels in a frame and its enclosures, without forcing any promise
#' @inheritParams recover_data
#' @noRd
list_visible_data <- function(frame) {
  enclosures <- if (!identical(frame, globalenv())) rlang::env_parents(frame)
  values <- lapply(c(list(frame), enclosures), function(scope) {
    is_evaluated <- !rlang::env_binding_are_lazy(scope) & !rlang::env_binding_are_active(scope)
    lapply(names(which(is_evaluated)), read_variable, scope)
  })
  Filter(function(x) inherits(x, c("data.frame", "longfactor_panel")), unlist(values, FALSE))
}

#' Data as a panel or as scores, read as the fit's data were
#' @param data Anything that a user may pass as data.
#' @inheritParams recover_data
#' @noRd
apply_fit_layout <- function(data, fit) {
  stored <- fit[["series"]] %||% fit$data
  data <- with_kept_scores(laid_out_like(data, stored, fit$unit))
  if (fit$unit == "pair" && is_scores(data)) {
    arguments <- replace(fit$arguments, "family", list(stored$id))
    data <- twin_panel(data, rownames(stored$columns), arguments)
  }
  data
}

#' The fit's columns that other data lack, or have other values in
#' @param data Scores, or a panel of scores.
#' @inheritParams recover_data
#' @noRd
list_changed_columns <- function(data, fit) {
  stored <- data_source(fit[["series"]] %||% fit$data)$columns
  columns <- data_source(data)$columns
  is_equal <- function(name) {
    if (identical(stored[[name]], columns[[name]])) {
      return(TRUE)
    }
    # A text file keeps 15 digits, and neither factor levels nor storage modes.
    pair <- lapply(list(stored[[name]], columns[[name]]), function(x) as.vector(without_labels(x)))
    if (!all(vapply(pair, is.numeric, NA))) {
      return(identical(as.character(pair[[1L]]), as.character(pair[[2L]])))
    }
    identical(is.na(pair[[1L]]), is.na(pair[[2L]])) &&
      all(abs(pair[[1L]] - pair[[2L]]) <= 1e-13 * abs(pair[[1L]]), na.rm = TRUE)
  }
  Filter(Negate(is_equal), names(stored))
}

#' A fit's persons as scores that include further columns
#'
#' Call it from a top-level function, so that `find_user_frame()` reaches the user's frame.
#' @param fit A fit to raw data.
#' @param names A character vector: the columns that are needed.
#' @param data The user's `data` argument, or `NULL` to use the fit's columns or else the data that
#'   its call named.
#' @return Scores with the rows of `data_source(fit$data)`.
#' @noRd
resolve_fit_columns <- function(fit, names, data = NULL) {
  stored <- data_source(fit$data)
  if (is.null(data) && all(names %in% source_names(stored))) {
    return(stored)
  }
  if (is.null(data)) {
    recovered <- recover_data(fit, find_user_frame())
    if (is.null(recovered$data)) {
      missing_names <- setdiff(names, source_names(stored))
      abort_unavailable_data(
        cli::format_inline("The fit has no column {.or {.val {missing_names}}}."),
        recovered$problem
      )
    }
    data <- recovered$data
  } else {
    data <- align_persons(apply_fit_layout(data, fit), fit)
  }
  source <- data_source(data)
  if (is.null(fit[["series"]])) {
    return(source)
  }
  new_scores(take_rows(source$columns, stored$columns[[person_column]]), stored$rows)
}

#' Order a `data` argument's rows by the fit's ids, and refuse it unless it has the fit's values
#' @inheritParams list_changed_columns
#' @noRd
align_persons <- function(data, fit) {
  source <- data_source(data)
  if (!is_scores(source)) {
    refuse("bad_data", "{.arg data} must be raw data, not moments.")
  }
  layout <- fit[["series"]] %||% fit$data
  stored <- data_source(layout)
  id <- .subset2(layout, "id")
  if (!is.null(id) && all(id %in% source_names(source))) {
    index <- match(person_ids(stored, id), person_ids(source, id))
    if (!anyNA(index) && !anyDuplicated(index)) {
      source <- new_scores(take_rows(source$columns, index), length(index))
    }
  }
  changed <- list_changed_columns(source, fit)
  if (length(changed) > 0L) {
    refuse(
      c("changed_data", "bad_data"),
      "{.arg data} are not the data that the model was fitted to.",
      x = if (source$rows != stored$rows) {
        "They have {source$rows} persons, and the fit has {stored$rows}."
      } else {
        "These columns are absent, or differ in their values or row order: {name_list(changed)}."
      },
      i = "Give the fit's data with the further columns added, or fit the model again."
    )
  }
  source
}

#' @param cause A string: the column that is missing from the fit.
#' @param problem A string, as `recover_data()` returns it.
#' @noRd
abort_unavailable_data <- function(cause, problem) {
  refuse(
    c("unavailable_data", "unknown_name"),
    "{cause}",
    x = "{problem}",
    i = "A fit stores only the columns that its model uses. For others, give {.arg data}."
  )
}
