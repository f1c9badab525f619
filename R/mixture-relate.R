#' Relate a mixture's classes to other variables
#'
#' The classes stay as they were fitted, and the uncertainty of each person's class is corrected
#' for. `predictors` enter one multinomial logit, by the two-step estimator of Bakk and Kuha. Each
#' of the `outcomes` is compared over classes with the weights of Bolck, Croon and Hagenaars (BCH),
#' under proportional assignment, which assume nothing about its distribution. Both methods assume
#' that within a class the variable is unrelated to the model's items.
#'
#' The mixture's estimates are uncertain too, so the standard errors add their variance, by the
#' delta method, to the second step's sandwich. They are larger than those of Mplus, which takes the
#' error rates as known. In simulations of two to five classes with an entropy of .6, the 95%
#' intervals cover about 95% of the time. With less separated classes they may cover less.
#'
#' The fit's sampling weights and clusters apply here too.
#' Persons who lack a variable are left out of its analysis, and counted.
#'
#' @param fit The result of a fitting function that was given two or more `classes`.
#' @param predictors,outcomes One-sided formulas in the columns of the fit's data. Factors, text
#'   and logical columns are categories. With both, each outcome's class means are adjusted to the
#'   predictors' means, by one slope for all classes. With neither, the result is that of the fit's
#'   own `class_predictors`.
#' @param draws `NULL`, or a whole number of bootstrap refits of the mixture, whose variance then
#'   replaces the delta method's. The resamples follow from the fit's own seed.
#' @param reference The number of a class, with which each other class is then compared.
#' @param pairs `TRUE` or `FALSE`: whether to compare every pair of classes.
#' @param data A data frame or a [panel()]: the fit's data, with the columns that the formulas name.
#'   A fit stores only its model's columns; by default, others come from the data that its call
#'   named, which must be unchanged.
#' @return A data frame with `term`, `class`, `estimate`, `std.error`, and a 95% Wald interval from
#'   `conf.low` to `conf.high`.
#' * For predictors, the estimate is the change in log odds against the last class. It has a z
#'   `statistic` and its `p.value`. The `odds.ratio` has its interval from `odds.ratio.low` to
#'   `odds.ratio.high`.
#' * For outcomes, the estimate is the class's mean, or its share in a `category`. A share's error
#'   and interval count one more person in and one out of the category, as Agresti and Caffo advise.
#'   Shares and their limits are kept between 0 and 1.
#' * With `reference` or `pairs`, each row compares a `class` with the one in `versus`. Outcomes
#'   then have the differences, with their tests. Pairs also have `p.holm`, which is adjusted for
#'   their number.
#'
#' `tidy(x, details = TRUE)` has each variable's Wald test that the classes do not differ. It takes
#' the mixture's estimates as known, since they do not matter when the classes are alike.
#' @references Bakk, Z., & Kuha, J. (2018). Two-step estimation of models between latent classes and
#'   external variables. *Psychometrika, 83*(4), 871-892. \doi{10.1007/s11336-017-9592-7}
#'
#'   Bolck, A., Croon, M., & Hagenaars, J. (2004). Estimating latent structure models with
#'   categorical variables. *Political Analysis, 12*(1), 3-27. \doi{10.1093/pan/mph001}
#' @examples
#' set.seed(1)
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' fit <- sogmm(list(externalizing = c("mother", "father", "teacher")), children, classes = 2)
#' relate_classes(fit, predictors = ~sex)
#' relate_classes(fit, outcomes = ~ grade + sex)
#' relate_classes(fit, ~sex, outcomes = ~grade, pairs = TRUE)
#' @export
relate_classes <- function(
  fit,
  predictors = NULL,
  outcomes = NULL,
  draws = NULL,
  reference = NULL,
  pairs = FALSE,
  data = NULL
) {
  fit <- as_mixture(fit)
  compared <- compared_classes(fit$classes, reference, pairs)
  if (is.null(predictors) && is.null(outcomes)) {
    return(own_class_predictors(fit, compared, pairs))
  }
  if (!is.null(draws)) {
    check_count(draws, "draws", 20L, 1e5)
  }
  formulas <- Filter(length, list(predictors = predictors, outcomes = outcomes))
  variables <- unlist(lapply(Map(one_sided, formulas, names(formulas)), all.vars))
  source <- resolve_fit_columns(fit, variables, data)
  first_step <- build_first_step(fit)
  persons <- first_step$persons
  predictors <- describe_predictors(predictors, source, "predictors")
  design <- build_predictor_design(predictors, source, persons$is_used)
  if (is.null(outcomes)) {
    steps <- list(build_predictor_step(design, persons, compared, fit$classes))
    title <- paste0(
      "Two-step predictors: log odds",
      if (is.null(compared)) paste(" against class", fit$classes)
    )
  } else {
    frame <- predictor_frame(one_sided(outcomes, "outcomes"), source)
    if (length(frame) == 0L) {
      refuse("bad_argument", "{.arg outcomes} names no variable.")
    }
    steps <- lapply(names(frame), function(name) {
      build_outcome_step(frame[[name]], name, design, persons, compared, fit$classes)
    })
    title <- paste0(
      "Outcomes by class, with BCH weights",
      if (!is.null(predictors)) paste(", adjusted for", name_list(predictors$names))
    )
  }
  results <- run_second_steps(steps, fit, first_step, draws)
  new_report(
    with_adjusted_pairs(results$estimates, pairs),
    title,
    format_relation_notes(results, fit, draws),
    results$tests,
    "Wald tests that the classes do not differ",
    kind = "relation"
  )
}

#' The joined `estimates` and `tests` of some second steps, and the refits' `failure_count`
#' @param steps A list. Each has the functions `compute_estimates(memberships)`, which returns a
#'   vector, and `build_tables(memberships, first_step_covariance)`.
#' @param first_step A list, as `build_first_step()` returns it.
#' @inheritParams relate_classes
#' @noRd
run_second_steps <- function(steps, fit, first_step, draws) {
  compute_estimates <- function(memberships) {
    lapply(steps, function(step) step$compute_estimates(memberships))
  }
  memberships <- first_step$compute_memberships(fit$results$theta)
  estimates <- compute_estimates(memberships)
  covariance <- compute_first_step_covariance(
    fit,
    function(theta) unlist(compute_estimates(first_step$compute_memberships(theta))),
    draws
  )
  step_indices <- rep(seq_along(steps), lengths(estimates))
  tables <- lapply(seq_along(steps), function(index) {
    rows <- step_indices == index
    steps[[index]]$build_tables(memberships, covariance[rows, rows, drop = FALSE])
  })
  list(
    estimates = do.call(rbind, lapply(tables, `[[`, "estimates")),
    tests = do.call(rbind, lapply(tables, `[[`, "tests")),
    failure_count = attr(covariance, "failure_count")
  )
}

#' @param results A list, as `run_second_steps()` returns it.
#' @inheritParams relate_classes
#' @noRd
format_relation_notes <- function(results, fit, draws) {
  dropped <- stats::nobs(fit) - results$tests$nobs
  notes <- paste0(
    "Dropped ",
    format_count(dropped),
    " persons from the analysis of ",
    results$tests$term,
    "."
  )
  failures <- if (isTRUE(results$failure_count > draws / 20)) {
    paste(
      results$failure_count,
      "of",
      draws,
      "refits had no proper solution, so the intervals may be too narrow."
    )
  }
  c(notes[dropped > 0], failures)
}

#' @param term A string.
#' @param estimates A numeric vector that is 0 under the hypothesis.
#' @param covariance Its covariance matrix.
#' @param nobs A count.
#' @noRd
wald_test <- function(term, estimates, covariance, nobs) {
  sds <- sqrt(diag(covariance))
  testable <- isTRUE(all(sds > 0)) && rcond(covariance / tcrossprod(sds)) > 1e-12
  statistic <- if (testable) {
    stats::mahalanobis(estimates / sds, FALSE, covariance / tcrossprod(sds))
  } else {
    NA_real_
  }
  data.frame(
    term,
    nobs,
    statistic,
    df = length(estimates),
    p.value = upper_tail(statistic, length(estimates))
  )
}
