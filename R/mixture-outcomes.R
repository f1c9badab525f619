# Outcomes of a mixture's classes, by the weights of Bolck, Croon and Hagenaars (2004) with
# proportional assignment. They need no assumption about an outcome's distribution.

#' The second step for one outcome, as `run_second_steps()` takes it
#' @param outcome A vector.
#' @param name A string.
#' @inheritParams build_predictor_step
#' @noRd
build_outcome_step <- function(outcome, name, design, persons, compared, classes) {
  is_used <- !is.na(outcome) & persons$is_used & !is.na(colSums(design))
  if (NCOL(outcome) > 1L || length(unique(outcome[is_used])) < 2L || any(is.infinite(outcome))) {
    refuse("bad_variable", "{.val {name}} must be one column of finite values that differ.")
  }
  cases <- take_rows(persons, is_used)
  is_categorical <- !is.numeric(outcome)
  if (is_categorical) {
    categories <- levels(factor(outcome[is_used]))
    check_limit(length(categories), "categories")
    cases$values <- outer(as.character(outcome[is_used]), categories, "==")
  } else {
    check_missing_codes(stats::setNames(list(outcome), name))
    categories <- NA_character_
    cases$values <- matrix(outcome[is_used])
  }
  check_independent(design[, is_used, drop = FALSE])
  covariates <- t(design[-1L, is_used, drop = FALSE])
  covariates <- sweep(covariates, 2L, colSums(cases$weight * covariates) / sum(cases$weight))
  cases$covariates <- sweep(covariates, 2L, sqrt(colMeans(covariates^2)), "/")

  fit_means <- function(memberships, is_smoothed) {
    cases$posteriors <- memberships$posteriors[is_used, , drop = FALSE]
    # An assignment that followed a person's group or class predictors would be related to the
    # outcome within a class, so all persons are assigned with the same priors.
    sizes <- colSums(cases$weight * cases$posteriors)
    joint <- sweep(memberships$likelihoods[is_used, , drop = FALSE], 2L, sizes, "*")
    cases$assignments <- joint / rowSums(joint)
    fit_class_means(if (is_smoothed) add_pseudo_observations(cases) else cases, name)
  }
  build_tables <- function(memberships, first_step_covariance) {
    means <- fit_means(memberships, FALSE)
    smoothed <- fit_means(memberships, is_categorical)
    smoothed$covariance <- smoothed$covariance + first_step_covariance
    list(
      estimates = build_outcome_table(name, categories, means$estimate, smoothed, compared),
      tests = test_class_means(name, means, classes, sum(is_used))
    )
  }
  list(
    compute_estimates = function(memberships) fit_means(memberships, is_categorical)$estimate,
    build_tables = build_tables
  )
}

#' Add a person in and a person out of every category to each class (Agresti and Caffo, 2000)
#'
#' The Wald interval of a rare share is too short without them.
#' @inheritParams fit_class_means
#' @noRd
add_pseudo_observations <- function(cases) {
  classes <- ncol(cases$posteriors)
  count <- 2L * classes
  memberships <- diag(classes)[rep(seq_len(classes), each = 2L), ]
  list(
    values = rbind(cases$values, matrix(0:1, count, ncol(cases$values))),
    covariates = rbind(cases$covariates, matrix(0, count, ncol(cases$covariates))),
    posteriors = rbind(cases$posteriors, memberships),
    assignments = rbind(cases$assignments, memberships),
    weight = c(cases$weight, rep(1, count)),
    cluster = if (!is.null(cases$cluster)) c(cases$cluster, -seq_len(count))
  )
}

#' The classes' means at the covariates' means, variable by variable, and their sandwich covariances
#'
#' They come from a regression in which each person is in every class, with that class's BCH weight.
#' The sandwich includes the sampling variation of the error rates from which those weights come.
#' @param cases A list with each person's `weight` and any `cluster`, and matrices with a row for
#'   each: `values`, centred `covariates`, `posteriors` and proportional `assignments`.
#' @param name A string: the outcome's name.
#' @noRd
fit_class_means <- function(cases, name) {
  weight <- cases$weight
  covariates <- cases$covariates
  posteriors <- cases$posteriors
  sizes <- colSums(weight * posteriors)
  error_rates <- crossprod(weight * posteriors, cases$assignments) / sizes
  if (!all(is.finite(error_rates)) || rcond(error_rates) < 1e-10) {
    refuse(
      "too_many_classes",
      "The classes cannot be told apart among the persons who have {.val {name}}."
    )
  }
  bch_weights <- cases$assignments %*% solve(error_rates)
  classes <- seq_along(sizes)
  covariate_sums <- crossprod(weight * bch_weights, covariates)
  inverse <- solve(rbind(
    cbind(diag(sizes), covariate_sums),
    cbind(t(covariate_sums), crossprod(covariates, weight * covariates))
  ))
  coefficients <- inverse %*% crossprod(weight * cbind(bch_weights, covariates), cases$values)
  adjusted <- cases$values - covariates %*% coefficients[-classes, , drop = FALSE]
  influence <- lapply(seq_len(ncol(adjusted)), function(column) {
    means <- coefficients[classes, column]
    weighted_mean <- drop(bch_weights %*% means)
    rate_term <- (posteriors * outer(weighted_mean, means, "-")) %*% (covariate_sums / sizes)
    scores <- cbind(
      bch_weights * drop(adjusted[, column] - posteriors %*% means),
      covariates * (adjusted[, column] - weighted_mean) + rate_term
    )
    weight * scores %*% inverse[, classes]
  })
  influence <- do.call(cbind, influence)
  if (!is.null(cases$cluster)) {
    influence <- rowsum(influence, cases$cluster)
    influence <- influence * sqrt(nrow(influence) / (nrow(influence) - 1))
  }
  list(estimate = c(coefficients[classes, ]), covariance = unname(crossprod(influence)))
}

#' @param means A list, as `fit_class_means()` returns it.
#' @param classes,nobs Counts.
#' @inheritParams fit_class_means
#' @noRd
test_class_means <- function(name, means, classes, nobs) {
  # The last category follows from the others.
  count <- length(means$estimate) / classes
  tested <- diag(count)[seq_len(max(1L, count - 1L)), , drop = FALSE]
  differences <- contrasted(means, kronecker(tested, cbind(diag(classes - 1L), -1)))
  wald_test(name, differences$estimate, differences$covariance, nobs)
}

#' @param categories A character vector, or `NA` for a numeric outcome.
#' @param estimate A numeric vector, with the classes varying fastest.
#' @param smoothed A list: the `estimate` on which intervals are centred, and its `covariance`.
#' @inheritParams build_outcome_step
#' @noRd
build_outcome_table <- function(name, categories, estimate, smoothed, compared) {
  classes <- length(estimate) / length(categories)
  is_share <- !anyNA(categories)
  if (is_share) {
    # Negative weights may carry a share below 0.
    estimate <- c(proportions(matrix(pmax(estimate, 0), classes), 1L))
  }
  contrast <- if (is.null(compared)) diag(classes) else class_contrasts(compared, classes)
  contrast <- kronecker(diag(length(categories)), contrast)
  columns <- compute_wald_columns(contrasted(smoothed, contrast))
  columns$estimate <- drop(contrast %*% estimate)
  if (is_share) {
    minimum <- if (is.null(compared)) 0 else -1
    columns$conf.low <- pmax(pmin(columns$conf.low, columns$estimate), minimum)
    columns$conf.high <- pmin(pmax(columns$conf.high, columns$estimate), 1)
  }
  if (is.null(compared)) {
    columns$statistic <- NULL
  } else {
    columns$p.value <- 2 * stats::pnorm(-abs(columns$statistic))
  }
  data.frame(
    term = name,
    category = rep(categories, each = nrow(contrast) / length(categories)),
    compared %||% list(class = seq_len(classes)),
    columns
  )
}
