# Predictors of a mixture's classes, by the two-step estimator of Bakk and Kuha (2018): a
# multinomial logit in which each class's likelihood of a person's scores is held fixed.

#' A matrix of the constant and the predictors by persons, with each predictor's `variable`
#' @param predictors A list, as `describe_predictors()` returns it, or `NULL`.
#' @param source Scores.
#' @param is_used A logical vector: the persons whom the mixture used.
#' @noRd
build_predictor_design <- function(predictors, source, is_used) {
  columns <- if (!is.null(predictors)) predictor_columns(predictors, source)
  design <- do.call(rbind, c(list("(Intercept)" = rep(1, source$rows)), columns))
  check_independent(design[, is_used & !is.na(colSums(design)), drop = FALSE])
  structure(design, variable = attr(columns, "variable"))
}

#' @param design A numeric matrix of predictors by persons.
#' @noRd
check_independent <- function(design) {
  if (!all(is.finite(design)) || qr(t(design))$rank < nrow(design)) {
    refuse(
      "bad_variable",
      "One of {.val {rownames(design)[-1L]}} is infinite, constant, or repeats the others."
    )
  }
}

#' The second step for predictors, as `run_second_steps()` takes it
#' @param design A matrix, as `build_predictor_design()` returns it.
#' @param persons A list, as in `build_first_step()`.
#' @inheritParams class_contrasts
#' @noRd
build_predictor_step <- function(design, persons, compared, classes) {
  variables <- attr(design, "variable")
  is_used <- persons$is_used & !is.na(colSums(design))
  persons <- take_rows(persons, is_used)
  design <- design[, is_used, drop = FALSE]
  fit_logit <- function(memberships) {
    request <- list(
      predictors = engine_matrix(design),
      likelihoods = engine_matrix(t(memberships$likelihoods[is_used, , drop = FALSE])),
      weights = persons$weight,
      clusters = persons$cluster
    )
    call_engine("two_step", request)
  }
  build_tables <- function(memberships, first_step_covariance) {
    logit <- fit_logit(memberships)
    undetermined <- if (logit$converged) logit$undetermined else TRUE
    covariance <- logit$covariance
    covariance[undetermined, ] <- covariance[, undetermined] <- NA
    if (anyNA(covariance)) {
      warn(
        "undetermined",
        "A predictor all but separates the classes, so its odds are not determined."
      )
    }
    odds <- contrasted(
      list(estimate = logit$theta, covariance = covariance + first_step_covariance),
      odds_contrasts(compared, classes, nrow(design))
    )
    variable <- rep_len(c(NA, variables), length(logit$theta))
    tests <- lapply(unique(variables), function(name) {
      indices <- which(variable == name)
      block <- covariance[indices, indices, drop = FALSE]
      wald_test(name, logit$theta[indices], block, sum(is_used))
    })
    list(
      estimates = odds_table(rownames(design), compared, compute_wald_columns(odds)),
      tests = do.call(rbind, tests)
    )
  }
  list(
    compute_estimates = function(memberships) fit_logit(memberships)$theta,
    build_tables = build_tables
  )
}
