#' Work with a fitted model
#'
#' A fit is a plain list of its parameter table, options and results, and of the columns of the
#' data that its model uses, including a panel's `id`. `saveRDS()` keeps it whole, and `update()`
#' refits from it alone.
#'
#' If a change needs another column, `update()` evaluates the original call's `data` argument again,
#' where `update()` is called. It is an error if those data cannot be found or have changed; then
#' give `data`. A data frame is read in the layout of the fit's [panel()], long or wide.
#'
#' @param object A fit from [mmod()], [longitudinal_cfa()], [sogmm()], [fit_sem()], [fit_efa()] or
#'   [fit_twin()].
#' @param ... For `update()`, named arguments of the fitting function to change. One of the
#'   fit's own that no longer has an effect, such as `epsilon` after a change of `rotation`, is
#'   dropped. The other methods take no further arguments.
#' @return `coef()` gives the free parameters, named as in lavaan, with exploratory factors as
#'   they are rotated; `vcov()` their sampling
#'   covariances, `NA` for any on a boundary; `logLik()` and
#'   `nobs()` what [AIC()] and [BIC()] need; and `update()` a new fit.
#' @seealso [summary.longfactor_fit()], [tidy.longfactor_fit()], [anova.longfactor_fit()],
#'   [residuals.longfactor_fit()], [modification_indices()], [predict.longfactor_fit()],
#'   [confint.longfactor_fit()], [simulate.longfactor_fit()] and [plot.longfactor_fit()].
#' @examples
#' fit <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' confint(fit, 1:3)
#' AIC(fit, update(fit, equal_loadings = 0:2))
#' @name longfactor_fit
NULL

#' @rdname longfactor_fit
#' @export
coef.longfactor_fit <- function(object, ...) {
  object <- as_fit(object)
  check_no_more(..., .harmless = "complete")
  at <- coefficient_rows(object)
  rows <- take_rows(object$table, at)
  values <- if (is.null(object$rotation)) object$results$theta else row_values(object)[at]
  stats::setNames(values, ifelse(nzchar(rows$label), rows$label, row_keys(rows)))
}

#' @rdname longfactor_fit
#' @importFrom stats vcov
#' @export
vcov.longfactor_fit <- function(object, ...) {
  object <- as_fit(object)
  check_no_more(..., .harmless = "complete")
  covariance <- object$results$covariance
  unknown <- c(held_parameters(object), object$results$undetermined)
  if (!is.null(object$rotation)) {
    jacobian <- coefficient_jacobian(object)
    covariance <- crossprod(jacobian, covariance %*% jacobian)
    moving <- colSums(abs(jacobian[object$results$undetermined, , drop = FALSE])) > 1e-10
    unknown <- which(moving | object$table$parameter[coefficient_rows(object)] %in% unknown)
  }
  covariance[unknown, ] <- covariance[, unknown] <- NA
  dimnames(covariance) <- rep(list(names(stats::coef(object))), 2L)
  covariance
}

#' @rdname longfactor_fit
#' @export
logLik.longfactor_fit <- function(object, ...) {
  object <- as_fit(object)
  check_no_more(...)
  structure(
    object$results$log_likelihood,
    df = count_parameters(object),
    nobs = stats::nobs(object),
    class = "logLik"
  )
}

#' @rdname longfactor_fit
#' @importFrom stats nobs
#' @export
nobs.longfactor_fit <- function(object, ...) {
  check_no_more(..., .harmless = "use.fallback")
  sum(object$results$counts$persons)
}

#' @rdname longfactor_fit
#' @export
update.longfactor_fit <- function(object, ...) {
  object <- as_fit(object)
  changes <- list(...)
  if (length(changes) > 0L && is.null(names(changes))) {
    names(changes) <- character(length(changes))
  }
  names(changes)[!nzchar(names(changes))] <- names(object$arguments)[1L]
  if (anyDuplicated(names(changes))) {
    refuse("bad_argument", "Name each argument to change, once; only the model may be unnamed.")
  }
  stored <- object[["series"]] %||% object$data
  arguments <- c(object$arguments, list(data = stored))
  arguments[names(changes)] <- changes
  if (!"data" %in% names(changes)) {
    return(refit_stored_data(object, arguments, names(changes), find_user_frame()))
  }
  arguments$data <- laid_out_like(arguments$data, stored, object$unit)
  if (!"ordered" %in% names(changes)) {
    arguments <- without_absent_ordered(arguments)
  }
  fit <- refit(builder_name(object), arguments, names(changes))
  fit$data_origin["expression"] <- list(as_data_expression(substitute(list(...))[["data"]]))
  fit
}

#' Refit to a fit's columns, or to the data that its call named if the new model needs others
#' @param fit A fit.
#' @inheritParams refit
#' @inheritParams recover_data
#' @noRd
refit_stored_data <- function(fit, arguments, new, frame) {
  force(frame)
  origin <- fit$data_origin
  stored_arguments <- if ("ordered" %in% new) arguments else without_absent_ordered(arguments)
  # A constant in a formula's environment must not be taken for a dropped column of its name.
  formulas <- Filter(rlang::is_formula, unlist(arguments[intersect(new, formula_arguments)]))
  if (length(unlist(lapply(formulas, find_formula_constants))) > 0L) {
    stored_arguments$data <- recover_data(fit, frame)$data %||% arguments$data
  }
  refitted <- tryCatch(
    refit(builder_name(fit), stored_arguments, new),
    longfactor_unknown_name = identity
  )
  if (inherits(refitted, "error")) {
    recovered <- recover_data(fit, frame)
    if (is.null(recovered$data) && is.null(origin$digest)) {
      stop(refitted)
    }
    if (is.null(recovered$data)) {
      abort_unavailable_data(rlang::cnd_header(refitted), recovered$problem)
    }
    arguments$data <- recovered$data
    origin[c("column_count", "digest")] <- NULL
    refitted <- refit(builder_name(fit), arguments, new)
  }
  refitted$arguments["ordered"] <- list(arguments$ordered)
  refitted$data_origin[names(origin)] <- origin
  refitted
}

#' New data, such as simulated ones, need not have the `ordered` items that the model leaves out
#' @inheritParams refit
#' @noRd
without_absent_ordered <- function(arguments) {
  ordered <- arguments$ordered
  if (is.character(ordered)) {
    data <- arguments$data
    items <- if (inherits(data, "longfactor_panel")) rownames(data$columns)
    kept <- ordered %in% items | is_known_name(ordered, data_source(data), NULL)
    arguments["ordered"] <- list(if (any(kept)) ordered[kept])
  }
  arguments
}

#' Call a builder, without those of the old arguments that the new ones leave with no effect
#' @param builder A string.
#' @param arguments A named list.
#' @param new A character vector: the arguments that the user has just given.
#' @noRd
refit <- function(builder, arguments, new) {
  tryCatch(do.call(builder, arguments, quote = TRUE), longfactor_idle_argument = function(error) {
    old <- names(arguments) == error$argument & !error$argument %in% new
    if (any(old)) refit(builder, arguments[!old], new) else stop(error)
  })
}

#' Give a data frame the layout of a fit's panel, if it has that panel's wide or long columns
#' @param data Anything that a user may pass as data.
#' @param stored A fit's data.
#' @param unit A string: the fit's unit. `fit_twin()` reads a row for each twin itself.
#' @noRd
laid_out_like <- function(data, stored, unit = "person") {
  if (!(is.data.frame(data) || is.matrix(data)) || !inherits(stored, "longfactor_panel")) {
    return(data)
  }
  names <- colnames(data)
  has_id <- all(stored$id %in% names)
  if (length(stored$columns) > 0L && all(stored$columns %in% names)) {
    stored$source <- apply_codes(as_scores(data), stored$na, stored$id)
    stored["id"] <- list(if (has_id) stored$id)
    return(stored)
  }
  if (unit == "person" && has_id) apply_long_layout(data, stored) else data
}

#' Long data as a panel with the waves and times of a fit's panel; other data as they are
#' @inheritParams laid_out_like
#' @noRd
apply_long_layout <- function(data, stored) {
  occasion <- if (is_by_visit(stored)) stored$time_name else stored[["wave"]]
  if (!isTRUE(occasion %in% colnames(data))) {
    return(data)
  }
  long <- panel_like(apply_codes(as_scores(data), stored$na, c(stored$id, stored$wave)), stored)
  long$na <- stored$na
  long$wave_values <- stored$wave_values[match(colnames(long$columns), colnames(stored$columns))]
  long
}
