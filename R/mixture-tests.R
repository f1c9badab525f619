#' Test a mixture against the one with a class fewer
#'
#' Both tests drop the fit's first class and fit that model afresh. Their statistic is twice the
#' difference in log-likelihood, which does not have a chi-square distribution. It is 0, and the
#' p-value 1, for a fit in which a class has collapsed or repeats another.
#'
#' `lmr_test()` refers it to a weighted sum of chi-squares (Vuong; Lo, Mendell and Rubin), as Mplus
#' does, both as it is and with their adjustment.
#'
#' `blrt()` refers it to its values in data drawn from the smaller model, in which each person
#' keeps their missing pattern, times and covariates. Both models are searched from random starts
#' in every draw. The p-value is (1 + draws at or above the statistic) / (1 + draws). A draw in
#' which the smaller model has no proper solution is left out, and counted.
#'
#' @param fit The result of a fitting function that was given two or more `classes`.
#' @param draws A whole number of bootstrap samples.
#' @param starts How many random starts each bootstrap sample gets, as a whole number.
#' @return A data frame with `statistic`, `df` (the difference in parameters) and `p.value`.
#'   `lmr_test()` has a row for each `test`, and the `mean` and `sd` of the reference distribution.
#'   `blrt()` has the `draws` that it used and those that `failed`; `tidy(x, details = TRUE)` has
#'   every draw's statistic.
#' @examples
#' set.seed(1)
#' children <- panel(simulated_externalizing, id = "id", times = c(0, 2, 3, 4))
#' fit <- sogmm(list(externalizing = c("mother", "father", "teacher")), children, classes = 2)
#' lmr_test(fit)
#' blrt(fit, draws = 19)
#' @export
lmr_test <- function(fit) {
  fit <- as_testable(fit)
  smaller <- without_first_class(fit)
  new_report(
    lmr_table(fit, smaller),
    describe_class_test("Lo-Mendell-Rubin test", fit),
    comparison_notes(fit, smaller)
  )
}

#' @param fit Any object.
#' @noRd
as_testable <- function(fit) {
  check_combination(as_fit(fit), "class_tests")
  as_mixture(fit, spurious = TRUE)
}

#' @param name A string.
#' @param fit A mixture's fit.
#' @noRd
describe_class_test <- function(name, fit) {
  paste(name, "of", fit$classes, "classes against", fit$classes - 1L)
}

#' @param fit,smaller Fits.
#' @noRd
comparison_notes <- function(fit, smaller) {
  c(
    describe_problems(fit),
    paste("With a class fewer:", describe_problems(smaller), recycle0 = TRUE),
    if (likelihood_ratio(fit, smaller) < -0.01) {
      "The smaller model fits better: give this one more `starts`."
    }
  )
}

#' @inheritParams comparison_notes
#' @noRd
likelihood_ratio <- function(fit, smaller) {
  # A class that collapses or repeats another is no gain.
  if (!fit$results$converged) {
    return(0)
  }
  2 * (fit$results$log_likelihood - smaller$results$log_likelihood)
}

#' @inheritParams comparison_notes
#' @noRd
lmr_weights <- function(fit, smaller) {
  # Scores times a root of the sandwich, so that the eigenvalues come from well-scaled matrices.
  whitened <- function(fit) {
    scores <- call_engine(
      "score",
      list(estimates = list(model = engine_model(fit), theta = fit$results$theta)),
      fit,
      model_data(fit)
    )$scores
    covariance <- fit$results$covariance
    scores <- scores[!is.na(scores[, 1L]), , drop = FALSE]
    if (!is_mixture(fit)) {
      covariance <- crossprod(scores %*% covariance)
    }
    # A parameter that the constraints set has no variance.
    sds <- sqrt(replace(diag(covariance), diag(covariance) == 0, 1))
    parts <- eigen(covariance / tcrossprod(sds), symmetric = TRUE)
    scores %*% (sds * parts$vectors * rep(sqrt(pmax(parts$values, 0)), each = length(sds)))
  }
  sizes <- c(length(fit$results$theta), length(smaller$results$theta))
  products <- crossprod(cbind(whitened(fit), whitened(smaller)))
  Re(eigen(rep(c(1, -1), sizes) * products, only.values = TRUE)$values)
}

#' @inheritParams comparison_notes
#' @noRd
lmr_table <- function(fit, smaller) {
  weights <- if (fit$results$converged) lmr_weights(fit, smaller) else NA_real_
  df <- count_parameters(fit) - count_parameters(smaller)
  statistic <- likelihood_ratio(fit, smaller) / c(1, 1 + 1 / (df * log(stats::nobs(fit))))
  data.frame(
    test = c("VLMR", "adjusted LMR"),
    statistic,
    df,
    mean = sum(weights),
    sd = sqrt(2 * sum(weights^2)),
    p.value = if (anyNA(weights)) 1 else vapply(statistic, weighted_chisq_tail, 0, weights)
  )
}

#' The chance that a weighted sum of chi-squares exceeds a value, by Imhof's integral
#' @param value A number.
#' @param weights A numeric vector, of either sign.
#' @noRd
weighted_chisq_tail <- function(value, weights) {
  value <- value / max(abs(weights))
  weights <- weights / max(abs(weights))
  # Far out the integrand oscillates too fast, and Chernoff's bound is already negligible.
  exponent <- function(t) -t * value - sum(log1p(-2 * t * weights)) / 2
  bound <- exp(stats::optimize(exponent, c(0, 0.5))$objective)
  if (bound < 1e-6) {
    return(bound)
  }
  integrand <- function(u) {
    scaled <- outer(weights, u)
    sin((colSums(atan(scaled)) - value * u) / 2) / (u * exp(colSums(log1p(scaled^2)) / 4))
  }
  area <- stats::integrate(
    integrand,
    0,
    Inf,
    subdivisions = 5000L,
    rel.tol = 1e-7,
    stop.on.error = FALSE
  )
  min(max(0.5 + area$value / pi, 0), bound, 1)
}

#' @rdname lmr_test
#' @export
blrt <- function(fit, draws = 100L, starts = 10L) {
  fit <- as_testable(fit)
  check_count(draws, "draws", 1L, 1e6)
  check_count(starts, "starts", 2L, 1e5)
  smaller <- without_first_class(fit)
  whole <- with_absent_free(fit)
  later <- class_of(whole$table$group, fit) > 1L
  problem <- engine_problem(whole, draw_seed())
  kept <- whole$table$parameter[later] > 0L
  problem$theta[whole$table$parameter[later][kept]] <-
    (estimated_values(smaller) / whole$table$value[later])[kept]
  problem$settings$starts <- starts
  request <- list(problem = problem, draws = draws)
  drawn <- call_engine("class_bootstrap", request, fit, model_data(fit))$statistics
  statistic <- likelihood_ratio(fit, smaller)
  used <- sum(!is.na(drawn))
  table <- data.frame(
    statistic,
    df = count_parameters(fit) - count_parameters(smaller),
    draws = used,
    failed = draws - used,
    p.value = if (used > 0L) (1 + sum(drawn >= statistic, na.rm = TRUE)) / (1 + used) else NA_real_
  )
  new_report(
    table,
    describe_class_test("Bootstrap likelihood ratio test", fit),
    comparison_notes(fit, smaller),
    data.frame(draw = seq_len(draws), statistic = drawn)
  )
}
