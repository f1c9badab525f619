#' Implied moments and residuals
#'
#' @param object The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param type A string: `"raw"` for sample minus implied moments, or `"standardised"` for those
#'   divided by the sample standard deviations, which the SRMR summarises.
#' @param space A string: `"observed"`, or for [mmod()] `"derivatives"`: the GOLD derivatives.
#' @param ... Not used.
#' @return A list with the matrix `cov` and, if the data have them, the vector `means`; for
#'   several groups or classes, a list of these. Covariates are included. Sample covariances have
#'   divisor `N`, and are the FIML estimates when data are missing.
#'
#'   A class's sample moments count each person by their posterior probability. With persons' own
#'   times, `fitted()` is for a person at the mean times, and each person's departure from the model
#'   is taken at their own. In both cases a missing score counts as the model expects it to be,
#'   which draws the residuals towards 0.
#' @examples
#' fit <- mmod(list(dep = c("nervous", "down", "depressed", "calm", "happy")), nlsy97_depression)
#' round(residuals(fit, "standardised", "derivatives")$cov[1:5, 1:5], 2)
#' @export
residuals.longfactor_fit <- function(object, type = "raw", space = "observed", ...) {
  object <- as_fit(object)
  check_no_more(...)
  check_choice(type, "type", c("raw", "standardised"))
  check_combination(object, "residuals")
  moments <- compared_moments(object)
  by_component(object, moments, function(sample, implied) {
    unobserved <- is.na(sample$cov)
    if (!identical(space, "observed")) {
      sample$cov[unobserved] <- implied$cov[unobserved]
      sample$means[is.na(sample$means)] <- implied$means[is.na(sample$means)]
    }
    sample <- in_space(sample, object, space)
    implied <- in_space(implied, object, space)
    sds <- if (type == "raw") 1 else sqrt(diag(sample$cov))
    list(
      cov = (sample$cov - implied$cov) / c(tcrossprod(sds)),
      means = (sample$means - implied$means) / sds
    )
  })
}

#' @rdname residuals.longfactor_fit
#' @export
fitted.longfactor_fit <- function(object, space = "observed", ...) {
  object <- as_fit(object)
  check_no_more(...)
  implied <- pooled_implied(object)
  for (component in intersect(absent_rows(object)$group, seq_along(implied))) {
    unknown <- unknown_moments(object, component)
    implied[[component]]$cov[unknown] <- NA
    implied[[component]]$means[diag(unknown)] <- NA
  }
  by_component(object, list(implied), function(implied) in_space(implied, object, space))
}

#' The `sample` and the `implied` moments of each class or group
#' @param fit A fit.
#' @noRd
compared_moments <- function(fit) {
  results <- fit$results
  if (!is.null(results$indices)) {
    return(results[c("sample", "implied")])
  }
  found <- call_engine("residuals", list(estimates = engine_estimates(fit)), fit, model_data(fit))
  unseen <- lapply(results$sample, function(group) is.na(group$cov))
  if (is_mixture(fit)) {
    sizes <- results$counts$persons *
      (results$classification$proportions_by_group %||% rbind(results$classification$proportions))
    found <- lapply(found, function(parts) {
      classes <- unname(split(parts, class_of(seq_along(parts), fit)))
      Map(pool_moments, classes, asplit(proportions(sizes, 2L), 2L))
    })
    unseen <- list(Reduce(`&`, unseen))
  }
  blank <- function(own, unseen) {
    list(cov = replace(own$cov, unseen, NA), means = replace(own$means, diag(unseen), NA))
  }
  list(sample = Map(blank, found$sample, unseen), implied = found$implied)
}

#' @param fit A fit.
#' @noRd
observed_names <- function(fit) {
  c(fit$variables$outcomes, fit$variables$covariates)
}

#' @param fit A fit.
#' @param moments A list of lists, each with moments for every class or group.
#' @param compute A function from one class's or group's moments, one from each list, to moments.
#' @noRd
by_component <- function(fit, moments, compute) {
  named <- lapply(unname(moments), lapply, name_moments, observed_names(fit))
  found <- lapply(.mapply(compute, named, NULL), `[`, c("cov", if (fit$options$means) "means"))
  one_or_named(found, fit)
}

#' @param parts A list, with one part for each group or class.
#' @param fit A fit.
#' @noRd
one_or_named <- function(parts, fit) {
  if (length(parts) == 1L) parts[[1L]] else stats::setNames(parts, component_names(fit))
}

#' @param moments A list with `cov` and `means`.
#' @param fit A fit.
#' @param space A string.
#' @noRd
in_space <- function(moments, fit, space) {
  times <- fit$derivative_times
  check_choice(space, "space", c("observed", if (!is.null(times)) "derivatives"))
  if (space == "observed") {
    return(moments)
  }
  weights <- contrast_matrix(times, length(times) - 1L, "gold", inverse = TRUE)
  derivative_moments(moments, fit$data$columns, weights)
}
