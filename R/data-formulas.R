# Formula arguments: their text, their checks, and the `predvars` with which a term means in new
# data what it meant in the fit.

#' Formulas of predictors
#'
#' Arguments such as `growth_predictors`, `wave_predictors`, `class_predictors` and `covariates`
#' take a one-sided formula, which [model.frame()] and [model.matrix()] read as they do for [lm()].
#'
#' @details
#' A factor is compared with its first level. A term such as `poly(age, 2)`, `scale(age)` or
#' `I(age - mean(age))` keeps the fit's coefficients, centre and scale in [trajectories()] and
#' [predict()][predict.longfactor_fit()]. A term such as `rank(age)` or `cut(age, 3)` can be fitted,
#' but not computed for new values.
#'
#' `wave_predictors` may use the `wave` column of long data, as in `~ stress + stress:wave`. Dates
#' count there as the panel's times.
#'
#' An `offset()` is a term whose coefficient is fixed at 1, as in [glm()]. It may be added to
#' `wave_predictors`, `growth_predictors` and a twin model's `covariates`. In one formula for all
#' growth factors it is added to the intercept; in a list of formulas, to the named factor.
#' [trajectories()] holds it at its mean unless `at` gives its variable, as in `list(days = 1)`.
#'
#' These terms are errors: an offset anywhere else, `.`, `0` or `-1`, `(1 | id)`, `lag()`, `lead()`,
#' `s()`, `te()`, `C()`, `strata()`, `cluster()` and `Error()`.
#' @examples
#' # Simulated counts of falls, in periods that differ in length
#' set.seed(1)
#' long <- expand.grid(period = 0:3, id = 1:200)
#' long$days <- runif(800, 30, 90)
#' long$falls <- rpois(800, long$days * exp(rnorm(200, -3, 0.5)[long$id] - 0.1 * long$period))
#' fit <- sogmm(
#'   list(falls = "falls"), panel(long, id = "id", wave = "period"),
#'   family = "poisson", random = "intercept", wave_predictors = ~ offset(log(days))
#' )
#' trajectories(fit, at = list(days = 365), items = TRUE)
#' @name formulas
NULL

formula_arguments <- c(
  "class_predictors",
  "growth_predictors",
  "wave_predictors",
  "predictors",
  "covariates",
  "auxiliary"
)

#' A formula as text, which unlike the formula holds no environment
#'
#' The text has the values of constants from that environment, such as `k` in `poly(age, k)`.
#' @param formula A formula, its text, a list of these, or `NULL`.
#' @param source Scores or a list of moments, whose columns take precedence over constants.
#' @noRd
formula_text <- function(formula, source) {
  if (is.list(formula)) {
    return(lapply(formula, formula_text, source))
  }
  if (!inherits(formula, "formula")) {
    return(formula)
  }
  constants <- find_formula_constants(formula)
  constants <- constants[!is_known_name(as.character(names(constants)), source, NULL)]
  deparse1(do.call(substitute, list(formula, constants)))
}

#' Refuse the wave column of long data in a formula of variables that are constant within persons
#' @param formulas A named list of formula arguments as text.
#' @param wave A string: that column.
#' @noRd
check_no_wave_column <- function(formulas, wave) {
  for (name in setdiff(names(Filter(length, formulas)), "wave_predictors")) {
    variables <- lapply(Filter(is_string, as.list(formulas[[name]])), function(text) {
      all.vars(one_sided(text, name))
    })
    if (wave %in% unlist(variables)) {
      refuse(
        "bad_variable",
        "{.arg {name}} needs one value for each person, and {.val {wave}} is the wave column.",
        i = "A term that changes over waves goes in {.arg wave_predictors}."
      )
    }
  }
}

#' The short vectors in a formula's environment that occur as arguments beside another variable
#' @param formula A formula.
#' @noRd
find_formula_constants <- function(formula) {
  variables <- tryCatch(attr(stats::terms(formula), "variables"), error = function(error) NULL)
  names <- Filter(function(names) length(names) > 1L, lapply(as.list(variables)[-1L], all.vars))
  values <- lapply(
    stats::setNames(nm = unique(unlist(names))),
    read_variable,
    environment(formula) %||% baseenv()
  )
  is_constant <- function(x) is.atomic(x) && !is.object(x) && length(x) %in% 1:20
  lapply(Filter(is_constant, values), as.vector)
}

#' @inheritParams formula_text
#' @param name A string: the argument's name.
#' @noRd
one_sided <- function(formula, name) {
  call <- if (is_string(formula)) {
    tryCatch(str2lang(formula), error = function(error) NULL)
  } else {
    formula
  }
  if (!(is.call(call) && length(call) == 2L && identical(call[[1L]], quote(`~`)))) {
    refuse(
      "bad_argument",
      "{.arg {name}} must be a one-sided formula, such as {.code ~ sex + age}."
    )
  }
  formula <- stats::as.formula(call("~", call[[2L]]), globalenv())
  check_formula_terms(formula, name)
  formula
}

# Other packages give these functions a meaning that `model.frame()` would silently lose.
unsupported_term_hints <- c(
  "|" = "Growth factors are random by default; for clusters, give `cluster`.",
  "||" = "Growth factors are random by default; for clusters, give `cluster`.",
  Error = "For clusters, give `cluster`.",
  cluster = "Give the column as `cluster`.",
  strata = "Give the column as `group`.",
  s = "Use `poly()` or `splines::ns()`.",
  te = "Use `poly()` or `splines::ns()`.",
  C = "A factor is compared with its first level; add other contrasts to the data as columns.",
  lag = "Add the lagged values to the data as a column.",
  lead = "Add the later values to the data as a column."
)

#' Refuse the terms of a formula that no model implements
#' @inheritParams one_sided
#' @noRd
check_formula_terms <- function(formula, name) {
  abort_term <- function(term, hint) {
    refuse(
      c("unsupported_term", "bad_argument"),
      "{.arg {name}} cannot have the term {.code {term}}.",
      i = "{hint}"
    )
  }
  if ("." %in% all.vars(formula)) {
    abort_term(".", "Name each variable.")
  }
  terms <- with_model_errors(stats::terms(formula))
  if (attr(terms, "intercept") == 0L) {
    abort_term("0 or -1", "The model's own arguments decide its intercepts.")
  }
  variables <- as.list(attr(terms, "variables"))[-1L]
  for (variable in Filter(is.call, variables)) {
    outermost <- utils::tail(all.names(variable[[1L]]), 1L)
    nested <- setdiff(all.names(variable), all.vars(variable))
    unsupported <- intersect(
      c(outermost, intersect(nested, c("lag", "lead"))),
      names(unsupported_term_hints)
    )
    if (length(unsupported) > 0L) {
      abort_term(deparse1(variable), unsupported_term_hints[[unsupported[1L]]])
    }
    if ("offset" %in% nested) {
      is_plain <- identical(variable[[1L]], quote(offset)) && !is_in_interaction(variable, formula)
      if (!name %in% offset_arguments || !is_plain) {
        abort_term(deparse1(variable), offset_hint)
      }
    }
  }
}

#' Whether a variable is an operand of `:`, `*` or the like, where `terms()` drops an offset
#' @param variable,expression Expressions.
#' @noRd
is_in_interaction <- function(variable, expression) {
  if (!is.call(expression) || identical(expression, variable)) {
    return(FALSE)
  }
  if (deparse1(expression[[1L]]) %in% c("~", "+", "(")) {
    return(any(vapply(as.list(expression)[-1L], is_in_interaction, NA, variable = variable)))
  }
  grepl(deparse1(variable), deparse1(expression), fixed = TRUE)
}

#' An expression in which each statistic of the sample is replaced by its value
#'
#' `model.frame()` does this for an outermost `scale()` or `poly()`, but neither for `mean(x)` nor
#' for a call within another.
#' @param expression A variable of a formula, or part of one.
#' @param data A data frame.
#' @noRd
freeze_statistics <- function(expression, data) {
  variables <- intersect(all.vars(expression), names(data))
  if (!is.call(expression) || length(variables) == 0L) {
    return(expression)
  }
  evaluate <- function(data) {
    tryCatch(suppressWarnings(eval(expression, data, globalenv())), error = function(error) NULL)
  }
  value <- evaluate(data)
  if (is.atomic(value) && length(value) > 0L && NROW(value) != nrow(data)) {
    return(value)
  }
  # `poly()` accepts missing values only once its coefficients are known.
  value <- value %||% evaluate(data[stats::complete.cases(data[variables]), , drop = FALSE])
  for (index in which(vapply(as.list(expression), is.call, NA))) {
    expression[[index]] <- freeze_statistics(expression[[index]], data)
  }
  if (identical(expression[[1L]], quote(scale))) {
    expression <- match.call(scale, expression)
  }
  if (rlang::is_call(expression, c("factor", "as.factor")) && is.factor(value)) {
    expression <- match.call(factor, expression)
    expression[[1L]] <- quote(factor)
    expression$levels <- expression$levels %||%
      levels(factor(eval(expression$x, data, globalenv())))
  }
  stats::makepredictcall(value, expression)
}

#' The variables whose value for one person depends on who else is in the data, as `rank(x)` does
#' @param terms A terms object with `predvars`.
#' @param frame Its model frame.
#' @param source The scores that the frame was built from.
#' @noRd
find_sample_dependent_terms <- function(terms, frame, source) {
  predvars <- as.list(attr(terms, "predvars"))[-1L]
  calls <- which(vapply(predvars, is.call, NA))
  if (length(calls) == 0L) {
    return(NULL)
  }
  data <- read_formula_columns(terms, source)
  person <- rep_len(seq_len(source$person_count %||% source$rows), source$rows)
  # A subset that keeps the range, as `cut(x, 3)` needs, must not pass for all subsets.
  subsets <- list(person %% 2L == 0L, person %% 2L == 1L, person %% 5L == 0L)
  is_dependent <- function(index) {
    differs <- function(rows) {
      part <- suppressWarnings(eval(predvars[[index]], data[rows, , drop = FALSE], globalenv()))
      !isTRUE(all.equal(c(as.matrix(part)), c(as.matrix(frame[[index]])[rows, ])))
    }
    # A subset may lack the reference level of `relevel()`, which is no dependence.
    any(vapply(subsets, function(rows) tryCatch(differs(rows), error = function(error) FALSE), NA))
  }
  dependent <- Filter(is_dependent, calls)
  if (length(dependent) > 0L) names(frame)[dependent]
}

#' Refuse to evaluate a sample-dependent term on other values than the fit's
#' @param fit A fit.
#' @param variables A character vector: the variables that are given values, or `NULL`.
#' @param data New data as scores or a panel, or `NULL`.
#' @noRd
check_predictable_terms <- function(fit, variables = NULL, data = NULL) {
  formulas <- c(fit$predictors, list(fit$wave_predictors, fit$design$covariates$predictors))
  terms <- unlist(lapply(formulas, `[[`, "sample_dependent"), use.names = FALSE)
  is_affected <- function(term) {
    any(all.vars(str2lang(term)) %in% variables) ||
      !is.null(data) && length(list_changed_columns(data, fit)) > 0L
  }
  affected <- Filter(is_affected, terms)
  if (length(affected) > 0L) {
    refuse(
      c("unsupported_term", "bad_variable"),
      "{.code {affected}} cannot be computed for new values of {?its/their} variables.",
      x = "A person's value depends on the rest of the sample.",
      i = "Add the term to the data as a column, and fit the model again."
    )
  }
}
