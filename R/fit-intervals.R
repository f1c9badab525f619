#' Confidence intervals
#'
#' Wald intervals, profile likelihood intervals, or percentile intervals from refits to resampled
#' persons.
#'
#' A profile interval holds the values that a test against the fit does not reject, and stays inside
#' the bounds. Under MLR, WLSMV and ULSMV it follows the estimator's own loss, scaled by the ratio
#' of the sandwich variance to the plain one. It is the default for [fit_twin()], whose shares are
#' often near 0, and for a rate or knot of [sogmm()] about which the data say little.
#' Rotated loadings are rotated anew at every point of a profile, and in every draw.
#'
#' The bootstrap draws whole clusters if there are any, and otherwise draws within groups.
#' [set.seed()] fixes its result. In every draw, the factors point as they do in the fit, and the
#' classes have the fit's labels. A draw with no proper solution is left out, and counted.
#'
#' @param object The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param parm A character or numeric vector that selects parameters, by the names of [coef()],
#'   by labels or by the names of definitions. By default, the free and the defined ones;
#'   for a twin model, the shares.
#' @param level The confidence level, as a number between 0 and 1.
#' @param method A string: `"wald"`, which is the usual default, `"profile"` or `"bootstrap"`.
#' @param draws A whole number of bootstrap samples.
#' @param ... Not used.
#' @return A matrix with a row for each parameter, and its lower and upper limits.
#' @examples
#' syntax <- "x4 ~ a*x1; x6 ~ b*x4 + x1; indirect := a*b"
#' fit <- fit_sem(syntax, lavaan::HolzingerSwineford1939)
#' confint(fit, "indirect", method = "bootstrap")
#' @export
confint.longfactor_fit <- function(
  object,
  parm,
  level = 0.95,
  method = NULL,
  draws = 1000L,
  ...
) {
  object <- as_fit(object)
  check_no_more(...)
  check_level(level, "level")
  defaults <- interval_defaults(object)
  is_default <- is.null(method)
  method <- method %||% defaults$method
  check_choice(method, "method", c("wald", "profile", "bootstrap"))
  check_effect("draws", !missing(draws) && method != "bootstrap", "{.code method = \"bootstrap\"}")
  names <- c(names(stats::coef(object)), names(object$defined))
  if (missing(parm)) {
    parm <- defaults$parm %||% seq_along(names)
  }
  if (!is.numeric(parm) && !is_names(parm)) {
    refuse("bad_argument", "{.arg parm} must be names or numbers of parameters.")
  }
  chosen <- match(parm, if (is.numeric(parm)) seq_along(names) else names)
  if (!is.numeric(parm)) {
    labelled <- row_coefficients(object)$place[term_rows(parm, object$table)]
    chosen <- ifelse(is.na(chosen), labelled, chosen)
  }
  if (anyNA(chosen)) {
    refuse(
      "unknown_name",
      "The fit has no parameter {.val {parm[is.na(chosen)]}}.",
      i = "See {.fn coef}."
    )
  }
  limits <- intervals(object, chosen, level, method, draws)
  weak <- is_default & chosen %in% find_weak_coefficients(object)
  if (any(weak)) {
    limits[weak, ] <- intervals(object, chosen[weak], level, "profile")
  }
  tails <- format_times(50 * (1 + c(-level, level)))
  dimnames(limits) <- list(if (is.numeric(parm)) names[chosen] else parm, paste(tails, "%"))
  limits
}

#' The `method` of a fit's intervals, and the `parm` to show if not all
#' @param fit A fit.
#' @noRd
interval_defaults <- function(fit) {
  UseMethod("interval_defaults")
}

#' @export
interval_defaults.default <- function(fit) {
  list(method = "wald")
}

#' The positions of the coefficients whose default interval is a profile, in any model
#' @inheritParams interval_defaults
#' @noRd
find_weak_coefficients <- function(fit) {
  which(fit$table$parameter[coefficient_rows(fit)] %in% find_weak_shape_parameters(fit))
}

#' A matrix of some quantities by their limits
#' @param fit A fit.
#' @param chosen An integer vector: positions among the coefficients and then the definitions.
#' @inheritParams confint.longfactor_fit
#' @noRd
intervals <- function(fit, chosen, level, method, draws = 1000L) {
  rows <- coefficient_rows(fit)
  multiples <- row_coefficients(fit)$multiple[rows]
  if (method == "wald") {
    places <- c(rows, length(fit$table$op) + seq_along(fit$defined))[chosen]
    return(unname(do.call(cbind, take_rows(wald_limits(row_estimates(fit), level), places))))
  }
  quantities <- c(
    Map(function(row, by) list(row_step(row), list(constant = by), "divide"), rows, multiples),
    engine_expressions(fit$defined, fit$table)
  )[chosen]
  if (method == "profile") {
    return(profile_limits(fit, quantities, level))
  }
  check_count(draws, "draws", 20L, 1e5)
  estimates <- resample(fit, draws, draw_seed(), quantities)
  failed <- sum(is.na(estimates$theta[1L, ]))
  if (failed > 0L) {
    report <- if (failed > draws / 20) warn else inform
    report("failed_draws", paste(failed, "of", draws, "draws had no proper solution."))
  }
  tails <- (1 + c(-level, level)) / 2
  t(apply(estimates$quantities, 1L, stats::quantile, tails, na.rm = TRUE, names = FALSE, type = 6L))
}

#' `conf.low` and `conf.high` by Wald's method
#' @param found A list, as `row_estimates()` returns it.
#' @inheritParams confint.longfactor_fit
#' @noRd
wald_limits <- function(found, level) {
  margin <- stats::qnorm((1 + level) / 2) * found$std.error
  list(conf.low = found$estimate - margin, conf.high = found$estimate + margin)
}

#' The same for each table row and defined parameter, by any method
#' @param method A string, or `NULL` for Wald's, and for the definitions the fit's own default.
#' @inheritParams intervals
#' @inheritParams wald_limits
#' @noRd
row_limits <- function(fit, found, level, method, draws) {
  limits <- do.call(cbind, wald_limits(found, level))
  own <- row_coefficients(fit)
  count <- length(coefficient_rows(fit))
  place <- c(own$place, count + seq_along(fit$defined))
  if (is.null(method)) {
    weak <- find_weak_coefficients(fit)
    is_profiled <- interval_defaults(fit)$method == "profile"
    place[!(place %in% weak | place > count & is_profiled) %in% TRUE] <- NA
    method <- if (length(weak) > 0L || is_profiled) "profile" else "wald"
  }
  if (method != "wald") {
    chosen <- sort(unique(place))
    found <- intervals(fit, chosen, level, method, draws %||% 1000L)[
      match(place, chosen),
      ,
      drop = FALSE
    ]
    found <- found * c(own$multiple, rep(1, length(fit$defined)))
    limits[!is.na(place), ] <- found[!is.na(place), ]
  }
  list(conf.low = limits[, 1L], conf.high = limits[, 2L])
}

#' Limits at which the difference test of each quantity just rejects
#' @param quantities A list of expressions, as the engine's steps.
#' @inheritParams intervals
#' @noRd
profile_limits <- function(fit, quantities, level) {
  request <- list(
    problem = engine_problem(with_absent_free(fit)),
    quantities = quantities,
    critical = stats::qnorm((1 + level) / 2)
  )
  limits <- matrix(
    call_engine("profile", request, fit, model_data(fit))$limits,
    ncol = 2L,
    byrow = TRUE
  )
  # The barrier stops just short of a bound.
  limits[which(abs(limits) < 1e-5 * abs(limits[, 2:1]) & is.finite(limits[, 2:1]))] <- 0
  if (anyNA(limits)) {
    warn("no_limit", paste(sum(is.na(limits)), "limits were not found, and are NA."))
  }
  limits
}

#' Matrices by draws, with `NA` for one without a proper solution: `theta`, and the `quantities`
#' @param seed A whole number.
#' @inheritParams profile_limits
#' @inheritParams confint.longfactor_fit
#' @noRd
resample <- function(fit, draws, seed, quantities = list(), afresh = FALSE) {
  check_combination(fit, "bootstrap")
  problem <- engine_problem(with_absent_free(fit), seed)
  request <- list(problem = problem, quantities = quantities, draws = draws, afresh = afresh)
  estimates <- call_engine("resample", request, fit, model_data(fit))$estimates
  # A draw may lack the few persons who show some parameter.
  own <- seq_along(fit$results$theta)
  estimates[, is.na(colSums(estimates[own, , drop = FALSE]))] <- NA
  list(
    theta = estimates[own, , drop = FALSE],
    quantities = estimates[length(problem$theta) + seq_along(quantities), , drop = FALSE]
  )
}
