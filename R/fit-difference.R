#' Each fit's test against an earlier one
#' @param fits A list of fits to the same data, from the least to the most restricted.
#' @param titles A character vector: a name for each test, which the notes use.
#' @param references An integer vector: for each fit but the first, the index of the one to test it
#'   against.
#' @return A list: `columns`, a data frame with `statistic`, `df.diff` and `p.value` for each test,
#'   and the `notes` that say which test gave a p-value.
#' @noRd
difference_tests <- function(fits, titles, references = seq_along(titles)) {
  tests <- unname(Map(difference_test, fits[references], fits[-1L]))
  columns <- lapply(stats::setNames(nm = c("statistic", "df.diff", "p.value")), function(name) {
    unlist(lapply(tests, `[[`, name)) %||% numeric()
  })
  is_converged <- vapply(fits, function(fit) fit$results$converged, NA)
  is_tested <- is_converged[references] & is_converged[-1L]
  distributions <- vapply(tests, function(test) test$reference %||% "", "")
  notes <- c(
    if (fits[[1L]]$options$estimator != "ML") {
      "The statistics are scaled, so they are not the differences between the chi-squares."
    },
    if (anyNA(columns$statistic[columns$df.diff > 0 & is_tested])) {
      "A scaled difference has no positive scale: the models are not nested, or N is too small."
    },
    vapply(setdiff(distributions, ""), USE.NAMES = FALSE, FUN.VALUE = "", function(reference) {
      paste0("For ", name_list(titles[distributions == reference]), ", the p-value is ", reference)
    })
  )
  list(columns = list2DF(columns), notes = notes)
}

#' The test between two fits
#' @param wide,narrow Fits; the second is nested in the first.
#' @return A list: `statistic`, `df.diff`, `p.value`, and, if that is not the statistic's
#'   chi-square probability, the `reference` that it comes from, in words.
#' @noRd
difference_test <- function(wide, narrow) {
  df <- narrow$results$indices$df - wide$results$indices$df
  if (length(df) == 0L || is.na(df)) {
    df <- count_parameters(wide) - count_parameters(narrow)
  }
  if (!wide$results$converged || !narrow$results$converged) {
    return(list(statistic = NA_real_, df.diff = df, p.value = NA_real_))
  }
  statistic <- difference_statistic(wide, narrow)
  test <- list(statistic = statistic, df.diff = df, p.value = upper_tail(statistic, df))
  roles <- c("outcomes", "covariates")
  comparable <- df > 0 &&
    !is.null(wide$results$indices) &&
    !isTRUE(statistic < -1e-4) &&
    all(mapply(setequal, wide$variables[roles], narrow$variables[roles]))
  if (!comparable) {
    return(test)
  }
  safer <- extra_factor_test(wide, narrow, test) %||%
    sign_flip_test(wide, narrow, test) %||%
    weak_factor_test(wide, narrow, test)
  replace(test, names(safer), safer)
}

#' @inheritParams difference_test
#' @param prepared A list, as `model_data()` returns it: the data that both were fitted to.
#' @noRd
difference_statistic <- function(wide, narrow, prepared = model_data(wide)) {
  df <- count_parameters(wide) - count_parameters(narrow)
  if (is_least_squares(wide$options)) {
    if (df <= 0L) {
      return(NA_real_)
    }
    return(nested_test(wide, narrow, prepared)$chisq)
  }
  ratio <- 2 * (wide$results$log_likelihood - narrow$results$log_likelihood)
  # Two fits at one solution differ by the errors of their searches and their integrals.
  error <- loss_tolerance + sum(wide$results$integral$error, narrow$results$integral$error)
  if (df > 0L && isTRUE(ratio > -2 * error)) {
    ratio <- max(ratio, 0)
  }
  if (wide$options$estimator == "ML" || df == 0L) {
    return(ratio)
  }
  scale <- (wide$results$trace - narrow$results$trace) / df
  if (length(held_parameters(wide)) > 0L || !isTRUE(scale > 0)) {
    # A boundary takes its directions out of the trace, which would inflate the statistic. Sampling
    # error can make the difference of two traces negative.
    scale <- max(scale, narrow$results$trace / count_parameters(narrow))
  }
  if (isTRUE(scale > 0)) ratio / scale else NA_real_
}

#' The engine's `chisq` and `df` between two models of one data set
#' @inheritParams difference_statistic
#' @param by_clusters A flag: whether it is the sign-flip test, or that of least squares.
#' @noRd
nested_test <- function(wide, narrow, prepared = model_data(wide), by_clusters = FALSE) {
  roles <- c("outcomes", "covariates")
  if (!all(mapply(setequal, wide$variables[roles], narrow$variables[roles]))) {
    refuse("different_data", "The models need the same items and covariates, by name.")
  }
  narrow$variables[roles] <- wide$variables[roles]
  request <- list(
    problem = engine_problem(wide),
    nested = engine_model(narrow),
    nested_theta = narrow$results$theta,
    by_clusters = by_clusters
  )
  call_engine("difference", request, wide, prepared)
}

#' @param fits A list of fits.
#' @noRd
check_same_method <- function(fits) {
  # A count's probability cannot be set against a density.
  kinds <- function(fit) list(sort(count_columns(fit$options)), sort(unlist(fit$options$limits)))
  if (length(unique(lapply(fits, kinds))) > 1L) {
    refuse("different_data", "The fits differ in which items are counts, or are censored.")
  }
  for (option in c("estimator", "link", "weights", "cluster")) {
    if (length(unique(lapply(fits, function(fit) fit$options[[option]]))) > 1L) {
      refuse("different_data", "The fits differ in {.arg {option}}, so they cannot be compared.")
    }
  }
}
