# The test of fit: its p-value, its name, and the notes on it. Each function takes `fit`, a fit.

test_method_names <- c(
  chisq = "the chi-square distribution",
  bartlett = "a Bartlett-corrected test",
  satterthwaite = "Satterthwaite's approximation",
  score = "a score test",
  sign_flip = "a sign-flip test over the clusters"
)

#' The p-value against the saturated model; `NA` without a test
#' @param fit A fit.
#' @noRd
fit_p_value <- function(fit) {
  fit$results$indices$p_value %||% NA_real_
}

#' The name of the test that gives that p-value; `NULL` without a test
#' @inheritParams fit_p_value
#' @noRd
get_test_name <- function(fit) {
  if (!is.na(fit_p_value(fit))) test_method_names[[fit$results$indices$method]]
}

#' Lines with the statistic and the p-value of fit; `NULL` without either
#' @inheritParams fit_p_value
#' @param indices A data frame, as `glance()` returns it.
#' @noRd
describe_tests <- function(fit, indices) {
  p_value <- if (!is.na(indices$p.value)) {
    paste(describe_p(indices$p.value), "by", get_test_name(fit))
  }
  if (is.na(indices$chisq)) {
    return(if (!is.null(p_value)) paste0("Test of fit on ", indices$df, " df, ", p_value))
  }
  is_scaled <- indices$chisq != indices$chisq.unscaled
  statistic <- paste0(
    if (is_scaled) "Scaled chi-square " else "Chi-square ",
    format_fixed(indices$chisq),
    " on ",
    indices$df,
    " df"
  )
  paste0(
    paste(c(statistic, p_value), collapse = ", "),
    if (is_scaled) paste0(" (unscaled chi-square ", format_fixed(indices$chisq.unscaled), ")")
  )
}

#' A line with the indices of fit; `NULL` without any
#' @inheritParams describe_tests
#' @noRd
describe_indices <- function(fit, indices) {
  if (!is.na(indices$rmsea)) {
    sprintf(
      "%s %.3f, TLI %.3f, RMSEA %.3f (90%% CI %.3f to %.3f)%s",
      if (fit$results$indices$robust && !is_least_squares(fit$options)) {
        "Robust indices: CFI"
      } else {
        "CFI"
      },
      indices$cfi,
      indices$tli,
      indices$rmsea,
      indices$rmsea.conf.low,
      indices$rmsea.conf.high,
      if (is.na(indices$srmr)) "" else sprintf(", SRMR %.3f", indices$srmr)
    )
  }
}

#' Notes for a p-value over clusters, and for indices that do not follow from the chi-square
#' @inheritParams fit_p_value
#' @noRd
describe_test_method <- function(fit) {
  indices <- fit$results$indices
  c(
    if (identical(indices$method, "sign_flip")) {
      paste(
        "The p-value is from a sign-flip test over",
        format_count(fit$results$counts$clusters),
        "clusters, because the chi-square distribution would reject too often."
      )
    },
    if (isTRUE(indices$calibrated)) {
      paste(
        "The CFI, TLI and RMSEA are computed from the statistic behind the p-value, because",
        if (is.na(indices$chisq)) {
          "these data give no chi-square against the saturated model."
        } else {
          "the chi-square overstates the misfit in these data."
        }
      )
    }
  )
}

#' Why a converged fit has no test, named by the warning's class; otherwise `NULL`
#' @inheritParams fit_p_value
#' @noRd
describe_missing_test <- function(fit) {
  indices <- fit$results$indices
  if (!fit$results$converged || !isTRUE(is.na(indices$chisq) & is.na(indices$p_value))) {
    return(NULL)
  }
  if (!is.na(indices$chisq_unscaled)) {
    c(
      no_scaled_test = paste(
        "There is no scaled test of fit: it needs many more persons than parameters and, with",
        "missing data, at most 100 outcomes."
      )
    )
  } else if (!is_untested(fit)) {
    c(
      no_saturated_model = paste(
        "There is no test of fit: too few persons have some of the variables together for the",
        "saturated model to be estimated."
      )
    )
  }
}
