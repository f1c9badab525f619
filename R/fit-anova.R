#' Compare nested models
#'
#' Sorts the models from the least to the most restricted, and tests each against the last one
#' before it that has more parameters, by the likelihood ratio. So AE and CE twin models are both
#' tested against ACE. The models must be fitted to the same data. That they are nested is for you
#' to judge.
#'
#' A fit that did not converge has no test. If a model fits worse than one with fewer parameters,
#' it is first fitted again from that one's estimates.
#'
#' Under MLR the ratio is scaled by the Satorra-Bentler method. Under WLSMV and ULSMV the test
#' is Satorra's, scaled and shifted.
#'
#' The p-value is the statistic's chi-square probability wherever that keeps its level. In three
#' cases it would reject true models too often, and a note names the test that is used instead:
#' * A factor is weak, as factors of change often are. The p-value is then that of the score test,
#'   which needs only the restricted model, if that is clearly larger. If the larger model adds a
#'   factor, it comes from a parametric bootstrap, which gives the same result on every run and can
#'   take some seconds.
#' * The models have different numbers of exploratory factors. The p-value is that of the smaller
#'   model's own test of fit.
#' * The data have clusters. The p-value comes from flipping the signs of the clusters' scores.
#'
#' @param object,... Fits. A single fit is compared with the saturated model.
#' @param test A string, `"Chisq"` or `"LRT"`: the two names that other models give this test.
#' @return A data frame with a row for each fit: `model`, `npar`, `AIC`, `BIC`, `chisq` and `df`,
#'   then the difference test's `statistic`, `df.diff` and `p.value`.
#' @examples
#' free <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' equal <- update(free, equal_loadings = 0:2)
#' anova(free, equal)
#' @export
anova.longfactor_fit <- function(object, ..., test = "Chisq") {
  check_choice(test, "test", c("Chisq", "LRT"))
  fits <- c(if (!missing(object)) list(object), list(...))
  check_known(setdiff(names(Filter(function(fit) !inherits(fit, "longfactor_fit"), fits)), ""))
  fits <- lapply(fits, as_fit)
  check_same_method(fits)
  check_same_data(fits)
  if (length(unique(lapply(fits, function(fit) max(1L, fit$classes)))) > 1L) {
    refuse(
      "bad_argument",
      "The chi-square distribution does not hold between numbers of classes.",
      i = "Use {.fn lmr_test}, {.fn blrt} or {.fn compare_classes}."
    )
  }
  written <- utils::tail(as.list(substitute(list(object, ...))), length(fits))
  names <- ifelse(vapply(written, is.name, NA), paste(written), paste("Model", seq_along(fits)))
  names[nzchar(names(fits) %||% "")] <- names(fits)[nzchar(names(fits))]
  sorted <- order(-vapply(fits, count_parameters, 0))
  names <- names[sorted]
  references <- find_references(fits[sorted])
  fits <- restart_from_nested(fits[sorted], references)
  fields <- c("npar", "AIC", "BIC", "chisq", "df", "converged")
  fitted <- do.call(rbind, lapply(fits, function(fit) glance(fit)[fields]))
  fitted$model <- unname(names)
  if (length(fits) == 1L) {
    check_combination(fits[[1L]], "own_test")
    saturated <- fitted
    saturated[c("model", "npar", "AIC", "BIC", "chisq", "df")] <-
      list("Saturated", fitted$npar + fitted$df, NA, NA, 0, 0)
    fitted <- rbind(saturated, fitted)
  }
  tests <- if (length(fits) == 1L) {
    own <- glance(fits[[1L]])
    list(
      columns = data.frame(statistic = own$chisq, df.diff = own$df, p.value = own$p.value),
      notes = describe_test_method(fits[[1L]])
    )
  } else {
    difference_tests(fits, fitted$model[-1L], references)
  }
  table <- cbind(fitted[c("model", "npar", "AIC", "BIC", "chisq", "df")], rbind(NA, tests$columns))
  worse <- which(table$statistic < -1e-4 & table$df.diff > 0)
  table$p.value[worse] <- NA
  unconverged <- if (!all(fitted$converged)) {
    paste0(
      "No test involves ",
      name_list(names[!utils::tail(fitted$converged, length(fits))]),
      ", which did not converge."
    )
  }
  if (!is.null(unconverged)) {
    warn("not_converged", unconverged)
  }
  notes <- c(
    if (length(worse) > 0L) "A model with more parameters fits worse: they are not nested.",
    if (any(table$df.diff %in% 0)) "Models with equal df are not nested: compare AIC and BIC.",
    paste0(names[-1L], " is tested against ", names[references], ".", recycle0 = TRUE)[
      references != seq_along(references)
    ],
    paste0(
      names[attr(fits, "restarted")],
      " had stopped short of its best solution, and was fitted again from a smaller model's.",
      recycle0 = TRUE
    ),
    tests$notes,
    unconverged,
    if (any(lengths(lapply(fits, function(fit) fit$results$binding)) > 0L)) {
      "An inequality holds a fit on its limit, where the chi-square distribution is approximate."
    },
    if (fixes_variance(fits)) {
      "One model fixes a variance at its boundary of 0, which makes the p-value conservative."
    }
  )
  new_report(table, notes = notes, kind = "tests")
}

#' Whether one fit fixes at 0, or omits, a variance that another estimates
#' @param fits A list of fits.
#' @noRd
fixes_variance <- function(fits) {
  variances <- function(fit, free) {
    table <- fit$table
    keep <- if (free) table$parameter > 0L else table$parameter == 0L & table$value == 0
    # An autoregressive part takes over its item's residual variance.
    serial <- c(table$lhs[table$role == "serial"], table$rhs[table$role == "spreads"])
    keep <- keep & !table$lhs %in% serial
    row_keys(table)[table$op == "~~" & table$lhs == table$rhs & keep]
  }
  parts <- function(fit) c(fit$design$parts, identical(fit$design$limitation, "qualitative"))
  length(unique(lapply(fits, parts))) > 1L ||
    any(unlist(lapply(fits, variances, FALSE)) %in% unlist(lapply(fits, variances, TRUE)))
}

#' Fits share their data if their samples have the same sizes and moments, under any names
#' @param fits A list of fits.
#' @noRd
check_same_data <- function(fits) {
  # Persons' own predictors leave no sample moments that other models would share.
  by_moments <- !any(vapply(fits, function(fit) "linear" %in% fit$table$curve, NA))
  fingerprint <- function(fit) {
    results <- fit$results
    variances <- if (is_normal(fit) && by_moments) {
      unlist(lapply(results$sample, function(group) diag(group$cov)))
    } else {
      # A latent response has the variance that its model gives it, so the scores themselves count.
      vapply(model_data(fit)$columns, function(own) sum((own + 1)^2, na.rm = TRUE), 0)
    }
    saturated <- (if (is_normal(fit)) results$indices$saturated_log_likelihood) %||% NA
    c(sort(results$counts$persons), length(fit$variables$outcomes), saturated, sort(variances))
  }
  prints <- lapply(fits, fingerprint)
  groups <- length(fits[[1L]]$results$sample)
  for (other in prints[-1L]) {
    first <- prints[[1L]]
    # Moments from EM agree less closely than its log-likelihood does.
    tolerance <- c(rep(0, groups + 1L), 1e-7, rep(1e-3, length(first) - groups - 2L))
    if (
      length(other) != length(first) ||
        any(abs(other - first) > tolerance * abs(first), na.rm = TRUE)
    ) {
      refuse(
        "different_data",
        "The models were fitted to different data.",
        x = "They have {vapply(fits, stats::nobs, 0)} persons.",
        x = "They have {lengths(lapply(fits, observed_names))} variables.",
        i = "Use the same persons, groups and variables in each.",
        i = "To test a predictor, keep it and fix its effect, as in
          {.code update(fit, constraints = \"`y~x` == 0\")}; {.fn coef} gives the names."
      )
    }
  }
}
