#' Estimates and fit indices as data frames
#'
#' @param x The result of a fitting function, such as [sogmm()] or [fit_sem()].
#' @param conf.int `TRUE` or `FALSE`: whether to add confidence intervals.
#' @param conf.level The confidence level, as a number between 0 and 1.
#' @param method A string: `"wald"`, `"profile"` or `"bootstrap"`, the kind of interval, as in
#'   [confint()][confint.longfactor_fit()]. The default is Wald's, but a twin model's shares are
#'   profiled. The errors and tests are Wald's with every method.
#' @param draws A whole number of bootstrap samples, by default as many as `confint()` takes.
#' @param ... Not used.
#' @return `tidy()` has a row for each term of the model and each defined parameter:
#' * `lhs`, `op`, `rhs`: the term in lavaan's notation, with its `label`; its `group` or `class` if
#'   there are several (with both, only the classes' log odds have a `group`); and, for [mmod()],
#'   its `order` (`NA` for a term that spans orders).
#' * `estimate`, `std.error`, `statistic`, `p.value`: the Wald test. The last three are `NA` for
#'   a fixed term, for one that the constraints set, and for one on the `boundary`.
#' * `odds.ratio`, for the predictors of a class (whose `lhs` is `.class`) against the last class.
#' * `std.all`, `std.all.error`: the completely standardised estimate and its standard error. The
#'   error includes the sampling variation of the covariates' own variances and covariances. A
#'   defined parameter is computed from the standardised terms that carry its labels; where several
#'   terms have one label, from the first.
#' * `term`: a name that no other row has, by which `mice::pool()` pools fits to imputed data:
#'   see [pooling], which also explains the infinite `df.residual` of `glance()`.
#'
#' `glance()` has one row: `npar`, `nobs`, `logLik`, `AIC`, `BIC`, `ABIC`; `chisq`, which is the
#' scaled statistic under MLR, WLSMV and ULSMV, its `df` and the `p.value` of fit; `chisq.unscaled`;
#' Swain's corrected `chisq.swain`, `p.value.swain`; `cfi`, `tli`, `rmsea` with its 90%
#' interval `rmsea.conf.low`, `rmsea.conf.high`, `srmr`; and the flags `converged` and `boundary`.
#' Mixtures and growth models add `entropy` and `replications`, the number of starts that reached
#' the solution. With classes or persons' own times, the test and its indices are `NA`, as
#' they are for counts and logit items, and for a fit that did not converge. Least squares has no
#' likelihood or information criteria. With clusters Swain's test is `NA`.
#' @section The test of fit:
#' `chisq` is the statistic that other programs report. Against the chi-square distribution it
#' rejects true models too often with many variables, missing data, rare categories or few
#' clusters. So `p.value` comes from one of these tests, which `summary()` names:
#'
#' | Data and estimator | Test |
#' |---|---|
#' | Normal items by ML | The likelihood ratio with Bartlett's correction |
#' | The same, if many values are missing or few persons have some pair | A score test |
#' | MLR or weights | A score test |
#' | Ordinal or censored items | A score test |
#' | The same by ML, in a large sample or if the score test is the more significant | Bartlett's |
#' | The same by least squares, in a large sample or with covariates | Satterthwaite's |
#' | Clusters or an embedding | A sign-flip test over the clusters |
#'
#' Few persons are fewer than twice the number of variables, and a large sample has 20 persons for
#' each moment in each group. A score test needs no estimate of the saturated model, so `p.value`
#' may exist where `chisq` is `NA`. A test whose scores exceed 20 million numbers is replaced by the
#' one for large samples. Each bound that holds the estimates counts as a restriction in the test,
#' but not in `df`.
#' @section Indices:
#' Under MLR, weights or clusters, `cfi`, `tli` and `rmsea` are the robust ones, which estimate the
#' population's misfit (Brosseau-Liard, Savalei and Li, 2012). They are lavaan's `cfi.robust`,
#' `tli.robust` and `rmsea.robust`; with missing data they agree closely (Zhang and Savalei, 2023).
#' Under least squares the indices are lavaan's scaled ones, with the RMSEA corrected by the mean
#' design effect. The RMSEA's interval is widened for the statistic's extra variance.
#'
#' In two cases the indices are computed from the chi-square that matches `p.value`, and a note says
#' so. One is that `chisq` is significant at 5% and `p.value` is not, unless Bartlett's correction
#' shows that `chisq` rejects at most 7.5% of true models. The other is that few persons have some
#' pair of variables, and `chisq` is the larger or is `NA`.
#' @examples
#' fit <- mmod(list(mood = c("nervous", "down", "depressed")), nlsy97_depression)
#' head(tidy(fit))
#' glance(fit)
#' @export
# nolint start: object_name_linter. The names are broom's.
tidy.longfactor_fit <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  ...,
  method = NULL,
  draws = NULL
) {
  # nolint end
  x <- as_fit(x)
  plain <- isFALSE(list(...)$exponentiate)
  check_no_more(..., .harmless = c("effects", "parametric", if (plain) "exponentiate"))
  check_flag(conf.int, "conf.int")
  check_level(conf.level, "conf.level")
  check_choice(method %||% "wald", "method", c("wald", "profile", "bootstrap"))
  check_effect("conf.level", missing(conf.int) && !missing(conf.level), "{.code conf.int = TRUE}")
  check_effect("method", !conf.int && !all(method == "wald"), "{.code conf.int = TRUE}")
  resampled <- identical(method, "bootstrap")
  check_effect("draws", !is.null(draws) && !resampled, "{.code method = \"bootstrap\"}")
  table <- x$table
  defined <- names(x$defined)
  found <- row_estimates(x)
  statistic <- found$estimate / found$std.error

  columns <- c(
    term_columns(
      x,
      list(
        lhs = c(table$lhs, defined),
        op = c(written_operators(table), rep(":=", length(defined))),
        rhs = c(table$rhs, unname(x$defined)),
        group = c(table$group, rep(NA, length(defined))),
        role = c(table$role, character(length(defined)))
      )
    ),
    list(label = c(table$label, defined)),
    found[c("estimate", "std.error")],
    list(statistic = statistic, p.value = 2 * stats::pnorm(-abs(statistic))),
    if (conf.int) row_limits(x, found, conf.level, method, draws),
    if (!is.null(x$predictors$class)) {
      odds <- c(table$lhs == class_node & table$op == "~", logical(length(defined)))
      list(odds.ratio = ifelse(odds, exp(found$estimate), NA))
    },
    standardised_estimates(x, found),
    found["boundary"],
    list(term = c(row_keys(table), defined))
  )
  estimates <- list2DF(take_rows(columns, c(table$shown, rep(TRUE, length(defined)))))
  # mice::pool() passes `parametric = TRUE`.
  if (isTRUE(list(...)$parametric) && !conf.int) prepare_pooling(estimates, x) else estimates
}

#' The columns that say which term a row of results is about
#' @param fit A fit.
#' @param rows A list with `lhs`, `op`, `rhs`, `group` and `role`.
#' @noRd
term_columns <- function(fit, rows) {
  UseMethod("term_columns")
}

#' @export
term_columns.default <- function(fit, rows) {
  columns <- rows[c("lhs", "op", "rhs")]
  if (!is.null(fit$groups)) {
    shared <- is_mixture(fit) & (rows$role != "membership" | rows$op != "~1")
    columns$group <- replace(fit$groups[group_of(rows$group, fit)], shared, NA)
  }
  if (is_mixture(fit)) {
    columns$class <- class_of(rows$group, fit)
  }
  columns
}

#' @rdname tidy.longfactor_fit
#' @export
glance.longfactor_fit <- function(x, ...) {
  x <- as_fit(x)
  check_no_more(...)
  results <- x$results
  index <- function(name) results$indices[[name]] %||% NA_real_
  count <- count_parameters(x)
  n <- sum(results$counts$persons)
  deviance <- -2 * results$log_likelihood
  columns <- list(
    npar = count,
    nobs = n,
    logLik = results$log_likelihood,
    AIC = deviance + 2 * count,
    BIC = deviance + count * log(n),
    ABIC = deviance + count * log((n + 2) / 24),
    chisq = index("chisq"),
    df = index("df"),
    p.value = fit_p_value(x),
    chisq.unscaled = index("chisq_unscaled"),
    chisq.swain = index("chisq_swain"),
    p.value.swain = upper_tail(index("chisq_swain"), index("df")),
    cfi = index("cfi"),
    tli = index("tli"),
    rmsea = index("rmsea"),
    rmsea.conf.low = index("rmsea_low"),
    rmsea.conf.high = index("rmsea_high"),
    srmr = index("srmr"),
    converged = results$converged,
    boundary = is_on_boundary(x),
    df.residual = stats::df.residual(x)
  )
  if (is_mixture(x) || has_curves(x)) {
    columns$entropy <- results$classification$entropy %||% NA_real_
    columns$replications <- results$replications
  }
  list2DF(columns)
}

#' A chi-square test's p-value; `NA` without degrees of freedom
#' @param statistic,df Numeric vectors.
#' @noRd
upper_tail <- function(statistic, df) {
  df[which(df <= 0)] <- NA
  stats::pchisq(statistic, df, lower.tail = FALSE)
}
