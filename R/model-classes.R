# What the table and the results call a class's log odds against the last class.
class_node <- ".class"

#' @param fit A fit, or a list with its `classes`.
#' @noRd
is_mixture <- function(fit) {
  !is.null(.subset2(fit, "classes"))
}

#' The number of classes, or `NULL` for one
#' @param classes The user's `classes` argument.
#' @param source Scores or a list of moments.
#' @noRd
class_count <- function(classes, source) {
  check_count(classes %||% 1L, "classes", 1L)
  if (all(classes == 1L)) {
    return(NULL)
  }
  most <- min(limits[["classes"]], if (is_scores(source)) source$rows %/% 10L)
  if (classes > most) {
    refuse(
      "too_many_classes",
      "{classes} classes are too many.",
      i = "The limit is {limits[['classes']]} classes, and one for every 10 persons."
    )
  }
  as.integer(classes)
}

#' Add the classes' log odds to a specification, and repeat its classes in each group
#'
#' One class keeps the predictors as covariates without effects, so it has the same persons.
#' @param spec A specification, whose table has the rows of each class.
#' @noRd
add_classes <- function(spec) {
  formula <- spec$arguments$class_predictors
  if (!is.null(formula)) {
    predictors <- describe_predictors(formula, data_source(spec$data), "class_predictors")
    spec <- add_predictors(spec, "class", predictors)
  }
  check_distinct(c(node_names(spec$variables), class_node))
  if (!is_mixture(spec)) {
    return(spec)
  }
  table <- spec$table
  spec$likeness <- spec$likeness %||% class_likeness(table)
  same <- function(column) length(unique(split(column, table$group))) == 1L
  if (same(table$parameter) && same(table$value)) {
    refuse("bad_model", "Nothing differs between the classes.")
  }
  origins <- c("", spec$predictors$class$names)
  op <- ifelse(nzchar(origins), "~", "~1")
  odds <- new_rows(rep(class_node, length(origins)), op, origins, role = "membership")
  odds <- number_parameters(in_groups(odds, spec$classes - 1L))
  odds$parameter <- odds$parameter + max(table$parameter)
  table <- bind_rows(table, odds[names(table)])
  spec$table <- classes_in_groups(take_rows(table, order(table$group)), spec)
  check_limit(max(spec$table$parameter), "parameters")
  spec
}

#' Every group has the first one's classes, in hidden rows, and log odds of its own
#' @param table A parameter table with the rows of each class.
#' @inheritParams add_classes
#' @noRd
classes_in_groups <- function(table, spec) {
  class <- table$group
  table <- in_groups(table, count_groups(spec$groups))
  if (length(table$op) > length(class)) {
    later <- table$group > 1L
    own <- later & table$role == "membership" & table$op == "~1"
    table$group <- (table$group - 1L) * spec$classes + class
    table$parameter[own] <- max(table$parameter) + seq_len(sum(own))
    table$shown[later & !own] <- FALSE
  }
  table
}

#' Whether each row's parameter is also in another class or group
#' @param table A parameter table.
#' @noRd
is_shared <- function(table) {
  first <- table$group[match(table$parameter, table$parameter)]
  table$parameter %in% table$parameter[table$group != first]
}

#' Mark as exchangeable the classes that the user's syntax treats alike
#'
#' The restrictions that only identify the reference class must not exempt it from the class order.
#' @inheritParams add_classes
#' @param stated_rows The rows of that syntax, for each class.
#' @noRd
set_exchangeable_classes <- function(spec, stated_rows) {
  spec$likeness <- if (is_mixture(spec)) class_likeness(number_parameters(stated_rows))
  spec
}

#' A number for each class, which is the same for classes that are specified alike
#' @param table A parameter table.
#' @noRd
class_likeness <- function(table) {
  shared <- is_shared(table)
  patterns <- vapply(
    split(seq_along(table$op), table$group),
    function(rows) {
      parameter <- table$parameter[rows]
      role <- ifelse(shared[rows], parameter, -match(parameter, parameter))
      paste(role, table$value[rows], collapse = " ")
    },
    ""
  )
  match(patterns, patterns)
}

#' The fit with its first class dropped
#' @param fit A mixture's fit.
#' @noRd
without_first_class <- function(fit) {
  fit <- with_absent_free(fit)
  class <- class_of(fit$table$group, fit)
  fit$table$group <- fit$table$group - group_of(fit$table$group, fit)
  fit$table <- take_table(fit$table, class > 1L)
  # A constraint on the dropped class goes with it.
  is_kept <- function(text) !anyNA(term_rows(all.vars(str2lang(text)), fit$table))
  kept <- vapply(fit$constraints$expression, is_kept, NA)
  fit$constraints <- if (any(kept)) take_rows(fit$constraints, kept)
  fit$classes <- if (fit$classes > 2L) fit$classes - 1L
  fit$likeness <- fit$likeness[-1L]
  fit$table$absent <- fit$defined <- fit$rotation <- NULL
  if (!is_mixture(fit)) {
    fit$options["starts"] <- list(NULL)
  }
  smaller <- leave_out_absent(estimate(fit, model_data(fit)))
  if (!smaller$results$converged) {
    refuse(
      "not_converged",
      "The model with one class fewer has no proper solution to test against."
    )
  }
  smaller
}

#' A user's fit, if it has classes
#' @param fit Any object.
#' @param spurious A flag: whether a fit with a collapsed or repeated class will do.
#' @noRd
as_mixture <- function(fit, spurious = FALSE) {
  fit <- as_fit(fit)
  if (!is_mixture(fit)) {
    refuse("bad_argument", "A fit with two or more classes is needed.")
  }
  if (!fit$results$converged && !(spurious && !is.null(describe_spurious_classes(fit)))) {
    refuse("not_converged", "This fit has no proper solution.", i = "Fit fewer classes.")
  }
  fit
}
