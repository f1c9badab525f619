# Each check takes `value`, an argument of any type, and `name`, a string: the argument's name.

check_flag <- function(value, name) {
  if (!(is.logical(value) && length(value) == 1L && !is.na(value))) {
    refuse("bad_argument", "{.arg {name}} must be TRUE or FALSE.")
  }
}

check_string <- function(value, name) {
  if (!is_string(value)) {
    refuse("bad_argument", "{.arg {name}} must be one string.")
  }
}

is_string <- function(value) {
  is.character(value) && length(value) == 1L && !is.na(value) && validEnc(value)
}

is_names <- function(value) {
  is.character(value) && length(value) > 0L && !anyNA(value) && all(nzchar(value) & validEnc(value))
}

#' @param choices A character vector.
#' @noRd
check_choice <- function(value, name, choices) {
  if (!(is_string(value) && value %in% choices)) {
    refuse("bad_argument", "{.arg {name}} must be {.or {.val {choices}}}.")
  }
}

#' @param least,most Numbers: the range allowed.
#' @noRd
check_count <- function(value, name, least, most = .Machine$integer.max) {
  whole <- is.numeric(value) && length(value) == 1L && is.finite(value) && value == round(value)
  if (!(whole && value >= least && value <= most)) {
    range <- if (most < .Machine$integer.max) "from {least} to {most}" else "of {least} or more"
    refuse("bad_argument", paste0("{.arg {name}} must be a whole number ", range, "."))
  }
}

check_level <- function(value, name) {
  if (!(is.numeric(value) && length(value) == 1L && isTRUE(value > 0 && value < 1))) {
    refuse("bad_argument", "{.arg {name}} must be a number between 0 and 1.")
  }
}

#' @inheritParams check_count
#' @noRd
check_number <- function(value, name, least = -Inf, most = Inf) {
  if (!(is.numeric(value) && isTRUE(is.finite(value)) && value >= least && value <= most)) {
    range <- if (is.finite(most)) " from {least} to {most}"
    refuse("bad_argument", paste0("{.arg {name}} must be one finite number", range, "."))
  }
}

check_items <- function(value, name = "items") {
  if (!is.null(value) && (!is_names(value) || anyDuplicated(value))) {
    refuse("bad_argument", "{.arg {name}} must be a character vector that names each item once.")
  }
  value
}

#' @param given A logical vector, named by required argument.
#' @noRd
check_given <- function(given) {
  if (!all(given)) {
    refuse("bad_argument", "{.arg {names(given)[!given]}} must be given.")
  }
}

#' @param ... Arguments that the caller did not use.
#' @param .harmless A character vector: arguments that other packages pass to any model, and that
#'   ask for nothing here.
#' @noRd
check_no_more <- function(..., .harmless = NULL) {
  if (...length() > 0L) {
    given <- ...names() %||% ""
    check_known(given[!given %in% .harmless])
  }
}

# What takes the place of lavaan's arguments.
lavaan_arguments <- c(
  std.lv = "give `scaling = \"variance\"`",
  effect.coding = "give `scaling = \"effects\"`",
  group.equal = "give `group_equal`, or use `invariance()`",
  group.partial = "give the items' names as `partial`",
  group.label = "make the group a factor with its levels in that order",
  sample.cov = "give `moments(cov, n)` as the data",
  sample.nobs = "give `moments(cov, n)` as the data",
  sample.mean = "give `moments(cov, n, means)` as the data",
  sampling.weights = "give `weights`",
  meanstructure = "give nothing: raw data always have means",
  fixed.x = "give the covariates variances in the syntax, as in `x ~~ x`",
  orthogonal = "fix the covariances in the syntax, as in `f ~~ 0*g`",
  se = "give `estimator = \"MLR\"`, or use `confint(method = \"bootstrap\")`",
  bootstrap = "use `confint(method = \"bootstrap\", draws = )`",
  test = "give `estimator = \"MLR\"` for a scaled test",
  rotation.args = "give a list as `rotation`",
  nfactors = "give `factors`",
  standardized = "see the column `std.all` of `tidy()`",
  fit.measures = "give nothing: `summary()` and `glance()` have the indices",
  rsquare = "use `r_squared()`"
)

#' @param unknown A character vector: the names of arguments that do not exist, or `""`.
#' @noRd
check_known <- function(unknown) {
  if (any(nzchar(unknown))) {
    ours <- lavaan_arguments[intersect(unknown, names(lavaan_arguments))]
    refuse(
      "bad_argument",
      "There is no argument {.or {.arg {unknown[nzchar(unknown)]}}}.",
      i = if (length(ours) > 0L) "For lavaan's {.arg {names(ours)[1L]}}, {ours[[1L]]}."
    )
  }
  if (length(unknown) > 0L) {
    refuse("bad_argument", "There are too many unnamed arguments: give each option by name.")
  }
}

#' For a print method: R hands the options for a whole list to each of its elements
#' @inheritParams check_no_more
#' @noRd
check_print_options <- function(..., .harmless = NULL) {
  in_list <- function(level) identical(sys.function(level), print.default)
  if (...length() > 0L && !any(vapply(seq_len(sys.nframe()), in_list, NA))) {
    check_no_more(..., .harmless = .harmless)
  }
}

#' Refuse now what a function would refuse when it is called later, or perhaps never
#' @param arguments A list.
#' @param receiver The function that they are meant for.
#' @param taken A character vector: its arguments that the caller sets itself.
#' @noRd
check_passed_on <- function(arguments, receiver, taken = NULL) {
  given <- names(arguments) %||% character(length(arguments))
  # A user's own function may pass anything on in its turn.
  known <- names(formals(receiver))
  open <- "..." %in% known && !identical(environment(receiver), topenv())
  check_known(given[given %in% taken | !open & !given %in% known])
}

#' Refuse an argument that has no effect, given the others
#'
#' `update()` knows this error, and drops such an argument if it was only carried over.
#' @param idle A flag: whether it was given, and has no effect.
#' @param needs A string: a cli template for what would give it one.
#' @noRd
check_effect <- function(name, idle, needs) {
  if (idle) {
    refuse(
      c("idle_argument", "bad_argument"),
      paste0("{.arg {name}} has no effect without ", needs, "."),
      i = "Leave it out, or change the other arguments.",
      .data = list(argument = name)
    )
  }
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
