#' Run a task in the Rust engine
#'
#' This is the only function that calls Rust.
#' @param task A string.
#' @param request A list with the fields of the task's struct.
#' @param subject A list with the `variables`, `groups` and `table` of a fit, or some of them: the
#'   names for an error message.
#' @param data A list, as `engine_data()` returns it, if the task needs data.
#' @noRd
call_engine <- function(task, request, subject = NULL, data = NULL) {
  threads <- getOption("longfactor.threads")
  if (!is.null(threads)) {
    check_count(threads, "options(longfactor.threads)", 1L, 1024L)
  }
  caught <- NULL
  catch <- function(condition) {
    caught <<- condition
    TRUE
  }
  # CRAN's checks allow two cores, and say so through this variable.
  threads <- threads %||% (2L * nzchar(Sys.getenv("_R_CHECK_LIMIT_CORES_")))
  # R notices Ctrl-C and time limits while it sleeps. Neither may jump over Rust's frames.
  frame <- environment()
  bar <- NULL
  interrupted <- function(done, planned) {
    tryCatch(
      {
        if (planned > 0 && rlang::is_interactive()) {
          bar <<- bar %||% cli::cli_progress_bar("Searching", total = planned + 1, .envir = frame)
          cli::cli_progress_update(set = done, total = planned + 1, id = bar, .envir = frame)
        }
        !is.null(Sys.sleep(0))
      },
      interrupt = catch,
      error = catch
    )
  }
  request <- list(request)
  names(request) <- task
  result <- .Call(wrap__engine, request, data, as.integer(threads), interrupted)
  failure <- result[["failure"]]
  if (is.null(failure)) {
    return(result)
  }
  if (inherits(caught, "error")) {
    stop(caught)
  }
  if (failure$kind == "Cancelled") {
    rlang::interrupt()
  }
  refuse_failure(failure, subject)
}

#' Raise the engine's failure in the user's names
#' @param failure A list: `kind`, `group`, the positions `at` and a `message`.
#' @inheritParams call_engine
#' @noRd
refuse_failure <- function(failure, subject) {
  names <- node_names(subject$variables)[failure$at]
  where <- in_group(subject$groups, failure$group)
  component <- in_component(subject, failure$group)
  switch(
    failure$kind,
    Infinite = refuse(
      "bad_variable",
      "{.val {names}} ha{?s/ve} infinite or enormous values{where}.",
      i = "Set them to NA, or correct them."
    ),
    Unobserved = refuse(
      "bad_variable",
      "Nobody{where} has a value for {.val {names}}.",
      i = "Leave out the variable or its wave."
    ),
    Constant = refuse(
      "bad_variable",
      "{.val {names}} {?is/are} constant{where}.",
      i = "A variable without variance cannot be modelled: leave it out."
    ),
    Unbounded = refuse(
      "bad_variable",
      "Too few persons{where} have {.val {names}} to estimate {?its/their} residual variance{?s}.",
      x = "With one score, or a few that are equal, the likelihood has no maximum.",
      i = paste(
        "Make the variance equal to that at other waves or in other groups, and leave out its",
        "residual covariances. In {.fn sogmm}, use {.code residuals = \"equal\"} and",
        "{.code residual_covariances = FALSE}."
      ),
      i = "Or leave out the variable or its wave."
    ),
    Collinear = refuse(
      "not_positive_definite",
      "The covariance matrix{where} is not positive definite.",
      x = "One of {.val {names}} is a copy of another, or a weighted sum of the others.",
      i = "Leave one of them out."
    ),
    Determined = refuse(
      "bad_variable",
      "The covariates predict {.val {names}} perfectly{where}, or repeat one another.",
      i = "Leave out a covariate, or merge rare categories."
    ),
    TooFewPersons = refuse(
      "too_few_persons",
      "There must be more persons than variables{where}.",
      x = "The model has {length(names)} observed variable{?s}, and at most as many persons."
    ),
    Inadmissible = refuse(
      "inadmissible",
      "The fixed values allow no proper covariance matrix for {.val {names}}{component}.",
      i = "Change them, or set {.code bounds = FALSE}."
    ),
    Unidentified = refuse(
      "unidentified",
      "The model is not identified.",
      x = "The data cannot tell these apart: {name_list(row_names(subject, failure$at), 20L)}.",
      i = "Fix or equate some of them, or give each factor more indicators."
    ),
    Unmet = refuse(
      "unmet_constraints",
      "No estimates were found that meet {.val {subject$constraints$text[failure$at]}}.",
      i = "Check that the constraints agree with each other, and ask for no negative variance.",
      i = "If they do, give the terms starting values that meet them, with {.code start()}."
    ),
    SingularModel = refuse(
      "singular_model",
      "The model implies a singular covariance matrix{component}, whatever its parameters.",
      i = if (length(names) == 0L) {
        "A feedback loop has no equilibrium: change its fixed paths."
      } else {
        "Too many variances are fixed at 0 to let {.val {names}} vary freely."
      }
    ),
    Singular = refuse(
      "singular_model",
      "The likelihood or its derivatives could not be evaluated at the parameter values.",
      i = "Check any fixed values and starting values, or try a simpler model."
    ),
    Unrotatable = refuse(
      "not_converged",
      "The rotation has no unique solution.",
      i = "Fit fewer factors, or choose another rotation. A target may need more entries."
    ),
    RemoteOrigin = refuse(
      "too_large",
      "The growth variances at an origin so far from the times are beyond double precision.",
      i = "Choose an {.arg origin} nearer the times. The fit is the same at any origin."
    ),
    Overflow = refuse(
      "too_large",
      "The contrasts of order {failure$at - 1L} are beyond double precision.",
      i = "Lower {.arg max_order}, or give the times in a unit near their spacing."
    ),
    refuse("internal", "The engine failed, which is a bug in longfactor: {failure$message}")
  )
}

#' @param groups A character vector of labels, or `NULL`.
#' @param group An index into it.
#' @noRd
in_group <- function(groups, group) {
  if (is.null(groups)) "" else paste(" in group", groups[group])
}

#' Like `in_group()`, for a group or a class
#' @param fit A fit, or a list with its `groups` and `classes`.
#' @param index An integer vector.
#' @noRd
in_component <- function(fit, index) {
  if (is_mixture(fit)) paste(" in class", class_of(index, fit)) else in_group(fit$groups, index)
}
