#' Tests for a power analysis
#'
#' Each makes the `test` of [power_analysis()]: a function that compares two models of some data,
#' by a significance test and by the BIC.
#'
#' * `detect_mmod()` compares two [mmod()]s. Models with equal degrees of freedom have no test.
#' * `detect_difference()` does the same for any other fitting function, such as [cross_lagged()].
#' * `detect_noninvariance()` compares a step of [invariance()] with the one before.
#' * `detect_classes()` compares a mixture with the one that has a class fewer.
#'
#' @inheritParams mmod
#' @param null,alternative Named lists of the fitting function's arguments: what sets the simpler
#'   model and the fuller one apart, such as `list(equal_loadings = 0:2)` or `list(change =
#'   two_factors)`.
#' @param step A string: a level of invariance above `"configural"`.
#' @param classes A whole number of latent classes.
#' @param using The fitting function, such as [sogmm()], [change_scores()] or [fit_sem()].
#' @param draws A whole number of draws for [blrt()], or 0 for the adjusted [lmr_test()] alone.
#' @param ... Passed to the fitting function for both models.
#' @return A function of the data.
#' @examples
#' one <- list(mood = c("nervous", "down", "depressed", "calm", "happy"))
#' two <- list(negative = c("nervous", "down", "depressed"), positive = c("calm", "happy"))
#' test <- detect_mmod(one, alternative = list(change = two))
#' power_analysis(mmod(two, nlsy97_depression), test, n = 100, replications = 20, seed = 1)
#' @export
detect_mmod <- function(model, ..., null = list(), alternative = list()) {
  check_given(c(model = !base::missing(model)))
  detect_difference(model, ..., using = mmod, null = null, alternative = alternative)
}

#' @rdname detect_mmod
#' @export
detect_difference <- function(
  model,
  ...,
  using = cross_lagged,
  null = list(),
  alternative = list()
) {
  check_given(c(model = !base::missing(model)))
  if (!is.function(using)) {
    refuse("bad_argument", "{.arg using} must be a fitting function.")
  }
  check_passed_on(list(...), using, "data")
  if (!is.list(null) || !is.list(alternative) || !is_names(names(c(null, alternative)))) {
    refuse("bad_argument", "{.arg null} or {.arg alternative} must list named arguments.")
  }
  check_passed_on(c(null, alternative), using, "data")
  both <- lapply(list(alternative, null), function(own) {
    replace(list(model = model, ...), names(own), own)
  })
  function(data) {
    fits <- lapply(both, function(arguments) do.call(using, c(arguments, list(data = data))))
    compare_pair(fits[[1L]], fits[[2L]])
  }
}

#' @rdname detect_mmod
#' @export
detect_noninvariance <- function(model, step = "weak", ...) {
  check_given(c(model = !base::missing(model)))
  check_choice(step, "step", names(invariance_levels)[-1L])
  check_passed_on(list(...), longitudinal_cfa, c("data", "invariance"))
  arguments <- list(model = model, ...)
  function(data) {
    narrow <- do.call(longitudinal_cfa, c(arguments, list(data = data, invariance = step)))
    steps <- invariance_steps(narrow)
    check_choice(step, "step", steps[-1L])
    compare_pair(stats::update(narrow, invariance = steps[match(step, steps) - 1L]), narrow)
  }
}

#' @rdname detect_mmod
#' @export
detect_classes <- function(model, classes = 2L, ..., using = sogmm, draws = 0L) {
  check_given(c(model = !base::missing(model)))
  check_count(classes, "classes", 2L)
  check_count(draws, "draws", 0L)
  if (!is.function(using)) {
    refuse("bad_argument", "{.arg using} must be a fitting function.")
  }
  check_passed_on(list(...), using, "data")
  arguments <- list(model = model, classes = classes, ...)
  function(data) {
    fit <- do.call(using, c(arguments, list(data = data)))
    smaller <- without_first_class(as_mixture(fit, spurious = TRUE))
    c(
      list(LMR = lmr_table(fit, smaller)$p.value[2L]),
      if (draws > 0L) list(BLRT = blrt(fit, draws)$p.value),
      list(BIC = fit$results$converged && stats::BIC(fit) < stats::BIC(smaller))
    )
  }
}

#' The test's p-value and the BIC's verdict for the fuller model; `NA` unless both converged
#' @param wide,narrow Fits.
#' @noRd
compare_pair <- function(wide, narrow) {
  test <- difference_test(wide, narrow)
  found <- c(
    if (test$df.diff > 0L) list("Difference test" = test$p.value),
    if (!is_least_squares(wide$options)) list(BIC = stats::BIC(wide) < stats::BIC(narrow))
  )
  replace(found, !(wide$results$converged && narrow$results$converged), NA)
}
