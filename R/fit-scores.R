#' Factor scores and class posteriors
#'
#' Each factor's expected value given whatever a person has observed: the regression method. In
#' a mixture it is averaged over the classes, by the person's posterior probabilities. For items
#' that are not normal it is the posterior mean too, whichever estimator made the fit.
#'
#' Those scores are drawn towards the mean, most for the persons about whom least is known.
#' Bartlett's scores are not, so they are unbiased for each person, but they are noisier. They exist
#' only for factors that have items of their own.
#'
#' In [mmod()], scores of change keep the mean change, so a negative slope means a fall. Scores of
#' level are centred.
#'
#' A person's score does not depend on who else is in `newdata`. A fit to [moments()] can therefore
#' score persons only if it was given the `means` and, for correlations, the `sds`.
#'
#' A score is `NA` if it would rest on a parameter that the fit left out, such as the covariance of
#' two waves that nobody has together.
#'
#' @param object,x The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param newdata A [panel()], or a data frame that is laid out like the fit's data, long or wide.
#'   It may hold one person, or only some visits: a wave or an item that it lacks counts as
#'   missing. It needs the model's covariates and group. By default, the fit's own data, which must
#'   then be raw.
#' @param ... Not used.
#' @param data For `augment()`, broom's other name for `newdata`.
#' @param errors `TRUE` or `FALSE`: whether to add each score's standard error, as
#'   `<factor>.std.error`. It is the posterior standard deviation, and takes the model's parameters
#'   as known.
#' @param method A string: `"regression"` for the scores with the least error, or `"bartlett"` for
#'   unbiased ones.
#' @return `predict()` gives a data frame with a row for each person: the panel's id, if it has
#'   one, and a column for each factor; for a mixture also the likeliest `class` and
#'   `posterior_1`, `posterior_2` and so on. Persons whom the fit would drop have `NA`. `augment()`
#'   adds these to the data, in columns whose names begin with a dot. It looks up the columns that
#'   the model does not use as [update()][longfactor_fit] does.
#' @examples
#' pupils <- lavaan::HolzingerSwineford1939
#' head(predict(fit_sem("visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6", pupils)))
#' @export
predict.longfactor_fit <- function(
  object,
  newdata = NULL,
  ...,
  errors = FALSE,
  method = "regression"
) {
  object <- as_fit(object)
  check_no_more(...)
  data <- scoring_data(object, newdata)
  with_ids(data, factor_scores(object, data, errors, method = method))
}

#' @rdname predict.longfactor_fit
#' @export
augment.longfactor_fit <- function(
  x,
  newdata = NULL,
  ...,
  data = NULL,
  errors = FALSE,
  method = "regression"
) {
  x <- as_fit(x)
  check_no_more(...)
  is_stored <- is.null(newdata %||% data)
  data <- scoring_data(x, newdata %||% data)
  scores <- factor_scores(x, data, errors, method = method)
  names(scores) <- paste0(".", names(scores), recycle0 = TRUE)
  if (is_stored && !is.null(x$data_origin$digest) && is.null(x[["series"]])) {
    recovered <- recover_data(x, find_user_frame())
    if (is.null(recovered$data)) {
      inform("left_out", paste(recovered$problem, "The result has only the model's columns."))
    }
    data <- recovered$data %||% data
  }
  columns <- data_source(data)$columns
  columns[names(scores)] <- scores
  structure(columns, class = "data.frame", row.names = seq_len(nrow(scores)))
}

#' @param fit A fit.
#' @inheritParams predict.longfactor_fit
#' @noRd
scoring_data <- function(fit, newdata) {
  data <- newdata %||% fit$data
  if (!is_scores(data_source(data))) {
    refuse("bad_data", "Factor scores need raw data, not moments.", i = "Give {.arg newdata}.")
  }
  check_known_units(fit)
  if (!is.null(newdata) && !is.null(fit$groups) && is.null(fit$options$group)) {
    refuse(
      "bad_data",
      "The fit's groups came from moments, so new persons cannot be placed in them."
    )
  }
  if (is.null(fit$design) || is.null(fit$data$own_times)) {
    check_common_times(data, "predict")
  }
  if (is.null(newdata)) {
    return(data)
  }
  data <- read_new_persons(newdata, fit$data)
  check_predictable_terms(fit, data = data)
  if (is.null(fit$design)) {
    with_columns(data, fit$variables$outcomes)
  } else {
    at_waves_of(data, fit$data)
  }
}

#' Refuse a fit to moments that lack the origin or the unit of a person's answers
#' @param fit A fit.
#' @noRd
check_known_units <- function(fit) {
  source <- data_source(fit$data)
  correlations <- !is_scores(source) && "correlation" %in% vapply(source, `[[`, "", "kind")
  lacking <- c("means", "sds")[c(!fit$options$means, correlations)]
  if (length(lacking) > 0L) {
    refuse(
      "bad_moments",
      "A person cannot be scored, because the fit's moments have no {.or {.arg {lacking}}}.",
      i = "Give {.arg {lacking}} in {.fn moments} and fit the model again, or fit the raw data.",
      i = "If the new data are already z-scores, the means are 0 and the standard deviations 1."
    )
  }
}

#' @param fit A fit.
#' @param data A panel or raw data.
#' @inheritParams predict.longfactor_fit
#' @param factors A character vector: the variables to score, if not the model's factors.
#' @noRd
factor_scores <- function(fit, data, errors = FALSE, factors = NULL, method = "regression") {
  check_flag(errors, "errors")
  check_choice(method, "method", c("regression", "bartlett"))
  latents <- as.character(fit$variables$latents)
  latents <- latents[!startsWith(latents, composite_sum_prefix)]
  factors <- factors %||% if (is.null(fit$design)) latents else fit$design$factors
  if (is.null(factors)) {
    refuse("bad_argument", "Of the twin models, only the common pathway has factor scores.")
  }
  fit$options[c("weights", "cluster")] <- NULL
  data <- model_data(fit, data)
  model <- scoring_model(fit)
  if (method == "bartlett") {
    check_combination(fit, "bartlett")
    totals <- node_covariances(fit)
    vague <- without_priors(model, factors, totals)
    model <- vague$fit
    factors <- vague$factors
  }
  request <- list(
    estimates = engine_estimates(model),
    latents = match(factors, node_names(fit$variables))
  )
  scores <- call_engine("score", request, fit, data)$scores
  if (method == "bartlett") {
    # A factor that a person's answers do not determine keeps much of its vague variance.
    limits <- sqrt(
      vague_multiple * Reduce(pmin, lapply(totals, function(own) diag(own)[factors])) / 100
    )
    unknown <- t(t(scores[, length(factors) + seq_along(factors), drop = FALSE]) > limits)
    scores[, seq_len(2L * length(factors))][c(unknown, unknown) %in% TRUE] <- NA
  }
  scores <- blank_unknown_scores(scores, c(factors, factors), fit, data)
  names <- c(factors, paste0(factors, ".std.error", recycle0 = TRUE))
  posteriors <- scores[, length(names) + seq_len(ncol(scores) - length(names)), drop = FALSE]
  colnames(posteriors) <- paste0("posterior_", seq_len(ncol(posteriors)), recycle0 = TRUE)
  colnames(scores) <- c(names, colnames(posteriors))
  scores <- as.data.frame(scores)[seq_len((1L + errors) * length(factors))]
  if (is_mixture(fit)) cbind(class = likeliest_class(posteriors), scores, posteriors) else scores
}
