# A specification is a plain list, of the class `longfactor_<builder>`. A builder starts it with
# `new_spec()`, and hands it to `fit_model()` with these fields:
#   arguments, data, options   what the user gave, checked
#   data_origin                how to find the data's other columns, as `R/data-origin.R` describes
#   groups, classes            labels and a count, or NULL for one
#   variables                  the names of the `outcomes`, `covariates` and `latents`
#   table                      the parameter table, for each class or else for each group
#   statements                 constraints and definitions from the model's syntax, or NULL
#   unit                       what a row of the data is: "person" or "pair"
# These are optional:
#   design            for a model of a panel: its waves' `times`, the `factors` that persons are
#                     scored on, and whatever the builder's own methods need
#   occasions         what the table's `wave` counts, as the suffixes of labels
#   reference         the group or class whose ordinal items set the scales, if not the first
#   predictors        how formulas become covariates
#   wave_predictors   how a formula becomes a predictor at each wave
#   likeness          a number for each class, the same for those that are specified alike
#   derivative_times  the times, if fit is judged among the GOLD derivatives
#   rotation          the `blocks` of exploratory factors, and the `options` of their rotation
#   defined           the builder's own definitions; `proportions` names those that are standardised
#                     already, and `presented` any others that its own sections show

#' What every builder begins with: the checked arguments, the data and their groups
#' @param .builder A string: the function's name.
#' @param .frame Its environment, which holds its arguments.
#' @param ... Its `...`, which must be empty.
#' @noRd
new_spec <- function(.builder, .frame, ...) {
  names <- names(formals(.builder, topenv()))
  required <- names[seq_len(match("...", names) - 1L)]
  is_given <- function(name) !eval(as.call(list(missing, as.name(name))), .frame)
  check_given(vapply(required, is_given, NA))
  check_no_more(...)
  arguments <- mget(names[!names %in% c("data", "...")], .frame)
  data <- with_kept_scores(.frame$data)
  source <- data_source(data)
  formulas <- names(arguments) %in% formula_arguments
  arguments[formulas] <- lapply(arguments[formulas], formula_text, source)
  if (!is.null(.subset2(data, "wave")) && inherits(data, "longfactor_panel")) {
    check_no_wave_column(arguments[formulas], data$wave)
  }
  spec <- list(
    arguments = arguments,
    data = data,
    data_origin = list(expression = capture_data_expression(.frame)),
    options = fit_options(source, arguments),
    classes = class_count(arguments[["classes"]], source),
    unit = "person"
  )
  class(spec) <- paste0("longfactor_", .builder)
  check_combination(spec)
  spec$groups <- find_groups(source, arguments$group)$labels
  # `classes = 1` may come with `vary`, so that one call serves a loop over numbers of classes.
  idle <- !is.null(arguments[["vary"]]) && is_given("vary") && !is_given("classes")
  check_effect("vary", idle && is.null(spec$groups), "{.arg classes} or a {.arg group}")
  spec
}

#' The name of the function that made a fit
#' @param fit A fit or a specification.
#' @noRd
builder_name <- function(fit) {
  substring(class(fit)[1L], 12L)
}

#' How many blocks of rows a builder writes: one for each class, or else for each group
#' @inheritParams builder_name
#' @noRd
count_stated <- function(fit) {
  fit[["classes"]] %||% count_groups(fit$groups)
}

#' Each class of each group is a component. The table's `group` counts them, classes fastest.
#' @inheritParams builder_name
#' @noRd
count_components <- function(fit) {
  count_groups(fit$groups) * max(1L, fit[["classes"]])
}

#' @param groups A character vector of labels, or `NULL` for one group.
#' @noRd
count_groups <- function(groups) {
  max(1L, length(groups))
}

#' @param components An integer vector.
#' @inheritParams builder_name
#' @noRd
group_of <- function(components, fit) {
  (components - 1L) %/% max(1L, fit[["classes"]]) + 1L
}

#' @inheritParams group_of
#' @noRd
class_of <- function(components, fit) {
  (components - 1L) %% max(1L, fit[["classes"]]) + 1L
}

#' Whether a model has growth curves
#' @inheritParams builder_name
#' @noRd
has_curves <- function(fit) {
  "shape" %in% fit$table$role
}

#' The columns that the shared arguments name
#' @param arguments A list of a builder's arguments.
#' @noRd
design_columns <- function(arguments) {
  formula <- arguments$class_predictors
  c(
    unlist(arguments[c("group", "weights", "cluster")], use.names = FALSE),
    if (!is.null(formula)) all.vars(one_sided(formula, "class_predictors"))
  )
}
